/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * One PD in three processes: its maker, and two that were given its handle and key. End a is a
 * client with a PD of its own.
 */
#include "tests/features/features.h"

enum {
	LONG = 300 * 1024 + 5
};

static void transfer_short_and_long(struct pair *p, struct end *from)
{
	transfer(from, p->opcode, 1);
	transfer(from, p->opcode, 100);
	transfer(from, p->opcode, p->type == IBV_QPT_UD ? 4096 : LONG);
}

static void request_through_one_process_lands_in_the_region_of_another(struct pair *p)
{
	add_borrower(p);
	transfer_short_and_long(p, &p->a);
}

static void request_may_have_its_local_memory_in_another_process(struct pair *p)
{
	transfer_short_and_long(p, add_borrower(p));
}

static void both_sides_may_use_the_memory_of_other_processes(struct pair *p)
{
	struct ibv_shpd shpd = publish(p->b.host);
	struct end *sender = join_pd(p, p->spares[0], shpd),
		   *receiver = join_pd(p, p->spares[1], shpd);

	trade_memory(sender, &p->b);
	trade_memory(receiver, join_pd(p, p->a.host, shpd));
	connect_ends(sender, receiver);
	transfer_short_and_long(p, sender);
}

/* The requester owns the memory that the responder's QP is asked for. */
static void request_may_come_back_to_the_requesters_own_memory(struct pair *p)
{
	struct end *borrower = join_pd(p, p->spares[0], publish(p->a.host));

	trade_memory(borrower, add_end(p, p->a.host));
	connect_ends(&p->a, borrower);
	transfer_short_and_long(p, &p->a);
	transfer_short_and_long(p, borrower);
}

static void one_list_may_span_three_processes(struct pair *p)
{
	struct ibv_shpd shpd = publish(p->b.host);
	struct end *ends[] = { join_pd(p, p->spares[0], shpd), &p->b,
			       join_pd(p, p->spares[1], shpd) };
	const uint32_t part = 5001;
	struct work work;

	connect_ends(&p->a, ends[0]);
	work = work_for(ends[0], IBV_WR_SEND, 0);
	work.wr.num_sge = ARRAY_SIZE(ends);
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++)
		work.sge[i] = sge_at(ends[i], 0, part);
	post_receive(&p->a, 0, length_of(&work));
	post(ends[0], &work);
	assert_completion(ends[0], IBV_WC_SUCCESS);
	assert_int_equal(assert_receive(&p->a, IBV_WC_SUCCESS).byte_len, length_of(&work));
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++)
		assert_copied(&p->a, i * part, ends[i], 0, part);

	scramble(&p->a, 0, length_of(&work));
	post_scatter(ends[0], work.sge, work.wr.num_sge);
	post_op(&p->a, IBV_WR_SEND, length_of(&work));
	assert_completion(&p->a, IBV_WC_SUCCESS);
	assert_receive(ends[0], IBV_WC_SUCCESS);
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++)
		assert_copied(ends[i], 0, &p->a, i * part, part);
}

static void requests_keep_their_order_wherever_their_memory_is(struct pair *p)
{
	struct end *borrower = join_pd(p, p->spares[0], publish(p->b.host));
	const int count = 14;

	connect_ends(&p->a, borrower);
	for (int i = 0; i < count; i++) {
		struct work work = work_for(borrower, IBV_WR_RDMA_WRITE, 0);

		/* Each is shorter than the one before, and so leaves that one's tail to be seen. */
		work.sge[0] = sge_at(i % 2 ? borrower : &p->b, i, (count - i) * KIB);
		post(borrower, &work);
	}
	assert_completions(borrower, count, IBV_WC_SUCCESS);
	for (int i = 0; i < count; i++) {
		size_t tail = (count - i - 1) * KIB;

		assert_copied(&p->a, tail, i % 2 ? borrower : &p->b, i + tail, KIB);
	}
}

