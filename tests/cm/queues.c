/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The QPs, CQs and SRQs of an id. */
#include <sys/mman.h>

#include "tests/cm/fixture.h"

static void missing_cqs_are_made_and_go_with_the_qp(void **state)
{
	struct ibv_qp_init_attr attr = qp_attributes(IBV_QPT_RC);
	struct rdma_cm_id *id = new_bound_id(RDMA_PS_TCP);
	struct ibv_cq *own = ibv_create_cq(id->verbs, DEPTH, NULL, NULL, 0);

	attr.send_cq = own;
	attr.cap.max_recv_wr = 100;
	must(rdma_create_qp(id, NULL, &attr));
	assert_int_equal(id->qp->state, IBV_QPS_INIT);
	assert_null(id->send_cq);
	assert_ptr_equal(id->qp->send_cq, own);
	assert_ptr_equal(id->qp->recv_cq, id->recv_cq);
	assert_ptr_equal(id->recv_cq->cq_context, id);
	assert_ptr_equal(id->recv_cq->channel, id->recv_cq_channel);
	assert_true(id->recv_cq->cqe >= 100);
	assert_true(attr.cap.max_recv_wr >= 100);
	assert_refused(rdma_create_qp(id, NULL, &attr), EINVAL, "already has QP");
	rdma_destroy_qp(id);
	assert_null(id->qp);
	assert_null(id->recv_cq);
	assert_null(id->recv_cq_channel);
	must(ibv_destroy_cq(own));
}

static void a_failed_creation_leaves_nothing_behind(void **state)
{
	struct ibv_qp_init_attr attr = qp_attributes(IBV_QPT_RC);
	struct rdma_cm_id *id = new_bound_id(RDMA_PS_TCP);

	attr.cap.max_send_sge = 100000;
	assert_refused(rdma_create_qp(id, NULL, &attr), EINVAL, "");
	assert_null(id->send_cq);
	assert_null(id->recv_cq_channel);
	assert_null(attr.send_cq);
	attr.cap.max_send_sge = 1;
	must(rdma_create_qp(id, NULL, &attr));
}

static void a_pd_must_be_of_the_ids_context(void **state)
{
	struct ibv_qp_init_attr attr = qp_attributes(IBV_QPT_RC);
	struct rdma_cm_id *id = new_bound_id(RDMA_PS_TCP);
	struct ibv_context *other = ibv_open_device(id->verbs->device);
	struct ibv_pd *foreign = ibv_alloc_pd(other), *before = id->pd;

	assert_refused(rdma_create_qp(id, foreign, &attr), EINVAL, "not id->verbs");
	assert_ptr_equal(id->pd, before);
	must(ibv_dealloc_pd(foreign));
	must(ibv_close_device(other));
}

static void the_short_attributes_are_touched_only_up_to_their_last_member(void **state)
{
	size_t page = sysconf(_SC_PAGESIZE);
	char *pages =
		mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct ibv_qp_init_attr *attr = (struct ibv_qp_init_attr *)(void *)(pages + page) - 1;
	uint32_t *padding = (uint32_t *)(void *)(pages + page) - 1;

	must(mprotect(pages + page, page, PROT_NONE));
	*attr = qp_attributes(IBV_QPT_RC);
	*padding = 0xdeadbeef;
	must(rdma_create_qp(new_bound_id(RDMA_PS_TCP), NULL, attr));
	assert_int_equal(*padding, 0xdeadbeef);
	must(munmap(pages, 2 * page));
}

static void extended_attributes_count_only_if_their_bit_is_set(void **state)
{
	struct ibv_qp_init_attr_ex attr = { .cap = { DEPTH, DEPTH, 1, 1, 0 },
					    .qp_type = IBV_QPT_RC,
					    .pd = u64_to_ptr(1) };
	struct rdma_cm_id *id = new_bound_id(RDMA_PS_TCP);
	struct ibv_pd *default_pd = id->pd;

	must(rdma_create_qp_ex(id, &attr));
	assert_ptr_equal(id->qp->pd, default_pd);
}

