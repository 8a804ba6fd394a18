/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Inputs that are a list of steps, each taken on what the earlier ones have left. */
#ifndef TESTS_ROBUSTNESS_FUZZ_STEPS_H
#define TESTS_ROBUSTNESS_FUZZ_STEPS_H

#include "tests/robustness/fuzz/fuzz.h"

#define MOST_STEP_BYTES 1024

/* In an input, the first three members and the size in words come ahead of the bytes. */
struct step {
	uint8_t action, target, argument;
	size_t size;
	_Alignas(8) uint8_t bytes[MOST_STEP_BYTES]; /* zeros after @size */
};

/* Each fuzzer defines these. The settings are the argument of an input's first step. */
void fuzz_begin(uint8_t settings);
/* 0, or a negative errno if the step was refused. */
int fuzz_step(struct step *step);
void fuzz_end(void);
void fuzz_write_seeds(void);

/* A seed is run as it is written. None of its steps may be refused, so that it cannot go stale. */
void seed_begin(uint8_t settings);
void seed_step(int action, int target, int argument, const void *bytes, size_t size);
void seed_end(void);

#endif
