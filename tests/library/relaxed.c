/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Relaxed regions on mainline and the library's part of shared PDs, seen from the provider. */
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libibverbs/extended_abi.h"
#include "libibverbs/extensions.h"
#include "tests/library/mock.h"
#include "tests/library/scarcity.h"
#include "util/reason.h"

#define PAGES 8
#define MOST_WAITING 256

static struct ibv_context *context;
static struct ibv_pd *pd;
static size_t page;
static char *area;

static struct {
	atomic_int regions;
	int most_regions;
	int dereg_error;
	_Atomic size_t length;
	atomic_int access;
	uint32_t last_command;
} device;

static struct ibv_mr *reg_mr(struct ibv_pd *on, void *addr, size_t length, uint64_t iova,
			     int access)
{
	struct verbs_mr *vmr =
		device.regions < device.most_regions ? calloc(1, sizeof(*vmr)) : NULL;

	if (!vmr)
		return verbena_fail(ENOMEM);
	device.regions++;
	device.length = length;
	device.access = access;
	vmr->access = access;
	return &vmr->ibv_mr;
}

static int dereg_mr(struct verbs_mr *vmr)
{
	if (device.dereg_error)
		return device.dereg_error;
	device.regions--;
	free(vmr);
	return 0;
}

static struct ibv_pd *alloc_pd(struct ibv_context *on)
{
	struct ibv_pd *made = calloc(1, sizeof(*made));

	if (made)
		made->context = on;
	return made;
}

static struct ibv_pd *share_pd(struct ibv_context *on, uint32_t handle, uint64_t key)
{
	struct ibv_pd *made = alloc_pd(on);

	if (!made)
		verbena_set_why("no memory for a PD");
	return made;
}

static int dealloc_pd(struct ibv_pd *freed)
{
	if (freed == pd && device.regions)
		return EBUSY;
	free(freed);
	return 0;
}

static void unimport_pd(struct ibv_pd *view)
{
	free(view);
}

static int take_command(int fd, const void *command, size_t length)
{
	memcpy(&device.last_command, command, sizeof(device.last_command));
	return 0;
}

static bool yes(void)
{
	return true;
}

static int set_up(void **state)
{
	static const struct verbs_context_ops ops = {
		.alloc_pd = alloc_pd,
		.dealloc_pd = dealloc_pd,
		.unimport_pd = unimport_pd,
		.reg_mr = reg_mr,
		.dereg_mr = dereg_mr,
	};
	static const struct verbena_context_ops extensions = { .share_pd = share_pd };

	mock_backend.is_extended = NULL;
	mock_backend.write = take_command;
	mock_open(state);
	context = *state;
	verbs_set_ops(verbs_context_of(context), &ops);
	verbena_set_ops(verbs_context_of(context), &extensions, sizeof(extensions));
	memset(&device, 0, sizeof(device));
	device.most_regions = INT32_MAX;
	pd = ibv_alloc_pd(context);
	return 0;
}

static int tear_down(void **state)
{
	assert_int_equal(pd ? ibv_dealloc_pd(pd) : 0, 0);
	return mock_close(state);
}

static void come_and_go(struct ibv_pd *on, size_t length, int access)
{
	struct ibv_mr *mr = ibv_reg_mr_relaxed(on, area, length, access);

	assert_non_null(mr);
	assert_int_equal(ibv_dereg_mr_relaxed(mr), 0);
}

static void a_region_is_registered_to_the_end_of_its_last_page(void **state)
{
	struct ibv_mr *mr = ibv_reg_mr_relaxed(pd, area + 100, page, IBV_ACCESS_LOCAL_WRITE);

	assert_int_equal(device.length, 2 * page - 100);
	assert_int_equal(device.access, IBV_ACCESS_LOCAL_WRITE);
	assert_ptr_equal(mr->addr, area + 100);
	assert_int_equal(mr->length, page);
	assert_int_equal(ibv_dereg_mr_relaxed(mr), 0);
	come_and_go(pd, page, 0);
	assert_int_equal(device.length, page);
	assert_fails(ibv_reg_mr_relaxed(pd, area, SIZE_MAX - 5, 0), NULL, EINVAL, "address space");
	assert_fails(ibv_reg_mr_relaxed(pd, area, -ptr_to_u64(area) - 5, 0), NULL, EINVAL,
		     "address space");
}

static void regions_wait_for_their_own_pd_s_flush_and_are_not_used_again(void **state)
{
	struct ibv_pd *other = ibv_alloc_pd(context);

	come_and_go(pd, 1, 0);
	come_and_go(pd, 1, 0);
	come_and_go(other, 1, 0);
	assert_int_equal(device.regions, 3);
	assert_int_equal(ibv_flush_relaxed_mr(pd), 0);
	assert_int_equal(device.regions, 1);
	assert_int_equal(ibv_dealloc_pd(other), 0);
	assert_int_equal(device.regions, 0);
}

