/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The mock backend and provider. */
#include "tests/library/mock.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct ibv_port_attr mock_port;
int mock_open_descriptors;
static int events[2];

static int sysfs_root(const char **path)
{
	*path = TREE;
	return 0;
}

static int open_node(const char *node, dev_t number)
{
	mock_open_descriptors++;
	return open("/dev/null", O_RDWR | O_CLOEXEC);
}

static void close_descriptor(int fd)
{
	mock_open_descriptors--;
	assert_int_equal(close(fd), 0);
}

static int no_ioctl(int fd, struct ib_uverbs_ioctl_hdr *method)
{
	return -ENOTTY;
}

static int read_event(int fd, void *event, size_t length)
{
	return read(fd, event, length) < 0 ? -errno : 0;
}

struct verbena_backend mock_backend = {
	.sysfs_root = sysfs_root,
	.open = open_node,
	.close = close_descriptor,
	.ioctl = no_ioctl,
	.read_event = read_event,
	.bare_errors = true,
	.importable = true,
};

/* The program's definition takes the place of the library's. */
int verbena_get_backend(const struct verbena_backend **backend)
{
	*backend = &mock_backend;
	return 0;
}

static int query_device(struct ibv_context *context, const struct ibv_query_device_ex_input *input,
			struct ibv_device_attr_ex *attr, size_t size)
{
	memset(attr, 0, size);
	attr->orig_attr.phys_port_cnt = 1;
	return 0;
}

static int query_port(struct ibv_context *context, uint8_t port_num, struct ibv_port_attr *attr)
{
	*attr = mock_port;
	return port_num == 1 ? 0 : EINVAL;
}

static void free_context(struct ibv_context *context)
{
	close(events[1]);
	verbs_uninit_context(verbs_context_of(context));
	free(verbs_context_of(context));
}

static struct verbs_context *alloc_context(struct ibv_device *device, int cmd_fd, void *data)
{
	static const struct verbs_context_ops ops = {
		.query_device_ex = query_device,
		.query_port = query_port,
		.free_context = free_context,
	};
	struct verbs_context *vctx = _verbs_init_and_alloc_context(device, cmd_fd, sizeof(*vctx),
								   NULL, RDMA_DRIVER_UNKNOWN);

	assert_int_equal(pipe2(events, O_NONBLOCK | O_CLOEXEC), 0);
	vctx->context.async_fd = events[0];
	mock_open_descriptors++;
	verbs_set_ops(vctx, &ops);
	return vctx;
}

static struct verbs_context *import_context(struct ibv_device *device, int cmd_fd)
{
	return alloc_context(device, cmd_fd, NULL);
}

static struct verbs_device *alloc_device(struct verbs_sysfs_dev *sysfs)
{
	return calloc(1, sizeof(struct verbs_device));
}

static void uninit_device(struct verbs_device *device)
{
	free(device);
}

__attribute__((constructor)) static void register_mock(void)
{
	static const struct verbs_match_ent table[] = {
		{ .kind = VERBS_MATCH_MODALIAS, .u.modalias = "rdma_device:Nmock*" },
		{ 0 },
	};
	static const struct verbs_device_ops ops = {
		.name = "mock",
		.match_max_abi_version = 1,
		.match_table = table,
		.alloc_context = alloc_context,
		.import_context = import_context,
		.alloc_device = alloc_device,
		.uninit_device = uninit_device,
	};

	verbs_register_driver_34(&ops);
}

union ibv_gid gid_of(const char *address)
{
	union ibv_gid gid;

	assert_int_equal(inet_pton(AF_INET6, address, &gid), 1);
	return gid;
}

union ibv_gid mock_set_gid(int index, const char *address, const char *type, const char *interface)
{
	union ibv_gid gid = gid_of(address);
	char text[48];

	for (size_t i = 0; i < 8; i++)
		snprintf(text + 5 * i, 6, "%02x%02x:", gid.raw[2 * i], gid.raw[2 * i + 1]);
	text[39] = '\0';
	tree_write(text, MOCK_PORT "/gids/%d", index);
	if (type)
		tree_write(type, MOCK_PORT "/gid_attrs/types/%d", index);
	if (interface)
		tree_write(interface, MOCK_PORT "/gid_attrs/ndevs/%d", index);
	return gid;
}

void mock_raise_event(enum ibv_event_type type, uint64_t element)
{
	struct ib_uverbs_async_event_desc event = { .element = element, .event_type = type };

	assert_int_equal(write(events[1], &event, sizeof(event)), sizeof(event));
}

int mock_open(void **state)
{
	tree_reset();
	tree_add_device(0, "mock0");
	for (int i = 0; i < MOCK_GIDS; i++)
		mock_set_gid(i, "::", NULL, NULL);
	mock_port = (struct ibv_port_attr){
		.state = IBV_PORT_ACTIVE,
		.gid_tbl_len = MOCK_GIDS,
		.link_layer = IBV_LINK_LAYER_ETHERNET,
	};
	mock_backend.attach = NULL;
	*state = open_first_device();
	return 0;
}

int mock_close(void **state)
{
	assert_int_equal(ibv_close_device(*state), 0);
	assert_int_equal(mock_open_descriptors, 0);
	return 0;
}
