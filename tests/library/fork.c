/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Fork protection, judged by the kernel's flags on each page. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/library/mock.h"

#define PAGES 24
#define HUGE_PAGE ((size_t)2 << 20)

static size_t page;
static char *area;
static int provider_error;

static struct ibv_mr *reg_mr(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
			     int access)
{
	struct verbs_mr *vmr = provider_error ? NULL : calloc(1, sizeof(*vmr));

	errno = provider_error;
	if (!vmr)
		return NULL;
	vmr->access = access;
	return &vmr->ibv_mr;
}

static int rereg_mr(struct verbs_mr *vmr, int flags, struct ibv_pd *pd, void *addr, size_t length,
		    int access)
{
	return provider_error;
}

static int dereg_mr(struct verbs_mr *vmr)
{
	if (!provider_error)
		free(vmr);
	return provider_error;
}

static int set_up(void **state)
{
	static const struct verbs_context_ops ops = {
		.reg_mr = reg_mr,
		.rereg_mr = rereg_mr,
		.dereg_mr = dereg_mr,
	};

	mock_open(state);
	verbs_set_ops(verbs_context_of(*state), &ops);
	provider_error = 0;
	area = mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	return ibv_fork_init();
}

static int tear_down(void **state)
{
	munmap(area, PAGES * page);
	return mock_close(state);
}

/* An x for each of the first pages that a child would not get, and a dot for each that it would. */
static void assert_kept(const char *expected)
{
	char seen[PAGES + 1] = "";

	for (size_t i = 0; expected[i]; i++)
		seen[i] = is_kept_from_children(area + i * page) ? 'x' : '.';
	assert_string_equal(seen, expected);
}