static void giving_up_an_imported_pd_flushes_it(void **state)
{
	struct ibv_pd *view = alloc_pd(context);

	come_and_go(view, 1, 0);
	assert_int_equal(device.regions, 1);
	ibv_unimport_pd(view);
	assert_int_equal(device.regions, 0);
}

static void the_number_that_wait_is_bounded(void **state)
{
	int most = 0;

	for (int i = 0; i < 3 * MOST_WAITING; i++) {
		come_and_go(pd, 0, 0); /* no bytes, so that only the number counts */
		most = max(most, device.regions);
	}
	assert_int_equal(most, MOST_WAITING);
}

static void those_that_wait_hold_a_quarter_of_the_locked_memory_at_most(void **state)
{
	struct rlimit before, small;

	getrlimit(RLIMIT_MEMLOCK, &before);
	small = (struct rlimit){ 8 * page, before.rlim_max };
	assert_int_equal(setrlimit(RLIMIT_MEMLOCK, &small), 0);
	come_and_go(pd, 3 * page, 0);
	assert_int_equal(device.regions, 0);
	for (int i = 0; i < 5; i++) {
		come_and_go(pd, 1, 0);
		assert_int_equal(device.regions, i % 2 + 1);
	}
	setrlimit(RLIMIT_MEMLOCK, &before);
}

static void a_full_device_gets_the_waiting_regions_back(void **state)
{
	struct ibv_mr *mr;

	device.most_regions = 1;
	come_and_go(pd, 1, 0);
	come_and_go(pd, 1, 0);
	mr = ibv_reg_mr(pd, area, 1, 0);
	assert_non_null(mr);
	assert_fails(ibv_reg_mr_relaxed(pd, area, 1, 0), NULL, ENOMEM, "reg_mr");
	assert_int_equal(ibv_dereg_mr(mr), 0);
}

static void a_failed_flush_says_so_and_forgets_nothing(void **state)
{
	come_and_go(pd, 1, 0);
	device.dereg_error = EIO;
	assert_refused(ibv_flush_relaxed_mr(pd), EIO, "dereg_mr");
	assert_refused(ibv_dealloc_pd(pd), EIO, "dereg_mr");
	device.dereg_error = 0;
	assert_int_equal(ibv_flush_relaxed_mr(pd), 0);
	assert_int_equal(device.regions, 0);
}

static void a_region_that_windows_may_hold_does_not_wait(void **state)
{
	struct ibv_mr *mr = ibv_reg_mr_relaxed(pd, area, 1, IBV_ACCESS_MW_BIND);

	device.dereg_error = EBUSY;
	assert_refused(ibv_dereg_mr_relaxed(mr), EBUSY, "dereg_mr");
	device.dereg_error = 0;
	assert_refused(ibv_dealloc_pd(pd), EBUSY, "dealloc_pd");
	assert_int_equal(ibv_dereg_mr_relaxed(mr), 0);
	assert_int_equal(device.regions, 0);
}

static void the_two_kinds_do_not_mix(void **state)
{
	struct ibv_mr *relaxed = ibv_reg_mr_relaxed(pd, area, 1, 0);
	struct ibv_mr *ordinary = ibv_reg_mr(pd, area, 1, 0);

	assert_refused(ibv_dereg_mr(relaxed), EINVAL, "use ibv_dereg_mr_relaxed");
	assert_refused(ibv_dereg_mr_relaxed(ordinary), EINVAL, "not relaxed");
	assert_fails(ibv_rereg_mr(relaxed, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, 1),
		     IBV_REREG_MR_ERR_INPUT, EINVAL, "relaxed");
	assert_fails(ibv_reg_mr(pd, area, 1, VERBENA_ACCESS_RELAXED), NULL, EINVAL, "no flag");
	assert_int_equal(ibv_dereg_mr_relaxed(relaxed), 0);
	assert_int_equal(ibv_dereg_mr(ordinary), 0);
}

static void fork_protection_ends_with_deregistration_and_only_once(void **state)
{
	struct ibv_mr *mr = ibv_reg_mr_relaxed(pd, area + 1, page, 0);

	assert_true(is_kept_from_children(area + page));
	assert_false(is_kept_from_children(area + 2 * page));
	assert_int_equal(ibv_dereg_mr_relaxed(mr), 0);
	assert_false(is_kept_from_children(area + page));
	mr = ibv_reg_mr(pd, area, 1, 0);
	assert_int_equal(ibv_flush_relaxed_mr(pd), 0);
	assert_true(is_kept_from_children(area));
	assert_int_equal(ibv_dereg_mr(mr), 0);
}

