/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Every opcode on every transport: what arrives, and what completes. */
#include <endian.h>

#include "tests/verbs/fixture/fixture.h"

static void request_moves_its_bytes_and_completes(struct pair *p)
{
	transfer(&p->a, p->opcode, 200);
}

static void request_works_in_the_other_direction(struct pair *p)
{
	transfer(&p->b, p->opcode, 200);
	transfer(&p->a, p->opcode, 300);
}

static void qp_can_talk_to_itself(struct pair *p)
{
	struct work work;

	connect_ends(&p->a, &p->a);
	work = work_for(&p->a, p->opcode, 500);
	work.sge[0].addr += 4 * KIB;
	carry_out(&p->a, &work);
}

static void immediate_arrives_as_it_was_given(struct pair *p)
{
	static const uint32_t values[] = { 0, 1, 0x01020304, 0x80000000, UINT32_MAX };

	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		struct work work = work_for(&p->a, p->opcode, 16);

		work.wr.imm_data = htobe32(values[i]);
		carry_out(&p->a, &work);
	}
}

static void write_with_immediate_leaves_the_receive_buffer_alone(struct pair *p)
{
	struct work work = work_for(&p->a, IBV_WR_RDMA_WRITE_WITH_IMM, 100);

	post_receive(&p->b, 4 * KIB, 100);
	post(&p->a, &work);
	assert_done(&p->a, &work, 0);
	assert_untouched(&p->b);
}

static void one_sided_request_takes_no_receive(struct pair *p)
{
	struct work send = work_for(&p->a, IBV_WR_SEND, 100);

	post_receive(&p->b, 4 * KIB, 100);
	transfer(&p->a, p->opcode, 64);
	post(&p->a, &send);
	assert_done(&p->a, &send, 4 * KIB);
}

static void short_message_leaves_the_rest_of_its_buffer_alone(struct pair *p)
{
	struct work work = work_for(&p->a, p->opcode, 33);

	post_receive(&p->b, 7, 8 * KIB);
	post(&p->a, &work);
	assert_done(&p->a, &work, 7);
	assert_untouched(&p->b);
}

static void message_may_have_no_list(struct pair *p)
{
	struct work work = work_for(&p->a, p->opcode, 0);

	work.wr.num_sge = 0;
	carry_out(&p->a, &work);
}

static void message_may_have_one_empty_entry(struct pair *p)
{
	transfer(&p->a, p->opcode, 0);
}

static void empty_request_has_its_key_and_address_ignored(struct pair *p)
{
	struct work work = work_for(&p->a, p->opcode, 0);

	work.wr.num_sge = 0;
	aim_at(&work, 0xdead0000, 0xdead);
	carry_out(&p->a, &work);
	transfer(&p->a, IBV_WR_SEND, 8);
}

static void flags_do_not_change_what_arrives(struct pair *p)
{
	struct work work = work_for(&p->a, p->opcode, 128);

	work.wr.send_flags |= IBV_SEND_SOLICITED | (p->type == IBV_QPT_RC ? IBV_SEND_FENCE : 0);
	carry_out(&p->a, &work);
}

static void unsignalled_requests_give_no_completion(struct pair *p)
{
	enum {
		QUIET = 5
	};
	struct work work = work_for(&p->a, p->opcode, 64);

	work.wr.send_flags = 0;
	if (is_one_of(p->opcode, TAKES_RECEIVE))
		for (int i = 0; i < QUIET; i++)
			post_receive(&p->b, 0, 64);
	for (int i = 0; i < QUIET; i++)
		post(&p->a, &work);
	if (is_one_of(p->opcode, TAKES_RECEIVE))
		assert_receives(&p->b, QUIET, IBV_WC_SUCCESS);
	p->a.sends_done += QUIET;

	work = work_for(&p->a, IBV_WR_SEND, 0);
	post_receive(&p->b, 4 * KIB, 0);
	post(&p->a, &work);
	assert_done(&p->a, &work, 4 * KIB);
	accept_bytes(&p->b, 0, header_size(&p->b));
	if (p->opcode == IBV_WR_RDMA_READ)
		assert_copied(&p->a, 0, &p->b, 0, 64);
	else
		assert_copied(&p->b, header_size(&p->b), &p->a, 0, 64);
}

static void sq_sig_all_signals_every_request(struct pair *p)
{
	for (int i = 0; i < 3; i++) {
		struct work work = work_for(&p->a, p->opcode, 64);

		work.wr.send_flags = 0;
		carry_out(&p->a, &work);
	}
}

static void one_sided_request_completes_while_the_target_sleeps(struct pair *p)
{
	/* Long enough for whatever watches the target's queues to have gone to sleep too. */
	settle();
	transfer(&p->a, p->opcode, 8);
	settle();
	transfer(&p->a, p->opcode, 64 * KIB);
}

