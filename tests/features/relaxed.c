/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Relaxed memory regions. End a has them, and end b uses their keys. */
#include <sys/mman.h>
#include <unistd.h>

#include "tests/features/features.h"

static struct ibv_mr *add_relaxed(struct pair *p, size_t offset, size_t length, int access)
{
	return own(p->a.host, KIND_RELAXED_MR,
		   ibv_reg_mr_relaxed(p->a.host->pd, p->a.bytes + offset, length, access));
}

static void flush(struct pair *p)
{
	assert_int_equal(ibv_flush_relaxed_mr(p->a.host->pd), 0);
}

static void relaxed_region_serves_as_any_other(struct pair *p)
{
	struct ibv_mr *mr = add_relaxed(p, 0, 5000, FULL_ACCESS);

	assert_ptr_equal(mr->addr, p->a.bytes);
	assert_int_equal(mr->length, 5000);
	assert_ptr_equal(mr->pd, p->a.host->pd);
	assert_ptr_equal(mr->context, p->a.host->context);
	p->a.region = (struct region){ mr, mr->lkey, mr->rkey };
	transfer(&p->a, p->opcode, 5000);
	transfer(&p->b, p->opcode, 5000);
}

static void access_extends_to_the_end_of_the_last_page_and_no_further(struct pair *p)
{
	const size_t page = sysconf(_SC_PAGESIZE), start = 64;
	const size_t lengths[] = { 1, page - start, page - start + 1 };

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		uint32_t rkey = add_relaxed(p, start, lengths[i], FULL_ACCESS)->rkey;
		uint64_t end = p->a.addr + align_up(start + lengths[i], page);

		assert_reaches(&p->b, p->opcode, end - 8, rkey, 8);
		assert_barred(&p->b, p->opcode, end - 7, rkey, 8);
		assert_barred(&p->b, p->opcode, p->a.addr + start - 1, rkey, 8);
	}
}

static void rights_are_not_relaxed(struct pair *p)
{
	struct host *host = p->a.host;
	uint32_t rkey = add_relaxed(p, 0, 100, IBV_ACCESS_REMOTE_READ)->rkey;

	assert_reaches(&p->b, IBV_WR_RDMA_READ, p->a.addr, rkey, 100);
	assert_barred(&p->b, IBV_WR_RDMA_WRITE, p->a.addr, rkey, 100);
	assert_not_made(host,
			ibv_reg_mr_relaxed(host->pd, p->a.bytes, 100, IBV_ACCESS_REMOTE_WRITE),
			EINVAL, DEVICE, "local.write");
	assert_not_made(host, ibv_reg_mr_relaxed(host->pd, p->a.bytes, SIZE_MAX - 9, FULL_ACCESS),
			EINVAL, DEVICE, ".");
}

static void flush_kills_every_deregistered_key_and_no_other(struct pair *p)
{
	uint32_t kept = add_relaxed(p, 0, 100, FULL_ACCESS)->rkey, keys[6];

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		struct ibv_mr *mr = add_relaxed(p, 0, 100, FULL_ACCESS);

		keys[i] = mr->rkey;
		assert_reaches(&p->b, p->opcode, p->a.addr, keys[i], 100);
		assert_int_equal(destroy(p->a.host, mr), 0);
	}
	flush(p);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		assert_barred(&p->b, p->opcode, p->a.addr, keys[i], 100);
	assert_reaches(&p->b, p->opcode, p->a.addr, kept, 100);
	flush(p);
	transfer(&p->b, p->opcode, 100);
}

static void flush_makes_room_when_the_pool_is_full(struct pair *p)
{
	const size_t count = affordable(p->a.host, 6000);
	uint32_t last = 0;

	for (size_t i = 0; i < count; i++) {
		struct ibv_mr *mr = ibv_reg_mr_relaxed(p->a.host->pd, p->a.bytes, 100, FULL_ACCESS);

		if (mr) {
			own(p->a.host, KIND_RELAXED_MR, mr);
		} else {
			assert_int_equal(errno, EAGAIN);
			assert_reason(p->a.host, LIBRARY, "flush");
			flush(p);
			mr = add_relaxed(p, 0, 100, FULL_ACCESS);
		}
		last = mr->rkey;
		assert_int_equal(destroy(p->a.host, mr), 0);
	}
	flush(p);
	assert_barred(&p->b, IBV_WR_RDMA_WRITE, p->a.addr, last, 100);
}

static void new_region_at_an_old_address_reaches_the_new_pages(struct pair *p)
{
	const size_t page = sysconf(_SC_PAGESIZE);

	assert_int_equal(destroy(p->a.host, add_relaxed(p, 0, page, FULL_ACCESS)), 0);
	assert_ptr_equal(mmap(p->a.bytes, page, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
			 p->a.bytes);
	scramble(&p->a, 0, page);
	assert_reaches(&p->b, p->opcode, p->a.addr, add_relaxed(p, 0, page, FULL_ACCESS)->rkey,
		       page);
}

static void each_kind_of_region_has_its_own_deregistration(struct pair *p)
{
	struct ibv_mr *mr = add_relaxed(p, 0, 100, FULL_ACCESS);

	assert_refused(p->a.host, ibv_dereg_mr(mr), EINVAL, LIBRARY, "relaxed");
	assert_refused(p->a.host, ibv_dereg_mr_relaxed(p->a.region.mr), EINVAL, LIBRARY, "relaxed");
	flush(p);
	assert_reaches(&p->b, IBV_WR_RDMA_WRITE, p->a.addr, mr->rkey, 100);
	transfer(&p->b, IBV_WR_RDMA_WRITE, 100);
}

static void freeing_a_pd_flushes_it_first(struct pair *p)
{
	struct host *host = p->a.host;
	struct ibv_mr *live;

	host->pd = add_pd(host);
	live = add_relaxed(p, 0, 100, FULL_ACCESS);
	for (int i = 0; i < 3; i++)
		assert_int_equal(destroy(host, add_relaxed(p, 0, 100, FULL_ACCESS)), 0);
	assert_int_equal(destroy(host, host->pd), EBUSY);
	assert_int_equal(destroy(host, live), 0);
	assert_int_equal(destroy(host, host->pd), 0);
}

static const struct test tests[] = {
	TEST(relaxed_region_serves_as_any_other, RC | PROCESSES,
	     .opcodes = SEND | WRITE | READ | ADD),
	TEST(access_extends_to_the_end_of_the_last_page_and_no_further, RC | PROCESSES,
	     .opcodes = WRITE | READ, .size = 256 * KIB),
	TEST(rights_are_not_relaxed, RC | PROCESSES),
	TEST(flush_kills_every_deregistered_key_and_no_other, RC | LOOPBACK | PROCESSES,
	     .opcodes = WRITE | READ | ADD),
	TEST(flush_makes_room_when_the_pool_is_full, ONCE),
	TEST(new_region_at_an_old_address_reaches_the_new_pages, RC | PROCESSES,
	     .opcodes = WRITE | READ, .size = 64 * KIB),
	TEST(each_kind_of_region_has_its_own_deregistration, ONCE),
	TEST(freeing_a_pd_flushes_it_first, ONCE),
};

const struct group relaxed_group = GROUP("relaxed", tests);
