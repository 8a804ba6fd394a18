/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Repeatable random numbers (SplitMix64). */
#ifndef TESTS_PROGRAMS_RANDOM_H
#define TESTS_PROGRAMS_RANDOM_H

#include <stddef.h>
#include <stdint.h>

static inline uint64_t next_random(uint64_t *state)
{
	uint64_t z = *state += 0x9e3779b97f4a7c15;

	z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
	z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
	return z ^ (z >> 31);
}

static inline void fill_random(uint64_t *state, void *memory, size_t length)
{
	for (size_t i = 0; i < length; i++)
		((uint8_t *)memory)[i] = next_random(state);
}

#endif
