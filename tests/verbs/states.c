/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The QP state machine: transitions, the attributes that each takes, and queries. */
#include <stdio.h>

#include "tests/verbs/fixture/fixture.h"

static const struct attribute {
	int bit;
	const char *words; /* by its mask bit or by its field */
} attributes[] = {
	{ IBV_QP_CUR_STATE, "cur_(qp_)?state" },
	{ IBV_QP_EN_SQD_ASYNC_NOTIFY, "sqd_async" },
	{ IBV_QP_ACCESS_FLAGS, "access_flags" },
	{ IBV_QP_PKEY_INDEX, "pkey_index" },
	{ IBV_QP_PORT, "port" },
	{ IBV_QP_QKEY, "qkey" },
	{ IBV_QP_AV, "\\bav\\b|_av|ah_attr" },
	{ IBV_QP_PATH_MTU, "path_mtu" },
	{ IBV_QP_TIMEOUT, "timeout" },
	{ IBV_QP_RETRY_CNT, "retry_cnt" },
	{ IBV_QP_RNR_RETRY, "rnr_retry" },
	{ IBV_QP_RQ_PSN, "rq_psn" },
	{ IBV_QP_MAX_QP_RD_ATOMIC, "max_(qp_)?rd_atomic" },
	{ IBV_QP_ALT_PATH, "alt_" },
	{ IBV_QP_MIN_RNR_TIMER, "min_rnr_timer" },
	{ IBV_QP_SQ_PSN, "sq_psn" },
	{ IBV_QP_MAX_DEST_RD_ATOMIC, "max_dest_rd_atomic" },
	{ IBV_QP_PATH_MIG_STATE, "path_mig_state" },
	{ IBV_QP_CAP, "cap" },
	{ IBV_QP_DEST_QPN, "dest_qp" },
};

enum {
	PLACE = IBV_QP_PKEY_INDEX | IBV_QP_PORT,
	MIGRATION = IBV_QP_ALT_PATH | IBV_QP_PATH_MIG_STATE,
	UD_RUNNING = IBV_QP_CUR_STATE | IBV_QP_QKEY,
	UC_RUNNING = IBV_QP_CUR_STATE | IBV_QP_ACCESS_FLAGS | MIGRATION,
	RC_RUNNING = UC_RUNNING | IBV_QP_MIN_RNR_TIMER,
	READYING = IBV_QP_ALT_PATH | IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX,
	UC_DRAINED = IBV_QP_AV | IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX | MIGRATION,
	RC_DRAINED = UC_DRAINED | IBV_QP_PORT | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
		     IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_MAX_DEST_RD_ATOMIC |
		     IBV_QP_MIN_RNR_TIMER,
	NOTIFY = IBV_QP_EN_SQD_ASYNC_NOTIFY,
};

/* Besides these, any state goes to RESET, and any but RESET to ERR, with no attributes. */
static const struct transition {
	enum ibv_qp_state from, to;
	bool has_required;
	int optional[3]; /* RC, UC, UD */
} transitions[] = {
	{ IBV_QPS_RESET, IBV_QPS_INIT, true, { 0, 0, 0 } },
	{ IBV_QPS_INIT,
	  IBV_QPS_INIT,
	  false,
	  { PLACE | IBV_QP_ACCESS_FLAGS, PLACE | IBV_QP_ACCESS_FLAGS, PLACE | IBV_QP_QKEY } },
	{ IBV_QPS_INIT,
	  IBV_QPS_RTR,
	  true,
	  { READYING, READYING, IBV_QP_PKEY_INDEX | IBV_QP_QKEY } },
	{ IBV_QPS_RTR, IBV_QPS_RTS, true, { RC_RUNNING, UC_RUNNING, UD_RUNNING } },
	{ IBV_QPS_RTS, IBV_QPS_RTS, false, { RC_RUNNING, UC_RUNNING, UD_RUNNING } },
	{ IBV_QPS_RTS, IBV_QPS_SQD, false, { NOTIFY, NOTIFY, NOTIFY } },
	{ IBV_QPS_SQD,
	  IBV_QPS_SQD,
	  false,
	  { RC_DRAINED, UC_DRAINED, IBV_QP_PKEY_INDEX | IBV_QP_QKEY } },
	{ IBV_QPS_SQD, IBV_QPS_RTS, false, { RC_RUNNING, UC_RUNNING, UD_RUNNING } },
};

