/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Eight threads on two pairs of QPs and the same CQs, with data. Most telling under TSan. */
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>

#include "tests/softhca/support.h"

#define THREADS 8
#define LANES 2
#define EACH 120
#define SLOT (40 * KIB)
#define RECEIVE_SIZE 256

/* A region has a page for the counter, a slot for each thread, and then the receives. */
#define SLOT_AT(thread) (4 * KIB + (thread)*SLOT)
#define RECEIVE_AT(index) (SLOT_AT(THREADS) + (size_t)(index)*RECEIVE_SIZE)

/* Any thread may take a completion, so it hands it to the one that made the request. */
static struct crew {
	struct pair *pair;
	struct end *from[LANES];
	atomic_int next_index, received;
	atomic_bool completed[THREADS];
	_Atomic(const char *) complaint;
} crew;

static void complain_unless(bool good, const char *complaint)
{
	if (!good)
		crew.complaint = complaint;
}

static bool is_filled(const uint8_t *bytes, uint8_t value, size_t length)
{
	return bytes[0] == value && !memcmp(bytes, bytes + 1, length - 1);
}

static void post_receive_at(unsigned int index)
{
	const struct end *end = crew.from[index % LANES]->peer;
	struct ibv_sge sge = sge_at(&crew.pair->b, RECEIVE_AT(index), RECEIVE_SIZE);
	struct ibv_recv_wr *bad, wr = { index, NULL, &sge, 1 };

	complain_unless(end->srq ? !ibv_post_srq_recv(end->srq, &wr, &bad) :
				   !ibv_post_recv(end->qp, &wr, &bad),
			"a receive was not posted");
}

static bool reap(void)
{
	const struct end *b = &crew.pair->b;
	struct ibv_wc wc[2];
	int sent = ibv_poll_cq(crew.pair->a.send_cq, ARRAY_SIZE(wc), wc), received;

	for (int i = 0; i < sent; i++)
		complain_unless(!wc[i].status &&
					!atomic_exchange(&crew.completed[wc[i].wr_id], true),
				"a request failed, or completed twice");
	received = ibv_poll_cq(b->recv_cq, ARRAY_SIZE(wc), wc);
	for (int i = 0; i < received; i++) {
		complain_unless(!wc[i].status && is_filled(b->bytes + RECEIVE_AT(wc[i].wr_id),
							   wc[i].imm_data, wc[i].byte_len),
				"a message is wrong");
		post_receive_at(wc[i].wr_id);
		crew.received++;
	}
	return sent > 0 || received > 0;
}

static void carry(int index, enum ibv_wr_opcode opcode, uint32_t length, uint8_t value)
{
	const struct end *b = &crew.pair->b;
	struct work work = { .wr = { .wr_id = index,
				     .sg_list = work.sge,
				     .num_sge = 1,
				     .opcode = opcode,
				     .send_flags = IBV_SEND_SIGNALED,
				     .imm_data = value,
				     .wr.atomic.compare_add = 1 },
			     .sge = { sge_at(&crew.pair->a, SLOT_AT(index), length) } };
	uint64_t start = now_us();
	struct ibv_send_wr *bad;

	aim_at(&work, b->addr + (is_one_of(opcode, ATOMICS) ? 0 : SLOT_AT(index)), b->region.rkey);
	crew.completed[index] = false;
	complain_unless(!ibv_post_send(crew.from[value % LANES]->qp, &work.wr, &bad),
			"a request was not posted");
	while (!crew.completed[index] && !crew.complaint)
		complain_unless(reap() || keep_waiting(start, 3 * PATIENCE_MS),
				"a completion was lost");
}

