/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A struct ibv_qp_init_attr of rdma-core's size, with nothing readable behind it. */
#include <rdma/rdma_cma.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/verbs/fixture/fixture.h"

_Static_assert(sizeof(struct ibv_qp_init_attr) == 64, "no legacy member here");

static const enum ibv_qp_type types[] = { IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD, IBV_QPT_XRC_SEND,
					  IBV_QPT_XRC_RECV };

/* The padding is full of ones: the extended struct has its comp_mask there. */
static struct ibv_qp_init_attr *attr_for(struct pair *p, enum ibv_qp_type type, struct ibv_cq *cq)
{
	size_t page = sysconf(_SC_PAGESIZE);
	struct host *host = p->a.host;
	uint8_t *end = host->view + host->used + page;
	struct ibv_qp_init_attr *attr = (struct ibv_qp_init_attr *)end - 1;

	assert_return_code(mprotect(end, page, PROT_NONE), errno);
	memset(attr, 0xff, sizeof(*attr));
	memset(attr, 0, offsetof(struct ibv_qp_init_attr_ex, comp_mask));
	attr->qp_type = type;
	attr->send_cq = attr->recv_cq = cq;
	if (type != IBV_QPT_XRC_RECV)
		attr->cap.max_send_wr = attr->cap.max_send_sge = 1;
	if (type != IBV_QPT_XRC_RECV && type != IBV_QPT_XRC_SEND)
		attr->cap.max_recv_wr = attr->cap.max_recv_sge = 1;
	return attr;
}

static void assert_queried(struct pair *p, struct ibv_qp *qp, enum ibv_qp_type type)
{
	struct ibv_qp_init_attr *init = attr_for(p, 0, NULL);
	struct ibv_qp_attr attr;

	assert_int_equal(qp->qp_type, type);
	assert_int_equal(ibv_query_qp(qp, &attr, IBV_QP_CAP, init), 0);
	assert_int_equal(init->qp_type, type);
}

static void ibv_create_qp_stays_inside_it(struct pair *p)
{
	struct host *host = p->a.host;

	for (size_t i = 0; types[i] != IBV_QPT_XRC_RECV; i++)
		assert_queried(p,
			       own(host, KIND_QP,
				   ibv_create_qp(host->pd, attr_for(p, types[i], p->a.send_cq))),
			       types[i]);
}

/* This call has no place for a receive QP's domain, and the software device has no raw QPs. */
static void ibv_create_qp_stays_inside_it_when_it_refuses(struct pair *p)
{
	static const enum ibv_qp_type refused[] = { IBV_QPT_XRC_RECV, IBV_QPT_RAW_PACKET,
						    IBV_QPT_DRIVER, 0 };
	struct host *host = p->a.host;

	for (size_t i = 0; i < ARRAY_SIZE(refused); i++) {
		displace_reason(host);
		assert_null(ibv_create_qp(host->pd, attr_for(p, refused[i], p->a.send_cq)));
		assert_reason(host, PROVIDER, ".");
	}
}

static struct rdma_addrinfo *look_up(enum ibv_qp_type type)
{
	struct rdma_addrinfo hints = { .ai_qp_type = type, .ai_port_space = RDMA_PS_IB }, *found;

	if (type == IBV_QPT_RC || type == IBV_QPT_UD)
		hints.ai_port_space = type == IBV_QPT_RC ? RDMA_PS_TCP : RDMA_PS_UDP;
	assert_int_equal(rdma_getaddrinfo("127.0.0.1", "7471", &hints, &found), 0);
	return found;
}

static void create_through_cm(struct pair *p, bool with_endpoint)
{
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		struct ibv_qp_init_attr *attr = attr_for(p, types[i], NULL);
		struct rdma_addrinfo *address = look_up(types[i]);
		struct rdma_cm_id *id;

		if (rdma_create_ep(&id, address, NULL, with_endpoint ? attr : NULL) ||
		    (!with_endpoint && rdma_create_qp(id, NULL, attr)))
			fail_because("no QP of type %d: %s", types[i], verbena_why());
		assert_queried(p, id->qp, types[i]);
		rdma_destroy_ep(id);
		rdma_freeaddrinfo(address);
	}
}

static void rdma_create_qp_stays_inside_it(struct pair *p)
{
	create_through_cm(p, false);
}

static void rdma_create_ep_stays_inside_it(struct pair *p)
{
	create_through_cm(p, true);
}

static void listening_endpoint_copies_no_more_than_it(struct pair *p)
{
	struct rdma_addrinfo hints = { .ai_flags = RAI_PASSIVE, .ai_port_space = RDMA_PS_TCP },
			     *address;
	struct rdma_cm_id *id;

	assert_int_equal(rdma_getaddrinfo("127.0.0.1", "0", &hints, &address), 0);
	assert_int_equal(rdma_create_ep(&id, address, NULL, attr_for(p, IBV_QPT_RC, NULL)), 0);
	rdma_destroy_ep(id);
	rdma_freeaddrinfo(address);
}

static const struct test tests[] = {
	TEST(ibv_create_qp_stays_inside_it, ONCE),
	TEST(ibv_create_qp_stays_inside_it_when_it_refuses, ONCE),
	TEST(rdma_create_qp_stays_inside_it, ONCE),
	TEST(rdma_create_ep_stays_inside_it, ONCE),
	TEST(listening_endpoint_copies_no_more_than_it, ONCE),
};

int main(int argc, char **argv)
{
	return run_suite(tests, ARRAY_SIZE(tests), argc, argv);
}
