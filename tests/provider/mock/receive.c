/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Receive WQEs, their doorbell records, and an SRQ's list of free WQEs. */
#include "tests/provider/mock/fixture.h"

#define END_OF_LIST 0, 0x100, 0, 0

static struct ibv_sge sges[] = { { 0x100000002, 0x30, 0xa1 }, { 0x300000004, 0, 0xa2 }, { 0 } };

static struct ibv_wc complete(struct qp *qp, uint16_t index)
{
	produce((struct cqe){ .qpn = qp->ibv->qp_num, .index = index, .opcode = CQE_RECEIVED });
	return poll_one();
}

/* Requests of 2, 1, 0 and 3 SGEs, for a queue that takes 2. */
static struct ibv_recv_wr *mixed_list(void)
{
	static struct ibv_recv_wr list[] = { { 0, &list[1], sges, 2 },
					     { 1, &list[2], sges, 1 },
					     { 2, &list[3], sges, 0 },
					     { 3, NULL, sges, 3 } };

	return list;
}

static void assert_mixed_list(const struct ring *ring, size_t offset)
{
	assert_words(slot(ring, 0) + offset, 0x30, 0xa1, 1, 2, 0, 0xa2, 3, 4);
	assert_words(slot(ring, 1) + offset, 0x30, 0xa1, 1, 2, END_OF_LIST);
	assert_words(slot(ring, 2) + offset, END_OF_LIST);
	assert_words(ring->record, 3);
	assert_words(card.uar, 0, 0, 0, 0, 0, 0);
}

static void rq_takes_a_list_up_to_its_first_bad_request(void **state)
{
	struct qp *qp =
		ready_qp(IBV_QPT_RC, (struct ibv_qp_cap){ .max_recv_wr = 4, .max_recv_sge = 2 });
	struct ibv_recv_wr *list = mixed_list(), *bad = NULL;

	assert_int_equal(provider.post_recv(qp->ibv, list, &bad), ENOMEM);
	assert_reason("num_sge is 3; the QP's max_recv_sge is 2");
	assert_ptr_equal(bad, &list[3]);
	assert_mixed_list(&qp->rq, 0);
	assert_words(slot(&qp->rq, 3), 0, 0, 0, 0);
}

static void full_rq_takes_more_after_a_poll(void **state)
{
	struct qp *qp = ready_qp(IBV_QPT_UD, (struct ibv_qp_cap){ .max_recv_wr = 4 });

	for (uint64_t id = 0; id < 4; id++)
		assert_int_equal(try_receive(qp, id), 0);
	assert_int_equal(try_receive(qp, 4), ENOMEM);
	assert_reason("full: max_recv_wr is 4");
	assert_int_equal(complete(qp, 0).wr_id, 0);
	assert_int_equal(try_receive(qp, 4), 0);
	assert_words(slot(&qp->rq, 0), 64, 7, 0, 4, 64, 7, 0, 1);
}

static void assert_record_wraps(struct qp *qp, const struct ring *ring)
{
	for (uint32_t i = 0; i < 66000; i++) {
		assert_int_equal(try_receive(qp, i), 0);
		assert_words(ring->record, (i + 1) % 65536);
		assert_int_equal(complete(qp, i % ring->count).wr_id, i);
	}
}

static void rq_record_counts_modulo_65536(void **state)
{
	struct qp *qp = ready_qp(IBV_QPT_RC, (struct ibv_qp_cap){ .max_recv_wr = 4 });

	assert_record_wraps(qp, &qp->rq);
}

static void srq_record_counts_modulo_65536(void **state)
{
	struct srq *srq = create_srq(3, 1);

	assert_record_wraps(srq_qp(), &srq->ring);
}

static void new_srq_is_one_list_of_empty_wqes(void **state)
{
	const struct ring *ring = &create_srq(5, 2)->ring;

	assert_int_equal(ring->count, 8);
	for (uint32_t i = 0; i < 8; i++)
		assert_words(slot(ring, i), (i + 1) % 8, 0, 0, 0, END_OF_LIST, END_OF_LIST,
			     END_OF_LIST);
	assert_words(ring->record, 0);
}

static void srq_takes_a_list_up_to_its_first_bad_request(void **state)
{
	struct srq *srq = create_srq(7, 2);
	struct ibv_recv_wr *list = mixed_list(), *bad = NULL;

	assert_int_not_equal(provider.post_srq_recv(srq->ibv, list, &bad), 0);
	assert_reason("num_sge is 3; the SRQ's max_sge is 2");
	assert_ptr_equal(bad, &list[3]);
	assert_mixed_list(&srq->ring, 16);
}

static void srq_reuses_wqes_in_the_order_of_their_completion(void **state)
{
	const struct ring *ring = &create_srq(3, 1)->ring;
	struct qp *qp = srq_qp();

	for (uint64_t id = 10; id < 13; id++)
		assert_int_equal(try_receive(qp, id), 0);
	assert_int_equal(complete(qp, 2).wr_id, 12);
	assert_int_equal(complete(qp, 0).wr_id, 10);
	assert_int_equal(try_receive(qp, 13), 0);
	assert_int_equal(try_receive(qp, 14), 0);
	assert_words(slot(ring, 3), 2, 0, 0, 0, 64, 7, 0, 13);
	assert_words(slot(ring, 2), 0, 0, 0, 0, 64, 7, 0, 14);
	assert_int_not_equal(try_receive(qp, 15), 0);
}

static void qp_on_an_srq_takes_no_receives(void **state)
{
	struct qp *qp = (create_srq(3, 1), srq_qp());
	struct ibv_recv_wr wr = { .sg_list = sges, .num_sge = 1 }, *bad;

	assert_int_equal(provider.post_recv(qp->ibv, &wr, &bad), ENOMEM);
	assert_reason("post to its SRQ");
}

static void full_srq_gives_enomem(void **state)
{
	struct qp *qp = (create_srq(1, 1), srq_qp());

	assert_int_equal(try_receive(qp, 0), 0);
	assert_int_equal(try_receive(qp, 1), ENOMEM);
	assert_reason("full: max_wr is 1");
	assert_words(card.srq.ring.record, 1);
}

static const struct CMUnitTest common[] = {
	TEST(rq_takes_a_list_up_to_its_first_bad_request),
	TEST(full_rq_takes_more_after_a_poll),
	TEST(rq_record_counts_modulo_65536),
	TEST(srq_record_counts_modulo_65536),
	TEST(new_srq_is_one_list_of_empty_wqes),
	TEST(srq_takes_a_list_up_to_its_first_bad_request),
	TEST(srq_reuses_wqes_in_the_order_of_their_completion),
	TEST(qp_on_an_srq_takes_no_receives),
};

static const struct CMUnitTest own[] = {
	TEST(full_srq_gives_enomem),
};

SUITE(receive_suite, common, own);
