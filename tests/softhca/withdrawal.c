/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A key or a QP is withdrawn at a chosen system call of a copy that depends on it. */
#include <dlfcn.h>
#include <stdatomic.h>

#include "tests/softhca/support.h"

#define SHARE_KEY 7

/* Each trap springs once, in whichever thread makes the call. */
static atomic_bool stops_before_writing;
static struct pair *_Atomic loses_rights_after_writing;

static long (*real_syscall)(long number, ...);

static __attribute__((constructor)) void find_real_syscall(void)
{
	real_syscall = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
}

static int do_take_rights(void *args)
{
	return ibv_rereg_mr(*(struct ibv_mr **)args, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, 0);
}

static int rereg_result = -1;

/* The device copies through syscall(), and finds this one before the C library's. */
__attribute__((visibility("default"))) long trapped(long number, long a, long b, long c, long d,
						    long e, long f) __asm__("syscall");

__attribute__((used)) long trapped(long number, long a, long b, long c, long d, long e, long f)
{
	struct pair *p;
	long result;

	if (number == SYS_preadv && atomic_exchange(&stops_before_writing, false))
		raise(SIGSTOP);
	result = real_syscall(number, a, b, c, d, e, f);
	if (number == SYS_process_vm_writev &&
	    (p = atomic_exchange(&loses_rights_after_writing, NULL))) {
		rereg_result = CALL(p->b.host, do_take_rights, p->b.region.mr);
		scramble(&p->b, 0, p->b.size);
	}
	return result;
}

/* The key has the same value afterwards, and a large write is made in several parts. */
static void reregistration_between_the_parts_of_a_write_ends_it(struct pair *p)
{
	if (!direct_is_allowed(&p->b))
		skip_because("direct copies are not allowed here");
	ignore_events(p->b.host);
	loses_rights_after_writing = p;
	post_op(&p->a, IBV_WR_RDMA_WRITE, p->b.size);
	assert_completion(&p->a, IBV_WC_REM_ACCESS_ERR);
	assert_int_equal(rereg_result, 0);
	assert_untouched(&p->b);
}

struct offer {
	struct ibv_pd *pd;
	struct ibv_shpd shpd;
};

static int do_offer_and_set_trap(void *args)
{
	struct offer *offer = args;

	stops_before_writing = true;
	return ibv_alloc_shpd(offer->pd, SHARE_KEY, &offer->shpd) ? 0 : errno;
}

/* An end in this process, on the PD of end b's. */
static struct end *add_borrower(struct pair *p)
{
	struct offer offer = { .pd = p->b.host->pd };
	struct host *host = p->a.host;
	struct ibv_pd *own_pd = host->pd;
	struct end *borrower;

	skip_if_lacking(p->b.host, CALL(p->b.host, do_offer_and_set_trap, offer), ".");
	host->pd = own(host, KIND_PD, ibv_share_pd(host->context, &offer.shpd, SHARE_KEY));
	borrower = add_end(p, host);
	host->pd = own_pd;
	return borrower;
}

static void reset_calls_off_what_the_owner_of_shared_memory_has_begun(struct pair *p)
{
	struct end *borrower;
	struct work work;
	int status;

	if (p->opcode == IBV_WR_RDMA_WRITE && direct_is_allowed(&p->b))
		skip_because("the owner has no part in a direct copy");
	borrower = add_borrower(p);
	connect_ends(&p->a, borrower);
	work = work_for(&p->a, p->opcode, 100);
	aim_at(&work, p->b.addr, p->b.region.rkey);
	post(&p->a, &work);
	assert_int_equal(waitpid(p->b.host->pid, &status, WUNTRACED), p->b.host->pid);
	assert_true(WIFSTOPPED(status));

	bring_to(&p->a, IBV_QPS_RESET);
	bring_to(borrower, IBV_QPS_RESET);
	scramble(&p->b, 0, 100);
	continue_host(p->b.host);
	/* A command waits for the owner's engine to finish its step. */
	assert_state(&p->b, IBV_QPS_RESET);
	assert_untouched(&p->b);
}

static const struct test tests[] = {
	TEST(reregistration_between_the_parts_of_a_write_ends_it, RC | PROCESSES, .size = MIB),
	TEST(reset_calls_off_what_the_owner_of_shared_memory_has_begun, RC | PROCESSES,
	     .opcodes = WRITE | ADD, .unconnected = true),
};

int main(int argc, char **argv)
{
	return run_suite(tests, ARRAY_SIZE(tests), argc, argv);
}