static void atomics_through_different_processes_lose_no_update(struct pair *p)
{
	struct ibv_shpd shpd = publish(p->b.host);
	struct end *doors[] = { &p->b, join_pd(p, p->spares[0], shpd),
				join_pd(p, p->spares[1], shpd) };
	const int rounds = 10, burst = 16;

	store_word(&p->b, 0, 0);
	for (size_t i = 0; i < ARRAY_SIZE(doors); i++)
		connect_ends(add_end(p, p->a.host), doors[i]);
	for (int round = 0; round < rounds; round++) {
		for (size_t i = 0; i < burst * ARRAY_SIZE(doors); i++) {
			struct end *client = doors[i % ARRAY_SIZE(doors)]->peer;
			struct work work = work_for(client, IBV_WR_ATOMIC_FETCH_AND_ADD, 8);

			aim_at(&work, p->b.addr, p->b.region.rkey);
			work.wr.wr.atomic.compare_add = 1;
			post(client, &work);
		}
		for (size_t i = 0; i < ARRAY_SIZE(doors); i++) {
			assert_completions(doors[i]->peer, burst, IBV_WC_SUCCESS);
			accept_bytes(doors[i]->peer, 0, 8);
		}
	}
	assert_word(&p->b, 0, ARRAY_SIZE(doors) * rounds * burst);
}

/* The borrower's keys stand for nothing: for its peer, and for its own QP. */
static void assert_keys_are_dead(struct pair *p, struct end *borrower)
{
	struct work work = work_for(borrower, p->opcode, 100);

	assert_barred(&p->a, p->opcode, borrower->addr, borrower->region.rkey, 100);
	assert_fails(borrower, &work, IBV_WC_LOC_PROT_ERR);
	/* The word may have changed before its old value had nowhere to go. */
	if (is_one_of(p->opcode, ATOMICS))
		accept_bytes(&p->a, 0, 8);
}

static void region_of_a_process_that_has_not_joined_is_out_of_reach(struct pair *p)
{
	struct end *borrower = join_pd(p, p->spares[0], publish(p->b.host));

	trade_memory(borrower, add_end(p, p->spares[1]));
	connect_ends(&p->a, borrower);
	assert_keys_are_dead(p, borrower);
}

static void region_dies_for_all_when_it_is_deregistered(struct pair *p)
{
	struct end *borrower = add_borrower(p);

	transfer(&p->a, p->opcode, 100);
	transfer(borrower, p->opcode, 100);
	assert_int_equal(destroy(p->b.host, borrower->region.mr), 0);
	assert_keys_are_dead(p, borrower);
}

static void region_dies_with_its_process(struct pair *p)
{
	struct end *borrower = add_borrower(p);

	transfer(&p->a, p->opcode, 100);
	transfer(borrower, p->opcode, 100);
	kill_host(p->b.host);
	assert_keys_are_dead(p, borrower);
}

static void borrowed_region_keeps_its_bounds_and_rights(struct pair *p)
{
	struct end *borrower = join_pd(p, p->spares[0], publish(p->b.host));
	struct region readable = add_region(&p->b, 0, KIB, IBV_ACCESS_REMOTE_READ);
	struct work work;

	trade_memory(borrower, &p->b);
	connect_ends(&p->a, borrower);
	assert_reaches(&p->a, IBV_WR_RDMA_READ, borrower->addr, readable.rkey, KIB);
	assert_barred(&p->a, IBV_WR_RDMA_READ, borrower->addr, readable.rkey, KIB + 1);
	assert_barred(&p->a, IBV_WR_RDMA_WRITE, borrower->addr, readable.rkey, 8);
	work = work_for(borrower, IBV_WR_RDMA_READ, 8);
	work.sge[0].lkey = readable.lkey;
	assert_fails(borrower, &work, IBV_WC_LOC_PROT_ERR);
}

