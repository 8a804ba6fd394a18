/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Writing commands to the device's nodes, for the two fuzzers that do. */
#ifndef TESTS_ROBUSTNESS_FUZZ_NODE_H
#define TESTS_ROBUSTNESS_FUZZ_NODE_H

#include <fcntl.h>

#include "libibverbs/backend.h"
#include "softhca/driver/process.h"
#include "tests/robustness/fuzz/isolation.h"

/* Words that stand for what differs from run to run. */
#define TOKEN_ARENA 0xface0000U /* the high half of an address; the low half is an offset */
#define TOKEN_FD 0xface0100U	/* plus an index */
#define ARENA_AT(offset) ((uint64_t)TOKEN_ARENA << 32 | (offset))

extern const struct verbena_backend verbena_backend_1;

static inline void replace_tokens(struct step *step, const int *fds, unsigned int fd_count)
{
	uint32_t *words = (uint32_t *)(void *)step->bytes;

	for (size_t i = 1; i < step->size / sizeof(*words); i++) {
		uint64_t address = ptr_to_u64(mappable.iov_base) + words[i - 1];

		if (words[i] == TOKEN_ARENA)
			memcpy(&words[i - 1], &address, sizeof(address));
		else if (words[i] - TOKEN_FD < fd_count)
			words[i] = fds[words[i] - TOKEN_FD];
	}
}

/* From a buffer of just that size, so that ASan sees a read past its end. */
static inline int write_command(int fd, const void *bytes, size_t length)
{
	unsigned int reasons = verbena_why_count();
	void *command = memcpy(malloc(max(length, 1)), bytes, length);
	int err = verbena_backend_1.write(fd, command, length);

	require(!err || (err < 0 && err > -4096 && verbena_why_count() != reasons));
	free(command);
	return err;
}

static inline struct engine *engine_of(int fd)
{
	struct engine *engine;
	struct file *file;

	require(!file_get(fd, &file));
	engine = file->engine;
	file_put(file);
	return engine;
}

static inline int without_blocking(int fd)
{
	require(fd >= 0 && !fcntl(fd, F_SETFL, O_NONBLOCK));
	return fd;
}

#endif
