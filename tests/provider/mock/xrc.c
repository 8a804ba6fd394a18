/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* XRC: SRQ numbers in sends, and completions that find their SRQ by number. */
#include "tests/provider/mock/fixture.h"

#define FOREIGN_QPN 0x801234

static struct ibv_srq *xrc_srq(void)
{
	struct ibv_srq_init_attr_ex attr = xrc_srq_attributes(3);
	struct ibv_srq *srq = provider.create_srq_ex(card.context, &attr);

	assert_non_null(srq);
	assert_int_equal(attr.attr.max_wr, 3);
	return srq;
}

static uint32_t number_of(struct ibv_srq *srq)
{
	uint32_t number = 0;

	assert_int_equal(provider.get_srq_num(srq, &number), 0);
	return number;
}

static int offer(struct ibv_srq *srq, uint64_t wr_id)
{
	struct ibv_recv_wr wr = { .wr_id = wr_id }, *bad;

	return provider.post_srq_recv(srq, &wr, &bad);
}

static void deliver(struct ibv_srq *srq, uint64_t wr_id, uint16_t index, uint8_t opcode)
{
	assert_int_equal(offer(srq, wr_id), 0);
	produce((struct cqe){ .qpn = FOREIGN_QPN,
			      .source = number_of(srq),
			      .length = 33,
			      .index = index,
			      .syndrome = 0x01,
			      .opcode = opcode });
}

static void send_qp_has_no_rq_and_names_the_srq(void **state)
{
	struct ibv_qp_init_attr attr =
		qp_attributes(IBV_QPT_XRC_SEND, (struct ibv_qp_cap){ 8, 8, 2, 2, 0 });
	struct ibv_sge sges[] = { { 0x10, 8, 0xa1 }, { 0x20, 8, 0xa2 } };
	struct ibv_send_wr wr = { .sg_list = sges,
				  .num_sge = 1,
				  .opcode = IBV_WR_SEND,
				  .send_flags = IBV_SEND_SIGNALED,
				  .qp_type.xrc.remote_srqn = 0xabcdef };
	struct qp *qp;

	attr.recv_cq = NULL;
	qp = create_qp(attr);
	assert_int_equal(mock.qp.db_addr, 0);
	assert_int_equal(qp->cap.max_recv_wr, 0);
	move_qp(qp, IBV_QPS_INIT);
	post_send(qp, wr);
	wr.opcode = IBV_WR_RDMA_WRITE;
	wr.num_sge = 2;
	post_send(qp, wr);
	assert_words(slot(&qp->sq, 0), 0x0a, 2, 0xabcdef0c, 0, 8, 0xa1, 0, 0x10);
	assert_words(slot(&qp->sq, 1), 0x08, 4, 0xabcdef0c, 0, 0, 0, 0, 0, 8, 0xa1);
	produce((struct cqe){ .qpn = qp->ibv->qp_num, .opcode = CQE_SENT });
	move_qp(qp, IBV_QPS_RESET);
	assert_cq_empty();
}

static void completions_find_their_srq_by_number(void **state)
{
	struct ibv_srq *first = xrc_srq(), *second = xrc_srq();
	struct ibv_wc wc[4];

	assert_int_equal(number_of(second), MOCK_FIRST_SRQN + 1);
	deliver(second, 21, 0, CQE_RECEIVED);
	deliver(first, 11, 0, CQE_RECEIVED);
	deliver(second, 22, 1, CQE_RECEIVE_FAILED);
	assert_int_equal(provider.poll_cq(card.cq.ibv, 4, wc), 3);
	assert_int_equal(wc[0].wr_id, 21);
	assert_int_equal(wc[0].opcode, IBV_WC_RECV);
	assert_int_equal(wc[0].byte_len, 33);
	assert_int_equal(wc[0].qp_num, FOREIGN_QPN);
	assert_int_equal(wc[1].wr_id, 11);
	assert_int_equal(wc[2].wr_id, 22);
	assert_int_equal(wc[2].status, IBV_WC_LOC_LEN_ERR);
	assert_int_equal(wc[2].qp_num, FOREIGN_QPN);
	for (int i = 0; i < 3; i++)
		assert_int_equal(offer(second, i), 0);
	assert_int_not_equal(offer(second, 3), 0);
	assert_int_equal(provider.destroy_srq(first), 0);
	assert_int_equal(provider.destroy_srq(second), 0);
}

static void destroying_an_srq_removes_only_its_completions(void **state)
{
	struct ibv_srq *gone = xrc_srq();

	card.srq.ibv = xrc_srq();
	deliver(card.srq.ibv, 1, 0, CQE_RECEIVED);
	deliver(gone, 2, 0, CQE_RECEIVED);
	deliver(card.srq.ibv, 3, 1, CQE_RECEIVED);
	deliver(gone, 4, 1, CQE_RECEIVE_FAILED);
	assert_int_equal(provider.destroy_srq(gone), 0);
	assert_int_equal(poll_one().wr_id, 1);
	assert_int_equal(poll_one().wr_id, 3);
	assert_cq_empty();
}