static void assert_in_child(bool (*check)(void))
{
	pid_t child = fork();
	int status;

	if (!child)
		_exit(!check());
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

static bool only_the_second_page_is_missing(void)
{
	return msync(area, page, MS_ASYNC) == 0 && msync(area + page, page, MS_ASYNC) != 0;
}

static void a_child_does_not_get_registered_pages(void **state)
{
	struct ibv_pd pd = { .context = *state };
	struct ibv_mr *mr = ibv_reg_mr(&pd, area + page + 1, 1, 0);

	assert_int_equal(ibv_is_fork_initialized(), IBV_FORK_ENABLED);
	assert_in_child(only_the_second_page_is_missing);
	assert_int_equal(ibv_dereg_mr(mr), 0);
	assert_kept("...");
}

static void pages_follow_a_model_under_random_use(void **state)
{
	struct {
		size_t start, size;
	} held[12] = { 0 };
	int users[PAGES] = { 0 };

	/* The last rounds empty every slot. */
	for (size_t round = 0; round < 300 + ARRAY_SIZE(held); round++) {
		size_t slot = round < 300 ? random_below(ARRAY_SIZE(held)) : round - 300;
		int change = held[slot].size ? -1 : 1;
		char expected[PAGES + 1] = "";

		if (change > 0 && round >= 300)
			continue;
		if (change > 0) {
			held[slot].start = random_below(4 * (PAGES - 6)) * page / 4;
			held[slot].size = (1 + random_below(24)) * page / 4 - random_below(2);
		}
		assert_int_equal((change > 0 ? ibv_dontfork_range : ibv_dofork_range)(
					 area + held[slot].start, held[slot].size),
				 0);
		for (size_t i = held[slot].start / page;
		     i * page < held[slot].start + held[slot].size; i++)
			users[i] += change;
		if (change < 0)
			held[slot].size = 0;
		for (size_t i = 0; i < PAGES; i++)
			expected[i] = users[i] ? 'x' : '.';
		assert_kept(expected);
	}
}

static void a_range_with_a_hole_fails_and_changes_nothing(void **state)
{
	assert_int_equal(ibv_dontfork_range(area + page, page), 0);
	munmap(area + 3 * page, page);
	assert_fails(ibv_dontfork_range(area, 5 * page), -1, ENOMEM, "not all mapped");
	assert_fails(ibv_dontfork_range(area, SIZE_MAX), -1, EINVAL, "end of the address space");
	assert_kept(".x.");
	assert_false(is_kept_from_children(area + 4 * page));
	assert_int_equal(ibv_dofork_range(area + page, page), 0);
	assert_kept("...");
}

static void pages_mapped_anew_are_protected_anew(void **state)
{
	assert_int_equal(ibv_dontfork_range(area, page), 0);
	assert_ptr_equal(
		mmap(area, page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0), area);
	assert_int_equal(ibv_dontfork_range(area, page), 0);
	assert_kept("x.");
	munmap(area, page);
	assert_int_equal(ibv_dofork_range(area, page), 0);
	assert_int_equal(ibv_dofork_range(area, page), 0);
}

static void protection_follows_only_what_the_provider_did(void **state)
{
	struct ibv_pd pd = { .context = *state };
	struct ibv_mr *on_demand = ibv_reg_mr(&pd, area + page, page, IBV_ACCESS_ON_DEMAND);
	struct ibv_mr *mr = ibv_reg_mr(&pd, area, page, 0);

	provider_error = EBUSY;
	assert_fails(ibv_reg_mr(&pd, area, 3 * page, 0), NULL, EBUSY, "reg_mr");
	assert_int_equal(ibv_dereg_mr(mr), EBUSY);
	assert_kept("x..");
	provider_error = 0;
	assert_int_equal(ibv_dereg_mr(on_demand), 0);
	assert_int_equal(ibv_dereg_mr(mr), 0);
	assert_kept("...");
}

static void protection_moves_with_a_re_registration(void **state)
{
	const int move = IBV_REREG_MR_CHANGE_TRANSLATION;
	struct ibv_pd pd = { .context = *state };
	struct ibv_mr *mr = ibv_reg_mr(&pd, area, 2 * page, 0);

	assert_fails(ibv_rereg_mr(mr, move, NULL, NULL, page, 0), IBV_REREG_MR_ERR_INPUT, EINVAL,
		     "needs both");
	provider_error = EIO;
	assert_int_equal(ibv_rereg_mr(mr, move, NULL, area + page, 2 * page, 0),
			 IBV_REREG_MR_ERR_CMD);
	assert_kept("xx..");
	provider_error = 0;
	assert_int_equal(ibv_rereg_mr(mr, move, NULL, area + page, 2 * page, 0), 0);
	assert_ptr_equal(mr->addr, area + page);
	assert_kept(".xx.");
	assert_int_equal(
		ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, IBV_ACCESS_ON_DEMAND),
		0);
	assert_kept("....");
	assert_int_equal(ibv_dereg_mr(mr), 0);
}

/* Never touched, so no pages need to be reserved. */
static char *map_two_huge_pages(void)
{
	const int flags =
		MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB | MAP_NORESERVE | 21 << MAP_HUGE_SHIFT;
	char *huge = mmap(NULL, 2 * HUGE_PAGE, PROT_READ | PROT_WRITE, flags, -1, 0);

	if (huge == MAP_FAILED) {
		print_message("# the kernel has no 2 MiB pages\n");
		skip();
	}
	return huge;
}

static void part_of_a_huge_page_protects_all_of_it(void **state)
{
	char *huge = map_two_huge_pages();

	assert_int_equal(ibv_dontfork_range(huge + page, 10), 0);
	assert_true(is_kept_from_children(huge));
	assert_false(is_kept_from_children(huge + HUGE_PAGE));
	munmap(huge, 2 * HUGE_PAGE);
	assert_int_equal(ibv_dofork_range(huge + page, 10), 0);
}

