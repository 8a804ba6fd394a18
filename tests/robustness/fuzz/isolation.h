/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The software device with nothing left to chance. Its engines have no threads, its clock moves
 * only when it is read or pushed, and each input finds the fabric empty. So an input always meets
 * the same keys and QP numbers, and a failure repeats.
 */
#ifndef TESTS_ROBUSTNESS_FUZZ_ISOLATION_H
#define TESTS_ROBUSTNESS_FUZZ_ISOLATION_H

#include "softhca/engine/engine.h"
#include "tests/robustness/fuzz/steps.h"

/* While this is set, every copy through the kernel finds its memory unmapped. */
extern bool copies_fault;
/* Help with a direct copy fails unless it is for this range: the asker's memory is ours too. */
extern struct iovec assistable;
/* Unless an address lies in here, a command finds it unmapped. */
extern struct iovec mappable;

void isolation_begin(bool ethernet);
/* After the last engine has stopped. */
void isolation_end(void);

/* What the engine's thread does when its timer has run out, @delay from now. */
void isolation_tick(struct engine *engine, uint64_t delay);

#endif
