/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Each thread's reason for its last failure. */
#include "util/reason.h"

#include <infiniband/verbena.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define REASON_SIZE 512

static __thread char reason[REASON_SIZE];
static __thread unsigned int reason_count;

void verbena_set_why(const char *format, ...)
{
	char text[REASON_SIZE]; /* the arguments may point into the old reason */
	int saved_errno = errno;
	va_list args;

	va_start(args, format);
	if (vsnprintf(text, sizeof(text), format, args) < 0)
		text[0] = '\0';
	va_end(args);
	memcpy(reason, text, strlen(text) + 1);
	reason_count++;
	errno = saved_errno;
}

unsigned int verbena_why_count(void)
{
	return reason_count;
}

const char *verbena_why(void)
{
	return reason;
}
