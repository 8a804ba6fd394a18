/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Time, in nanoseconds of CLOCK_MONOTONIC. */
#ifndef SOFTHCA_FABRIC_CLOCK_H
#define SOFTHCA_FABRIC_CLOCK_H

#include <stdint.h>
#include <time.h>

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)
#define NEVER UINT64_MAX

static inline uint64_t clock_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

#endif
