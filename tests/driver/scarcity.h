/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Stands between the libraries and libc, to count memory and to refuse one request for it. */
#ifndef TESTS_DRIVER_SCARCITY_H
#define TESTS_DRIVER_SCARCITY_H

#include <stdbool.h>

/* Fails this thread's @nth next allocation, mapping, descriptor or reservation of pages. */
void fail_nth_request(unsigned int nth);
/* Ends that, and gives the name of the function that was failed, or NULL if it did not come. */
const char *stop_failing(void);

long allocated_bytes(void);
long mapped_bytes(void);

#endif
