/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The queues and doorbell records that the driver allocates in the extended dialect. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/driver/raw.h"
#include "tests/programs/random.h"

#define MANY_QPS 10000
#define LIVE_CQS 150

struct cq_reply {
	struct {
		uint32_t handle, cqe;
	} core;
	struct extended_create_cq_resp driver;
};

static struct cq_reply create_raw_cq(struct ibv_context *context, uint32_t cqe)
{
	struct ib_uverbs_create_cq request = { .cqe = cqe, .comp_channel = -1 };
	struct cq_reply reply;

	assert_int_equal(ASK(context, IB_USER_VERBS_CMD_CREATE_CQ, request, reply), 0);
	return reply;
}

static void destroy_raw_cq(struct ibv_context *context, const struct cq_reply *cq)
{
	uint64_t request[] = { 0, cq->core.handle, 0 }, reply;

	assert_int_equal(ASK(context, IB_USER_VERBS_CMD_DESTROY_CQ, request, reply), 0);
}

static struct stat file_of(const struct ibv_context *context)
{
	struct stat status;

	assert_return_code(fstat(context->cmd_fd, &status), errno);
	return status;
}

static uint64_t place_of(const struct extended_record *record)
{
	return record->map_offset + record->offset;
}

static uint32_t word_at(const struct ibv_context *context, uint64_t offset)
{
	uint32_t word;

	assert_int_equal(pread(context->cmd_fd, &word, sizeof(word), offset), sizeof(word));
	return word;
}

static void put_word(const struct ibv_context *context, uint64_t offset, uint32_t word)
{
	assert_int_equal(pwrite(context->cmd_fd, &word, sizeof(word), offset), sizeof(word));
}

static void cq_has_invalid_entries_and_records_apart(struct pair *p)
{
	struct ibv_context *context = p->a.host->context;
	struct cq_reply cq = create_raw_cq(context, 100);
	uint64_t consumer = place_of(&cq.driver.consumer_index), arm = place_of(&cq.driver.arm);

	assert_int_equal(cq.driver.buffer.revision, EXTENDED_QUEUE_REVISION);
	assert_int_equal(cq.driver.count, 128);
	assert_int_equal(cq.core.cqe, 127);
	for (uint64_t at = 28; at < 128 * UINT64_C(32); at += 32)
		assert_int_equal(word_at(context, cq.driver.buffer.map_offset + at), 0xcccccccc);
	assert_true(max(consumer, arm) - min(consumer, arm) > sizeof(uint32_t));
	destroy_raw_cq(context, &cq);
}

static void assert_shape(struct host *host, const struct ib_uverbs_create_qp *request,
			 struct extended_ring sq, struct extended_ring rq, uint32_t inline_size)
{
	struct {
		uint32_t handle, qpn, send_wr, recv_wr, send_sge, recv_sge, inline_size, reserved;
		struct extended_create_qp_resp driver;
	} reply;
	uint64_t destroy[3] = { 0 }, reported;

	assert_int_equal(ASK(host->context, IB_USER_VERBS_CMD_CREATE_QP, *request, reply), 0);
	assert_memory_equal(&reply.driver.sq, &sq, sizeof(sq));
	assert_memory_equal(&reply.driver.rq, &rq, sizeof(rq));
	assert_int_equal(reply.driver.sq_headroom, 2048 / sq.stride + 1);
	assert_int_equal(reply.send_wr, sq.count - reply.driver.sq_headroom);
	assert_int_equal(reply.recv_wr, rq.count);
	assert_int_equal(reply.inline_size, inline_size);
	assert_int_equal(!reply.driver.rq_record.map_length, !rq.count);
	assert_true(reply.driver.buffer.map_length >= sq.count * sq.stride + rq.count * rq.stride);
	destroy[1] = reply.handle;
	assert_int_equal(ASK(host->context, IB_USER_VERBS_CMD_DESTROY_QP, destroy, reported), 0);
}

