/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A guess that pays when it is right. Each time that it is wrong, it rests for twice as long. */
#ifndef SOFTHCA_ENGINE_HUNCH_H
#define SOFTHCA_ENGINE_HUNCH_H

#include "util/base.h"

#define HUNCH_LONGEST_REST 255

struct hunch {
	uint8_t rest;
	uint8_t rest_left;
};

static inline bool hunch_try(struct hunch *hunch)
{
	if (!hunch->rest_left)
		return true;
	hunch->rest_left--;
	return false;
}

static inline void hunch_was_right(struct hunch *hunch)
{
	hunch->rest /= 2;
}

static inline void hunch_was_wrong(struct hunch *hunch)
{
	hunch->rest_left = hunch->rest;
	hunch->rest = min(hunch->rest * 2 + 1, HUNCH_LONGEST_REST);
}

#endif