/* The two numbers have the same place in a CQE. */
static void datagram_from_a_qp_with_the_srqs_number_stays(void **state)
{
	struct qp *qp = ready_qp(IBV_QPT_UD, (struct ibv_qp_cap){ .max_recv_wr = 4 });
	struct ibv_srq *gone = xrc_srq();

	assert_int_equal(try_receive(qp, 3), 0);
	produce((struct cqe){
		.qpn = qp->ibv->qp_num, .source = number_of(gone), .opcode = CQE_RECEIVED });
	assert_int_equal(provider.destroy_srq(gone), 0);
	assert_int_equal(poll_one().wr_id, 3);
}

static uint8_t service_level_on(uint8_t link_layer)
{
	mock.link_layer = link_layer;
	reopen();
	card.srq.ibv = xrc_srq();
	assert_int_equal(offer(card.srq.ibv, 1), 0);
	produce((struct cqe){ .qpn = FOREIGN_QPN,
			      .source = number_of(card.srq.ibv),
			      .sl_lid = 0xbfff0000,
			      .opcode = CQE_RECEIVED });
	return poll_one().sl;
}

static void service_level_is_read_as_the_ports_write_it(void **state)
{
	assert_int_equal(service_level_on(IBV_LINK_LAYER_INFINIBAND), 11);
	assert_int_equal(service_level_on(IBV_LINK_LAYER_ETHERNET), 5);
}

static struct ibv_qp *receive_qp(struct ibv_xrcd *xrcd)
{
	struct ibv_qp_init_attr_ex attr = { .qp_type = IBV_QPT_XRC_RECV,
					    .comp_mask = IBV_QP_INIT_ATTR_XRCD,
					    .xrcd = xrcd };

	return provider.create_qp_ex(card.context, &attr);
}

static void receive_qp_can_be_opened_moved_and_queried(void **state)
{
	struct ibv_xrcd *xrcd = provider.open_xrcd(card.context, &(struct ibv_xrcd_init_attr){ 0 });
	struct qp created = { .ibv = receive_qp(xrcd) }, opened;
	struct ibv_qp_open_attr open = { .qp_num = created.ibv->qp_num,
					 .qp_type = IBV_QPT_XRC_RECV };
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	opened.ibv = provider.open_qp(card.context, &open);
	move_qp(&created, IBV_QPS_INIT);
	move_qp(&opened, IBV_QPS_RESET);
	assert_int_equal(provider.query_qp(opened.ibv, &attr, IBV_QP_CAP, &init), 0);
	assert_int_equal(attr.cap.max_send_wr, 0);
	destroy_qp(&created);
	destroy_qp(&opened);
	assert_int_equal(provider.close_xrcd(xrcd), 0);
}

static void receive_qp_takes_no_requests(void **state)
{
	struct verbs_xrcd xrcd;
	struct qp qp = { .ibv = receive_qp(&xrcd.xrcd) };

	move_qp(&qp, IBV_QPS_INIT);
	assert_int_equal(try_send(&qp, (struct ibv_send_wr){ .opcode = IBV_WR_SEND }), EINVAL);
	assert_reason("no send queue");
	assert_int_equal(try_receive(&qp, 1), ENOMEM);
	assert_reason("no receive queue");
	destroy_qp(&qp);
}

static void missing_parts_are_named(void **state)
{
	struct ibv_srq_init_attr_ex attr = xrc_srq_attributes(3);
	uint32_t number;

	assert_refused(receive_qp(NULL), EINVAL, "no XRC domain");
	attr.cq = NULL;
	assert_refused(provider.create_srq_ex(card.context, &attr), EINVAL, "needs xrcd and cq");
	assert_int_equal(provider.get_srq_num(create_srq(1, 1)->ibv, &number), EOPNOTSUPP);
}

static void completion_for_an_unknown_srq_is_reported_and_dropped(void **state)
{
	struct ibv_wc wc;

	card.srq.ibv = xrc_srq();
	produce((struct cqe){ .qpn = FOREIGN_QPN, .source = 0x999, .opcode = CQE_RECEIVED });
	deliver(card.srq.ibv, 1, 0, CQE_RECEIVED);
	assert_int_equal(provider.poll_cq(card.cq.ibv, 1, &wc), -EINVAL);
	assert_reason("XRC SRQ 0x999");
	assert_int_equal(poll_one().wr_id, 1);
}

static const struct CMUnitTest common[] = {
	TEST(send_qp_has_no_rq_and_names_the_srq),
	TEST(completions_find_their_srq_by_number),
	TEST(destroying_an_srq_removes_only_its_completions),
	TEST(receive_qp_can_be_opened_moved_and_queried),
};

static const struct CMUnitTest own[] = {
	TEST(datagram_from_a_qp_with_the_srqs_number_stays),
	TEST(service_level_is_read_as_the_ports_write_it),
	TEST(receive_qp_takes_no_requests),
	TEST(missing_parts_are_named),
	TEST(completion_for_an_unknown_srq_is_reported_and_dropped),
};

SUITE(xrc_suite, common, own);
