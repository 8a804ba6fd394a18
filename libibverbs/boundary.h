/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* From the negative errno used inside to each of the public ways to fail. */
#ifndef LIBIBVERBS_BOUNDARY_H
#define LIBIBVERBS_BOUNDARY_H

#include "util/reason.h"

static inline int as_errno(int result)
{
	if (result)
		errno = -result;
	return -result;
}

static inline int as_minus_one(int result)
{
	if (result >= 0)
		return result;
	errno = -result;
	return -1;
}

static inline void *as_null(int result)
{
	errno = -result;
	return NULL;
}

#endif
