/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* XRC traffic: one send QP, and SRQs in several processes behind one receive QP. */
#include <fcntl.h>

#include "tests/features/features.h"

enum {
	TARGETS = 3,
	LONG = 300 * 1024 + 5
};

struct targets {
	struct end *end[TARGETS];
};

/* Two that hold no receive QP, of which one is in the sender's own process. */
static struct targets add_targets(struct pair *p)
{
	struct targets targets = { { &p->b } };

	targets.end[1] = add_target(p, p->spares[0]);
	targets.end[2] = add_target(p, p->a.host);
	return targets;
}

static void every_request_arrives_at_every_length(struct pair *p)
{
	static const uint32_t lengths[] = { 0, 1, 100, 4096, 4097, LONG };

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		transfer(&p->a, p->opcode, lengths[i]);
		transfer(&p->b, p->opcode, lengths[i]);
	}
}

static void request_goes_to_the_process_of_the_srq_that_it_names(struct pair *p)
{
	struct targets targets = add_targets(p);

	for (int i = 0; i < 2 * TARGETS; i++)
		transfer_to(p, targets.end[i % TARGETS], p->opcode, i < TARGETS ? 64 : LONG);
}

static void lists_are_gathered_and_scattered(struct pair *p)
{
	struct end *target = add_target(p, p->spares[0]);
	struct work work = work_to(p, target, IBV_WR_SEND, 5000);
	struct ibv_sge into[] = { sge_at(target, 20000, 7), sge_at(target, 0, 9000) };

	work.wr.num_sge = 2;
	work.sge[1] = sge_at(&p->a, 10000, 33);
	post_scatter(target, into, ARRAY_SIZE(into));
	post(&p->a, &work);
	assert_completion(&p->a, IBV_WC_SUCCESS);
	assert_int_equal(assert_receive(target, IBV_WC_SUCCESS).byte_len, 5033);
	assert_copied(target, 20000, &p->a, 0, 7);
	assert_copied(target, 0, &p->a, 7, 4993);
	assert_copied(target, 4993, &p->a, 10000, 33);
}

static void inline_data_arrives(struct pair *p)
{
	for (uint32_t length = 1; length <= p->a.cap.max_inline_data; length += 13) {
		struct work work = work_for(&p->a, p->opcode, length);

		work.wr.send_flags |= IBV_SEND_INLINE;
		carry_out(&p->a, &work);
	}
}

/* Each request has bytes of its own on both sides, so that all can be checked afterwards. */
static void mixed_list_for_several_processes_completes_in_order(struct pair *p)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_SEND,
		IBV_WR_RDMA_WRITE,
		IBV_WR_RDMA_READ,
		IBV_WR_ATOMIC_FETCH_AND_ADD,
		IBV_WR_RDMA_WRITE_WITH_IMM,
	};
	const size_t room = 16 * KIB;
	struct targets targets = add_targets(p);
	struct work works[2 * TARGETS * ARRAY_SIZE(opcodes)];
	struct ibv_send_wr *bad;

	for (size_t i = 0; i < ARRAY_SIZE(works); i++) {
		struct end *target = targets.end[i % TARGETS];
		enum ibv_wr_opcode opcode = opcodes[i % ARRAY_SIZE(opcodes)];

		works[i] = work_to(p, target, opcode, i % 2 ? room : 24);
		works[i].sge[0].addr += i * room;
		aim_at(&works[i], target->addr + i * room, target->region.rkey);
		if (is_one_of(opcode, TAKES_RECEIVE))
			post_receive(target, i * room, room);
	}
	assert_int_equal(ibv_post_send(p->a.qp, chain(&p->a, works, ARRAY_SIZE(works)), &bad), 0);
	for (size_t i = 0; i < ARRAY_SIZE(works); i++) {
		p->a.peer = targets.end[i % TARGETS];
		assert_done(&p->a, &works[i], i * room);
	}
}