static const enum ibv_qp_state reachable[] = {
	IBV_QPS_RESET, IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS, IBV_QPS_SQD, IBV_QPS_ERR,
};

static void restart_in(struct end *end, enum ibv_qp_state state)
{
	ignore_events(end->host);
	await_drained(end);
	bring_to(end, IBV_QPS_RESET);
	if (state > IBV_QPS_RTS)
		bring_to(end, IBV_QPS_RTS);
	bring_to(end, state);
	await_drained(end);
}

static int required_for(const struct end *end, const struct transition *transition)
{
	return transition->has_required ? required_mask(end->type, transition->to) : IBV_QP_STATE;
}

static int optional_for(const struct end *end, const struct transition *transition)
{
	return transition->optional[end->type - IBV_QPT_RC];
}

static const struct transition *find_transition(enum ibv_qp_state from, enum ibv_qp_state to)
{
	static const struct transition plain;

	for (size_t i = 0; i < ARRAY_SIZE(transitions); i++)
		if (transitions[i].from == from && transitions[i].to == to)
			return &transitions[i];
	return to == IBV_QPS_RESET || (to == IBV_QPS_ERR && from != IBV_QPS_RESET) ? &plain : NULL;
}

/* Good values for every attribute, so that only the mask can be at fault. */
static struct ibv_qp_attr attr_for(const struct end *end, enum ibv_qp_state to)
{
	struct ibv_qp_attr attr = end->attr;

	attr.cur_qp_state = end->attr.qp_state;
	attr.qp_state = to;
	attr.alt_ah_attr = attr.ah_attr;
	attr.alt_port_num = PORT;
	attr.cap = end->cap;
	return attr;
}

static void assert_same(const struct ibv_qp_attr *a, const struct ibv_qp_attr *b)
{
	assert_int_equal(a->qp_state, b->qp_state);
	assert_int_equal(a->qp_access_flags, b->qp_access_flags);
	assert_int_equal(a->qkey, b->qkey);
	assert_int_equal(a->path_mtu, b->path_mtu);
	assert_int_equal(a->dest_qp_num, b->dest_qp_num);
	assert_int_equal(a->rq_psn, b->rq_psn);
	assert_int_equal(a->sq_psn, b->sq_psn);
	assert_int_equal(a->timeout, b->timeout);
	assert_int_equal(a->min_rnr_timer, b->min_rnr_timer);
	assert_int_equal(a->ah_attr.dlid, b->ah_attr.dlid);
}

static void assert_modify_refused(struct end *end, const struct ibv_qp_attr *attr, int mask,
				  const char *words)
{
	struct ibv_qp_attr before = query_qp(end), after;
	char call[80];

	snprintf(call, sizeof(call), "going from state %d to %d with mask %#x", before.qp_state,
		 attr->qp_state, mask);
	displace_reason(end->host);
	check_refusal(end->host, call, modify_qp(end, attr, mask), EINVAL, DEVICE, words);
	assert_int_equal(end->qp->state, before.qp_state);
	after = query_qp(end);
	assert_same(&before, &after);
}

static void new_qp_is_in_reset(struct pair *p)
{
	assert_int_equal(p->a.qp->state, IBV_QPS_RESET);
	assert_state(&p->a, IBV_QPS_RESET);
	assert_int_equal(p->a.qp->qp_type, p->type);
	assert_in_range(p->a.qpn, 2, 0xffffff);
	assert_int_not_equal(p->a.qpn, p->b.qpn);
}

