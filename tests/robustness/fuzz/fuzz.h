/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What all the fuzzers use: libFuzzer's entries, checks, and saving a seed. */
#ifndef TESTS_ROBUSTNESS_FUZZ_FUZZ_H
#define TESTS_ROBUSTNESS_FUZZ_FUZZ_H

#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/base.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size);

#define require(condition) ((condition) ? (void)0 : give_up(__FILE__, __LINE__, #condition))

static inline __attribute__((noreturn)) void give_up(const char *file, int line, const char *what)
{
	fprintf(stderr, "ERROR: %s:%d: this does not hold: %s\n", file, line, what);
	abort();
}

/* With this set, a fuzzer writes its seeds there before it starts. */
static inline const char *seed_folder(void)
{
	return getenv("VERBENA_FUZZ_SEEDS");
}

static inline void save_seed(const void *bytes, size_t size)
{
	static unsigned int count;
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s/seed-%u", seed_folder(), count++);
	file = fopen(path, "we");
	require(file && fwrite(bytes, 1, size, file) == size && !fclose(file));
}

#endif
