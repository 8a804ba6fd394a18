/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What every example needs: a device, options, and a way to stop with an explanation. */
#ifndef EXAMPLES_COMMON_H
#define EXAMPLES_COMMON_H

#include <infiniband/verbs.h>
#include <stdlib.h>

#include "util/base.h"

/* Prints the message on stderr and exits with status 1. */
PRINTF_LIKE(1, 2) _Noreturn void die(const char *format, ...);

/* For a verb that failed: adds the text of @error, unless it is 0, and then verbena_why(). */
PRINTF_LIKE(2, 3) void warn_why(int error, const char *format, ...);
#define die_why(...) (warn_why(__VA_ARGS__), exit(EXIT_FAILURE))

/* The value of option @name, in decimal, octal or hexadecimal. */
unsigned int option_number(const char *name, const char *text, unsigned int least,
			   unsigned int most);

/* Like calloc(), but exits when it fails. */
void *allocate_array(size_t count, size_t size);

/* Of the monotonic clock. */
double seconds_now(void);

/* For a program that has a completion channel for each of its many connections. */
void raise_descriptor_limit(void);

static inline unsigned int mtu_bytes(enum ibv_mtu mtu)
{
	return 256U << mtu >> IBV_MTU_256;
}

struct ibv_device **list_devices(void);

/* With no name, the first device. */
struct ibv_device *find_device(struct ibv_device **list, const char *name);
struct ibv_context *open_device(const char *name);

#endif
