/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* How a send reaches the card: owner bits, stamps, the doorbell, BlueFlame, and their order. */
#include <signal.h>

#include "tests/provider/mock/fixture.h"

#define STAMP 0xffffffff

static const uint8_t zeros[512];
static uint8_t payload[448];
static struct ibv_sge sges[14];

static struct qp *wide_qp(uint32_t max_inline_data)
{
	return ready_qp(IBV_QPT_RC, (struct ibv_qp_cap){ .max_send_wr = 3,
							 .max_inline_data = max_inline_data });
}

static struct ibv_send_wr request(enum ibv_wr_opcode opcode, int num_sge, uint32_t length,
				  unsigned int flags)
{
	memset(payload, 0x5a, sizeof(payload));
	for (size_t i = 0; i < ARRAY_SIZE(sges); i++)
		sges[i] = (struct ibv_sge){ ptr_to_u64(payload), length, 0x99 };
	return (struct ibv_send_wr){
		.sg_list = sges, .num_sge = num_sge, .opcode = opcode, .send_flags = flags
	};
}

static void retire(struct qp *qp, uint32_t index)
{
	produce((struct cqe){ .qpn = qp->ibv->qp_num, .index = index, .opcode = CQE_SENT });
	poll_one();
}

static void ring_is_zero_until_init_and_then_stamped(void **state)
{
	struct qp *qp =
		create_qp(qp_attributes(IBV_QPT_RC, (struct ibv_qp_cap){ .max_send_sge = 7 }));

	for (uint32_t i = 0; i < qp->sq.count; i++)
		assert_memory_equal(slot(&qp->sq, i), zeros, 256);
	move_qp(qp, IBV_QPS_INIT);
	for (uint32_t i = 0; i < qp->sq.count; i++) {
		assert_words(slot(&qp->sq, i), 0x80000000, 16);
		for (int offset = 64; offset < 256; offset += 64)
			assert_words(slot(&qp->sq, i) + offset, STAMP, 0);
	}
}

static void second_move_to_init_keeps_posted_requests(void **state)
{
	struct qp *qp = wide_qp(0);

	post_send(qp, request(IBV_WR_SEND, 1, 8, 0));
	move_qp(qp, IBV_QPS_INIT);
	assert_words(slot(&qp->sq, 0), 0x0a);
}

static void owner_bit_and_index_follow_the_laps_past_65536(void **state)
{
	struct qp *qp = wide_qp(0);

	for (uint32_t i = 0; i < 66000; i++) {
		struct ibv_send_wr wr = request(IBV_WR_SEND, 1, 8, i % 3 ? 0 : IBV_SEND_INLINE);
		uint32_t owner = i / qp->sq.count % 2 << 31;

		wr.wr_id = i;
		post_send(qp, wr);
		assert_words(slot(&qp->sq, i), owner | (i % 3 ? 0 : i % 65536 << 8) | 0x0a);
		if (i % 25)
			continue;
		produce((struct cqe){ .qpn = qp->ibv->qp_num, .index = i, .opcode = CQE_SENT });
		assert_int_equal(poll_one().wr_id, i);
	}
}

static void posting_stamps_the_slot_that_comes_within_reach(void **state)
{
	struct qp *qp = wide_qp(208); /* 16 slots of 256 bytes, 9 of them spare */
	const uint8_t *first = slot(&qp->sq, 0);

	post_send(qp, request(IBV_WR_SEND, 9, 8, 0));
	slot(&qp->sq, 0)[192] = 0x12; /* in a block that the WQE does not use */
	for (uint32_t i = 1; i <= 7; i++) {
		retire(qp, i - 1);
		assert_words(first + 64, 8);
		post_send(qp, request(IBV_WR_SEND, 1, 8, 0));
	}
	assert_words(first, 0x0a);
	assert_words(first + 64, STAMP, 0x99);
	assert_words(first + 128, STAMP, 0x99);
	assert_words(first + 192, 0x12ffffff);
}

static void assert_doorbell(struct qp *qp, struct ibv_send_wr wr)
{
	memset(card.uar, 0, 64);
	memset(card.blueflame, 0, 512);
	post_send(qp, wr);
	assert_words(card.uar, 0, 0, 0, 0, 0, qp->ibv->qp_num << 8, 0, 0, 0, 0);
	assert_memory_equal(card.blueflame, zeros, 512);
}