/* Posts a send for @first and then the test's request for @second, which must not overtake it. */
static void assert_held_back(struct pair *p, struct end *first, struct end *second,
			     struct work works[2])
{
	works[0] = work_to(p, first, IBV_WR_SEND, 100);
	works[1] = work_to(p, second, p->opcode, 100);
	works[1].sge[0].addr += KIB;
	if (is_one_of(p->opcode, TAKES_RECEIVE))
		post_receive(second, 0, 100);
	post(&p->a, &works[0]);
	post(&p->a, &works[1]);
	assert_idle(&p->a);
	assert_cqs_empty(second);
	assert_untouched(second);
}

static void assert_both_done(struct pair *p, struct end *first, struct end *second,
			     const struct work works[2])
{
	p->a.peer = first;
	assert_done(&p->a, &works[0], 0);
	p->a.peer = second;
	assert_done(&p->a, &works[1], 0);
}

static void request_for_one_process_waits_behind_an_empty_srq_of_another(struct pair *p)
{
	struct end *other = add_target(p, p->spares[0]);
	struct work works[2];

	assert_held_back(p, &p->b, other, works);
	post_receive(&p->b, 0, 100);
	assert_both_done(p, &p->b, other, works);
}

/* A card would have delivered both, so this is about the software device's own ordering. */
static void request_for_one_process_waits_behind_another_that_is_stopped(struct pair *p)
{
	struct end *other = add_target(p, p->spares[0]);
	struct work works[2];

	if (!is_software_device(p->a.host))
		skip_because("a card answers for a stopped process");
	post_receive(other, 0, 100);
	stop_host(other->host);
	assert_held_back(p, other, &p->b, works);
	continue_host(other->host);
	assert_both_done(p, other, &p->b, works);
}

static void holder_of_the_receive_qp_need_not_run(struct pair *p)
{
	struct end *other = add_target(p, p->spares[0]);

	stop_host(p->b.host);
	transfer_to(p, other, p->opcode, 100);
	continue_host(p->b.host);
}

static void empty_srq_uses_up_the_rnr_retries(struct pair *p)
{
	struct end *other = add_target(p, p->spares[0]);
	struct work first = work_for(&p->a, IBV_WR_SEND, 100), second;

	p->a.attr.rnr_retry = 2;
	connect_pair(p);
	second = work_to(p, other, IBV_WR_RDMA_WRITE, 100);
	post(&p->a, &first);
	post(&p->a, &second);
	assert_completion(&p->a, IBV_WC_RNR_RETRY_EXC_ERR);
	assert_completion(&p->a, IBV_WC_WR_FLUSH_ERR);
	assert_state(&p->a, IBV_QPS_ERR);
}

static void assert_invalid_request(struct pair *p, struct work *work, const char *words)
{
	ignore_events(p->b.host);
	displace_reason(p->a.host);
	assert_fails(&p->a, work, IBV_WC_REM_INV_REQ_ERR);
	assert_reason(p->a.host, DEVICE, words);
}

static void srq_of_another_domain_is_not_reached(struct pair *p)
{
	struct host *host = p->spares[0];
	struct end *outsider;
	struct work work;

	assert_int_equal(open_domain(host, -1, O_CREAT, &host->domain), 0);
	outsider = add_target(p, host);
	post_receive(outsider, 0, 100);
	work = work_to(p, outsider, p->opcode, 100);
	assert_invalid_request(p, &work, "domain");
}

static void srq_number_that_was_never_given_is_not_reached(struct pair *p)
{
	static const uint32_t numbers[] = { 0, 0x7777, 0xffffff };

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		struct work work = work_for(&p->a, p->opcode, 100);

		work.wr.qp_type.xrc.remote_srqn = numbers[i];
		assert_invalid_request(p, &work, "srq");
		reconnect(p);
	}
	transfer(&p->a, p->opcode, 100);
}

static void destroyed_srq_is_not_reached(struct pair *p)
{
	struct end *other = add_target(p, p->spares[0]);
	struct work work;

	transfer_to(p, other, p->opcode, 100);
	post_receive(other, 0, 100);
	assert_int_equal(destroy(other->host, other->srq), 0);
	work = work_to(p, other, p->opcode, 100);
	assert_invalid_request(p, &work, "srq");
}