static void only_the_specified_transitions_are_possible(struct pair *p)
{
	for (size_t i = 0; i < ARRAY_SIZE(reachable); i++) {
		for (enum ibv_qp_state to = IBV_QPS_RESET; to <= IBV_QPS_ERR; to++) {
			const struct transition *transition = find_transition(reachable[i], to);
			struct ibv_qp_attr attr;

			restart_in(&p->a, reachable[i]);
			attr = attr_for(&p->a, to);
			if (!transition) {
				assert_modify_refused(&p->a, &attr, required_mask(p->type, to),
						      "RESET|INIT|RT[RS]|SQ[DE]|ERR");
				continue;
			}
			assert_int_equal(modify_qp(&p->a, &attr, required_for(&p->a, transition)),
					 0);
			assert_int_equal(p->a.qp->state, to);
			assert_state(&p->a, to);
		}
	}
}

static void each_missing_attribute_is_refused_by_name(struct pair *p)
{
	for (enum ibv_qp_state to = IBV_QPS_INIT; to <= IBV_QPS_RTS; to++) {
		struct ibv_qp_attr attr = attr_for(&p->a, to);
		int mask = required_mask(p->type, to);

		for (size_t i = 0; i < ARRAY_SIZE(attributes); i++)
			if (mask & attributes[i].bit)
				assert_modify_refused(&p->a, &attr, mask & ~attributes[i].bit,
						      attributes[i].words);
		bring_to(&p->a, to);
	}
	bring_to(&p->b, IBV_QPS_RTS);
	transfer(&p->a, IBV_WR_SEND, 100);
}

static void try_forbidden_attributes(struct end *end, const struct transition *transition,
				     enum ibv_qp_state to)
{
	int mask = required_for(end, transition), allowed = mask | optional_for(end, transition);
	struct ibv_qp_attr attr = attr_for(end, to);

	for (size_t i = 0; i < ARRAY_SIZE(attributes); i++) {
		/* With a path, Linux takes the port as given too, and may object to that first. */
		bool is_path = attributes[i].bit == IBV_QP_AV;

		if (!(allowed & attributes[i].bit))
			assert_modify_refused(end, &attr, mask | attributes[i].bit,
					      is_path ? "\\bav\\b|_av|ah_attr|port" :
							attributes[i].words);
	}
}

static void each_forbidden_attribute_is_refused_by_name(struct pair *p)
{
	for (size_t i = 0; i < ARRAY_SIZE(reachable); i++) {
		restart_in(&p->a, reachable[i]);
		for (enum ibv_qp_state to = IBV_QPS_RESET; to <= IBV_QPS_ERR; to++)
			if (find_transition(reachable[i], to))
				try_forbidden_attributes(&p->a, find_transition(reachable[i], to),
							 to);
	}
}

static void each_optional_attribute_is_accepted(struct pair *p)
{
	int left_out =
		p->a.host->device.device_cap_flags & IBV_DEVICE_AUTO_PATH_MIG ? 0 : MIGRATION;

	/* Linux takes an alternate path only on InfiniBand, whatever the device claims. */
	if (p->a.host->port.link_layer == IBV_LINK_LAYER_ETHERNET)
		left_out |= IBV_QP_ALT_PATH;
	/* Linux adds the port to a new path, which its own table then forbids for UC. */
	if (p->type == IBV_QPT_UC)
		left_out |= IBV_QP_AV;
	for (const struct transition *t = transitions; t < transitions + ARRAY_SIZE(transitions);
	     t++) {
		for (size_t i = 0; i < ARRAY_SIZE(attributes); i++) {
			struct ibv_qp_attr attr;

			if (!(optional_for(&p->a, t) & ~left_out & attributes[i].bit))
				continue;
			restart_in(&p->a, t->from);
			attr = attr_for(&p->a, t->to);
			if (modify_qp(&p->a, &attr, required_for(&p->a, t) | attributes[i].bit))
				fail_because("attribute %#x was refused from state %d to %d: %s",
					     attributes[i].bit, t->from, t->to, verbena_why());
			assert_state(&p->a, t->to);
		}
	}
}

