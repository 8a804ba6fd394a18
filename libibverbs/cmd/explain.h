/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Reasons for the failures of which the kernel gives only an errno. */
#ifndef LIBIBVERBS_CMD_EXPLAIN_H
#define LIBIBVERBS_CMD_EXPLAIN_H

#include "util/base.h"

/* "CREATE_QP", for the plain and the extended command alike. */
const char *command_name(uint32_t number);

/* Records that @command failed with the positive @error, and what is known to cause that. */
COLD void explain_errno(const char *command, int error);

#endif
