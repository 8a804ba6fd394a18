/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What may happen to a process while another keeps writing to it. */
#include <pthread.h>
#include <stdatomic.h>

#include "tests/softhca/support.h"

#define LARGE (1300 * KIB)
#define SHIFTS 61
#define ROUNDS 8

/* A thread of end b's process that repeats a request, from another offset each time. */
static struct stream {
	struct ibv_qp *qp;
	struct work work;
	unsigned int depth;
	pthread_t thread;
	atomic_bool stop;
	enum ibv_wc_status status; /* the first that was no success */
} stream;

static void *run_stream(void *unused)
{
	uint64_t start = stream.work.sge[0].addr, posted = 0, completed = 0;
	struct ibv_send_wr *bad;
	struct ibv_wc wc;

	stream.work.wr.sg_list = stream.work.sge;
	do {
		while (!stream.stop && !stream.status && posted - completed < stream.depth) {
			stream.work.sge[0].addr = start + posted % SHIFTS;
			stream.work.wr.wr_id = posted++;
			if (ibv_post_send(stream.qp, &stream.work.wr, &bad))
				abort();
		}
		if (ibv_poll_cq(stream.qp->send_cq, 1, &wc) != 1)
			continue;
		if (wc.wr_id != completed++)
			abort();
		stream.status = stream.status ? stream.status : wc.status;
	} while (completed < posted || (!stream.stop && !stream.status));
	return NULL;
}

static int do_start_stream(void *args)
{
	memcpy(&stream, args, sizeof(stream));
	return pthread_create(&stream.thread, NULL, run_stream, NULL);
}

static int do_end_stream(void *stop)
{
	stream.stop = *(bool *)stop;
	pthread_join(stream.thread, NULL);
	return (int)stream.status;
}

/* A target that polls is asked to help with a large copy. */
static void poll_in_vain(struct end *end)
{
	struct ibv_wc wc;

	assert_int_equal(ibv_poll_cq(end->send_cq, 1, &wc), 0);
}

static void await_change(struct end *end, const volatile uint8_t *byte)
{
	uint8_t before = *byte;

	for (uint64_t start = now_us(); *byte == before; poll_in_vain(end))
		assert_true(keep_waiting(start, PATIENCE_MS));
}

static void start_stream(struct end *from, uint64_t address, uint32_t key, uint32_t length,
			 unsigned int depth)
{
	struct stream setup = { .qp = from->qp,
				.work = work_for(from, IBV_WR_RDMA_WRITE, length),
				.depth = depth };

	aim_at(&setup.work, address, key);
	assert_int_equal(CALL(from->host, do_start_stream, setup), 0);
}

static enum ibv_wc_status end_stream(struct end *from, bool stop)
{
	return CALL(from->host, do_end_stream, stop);
}

/* How end a gives a key, and takes it back. */
struct grant {
	struct pair *pair;
	struct region region;
	struct ibv_mw *window;
	uint32_t rkey;
};

static void complete_locally(struct end *end, struct work *work)
{
	work->wr.num_sge = 0;
	post(end, work);
	assert_completion(end, IBV_WC_SUCCESS);
}

static void bind_type_1(struct grant *grant, size_t length)
{
	struct end *a = &grant->pair->a;
	struct ibv_mw_bind bind = { send_id(a->sends_posted++),
				    IBV_SEND_SIGNALED,
				    { grant->region.mr, a->addr, length,
				      IBV_ACCESS_REMOTE_WRITE } };

	assert_int_equal(ibv_bind_mw(a->qp, grant->window, &bind), 0);
	assert_completion(a, IBV_WC_SUCCESS);
	grant->rkey = grant->window->rkey;
}

static void open_window(struct grant *grant, enum ibv_mw_type type)
{
	struct end *a = &grant->pair->a;
	struct work work = work_for(a, IBV_WR_BIND_MW, 0);

	grant->window = own(a->host, KIND_MW, ibv_alloc_mw(a->host->pd, type));
	if (type == IBV_MW_TYPE_1) {
		bind_type_1(grant, a->size);
		return;
	}
	work.wr.bind_mw.mw = grant->window;
	work.wr.bind_mw.rkey = grant->rkey = ibv_inc_rkey(grant->window->rkey);
	work.wr.bind_mw.bind_info = (struct ibv_mw_bind_info){ grant->region.mr, a->addr, a->size,
							       IBV_ACCESS_REMOTE_WRITE };
	complete_locally(a, &work);
}

static void deregister(struct grant *grant)
{
	assert_int_equal(destroy(grant->pair->a.host, grant->region.mr), 0);
}

