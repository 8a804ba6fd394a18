/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Runs a chain of command buffers as one ioctl. */
#ifndef LIBIBVERBS_CMD_CHAIN_H
#define LIBIBVERBS_CMD_CHAIN_H

#include "libibverbs/cmd/core.h"

/* What an input attribute's data member holds: the input itself if it fits, else its address. */
static inline uint64_t input_word(const void *bytes, size_t size)
{
	uint64_t word = 0;

	if (size > sizeof(word))
		return ptr_to_u64(bytes);
	if (size)
		memcpy(&word, bytes, size);
	return word;
}

/* There is no ioctl interface, or it lacks the method or a mandatory attribute. */
static inline bool is_missing_method(int err)
{
	return err == -ENOTTY || err == -EPROTONOSUPPORT;
}

/*
 * @name is for reasons. A missing method gets no reason here, since the caller may
 * have another way.
 */
int chain_run(struct ibv_context *context, struct ibv_command_buffer *head, const char *name);

#endif
