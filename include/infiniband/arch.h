/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* 64-bit byte order, for old sources. New ones use htobe64() and be64toh(). */
#ifndef INFINIBAND_ARCH_H
#define INFINIBAND_ARCH_H

#include <stdint.h>

static inline uint64_t htonll(uint64_t x)
{
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
	return __builtin_bswap64(x);
#else
	return x;
#endif
}

static inline uint64_t ntohll(uint64_t x)
{
	return htonll(x);
}

/* Sources test for these with #ifndef before they define their own. */
#define htonll htonll
#define ntohll ntohll

#endif