static void srq_of_a_killed_process_is_not_reached(struct pair *p)
{
	struct end *other = add_target(p, p->spares[0]);
	struct work work;

	transfer_to(p, other, p->opcode, 100);
	post_receive(other, 0, 100);
	kill_host(other->host);
	work = work_to(p, other, p->opcode, 100);
	assert_invalid_request(p, &work, "srq");
}

static void rkey_is_checked_against_the_pd_of_the_srq(struct pair *p)
{
	struct end *other = add_target(p, p->spares[0]);
	struct work work = work_to(p, other, p->opcode, 100);

	ignore_events(p->b.host);
	work.wr.qp_type.xrc.remote_srqn = p->b.srqn;
	assert_fails(&p->a, &work, IBV_WC_REM_ACCESS_ERR);
}

static void rights_are_those_of_the_receive_qp(struct pair *p)
{
	struct end *other = add_target(p, p->spares[0]);
	struct work work;

	p->b.attr.qp_access_flags = IBV_ACCESS_REMOTE_READ;
	connect_pair(p);
	transfer_to(p, other, IBV_WR_RDMA_READ, 100);
	work = work_to(p, other, IBV_WR_RDMA_WRITE, 100);
	assert_invalid_request(p, &work, "access|allow");
}

static void receive_that_is_too_short_fails_in_the_process_of_its_srq(struct pair *p)
{
	struct end *other = add_target(p, p->spares[0]);
	struct work work = work_to(p, other, IBV_WR_SEND, 101);

	ignore_events(p->b.host);
	post_receive(other, 0, 100);
	post_receive(other, 1000, 100);
	assert_fails(&p->a, &work, IBV_WC_REM_INV_REQ_ERR);
	assert_receive(other, IBV_WC_LOC_LEN_ERR);
	accept_bytes(other, 0, 100);

	/* The SRQ keeps its other receive for when the QPs are up again. */
	reconnect(p);
	work = work_to(p, other, IBV_WR_SEND, 100);
	post(&p->a, &work);
	assert_done(&p->a, &work, 1000);
}

static void wrong_psn_is_not_answered(struct pair *p)
{
	struct work work = work_for(&p->a, p->opcode, 100);

	be_impatient(&p->a);
	p->a.attr.sq_psn += 100;
	connect_pair(p);
	post_receive(&p->b, 0, 100);
	assert_fails(&p->a, &work, IBV_WC_RETRY_EXC_ERR);
}

static void srq_serves_several_receive_qps_round_its_ring(struct pair *p)
{
	struct end *sender = add_end(p, p->spares[0]), *door = add_end(p, p->b.host);
	const uint32_t doors[] = { p->b.receive_qpn, door->receive_qpn };

	connect_ends(sender, door);
	sender->peer = &p->b;
	for (uint32_t i = 0; i < 3 * p->b.cap.max_recv_wr; i++) {
		p->b.receive_qpn = doors[i % 2];
		transfer(i % 2 ? sender : &p->a, IBV_WR_SEND_WITH_IMM, 10 + i);
	}
}

static void srq_limit_fires_in_the_process_of_the_srq(struct pair *p)
{
	struct end *near = add_target(p, p->a.host);
	struct ibv_srq_attr attr = { .srq_limit = 2 };
	struct work work = work_to(p, near, IBV_WR_SEND, 0);

	post_receives(near, 3, 8);
	assert_int_equal(ibv_modify_srq(near->srq, &attr, IBV_SRQ_LIMIT), 0);
	post(&p->a, &work);
	assert_done(&p->a, &work, 0);
	assert_no_event(near->host);
	post(&p->a, &work);
	assert_done(&p->a, &work, 0);
	assert_event(near->host, IBV_EVENT_SRQ_LIMIT_REACHED, near->srq);
	assert_int_equal(ibv_query_srq(near->srq, &attr), 0);
	assert_int_equal(attr.max_wr, near->cap.max_recv_wr);
	assert_int_equal(attr.srq_limit, 0);
}

