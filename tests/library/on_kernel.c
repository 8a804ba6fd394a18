/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What only a real kernel can show: netlink discovery, and the descriptors that it gives. */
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

#define device_test(test) cmocka_unit_test_setup_teardown(test, open_named_device, close_device)

int main(void)
{
	const struct CMUnitTest tests[] = {
		device_test(discovery_agrees_with_the_device),
		device_test(every_descriptor_is_close_on_exec),
		device_test(the_gid_table_agrees_with_single_queries),
		device_test(port_speed_agrees_with_sysfs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
