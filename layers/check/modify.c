/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Why a QP could not be modified, or an address handle made. */
#include "layers/check/check.h"

/* Sets of types and of states. */
#define BIT(value) (1U << (value))
#define RC BIT(IBV_QPT_RC)
#define UC BIT(IBV_QPT_UC)
#define UD BIT(IBV_QPT_UD)
#define RAW BIT(IBV_QPT_RAW_PACKET)
#define XRC_SEND BIT(IBV_QPT_XRC_SEND)
#define XRC_RECV BIT(IBV_QPT_XRC_RECV)
#define RELIABLE (RC | XRC_SEND | XRC_RECV)
#define CONNECTED (RELIABLE | UC)

enum step {
	TO_INIT = 1 << 0,
	IN_INIT = 1 << 1,
	TO_RTR = 1 << 2,
	TO_RTS = 1 << 3,
	RESUMING = 1 << 4, /* to RTS, from RTS or SQD */
	TO_SQD = 1 << 5,
	IN_SQD = 1 << 6,
	FROM_SQE = 1 << 7,
	STOPPING = 1 << 8, /* to RESET or ERR */
};

static const struct move {
	enum ibv_qp_state from, to;
	enum step step;
} moves[] = {
	{ IBV_QPS_RESET, IBV_QPS_INIT, TO_INIT }, { IBV_QPS_INIT, IBV_QPS_INIT, IN_INIT },
	{ IBV_QPS_INIT, IBV_QPS_RTR, TO_RTR },	  { IBV_QPS_RTR, IBV_QPS_RTS, TO_RTS },
	{ IBV_QPS_RTS, IBV_QPS_RTS, RESUMING },	  { IBV_QPS_SQD, IBV_QPS_RTS, RESUMING },
	{ IBV_QPS_RTS, IBV_QPS_SQD, TO_SQD },	  { IBV_QPS_SQD, IBV_QPS_SQD, IN_SQD },
	{ IBV_QPS_SQE, IBV_QPS_RTS, FROM_SQE },
};

#define RULE(name, types, needed, allowed)                             \
	{                                                              \
		"IBV_QP_" #name, IBV_QP_##name, types, needed, allowed \
	}

/* At which steps each attribute is needed, and at which others it is allowed. */
static const struct rule {
	const char *name;
	unsigned int bit, types, needed, allowed;
} rules[] = {
	RULE(CUR_STATE, CONNECTED | UD, 0, TO_RTS | RESUMING),
	RULE(CUR_STATE, UC | UD, 0, FROM_SQE),
	RULE(EN_SQD_ASYNC_NOTIFY, CONNECTED | UD, 0, TO_SQD),
	RULE(ACCESS_FLAGS, CONNECTED, TO_INIT, IN_INIT | TO_RTR | TO_RTS | RESUMING | IN_SQD),
	RULE(ACCESS_FLAGS, UC, 0, FROM_SQE),
	RULE(PKEY_INDEX, CONNECTED | UD, TO_INIT, IN_INIT | TO_RTR | IN_SQD),
	RULE(PORT, CONNECTED | UD, TO_INIT, IN_INIT),
	RULE(PORT, RELIABLE, 0, IN_SQD),
	RULE(PORT, RAW, TO_INIT, 0),
	RULE(QKEY, UD, TO_INIT, IN_INIT | TO_RTR | TO_RTS | RESUMING | IN_SQD | FROM_SQE),
	RULE(AV, CONNECTED, TO_RTR, IN_SQD),
	RULE(PATH_MTU, CONNECTED, TO_RTR, 0),
	RULE(DEST_QPN, CONNECTED, TO_RTR, 0),
	RULE(RQ_PSN, CONNECTED, TO_RTR, 0),
	RULE(MAX_DEST_RD_ATOMIC, RC | XRC_RECV, TO_RTR, IN_SQD),
	RULE(MIN_RNR_TIMER, RC | XRC_RECV, TO_RTR, TO_RTS | RESUMING | IN_SQD),
	RULE(SQ_PSN, CONNECTED | UD, TO_RTS, 0),
	RULE(TIMEOUT, RELIABLE, TO_RTS, IN_SQD),
	RULE(RETRY_CNT, RC | XRC_SEND, TO_RTS, IN_SQD),
	RULE(RNR_RETRY, RC | XRC_SEND, TO_RTS, IN_SQD),
	RULE(MAX_QP_RD_ATOMIC, RC | XRC_SEND, TO_RTS, IN_SQD),
	RULE(ALT_PATH, CONNECTED, 0, TO_RTR | TO_RTS | RESUMING | IN_SQD),
	RULE(PATH_MIG_STATE, CONNECTED, 0, TO_RTS | RESUMING | IN_SQD),
	RULE(RATE_LIMIT, RAW, 0, TO_RTS | RESUMING),
	RULE(CAP, 0, 0, 0),
};

