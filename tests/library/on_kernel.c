/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What only a real kernel can show: netlink discovery, the descriptors that it gives, imports. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "libibverbs/driver.h"
#include "tests/library/support.h"

static int open_named_device(void **state)
{
	const char *name = getenv("VERBENA_TEST_DEVICE");
	struct ibv_device **list = ibv_get_device_list(NULL);

	for (struct ibv_device **device = list; name && device && *device; device++)
		if (strcmp((*device)->name, name) == 0)
			*state = ibv_open_device(*device);
	ibv_free_device_list(list);
	return *state ? 0 : -1;
}

static int close_device(void **state)
{
	return ibv_close_device(*state);
}

static void discovery_agrees_with_the_device(void **state)
{
	struct ibv_context *context = *state;
	struct ibv_device *device = context->device;
	struct ibv_device_attr attr;
	struct stat node;
	char text[32];

	assert_int_equal(ibv_query_device(context, &attr), 0);
	assert_int_equal(ibv_get_device_guid(device), attr.node_guid);
	assert_int_equal(fstat(context->cmd_fd, &node), 0);
	assert_int_equal(verbs_device_of(device)->sysfs->sysfs_cdev, node.st_rdev);
	assert_true(ibv_read_sysfs_file(device->ibdev_path, "node_type", text, sizeof(text)) > 0);
	assert_int_equal(device->node_type, strtol(text, NULL, 10));
	assert_true(ibv_get_device_index(device) >= 0); /* only netlink gives one */
}

static void every_descriptor_is_close_on_exec(void **state)
{
	struct ibv_context *context = *state;
	struct ibv_comp_channel *channel = ibv_create_comp_channel(context);

	assert_non_null(channel);
	assert_int_equal(fcntl(context->cmd_fd, F_GETFD), FD_CLOEXEC);
	assert_int_equal(fcntl(context->async_fd, F_GETFD), FD_CLOEXEC);
	assert_int_equal(fcntl(channel->fd, F_GETFD), FD_CLOEXEC);
	assert_int_equal(ibv_destroy_comp_channel(channel), 0);
}

static void the_gid_table_agrees_with_single_queries(void **state)
{
	struct ibv_gid_entry entries[256];
	ssize_t count = ibv_query_gid_table(*state, entries, ARRAY_SIZE(entries), 0);

	assert_true(count > 0);
	for (ssize_t i = 0; i < count; i++) {
		union ibv_gid gid;

		assert_int_equal(
			ibv_query_gid(*state, entries[i].port_num, entries[i].gid_index, &gid), 0);
		assert_memory_equal(&gid, &entries[i].gid, sizeof(gid));
	}
}

static void port_speed_agrees_with_sysfs(void **state)
{
	struct ibv_context *context = *state;
	uint64_t speed;
	char text[64];

	assert_true(ibv_read_sysfs_file(context->device->ibdev_path, "ports/1/rate", text,
					sizeof(text)) > 0);
	assert_int_equal(ibv_query_port_speed(context, 1, &speed), 0);
	assert_int_equal(speed, (uint64_t)(strtod(text, NULL) * 10));
}

/*
 * Few providers can import, and neither rxe's nor siw's. These operations stand in for theirs, so
 * that the library's half and the kernel's still meet.
 */
static void free_imported_context(struct ibv_context *context)
{
	struct verbs_context *vctx = verbs_context_of(context);

	verbs_uninit_context(vctx);
	free(vctx);
}

static struct verbs_context *import_context(struct ibv_device *device, int cmd_fd)
{
	static const struct verbs_context_ops ops = { .free_context = free_imported_context };
	struct verbs_context *vctx = _verbs_init_and_alloc_context(
		device, cmd_fd, sizeof(*vctx), NULL, verbs_device_of(device)->sysfs->driver_id);

	verbs_set_ops(vctx, &ops);
	return vctx;
}

static struct ibv_context *import(struct ibv_context *context)
{
	struct verbs_device *device = verbs_device_of(context->device);
	const struct verbs_device_ops *real = device->ops;
	struct verbs_device_ops importing = *real;
	struct ibv_context *imported;

	importing.import_context = import_context;
	device->ops = &importing;
	imported = ibv_import_device(fcntl(context->cmd_fd, F_DUPFD_CLOEXEC, 0));
	device->ops = real;
	assert_non_null(imported);
	return imported;
}

static void an_imported_context_has_events_of_its_own(void **state)
{
	struct ibv_context *context = *state, *imported = import(context);
	struct ibv_port_attr port;

	assert_ptr_equal(imported->device, context->device);
	assert_int_not_equal(imported->async_fd, context->async_fd);
	assert_int_equal(fcntl(imported->async_fd, F_GETFD), FD_CLOEXEC);
	assert_int_equal(ibv_close_device(imported), 0);
	assert_int_equal(ibv_query_port(context, 1, &port), 0);
}

static void an_imported_region_has_the_keys_of_the_original(void **state)
{
	static char bytes[5000];
	struct ibv_context *imported = import(*state);
	struct ibv_pd *pd = ibv_alloc_pd(*state);
	struct ibv_mr *mr = ibv_reg_mr(pd, bytes, sizeof(bytes),
				       IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ);
	struct ibv_pd imported_pd = { imported, pd->handle };
	struct verbs_mr twin;

	assert_non_null(mr);
	assert_int_equal(ibv_cmd_query_mr(&imported_pd, &twin, mr->handle), 0);
	assert_int_equal(twin.mr_type, IBV_MR_TYPE_IMPORTED_MR);
	assert_int_equal(twin.ibv_mr.lkey, mr->lkey);
	assert_int_equal(twin.ibv_mr.rkey, mr->rkey);
	assert_int_equal(twin.ibv_mr.length, sizeof(bytes));
	assert_int_equal(ibv_dereg_mr(mr), 0);
	assert_refused(ibv_cmd_query_mr(&imported_pd, &twin, twin.ibv_mr.handle), ENOENT,
		       "destroyed");
	assert_int_equal(ibv_dealloc_pd(pd), 0);
	assert_int_equal(ibv_close_device(imported), 0);
}

#define device_test(test) cmocka_unit_test_setup_teardown(test, open_named_device, close_device)

int main(void)
{
	const struct CMUnitTest tests[] = {
		device_test(discovery_agrees_with_the_device),
		device_test(every_descriptor_is_close_on_exec),
		device_test(the_gid_table_agrees_with_single_queries),
		device_test(port_speed_agrees_with_sysfs),
		device_test(an_imported_context_has_events_of_its_own),
		device_test(an_imported_region_has_the_keys_of_the_original),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
