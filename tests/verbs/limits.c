/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Objects that ask for too much, and objects that are still in use. */
#include <stdio.h>

#include "tests/verbs/fixture/fixture.h"

static struct ibv_qp_init_attr modest_qp(const struct pair *p)
{
	return (struct ibv_qp_init_attr){
		.send_cq = p->a.send_cq,
		.recv_cq = p->a.recv_cq,
		.cap = { 1, 1, 1, 1, 0 },
		.qp_type = p->type,
	};
}

/* The reason must give the field and its value. */
static const char *naming(const char *field, uint32_t value)
{
	static char words[80];

	snprintf(words, sizeof(words), "%s.*\\b%u\\b", field, value);
	return words;
}

static void assert_cap_refused(struct pair *p, struct ibv_qp_cap cap, const char *words)
{
	struct ibv_qp_init_attr init = modest_qp(p);

	init.cap = cap;
	assert_not_made(p->a.host, ibv_create_qp(p->a.host->pd, &init), EINVAL, PROVIDER, words);
	assert_memory_equal(&init.cap, &cap, sizeof(cap));
}

static void qp_over_a_limit_is_refused_by_name(struct pair *p)
{
	uint32_t wrs[] = { p->a.host->device.max_qp_wr + 1, UINT32_MAX };
	uint32_t sges[] = { p->a.host->device.max_sge + 1, UINT32_MAX };

	for (int i = 0; i < 2; i++) {
		assert_cap_refused(p, (struct ibv_qp_cap){ wrs[i], 1, 1, 1, 0 },
				   naming("max_send_wr", wrs[i]));
		assert_cap_refused(p, (struct ibv_qp_cap){ 1, wrs[i], 1, 1, 0 },
				   naming("max_recv_wr", wrs[i]));
		assert_cap_refused(p, (struct ibv_qp_cap){ 1, 1, sges[i], 1, 0 },
				   naming("max_send_sge", sges[i]));
		assert_cap_refused(p, (struct ibv_qp_cap){ 1, 1, 1, sges[i], 0 },
				   naming("max_recv_sge", sges[i]));
	}
	assert_cap_refused(p, (struct ibv_qp_cap){ 1, 1, 1, 1, 1025 },
			   naming("max_inline_data", 1025));
	transfer(&p->a, IBV_WR_SEND, 8);
}

static void qp_gets_at_least_what_it_asks_for(struct pair *p)
{
	for (uint32_t n = 1; n <= 30; n++) {
		struct ibv_qp_cap asked = { n * n, 7 * n, n, 31 - n, 13 * n };
		struct ibv_qp_init_attr init = modest_qp(p);
		struct ibv_qp *qp;

		init.cap = asked;
		init.qp_context = p;
		qp = own(p->a.host, KIND_QP, ibv_create_qp(p->a.host->pd, &init));
		assert_ptr_equal(qp->qp_context, p);
		assert_true(init.cap.max_send_wr >= asked.max_send_wr);
		assert_true(init.cap.max_recv_wr >= asked.max_recv_wr);
		assert_true(init.cap.max_send_sge >= asked.max_send_sge);
		assert_true(init.cap.max_recv_sge >= asked.max_recv_sge);
		assert_true(init.cap.max_inline_data >= asked.max_inline_data);
		assert_int_equal(destroy(p->a.host, qp), 0);
	}
}

static void qp_at_the_limits_works(struct pair *p)
{
	struct end *deep, *wide;

	p->options.depth = min(p->a.host->device.max_qp_wr, 16384);
	deep = add_end(p, p->a.host);
	p->options.depth = 1;
	p->options.sge = p->a.host->device.max_sge;
	wide = add_end(p, p->a.host);
	connect_ends(deep, wide);
	transfer(deep, IBV_WR_SEND, 100);
	transfer(wide, IBV_WR_SEND, 100);
}

static void qp_may_have_no_receive_queue(struct pair *p)
{
	struct ibv_qp_init_attr init = modest_qp(p);

	init.cap.max_recv_wr = init.cap.max_recv_sge = 0;
	p->a.qp = own(p->a.host, KIND_QP, ibv_create_qp(p->a.host->pd, &init));
	p->a.qpn = p->a.qp->qp_num;
	connect_ends(&p->a, &p->b);
	transfer(&p->a, IBV_WR_SEND, 100);
}

static void qp_of_an_unknown_type_is_refused(struct pair *p)
{
	struct ibv_qp_init_attr init = modest_qp(p);

	init.qp_type = 77;
	assert_not_made(p->a.host, ibv_create_qp(p->a.host->pd, &init), EINVAL, PROVIDER, "type");
}

static void cq_of_a_bad_size_is_refused(struct pair *p)
{
	struct host *host = p->a.host;
	int sizes[] = { 0, -1, host->device.max_cqe + 1, INT32_MAX };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		assert_not_made(host, ibv_create_cq(host->context, sizes[i], NULL, NULL, 0), EINVAL,
				PROVIDER, "cqe");
}

static void cq_takes_any_vector_that_exists_and_no_other(struct pair *p)
{
	struct host *host = p->a.host;
	int vectors = host->context->num_comp_vectors;

	assert_true(vectors >= 1);
	own(host, KIND_CQ, ibv_create_cq(host->context, 1, NULL, NULL, vectors - 1));
	assert_not_made(host, ibv_create_cq(host->context, 1, NULL, NULL, vectors), EINVAL, DEVICE,
			"vector");
	assert_not_made(host, ibv_create_cq(host->context, 1, NULL, NULL, -1), EINVAL, DEVICE,
			"vector");
}