/* 0 if there is no such transition. */
static enum step step_between(enum ibv_qp_state from, enum ibv_qp_state to)
{
	if (to == IBV_QPS_RESET || (to == IBV_QPS_ERR && from != IBV_QPS_RESET))
		return STOPPING;
	for (const struct move *move = moves; move < moves + ARRAY_SIZE(moves); move++)
		if (move->from == from && move->to == to)
			return move->step;
	return 0;
}

static bool say_no_transition(struct text *text, enum ibv_qp_state from, enum ibv_qp_state to)
{
	say(text, "a QP cannot go from %s to %s; ", state_name(from), state_name(to));
	if (from < to && from < IBV_QPS_RTS)
		return say(text, "that skips a state, so move it to %s first",
			   state_name(from + 1));
	if (from == to)
		return say(text,
			   "it takes no changes in this state, so make them with the next move");
	return say(text, "move it to RESET, and from there through INIT and RTR to RTS");
}

static void say_attributes(struct text *text, unsigned int mask)
{
	for (const struct rule *rule = rules; rule < rules + ARRAY_SIZE(rules); rule++) {
		if (!(mask & rule->bit))
			continue;
		mask &= ~rule->bit;
		say(text, "%s%s", rule->name, mask ? ", " : "");
	}
	if (mask)
		say(text, "the unknown bits %#x", mask);
}

static bool say_wrong_mask(struct text *text, enum ibv_qp_type type, enum ibv_qp_state from,
			   enum ibv_qp_state to, unsigned int mask)
{
	unsigned int missing = 0, extra = mask & ~IBV_QP_STATE;
	enum step step = step_between(from, to);

	if (!step)
		return say_no_transition(text, from, to);
	for (const struct rule *rule = rules; rule < rules + ARRAY_SIZE(rules); rule++) {
		if (rule->types & BIT(type) && rule->needed & step)
			missing |= rule->bit & ~mask;
		if (rule->types & BIT(type) && (rule->needed | rule->allowed) & step)
			extra &= ~rule->bit;
	}
	if (!missing && !extra)
		return false;
	say(text, "moving %s QP from %s to %s", type_name(type), state_name(from), state_name(to));
	if (missing) {
		say(text, " needs ");
		say_attributes(text, missing);
		say(text, ", missing from attr_mask%s", extra ? ", and" : "");
	}
	if (extra) {
		say(text, " does not take ");
		say_attributes(text, extra);
	}
	if (missing && extra)
		return say(text, "; correct attr_mask");
	return say(text, missing ? "; add what is missing, and set it in attr" :
				   "; remove that from attr_mask");
}

static bool say_no_port(struct text *text, const struct context *context, const char *field,
			uint8_t number, struct ibv_port_attr *port)
{
	return context->bare->query_port(context->verbs, number, port) == EINVAL &&
	       say(text, "%s is %u, and %s has no such port; ports are numbered from 1", field,
		   number, context->verbs->device->name);
}

static bool say_bad_address(struct text *text, const struct context *context, const char *prefix,
			    const struct ibv_ah_attr *address)
{
	struct ibv_port_attr port = { 0 };
	struct text field = { 0 };

	say(&field, "%sport_num", prefix);
	if (say_no_port(text, context, field.chars, address->port_num, &port))
		return true;
	if (!address->is_global)
		return (port.link_layer == IBV_LINK_LAYER_ETHERNET ||
			port.flags & IBV_QPF_GRH_REQUIRED) &&
		       say(text,
			   "%sis_global is 0, but port %u is %s and needs a GRH; set is_global "
			   "to 1, and fill in grh.dgid, grh.sgid_index and grh.hop_limit",
			   prefix, address->port_num,
			   port.link_layer == IBV_LINK_LAYER_ETHERNET ? "Ethernet (RoCE)" :
									"virtual");
	return port.gid_tbl_len && address->grh.sgid_index >= port.gid_tbl_len &&
	       say(text,
		   "%sgrh.sgid_index is %u, and port %u has %d GID entries; choose one that "
		   "ibv_devinfo -v shows",
		   prefix, address->grh.sgid_index, address->port_num, port.gid_tbl_len);
}

