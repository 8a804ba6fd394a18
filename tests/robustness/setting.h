/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The variables that make a test run for longer, or with other dice. */
#ifndef TESTS_ROBUSTNESS_SETTING_H
#define TESTS_ROBUSTNESS_SETTING_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "util/number.h"

static inline unsigned int setting(const char *name, unsigned long long number)
{
	const char *text = getenv(name);

	if (text && !parse_number(text, 10, 1, UINT32_MAX, &number)) {
		fprintf(stderr, "%s is \"%s\"; it must be a number above 0\n", name, text);
		exit(EXIT_FAILURE);
	}
	return number;
}

#endif