static void a_huge_page_is_kept_until_its_last_user_leaves(void **state)
{
	char *huge = map_two_huge_pages();

	if (madvise(huge, HUGE_PAGE, MADV_DOFORK)) {
		print_message("# this kernel refuses MADV_DOFORK on huge pages\n");
		skip();
	}
	assert_int_equal(ibv_dontfork_range(huge + page, 10), 0);
	assert_int_equal(ibv_dontfork_range(huge + HUGE_PAGE - 1, 2), 0);
	assert_true(is_kept_from_children(huge + 2 * HUGE_PAGE - 1));
	assert_int_equal(ibv_dofork_range(huge + HUGE_PAGE - 1, 2), 0);
	assert_true(is_kept_from_children(huge));
	assert_false(is_kept_from_children(huge + HUGE_PAGE));
	assert_int_equal(ibv_dofork_range(huge + page, 10), 0);
	assert_false(is_kept_from_children(huge));
	munmap(huge, 2 * HUGE_PAGE);
}

static atomic_bool busy;

static void *take_both_locks(void *unused)
{
	while (busy) {
		ibv_free_device_list(ibv_get_device_list(NULL));
		for (int i = 0; i < 100; i++)
			if (ibv_dontfork_range(area, page) == 0)
				ibv_dofork_range(area, page);
	}
	return NULL;
}

static bool both_locks_are_free(void)
{
	alarm(20);
	return ibv_get_device_list(NULL) && ibv_dontfork_range(area + 2 * page, page) == 0;
}

static void a_child_does_not_inherit_another_thread_s_locks(void **state)
{
	const char *sanitizers = getenv("SANITIZERS");
	pthread_t thread;

	if (sanitizers && strcmp(sanitizers, "no") != 0) {
		print_message("a sanitizer's own locks can hang the child\n");
		skip();
	}
	busy = true;
	assert_int_equal(pthread_create(&thread, NULL, take_both_locks, NULL), 0);
	for (int i = 0; i < 50; i++)
		assert_in_child(both_locks_are_free);
	busy = false;
	pthread_join(thread, NULL);
}

static bool late_init_is_refused(void)
{
	return ibv_dontfork_range(&page, 1) == 0 && ibv_fork_init() == EINVAL &&
	       strstr(verbena_why(), "before any memory") &&
	       ibv_is_fork_initialized() == IBV_FORK_DISABLED;
}

static bool variable_turns_it_on(void)
{
	setenv("RDMAV_FORK_SAFE", "1", 1);
	ibv_free_device_list(ibv_get_device_list(NULL));
	return ibv_is_fork_initialized() == IBV_FORK_ENABLED;
}

static bool yes(void)
{
	return true;
}

static bool copying_kernel_needs_nothing(void)
{
	mock_backend.copies_on_fork = yes;
	return ibv_is_fork_initialized() == IBV_FORK_UNNEEDED && ibv_fork_init() == 0 &&
	       ibv_is_fork_initialized() == IBV_FORK_UNNEEDED;
}

/* Each of these needs a process that has not decided yet. */
static void the_choice_is_made_once_before_any_registration(void **state)
{
	assert_in_child(late_init_is_refused);
	assert_in_child(variable_turns_it_on);
	assert_in_child(copying_kernel_needs_nothing);
}

#define fork_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

/* The argument, if any, is a glob that chooses tests. */
int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_choice_is_made_once_before_any_registration),
		fork_test(a_child_does_not_get_registered_pages),
		fork_test(a_child_does_not_inherit_another_thread_s_locks),
		fork_test(pages_follow_a_model_under_random_use),
		fork_test(a_range_with_a_hole_fails_and_changes_nothing),
		fork_test(pages_mapped_anew_are_protected_anew),
		fork_test(protection_follows_only_what_the_provider_did),
		fork_test(protection_moves_with_a_re_registration),
		fork_test(part_of_a_huge_page_protects_all_of_it),
		fork_test(a_huge_page_is_kept_until_its_last_user_leaves),
	};

	page = sysconf(_SC_PAGESIZE);
	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
