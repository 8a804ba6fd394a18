/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What happens to requests in flight when a key, a queue or a process is taken from under them. */
#include <sys/mman.h>

#include "tests/features/features.h"

enum {
	BURST = 12,
	ROUNDS = 5,
	LONG = 256 * 1024
};

/* The requests wait behind a send that has no receive, and then run without a call of @from's. */
static void start_burst(struct end *from, const struct work *work)
{
	struct work copy = *work;

	post_op(from, IBV_WR_SEND, 0);
	for (int i = 0; i < BURST; i++)
		post(from, &copy);
	post_receive(from->peer, 0, 0);
	assert_receive(from->peer, IBV_WC_SUCCESS);
}

/* Some succeed, perhaps all. Then one fails with @error, and the rest are flushed. */
static void assert_burst_ends(struct end *from, enum ibv_wc_status error)
{
	struct ibv_wc wc[1 + BURST];
	bool failed = false;

	ignore_events(from->peer->host);
	assert_int_equal(poll_for(from->host, from->send_cq, wc, 1 + BURST, PATIENCE_MS),
			 1 + BURST);
	for (size_t i = 0; i < ARRAY_SIZE(wc); i++) {
		assert_int_equal(wc[i].wr_id, send_id(from->sends_done++));
		if (failed || wc[i].status)
			assert_int_equal(wc[i].status, failed ? IBV_WC_WR_FLUSH_ERR : error);
		failed |= wc[i].status != IBV_WC_SUCCESS;
	}
}

/* End b writes through @door into end a's process, where @open makes a key and @close ends it. */
static void assert_closing_is_final(struct pair *p, struct end *door,
				    uint32_t (*open)(struct pair *p, struct end *door,
						     void **object),
				    void (*close)(struct pair *p, void *object))
{
	connect_ends(&p->b, door);
	for (int round = 0; round < ROUNDS; round++) {
		struct work work = work_for(&p->b, IBV_WR_RDMA_WRITE, LONG);
		void *object;

		aim_at(&work, door->addr, open(p, door, &object));
		start_burst(&p->b, &work);
		close(p, object);
		scramble(door, 0, LONG);
		assert_burst_ends(&p->b, IBV_WC_REM_ACCESS_ERR);
		assert_untouched(door);
		connect_again(door);
	}
}

static uint32_t open_region(struct pair *p, struct end *door, void **object)
{
	struct ibv_mr *mr = ibv_reg_mr(p->a.host->pd, door->bytes, LONG, FULL_ACCESS);

	*object = own(p->a.host, KIND_MR, mr);
	return mr->rkey;
}

static uint32_t open_relaxed(struct pair *p, struct end *door, void **object)
{
	struct ibv_mr *mr = ibv_reg_mr_relaxed(p->a.host->pd, door->bytes, LONG, FULL_ACCESS);

	*object = own(p->a.host, KIND_RELAXED_MR, mr);
	return mr->rkey;
}

static uint32_t open_window(struct pair *p, struct end *door, void **object, enum ibv_mw_type type)
{
	struct ibv_mw_bind_info info = {
		add_region(door, 0, LONG, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND).mr,
		door->addr, LONG, IBV_ACCESS_REMOTE_WRITE
	};

	*object = add_window(p->a.host, type);
	return bind_window(door, *object, info, IBV_WC_SUCCESS);
}

static uint32_t open_type_1(struct pair *p, struct end *door, void **object)
{
	return open_window(p, door, object, IBV_MW_TYPE_1);
}

static uint32_t open_type_2(struct pair *p, struct end *door, void **object)
{
	return open_window(p, door, object, IBV_MW_TYPE_2);
}

static void destroy_it(struct pair *p, void *object)
{
	assert_int_equal(destroy(p->a.host, object), 0);
}

static void destroy_and_flush(struct pair *p, void *object)
{
	destroy_it(p, object);
	assert_int_equal(ibv_flush_relaxed_mr(p->a.host->pd), 0);
}

static void take_rights(struct pair *p, void *object)
{
	assert_int_equal(ibv_rereg_mr(object, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, 0), 0);
}

static void invalidate(struct pair *p, void *object)
{
	struct work work = { .wr = { .opcode = IBV_WR_LOCAL_INV,
				     .send_flags = IBV_SEND_SIGNALED,
				     .invalidate_rkey = ((struct ibv_mw *)object)->rkey } };

	post(&p->a, &work);
	assert_completion(&p->a, IBV_WC_SUCCESS);
}

static void no_byte_changes_after_a_flush(struct pair *p)
{
	assert_closing_is_final(p, &p->a, open_relaxed, destroy_and_flush);
}

static void no_byte_changes_after_a_reregistration(struct pair *p)
{
	assert_closing_is_final(p, &p->a, open_region, take_rights);
}

static void no_byte_changes_after_a_window_is_freed(struct pair *p)
{
	assert_closing_is_final(p, &p->a, open_type_1, destroy_it);
}

static void no_byte_changes_after_an_invalidation(struct pair *p)
{
	assert_closing_is_final(p, &p->a, open_type_2, invalidate);
}

