/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Asks the kernel's RDMA netlink service for its devices and its behaviour at fork(). */
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <netlink/netlink.h>
#include <rdma/rdma_netlink.h>
#include <stdlib.h>
#include <sys/sysmacros.h>

#include "libibverbs/discover.h"
#include "libibverbs/kernel.h"

/* Takes the attributes of one reply, indexed by type. */
typedef int reply_reader(struct nlattr **attrs, void *result);

struct exchange {
	reply_reader *read;
	void *result;
	int err;
};

static struct nla_policy policy[RDMA_NLDEV_ATTR_MAX] = {
	[RDMA_NLDEV_ATTR_CHARDEV] = { .type = NLA_U64 },
	[RDMA_NLDEV_ATTR_CHARDEV_ABI] = { .type = NLA_U64 },
	[RDMA_NLDEV_ATTR_CHARDEV_NAME] = { .type = NLA_STRING, .maxlen = IBV_SYSFS_NAME_MAX },
	[RDMA_NLDEV_ATTR_DEV_INDEX] = { .type = NLA_U32 },
	[RDMA_NLDEV_ATTR_DEV_NAME] = { .type = NLA_STRING, .maxlen = IBV_SYSFS_NAME_MAX },
	[RDMA_NLDEV_ATTR_DEV_NODE_TYPE] = { .type = NLA_U8 },
	[RDMA_NLDEV_ATTR_NODE_GUID] = { .type = NLA_U64 },
	[RDMA_NLDEV_ATTR_PORT_INDEX] = { .type = NLA_U32 },
	[RDMA_NLDEV_ATTR_UVERBS_DRIVER_ID] = { .type = NLA_U32 },
	[RDMA_NLDEV_SYS_ATTR_COPY_ON_FORK] = { .type = NLA_U8 },
};

static struct nl_sock *connect_to_kernel(void)
{
	struct nl_sock *sock = nl_socket_alloc();

	if (!sock)
		return NULL;
	nl_socket_disable_auto_ack(sock);
	if (nl_connect(sock, NETLINK_RDMA)) {
		nl_socket_free(sock);
		return NULL;
	}
	return sock;
}

static struct nl_msg *new_request(enum rdma_nldev_command command, int flags)
{
	return nlmsg_alloc_simple(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command), flags);
}

static int on_reply(struct nl_msg *reply, void *context)
{
	struct nlattr *attrs[RDMA_NLDEV_ATTR_MAX];
	struct exchange *exchange = context;

	if (nlmsg_parse(nlmsg_hdr(reply), 0, attrs, RDMA_NLDEV_ATTR_MAX - 1, policy))
		exchange->err = -EPROTO;
	else if (!exchange->err)
		exchange->err = exchange->read(attrs, exchange->result);
	return NL_OK;
}

/* Sends and frees @request, which is NULL if memory ran out. */
static int ask(struct nl_sock *sock, struct nl_msg *request, reply_reader *read, void *result)
{
	struct exchange exchange = { .read = read, .result = result };
	int sent;

	if (!request)
		return -ENOMEM;
	sent = nl_send_auto(sock, request);
	nlmsg_free(request);
	nl_socket_modify_cb(sock, NL_CB_VALID, NL_CB_CUSTOM, on_reply, &exchange);
	if (sent < 0 || nl_recvmsgs_default(sock) < 0)
		return -EOPNOTSUPP;
	return exchange.err;
}

static int read_device(struct nlattr **attrs, void *devices)
{
	struct verbs_sysfs_dev *device;

	if (!attrs[RDMA_NLDEV_ATTR_DEV_INDEX] || !attrs[RDMA_NLDEV_ATTR_DEV_NAME] ||
	    !attrs[RDMA_NLDEV_ATTR_DEV_NODE_TYPE] || !attrs[RDMA_NLDEV_ATTR_NODE_GUID] ||
	    !attrs[RDMA_NLDEV_ATTR_PORT_INDEX])
		return -EPROTO;
	device = calloc(1, sizeof(*device));
	if (!device)
		return -ENOMEM;
	nla_strlcpy(device->ibdev_name, attrs[RDMA_NLDEV_ATTR_DEV_NAME],
		    sizeof(device->ibdev_name));
	device->ibdev_idx = (int)nla_get_u32(attrs[RDMA_NLDEV_ATTR_DEV_INDEX]);
	device->node_type = node_type_of(nla_get_u8(attrs[RDMA_NLDEV_ATTR_DEV_NODE_TYPE]));
	device->num_ports = nla_get_u32(attrs[RDMA_NLDEV_ATTR_PORT_INDEX]);
	device->node_guid = nla_get_u64(attrs[RDMA_NLDEV_ATTR_NODE_GUID]);
	device->flags = VERBS_SYSFS_HAS_GUID;
	list_append(devices, &device->entry);
	return 0;
}

