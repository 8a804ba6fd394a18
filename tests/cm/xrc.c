/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* XRC through the connection manager, by today's types and by the legacy one. */
#define VERBENA_LEGACY_XRC
#include <fcntl.h>

#include "tests/cm/fixture.h"

#define VENDOR 0x2c9

_Static_assert(offsetof(struct ibv_qp_init_attr, xrc_domain) == 64, "legacy layout");
_Static_assert(offsetof(struct ibv_srq, xrc_domain) == 96 + sizeof(pthread_mutex_t),
	       "legacy layout");
_Static_assert(offsetof(struct ibv_srq, xrc_cq) == 104 + sizeof(pthread_mutex_t), "legacy layout");
_Static_assert(offsetof(struct ibv_srq, xrc_srq_num) == 112 + sizeof(pthread_mutex_t),
	       "legacy layout");
_Static_assert(offsetof(struct ibv_send_wr, xrc_remote_srq_num) == 72, "legacy layout");
_Static_assert(sizeof(struct ibv_send_wr) == 128, "legacy layout");

/* No device here has ECE, so these two stand in for a provider's. Each end has its own options. */
static uint32_t sender_options, receiver_options;

static uint32_t *options_of(const struct ibv_qp *qp)
{
	return qp->qp_type == IBV_QPT_XRC_SEND ? &sender_options : &receiver_options;
}

int ibv_query_ece(struct ibv_qp *qp, struct ibv_ece *ece)
{
	*ece = (struct ibv_ece){ .vendor_id = VENDOR, .options = *options_of(qp) };
	return 0;
}

int ibv_set_ece(struct ibv_qp *qp, struct ibv_ece *ece)
{
	*options_of(qp) &= ece->options;
	return 0;
}

static struct verbs_context real;
static int open_domains;

static struct ibv_xrcd *counting_open(struct ibv_context *context, struct ibv_xrcd_init_attr *attr)
{
	struct ibv_xrcd *xrcd = real.open_xrcd(context, attr);

	open_domains += xrcd != NULL;
	return xrcd;
}

static int counting_close(struct ibv_xrcd *xrcd)
{
	int error = real.close_xrcd(xrcd);

	open_domains -= !error;
	return error;
}

static void count_domains(struct ibv_context *context)
{
	struct verbs_context *operations = container_of(context, struct verbs_context, context);

	if (operations->open_xrcd == counting_open)
		return;
	real = *operations;
	operations->open_xrcd = counting_open;
	operations->close_xrcd = counting_close;
}

/* Passive if it has no @port to connect to. */
static struct rdma_cm_id *new_endpoint(enum rdma_port_space ps, enum ibv_qp_type type, __be16 port,
				       struct ibv_qp_init_attr *attr)
{
	union address here = address_here(port);
	struct rdma_addrinfo info = { .ai_port_space = ps, .ai_qp_type = type };
	struct rdma_cm_id *id;

	info.ai_flags = port ? 0 : RAI_PASSIVE;
	*(port ? &info.ai_dst_addr : &info.ai_src_addr) = &here.any;
	must(rdma_create_ep(&id, &info, NULL, attr));
	count_domains(id->verbs);
	return keep(id);
}

static struct rdma_cm_id *new_receiver(void)
{
	return new_endpoint(RDMA_PS_IB, IBV_QPT_XRC_RECV, 0, NULL);
}

static void add_srq(struct rdma_cm_id *id)
{
	struct ibv_srq_init_attr attr = { .attr = { .max_wr = 50, .max_sge = 1 } };

	must(rdma_create_srq(id, NULL, &attr));
}

/* A receive QP can be found only through its own domain. */
static bool is_in(struct ibv_xrc_domain *domain, const struct ibv_qp *qp)
{
	return ibv_reg_xrc_rcv_qp(domain, qp->qp_num) == 0 &&
	       ibv_unreg_xrc_rcv_qp(domain, qp->qp_num) == 0;
}

static void the_default_domain_is_opened_on_need_and_closed_with_the_last_id(void **state)
{
	struct rdma_cm_id *first = new_receiver(), *last = new_receiver();

	assert_int_equal(open_domains, 0);
	add_qp(first);
	add_srq(last);
	assert_true(is_in(last->srq->xrc_domain, first->qp));
	destroy(first);
	assert_int_equal(open_domains, 1);
	destroy(last);
	assert_int_equal(open_domains, 0);
}

static void the_callers_domain_is_used(void **state)
{
	struct rdma_cm_id *id = new_receiver();
	struct ibv_xrc_domain *own = ibv_open_xrc_domain(id->verbs, -1, O_CREAT);
	struct ibv_qp_init_attr legacy = { .qp_type = IBV_QPT_XRC, .xrc_domain = own };
	struct ibv_qp_init_attr_ex attr = { .qp_type = IBV_QPT_XRC_RECV,
					    .comp_mask = IBV_QP_INIT_ATTR_XRCD,
					    .xrcd = (struct ibv_xrcd *)own };

	must(rdma_create_qp_ex(id, &attr));
	assert_true(is_in(own, id->qp));
	rdma_destroy_qp(id);
	must(rdma_create_qp(id, NULL, &legacy));
	assert_true(is_in(own, id->qp));
	assert_int_equal(legacy.qp_type, IBV_QPT_XRC);
	assert_int_equal(open_domains, 0);
	rdma_destroy_qp(id);

	/* Only the legacy type has that member. */
	legacy.qp_type = IBV_QPT_XRC_RECV;
	must(rdma_create_qp(id, NULL, &legacy));
	assert_false(is_in(own, id->qp));
	assert_ptr_equal(legacy.xrc_domain, own);
	must(ibv_close_xrc_domain(own));
}

