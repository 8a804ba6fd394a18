/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Updates of a 64-bit word of this process that are atomic across the fabric, and cannot fault. */
#ifndef SOFTHCA_FABRIC_UPDATE_H
#define SOFTHCA_FABRIC_UPDATE_H

#include "softhca/fabric/link.h"

struct update_operands {
	uint64_t operand;
	uint64_t compare;
};

/*
 * Compares and swaps, or else adds. @payload is in the link and has the operands, and its first
 * word gets the old value. False if @word is not there, or if @is_wanted is given and says no:
 * it is asked in each open window.
 */
bool update_word(const struct link *link, void *payload, void *word, bool is_swap,
		 bool (*is_wanted)(const struct link *link));

/* A direct write there could fall between an update's read and its write. Ask in an open window. */
static inline bool update_may_touch(const struct member *member, uint64_t address, uint64_t length)
{
	return address < atomic_load(&member->updated_end) &&
	       address + length > atomic_load(&member->updated_start);
}

#endif