/* What a program may do to the shared objects, or beside them, while they are in use. */
static void meddle(int index, int round)
{
	const struct end *a = &crew.pair->a;
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTS, .min_rnr_timer = 1 };
	struct ibv_qp_init_attr init = { .send_cq = a->send_cq,
					 .recv_cq = a->recv_cq,
					 .cap = { 1, 1, 1, 1, 0 },
					 .qp_type = IBV_QPT_RC };
	struct ibv_mr *mr = ibv_reg_mr(a->host->pd, a->bytes, 4 * KIB, FULL_ACCESS);
	struct ibv_qp *qp = ibv_create_qp(a->host->pd, &init);
	struct ibv_cq *cq;
	void *context;

	complain_unless(mr && qp && !ibv_destroy_qp(qp) && !ibv_dereg_mr(mr),
			"an object was not made and destroyed");
	complain_unless(!ibv_req_notify_cq(a->send_cq, 0), "the CQ was not armed");
	while (!ibv_get_cq_event(a->channel, &cq, &context))
		ibv_ack_cq_events(cq, 1);
	if (index == 0)
		complain_unless(
			!ibv_resize_cq(a->send_cq, 64 << round % 3) &&
				!ibv_modify_qp(a->qp, &attr, IBV_QP_STATE | IBV_QP_MIN_RNR_TIMER),
			"the CQ was not resized, or the QP not modified");
}

static void *work_in_crew(void *unused)
{
	int index = crew.next_index++;
	uint8_t *slot = crew.pair->a.bytes + SLOT_AT(index);
	uint64_t dice = index;

	for (int round = 0; round < EACH && !crew.complaint; round++) {
		uint32_t length = 8 + next_random(&dice) % (round % 8 ? 100 : SLOT - 8);
		uint8_t value = next_random(&dice);

		memset(slot, value, length);
		carry(index, IBV_WR_SEND_WITH_IMM, min(length, RECEIVE_SIZE), value);
		carry(index, IBV_WR_RDMA_WRITE, length, value);
		memset(slot, ~value, length);
		carry(index, IBV_WR_RDMA_READ, length, value + 1);
		complain_unless(is_filled(slot, value, length), "a write was not read back");
		carry(index, IBV_WR_ATOMIC_FETCH_AND_ADD, 8, value);
		if (round % 8 == index)
			meddle(index, round);
	}
	/* The others may be waiting for receives that only a poll puts back. */
	for (uint64_t start = now_us(); crew.received < THREADS * EACH && !crew.complaint;)
		complain_unless(reap() || keep_waiting(start, 12 * PATIENCE_MS),
				"a message was lost");
	return NULL;
}

static void eight_threads_share_qps_and_cqs(struct pair *p)
{
	pthread_t threads[THREADS];
	struct ibv_cq *cq;
	void *context;

	crew = (struct crew){ .pair = p, .from = { &p->a, add_sibling(p, &p->a, SHARE_CQS) } };
	connect_ends(crew.from[1], add_sibling(p, &p->b, SHARE_CQS | (p->b.srq ? SHARE_SRQ : 0)));
	assert_return_code(fcntl(p->a.channel->fd, F_SETFL, O_NONBLOCK), errno);
	store_word(&p->b, 0, 0);
	for (int i = 0; i < THREADS; i++)
		post_receive_at(i);
	for (int i = 0; i < THREADS; i++)
		assert_int_equal(pthread_create(&threads[i], NULL, work_in_crew, NULL), 0);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	while (!ibv_get_cq_event(p->a.channel, &cq, &context))
		ibv_ack_cq_events(cq, 1);
	if (crew.complaint)
		fail_because("%s", crew.complaint);
	assert_word(&p->b, 0, THREADS * (uint64_t)EACH);
	accept_bytes(&p->a, SLOT_AT(0), THREADS * SLOT);
	accept_bytes(&p->b, SLOT_AT(0), p->b.size - SLOT_AT(0));
}

static const struct test tests[] = {
	TEST(eight_threads_share_qps_and_cqs, RC | LOOPBACK, .size = RECEIVE_AT(16),
	     .channel = true),
	TEST(eight_threads_share_qps_and_cqs, RC | CONTEXTS, .size = RECEIVE_AT(16),
	     .channel = true, .srq = true),
};

int main(int argc, char **argv)
{
	return run_suite(tests, ARRAY_SIZE(tests), argc, argv);
}