static void srq_over_a_limit_is_refused_by_name(struct pair *p)
{
	struct host *host = p->a.host;
	struct ibv_srq_init_attr deep = { .attr = { host->device.max_srq_wr + 1, 1, 0 } };
	struct ibv_srq_init_attr wide = { .attr = { 1, host->device.max_srq_sge + 1, 0 } };

	assert_not_made(host, ibv_create_srq(host->pd, &deep), EINVAL, PROVIDER,
			naming("max_wr", host->device.max_srq_wr + 1));
	assert_not_made(host, ibv_create_srq(host->pd, &wide), EINVAL, PROVIDER,
			naming("max_sge", host->device.max_srq_sge + 1));
	deep.attr.max_wr = min(host->device.max_srq_wr, 16383);
	wide.attr.max_sge = host->device.max_srq_sge;
	own(host, KIND_SRQ, ibv_create_srq(host->pd, &deep));
	own(host, KIND_SRQ, ibv_create_srq(host->pd, &wide));
}

static void address_on_a_port_that_does_not_exist_is_refused(struct pair *p)
{
	struct ibv_ah_attr path = path_to(p->a.host, p->b.host);

	path.port_num = p->a.host->device.phys_port_cnt + 1;
	assert_not_made(p->a.host, ibv_create_ah(p->a.host->pd, &path), EINVAL, PROVIDER, "port");
}

static void assert_busy(struct pair *p, void *object, enum witness witness)
{
	assert_refused(p->a.host, destroy(p->a.host, object), EBUSY, witness,
		       "QP|CQ|MR|SRQ|region|use");
}

static void objects_under_a_qp_are_busy_and_go_on_working(struct pair *p)
{
	assert_busy(p, p->a.host->pd, DEVICE);
	assert_busy(p, p->a.send_cq, DEVICE);
	assert_busy(p, p->a.recv_cq, DEVICE);
	assert_busy(p, p->a.srq, DEVICE);
	assert_busy(p, p->a.channel, LIBRARY);
	assert_int_equal(ibv_req_notify_cq(p->a.recv_cq, 0), 0);
	transfer(&p->a, IBV_WR_SEND, 100);
	transfer(&p->b, IBV_WR_SEND, 100);
	assert_true(is_readable(p->a.channel->fd, PATIENCE_MS));
}

static void assert_holds(struct pair *p, struct ibv_pd *pd, void *object)
{
	assert_busy(p, pd, DEVICE);
	assert_int_equal(destroy(p->a.host, object), 0);
	assert_int_equal(destroy(p->a.host, pd), 0);
}

static void pd_is_busy_until_its_last_object_goes(struct pair *p)
{
	struct ibv_srq_init_attr srq = { .attr = { 1, 1, 0 } };
	struct ibv_qp_init_attr qp = modest_qp(p);
	struct host *host = p->a.host;
	struct ibv_pd *pd;

	pd = add_pd(host);
	assert_holds(p, pd, add_region_at(&p->a, pd, 0, 8, p->a.addr, 0).mr);
	pd = add_pd(host);
	assert_holds(p, pd, own(host, KIND_QP, ibv_create_qp(pd, &qp)));
	pd = add_pd(host);
	assert_holds(p, pd, own(host, KIND_SRQ, ibv_create_srq(pd, &srq)));
}

static void refused_qp_holds_nothing(struct pair *p)
{
	struct ibv_qp_init_attr init = modest_qp(p);
	struct host *host = p->a.host;
	struct ibv_pd *pd = add_pd(host);

	init.send_cq = init.recv_cq =
		own(host, KIND_CQ, ibv_create_cq(host->context, 1, NULL, NULL, 0));
	init.cap.max_recv_wr = host->device.max_qp_wr + 1;
	assert_null(ibv_create_qp(pd, &init));
	assert_int_equal(destroy(host, init.send_cq), 0);
	assert_int_equal(destroy(host, pd), 0);
}

static const struct test tests[] = {
	TEST(qp_over_a_limit_is_refused_by_name, ANY_QP | LOOPBACK),
	TEST(qp_gets_at_least_what_it_asks_for, ANY_QP | LOOPBACK),
	TEST(qp_at_the_limits_works, ANY_QP | LOOPBACK),
	TEST(qp_may_have_no_receive_queue, ANY_QP | LOOPBACK, .unconnected = true),
	TEST(qp_of_an_unknown_type_is_refused, ONCE),
	TEST(cq_of_a_bad_size_is_refused, ONCE),
	TEST(cq_takes_any_vector_that_exists_and_no_other, ONCE),
	TEST(srq_over_a_limit_is_refused_by_name, ONCE, .srq = true),
	TEST(address_on_a_port_that_does_not_exist_is_refused, UD | LOOPBACK),
	TEST(objects_under_a_qp_are_busy_and_go_on_working, RC | CONTEXTS, .srq = true,
	     .channel = true),
	TEST(pd_is_busy_until_its_last_object_goes, ONCE, .srq = true),
	TEST(refused_qp_holds_nothing, ONCE),
};

int main(int argc, char **argv)
{
	return run_suite(tests, ARRAY_SIZE(tests), argc, argv);
}
