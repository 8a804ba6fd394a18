/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Registering memory: keys, addresses chosen by the user, and bad arguments. */
#include <sys/mman.h>
#include <unistd.h>

#include "tests/verbs/fixture/fixture.h"

enum {
	OFFSET = 4096 + 8,
	SPAN = 20000
};

static void region_records_what_was_registered(struct pair *p)
{
	struct ibv_mr *mr = add_region(&p->a, 3, 1001, FULL_ACCESS).mr;

	assert_ptr_equal(mr->addr, p->a.bytes + 3);
	assert_int_equal(mr->length, 1001);
	assert_ptr_equal(mr->pd, p->a.host->pd);
	assert_ptr_equal(mr->context, p->a.host->context);
}

static void keys_are_unique_across_the_device(struct pair *p)
{
	uint32_t keys[400];

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		keys[i] = add_region(i % 2 ? &p->a : &p->b, 0, 64, FULL_ACCESS).rkey;
		/* A ConnectX ends a scatter list with this key. */
		assert_int_not_equal(keys[i], 0x100);
		for (size_t j = 0; j < i; j++)
			assert_int_not_equal(keys[i], keys[j]);
	}
}

static void key_is_not_reissued_at_once(struct pair *p)
{
	uint32_t previous = p->a.region.rkey;

	for (int i = 0; i < 100; i++) {
		struct region region = add_region(&p->a, 0, 64, FULL_ACCESS);

		assert_int_not_equal(region.rkey, previous);
		previous = region.rkey;
		assert_int_equal(destroy(p->a.host, region.mr), 0);
	}
}

static void region_outlives_another_over_the_same_bytes(struct pair *p)
{
	assert_int_equal(destroy(p->b.host, add_region(&p->b, 0, SPAN, FULL_ACCESS).mr), 0);
	transfer(&p->a, p->opcode, SPAN);
}

/* An iova keeps the region's offset within its page. */
static uint64_t iova_of(const struct end *end, uint64_t base)
{
	return base + (end->addr + OFFSET) % (uint64_t)sysconf(_SC_PAGESIZE);
}

static void transfer_by_iova(struct pair *p, uint64_t base)
{
	uint64_t here = iova_of(&p->a, base), there = iova_of(&p->b, base);
	struct region near = add_region_at(&p->a, p->a.host->pd, OFFSET, SPAN, here, FULL_ACCESS);
	struct region far = add_region_at(&p->b, p->b.host->pd, OFFSET, SPAN, there, FULL_ACCESS);
	struct work work = work_for(&p->a, p->opcode, SPAN - 24), same;

	scramble(&p->a, 0, p->a.size);
	work.sge[0].addr += OFFSET + 8;
	aim_at(&work, p->b.addr + OFFSET + 24, far.rkey);
	same = work;
	work.sge[0] = (struct ibv_sge){ here + 8, length_of(&work), near.lkey };
	aim_at(&work, there + 24, far.rkey);
	if (p->opcode == IBV_WR_SEND)
		post_scatter(&p->b, &(struct ibv_sge){ there + 24, SPAN - 24, far.lkey }, 1);
	post(&p->a, &work);
	assert_done(&p->a, &same, OFFSET + 24);
}

static void region_is_addressed_by_its_iova(struct pair *p)
{
	transfer_by_iova(p, 0);
	transfer_by_iova(p, UINT64_C(0xffff800000000000));
	transfer_by_iova(p, UINT64_C(0xffff0000));
}

static void region_with_an_iova_does_not_answer_to_its_address(struct pair *p)
{
	struct work work = work_for(&p->a, p->opcode, 64);
	struct region far =
		add_region_at(&p->b, p->b.host->pd, OFFSET, SPAN, iova_of(&p->b, 0), FULL_ACCESS);

	ignore_events(p->b.host);
	aim_at(&work, p->b.addr + OFFSET, far.rkey);
	post(&p->a, &work);
	assert_completion(&p->a, IBV_WC_REM_ACCESS_ERR);
}

static void iova_at_another_offset_in_the_page_is_refused(struct pair *p)
{
	assert_not_made(p->a.host, ibv_reg_mr_iova(p->a.host->pd, p->a.bytes, 64, 8, 0), EINVAL,
			DEVICE, "iova|hca_va|offset");
}

static void remote_change_needs_local_write(struct pair *p)
{
	struct host *host = p->a.host;

	assert_not_made(host, ibv_reg_mr(host->pd, p->a.bytes, 64, IBV_ACCESS_REMOTE_WRITE), EINVAL,
			DEVICE, "local.write");
	assert_not_made(host, ibv_reg_mr(host->pd, p->a.bytes, 64, IBV_ACCESS_REMOTE_ATOMIC),
			EINVAL, DEVICE, "local.write");
}