static void qp_is_sized_from_its_capabilities(struct pair *p)
{
	static const struct {
		enum ibv_qp_type type;
		struct ibv_qp_cap cap;
		struct extended_ring sq, rq;
		uint32_t inline_size;
	} rows[] = {
		{ IBV_QPT_RC, { 0, 0, 0, 0, 0 }, { 0, 64, 64 }, { 4096, 1, 16 }, 28 },
		{ IBV_QPT_RC, { 32, 3, 2, 8, 28 }, { 512, 128, 64 }, { 0, 4, 128 }, 28 },
		{ IBV_QPT_UC, { 15, 1, 1, 1, 29 }, { 0, 32, 128 }, { 4096, 1, 16 }, 88 },
		{ IBV_QPT_UD, { 1, 1, 1, 1, 0 }, { 0, 32, 128 }, { 4096, 1, 16 }, 60 },
		{ IBV_QPT_RC, { 1, 1, 1, 1, 912 }, { 0, 4, 1024 }, { 4096, 1, 16 }, 912 },
		{ IBV_QPT_XRC_SEND, { 1, 9, 3, 9, 0 }, { 0, 32, 128 }, { 0, 0, 0 }, 88 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		assert_shape(p->a.host,
			     &(struct ib_uverbs_create_qp){
				     .pd_handle = p->a.host->pd->handle,
				     .send_cq_handle = p->a.send_cq->handle,
				     .recv_cq_handle = p->a.recv_cq->handle,
				     .max_send_wr = rows[i].cap.max_send_wr,
				     .max_recv_wr = rows[i].cap.max_recv_wr,
				     .max_send_sge = rows[i].cap.max_send_sge,
				     .max_recv_sge = rows[i].cap.max_recv_sge,
				     .max_inline_data = rows[i].cap.max_inline_data,
				     .qp_type = rows[i].type },
			     rows[i].sq, rows[i].rq, rows[i].inline_size);
}

static void driver_keeps_no_spare_slot_in_an_srq(struct pair *p)
{
	struct host *host = p->a.host;
	struct ib_uverbs_create_srq request = { .pd_handle = host->pd->handle,
						.max_wr = 16384,
						.max_sge = 1 };
	struct {
		uint32_t handle, max_wr, max_sge, srqn;
		struct extended_create_srq_resp driver;
	} reply;
	struct ib_uverbs_query_srq_resp state;
	uint64_t naming[3] = { 0 }, reported;

	assert_int_equal(host->device.max_srq_wr, 16383);
	assert_int_equal(ASK(host->context, IB_USER_VERBS_CMD_CREATE_SRQ, request, reply), 0);
	assert_int_equal(reply.max_wr, 16384);
	assert_int_equal(reply.driver.count, 16384);
	naming[1] = reply.handle;
	assert_int_equal(ASK(host->context, IB_USER_VERBS_CMD_QUERY_SRQ, naming, state), 0);
	assert_int_equal(state.max_wr, 16384);
	assert_int_equal(ASK(host->context, IB_USER_VERBS_CMD_DESTROY_SRQ, naming, reported), 0);
	request.max_wr++;
	assert_refused(host, ASK(host->context, IB_USER_VERBS_CMD_CREATE_SRQ, request, reply),
		       EINVAL, DEVICE, "max_wr is 16385.*16384");
}

/* Marks each part of the CQ with its handle, or checks that the marks are still there. */
static void mark(struct ibv_context *context, const struct cq_reply *cq, bool only_check)
{
	const struct extended_buffer *buffer = &cq->driver.buffer;
	const uint64_t places[] = { place_of(&cq->driver.consumer_index), place_of(&cq->driver.arm),
				    buffer->map_offset,
				    buffer->map_offset + buffer->map_length - 4 };

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		if (!only_check && i < 2)
			assert_int_equal(word_at(context, places[i]), 0);
		if (!only_check)
			put_word(context, places[i], cq->core.handle * 4 + i);
		assert_int_equal(word_at(context, places[i]), cq->core.handle * 4 + i);
	}
}

static void churn(struct ibv_context *context)
{
	struct cq_reply live[LIVE_CQS];
	uint64_t seed = 5;

	for (int i = 0; i < 10 * LIVE_CQS; i++) {
		struct cq_reply *cq =
			&live[i < LIVE_CQS ? i : (int)(next_random(&seed) % LIVE_CQS)];

		if (i >= LIVE_CQS) {
			mark(context, cq, true);
			destroy_raw_cq(context, cq);
		}
		*cq = create_raw_cq(context, 1 + next_random(&seed) % 300);
		mark(context, cq, false);
	}
	for (int i = 0; i < LIVE_CQS; i++) {
		mark(context, &live[i], true);
		destroy_raw_cq(context, &live[i]);
	}
}

static void space_is_never_shared_and_is_reused_and_given_back(struct pair *p)
{
	struct ibv_context *context = p->a.host->context;
	blkcnt_t blocks = file_of(context).st_blocks;
	off_t size;

	churn(context);
	assert_int_equal(file_of(context).st_blocks, blocks);
	size = file_of(context).st_size;
	churn(context);
	churn(context);
	assert_in_range(file_of(context).st_size, 0, size + size / 2);
	transfer(&p->a, IBV_WR_SEND, 64);
}

/* Those of the command descriptor's file, past the registers. */
static int count_queue_mappings(void)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char line[512];
	int count = 0;

	if (!maps)
		return -1;
	while (fgets(line, sizeof(line), maps))
		count += strstr(line, "memfd:verbena-uar") &&
			 strtoull(strchr(strchr(line, ' ') + 1, ' '), NULL, 16) >=
				 4UL * getpagesize();
	fclose(maps);
	return count;
}

