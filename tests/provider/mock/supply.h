/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Stands between the provider and the C library's memory: counts it, and withholds it on demand. */
#ifndef TESTS_PROVIDER_SUPPLY_H
#define TESTS_PROVIDER_SUPPLY_H

#include <stdbool.h>

/* Of the calling thread. */
struct supply {
	long blocks; /* not counted, nor withheld, under a sanitizer */
	long mapped_bytes;
	unsigned int mmaps;
	unsigned int until_failure; /* of an allocation or a mapping; 0 for never */
	bool no_mappings;
};

extern _Thread_local struct supply supply;

#endif
