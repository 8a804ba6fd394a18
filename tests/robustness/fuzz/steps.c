/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Reading, recording and mutating lists of steps. */
#include "tests/robustness/fuzz/steps.h"

#include <infiniband/verbena.h>

#include "tests/programs/random.h"

#define HEADER_SIZE 4
#define WORD 4
#define MOST_INPUT 16384

size_t LLVMFuzzerMutate(uint8_t *input, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *input, size_t size, size_t room, unsigned int seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size, const uint8_t *second,
				 size_t second_size, uint8_t *out, size_t room, unsigned int seed);

static uint8_t recording[MOST_INPUT];
static size_t recorded;

/* With its header. 0 if no whole step starts at @at. */
static size_t step_size(const uint8_t *input, size_t size, size_t at)
{
	size_t whole = size - at < HEADER_SIZE ? SIZE_MAX : HEADER_SIZE + input[at + 3] * WORD;

	return whole <= size - at ? whole : 0;
}

static int take_step(const uint8_t *header)
{
	struct step step = { header[0], header[1], header[2], header[3] * (size_t)WORD, { 0 } };

	memcpy(step.bytes, header + HEADER_SIZE, step.size);
	return fuzz_step(&step);
}

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size)
{
	size_t at = step_size(input, size, 0);

	if (!at)
		return 0;
	fuzz_begin(input[2]);
	for (size_t length; (length = step_size(input, size, at)); at += length)
		take_step(input + at);
	fuzz_end();
	return 0;
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	if (seed_folder())
		fuzz_write_seeds();
	return 0;
}

void seed_begin(uint8_t settings)
{
	memset(recording, 0, sizeof(recording));
	recording[2] = settings;
	recorded = HEADER_SIZE;
	fuzz_begin(settings);
}

void seed_step(int action, int target, int argument, const void *bytes, size_t size)
{
	uint8_t *header = recording + recorded;

	recorded += HEADER_SIZE + align_up(size, WORD);
	require(recorded <= sizeof(recording) && size < MOST_STEP_BYTES - WORD);
	memcpy(header, (uint8_t[]){ action, target, argument, div_round_up(size, WORD) },
	       HEADER_SIZE);
	if (size)
		memcpy(header + HEADER_SIZE, bytes, size);
	if (take_step(header))
		give_up(__FILE__, __LINE__, verbena_why());
}

void seed_end(void)
{
	fuzz_end();
	save_seed(recording, recorded);
}

/* Where one of the steps starts. */
static size_t choose_step(const uint8_t *input, size_t size, uint64_t *dice)
{
	size_t chosen = 0;

	for (size_t at = 0, seen = 1, length; (length = step_size(input, size, at)); at += length)
		if (next_random(dice) % seen++ == 0)
			chosen = at;
	return chosen;
}

/* Puts @length bytes in place of the @old ones at @at, if there is room. Gives the new size. */
static size_t splice(uint8_t *input, size_t size, size_t room, size_t at, size_t old,
		     const uint8_t *bytes, size_t length)
{
	if (size - old + length > room)
		return size;
	memmove(input + at + length, input + at + old, size - at - old);
	memcpy(input + at, bytes, length);
	return size - old + length;
}

/* libFuzzer's own mutations would mostly shift the steps out of their frames. */
size_t LLVMFuzzerCustomMutator(uint8_t *input, size_t size, size_t room, unsigned int seed)
{
	uint64_t dice = seed;
	size_t at = choose_step(input, size, &dice), old = step_size(input, size, at), length;
	uint8_t copy[HEADER_SIZE + UINT8_MAX * WORD] = { 0 };

	if (!old)
		return LLVMFuzzerMutate(input, size, room);
	memcpy(copy, input + at, old);
	switch (next_random(&dice) % 8) {
	case 0:
		return splice(input, size, room, at, at ? old : 0, copy, 0);
	case 1:
		at = choose_step(input, size, &dice);
		return splice(input, size, room, at + step_size(input, size, at), 0, copy, old);
	case 2:
		input[at + next_random(&dice) % 3] = next_random(&dice) >> next_random(&dice) % 64;
		return size;
	case 3:
		length = LLVMFuzzerMutate(copy + HEADER_SIZE, old - HEADER_SIZE,
					  sizeof(copy) - HEADER_SIZE);
		copy[3] = div_round_up(length, WORD);
		return splice(input, size, room, at, old, copy, HEADER_SIZE + copy[3] * WORD);
	default:
		if (old > HEADER_SIZE)
			LLVMFuzzerMutate(input + at + HEADER_SIZE, old - HEADER_SIZE,
					 old - HEADER_SIZE);
		return size;
	}
}

/* The first input, with a few steps of the second somewhere in it. */
size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size, const uint8_t *second,
				 size_t second_size, uint8_t *out, size_t room, unsigned int seed)
{
	uint64_t dice = seed;
	size_t size = min(first_size, room), at = choose_step(first, size, &dice);
	size_t from = choose_step(second, second_size, &dice), length = 0;

	for (int steps = 1 + next_random(&dice) % 4; steps; steps--)
		length += step_size(second, second_size, from + length);
	memcpy(out, first, size);
	return splice(out, size, room, at + step_size(first, size, at), 0, second + from, length);
}
