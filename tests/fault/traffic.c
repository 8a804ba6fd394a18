/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Requests that fail, and messages that are dropped. */
#include "tests/fault/scenario.h"

static void post_unsignalled(struct end *end, enum ibv_wr_opcode opcode)
{
	struct work work = work_for(end, opcode, 8);

	work.wr.send_flags = 0;
	post(end, &work);
}

/* The fixture checks afterwards that neither the failed request nor a later one moved a byte. */
static void failed_request_takes_the_qp_and_all_after_it(struct pair *p)
{
	transfer(&p->a, p->opcode, 8);
	scramble(&p->a, 0, 8);
	post_receives(&p->a, 2, 8);
	post_receive(&p->b, 0, 8);
	post_unsignalled(&p->a, p->opcode);
	post_unsignalled(&p->a, IBV_WR_RDMA_WRITE);
	post_op(&p->a, IBV_WR_SEND, 8);

	assert_completion(&p->a, IBV_WC_REM_ACCESS_ERR);
	assert_injected(&p->a, "rule 1: QP .* failed: remote access error");
	assert_completions(&p->a, 2, IBV_WC_WR_FLUSH_ERR);
	assert_injected(&p->a, "flushed the request");
	assert_receives(&p->a, 2, IBV_WC_WR_FLUSH_ERR);
	assert_state(&p->a, IBV_QPS_ERR);
	assert_idle(&p->b);

	reconnect(p);
	transfer(&p->a, p->opcode, 8);
}

static void error_in_a_list_spares_what_is_before_it(struct pair *p)
{
	struct ibv_send_wr *bad_wr;
	struct work works[4];

	for (size_t i = 0; i < ARRAY_SIZE(works); i++) {
		works[i] = work_for(&p->a, IBV_WR_SEND, 8);
		works[i].wr.send_flags |= IBV_SEND_INLINE;
	}
	post_receive(&p->b, 0, 8);
	assert_int_equal(ibv_post_send(p->a.qp, chain(&p->a, works, 4), &bad_wr), 0);
	assert_done(&p->a, &works[0], 0);
	assert_completion(&p->a, IBV_WC_GENERAL_ERR);
	assert_completions(&p->a, 2, IBV_WC_WR_FLUSH_ERR);
	assert_int_equal(works[1].wr.opcode, IBV_WR_SEND);
	assert_ptr_equal(works[1].wr.sg_list, works[1].sge);
}

static void kinds_of_request_count_apart(struct pair *p)
{
	transfer(&p->a, IBV_WR_SEND, 8);
	transfer(&p->a, IBV_WR_RDMA_READ, 8);
	transfer(&p->a, IBV_WR_RDMA_WRITE, 8);
	post_op(&p->a, IBV_WR_RDMA_READ, 8);
	assert_completion(&p->a, IBV_WC_RETRY_EXC_ERR);
}

static void failed_request_wakes_an_armed_channel(struct pair *p)
{
	struct ibv_cq *cq;
	void *context;

	assert_int_equal(ibv_req_notify_cq(p->a.send_cq, 0), 0);
	post_unsignalled(&p->a, IBV_WR_RDMA_WRITE);
	assert_int_equal(ibv_get_cq_event(p->a.channel, &cq, &context), 0);
	ibv_ack_cq_events(cq, 1);
	assert_completion(&p->a, IBV_WC_GENERAL_ERR);
}

static void unreliable_qp_recovers_from_sqe(struct pair *p)
{
	if (!is_connectx(p->a.host))
		skip_because("only mlx4 is known to have the SQE state");
	post_op(&p->a, IBV_WR_SEND, 8);
	post_op(&p->a, IBV_WR_SEND, 8);
	assert_completion(&p->a, IBV_WC_LOC_LEN_ERR);
	assert_completion(&p->a, IBV_WC_WR_FLUSH_ERR);
	assert_state(&p->a, IBV_QPS_SQE);
	assert_int_equal(
		modify_qp(&p->a, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_RTS }, IBV_QP_STATE),
		0);
	transfer(&p->a, IBV_WR_SEND, 8);
	post_op(&p->a, IBV_WR_SEND, 8);
	assert_completion(&p->a, IBV_WC_LOC_LEN_ERR);
}

static void real_error_keeps_its_status(struct pair *p)
{
	struct work work = work_for(&p->a, IBV_WR_RDMA_WRITE, 8);

	ignore_events(p->b.host);
	aim_at(&work, p->b.addr, p->b.region.rkey ^ 0x5a5a5a00);
	post(&p->a, &work);
	assert_completion(&p->a, IBV_WC_REM_ACCESS_ERR);
	post_op(&p->a, IBV_WR_RDMA_WRITE, 8);
	assert_completion(&p->a, IBV_WC_WR_FLUSH_ERR);
}

