/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What librdmacm asks of a provider that has XRC and ECE. The verbs on QPs, SRQs and domains are
 * stand-ins that record their arguments; the connection manager underneath is the software
 * device's.
 */
#include "tests/cm/fixture.h"

#define VENDOR 0x2c9

struct recorded_qp {
	struct ibv_qp qp;
	struct ibv_qp_init_attr_ex attr;
	int masks[IBV_QPS_UNKNOWN];
	uint32_t options;
};

static struct ibv_xrcd domain;
static int open_domains;
static struct ibv_srq_init_attr_ex srq_attr;

static struct recorded_qp *record_of(struct ibv_qp *qp)
{
	return container_of(qp, struct recorded_qp, qp);
}

static struct ibv_qp *create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
	static uint32_t last_number = 0x100;
	struct recorded_qp *record = calloc(1, sizeof(*record));

	record->attr = *attr;
	record->options = attr->qp_type == IBV_QPT_XRC_SEND ? 0x6 : 0x3;
	record->qp = (struct ibv_qp){ .context = context,
				      .qp_num = ++last_number,
				      .qp_type = attr->qp_type };
	return &record->qp;
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
	struct ibv_qp_init_attr_ex attr = { .comp_mask = IBV_QP_INIT_ATTR_PD, .pd = pd };

	memcpy(&attr, qp_init_attr, offsetof(struct ibv_qp_init_attr_ex, comp_mask));
	return create_qp_ex(pd->context, &attr);
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask)
{
	record_of(qp)->masks[attr->qp_state] = attr_mask;
	return 0;
}

int ibv_destroy_qp(struct ibv_qp *qp)
{
	free(record_of(qp));
	return 0;
}

int ibv_query_ece(struct ibv_qp *qp, struct ibv_ece *ece)
{
	*ece = (struct ibv_ece){ .vendor_id = VENDOR, .options = record_of(qp)->options };
	return 0;
}

int ibv_set_ece(struct ibv_qp *qp, struct ibv_ece *ece)
{
	record_of(qp)->options &= ece->options;
	return 0;
}

static struct ibv_srq *create_srq_ex(struct ibv_context *context, struct ibv_srq_init_attr_ex *attr)
{
	srq_attr = *attr;
	return calloc(1, sizeof(struct ibv_srq));
}

int ibv_destroy_srq(struct ibv_srq *srq)
{
	free(srq);
	return 0;
}

static struct ibv_xrcd *open_xrcd(struct ibv_context *context, struct ibv_xrcd_init_attr *attr)
{
	open_domains++;
	domain.context = context;
	return &domain;
}

static int close_xrcd(struct ibv_xrcd *xrcd)
{
	open_domains--;
	return 0;
}

static struct rdma_cm_id *new_xrc_id(enum rdma_port_space ps, enum ibv_qp_type type, __be16 port)
{
	union address here = address_here(port);
	struct rdma_addrinfo info = { .ai_port_space = ps, .ai_qp_type = type };
	bool passive = type == IBV_QPT_XRC_RECV;
	struct verbs_context *operations;
	struct rdma_cm_id *id;

	info.ai_flags = passive ? RAI_PASSIVE : 0;
	*(passive ? &info.ai_src_addr : &info.ai_dst_addr) = &here.any;
	must(rdma_create_ep(&id, &info, NULL, NULL));
	must(rdma_migrate_id(keep(id), passive ? server_channel : client_channel));
	operations = container_of(id->verbs, struct verbs_context, context);
	operations->create_qp_ex = create_qp_ex;
	operations->create_srq_ex = create_srq_ex;
	operations->open_xrcd = open_xrcd;
	operations->close_xrcd = close_xrcd;
	return id;
}