static void send_completes_while_the_receiver_sleeps(struct pair *p)
{
	post_receive(&p->b, 0, 20 * KIB);
	settle();
	post_op(&p->a, IBV_WR_SEND, 20 * KIB);
	assert_completion(&p->a, IBV_WC_SUCCESS);
	assert_copied(&p->b, 0, &p->a, 0, 20 * KIB);
	assert_receive(&p->b, IBV_WC_SUCCESS);
}

static void request_proceeds_while_the_requester_sleeps(struct pair *p)
{
	struct end *to = p->opcode == IBV_WR_RDMA_READ ? &p->b : &p->a;

	if (p->opcode == IBV_WR_SEND)
		post_receive(&p->a, 0, p->a.size);
	expect_bytes(to, 0, to->peer->expected, to->size);
	post_op(&p->b, p->opcode, p->b.size);
	await_bytes(to, 0, to->size);
	assert_completion(&p->b, IBV_WC_SUCCESS);
	if (p->opcode == IBV_WR_SEND)
		assert_receive(&p->a, IBV_WC_SUCCESS);
}

/* A provider may see the mistake; if it does not, the device must. */
static void assert_opcode_fails(struct pair *p, enum ibv_wr_opcode opcode)
{
	struct work work = work_for(&p->a, opcode, 8);
	int error;

	displace_reason(p->a.host);
	error = try_post(&p->a, &work);
	if (error) {
		assert_int_equal(error, EINVAL);
		assert_reason(p->a.host, PROVIDER, "opcode");
		transfer(&p->a, IBV_WR_SEND, 8);
	} else {
		assert_completion(&p->a, IBV_WC_LOC_QP_OP_ERR);
		reconnect(p);
	}
	assert_untouched(&p->a);
	assert_untouched(&p->b);
}

static void opcode_that_the_transport_lacks_fails(struct pair *p)
{
	unsigned int lacking = READ | ATOMICS | (p->type == IBV_QPT_UD ? WRITES : 0);

	for (enum ibv_wr_opcode opcode = 0; opcode <= IBV_WR_ATOMIC_FETCH_AND_ADD; opcode++)
		if (is_one_of(opcode, lacking))
			assert_opcode_fails(p, opcode);
}

static void unknown_opcode_is_refused(struct pair *p)
{
	struct work work = work_for(&p->a, IBV_WR_SEND, 8);

	work.wr.opcode = 99;
	assert_refused(p->a.host, try_post(&p->a, &work), EINVAL, PROVIDER, "opcode.*(99|0x63)");
	transfer(&p->a, IBV_WR_SEND, 8);
}

static const struct test tests[] = {
	TEST(request_moves_its_bytes_and_completes, ANY_QP, .opcodes = TRANSFERS | ATOMICS),
	TEST(request_works_in_the_other_direction, ANY_QP | PROCESSES,
	     .opcodes = TRANSFERS | ATOMICS),
	TEST(qp_can_talk_to_itself, ANY_QP | LOOPBACK, .opcodes = TRANSFERS | ATOMICS,
	     .unconnected = true),
	TEST(immediate_arrives_as_it_was_given, ANY_QP, .opcodes = SEND_IMM | WRITE_IMM),
	TEST(write_with_immediate_leaves_the_receive_buffer_alone, CONNECTED),
	TEST(one_sided_request_takes_no_receive, CONNECTED, .opcodes = WRITE | READ | ADD),
	TEST(short_message_leaves_the_rest_of_its_buffer_alone, ANY_QP),
	TEST(message_may_have_no_list, ANY_QP, .opcodes = TRANSFERS),
	TEST(message_may_have_one_empty_entry, ANY_QP, .opcodes = SEND | WRITE | READ),
	TEST(empty_request_has_its_key_and_address_ignored, CONNECTED, .opcodes = WRITES | READ),
	TEST(flags_do_not_change_what_arrives, ANY_QP | CONTEXTS, .opcodes = TRANSFERS | ATOMICS),
	TEST(unsignalled_requests_give_no_completion, ANY_QP, .opcodes = SEND | WRITE | READ),
	TEST(sq_sig_all_signals_every_request, ANY_QP | CONTEXTS, .opcodes = TRANSFERS | ATOMICS,
	     .sig_all = true),
	TEST(one_sided_request_completes_while_the_target_sleeps, CONNECTED | PROCESSES,
	     .opcodes = WRITE | READ | ATOMICS, .size = 64 * KIB),
	TEST(send_completes_while_the_receiver_sleeps, RC | PROCESSES),
	TEST(request_proceeds_while_the_requester_sleeps, RC | PROCESSES,
	     .opcodes = SEND | WRITE | READ, .size = 2 * MIB),
	TEST(opcode_that_the_transport_lacks_fails, UC | UD | CONTEXTS),
	TEST(unknown_opcode_is_refused, ANY_QP | LOOPBACK),
};

int main(int argc, char **argv)
{
	return run_suite(tests, ARRAY_SIZE(tests), argc, argv);
}