/* The kernel's encoding: 8 bits of the minor, 12 of the major, then the rest of the minor. */
static dev_t decode_device_number(uint64_t code)
{
	return makedev(code >> 8 & 0xfff, (code & 0xff) | (code >> 12 & 0xfff00));
}

static int read_node(struct nlattr **attrs, void *result)
{
	struct verbs_sysfs_dev *device = result;

	if (!attrs[RDMA_NLDEV_ATTR_CHARDEV] || !attrs[RDMA_NLDEV_ATTR_CHARDEV_ABI] ||
	    !attrs[RDMA_NLDEV_ATTR_CHARDEV_NAME])
		return -EPROTO;
	nla_strlcpy(device->sysfs_name, attrs[RDMA_NLDEV_ATTR_CHARDEV_NAME],
		    sizeof(device->sysfs_name));
	device->sysfs_cdev = decode_device_number(nla_get_u64(attrs[RDMA_NLDEV_ATTR_CHARDEV]));
	device->abi_ver = nla_get_u64(attrs[RDMA_NLDEV_ATTR_CHARDEV_ABI]);
	/* Left out by drivers whose providers must match on the PCI ids. */
	if (attrs[RDMA_NLDEV_ATTR_UVERBS_DRIVER_ID])
		device->driver_id = nla_get_u32(attrs[RDMA_NLDEV_ATTR_UVERBS_DRIVER_ID]);
	return 0;
}

static int ask_for_node(struct nl_sock *sock, struct verbs_sysfs_dev *device)
{
	struct nl_msg *request = new_request(RDMA_NLDEV_CMD_GET_CHARDEV, 0);

	if (request && (nla_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX, device->ibdev_idx) ||
			nla_put_string(request, RDMA_NLDEV_ATTR_CHARDEV_TYPE, "uverbs"))) {
		nlmsg_free(request);
		return -ENOMEM;
	}
	return ask(sock, request, read_node, device);
}

static int complete_device(struct nl_sock *sock, const char *root, struct verbs_sysfs_dev *device)
{
	/* Before Linux 5.3, netlink lists the devices but only sysfs knows their nodes. */
	int err = ask_for_node(sock, device) ? find_node_in_sysfs(root, device) : 0;

	return err ? err : set_ibdev_path(root, device);
}

int netlink_discover(const char *sysfs_root, struct list_node *devices)
{
	struct list_node found = LIST_INITIALIZER(found);
	struct nl_sock *sock = connect_to_kernel();
	int err;

	if (!sock)
		return -EOPNOTSUPP;
	err = ask(sock, new_request(RDMA_NLDEV_CMD_GET, NLM_F_DUMP), read_device, &found);
	list_for_each_safe(struct verbs_sysfs_dev, device, &found, entry) {
		list_remove(&device->entry);
		if (err || complete_device(sock, sysfs_root, device))
			free(device);
		else
			list_append(devices, &device->entry);
	}
	nl_socket_free(sock);
	return err;
}

static int read_copy_on_fork(struct nlattr **attrs, void *result)
{
	struct nlattr *attr = attrs[RDMA_NLDEV_SYS_ATTR_COPY_ON_FORK];

	*(bool *)result = attr && nla_get_u8(attr);
	return 0;
}

bool netlink_copies_on_fork(void)
{
	struct nl_sock *sock = connect_to_kernel();
	bool copies = false;

	if (!sock)
		return false;
	ask(sock, new_request(RDMA_NLDEV_CMD_SYS_GET, 0), read_copy_on_fork, &copies);
	nl_socket_free(sock);
	return copies;
}