static void bad_receive_takes_the_qp_and_all_after_it(struct pair *p)
{
	post_receives(&p->b, 5, 8);
	for (int i = 0; i < 3; i++)
		post_op(&p->a, IBV_WR_SEND, 8);
	assert_completions(&p->a, 3, IBV_WC_SUCCESS);
	assert_receive(&p->b, IBV_WC_SUCCESS);
	assert_receive(&p->b, IBV_WC_LOC_LEN_ERR);
	assert_injected(&p->b, "failed: local length error");
	assert_receives(&p->b, 3, IBV_WC_WR_FLUSH_ERR);
	assert_state(&p->b, IBV_QPS_ERR);
	accept_bytes(&p->b, 0, (size_t)3 * (8 + header_size(&p->b)));
	reconnect(p);
	transfer(&p->a, IBV_WR_SEND, 8);
}

static void dropped_message_completes_only_at_its_sender(struct pair *p)
{
	struct work work = work_for(&p->a, p->opcode, 100);
	bool is_send = is_one_of(p->opcode, SENDS);

	transfer(&p->a, p->opcode, 100);
	scramble(&p->a, 0, 100);
	if (is_one_of(p->opcode, TAKES_RECEIVE))
		post_receive(&p->b, 0, 100);
	post(&p->a, &work);
	assert_int_equal(assert_completion(&p->a, IBV_WC_SUCCESS).opcode,
			 is_send ? IBV_WC_SEND : IBV_WC_RDMA_WRITE);
	assert_idle(&p->b);
	assert_untouched(&p->b);

	post(&p->a, &work);
	assert_done(&p->a, &work, 0);
}

static void dropped_sends_keep_their_opcodes_among_writes(struct pair *p)
{
	static const char kinds[] = "wsSWSsWwS"; /* capitals are signalled */

	for (const char *kind = kinds; *kind; kind++) {
		struct work work =
			work_for(&p->a, strchr("sS", *kind) ? IBV_WR_SEND : IBV_WR_RDMA_WRITE, 8);

		work.wr.send_flags = strchr("SW", *kind) ? IBV_SEND_SIGNALED : 0;
		post(&p->a, &work);
	}
	for (const char *kind = kinds; *kind; kind++) {
		if (!strchr("SW", *kind))
			p->a.sends_done++;
		else
			assert_int_equal(assert_completion(&p->a, IBV_WC_SUCCESS).opcode,
					 *kind == 'S' ? IBV_WC_SEND : IBV_WC_RDMA_WRITE);
	}
	assert_idle(&p->b);
}

static void other_transports_lose_nothing(struct pair *p)
{
	transfer(&p->a, IBV_WR_SEND, 8);
}

static void refused_request_is_counted_once(struct pair *p)
{
	struct work work = work_for(&p->a, IBV_WR_SEND, 8);

	work.wr.num_sge = MAX_SGE;
	for (int i = 0; i < 3; i++)
		assert_int_not_equal(try_post(&p->a, &work), 0);
	transfer(&p->a, IBV_WR_SEND, 8);
	post_op(&p->a, IBV_WR_SEND, 8);
	assert_completion(&p->a, IBV_WC_GENERAL_ERR);
}

#define SECOND_FAILS "error send at 2 with rem_access_err"

const struct scenario traffic_scenarios[] = {
	UNDER(SECOND_FAILS, failed_request_takes_the_qp_and_all_after_it, RC, .opcodes = SEND),
	UNDER(SECOND_FAILS, failed_request_takes_the_qp_and_all_after_it, RC, .opcodes = WRITE),
	UNDER(SECOND_FAILS, failed_request_takes_the_qp_and_all_after_it, RC, .opcodes = READ),
	UNDER(SECOND_FAILS, failed_request_takes_the_qp_and_all_after_it, RC, .opcodes = ADD),
	UNDER("error send from 2", error_in_a_list_spares_what_is_before_it, RC, .inline_size = 8),
	UNDER("error read at 2 with 12; error atomic; error write at 2",
	      kinds_of_request_count_apart, RC),
	UNDER("error write", failed_request_wakes_an_armed_channel, RC, .channel = true),
	UNDER("error send at 1 with loc_len_err; error send at 4 with loc_len_err",
	      unreliable_qp_recovers_from_sqe, UD),
	UNDER("error send at 2", real_error_keeps_its_status, RC),
	UNDER("error recv at 2 with loc_len_err", bad_receive_takes_the_qp_and_all_after_it, RC),
	UNDER("error recv at 2 with loc_len_err", bad_receive_takes_the_qp_and_all_after_it, UD),
	UNDER("drop ud at 2", dropped_message_completes_only_at_its_sender, UD, .opcodes = SEND),
	UNDER("drop uc at 2", dropped_message_completes_only_at_its_sender, UC,
	      .opcodes = SEND_IMM),
	UNDER("drop uc at 2", dropped_message_completes_only_at_its_sender, UC, .opcodes = WRITE),
	UNDER("drop any at 2", dropped_message_completes_only_at_its_sender, UC,
	      .opcodes = WRITE_IMM),
	UNDER("drop uc", dropped_sends_keep_their_opcodes_among_writes, UC),
	UNDER("drop any", other_transports_lose_nothing, RC),
	UNDER("drop uc", other_transports_lose_nothing, UD),
	UNDER("error send at 2", refused_request_is_counted_once, RC),
	{ 0 },
};