static void closing_the_context_flushes_except_in_a_child(void **state)
{
	pid_t child;
	int status;

	come_and_go(pd, 1, 0);
	child = fork();
	if (!child)
		_exit(ibv_close_device(context) || device.regions != 1);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
	mock_close(state);
	assert_int_equal(device.regions, 0);
	free(pd);
	pd = NULL;
	mock_open(state);
}

static void *churn(void *failures)
{
	for (int i = 0; i < 2000; i++) {
		struct ibv_mr *mr = ibv_reg_mr_relaxed(pd, area, 1, 0);

		if (!mr || ibv_dereg_mr_relaxed(mr) || (i % 100 == 99 && ibv_flush_relaxed_mr(pd)))
			++*(atomic_int *)failures;
	}
	return NULL;
}

static void threads_share_a_pd(void **state)
{
	atomic_int failures = 0;
	pthread_t threads[4];

	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		assert_int_equal(pthread_create(&threads[i], NULL, churn, &failures), 0);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		pthread_join(threads[i], NULL);
	assert_int_equal(failures, 0);
	assert_int_equal(device.regions, 0);
}

static void in_the_extended_dialect_the_device_does_the_waiting(void **state)
{
	mock_backend.is_extended = yes;
	come_and_go(pd, 100, 1);
	assert_int_equal(device.length, 100);
	assert_int_equal(device.access, 1 | VERBENA_ACCESS_RELAXED);
	assert_int_equal(device.regions, 0);
	assert_int_equal(ibv_dealloc_pd(pd), 0);
	assert_int_equal(device.last_command, EXTENDED_CMD_FLUSH_RELAXED_MR);
	pd = NULL;
}

static void sharing_on_mainline_points_to_importing(void **state)
{
	struct ibv_shpd shpd = { 7 };

	assert_fails(ibv_alloc_shpd(pd, 1, &shpd), NULL, EOPNOTSUPP, "ibv_import_pd");
	assert_fails(ibv_share_pd(context, &shpd, 1), NULL, EOPNOTSUPP, "ibv_import_pd");
	assert_non_null(strstr(verbena_why(), "mlx4 has not"));
	assert_int_equal(shpd.handle, 7);
	assert_false(verbena_pd_is_shared(pd));
}

static bool use_a_relaxed_region(void)
{
	struct ibv_pd *own = ibv_alloc_pd(context);
	struct ibv_mr *mr = own ? ibv_reg_mr_relaxed(own, area, 1, 0) : NULL;

	assert_int_equal(mr ? ibv_dereg_mr_relaxed(mr) : 0, 0);
	assert_int_equal(own ? ibv_dealloc_pd(own) : 0, 0);
	assert_int_equal(device.regions, 0);
	return mr;
}

static bool offer_and_share(void)
{
	struct ibv_pd *own = ibv_alloc_pd(context), *twin = NULL;
	struct ibv_shpd shpd;

	if (own && ibv_alloc_shpd(own, 1, &shpd))
		twin = ibv_share_pd(context, &shpd, 1);
	assert_true(!twin || (verbena_pd_is_shared(own) && verbena_pd_is_shared(twin)));
	assert_int_equal(twin ? ibv_dealloc_pd(twin) : 0, 0);
	assert_int_equal(own ? ibv_dealloc_pd(own) : 0, 0);
	return twin;
}

static void no_failed_allocation_leaks(void **state)
{
	assert_survives_scarcity(use_a_relaxed_region);
	mock_backend.is_extended = yes;
	assert_survives_scarcity(offer_and_share);
}

#define pd_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		pd_test(a_region_is_registered_to_the_end_of_its_last_page),
		pd_test(regions_wait_for_their_own_pd_s_flush_and_are_not_used_again),
		pd_test(giving_up_an_imported_pd_flushes_it),
		pd_test(the_number_that_wait_is_bounded),
		pd_test(those_that_wait_hold_a_quarter_of_the_locked_memory_at_most),
		pd_test(a_full_device_gets_the_waiting_regions_back),
		pd_test(a_failed_flush_says_so_and_forgets_nothing),
		pd_test(a_region_that_windows_may_hold_does_not_wait),
		pd_test(the_two_kinds_do_not_mix),
		pd_test(fork_protection_ends_with_deregistration_and_only_once),
		pd_test(closing_the_context_flushes_except_in_a_child),
		pd_test(threads_share_a_pd),
		pd_test(in_the_extended_dialect_the_device_does_the_waiting),
		pd_test(sharing_on_mainline_points_to_importing),
		pd_test(no_failed_allocation_leaks),
	};

	page = sysconf(_SC_PAGESIZE);
	area = mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	return ibv_fork_init() || cmocka_run_group_tests(tests, NULL, NULL);
}