static void many_qps_take_few_mappings(struct pair *p)
{
	struct ibv_qp_init_attr init = { .send_cq = p->a.send_cq,
					 .recv_cq = p->a.recv_cq,
					 .cap = { 1, 1, 1, 1, 0 },
					 .qp_type = IBV_QPT_RC };
	static struct ibv_qp *qps[MANY_QPS];
	int before = count_queue_mappings();

	for (int i = 0; i < MANY_QPS; i++) {
		qps[i] = ibv_create_qp(p->a.host->pd, &init);
		assert_non_null(qps[i]);
	}
	assert_in_range(count_queue_mappings(), before + 1, MANY_QPS / 4);
	for (int i = 0; i < MANY_QPS; i++)
		assert_int_equal(ibv_destroy_qp(qps[i]), 0);
	assert_int_equal(count_queue_mappings(), before);
}

static int build_batch(struct pair *p)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(p->a.qp);

	ibv_wr_start(qp);
	ibv_wr_send(qp);
	ibv_wr_abort(qp);
	ibv_wr_start(qp);
	ibv_wr_send(qp);
	ibv_wr_set_inline_data(qp, p->a.bytes, 1);
	ibv_wr_rdma_write(qp, p->b.region.rkey, p->b.addr);
	ibv_wr_set_sge(qp, p->a.region.lkey, p->a.addr, 8);
	return ibv_wr_complete(qp);
}

static int use_inherited_queues(struct pair *p)
{
	struct work work = work_for(&p->a, IBV_WR_SEND, 8);
	struct ibv_recv_wr receive = { 0 }, *bad_receive;
	struct ibv_send_wr *bad_send;
	struct ibv_wc wc;

	if (count_queue_mappings())
		return 1;
	if (ibv_post_send(p->a.qp, chain(&p->a, &work, 1), &bad_send) != EACCES ||
	    build_batch(p) != EACCES || ibv_post_recv(p->a.qp, &receive, &bad_receive) != EACCES ||
	    ibv_post_srq_recv(p->a.srq, &receive, &bad_receive) != EACCES ||
	    ibv_resize_cq(p->a.send_cq, 1000) != EACCES ||
	    ibv_req_notify_cq(p->a.send_cq, 0) != EACCES || !strstr(verbena_why(), "fork"))
		return 2;
	return ibv_poll_cq(p->a.send_cq, 1, &wc) ? 3 : 0;
}

static void child_has_no_queues_and_takes_no_completion(struct pair *p)
{
	struct work work = work_for(&p->a, IBV_WR_RDMA_WRITE, 8);

	assert_true(count_queue_mappings() > 0);
	post(&p->a, &work);
	assert_child_succeeds(p, use_inherited_queues, _exit);
	assert_done(&p->a, &work, 0);
	transfer(&p->a, IBV_WR_SEND, 64);
}

static const struct test tests[] = {
	TEST(cq_has_invalid_entries_and_records_apart, ONCE),
	TEST(qp_is_sized_from_its_capabilities, ONCE),
	TEST(driver_keeps_no_spare_slot_in_an_srq, ONCE),
	TEST(space_is_never_shared_and_is_reused_and_given_back, ONCE),
	TEST(many_qps_take_few_mappings, ONCE),
	TEST(child_has_no_queues_and_takes_no_completion, ONCE, .srq = true,
	     .send_ops = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_RDMA_WRITE),
};

int main(int argc, char **argv)
{
	return run_suite(tests, ARRAY_SIZE(tests), argc, argv);
}
