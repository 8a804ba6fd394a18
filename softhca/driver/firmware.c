/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * On a card the caller sleeps while the firmware makes a queue, and programs count on it: a server
 * says "go ahead", and gets to listen, by whatever means, while its client makes queues.
 *
 * Sleeping for each would make ten thousand QPs take seconds, and such a race is decided within the
 * first few. So the sleeps are rationed: a short burst, and then a hundredth of the time.
 */
#include "softhca/driver/firmware.h"

#include "softhca/fabric/clock.h"
#include "util/base.h"

#define DELAY_US 500
#define RATION (100 * DELAY_US * MICROSECOND)
#define BURST 8

/* Of the process's one engine. Each sleep moves spent_until on by a ration. */
static uint64_t spent_until;
static bool owed;

void firmware_made_queue(void)
{
	uint64_t now = clock_now();

	owed = spent_until < now + (BURST - 1) * RATION;
	if (owed)
		spent_until = max(spent_until, now) + RATION;
}

unsigned int firmware_take_delay(void)
{
	unsigned int delay = owed ? DELAY_US : 0;

	owed = false;
	return delay;
}