/* Tries the next step with one field changed. */
#define assert_value_refused(end, field, value, words)                                             \
	do {                                                                                       \
		struct ibv_qp_attr bad = attr_for(end, (end)->attr.qp_state + 1);                  \
		bad.field = (value);                                                               \
		assert_modify_refused(end, &bad, required_mask((end)->type, bad.qp_state), words); \
	} while (0)

static void port_out_of_range_is_refused(struct pair *p)
{
	assert_value_refused(&p->a, port_num, 0, "port");
	assert_value_refused(&p->a, port_num, p->a.host->device.phys_port_cnt + 1, "port");
}

static void partition_out_of_range_is_refused(struct pair *p)
{
	assert_value_refused(&p->a, pkey_index, p->a.host->port.pkey_tbl_len, "pkey_index");
}

static void mtu_of_0_is_refused(struct pair *p)
{
	bring_to(&p->a, IBV_QPS_INIT);
	assert_value_refused(&p->a, path_mtu, 0, "mtu");
}

static void bad_path_is_refused(struct pair *p)
{
	bring_to(&p->a, IBV_QPS_INIT);
	assert_value_refused(&p->a, path_mtu, IBV_MTU_4096 + 1, "mtu");
	assert_value_refused(&p->a, ah_attr.port_num, 0, "port");
	assert_value_refused(&p->a, ah_attr.port_num, PORT + 1, "port");
	connect_pair(p);
	transfer(&p->a, IBV_WR_SEND, 100);
}

static void too_many_reads_in_flight_are_refused(struct pair *p)
{
	const struct ibv_device_attr *device = &p->a.host->device;

	bring_to(&p->a, IBV_QPS_INIT);
	assert_value_refused(&p->a, max_dest_rd_atomic, device->max_qp_rd_atom + 1, "rd_atomic");
	p->a.attr.max_dest_rd_atomic = device->max_qp_rd_atom;
	bring_to(&p->a, IBV_QPS_RTR);
	assert_value_refused(&p->a, max_rd_atomic, device->max_qp_init_rd_atom + 1, "rd_atomic");
	p->a.attr.max_rd_atomic = device->max_qp_init_rd_atom;
	connect_pair(p);
	transfer(&p->a, IBV_WR_RDMA_READ, 100);
}

static void state_that_does_not_exist_is_refused(struct pair *p)
{
	struct ibv_qp_attr attr = attr_for(&p->a, IBV_QPS_UNKNOWN);

	assert_modify_refused(&p->a, &attr, IBV_QP_STATE, "state");
	transfer(&p->a, IBV_WR_SEND, 100);
}

static void assert_connection_attributes(const struct end *end, const struct ibv_qp_attr *seen)
{
	assert_int_equal(seen->qp_access_flags, end->attr.qp_access_flags);
	assert_int_equal(seen->path_mtu, end->attr.path_mtu);
	assert_int_equal(seen->dest_qp_num, end->peer->qpn);
	assert_int_equal(seen->rq_psn, end->attr.rq_psn);
	assert_int_equal(seen->ah_attr.port_num, PORT);
	assert_int_equal(seen->ah_attr.dlid, end->attr.ah_attr.dlid);
	assert_int_equal(seen->ah_attr.is_global, 1);
	/* On Ethernet the kernel takes this from its route. */
	if (end->host->port.link_layer != IBV_LINK_LAYER_ETHERNET)
		assert_int_equal(seen->ah_attr.grh.hop_limit, end->attr.ah_attr.grh.hop_limit);
	assert_memory_equal(&seen->ah_attr.grh.dgid, &end->peer->host->gid, sizeof(union ibv_gid));
}

