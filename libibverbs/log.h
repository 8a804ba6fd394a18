/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The few things that the library prints. */
#ifndef LIBIBVERBS_LOG_H
#define LIBIBVERBS_LOG_H

#include "util/base.h"

/* Always printed, so only for a provider that could not be loaded. */
PRINTF_LIKE(1, 2) void log_warning(const char *format, ...);

/* Printed if IBV_SHOW_WARNINGS is set. */
PRINTF_LIKE(1, 2) void log_notice(const char *format, ...);

#endif