static void register_for_reading(struct grant *grant)
{
	assert_int_equal(ibv_rereg_mr(grant->region.mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0,
				      IBV_ACCESS_REMOTE_READ),
			 0);
}

static void invalidate(struct grant *grant)
{
	struct work work = work_for(&grant->pair->a, IBV_WR_LOCAL_INV, 0);

	work.wr.invalidate_rkey = grant->rkey;
	complete_locally(&grant->pair->a, &work);
}

/* Its CQE comes before the writer can fail the QP, since both need the same turn of the engine. */
static void unbind(struct grant *grant)
{
	bind_type_1(grant, 0);
}

static void free_window(struct grant *grant)
{
	assert_int_equal(destroy(grant->pair->a.host, grant->window), 0);
}

static void reset_qp(struct grant *grant)
{
	bring_to(&grant->pair->a, IBV_QPS_RESET);
}

static void fail_qp(struct grant *grant)
{
	bring_to(&grant->pair->a, IBV_QPS_ERR);
}

static void connect_anew(struct end *a, struct end *b)
{
	bring_to(a, IBV_QPS_RESET);
	bring_to(b, IBV_QPS_RESET);
	b->attr.timeout = 6;
	b->attr.retry_cnt = 0;
	bring_to(a, IBV_QPS_RTS);
	bring_to(b, IBV_QPS_RTS);
}

/* The rounds cover small and large writes, alone and queued, by a running or stopped writer. */
static void let_stream_run(struct pair *p, int round, uint64_t address, uint32_t key)
{
	uint64_t seed = round, start, delay = next_random(&seed) % 700;

	start_stream(&p->b, address, key, round & 1 ? LARGE : 8, round & 2 ? 4 : 1);
	await_change(&p->a, u64_to_ptr(address));
	for (start = now_us(); now_us() - start < delay;)
		poll_in_vain(&p->a);
	if (round & 4)
		stop_host(p->b.host);
}

/* Far quicker than scramble(), so that a copy which is still under way would come after it. */
static void overwrite(struct end *end, int value)
{
	for (size_t at = end->size; at; at -= 4 * KIB)
		memset(end->bytes + at - 4 * KIB, value, 4 * KIB);
	memset(end->expected, value, end->size);
}

static void withdraw(struct pair *p, enum ibv_mw_type window, void (*take_back)(struct grant *),
		     enum ibv_wc_status status)
{
	ignore_events(p->a.host);
	for (int round = 0; round < ROUNDS; round++) {
		struct grant grant = { .pair = p };

		connect_anew(&p->a, &p->b);
		grant.region = add_region(&p->a, 0, p->a.size, FULL_ACCESS | IBV_ACCESS_MW_BIND);
		grant.rkey = grant.region.rkey;
		if (window)
			open_window(&grant, window);
		let_stream_run(p, round, p->a.addr, grant.rkey);
		take_back(&grant);
		overwrite(&p->a, round);
		continue_host(p->b.host);
		assert_int_equal(end_stream(&p->b, false), status);
		assert_untouched(&p->a);
	}
}

static void no_byte_changes_after_deregistration(struct pair *p)
{
	withdraw(p, 0, deregister, IBV_WC_REM_ACCESS_ERR);
}

static void no_byte_changes_after_the_right_is_taken_away(struct pair *p)
{
	withdraw(p, 0, register_for_reading, IBV_WC_REM_ACCESS_ERR);
}

static void no_byte_changes_after_a_window_is_invalidated(struct pair *p)
{
	withdraw(p, IBV_MW_TYPE_2, invalidate, IBV_WC_REM_ACCESS_ERR);
}

static void no_byte_changes_after_a_window_is_unbound(struct pair *p)
{
	withdraw(p, IBV_MW_TYPE_1, unbind, IBV_WC_REM_ACCESS_ERR);
}

static void no_byte_changes_after_a_window_is_freed(struct pair *p)
{
	withdraw(p, IBV_MW_TYPE_2, free_window, IBV_WC_REM_ACCESS_ERR);
}

static void no_byte_changes_after_a_reset(struct pair *p)
{
	withdraw(p, 0, reset_qp, IBV_WC_RETRY_EXC_ERR);
}

static void no_byte_changes_after_the_qp_has_failed(struct pair *p)
{
	withdraw(p, 0, fail_qp, IBV_WC_RETRY_EXC_ERR);
}

struct sharing {
	struct ibv_context *context;
	struct ibv_shpd handle;
	struct ibv_pd *pd;
};