static void no_byte_changes_through_another_process_after_a_deregistration(struct pair *p)
{
	struct end *door = join_pd(p, p->spares[0], publish(p->a.host));

	trade_memory(door, &p->a);
	assert_closing_is_final(p, door, open_region, destroy_it);
}

static void requests_end_when_the_owner_of_the_remote_memory_is_killed(struct pair *p)
{
	struct end *borrower = add_borrower(p);
	struct work work = work_for(&p->a, p->opcode, LONG);

	start_burst(&p->a, &work);
	kill_host(p->b.host);
	assert_burst_ends(&p->a, IBV_WC_REM_ACCESS_ERR);
	accept_bytes(borrower, 0, LONG);
	accept_bytes(&p->a, 0, LONG);
}

static void requests_end_when_the_owner_of_the_local_memory_is_killed(struct pair *p)
{
	struct end *borrower = add_borrower(p);
	struct work work = work_for(borrower, p->opcode, LONG);

	start_burst(borrower, &work);
	kill_host(p->b.host);
	assert_burst_ends(borrower, IBV_WC_LOC_PROT_ERR);
	accept_bytes(borrower, 0, LONG);
	accept_bytes(&p->a, 0, LONG);
}

static void requests_end_when_their_srq_is_destroyed(struct pair *p)
{
	struct end *target = add_target(p, p->spares[0]);
	struct work work = work_to(p, target, p->opcode, LONG);

	ignore_events(p->b.host);
	start_burst(&p->a, &work);
	assert_int_equal(destroy(target->host, target->srq), 0);
	scramble(target, 0, LONG);
	assert_burst_ends(&p->a, IBV_WC_REM_INV_REQ_ERR);
	accept_bytes(&p->a, 0, LONG);
}

static void requests_end_when_the_process_of_their_srq_is_killed(struct pair *p)
{
	struct end *target = add_target(p, p->spares[0]);
	struct work work = work_to(p, target, p->opcode, LONG);

	ignore_events(p->b.host);
	start_burst(&p->a, &work);
	kill_host(target->host);
	assert_burst_ends(&p->a, IBV_WC_REM_INV_REQ_ERR);
	accept_bytes(target, 0, LONG);
	accept_bytes(&p->a, 0, LONG);
}

static int do_unmap(void *args)
{
	const struct ibv_sge *range = args;

	return mprotect(u64_to_ptr(range->addr), range->length, PROT_NONE);
}

static void borrowed_memory_that_is_no_longer_mapped_gives_error_completions(struct pair *p)
{
	struct end *borrower = add_borrower(p);
	struct ibv_sge range = sge_at(borrower, 0, LONG);
	struct work work = work_for(borrower, p->opcode, 100);

	assert_int_equal(CALL(p->b.host, do_unmap, range), 0);
	assert_barred(&p->a, p->opcode, borrower->addr, borrower->region.rkey, 100);
	assert_fails(borrower, &work, IBV_WC_LOC_PROT_ERR);
	accept_bytes(&p->a, 0, 8);
}

static void stopped_owner_of_memory_holds_up_only_the_requests_that_need_it(struct pair *p)
{
	struct end *borrower = add_borrower(p);
	struct end *near = add_end(p, p->a.host), *far = add_end(p, borrower->host);
	struct work incoming = work_for(&p->a, p->opcode, 100);

	connect_ends(near, far);
	if (p->opcode == IBV_WR_SEND)
		post_receive(borrower, 0, 100);
	stop_host(p->b.host);
	post(&p->a, &incoming);
	transfer(near, IBV_WR_SEND, 100);
	transfer(far, IBV_WR_SEND, 100);
	continue_host(p->b.host);
	assert_done(&p->a, &incoming, 0);
}

static void request_whose_own_memory_is_stopped_holds_up_no_other_qp(struct pair *p)
{
	struct end *borrower = add_borrower(p);
	struct end *near = add_end(p, p->a.host), *far = add_end(p, borrower->host);
	struct work outgoing = work_for(borrower, p->opcode, 100);

	connect_ends(near, far);
	stop_host(p->b.host);
	post(borrower, &outgoing);
	transfer(far, IBV_WR_SEND, 100);
	transfer(near, IBV_WR_SEND, 100);
	continue_host(p->b.host);
	assert_done(borrower, &outgoing, 0);
}

static void no_byte_changes_in_a_stopped_owner_after_the_qp_is_reset(struct pair *p)
{
	struct end *borrower = add_borrower(p);

	stop_host(p->b.host);
	post_op(&p->a, p->opcode, 100);
	settle();
	bring_to(borrower, IBV_QPS_RESET);
	bring_to(&p->a, IBV_QPS_RESET);
	p->a.sends_done = p->a.sends_posted;
	scramble(borrower, 0, 100);
	continue_host(p->b.host);
	settle();
	assert_untouched(borrower);
	connect_again(borrower);
	transfer(&p->a, p->opcode, 100);
}