bool diagnose_address(struct text *text, const struct verbena_call *call)
{
	return say_bad_address(text, context_of(call->context), "", call->detail);
}

static bool say_too_many_reads(struct text *text, const char *field, int value, int limit)
{
	return value > limit &&
	       say(text, "%s is %d, and this device allows %d; lower it", field, value, limit);
}

static bool say_bad_value(struct text *text, const struct context *context,
			  const struct ibv_qp_attr *attr, unsigned int mask)
{
	struct ibv_device_attr device;
	struct ibv_port_attr port;

	if (mask & IBV_QP_PORT && say_no_port(text, context, "port_num", attr->port_num, &port))
		return true;
	if (mask & IBV_QP_AV && say_bad_address(text, context, "ah_attr.", &attr->ah_attr))
		return true;
	if (mask & IBV_QP_PATH_MTU &&
	    (attr->path_mtu < IBV_MTU_256 || attr->path_mtu > IBV_MTU_4096))
		return say(text,
			   "path_mtu is %d, which is no enum ibv_mtu; use one such as IBV_MTU_1024",
			   attr->path_mtu);
	if (context->bare->query_device_ex(context->verbs, NULL, (void *)&device, sizeof(device)))
		return false;
	return (mask & IBV_QP_MAX_QP_RD_ATOMIC &&
		say_too_many_reads(text, "max_rd_atomic", attr->max_rd_atomic,
				   device.max_qp_init_rd_atom)) ||
	       (mask & IBV_QP_MAX_DEST_RD_ATOMIC &&
		say_too_many_reads(text, "max_dest_rd_atomic", attr->max_dest_rd_atomic,
				   device.max_qp_rd_atom));
}

/* Only the next state counts, since qp_state may be unset when the mask leaves it out. */
static bool say_forgotten_state(struct text *text, enum ibv_qp_state from,
				const struct qp_change *change)
{
	return !(change->mask & IBV_QP_STATE) && from < IBV_QPS_RTS &&
	       change->attr->qp_state == from + 1 &&
	       say(text,
		   "qp_state is %s, but attr_mask lacks IBV_QP_STATE, so the QP would stay in %s; add it",
		   state_name(from + 1), state_name(from));
}

bool diagnose_qp_change(struct text *text, const struct verbena_call *call)
{
	const struct qp_change *change = call->detail;
	const struct ibv_qp_attr *attr = change->attr;
	const struct qp *qp = find(call->object);
	enum ibv_qp_state from, to;

	if (!qp || call->err != -EINVAL ||
	    call->context->device->transport_type != IBV_TRANSPORT_IB)
		return false;
	from = change->mask & IBV_QP_CUR_STATE ? attr->cur_qp_state : qp_state(qp);
	to = change->mask & IBV_QP_STATE ? attr->qp_state : from;
	if (say_forgotten_state(text, from, change))
		return true;
	if (type_name(qp->type) && say_wrong_mask(text, qp->type, from, to, change->mask))
		return true;
	return say_bad_value(text, qp->object.context, attr, change->mask);
}

static void keep_attributes(struct ibv_qp_attr *kept, const struct ibv_qp_attr *attr,
			    unsigned int mask)
{
#define KEEP(bit, field) kept->field = mask & IBV_QP_##bit ? attr->field : kept->field
	KEEP(STATE, qp_state);
	KEEP(ACCESS_FLAGS, qp_access_flags);
	KEEP(AV, ah_attr);
	KEEP(DEST_QPN, dest_qp_num);
	KEEP(RQ_PSN, rq_psn);
	KEEP(SQ_PSN, sq_psn);
	KEEP(MIN_RNR_TIMER, min_rnr_timer);
	KEEP(TIMEOUT, timeout);
	KEEP(RETRY_CNT, retry_cnt);
	KEEP(RNR_RETRY, rnr_retry);
#undef KEEP
}

void qp_change_done(struct verbena_call *call)
{
	const struct qp_change *change = call->detail;
	struct qp *qp = find(call->object);

	if (!qp)
		return;
	keep_attributes(&qp->attr, change->attr, change->mask);
	if (!(change->mask & IBV_QP_STATE))
		return;
	if (qp->attr.qp_state == IBV_QPS_RESET)
		qp_clear(qp);
	else if (qp->attr.qp_state == IBV_QPS_INIT)
		qp_check_cqs(qp);
	if (qp->attr.qp_state <= IBV_QPS_RTS)
		qp->quiet = false;
	if (call->context->device->transport_type == IBV_TRANSPORT_IB)
		qp->unready = qp->attr.qp_state < IBV_QPS_RTS;
}