static void an_srq_on_a_receive_id_is_xrc_and_keeps_its_cq_past_the_qp(void **state)
{
	struct rdma_cm_id *id = new_receiver();

	add_qp(id);
	add_srq(id);
	assert_ptr_equal(id->srq->pd, id->pd);
	assert_true(id->srq->xrc_cq->cqe >= 50);
	rdma_destroy_qp(id);
	assert_ptr_equal(id->recv_cq, id->srq->xrc_cq);
	rdma_destroy_srq(id);
	assert_null(id->recv_cq);
}

static void assert_reaches_the_srq(struct rdma_cm_id *from, struct rdma_cm_id *to)
{
	char sent[16] = "through XRC", received[16] = "";
	struct ibv_mr *in = rdma_reg_msgs(to, received, sizeof(received));
	struct ibv_sge sge = { ptr_to_u64(sent), sizeof(sent), 0 };
	struct ibv_send_wr wr = { .sg_list = &sge,
				  .num_sge = 1,
				  .opcode = IBV_WR_SEND,
				  .send_flags = IBV_SEND_INLINE,
				  .xrc_remote_srq_num = to->srq->xrc_srq_num };
	struct ibv_send_wr *bad;
	struct ibv_wc wc = { 0 };

	must(rdma_post_recv(to, NULL, received, sizeof(received), in));
	must(ibv_post_send(from->qp, &wr, &bad));
	assert_int_equal(rdma_get_send_comp(from, &wc), 1);
	assert_int_equal(wc.status, IBV_WC_SUCCESS);
	assert_int_equal(rdma_get_recv_comp(to, &wc), 1);
	assert_int_equal(wc.status, IBV_WC_SUCCESS);
	assert_string_equal(received, sent);
	must(rdma_dereg_mr(in));
}

static void assert_connects(enum rdma_port_space ps, enum ibv_qp_type send,
			    enum ibv_qp_type receive)
{
	struct ibv_qp_init_attr sender = qp_attributes(send), receiver = { .qp_type = receive };
	struct pair pair = { .listener = new_endpoint(ps, receive, 0, NULL) };

	sender_options = 0x6;
	receiver_options = 0x3;
	sender.cap.max_inline_data = 16;
	must(rdma_migrate_id(pair.listener, server_channel));
	must(rdma_listen(pair.listener, 0));
	pair.client = new_endpoint(ps, send, rdma_get_src_port(pair.listener), &sender);
	must(rdma_migrate_id(pair.client, client_channel));
	request(&pair, NULL);
	must(rdma_create_qp(pair.server, NULL, &receiver));
	add_srq(pair.server);
	accept_request(&pair, NULL);

	assert_int_equal(pair.client->qp->qp_type, IBV_QPT_XRC_SEND);
	assert_int_equal(pair.server->qp->qp_type, IBV_QPT_XRC_RECV);
	assert_null(pair.client->recv_cq);
	assert_int_equal(sender_options, 0x6 & 0x3);
	assert_int_equal(receiver_options, 0x6 & 0x3);
	assert_reaches_the_srq(pair.client, pair.server);
	must(rdma_disconnect(pair.client));
	expect(server_channel, DISCONNECTED);
	must(rdma_disconnect(pair.server));
}

static void xrc_connects_in_the_ib_port_space(void **state)
{
	assert_connects(RDMA_PS_IB, IBV_QPT_XRC_SEND, IBV_QPT_XRC_RECV);
}

static void xrc_connects_in_the_tcp_port_space(void **state)
{
	assert_connects(RDMA_PS_TCP, IBV_QPT_XRC_SEND, IBV_QPT_XRC_RECV);
}

static void the_legacy_type_connects_in_the_ib_port_space(void **state)
{
	assert_connects(RDMA_PS_IB, IBV_QPT_XRC, IBV_QPT_XRC);
}

static void the_legacy_type_connects_in_the_tcp_port_space(void **state)
{
	assert_connects(RDMA_PS_TCP, IBV_QPT_XRC, IBV_QPT_XRC);
}

static void a_legacy_listener_gives_its_domain_to_each_request(void **state)
{
	struct ibv_xrc_domain *own = ibv_open_xrc_domain(new_receiver()->verbs, -1, O_CREAT);
	struct ibv_qp_init_attr saved = { .xrc_domain = own }, sender = qp_attributes(IBV_QPT_XRC);
	struct rdma_cm_id *listener = new_endpoint(RDMA_PS_IB, IBV_QPT_XRC, 0, &saved);
	struct rdma_cm_id *client, *server;

	must(rdma_listen(listener, 0));
	client = new_endpoint(RDMA_PS_IB, IBV_QPT_XRC, rdma_get_src_port(listener), &sender);
	must(rdma_migrate_id(client, client_channel));
	must(rdma_connect(client, NULL));
	must(rdma_get_request(listener, &server));
	assert_true(is_in(own, server->qp));
	destroy(server);
	must(ibv_close_xrc_domain(own));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(the_default_domain_is_opened_on_need_and_closed_with_the_last_id),
		TEST(the_callers_domain_is_used),
		TEST(an_srq_on_a_receive_id_is_xrc_and_keeps_its_cq_past_the_qp),
		TEST(xrc_connects_in_the_ib_port_space),
		TEST(xrc_connects_in_the_tcp_port_space),
		TEST(the_legacy_type_connects_in_the_ib_port_space),
		TEST(the_legacy_type_connects_in_the_tcp_port_space),
		TEST(a_legacy_listener_gives_its_domain_to_each_request),
	};

	return RUN_TESTS(tests);
}