static void window_may_lie_over_a_region_that_another_process_serves(struct pair *p)
{
	struct end *door = join_pd(p, p->spares[0], publish(p->a.host));
	struct ibv_mw_bind_info info = {
		add_region(&p->a, 0, KIB, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND).mr,
		p->a.addr, 100, IBV_ACCESS_REMOTE_WRITE
	};
	uint32_t rkey;

	connect_ends(&p->a, &p->a);
	rkey = bind_window(&p->a, add_window(p->a.host, IBV_MW_TYPE_1), info, IBV_WC_SUCCESS);
	trade_memory(door, &p->a);
	connect_ends(&p->b, door);
	assert_reaches(&p->b, IBV_WR_RDMA_WRITE, door->addr, rkey, 100);
	assert_barred(&p->b, IBV_WR_RDMA_WRITE, door->addr, rkey, 101);
}

static int do_flush(void *args)
{
	return ibv_flush_relaxed_mr(*(struct ibv_pd **)args);
}

static void flush_through_one_instance_covers_the_relaxed_regions_of_all(struct pair *p)
{
	struct end *door = join_pd(p, p->spares[0], publish(p->a.host));
	struct ibv_mr *mr = own(p->a.host, KIND_RELAXED_MR,
				ibv_reg_mr_relaxed(p->a.host->pd, p->a.bytes, 100, FULL_ACCESS));
	uint32_t rkey = mr->rkey;

	trade_memory(door, &p->a);
	connect_ends(&p->b, door);
	assert_reaches(&p->b, IBV_WR_RDMA_WRITE, door->addr, rkey, 100);
	assert_int_equal(destroy(p->a.host, mr), 0);
	assert_int_equal(CALL(door->host, do_flush, door->host->pd), 0);
	assert_barred(&p->b, IBV_WR_RDMA_WRITE, door->addr, rkey, 100);
}

static void pd_outlives_its_creator(struct pair *p)
{
	struct ibv_shpd shpd = publish(p->b.host);
	struct end *heir = join_pd(p, p->spares[0], shpd), *late;

	kill_host(p->b.host);
	late = join_pd(p, p->spares[1], shpd);
	trade_memory(late, heir);
	connect_ends(&p->a, late);
	transfer(&p->a, IBV_WR_RDMA_WRITE, 100);
	transfer(late, IBV_WR_SEND, 100);
}

#define APART PROCESSES, .unconnected = true
#define EVERY_REQUEST .opcodes = SEND | WRITES | READ | ATOMICS, .size = 320 * KIB
#define ONE_SIDED .opcodes = WRITE | READ | ADD

static const struct test tests[] = {
	TEST(request_through_one_process_lands_in_the_region_of_another, ANY_QP | XRC | APART,
	     EVERY_REQUEST, .spares = 1),
	TEST(request_through_one_process_lands_in_the_region_of_another, RC | APART,
	     .size = 320 * KIB, .spares = 1, .srq = true),
	TEST(request_may_have_its_local_memory_in_another_process, ANY_QP | XRC | APART,
	     EVERY_REQUEST, .spares = 1),
	TEST(both_sides_may_use_the_memory_of_other_processes, RC | APART, EVERY_REQUEST,
	     .spares = 2),
	TEST(request_may_come_back_to_the_requesters_own_memory, RC | APART, EVERY_REQUEST,
	     .spares = 1),
	TEST(one_list_may_span_three_processes, RC | APART, .spares = 2, .sge = 3),
	TEST(requests_keep_their_order_wherever_their_memory_is, RC | APART, .spares = 1),
	TEST(atomics_through_different_processes_lose_no_update, RC | APART, .spares = 2),
	TEST(region_of_a_process_that_has_not_joined_is_out_of_reach, RC | APART, ONE_SIDED,
	     .spares = 2),
	TEST(region_dies_for_all_when_it_is_deregistered, RC | APART, ONE_SIDED, .spares = 1),
	TEST(region_dies_with_its_process, RC | APART, ONE_SIDED, .spares = 1),
	TEST(borrowed_region_keeps_its_bounds_and_rights, RC | APART, .spares = 1),
	TEST(window_may_lie_over_a_region_that_another_process_serves, RC | APART, .spares = 1),
	TEST(flush_through_one_instance_covers_the_relaxed_regions_of_all, RC | APART, .spares = 1),
	TEST(pd_outlives_its_creator, RC | APART, .spares = 2),
};

const struct group shared_pd_group = GROUP("shared-pd", tests);
