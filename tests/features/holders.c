/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* An XRC receive QP belongs to no process: who holds it, what they see, and when it goes. */
#include "tests/features/features.h"

/* An end of its own on @host, but with end b's receive QP. */
static struct end *add_holder(struct pair *p, struct host *host)
{
	struct end *holder = add_target(p, host);

	assert_int_equal(open_receive_qp(host, host->domain, p->b.receive_qpn, &holder->receive_qp),
			 0);
	return holder;
}

static void let_go(struct end *holder)
{
	assert_int_equal(destroy(holder->host, holder->receive_qp), 0);
	holder->receive_qp = NULL;
}

static void be_killed(struct end *holder)
{
	kill_host(holder->host);
}

static void every_holder_sees_the_same_attributes(struct pair *p)
{
	struct end side = receiving_side(add_holder(p, p->spares[0]));
	struct ibv_qp_attr attr;

	assert_state(&side, IBV_QPS_RESET);
	connect_pair(p);
	attr = query_qp(&side);
	assert_int_equal(attr.qp_state, IBV_QPS_RTS);
	assert_int_equal(attr.dest_qp_num, p->a.qpn);
	assert_int_equal(attr.rq_psn, p->b.attr.rq_psn);
	assert_int_equal(attr.path_mtu, p->b.attr.path_mtu);
	assert_int_equal(attr.min_rnr_timer, p->b.attr.min_rnr_timer);
	assert_int_equal(attr.qp_access_flags, p->b.attr.qp_access_flags);
	assert_int_equal(attr.ah_attr.dlid, p->b.attr.ah_attr.dlid);
}

static void any_holder_may_take_the_next_step(struct pair *p)
{
	struct end sides[] = { receiving_side(add_holder(p, p->spares[0])), receiving_side(&p->b) };
	struct ibv_qp_attr attr = p->b.attr;

	attr.dest_qp_num = p->a.qpn;
	for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++)
		assert_int_equal(modify_qp(&sides[attr.qp_state % 2], &attr,
					   required_mask(IBV_QPT_XRC_RECV, attr.qp_state)),
				 0);
	bring_to(&p->a, IBV_QPS_RTS);
	transfer(&p->a, IBV_WR_SEND, 100);
}

static void only_a_receive_qp_can_be_opened(struct pair *p)
{
	const uint32_t numbers[] = { p->b.qpn, 0, p->b.receive_qpn ^ 0x4000, 0xffffff, UINT32_MAX };
	struct host *host = p->a.host;
	struct ibv_qp *qp;

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		assert_refused(host, open_receive_qp(host, host->domain, numbers[i], &qp), EINVAL,
			       DEVICE, "qp");
}

static void first_request_in_rtr_is_announced_to_every_holder(struct pair *p)
{
	struct end *holder = add_holder(p, p->spares[0]);
	struct end *bystander = add_target(p, p->spares[1]);

	bring_to(&p->a, IBV_QPS_RTS);
	bring_to(&p->b, IBV_QPS_RTR);
	transfer_to(p, bystander, IBV_WR_SEND, 100);
	assert_event(p->b.host, IBV_EVENT_COMM_EST, p->b.receive_qp);
	assert_event(holder->host, IBV_EVENT_COMM_EST, holder->receive_qp);
	transfer_to(p, holder, IBV_WR_SEND, 100);
	assert_receiver_state(holder, IBV_QPS_RTR);
}

static void violation_is_announced_to_every_holder_and_stops_the_qp(struct pair *p)
{
	struct end *holder = add_holder(p, p->spares[0]);
	struct end *bystander = add_target(p, p->spares[1]);
	struct work work = work_to(p, bystander, IBV_WR_RDMA_WRITE, 100);

	aim_at(&work, bystander->addr + bystander->size, bystander->region.rkey);
	post(&p->a, &work);
	assert_completion(&p->a, IBV_WC_REM_ACCESS_ERR);
	assert_event(p->b.host, IBV_EVENT_QP_ACCESS_ERR, p->b.receive_qp);
	assert_event(holder->host, IBV_EVENT_QP_ACCESS_ERR, holder->receive_qp);
	assert_receiver_state(&p->b, IBV_QPS_ERR);
	assert_receiver_state(holder, IBV_QPS_ERR);
	/* IBV_EVENT_QP_LAST_WQE_REACHED may follow. */
	ignore_events(p->b.host);
	ignore_events(holder->host);
}

