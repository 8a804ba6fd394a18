/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Shows frames of text: in place on a terminal, and one after another anywhere else. */
#ifndef TOOLS_SCREEN_H
#define TOOLS_SCREEN_H

#include <stdbool.h>

#include "softhca/fabric/clock.h"

/* The terminal is put right again at exit. */
void screen_open(void);
/* @frame is whole lines. A terminal shows as much as fits. */
void screen_show(const char *frame);
/* Waits until clock_now() is @deadline. False if the key q or a signal asks us to end. */
bool screen_wait(uint64_t deadline);

#endif
