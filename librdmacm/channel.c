/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Opens the connection manager's device node, and writes commands to it. */
#include "librdmacm/channel.h"

#include <stdlib.h>
#include <sys/sysmacros.h>

#include "libibverbs/boundary.h"
#include "libibverbs/driver.h"
#include "libibverbs/layer/call.h"
#include "librdmacm/explain.h"
#include "util/number.h"

#define NODE "rdma_cm"
#define NODE_IN_SYSFS "class/misc/" NODE

struct ucm_message {
	struct rdma_ucm_cmd_hdr header;
	union {
		struct rdma_ucm_accept accept;
		struct ucm_write_cm_event write_event;
	} longest;
};

/* Programs take a failure to make a channel as the sign that the host has no RDMA. */
static int check_for_devices(void)
{
	int count;
	struct ibv_device **list = ibv_get_device_list(&count);

	if (!list)
		return -ENODEV;
	ibv_free_device_list(list);
	return count ? 0 : refuse(ENODEV, "there is no RDMA device");
}

/* A container may hide the file. Every kernel since 2007 has had the one version. */
static int check_abi_version(void)
{
	unsigned long long version;
	char text[16];

	if (ibv_read_sysfs_file(ibv_get_sysfs_path(), NODE_IN_SYSFS "/abi_version", text,
				sizeof(text)) < 0)
		return 0;
	if (!parse_number(text, 10, RDMA_USER_CM_ABI_VERSION, RDMA_USER_CM_ABI_VERSION, &version))
		return refuse(ENOSYS, NODE "'s abi_version is %s; this library speaks %d", text,
			      RDMA_USER_CM_ABI_VERSION);
	return 0;
}

static int check_host(void)
{
	static atomic_bool passed; /* guards no data: threads that race only repeat the checks */
	int err;

	if (atomic_load_explicit(&passed, memory_order_relaxed))
		return 0;
	err = check_for_devices();
	if (!err)
		err = check_abi_version();
	if (!err)
		atomic_store_explicit(&passed, true, memory_order_relaxed);
	return err;
}

/* 0 if sysfs does not say. */
static dev_t node_number(void)
{
	unsigned long long major, minor;
	char text[32], *rest = text;

	if (ibv_read_sysfs_file(ibv_get_sysfs_path(), NODE_IN_SYSFS "/dev", text, sizeof(text)) < 0)
		return 0;
	if (!parse_number(strsep(&rest, ":"), 10, 0, UINT32_MAX, &major) || !rest ||
	    !parse_number(rest, 10, 0, UINT32_MAX, &minor))
		return 0;
	return makedev(major, minor);
}

/* The number serves only to find a node that is missing under its usual name. */
static int open_node(const struct verbena_backend *backend)
{
	int fd = backend->open(NODE, 0);

	if (fd == -ENOENT)
		fd = backend->open(NODE, node_number());
	if (fd == -ENOENT)
		return refuse(ENODEV, "there is no /dev/infiniband/" NODE "; is rdma_ucm loaded?");
	return fd;
}

static int create_channel(void **result)
{
	const struct verbena_backend *backend;
	struct cm_channel *channel;
	int err, fd;

	err = verbena_get_backend(&backend);
	if (!err)
		err = check_host();
	if (err)
		return err;
	fd = open_node(backend);
	if (fd < 0)
		return fd;
	channel = malloc(sizeof(*channel));
	if (!channel) {
		backend->close(fd);
		return refuse(ENOMEM, "no memory for an event channel");
	}
	*channel = (struct cm_channel){ .rdma.fd = fd, .backend = backend, .references = 1 };
	*result = &channel->rdma;
	return 0;
}

struct rdma_event_channel *rdma_create_event_channel(void)
{
	struct verbena_call call = VERBENA_CALL(rdma_create_event_channel, NULL, NULL);
	int err = verbena_layers_load();

	if (!err)
		err = verbena_announce(&call, create_channel(&call.result));
	return err ? as_null(err) : call.result;
}

void rdma_destroy_event_channel(struct rdma_event_channel *channel)
{
	struct verbena_call call = VERBENA_CALL(rdma_destroy_event_channel, NULL, channel);
	int fd;

	if (!channel)
		return;
	verbena_call_begin(&call);
	/* Before the close, so that whoever gets EBADF from it finds -1 in cm_channel_fd(). */
	fd = __atomic_exchange_n(&channel->fd, -1, __ATOMIC_SEQ_CST);
	cm_channel_of(channel)->backend->close(fd);
	cm_channel_release(channel);
	verbena_call_end(&call, 0);
}

void cm_channel_hold(struct rdma_event_channel *channel)
{
	atomic_fetch_add(&cm_channel_of(channel)->references, 1);
}

void cm_channel_release(struct rdma_event_channel *channel)
{
	/* Kept for an event thread that comes back to it late: see rdma_get_cm_event(). */
	static _Atomic(struct cm_channel *) latest;

	if (atomic_fetch_sub(&cm_channel_of(channel)->references, 1) == 1)
		free(atomic_exchange(&latest, cm_channel_of(channel)));
}

int ucm_write(struct rdma_event_channel *channel, uint32_t command, const void *request,
	      size_t size, size_t reply_size)
{
	const struct verbena_backend *backend = cm_channel_of(channel)->backend;
	struct ucm_message message;
	int fd = cm_channel_fd(channel);
	int err;

	if (fd < 0)
		return refuse(EBADF, "the id's event channel was destroyed");
	message.header = (struct rdma_ucm_cmd_hdr){ .cmd = command, .in = size, .out = reply_size };
	memcpy(&message.longest, request, size);
	err = backend->write(fd, &message, sizeof(message.header) + size);
	if (err >= 0)
		return 0;
	if (backend->bare_errors)
		ucm_explain(command, -err);
	return err;
}