static void solicited_message_wakes_the_process_of_the_srq(struct pair *p)
{
	struct work work = work_for(&p->b, IBV_WR_SEND, 100);
	struct ibv_cq *cq;
	void *context;

	assert_int_equal(ibv_req_notify_cq(p->a.recv_cq, 1), 0);
	transfer(&p->b, IBV_WR_SEND, 100);
	assert_false(is_readable(p->a.channel->fd, 0));
	work.wr.send_flags |= IBV_SEND_SOLICITED;
	post_receive(&p->a, 0, 100);
	post(&p->b, &work);
	assert_true(is_readable(p->a.channel->fd, PATIENCE_MS));
	assert_int_equal(ibv_get_cq_event(p->a.channel, &cq, &context), 0);
	ibv_ack_cq_events(cq, 1);
	assert_ptr_equal(cq, p->a.recv_cq);
	assert_done(&p->b, &work, 0);
}

static void destroying_an_srq_removes_its_completions_and_keeps_the_rest(struct pair *p)
{
	struct end *sibling = add_sibling(p, &p->b, SHARE_CQS);
	struct work doomed = work_to(p, sibling, IBV_WR_SEND, 0);
	struct work kept = work_to(p, &p->b, IBV_WR_SEND, 0);

	post_receives(sibling, 4, 8);
	post_receives(&p->b, 4, 8);
	for (int i = 0; i < 8; i++)
		post(&p->a, i % 2 ? &kept : &doomed);
	/* The last is for the SRQ that stays, and its answer follows the others' completions. */
	assert_completions(&p->a, 8, IBV_WC_SUCCESS);
	assert_int_equal(destroy(sibling->host, sibling->srq), 0);
	assert_receives(&p->b, 4, IBV_WC_SUCCESS);
}

#define SPREAD XRC | PROCESSES, .spares = 1
#define EACH_KIND .opcodes = SEND | WRITE | READ | ADD

static const struct test tests[] = {
	TEST(every_request_arrives_at_every_length, XRC | LOOPBACK | PROCESSES,
	     .opcodes = TRANSFERS | ATOMICS, .size = 320 * KIB),
	TEST(request_goes_to_the_process_of_the_srq_that_it_names, SPREAD,
	     .opcodes = TRANSFERS | ATOMICS, .size = 320 * KIB),
	TEST(lists_are_gathered_and_scattered, SPREAD, .sge = 2),
	TEST(inline_data_arrives, XRC | PROCESSES, .opcodes = SEND | WRITE_IMM, .inline_size = 200),
	TEST(mixed_list_for_several_processes_completes_in_order, SPREAD, .size = 512 * KIB,
	     .depth = 32),
	TEST(request_for_one_process_waits_behind_an_empty_srq_of_another, SPREAD,
	     .opcodes = SEND | WRITE | ADD),
	TEST(request_for_one_process_waits_behind_another_that_is_stopped, SPREAD,
	     .opcodes = SEND | WRITE),
	TEST(holder_of_the_receive_qp_need_not_run, SPREAD, EACH_KIND),
	TEST(empty_srq_uses_up_the_rnr_retries, SPREAD, .unconnected = true),
	TEST(srq_of_another_domain_is_not_reached, SPREAD, EACH_KIND),
	TEST(srq_number_that_was_never_given_is_not_reached, XRC | PROCESSES, EACH_KIND),
	TEST(destroyed_srq_is_not_reached, SPREAD, .opcodes = SEND | WRITE),
	TEST(srq_of_a_killed_process_is_not_reached, SPREAD, .opcodes = SEND | WRITE),
	TEST(rkey_is_checked_against_the_pd_of_the_srq, SPREAD, .opcodes = WRITE | READ | ADD),
	TEST(rights_are_those_of_the_receive_qp, SPREAD, .unconnected = true),
	TEST(receive_that_is_too_short_fails_in_the_process_of_its_srq, SPREAD),
	TEST(wrong_psn_is_not_answered, XRC | PROCESSES, .opcodes = SEND | WRITE,
	     .unconnected = true),
	TEST(srq_serves_several_receive_qps_round_its_ring, SPREAD, .depth = 7),
	TEST(srq_limit_fires_in_the_process_of_the_srq, XRC | PROCESSES),
	TEST(solicited_message_wakes_the_process_of_the_srq, XRC | PROCESSES, .channel = true),
	TEST(destroying_an_srq_removes_its_completions_and_keeps_the_rest, XRC | PROCESSES),
};

const struct group xrc_group = GROUP("xrc", tests);
