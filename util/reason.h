/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Why a call failed: recorded where the cause is known, and read with verbena_why(). */
#ifndef UTIL_REASON_H
#define UTIL_REASON_H

#include <errno.h>

#include "util/base.h"

/* Replaces the calling thread's reason, which the arguments may quote. Keeps errno. */
PRINTF_LIKE(1, 2) __attribute__((cold)) void verbena_set_why(const char *format, ...);

/* How many reasons this thread has recorded. A change across a call says that it gave one. */
unsigned int verbena_why_count(void);

/* Records a reason and gives the negative errno: return refuse(EINVAL, "cqe is %d; ...", cqe). */
#define refuse(error, ...) (verbena_set_why(__VA_ARGS__), -(error))

#endif