/* For the WQE at @index, when every post before it used BlueFlame too. */
static void assert_blueflame(struct qp *qp, struct ibv_send_wr wr, uint32_t index, uint32_t size)
{
	const uint8_t *wqe = slot(&qp->sq, index);
	size_t half = index % 2 * 256L, copied = align_up(size, 64);

	memset(card.blueflame, 0, 512);
	post_send(qp, wr);
	assert_int_equal(word_at(wqe) >> 8 & 0xffff, index);
	assert_words(wqe + 4, qp->ibv->qp_num << 8 | size / 16);
	assert_memory_equal(card.blueflame + half, wqe, copied);
	assert_memory_equal(card.blueflame + half + copied, zeros, 256 - copied);
	assert_memory_equal(card.blueflame + 256 - half, zeros, 256);
	assert_memory_equal(card.uar, zeros, 64);
	retire(qp, index);
}

static void self_contained_wqes_go_by_blueflame_on_alternate_halves(void **state)
{
	struct qp *qp = wide_qp(448);

	assert_blueflame(qp, request(IBV_WR_SEND, 1, 1, IBV_SEND_INLINE), 0, 32);
	assert_blueflame(qp, request(IBV_WR_RDMA_READ, 1, 8, 0), 1, 48);
	assert_blueflame(qp, request(IBV_WR_RDMA_READ, 14, 8, 0), 2, 256);
	assert_blueflame(qp, request(IBV_WR_RDMA_WRITE_WITH_IMM, 0, 0, 0), 3, 32);
	assert_blueflame(qp, request(IBV_WR_RDMA_WRITE, 2, 20, IBV_SEND_INLINE), 4, 80);
	assert_blueflame(qp, request(IBV_WR_SEND, 1, 224, IBV_SEND_INLINE), 5, 256);
}

static void other_wqes_and_lists_ring_the_doorbell(void **state)
{
	struct qp *qp = ready_qp(IBV_QPT_RC,
				 (struct ibv_qp_cap){ .max_send_wr = 16, .max_inline_data = 448 });
	struct ibv_send_wr first, second;

	assert_doorbell(qp, request(IBV_WR_SEND, 1, 8, 0));
	assert_doorbell(qp, request(IBV_WR_RDMA_WRITE, 1, 8, 0));
	assert_doorbell(qp, request(IBV_WR_RDMA_WRITE, 1, 0, 0));
	assert_doorbell(qp, request(IBV_WR_ATOMIC_FETCH_AND_ADD, 1, 8, 0));
	assert_doorbell(qp, request(IBV_WR_SEND, 0, 0, IBV_SEND_INLINE));
	assert_doorbell(qp, request(IBV_WR_SEND, 1, 225, IBV_SEND_INLINE));
	first = second = request(IBV_WR_SEND, 1, 8, IBV_SEND_INLINE);
	first.next = &second;
	assert_doorbell(qp, first);
}

static void without_blueflame_everything_rings_the_doorbell(void **state)
{
	struct qp *qp;

	mock.context_reply.bf_reg_size = 0;
	reopen();
	qp = wide_qp(0);
	assert_doorbell(qp, request(IBV_WR_SEND, 1, 8, IBV_SEND_INLINE));
	assert_doorbell(qp, request(IBV_WR_RDMA_READ, 1, 8, 0));
}

static void requests_before_a_bad_one_are_posted_and_rung(void **state)
{
	struct qp *qp = wide_qp(0);
	struct ibv_send_wr list[] = { request(IBV_WR_SEND, 1, 8, 0), request(IBV_WR_SEND, 3, 8, 0),
				      request(IBV_WR_SEND, 1, 8, 0) };
	struct ibv_send_wr *bad = NULL;

	list[0].next = &list[1];
	list[1].next = &list[2];
	assert_int_equal(provider.post_send(qp->ibv, list, &bad), ENOMEM);
	assert_ptr_equal(bad, &list[1]);
	assert_words(slot(&qp->sq, 0), 0x0a);
	assert_words(slot(&qp->sq, 1), 0x80000000);
	assert_words(card.uar + 0x14, qp->ibv->qp_num << 8);
}

