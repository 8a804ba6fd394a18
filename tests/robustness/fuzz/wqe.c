/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Fuzzes the parsers of send and receive WQEs. With a sound channel, every request must end. */
#include "tests/robustness/fuzz/rig.h"

void fuzz_begin(uint8_t settings)
{
	rig_begin(settings);
}

int fuzz_step(struct step *step)
{
	rig_step(step->action % RIG_ACTIONS, step);
	return 0;
}

void fuzz_end(void)
{
	require(rig_settle());
	rig_end();
}

void fuzz_write_seeds(void)
{
	rig_write_seeds(NULL);
}
