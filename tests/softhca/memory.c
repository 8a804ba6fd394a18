/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Registered memory that goes away, by deregistration or munmap, also while it is being written. */
#include <stdatomic.h>

#include "tests/softhca/support.h"

#define ROUNDS 25
#define STREAM_SIZE (512 * KIB)

struct range {
	uint64_t address;
	size_t length;
	int protection; /* PROT_NONE stands for unmapped, without freeing the addresses for reuse */
};

static int map_anew(void *args)
{
	const struct range *range = args;

	return mmap(u64_to_ptr(range->address), range->length, range->protection,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED;
}

/* Memory of the end's process, apart from what the fixture checks. */
struct spare {
	struct ibv_pd *pd;
	struct ibv_mr *mr;
	struct range range;
	uint32_t key;
};

static int register_spare(void *args)
{
	struct spare *spare = args;
	void *start = mmap(NULL, spare->range.length, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	spare->mr = ibv_reg_mr(spare->pd, start, spare->range.length, FULL_ACCESS);
	if (!spare->mr)
		return errno;
	spare->range.address = ptr_to_u64(start);
	spare->key = spare->mr->rkey;
	return 0;
}

static struct spare add_spare(struct end *end, size_t length)
{
	struct spare spare = { .pd = end->host->pd, .range.length = length };

	assert_int_equal(CALL(end->host, register_spare, spare), 0);
	own(end->host, KIND_MR, spare.mr);
	return spare;
}

static void replace(struct end *end, struct spare *spare, int protection)
{
	spare->range.protection = protection;
	assert_int_equal(CALL(end->host, map_anew, spare->range), 0);
}

static void operation_on_an_unmapped_target_is_an_access_error(struct pair *p)
{
	struct spare spare = add_spare(&p->b, 8 * KIB);
	struct work work = work_for(&p->a, p->opcode, 8 * KIB);

	replace(&p->b, &spare, PROT_NONE);
	aim_at(&work, spare.range.address, spare.key);
	ignore_events(p->b.host);
	post(&p->a, &work);
	assert_completion(&p->a, IBV_WC_REM_ACCESS_ERR);
	assert_reason(p->a.host, DEVICE, "no longer mapped");
}

static void operation_with_unmapped_local_memory_is_a_protection_error(struct pair *p)
{
	struct spare spare = add_spare(&p->a, 8 * KIB);
	struct work work = work_for(&p->a, p->opcode, 8 * KIB);

	replace(&p->a, &spare, PROT_NONE);
	work.sge[0].addr = spare.range.address;
	work.sge[0].lkey = spare.key;
	post(&p->a, &work);
	assert_completion(&p->a, IBV_WC_LOC_PROT_ERR);
	assert_reason(p->a.host, DEVICE, "no longer mapped");
	if (is_one_of(p->opcode, ATOMICS))
		accept_bytes(&p->b, 0, 8);
}

static void send_to_the_unmapped_buffer_of_a_sleeping_process_does_not_kill_it(struct pair *p)
{
	struct spare spare = add_spare(&p->b, 8 * KIB);

	post_scatter(&p->b, &(struct ibv_sge){ spare.range.address, 64, spare.key }, 1);
	replace(&p->b, &spare, PROT_NONE);
	post_op(&p->a, IBV_WR_SEND, 64);
	assert_completion(&p->a, IBV_WC_REM_OP_ERR);
	assert_receive(&p->b, IBV_WC_LOC_PROT_ERR);
}

static void region_that_is_mapped_anew_reaches_the_new_pages(struct pair *p)
{
	static const uint8_t zeros[4 * KIB];
	struct spare spare = add_spare(&p->b, sizeof(zeros));
	struct work work = work_for(&p->a, IBV_WR_RDMA_WRITE, sizeof(zeros));

	aim_at(&work, spare.range.address, spare.key);
	post(&p->a, &work);
	assert_completion(&p->a, IBV_WC_SUCCESS);
	replace(&p->b, &spare, PROT_READ | PROT_WRITE);
	work.wr.opcode = IBV_WR_RDMA_READ;
	post(&p->a, &work);
	assert_completion(&p->a, IBV_WC_SUCCESS);
	expect_bytes(&p->a, 0, zeros, sizeof(zeros));
}

/* A thread of end b's process that repeats a request, with new bytes each time, until one fails. */
static struct stream {
	struct ibv_qp *qp;
	struct work work;
	pthread_t thread;
	enum ibv_wc_status status;
} stream;

static void *run_stream(void *unused)
{
	struct ibv_wc wc = { 0 };
	struct ibv_send_wr *bad;

	stream.work.wr.sg_list = stream.work.sge;
	for (int fill = 1; !wc.status; fill++) {
		memset(u64_to_ptr(stream.work.sge[0].addr), fill, stream.work.sge[0].length);
		if (ibv_post_send(stream.qp, &stream.work.wr, &bad))
			abort();
		while (!ibv_poll_cq(stream.qp->send_cq, 1, &wc))
			;
	}
	stream.status = wc.status;
	return NULL;
}

static int do_start_stream(void *args)
{
	stream = *(struct stream *)args;
	return pthread_create(&stream.thread, NULL, run_stream, NULL);
}

static int do_join_stream(void *unused)
{
	pthread_join(stream.thread, NULL);
	return (int)stream.status;
}

static void start_stream(struct pair *p, uint64_t address, uint32_t key, uint32_t length)
{
	struct stream setup = { .qp = p->b.qp, .work = work_for(&p->b, p->opcode, length) };
	const volatile uint8_t *first = u64_to_ptr(address);
	uint8_t before = *first;

	setup.work.wr.wr.atomic.compare_add = 1;
	aim_at(&setup.work, address, key);
	assert_int_equal(CALL(p->b.host, do_start_stream, setup), 0);
	for (uint64_t start = now_us(); *first == before;)
		assert_true(keep_waiting(start, PATIENCE_MS));
}

static void end_stream(struct pair *p, enum ibv_wc_status status)
{
	assert_int_equal(CALL(p->b.host, do_join_stream, status), status);
	accept_bytes(&p->b, 0, p->b.size);
	assert_untouched(&p->a);
	reconnect(p);
}

/* Every other time the writer is stopped, at whatever instruction it has reached. */
static void withdraw_under_a_stream(struct pair *p, bool by_reset)
{
	uint64_t seed = 7;

	ignore_events(p->a.host);
	p->b.attr.timeout = 6;
	p->b.attr.retry_cnt = 0;
	connect_pair(p);
	for (int round = 0; round < ROUNDS; round++) {
		struct region region = add_region(&p->a, 0, p->a.size, FULL_ACCESS);

		start_stream(p, p->a.addr, region.rkey, round % 3 ? STREAM_SIZE : 8);
		usleep(next_random(&seed) % 500);
		if (round % 2)
			stop_host(p->b.host);
		if (by_reset)
			bring_to(&p->a, IBV_QPS_RESET);
		else
			assert_int_equal(destroy(p->a.host, region.mr), 0);
		scramble(&p->a, 0, p->a.size);
		continue_host(p->b.host);
		p->b.attr.timeout = 6;
		p->b.attr.retry_cnt = 0;
		end_stream(p, by_reset ? IBV_WC_RETRY_EXC_ERR : IBV_WC_REM_ACCESS_ERR);
	}
}

static void no_byte_changes_after_deregistration(struct pair *p)
{
	withdraw_under_a_stream(p, false);
}

static void no_byte_changes_after_a_reset(struct pair *p)
{
	withdraw_under_a_stream(p, true);
}

static void unmapping_under_a_stream_kills_nobody(struct pair *p)
{
	ignore_events(p->a.host);
	for (int round = 0; round < ROUNDS; round++) {
		struct spare spare = add_spare(&p->a, STREAM_SIZE);

		start_stream(p, spare.range.address, spare.key, STREAM_SIZE);
		replace(&p->a, &spare, PROT_NONE);
		end_stream(p, IBV_WC_REM_ACCESS_ERR);
	}
}

struct watch {
	const struct end *end;
	uint32_t size;
	const uint8_t *message;
	atomic_bool started;
	bool whole;
};

/* As ib_write_lat and MPI do. It checks from the back, where a copy is likeliest to lag. */
static void *watch_last_byte(void *data)
{
	struct watch *watch = data;
	const volatile uint8_t *bytes = watch->end->bytes;
	uint32_t at = watch->size - 1;

	watch->started = true;
	while (bytes[at] != watch->message[at])
		cpu_relax();
	atomic_thread_fence(memory_order_acquire);
	while (at && bytes[at - 1] == watch->message[at - 1])
		at--;
	watch->whole = !at;
	return NULL;
}

static void last_byte_of_a_write_lands_last(struct pair *p)
{
	static const uint32_t sizes[] = { 9, 100, 4 * KIB + 3, 40 * KIB, 1100 * KIB };

	for (size_t i = 0; i < 10 * ARRAY_SIZE(sizes); i++) {
		struct watch watch = { &p->a, sizes[i % ARRAY_SIZE(sizes)], p->b.expected, false,
				       false };
		pthread_t thread;

		do
			scramble(&p->b, 0, watch.size);
		while (p->b.bytes[watch.size - 1] == p->a.bytes[watch.size - 1]);
		assert_int_equal(pthread_create(&thread, NULL, watch_last_byte, &watch), 0);
		while (!watch.started)
			sched_yield();
		post_op(&p->b, IBV_WR_RDMA_WRITE, watch.size);
		pthread_join(thread, NULL);
		assert_true(watch.whole);
		assert_completion(&p->b, IBV_WC_SUCCESS);
		assert_copied(&p->a, 0, &p->b, 0, watch.size);
	}
}

static const struct test tests[] = {
	TEST(operation_on_an_unmapped_target_is_an_access_error, RC,
	     .opcodes = WRITE | READ | ATOMICS),
	TEST(operation_with_unmapped_local_memory_is_a_protection_error, RC,
	     .opcodes = WRITE | READ | ADD),
	TEST(send_to_the_unmapped_buffer_of_a_sleeping_process_does_not_kill_it, RC | PROCESSES),
	TEST(region_that_is_mapped_anew_reaches_the_new_pages, RC),
	TEST(no_byte_changes_after_deregistration, RC | PROCESSES, .opcodes = WRITE | ADD,
	     .size = STREAM_SIZE, .unconnected = true),
	TEST(no_byte_changes_after_a_reset, RC | PROCESSES, .opcodes = WRITE, .size = STREAM_SIZE,
	     .unconnected = true),
	TEST(unmapping_under_a_stream_kills_nobody, RC | PROCESSES, .opcodes = WRITE | ADD,
	     .size = STREAM_SIZE),
	TEST(last_byte_of_a_write_lands_last, RC | PROCESSES, .size = 1100 * KIB),
};

int main(int argc, char **argv)
{
	return run_suite(tests, ARRAY_SIZE(tests), argc, argv);
}
