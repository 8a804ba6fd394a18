/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Work queues when they are full, and when their indices wrap. */
#include <stdlib.h>

#include "tests/verbs/fixture/fixture.h"

enum {
	SLOT = 8,
	PAST_16_BITS = 66000
};

/* Sends that each carry a word of their own. */
static struct work *make_sends(struct end *from, uint32_t count)
{
	struct work *works = test_calloc(count, sizeof(*works));

	for (uint32_t i = 0; i < count; i++) {
		works[i] = work_for(from, IBV_WR_SEND, SLOT);
		works[i].sge[0].addr += i * SLOT;
	}
	return works;
}

static void assert_words_arrived(struct end *to, uint32_t count)
{
	uint32_t header = header_size(to);

	assert_receives(to, (int)count, IBV_WC_SUCCESS);
	for (uint32_t i = 0; i < count; i++) {
		accept_bytes(to, i * (header + SLOT), header);
		assert_copied(to, i * (header + SLOT) + header, to->peer, i * SLOT, SLOT);
	}
}

/* A peer for end a whose receive queue has room for all that a can send. */
static struct end *add_deep_receiver(struct pair *p)
{
	p->options.depth = p->a.cap.max_send_wr + 1;
	p->options.cqe = 2 * (int)p->options.depth;
	connect_ends(&p->a, add_end(p, p->b.host));
	return p->a.peer;
}

static void list_may_fill_the_send_queue(struct pair *p)
{
	struct end *to = add_deep_receiver(p);
	uint32_t count = p->a.cap.max_send_wr;
	struct ibv_send_wr *bad;
	struct work *works = make_sends(&p->a, count);

	for (int lap = 0; lap < 5; lap++) {
		scramble(&p->a, 0, count * SLOT);
		post_receives(to, (int)count, SLOT);
		assert_int_equal(ibv_post_send(p->a.qp, chain(&p->a, works, count), &bad), 0);
		assert_completions(&p->a, (int)count, IBV_WC_SUCCESS);
		assert_words_arrived(to, count);
	}
	test_free(works);
}

static void list_past_the_send_queue_is_posted_as_far_as_it_fits(struct pair *p)
{
	struct end *to = add_deep_receiver(p);
	uint32_t count = p->a.cap.max_send_wr;
	struct ibv_send_wr *list, *bad;
	struct work *works = make_sends(&p->a, count + 2);

	post_receives(to, (int)count, SLOT);
	list = chain(&p->a, works, count + 2);
	assert_refused(p->a.host, ibv_post_send(p->a.qp, list, &bad), ENOMEM, PROVIDER,
		       "full|max_send_wr");
	assert_ptr_equal(bad, &works[count].wr);
	p->a.sends_posted -= 2;
	test_free(works);
	assert_completions(&p->a, (int)count, IBV_WC_SUCCESS);
	assert_words_arrived(to, count);
	transfer(&p->a, IBV_WR_SEND, SLOT);
}

static void bad_request_in_a_list_stops_it_there(struct pair *p)
{
	struct work *works = make_sends(&p->a, 5);
	struct ibv_send_wr *bad;

	post_receives(&p->b, 5, SLOT);
	works[2].wr.num_sge = (int)p->a.cap.max_send_sge + 1;
	assert_int_not_equal(ibv_post_send(p->a.qp, chain(&p->a, works, 5), &bad), 0);
	assert_ptr_equal(bad, &works[2].wr);
	test_free(works);
	assert_completions(&p->a, 2, IBV_WC_SUCCESS);
	assert_words_arrived(&p->b, 2);
	assert_idle(&p->b);
}

static void unsignalled_requests_hold_their_slots_until_a_later_one_is_polled(struct pair *p)
{
	uint32_t count = p->a.cap.max_send_wr;
	struct work work = work_for(&p->a, IBV_WR_RDMA_WRITE, SLOT);

	for (int lap = 0; lap < 3; lap++) {
		for (uint32_t i = 1; i <= count; i++) {
			work.wr.send_flags = i == count ? IBV_SEND_SIGNALED : 0;
			post(&p->a, &work);
		}
		settle();
		assert_refused(p->a.host, try_post(&p->a, &work), ENOMEM, PROVIDER,
			       "full|max_send_wr");
		p->a.sends_done += count - 1;
		assert_done(&p->a, &work, 0);
	}
}

static void fill_receive_queue_and_overrun_it(struct pair *p, int error)
{
	struct ibv_sge sge = sge_at(&p->b, 16 * KIB, GRH_SIZE + SLOT);
	uint32_t count = p->b.cap.max_recv_wr;

	assert_true(count >= p->options.depth);
	for (int lap = 0; lap < 3; lap++) {
		post_receives(&p->b, (int)count, SLOT);
		if (error)
			assert_refused(p->b.host, try_post_scatter(&p->b, &sge, 1), error, PROVIDER,
				       "full|max_(recv_)?wr");
		else
			assert_int_not_equal(try_post_scatter(&p->b, &sge, 1), 0);
		for (uint32_t i = 0; i < count; i++) {
			struct work work = work_for(&p->a, IBV_WR_SEND, SLOT);

			post(&p->a, &work);
			assert_done(&p->a, &work, i * (header_size(&p->b) + SLOT));
		}
	}
}

static void full_receive_queue_gives_enomem(struct pair *p)
{
	fill_receive_queue_and_overrun_it(p, ENOMEM);
}

static void full_srq_gives_enomem(struct pair *p)
{
	fill_receive_queue_and_overrun_it(p, ENOMEM);
}