static void the_default_domain_is_opened_on_need_and_closed_with_the_last_id(void **state)
{
	struct rdma_cm_id *first = new_xrc_id(RDMA_PS_IB, IBV_QPT_XRC_RECV, 0);
	struct rdma_cm_id *last = new_xrc_id(RDMA_PS_IB, IBV_QPT_XRC_RECV, 0);

	assert_int_equal(open_domains, 0);
	add_qp(first);
	add_qp(last);
	assert_int_equal(record_of(last->qp)->attr.comp_mask, IBV_QP_INIT_ATTR_XRCD);
	assert_ptr_equal(record_of(last->qp)->attr.xrcd, &domain);
	destroy(first);
	assert_int_equal(open_domains, 1);
	destroy(last);
	assert_int_equal(open_domains, 0);
}

static void the_callers_domain_is_used(void **state)
{
	struct rdma_cm_id *id = new_xrc_id(RDMA_PS_IB, IBV_QPT_XRC_RECV, 0);
	struct ibv_xrcd own = { id->verbs };
	struct ibv_qp_init_attr_ex attr = { .qp_type = IBV_QPT_XRC_RECV,
					    .comp_mask = IBV_QP_INIT_ATTR_XRCD,
					    .xrcd = &own };

	must(rdma_create_qp_ex(id, &attr));
	assert_ptr_equal(record_of(id->qp)->attr.xrcd, &own);
	assert_int_equal(open_domains, 0);
}

static void an_srq_on_a_receive_id_is_xrc_and_keeps_its_cq_past_the_qp(void **state)
{
	struct ibv_srq_init_attr attr = { .attr = { .max_wr = 50, .max_sge = 1 } };
	struct rdma_cm_id *id = new_xrc_id(RDMA_PS_IB, IBV_QPT_XRC_RECV, 0);

	add_qp(id);
	must(rdma_create_srq(id, NULL, &attr));
	assert_int_equal(srq_attr.srq_type, IBV_SRQT_XRC);
	assert_ptr_equal(srq_attr.xrcd, &domain);
	assert_ptr_equal(srq_attr.pd, id->pd);
	assert_true(srq_attr.cq->cqe >= 50);
	rdma_destroy_qp(id);
	assert_ptr_equal(id->recv_cq, srq_attr.cq);
	rdma_destroy_srq(id);
	assert_null(id->recv_cq);
}

/* The masks are those that the kernel requires of each type. */
static void assert_connects_in(enum rdma_port_space ps)
{
	const int path =
		IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
	const int start = IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT;
	struct pair pair = { .listener = new_xrc_id(ps, IBV_QPT_XRC_RECV, 0) };
	struct recorded_qp *sender, *receiver;

	must(rdma_listen(pair.listener, 0));
	pair.client = new_xrc_id(ps, IBV_QPT_XRC_SEND, rdma_get_src_port(pair.listener));
	add_qp(pair.client);
	request(&pair, NULL);
	accept_request(&pair, NULL);
	sender = record_of(pair.client->qp);
	receiver = record_of(pair.server->qp);

	assert_int_equal(receiver->qp.qp_type, IBV_QPT_XRC_RECV);
	assert_non_null(sender->attr.send_cq);
	assert_null(sender->attr.recv_cq);
	assert_int_equal(sender->masks[IBV_QPS_RTR], path);
	assert_int_equal(sender->masks[IBV_QPS_RTS],
			 start | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC);
	assert_int_equal(receiver->masks[IBV_QPS_RTR],
			 path | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
	assert_int_equal(receiver->masks[IBV_QPS_RTS], start);
	assert_int_equal(sender->options, 0x6 & 0x3);
	assert_int_equal(receiver->options, 0x6 & 0x3);
}

static void xrc_connects_in_the_ib_port_space(void **state)
{
	assert_connects_in(RDMA_PS_IB);
}

static void xrc_connects_in_the_tcp_port_space(void **state)
{
	assert_connects_in(RDMA_PS_TCP);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(the_default_domain_is_opened_on_need_and_closed_with_the_last_id),
		TEST(the_callers_domain_is_used),
		TEST(an_srq_on_a_receive_id_is_xrc_and_keeps_its_cq_past_the_qp),
		TEST(xrc_connects_in_the_ib_port_space),
		TEST(xrc_connects_in_the_tcp_port_space),
	};

	return RUN_TESTS(tests);
}
