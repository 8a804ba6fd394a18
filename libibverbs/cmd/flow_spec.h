/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Converts the specs of a flow from the API's layout to the kernel's. */
#ifndef LIBIBVERBS_CMD_FLOW_SPEC_H
#define LIBIBVERBS_CMD_FLOW_SPEC_H

#include "libibverbs/cmd/command.h"

/* The longest that one spec becomes. */
#define FLOW_SPEC_MAX sizeof(struct ib_uverbs_flow_spec_ipv6)

/*
 * Converts @count specs that lie end to end at @specs, with any alignment. @to has FLOW_SPEC_MAX
 * zeroed bytes for each. Returns how many bytes it filled, or a negative errno.
 */
int pack_flow_specs(void *to, const void *specs, unsigned int count);

#endif