static void query_gives_what_was_set(struct pair *p)
{
	struct ibv_qp_attr *set = &p->a.attr, seen;

	set->qp_access_flags = IBV_ACCESS_REMOTE_WRITE;
	set->path_mtu = IBV_MTU_512;
	set->ah_attr.is_global = 1;
	set->ah_attr.grh.hop_limit = 33;
	set->max_rd_atomic = 4;
	set->max_dest_rd_atomic = 8;
	set->retry_cnt = 5;
	set->rnr_retry = 3;
	bring_to(&p->a, IBV_QPS_RTS);
	seen = query_qp(&p->a);

	assert_int_equal(seen.port_num, PORT);
	assert_int_equal(seen.pkey_index, 0);
	assert_int_equal(seen.sq_psn, set->sq_psn);
	if (p->type == IBV_QPT_UD)
		assert_int_equal(seen.qkey, QKEY);
	else
		assert_connection_attributes(&p->a, &seen);
	if (p->type != IBV_QPT_RC)
		return;
	assert_int_equal(seen.max_rd_atomic, 4);
	assert_int_equal(seen.max_dest_rd_atomic, 8);
	assert_int_equal(seen.retry_cnt, 5);
	assert_int_equal(seen.rnr_retry, 3);
	assert_int_equal(seen.timeout, set->timeout);
	assert_int_equal(seen.min_rnr_timer, set->min_rnr_timer);
}

static void query_gives_what_the_qp_was_made_with(struct pair *p)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	assert_int_equal(ibv_query_qp(p->a.qp, &attr, IBV_QP_CAP, &init), 0);
	assert_ptr_equal(init.send_cq, p->a.send_cq);
	assert_ptr_equal(init.recv_cq, p->a.recv_cq);
	assert_null(init.srq);
	assert_int_equal(init.qp_type, p->type);
	assert_memory_equal(&init.cap, &p->a.cap, sizeof(init.cap));
	assert_memory_equal(&attr.cap, &p->a.cap, sizeof(attr.cap));
}

static void query_shows_sequence_numbers_advance_by_packets(struct pair *p)
{
	uint32_t mtu = mtu_bytes(p->a.attr.path_mtu);
	uint32_t next = (p->a.attr.sq_psn + 1 + 3 + 2) & 0xffffff;

	transfer(&p->a, IBV_WR_SEND, 0);
	transfer(&p->a, IBV_WR_RDMA_WRITE, 2 * mtu + 1);
	transfer(&p->a, IBV_WR_RDMA_READ, 2 * mtu);
	assert_int_equal(query_qp(&p->a).sq_psn, next);
	assert_int_equal(query_qp(&p->b).rq_psn, next);
}

static const struct test tests[] = {
	TEST(new_qp_is_in_reset, ANY_QP | CONTEXTS, .unconnected = true),
	TEST(only_the_specified_transitions_are_possible, ANY_QP | LOOPBACK),
	TEST(each_missing_attribute_is_refused_by_name, ANY_QP | LOOPBACK, .unconnected = true),
	TEST(each_forbidden_attribute_is_refused_by_name, ANY_QP | LOOPBACK),
	TEST(each_optional_attribute_is_accepted, ANY_QP | LOOPBACK),
	TEST(port_out_of_range_is_refused, ANY_QP | LOOPBACK, .unconnected = true),
	TEST(partition_out_of_range_is_refused, ANY_QP | LOOPBACK, .unconnected = true),
	TEST(mtu_of_0_is_refused, CONNECTED | LOOPBACK, .unconnected = true),
	TEST(bad_path_is_refused, CONNECTED | LOOPBACK, .unconnected = true),
	TEST(too_many_reads_in_flight_are_refused, ONCE, .unconnected = true),
	TEST(state_that_does_not_exist_is_refused, ONCE),
	TEST(query_gives_what_was_set, ANY_QP | LOOPBACK, .unconnected = true),
	TEST(query_gives_what_the_qp_was_made_with, ANY_QP | LOOPBACK, .sge = 3,
	     .inline_size = 100),
	TEST(query_shows_sequence_numbers_advance_by_packets, RC),
};

int main(int argc, char **argv)
{
	return run_suite(tests, ARRAY_SIZE(tests), argc, argv);
}