static void the_ids_srq_takes_its_receives(void **state)
{
	struct ibv_srq_init_attr srq_attr = { .attr = { .max_wr = DEPTH, .max_sge = 1 } };
	struct ibv_qp_init_attr attr = qp_attributes(IBV_QPT_RC);
	struct pair pair = prepare_pair(RDMA_PS_TCP);

	request(&pair, NULL);
	must(rdma_create_srq(pair.server, NULL, &srq_attr));
	assert_refused(rdma_create_srq(pair.server, NULL, &srq_attr), EINVAL, "already");
	attr.cap.max_recv_wr = 0;
	must(rdma_create_qp(pair.server, NULL, &attr));
	assert_ptr_equal(pair.server->qp->srq, pair.server->srq);
	accept_request(&pair, NULL);
	assert_int_equal(pair.established.event.param.conn.srq, !target.iwarp);
	assert_carries_a_message(pair.client, pair.server);
}

static void a_connection_reads_and_writes(void **state)
{
	char local[8] = "written", remote[8] = "";
	struct pair pair = connected_pair();
	struct ibv_mr *mine = rdma_reg_write(pair.client, local, sizeof(local));
	struct ibv_mr *writable = rdma_reg_write(pair.server, remote, sizeof(remote));
	struct ibv_mr *readable = rdma_reg_read(pair.server, remote, sizeof(remote));
	struct ibv_wc wc = { 0 };

	must(rdma_post_write(pair.client, NULL, local, 8, mine, 0, ptr_to_u64(remote),
			     writable->rkey));
	assert_int_equal(rdma_get_send_comp(pair.client, &wc), 1);
	assert_int_equal(wc.status, IBV_WC_SUCCESS);
	must(rdma_post_read(pair.client, NULL, local, 4, mine, 0, ptr_to_u64(remote + 4),
			    readable->rkey));
	assert_int_equal(rdma_get_send_comp(pair.client, &wc), 1);
	assert_string_equal(remote, "written");
	assert_string_equal(local, "ten");
	must(rdma_dereg_mr(mine));
	must(rdma_dereg_mr(writable));
	must(rdma_dereg_mr(readable));
}

static enum ibv_wc_status read_byte(struct rdma_cm_id *id, char *to, struct ibv_mr *mr,
				    const char *from, uint32_t rkey)
{
	struct ibv_wc wc = { 0 };

	must(rdma_post_read(id, NULL, to, 1, mr, 0, ptr_to_u64(from), rkey));
	assert_int_equal(rdma_get_send_comp(id, &wc), 1);
	return wc.status;
}

/* The region is the first object on the default PD, which may not have been allocated yet. */
static void a_relaxed_region_is_readable_to_its_page_end_until_the_flush(void **state)
{
	size_t page = sysconf(_SC_PAGESIZE);
	char *remote = aligned_alloc(page, page), local = 0;
	struct ibv_pd *pd = new_bound_id(RDMA_PS_TCP)->pd;
	struct ibv_mr *relaxed = ibv_reg_mr_relaxed(pd, remote, 10, IBV_ACCESS_REMOTE_READ);
	struct pair pair = connected_pair();
	struct ibv_mr *mine = rdma_reg_write(pair.client, &local, 1);
	enum ibv_wc_status status;
	uint32_t rkey;

	assert_non_null(relaxed);
	assert_non_null(mine);
	rkey = relaxed->rkey;
	remote[page - 1] = 'x';
	assert_int_equal(read_byte(pair.client, &local, mine, remote + page - 1, rkey),
			 IBV_WC_SUCCESS);
	assert_int_equal(local, 'x');
	must(ibv_dereg_mr_relaxed(relaxed));
	must(ibv_flush_relaxed_mr(pd));
	status = read_byte(pair.client, &local, mine, remote, rkey);
	/* iWARP ends the connection instead of answering. */
	assert_true(target.iwarp ? status != IBV_WC_SUCCESS : status == IBV_WC_REM_ACCESS_ERR);
	must(rdma_dereg_mr(mine));
	free(remote);
}

int test_queues(void)
{
	const struct CMUnitTest tests[] = {
		TEST(missing_cqs_are_made_and_go_with_the_qp),
		TEST(a_failed_creation_leaves_nothing_behind),
		TEST(a_pd_must_be_of_the_ids_context),
		TEST(the_short_attributes_are_touched_only_up_to_their_last_member),
		TEST(extended_attributes_count_only_if_their_bit_is_set),
		TEST(the_ids_srq_takes_its_receives),
		TEST(a_connection_reads_and_writes),
		TEST(a_relaxed_region_is_readable_to_its_page_end_until_the_flush),
	};

	return RUN_TESTS(tests);
}