static void assert_unanswered(struct pair *p, struct end *target)
{
	struct work work = work_to(p, target, p->opcode, 100);

	post_receive(target, 0, 100);
	assert_fails(&p->a, &work, IBV_WC_RETRY_EXC_ERR);
}

static void one_holder_stops_the_qp_for_all(struct pair *p)
{
	struct end side = receiving_side(add_holder(p, p->spares[0]));

	ignore_events(side.host);
	be_impatient(&p->a);
	connect_pair(p);
	transfer(&p->a, p->opcode, 100);
	assert_int_equal(
		modify_qp(&side, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_ERR }, IBV_QP_STATE),
		0);
	assert_receiver_state(&p->b, IBV_QPS_ERR);
	assert_unanswered(p, &p->b);
}

static void assert_lasts_as_long_as_a_holder(struct pair *p, void (*leave)(struct end *holder))
{
	struct end *holder = add_holder(p, p->spares[0]), *target = add_target(p, p->spares[1]);
	struct ibv_qp *qp;

	be_impatient(&p->a);
	connect_pair(p);
	transfer_to(p, &p->b, p->opcode, 100);
	leave(&p->b);
	transfer_to(p, holder, p->opcode, 100);
	transfer_to(p, target, p->opcode, 100);
	assert_receiver_state(holder, IBV_QPS_RTS);

	leave(holder);
	assert_unanswered(p, target);
	assert_refused(target->host,
		       open_receive_qp(target->host, target->host->domain, p->b.receive_qpn, &qp),
		       EINVAL, DEVICE, "qp");
}

static void qp_outlives_its_creators_handle_and_goes_with_the_last(struct pair *p)
{
	assert_lasts_as_long_as_a_holder(p, let_go);
}

static void qp_outlives_a_killed_creator_and_goes_when_the_last_holder_is_killed(struct pair *p)
{
	assert_lasts_as_long_as_a_holder(p, be_killed);
}

static void qp_can_be_opened_and_connected_after_its_creator_has_died(struct pair *p)
{
	struct end *heir = add_holder(p, p->spares[0]), *late;

	be_killed(&p->b);
	late = add_holder(p, p->spares[1]);
	let_go(heir);
	connect_ends(&p->a, late);
	transfer_to(p, heir, IBV_WR_SEND, 100);
	transfer_to(p, late, IBV_WR_SEND, 100);
}

static void each_handle_of_one_process_counts(struct pair *p)
{
	struct end *second = add_holder(p, p->b.host);

	be_impatient(&p->a);
	connect_pair(p);
	let_go(&p->b);
	transfer(&p->a, IBV_WR_SEND, 100);
	let_go(second);
	assert_unanswered(p, &p->b);
}

#define APART XRC | PROCESSES, .unconnected = true

static const struct test tests[] = {
	TEST(every_holder_sees_the_same_attributes, APART, .spares = 1),
	TEST(any_holder_may_take_the_next_step, APART, .spares = 1),
	TEST(only_a_receive_qp_can_be_opened, APART),
	TEST(first_request_in_rtr_is_announced_to_every_holder, APART, .spares = 2),
	TEST(violation_is_announced_to_every_holder_and_stops_the_qp, XRC | PROCESSES, .spares = 2),
	TEST(one_holder_stops_the_qp_for_all, APART, .spares = 1, .opcodes = SEND | WRITE),
	TEST(qp_outlives_its_creators_handle_and_goes_with_the_last, APART, .spares = 2,
	     .opcodes = SEND | WRITE),
	TEST(qp_outlives_a_killed_creator_and_goes_when_the_last_holder_is_killed, APART,
	     .spares = 2, .opcodes = SEND | WRITE),
	TEST(qp_can_be_opened_and_connected_after_its_creator_has_died, APART, .spares = 2),
	TEST(each_handle_of_one_process_counts, APART),
};

const struct group holder_group = GROUP("holders", tests);