/* Without direct copies, the first result waits for its owner, and the second request for it. */
static struct end *fetch_twice_for_a_stopped_owner(struct pair *p, struct work *work)
{
	struct end *borrower = add_borrower(p);

	*work = work_for(borrower, IBV_WR_RDMA_READ, 100);
	stop_host(p->b.host);
	post(borrower, work);
	post(borrower, work);
	settle();
	return borrower;
}

static void result_for_a_stopped_owner_lands_while_its_qp_drains(struct pair *p)
{
	struct work work;
	struct end *borrower = fetch_twice_for_a_stopped_owner(p, &work);

	bring_to(borrower, IBV_QPS_SQD);
	continue_host(p->b.host);
	await_drained(borrower);
	assert_completion(borrower, IBV_WC_SUCCESS);
	bring_to(borrower, IBV_QPS_RTS);
	assert_done(borrower, &work, 0);
	assert_idle(borrower);
}

static void result_for_a_stopped_owner_never_lands_after_its_qp_fails(struct pair *p)
{
	struct work work;
	struct end *borrower = fetch_twice_for_a_stopped_owner(p, &work);
	struct ibv_wc wc[2];

	bring_to(borrower, IBV_QPS_ERR);
	assert_int_equal(poll_for(borrower->host, borrower->send_cq, wc, 2, PATIENCE_MS), 2);
	for (size_t i = 0; i < ARRAY_SIZE(wc); i++) {
		assert_int_equal(wc[i].wr_id, send_id(borrower->sends_done++));
		assert_true(!wc[i].status || wc[i].status == IBV_WC_WR_FLUSH_ERR);
	}
	scramble(borrower, 0, 100);
	continue_host(p->b.host);
	assert_idle(borrower);
	assert_untouched(borrower);
	connect_again(borrower);
	transfer(borrower, IBV_WR_RDMA_READ, 100);
}

/* Each waits for the other to copy, in both directions at once. */
static void processes_that_use_each_others_memory_do_not_deadlock(struct pair *p)
{
	struct end *other = join_pd(p, p->spares[0], publish(p->b.host));
	struct end *ends[] = { &p->b, other };
	struct work works[ARRAY_SIZE(ends)];

	trade_memory(other, &p->b);
	connect_ends(other, &p->b);
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		works[i] = work_for(ends[i], p->opcode, LONG / 4);
		aim_at(&works[i], ends[i]->peer->addr + LONG / 2, ends[i]->peer->region.rkey);
	}
	for (size_t i = 0; i < BURST * ARRAY_SIZE(ends); i++)
		post(ends[i % 2], &works[i % 2]);
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		assert_completions(ends[i], BURST - 1, IBV_WC_SUCCESS);
		assert_done(ends[i], &works[i], 0);
	}
}

#define BIG PROCESSES, .size = LONG
#define APART BIG, .unconnected = true

static const struct test tests[] = {
	TEST(no_byte_changes_after_a_flush, RELIABLE | APART),
	TEST(no_byte_changes_after_a_reregistration, RC | APART),
	TEST(no_byte_changes_after_a_window_is_freed, RELIABLE | APART),
	TEST(no_byte_changes_after_an_invalidation, RC | APART),
	TEST(no_byte_changes_through_another_process_after_a_deregistration, RC | APART,
	     .spares = 1),
	TEST(requests_end_when_the_owner_of_the_remote_memory_is_killed, RC | APART, .spares = 1,
	     .opcodes = WRITE | READ),
	TEST(requests_end_when_the_owner_of_the_local_memory_is_killed, RC | APART, .spares = 1,
	     .opcodes = WRITE | READ),
	TEST(requests_end_when_their_srq_is_destroyed, XRC | BIG, .spares = 1,
	     .opcodes = WRITE | READ),
	TEST(requests_end_when_the_process_of_their_srq_is_killed, XRC | BIG, .spares = 1,
	     .opcodes = WRITE | READ),
	TEST(borrowed_memory_that_is_no_longer_mapped_gives_error_completions, RC | APART,
	     .spares = 1, .opcodes = WRITE | READ | ADD),
	TEST(stopped_owner_of_memory_holds_up_only_the_requests_that_need_it, RC | APART,
	     .spares = 1, .opcodes = SEND | WRITE | ADD),
	TEST(request_whose_own_memory_is_stopped_holds_up_no_other_qp, RC | APART, .spares = 1,
	     .opcodes = WRITE | READ | ADD),
	TEST(no_byte_changes_in_a_stopped_owner_after_the_qp_is_reset, RC | APART, .spares = 1,
	     .opcodes = WRITE),
	TEST(result_for_a_stopped_owner_lands_while_its_qp_drains, RC | APART, .spares = 1),
	TEST(result_for_a_stopped_owner_never_lands_after_its_qp_fails, RC | APART, .spares = 1),
	TEST(processes_that_use_each_others_memory_do_not_deadlock, RC | APART, .spares = 1,
	     .opcodes = WRITE | READ),
};

const struct group upset_group = GROUP("upsets", tests);