static int do_share_pd(void *args)
{
	struct sharing *sharing = args;

	sharing->pd = ibv_share_pd(sharing->context, &sharing->handle, 1);
	return 0;
}

/* The writes come to the QP of a third process, which shares end a's PD. */
static void no_byte_changes_after_deregistration_in_a_shared_pd(struct pair *p)
{
	struct host *third = p->spares[0];
	struct sharing sharing = { .context = third->context };
	struct end *responder;

	assert_non_null(ibv_alloc_shpd(p->a.host->pd, 1, &sharing.handle));
	CALL(third, do_share_pd, sharing);
	third->pd = own(third, KIND_PD, sharing.pd);
	responder = add_end(p, third);
	introduce(responder, &p->b);
	ignore_events(third);
	for (int round = 0; round < ROUNDS; round++) {
		struct region region = add_region(&p->a, 0, p->a.size, FULL_ACCESS);

		connect_anew(responder, &p->b);
		let_stream_run(p, round & 3, p->a.addr, region.rkey);
		if (round & 4)
			stop_host(third);
		assert_int_equal(destroy(p->a.host, region.mr), 0);
		overwrite(&p->a, round);
		continue_host(third);
		assert_int_equal(end_stream(&p->b, false), IBV_WC_REM_ACCESS_ERR);
		assert_untouched(&p->a);
	}
}

/* Its second half goes first in the later rounds, so that a copy fails in its middle. */
static void unmapping_kills_nobody(struct pair *p)
{
	ignore_events(p->a.host);
	for (int round = 0; round < ROUNDS; round++) {
		char *bytes = mmap(NULL, LARGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
				   -1, 0);
		struct ibv_mr *mr = ibv_reg_mr(p->a.host->pd, bytes, LARGE, FULL_ACCESS);
		size_t kept = (round & 3) == 1 ? MIB : 0;

		own(p->a.host, KIND_MR, mr);
		connect_anew(&p->a, &p->b);
		let_stream_run(p, round, ptr_to_u64(bytes), mr->rkey);
		/* The addresses stay taken, or the next mapping would get the writes. */
		assert_true(mmap(bytes + kept, LARGE - kept, PROT_NONE,
				 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED);
		continue_host(p->b.host);
		assert_int_equal(end_stream(&p->b, false), IBV_WC_REM_ACCESS_ERR);
		assert_int_equal(destroy(p->a.host, mr), 0);
		munmap(bytes, LARGE);
	}
}

/* The engine's thread is at work, and perhaps holds its lock, at the moment of each fork. */
static void children_that_exit_or_exec_harm_no_stream(struct pair *p)
{
	for (int round = 0; round < ROUNDS; round++) {
		int status;
		pid_t child;

		let_stream_run(p, round & 3, p->a.addr, p->a.region.rkey);
		fflush(NULL);
		child = fork();
		assert_return_code(child, errno);
		if (!child && round & 4)
			execlp("true", "true", NULL);
		if (!child)
			exit(EXIT_SUCCESS);
		assert_int_equal(waitpid(child, &status, 0), child);
		assert_int_equal(status, 0);
		await_change(&p->a, p->a.bytes);
		assert_int_equal(end_stream(&p->b, true), IBV_WC_SUCCESS);
	}
	transfer(&p->b, IBV_WR_RDMA_WRITE, LARGE);
	assert_return_code(access(state_path(), F_OK), errno);
}

#define UNDER_A_STREAM(test, ...) TEST(test, RC | PROCESSES, .size = LARGE + 4 * KIB, __VA_ARGS__)

static const struct test tests[] = {
	UNDER_A_STREAM(no_byte_changes_after_deregistration),
	UNDER_A_STREAM(no_byte_changes_after_the_right_is_taken_away),
	UNDER_A_STREAM(no_byte_changes_after_a_window_is_invalidated),
	UNDER_A_STREAM(no_byte_changes_after_a_window_is_unbound),
	UNDER_A_STREAM(no_byte_changes_after_a_window_is_freed),
	UNDER_A_STREAM(no_byte_changes_after_a_reset),
	UNDER_A_STREAM(no_byte_changes_after_the_qp_has_failed),
	UNDER_A_STREAM(no_byte_changes_after_deregistration_in_a_shared_pd, .spares = 1),
	UNDER_A_STREAM(unmapping_kills_nobody),
	UNDER_A_STREAM(children_that_exit_or_exec_harm_no_stream),
};

int main(int argc, char **argv)
{
	return run_suite(tests, ARRAY_SIZE(tests), argc, argv);
}
