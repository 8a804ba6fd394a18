/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Failing each of a call's allocations in turn. A program that links this has its own malloc(). */
#ifndef TESTS_LIBRARY_SCARCITY_H
#define TESTS_LIBRARY_SCARCITY_H

#include <stdbool.h>

/*
 * Runs @attempt with its first allocation failing, then its second, until it gives true. Each
 * failure must be ENOMEM with a reason, and no run may leak: @attempt undoes all that it did.
 */
void assert_survives_scarcity(bool (*attempt)(void));

#endif