static void unknown_access_flag_is_refused_unless_optional(struct pair *p)
{
	struct work work = work_for(&p->a, IBV_WR_RDMA_WRITE, 64);

	assert_not_made(p->a.host, ibv_reg_mr(p->a.host->pd, p->a.bytes, 64, 1 << 19), EINVAL,
			DEVICE, "access");
	aim_at(&work, p->b.addr,
	       add_region(&p->b, 0, 64, FULL_ACCESS | IBV_ACCESS_RELAXED_ORDERING).rkey);
	carry_out(&p->a, &work);
}

static void range_that_is_empty_or_wraps_is_refused(struct pair *p)
{
	struct host *host = p->a.host;

	assert_not_made(host, ibv_reg_mr(host->pd, p->a.bytes, 0, 0), EINVAL, DEVICE, "length");
	assert_not_made(host, ibv_reg_mr(host->pd, p->a.bytes, SIZE_MAX, 0), EINVAL, DEVICE,
			"length|wrap");
}

static void range_with_a_hole_is_refused(struct pair *p)
{
	size_t page = (size_t)sysconf(_SC_PAGESIZE);
	char *pages =
		mmap(NULL, 3 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert_true(pages != MAP_FAILED);
	displace_reason(p->a.host);
	assert_return_code(munmap(pages + page, page), errno);
	assert_null(ibv_reg_mr(p->a.host->pd, pages, 3 * page, IBV_ACCESS_LOCAL_WRITE));
	assert_int_equal(errno, EFAULT);
	munmap(pages, page);
	munmap(pages + 2 * page, page);
	assert_reason(p->a.host, DEVICE, "map");
}

static const char constant[] = "in a segment that cannot be written";

static void read_only_memory_cannot_be_registered_for_writing(struct pair *p)
{
	assert_not_made(p->a.host,
			ibv_reg_mr(p->a.host->pd, (void *)constant, sizeof(constant),
				   IBV_ACCESS_LOCAL_WRITE),
			EFAULT, DEVICE, "writ");
}

static void read_only_memory_can_be_sent(struct pair *p)
{
	struct ibv_mr *mr = own(p->a.host, KIND_MR,
				ibv_reg_mr(p->a.host->pd, (void *)constant, sizeof(constant), 0));
	struct work work = work_for(&p->a, IBV_WR_RDMA_WRITE, 0);

	work.sge[0] = (struct ibv_sge){ ptr_to_u64(constant), sizeof(constant), mr->lkey };
	post(&p->a, &work);
	assert_completion(&p->a, IBV_WC_SUCCESS);
	expect_bytes(&p->b, 0, constant, sizeof(constant));
}

static void reregistering_changes_the_rights_or_nothing(struct pair *p)
{
	struct ibv_mr *mr =
		add_region(&p->b, 0, SPAN, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ).mr;
	struct work work;
	int result, error;

	displace_reason(p->b.host);
	result = ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, FULL_ACCESS);
	error = result ? errno : 0;
	work = work_for(&p->a, result ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE, SPAN);
	aim_at(&work, p->b.addr, mr->rkey);
	carry_out(&p->a, &work);
	skip_if_unsupported(p->b.host, error, "re-?reg");
}

static const struct test tests[] = {
	TEST(region_records_what_was_registered, ONCE),
	TEST(keys_are_unique_across_the_device, RC),
	TEST(key_is_not_reissued_at_once, ONCE),
	TEST(region_outlives_another_over_the_same_bytes, RC, .opcodes = WRITE | READ),
	TEST(region_is_addressed_by_its_iova, CONNECTED, .opcodes = SEND | WRITE | READ | ADD),
	TEST(region_with_an_iova_does_not_answer_to_its_address, RC, .opcodes = WRITE | READ),
	TEST(iova_at_another_offset_in_the_page_is_refused, ONCE),
	TEST(remote_change_needs_local_write, ONCE),
	TEST(unknown_access_flag_is_refused_unless_optional, ONCE),
	TEST(range_that_is_empty_or_wraps_is_refused, ONCE),
	TEST(range_with_a_hole_is_refused, ONCE),
	TEST(read_only_memory_cannot_be_registered_for_writing, ONCE),
	TEST(read_only_memory_can_be_sent, RC),
	TEST(reregistering_changes_the_rights_or_nothing, ONCE),
};

int main(int argc, char **argv)
{
	return run_suite(tests, ARRAY_SIZE(tests), argc, argv);
}