static void empty_list_rings_nothing(void **state)
{
	struct ibv_send_wr *bad;

	assert_int_equal(provider.post_send(wide_qp(0)->ibv, NULL, &bad), 0);
	assert_memory_equal(card.uar, zeros, 64);
}

#ifdef __x86_64__
/* What a card would have read after each instruction of a post. */
static struct snapshot {
	uint8_t wqe[256];
	uint32_t told; /* whether a register has been written */
} snapshots[2048];
static volatile size_t snapshot_count;
static const uint8_t *watched;

static void take_snapshot(int signal, siginfo_t *info, void *registers)
{
	greg_t *flags = &((ucontext_t *)registers)->uc_mcontext.gregs[REG_EFL];
	const greg_t trap_flag = 0x100;

	if (signal == SIGUSR1) {
		*flags ^= trap_flag;
	} else if (snapshot_count < ARRAY_SIZE(snapshots)) {
		struct snapshot *now = &snapshots[snapshot_count];

		memcpy(now->wqe, watched, sizeof(now->wqe));
		now->told = word_at(card.uar + 0x14) || memcmp(card.blueflame, zeros, 512);
		if (!snapshot_count || memcmp(now, now - 1, sizeof(*now)))
			snapshot_count++;
	}
}

static void post_in_single_steps(struct qp *qp, struct ibv_send_wr wr)
{
	const struct sigaction step = { .sa_sigaction = take_snapshot, .sa_flags = SA_SIGINFO };

	memset(card.uar, 0, 64);
	memset(card.blueflame, 0, 512);
	snapshot_count = 0;
	sigaction(SIGTRAP, &step, NULL);
	sigaction(SIGUSR1, &step, NULL);
	raise(SIGUSR1);
	post_send(qp, wr);
	raise(SIGUSR1);
}

static void assert_never_seen_half_written(struct qp *qp, uint32_t index, struct ibv_send_wr wr)
{
	watched = slot(&qp->sq, index);
	post_in_single_steps(qp, wr);
	assert_in_range(snapshot_count, 4, ARRAY_SIZE(snapshots) - 1);
	for (const struct snapshot *seen = snapshots; seen < snapshots + snapshot_count; seen++) {
		if (seen->told || !(seen->wqe[0] & 0x80))
			assert_memory_equal(seen->wqe, watched, sizeof(seen->wqe));
		for (int block = 64; block < 256; block += 64)
			if (word_at(seen->wqe + block) != STAMP)
				assert_memory_equal(seen->wqe + block, watched + block, 64);
	}
}
#endif

static void card_never_sees_a_half_written_block(void **state)
{
#ifdef __x86_64__
	struct qp *qp = wide_qp(208);

	skip_when_sanitized("a sanitizer cannot be entered by a signal from within itself");
	assert_never_seen_half_written(qp, 0, request(IBV_WR_SEND, 1, 8, 0));
	assert_never_seen_half_written(qp, 1, request(IBV_WR_SEND, 1, 8, IBV_SEND_INLINE));
	assert_never_seen_half_written(qp, 2, request(IBV_WR_RDMA_WRITE, 14, 8, 0));
	assert_never_seen_half_written(qp, 3, request(IBV_WR_SEND, 4, 50, IBV_SEND_INLINE));
#else
	print_message("# single-stepping is written for x86-64\n");
	skip();
#endif
}

static const struct CMUnitTest common[] = {
	TEST(ring_is_zero_until_init_and_then_stamped),
	TEST(second_move_to_init_keeps_posted_requests),
	TEST(owner_bit_and_index_follow_the_laps_past_65536),
	TEST(posting_stamps_the_slot_that_comes_within_reach),
	TEST(self_contained_wqes_go_by_blueflame_on_alternate_halves),
	TEST(other_wqes_and_lists_ring_the_doorbell),
	TEST(without_blueflame_everything_rings_the_doorbell),
	TEST(requests_before_a_bad_one_are_posted_and_rung),
	TEST(empty_list_rings_nothing),
};

/* A distribution's provider adds BlueFlame's fields to a WQE that it has already handed over. */
static const struct CMUnitTest own[] = {
	TEST(card_never_sees_a_half_written_block),
};

SUITE(doorbell_suite, common, own);
