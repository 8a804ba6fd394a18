/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Re-registration. End a has the region, and end b uses its key. */
#include "tests/features/features.h"

enum {
	SPAN = 1024,
	ELSEWHERE = 8192 + 24
};

/* Used once, in case anything remembers. */
static struct ibv_mr *add_used_region(struct pair *p)
{
	struct ibv_mr *mr = add_region(&p->a, 0, SPAN, FULL_ACCESS).mr;

	assert_reaches(&p->b, p->opcode, p->a.addr, mr->rkey, SPAN);
	return mr;
}

static void region_may_move(struct pair *p)
{
	struct ibv_mr *mr = add_used_region(p);
	uint8_t *there = p->a.bytes + ELSEWHERE;
	struct work work;

	assert_int_equal(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, there, 2 * KIB, 0),
			 0);
	assert_ptr_equal(mr->addr, there);
	assert_int_equal(mr->length, 2 * KIB);
	assert_reaches(&p->b, p->opcode, p->a.addr + ELSEWHERE, mr->rkey, 2 * KIB);
	assert_barred(&p->b, p->opcode, p->a.addr, mr->rkey, 8);
	assert_barred(&p->b, p->opcode, p->a.addr + ELSEWHERE + 2 * KIB, mr->rkey, 8);

	work = work_for(&p->a, p->opcode, 8);
	work.sge[0] = (struct ibv_sge){ p->a.addr + ELSEWHERE, 8, mr->lkey };
	carry_out(&p->a, &work);
}

static void region_may_lose_its_rights_and_get_them_back(struct pair *p)
{
	struct ibv_mr *mr = add_used_region(p);

	assert_int_equal(
		ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, IBV_ACCESS_LOCAL_WRITE),
		0);
	assert_barred(&p->b, p->opcode, p->a.addr, mr->rkey, SPAN);
	assert_int_equal(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, FULL_ACCESS),
			 0);
	assert_reaches(&p->b, p->opcode, p->a.addr, mr->rkey, SPAN);
}

static void region_may_change_its_pd(struct pair *p)
{
	struct host *host = p->a.host;
	struct ibv_mr *mr = add_used_region(p);
	struct ibv_pd *other = add_pd(host);

	assert_int_equal(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_PD, other, NULL, 0, 0), 0);
	assert_ptr_equal(mr->pd, other);
	assert_barred(&p->b, p->opcode, p->a.addr, mr->rkey, SPAN);
	assert_refused(host, destroy(host, other), EBUSY, DEVICE, ".");
	assert_int_equal(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_PD, host->pd, NULL, 0, 0), 0);
	assert_int_equal(destroy(host, other), 0);
	assert_reaches(&p->b, p->opcode, p->a.addr, mr->rkey, SPAN);
}

static void all_three_may_change_at_once(struct pair *p)
{
	struct ibv_mr *mr = add_region_at(&p->a, add_pd(p->a.host), 0, 8, p->a.addr, 0).mr;

	assert_int_equal(ibv_rereg_mr(mr, IBV_REREG_MR_FLAGS_SUPPORTED, p->a.host->pd,
				      p->a.bytes + ELSEWHERE, SPAN, FULL_ACCESS),
			 0);
	assert_reaches(&p->b, p->opcode, p->a.addr + ELSEWHERE, mr->rkey, SPAN);
}

static void bad_input_leaves_the_region_as_it_was(struct pair *p)
{
	struct ibv_mr *mr = add_used_region(p);

	assert_int_equal(ibv_rereg_mr(mr, 1 << 7, NULL, NULL, 0, 0), IBV_REREG_MR_ERR_INPUT);
	assert_int_equal(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, p->a.bytes, 0, 0),
			 IBV_REREG_MR_ERR_INPUT);
	assert_reaches(&p->b, p->opcode, p->a.addr, mr->rkey, SPAN);
}

/* After IBV_REREG_MR_ERR_CMD only deregistration is promised, and the fixture does that. */
static void assert_command_refused(struct pair *p, int result, int error, const char *words)
{
	check_refusal(p->a.host, "ibv_rereg_mr", errno, error, DEVICE, words);
	assert_int_equal(result, IBV_REREG_MR_ERR_CMD);
}

static void remote_write_still_needs_local_write(struct pair *p)
{
	struct ibv_mr *mr = add_used_region(p);

	assert_command_refused(p,
			       ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0,
					    IBV_ACCESS_REMOTE_WRITE),
			       EINVAL, "local.write");
}

static void region_cannot_move_to_unmapped_memory(struct pair *p)
{
	struct ibv_mr *mr = add_used_region(p);

	/* In this process, nothing can be touched where the child has its memory. */
	assert_command_refused(p,
			       ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL,
					    u64_to_ptr(p->b.addr), SPAN, 0),
			       EFAULT, "map|access|writ");
}

static const struct test tests[] = {
	TEST(region_may_move, RC | LOOPBACK | PROCESSES, .opcodes = WRITE | READ | ADD),
	TEST(region_may_lose_its_rights_and_get_them_back, RC | PROCESSES,
	     .opcodes = WRITE | READ | ADD),
	TEST(region_may_change_its_pd, RC | PROCESSES, .opcodes = WRITE | READ),
	TEST(all_three_may_change_at_once, RC | PROCESSES, .opcodes = WRITE),
	TEST(bad_input_leaves_the_region_as_it_was, ONCE, .opcodes = WRITE),
	TEST(remote_write_still_needs_local_write, ONCE, .opcodes = WRITE),
	TEST(region_cannot_move_to_unmapped_memory, RC | PROCESSES, .opcodes = WRITE),
};

const struct group region_group = GROUP("regions", tests);
