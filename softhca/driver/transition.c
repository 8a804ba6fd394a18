/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The QP state machine, as the kernel applies it to a card. */
#include "softhca/driver/transition.h"

#include <stdio.h>

#include "util/reason.h"

#define STATES (IBV_QPS_ERR + 1)

#define CONNECTED_INIT (IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS)
#define DATAGRAM_INIT (IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY)
#define DATAGRAM_KEYS (IBV_QP_PKEY_INDEX | IBV_QP_QKEY)
#define DESTINATION (IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN)
#define RC_RESPONDER (IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER)
#define RC_REQUESTER \
	(IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC)
#define WHILE_QUIET (IBV_QP_ALT_PATH | IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX)
#define WHILE_DRAINED (WHILE_QUIET | IBV_QP_AV | IBV_QP_PATH_MIG_STATE)
#define WHILE_SENDING \
	(IBV_QP_CUR_STATE | IBV_QP_ALT_PATH | IBV_QP_ACCESS_FLAGS | IBV_QP_PATH_MIG_STATE)
#define NOT_FOR_XRC_RECV (IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC)
#define OPTIONAL_FOR_RTS                                             \
	{                                                            \
		WHILE_SENDING | IBV_QP_MIN_RNR_TIMER, WHILE_SENDING, \
			IBV_QP_CUR_STATE | IBV_QP_QKEY               \
	}

/*
 * Each set of masks is for RC, UC and UD. The two halves of XRC go by RC's, less what belongs to
 * the other half. Any state but RESET can go to ERR, and any to RESET.
 */
static const struct transition {
	bool exists;
	unsigned int required[3];
	unsigned int optional[3];
} transitions[STATES][STATES] = {
	[IBV_QPS_RESET][IBV_QPS_INIT] = {
		.exists = true,
		.required = { CONNECTED_INIT, CONNECTED_INIT, DATAGRAM_INIT },
	},
	[IBV_QPS_INIT][IBV_QPS_INIT] = {
		.exists = true,
		.optional = { CONNECTED_INIT, CONNECTED_INIT, DATAGRAM_INIT },
	},
	[IBV_QPS_INIT][IBV_QPS_RTR] = {
		.exists = true,
		.required = { DESTINATION | RC_RESPONDER, DESTINATION, 0 },
		.optional = { WHILE_QUIET, WHILE_QUIET, DATAGRAM_KEYS },
	},
	[IBV_QPS_RTR][IBV_QPS_RTS] = {
		.exists = true,
		.required = { IBV_QP_SQ_PSN | RC_REQUESTER, IBV_QP_SQ_PSN, IBV_QP_SQ_PSN },
		.optional = OPTIONAL_FOR_RTS,
	},
	[IBV_QPS_RTS][IBV_QPS_RTS] = { .exists = true, .optional = OPTIONAL_FOR_RTS },
	[IBV_QPS_RTS][IBV_QPS_SQD] = {
		.exists = true,
		.optional = { IBV_QP_EN_SQD_ASYNC_NOTIFY, IBV_QP_EN_SQD_ASYNC_NOTIFY,
			      IBV_QP_EN_SQD_ASYNC_NOTIFY },
	},
	[IBV_QPS_SQD][IBV_QPS_RTS] = { .exists = true, .optional = OPTIONAL_FOR_RTS },
	[IBV_QPS_SQD][IBV_QPS_SQD] = {
		.exists = true,
		.optional = { WHILE_DRAINED | IBV_QP_PORT | RC_REQUESTER | RC_RESPONDER,
			      WHILE_DRAINED, DATAGRAM_KEYS },
	},
	[IBV_QPS_SQE][IBV_QPS_RTS] = {
		.exists = true,
		.optional = { 0, IBV_QP_CUR_STATE | IBV_QP_ACCESS_FLAGS,
			      IBV_QP_CUR_STATE | IBV_QP_QKEY },
	},
};

static const struct qp_type {
	const char *name;
	unsigned int column;
	unsigned int ignored;
} types[] = {
	[IBV_QPT_RC] = { "an RC", 0, 0 },
	[IBV_QPT_UC] = { "a UC", 1, 0 },
	[IBV_QPT_UD] = { "a UD", 2, 0 },
	[IBV_QPT_XRC_SEND] = { "an XRC send", 0, RC_RESPONDER },
	[IBV_QPT_XRC_RECV] = { "an XRC receive", 0, NOT_FOR_XRC_RECV },
};

/* By bit number. */
static const char *const attribute_names[32] = {
	"STATE",
	"CUR_STATE",
	"EN_SQD_ASYNC_NOTIFY",
	"ACCESS_FLAGS",
	"PKEY_INDEX",
	"PORT",
	"QKEY",
	"AV",
	"PATH_MTU",
	"TIMEOUT",
	"RETRY_CNT",
	"RNR_RETRY",
	"RQ_PSN",
	"MAX_QP_RD_ATOMIC",
	"ALT_PATH",
	"MIN_RNR_TIMER",
	"SQ_PSN",
	"MAX_DEST_RD_ATOMIC",
	"PATH_MIG_STATE",
	"CAP",
	"DEST_QPN",
	[25] = "RATE_LIMIT",
};

const char *qp_state_name(unsigned int state)
{
	static const char *const names[STATES] = { "RESET", "INIT", "RTR", "RTS",
						   "SQD",   "SQE",  "ERR" };

	return state < STATES ? names[state] : "an unknown state";
}

static const char *name_attributes(unsigned int mask, char *text, size_t size)
{
	size_t used = 0;

	for (; mask && used < size; mask &= mask - 1) {
		int bit = __builtin_ctz(mask);
		const char *separator = used ? ", " : "";

		if (attribute_names[bit])
			used += snprintf(text + used, size - used, "%sIBV_QP_%s", separator,
					 attribute_names[bit]);
		else
			used += snprintf(text + used, size - used, "%sbit %d", separator, bit);
	}
	return text;
}

static const struct transition *find_transition(unsigned int from, unsigned int to)
{
	static const struct transition bare = { .exists = true };

	if (from >= STATES || to >= STATES)
		return NULL;
	if (to == IBV_QPS_RESET || (to == IBV_QPS_ERR && from != IBV_QPS_RESET))
		return &bare;
	return transitions[from][to].exists ? &transitions[from][to] : NULL;
}

unsigned int transition_mask(enum ibv_qp_type type, unsigned int mask)
{
	return mask & ~types[type].ignored;
}

int transition_check(enum ibv_qp_type type, unsigned int from, unsigned int to, unsigned int mask)
{
	const struct transition *transition = find_transition(from, to);
	unsigned int column = types[type].column, missing, extra;
	char names[160];

	if (!transition)
		return refuse(EINVAL, "a QP cannot go from %s to %s (qp_state %u)",
			      qp_state_name(from), qp_state_name(to), to);
	missing = transition_mask(type, transition->required[column]) & ~mask;
	extra = mask &
		~(transition->required[column] | transition->optional[column] | IBV_QP_STATE);
	if (!missing && !extra)
		return 0;
	return refuse(EINVAL, "moving %s QP from %s to %s %s %s", types[type].name,
		      qp_state_name(from), qp_state_name(to), missing ? "needs" : "does not take",
		      name_attributes(missing ? missing : extra, names, sizeof(names)));
}
