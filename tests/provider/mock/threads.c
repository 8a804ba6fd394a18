/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Several threads post to one QP and SRQ and poll one CQ, while another plays the card. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "tests/provider/mock/fixture.h"

enum {
	WORKERS = 4,
	PER_WORKER = 2000,
	REQUESTS = WORKERS * PER_WORKER,
};

static struct qp *qp;
static atomic_uint next_id, polled, faults;
static atomic_uchar sent[REQUESTS], received[REQUESTS];

/* The card echoes each request's id from its WQE, so a mixed-up slot shows. */
static void poll_some(void)
{
	struct ibv_wc wc[3];
	int count = provider.poll_cq(card.cq.ibv, ARRAY_SIZE(wc), wc);

	for (int i = 0; i < count; i++) {
		if (wc[i].status || wc[i].wr_id != wc[i].byte_len || wc[i].wr_id >= REQUESTS)
			faults++;
		else
			(wc[i].opcode == IBV_WC_RECV ? received : sent)[wc[i].wr_id]++;
		polled++;
	}
	if (!count)
		sched_yield();
}

static void *work(void *unused)
{
	for (int i = 0; i < PER_WORKER; i++) {
		uint32_t id = next_id++;
		struct ibv_sge sges[] = { { id, 8, 0 }, { 0, 8, 0 } };
		struct ibv_send_wr wr = { .wr_id = id,
					  .sg_list = sges,
					  .num_sge = 1 + i % 2,
					  .opcode = IBV_WR_RDMA_READ,
					  .send_flags = IBV_SEND_SIGNALED };

		while (try_receive(qp, id))
			poll_some();
		while (try_send(qp, wr))
			poll_some();
	}
	while (polled < 2 * REQUESTS)
		poll_some();
	return NULL;
}

static void play_the_card(void)
{
	const struct ring *srq = &card.srq.ring;
	struct cqe cqe = { .qpn = qp->ibv->qp_num };
	uint16_t next = 0;

	/* The two queues hold fewer requests than the CQ has entries. */
	for (uint32_t i = 0; i < REQUESTS; i++) {
		while (word_at(slot(&qp->sq, i)) >> 31 != i / qp->sq.count % 2 ||
		       word_at(srq->record) == i)
			sched_yield();
		cqe.length = word_at(slot(&qp->sq, i) + 44);
		cqe.index = i;
		cqe.opcode = 0x50;
		produce(cqe);
		cqe.length = word_at(slot(srq, next) + 28);
		cqe.index = next;
		cqe.opcode = CQE_RECEIVED;
		next = word_at(slot(srq, next));
		produce(cqe);
		/* A card reads the consumer index before it reuses an entry. */
		assert_in_range(card.cq.produced - word_at(card.cq.ring.record), 0, 62);
	}
}

static void run_workers(void)
{
	pthread_t workers[WORKERS];

	next_id = polled = faults = 0;
	create_srq(7, 1);
	qp = srq_qp();
	for (int i = 0; i < WORKERS; i++)
		assert_int_equal(pthread_create(&workers[i], NULL, work, NULL), 0);
	play_the_card();
	for (int i = 0; i < WORKERS; i++)
		pthread_join(workers[i], NULL);
	assert_int_equal(faults, 0);
	for (int id = 0; id < REQUESTS; id++) {
		assert_int_equal(atomic_exchange(&sent[id], 0), 1);
		assert_int_equal(atomic_exchange(&received[id], 0), 1);
	}
}

static void every_request_completes_exactly_once(void **state)
{
	run_workers();
}

static void threads_on_one_core_finish(void **state)
{
	cpu_set_t all, one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	assert_return_code(sched_getaffinity(0, sizeof(all), &all), errno);
	assert_return_code(sched_setaffinity(0, sizeof(one), &one), errno);
	run_workers();
	assert_return_code(sched_setaffinity(0, sizeof(all), &all), errno);
}

static const struct CMUnitTest own[] = {
	TEST(every_request_completes_exactly_once),
	TEST(threads_on_one_core_finish),
};

const struct suite thread_suite = { own, 0, own, ARRAY_SIZE(own) };
