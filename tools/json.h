/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The JSON form of verbena ls. */
#ifndef TOOLS_JSON_H
#define TOOLS_JSON_H

#include "tools/fabric/snapshot.h"

void print_json(const struct census *census);

#endif