static void full_srq_loses_nothing(struct pair *p)
{
	fill_receive_queue_and_overrun_it(p, 0);
}

static void list_past_the_receive_queue_is_posted_as_far_as_it_fits(struct pair *p)
{
	uint32_t count = p->a.cap.max_recv_wr;
	struct ibv_recv_wr *wr = test_calloc(count + 2, sizeof(*wr)), *bad;

	for (uint32_t i = 0; i < count + 2; i++)
		wr[i] = (struct ibv_recv_wr){ receive_id(i), i <= count ? &wr[i + 1] : NULL, NULL,
					      0 };
	assert_int_not_equal(p->a.srq ? ibv_post_srq_recv(p->a.srq, wr, &bad) :
					ibv_post_recv(p->a.qp, wr, &bad),
			     0);
	assert_ptr_equal(bad, &wr[count]);
	test_free(wr);
	for (uint32_t i = 0; i < count; i++) {
		post_op(&p->b, IBV_WR_SEND, 0);
		assert_completion(&p->b, IBV_WC_SUCCESS);
	}
	assert_receives(&p->a, (int)count, IBV_WC_SUCCESS);
}

static void list_past_the_srq_is_posted_as_far_as_it_fits(struct pair *p)
{
	list_past_the_receive_queue_is_posted_as_far_as_it_fits(p);
}

static void queues_of_one_entry_work(struct pair *p)
{
	for (int i = 0; i < 150; i++)
		transfer(&p->a, p->opcode, 1 + i);
}

/* 61 is prime, so lists straddle the end of each ring, and index 65,536, at varying places. */
static void stream(struct pair *p, bool signal_all)
{
	enum {
		BATCH = 61
	};
	struct work *works = make_sends(&p->a, BATCH);
	struct ibv_send_wr *bad;

	for (int i = 0; i < BATCH - 1 && !signal_all; i++)
		works[i].wr.send_flags = 0;
	while (p->a.sends_done < PAST_16_BITS) {
		scramble(&p->a, 0, BATCH * SLOT);
		post_receives(&p->b, BATCH, SLOT);
		assert_int_equal(ibv_post_send(p->a.qp, chain(&p->a, works, BATCH), &bad), 0);
		p->a.sends_done += signal_all ? 0 : BATCH - 1;
		assert_completions(&p->a, signal_all ? BATCH : 1, IBV_WC_SUCCESS);
		assert_words_arrived(&p->b, BATCH);
	}
	test_free(works);
}

static void indices_wrap_past_65536(struct pair *p)
{
	stream(p, true);
}

static void indices_wrap_past_65536_with_an_srq_and_few_signals(struct pair *p)
{
	stream(p, false);
}

/* A lone inline request takes the BlueFlame path, which carries the index. */
static void indices_wrap_past_65536_one_inline_request_at_a_time(struct pair *p)
{
	while (p->a.sends_done < PAST_16_BITS) {
		struct work work = work_for(&p->a, p->opcode, SLOT);

		work.wr.send_flags |= IBV_SEND_INLINE;
		carry_out(&p->a, &work);
	}
}

static void sequence_numbers_wrap_at_24_bits(struct pair *p)
{
	p->a.attr.sq_psn = p->b.attr.rq_psn = 0xfffffd;
	p->a.attr.path_mtu = p->b.attr.path_mtu = IBV_MTU_256;
	connect_pair(p);
	for (int i = 0; i < 5; i++)
		transfer(&p->a, p->opcode, 500);
}

static const struct test tests[] = {
	TEST(list_may_fill_the_send_queue, ANY_QP, .depth = 40, .unconnected = true),
	TEST(list_past_the_send_queue_is_posted_as_far_as_it_fits, ANY_QP, .depth = EXACT_DEPTH,
	     .unconnected = true),
	TEST(bad_request_in_a_list_stops_it_there, ANY_QP | CONTEXTS),
	TEST(unsignalled_requests_hold_their_slots_until_a_later_one_is_polled, RC | CONTEXTS),
	TEST(full_receive_queue_gives_enomem, ANY_QP, .depth = EXACT_DEPTH),
	TEST(full_srq_gives_enomem, RC | CONTEXTS, .depth = EXACT_DEPTH, .srq = true),
	TEST(full_srq_loses_nothing, RC | UD, .depth = 16, .srq = true),
	TEST(list_past_the_receive_queue_is_posted_as_far_as_it_fits, RC | CONTEXTS,
	     .depth = EXACT_DEPTH),
	TEST(list_past_the_srq_is_posted_as_far_as_it_fits, RC | CONTEXTS, .depth = EXACT_DEPTH,
	     .srq = true),
	TEST(queues_of_one_entry_work, ANY_QP, .opcodes = SEND | READ, .depth = 1, .cqe = 1),
	TEST(indices_wrap_past_65536, ANY_QP | CONTEXTS | PROCESSES, .depth = 64),
	TEST(indices_wrap_past_65536_with_an_srq_and_few_signals, RC | UD | LOOPBACK | PROCESSES,
	     .depth = 64, .srq = true),
	TEST(indices_wrap_past_65536_one_inline_request_at_a_time, RC | LOOPBACK,
	     .opcodes = SEND | WRITE, .inline_size = SLOT),
	TEST(sequence_numbers_wrap_at_24_bits, CONNECTED, .opcodes = SEND | WRITE | READ | ADD,
	     .unconnected = true),
};

int main(int argc, char **argv)
{
	return run_suite(tests, ARRAY_SIZE(tests), argc, argv);
}
