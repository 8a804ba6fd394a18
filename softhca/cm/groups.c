/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The commands that join and leave multicast groups.
 *
 * The fabric delivers to whichever QPs are attached, so a join only has to name the group as the
 * kernel and a subnet manager would.
 */
#include "softhca/cm/groups.h"

#include <string.h>

#include "softhca/cm/commands.h"
#include "softhca/cm/events.h"
#include "softhca/cm/route.h"
#include "softhca/fabric/folder.h"

#define MULTICAST_QPN 0xffffff
/* The first multicast LID is the broadcast group's, and the last LID is the permissive one. */
#define FIRST_LID 0xc001
#define LIDS (0xffff - FIRST_LID)

/* The second pair of bytes in an InfiniBand group's GID. */
#define SIGNATURE_IPV4 0x401b
#define SIGNATURE_IPV6 0x601b
#define SIGNATURE_ASSIGNED 0xa01b
#define SIGNATURE_UDP_SPACE 0x01 /* in place of the low byte */

static union ibv_gid transient_gid(uint16_t signature, uint16_t rest)
{
	return (union ibv_gid){ .raw = { 0xff, 0x12, signature >> 8, signature & 0xff, rest >> 8,
					 rest & 0xff } };
}

static bool is_assigned(const struct host *host)
{
	return host->family == AF_INET6 && host->bytes[0] == 0xff && host->bytes[1] >> 4 == 1 &&
	       (host->bytes[2] << 8 | host->bytes[3]) == SIGNATURE_ASSIGNED;
}

/* An IP address is mapped as in RFC 4391. The wildcard asks for a new group. */
static union ibv_gid infiniband_gid(const struct id *id, const struct host *host)
{
	union ibv_gid gid;

	if (host_is_wildcard(host)) {
		gid = transient_gid(SIGNATURE_ASSIGNED, PORT_SUBNET_PREFIX >> 48);
		gid.global.interface_id = fabric_random();
		return gid;
	}
	if (host->family == AF_IB || is_assigned(host)) {
		memcpy(gid.raw, host->bytes, sizeof(gid));
		return gid;
	}
	if (host->family == AF_INET) {
		gid = transient_gid(SIGNATURE_IPV4, PORT_DEFAULT_PKEY);
		memcpy(&gid.raw[12], host->bytes, 4);
		gid.raw[12] &= 0x0f;
	} else {
		gid = transient_gid(SIGNATURE_IPV6, PORT_DEFAULT_PKEY);
		memcpy(&gid.raw[6], &host->bytes[6], 10);
	}
	if (id->port_space == RDMA_PS_UDP)
		gid.raw[3] = SIGNATURE_UDP_SPACE;
	return gid;
}

static union ibv_gid ethernet_gid(const struct host *host)
{
	union ibv_gid gid = host_gid(host);

	if (host->family == AF_INET) {
		gid.raw[0] = 0xff;
		gid.raw[1] = 0x0e;
	}
	return gid;
}

/* Every member must come to the same LID. Groups may share one, as on a real subnet. */
static uint16_t lid_of_group(const union ibv_gid *gid)
{
	uint32_t sum = 0;

	for (size_t i = 0; i < sizeof(gid->raw); i++)
		sum = sum * 31 + gid->raw[i];
	return FIRST_LID + sum % LIDS;
}

static struct rdma_ucm_event_resp join_event(const struct id *id, const struct host *host)
{
	struct rdma_ucm_event_resp event = { .event = CM_MULTICAST_JOIN };
	bool ethernet = id_is_on_ethernet(id);
	union ibv_gid gid = ethernet ? ethernet_gid(host) : infiniband_gid(id, host);
	struct ib_uverbs_ah_attr *way = &event.param.ud.ah_attr;

	/* The subnet manager would refuse it. */
	if (!ethernet && gid.raw[0] != 0xff)
		return (struct rdma_ucm_event_resp){ .event = CM_MULTICAST_ERROR,
						     .status = -EINVAL };
	event.param.ud.qp_num = MULTICAST_QPN;
	event.param.ud.qkey = cm_qkey(id);
	way->is_global = 1;
	way->port_num = PORT_NUMBER;
	memcpy(way->grh.dgid, gid.raw, sizeof(gid));
	if (ethernet) {
		way->grh.sgid_index = route_source_index(id);
		way->grh.hop_limit = 1;
	} else {
		way->dlid = lid_of_group(&gid);
		way->static_rate = IBV_RATE_56_GBPS;
	}
	return event;
}

static int check_join(const struct id *id, const union address *address)
{
	int err = id_require(id, STATE(BOUND) | STATE(ADDR_RESOLVED), "join a group");

	if (err)
		return err;
	if (id->device == NO_DEVICE)
		return refuse(EINVAL, "cannot join a group: the id is bound to no device");
	if (!id_is_datagram(id))
		return refuse(EINVAL, "the id's QP type is %d; only UD can join a group",
			      id->qp_type);
	if (id_is_on_ethernet(id) && address_is_wildcard(address))
		return refuse(EINVAL, "the group's address is zero; Ethernet cannot assign one");
	return 0;
}

static void free_group(struct group *group)
{
	struct cm *cm = group->id->cm;

	sparse_remove(&cm->groups, &cm->first_free_group, group->handle);
	list_remove(&group->node);
	free(group);
}

static int create_group(struct id *id, struct group **created)
{
	struct group *group = malloc(sizeof(*group));
	int handle;

	if (!group)
		return refuse(ENOMEM, "no memory for another group");
	handle = sparse_add(&id->cm->groups, &id->cm->first_free_group, group);
	if (handle < 0) {
		free(group);
		return handle;
	}
	*group = (struct group){ .id = id, .handle = handle };
	list_append(&id->groups, &group->node);
	*created = group;
	return 0;
}

static int join(struct cm_call *call, const void *bytes, size_t size, uint64_t uid)
{
	struct rdma_ucm_event_resp event;
	union address address;
	struct group *group;
	struct host host;
	int err = address_read("the group's address", bytes, size, &address);

	if (!err)
		err = check_join(call->id, &address);
	if (!err)
		err = create_group(call->id, &group);
	if (err)
		return err;
	host = address_host(&address);
	event = join_event(call->id, &host);
	err = event_post_join(group, uid, &event);
	if (err)
		free_group(group);
	else
		((struct rdma_ucm_create_id_resp *)call->reply)->id = group->handle;
	return err;
}

int cm_join_ip(struct cm_call *call)
{
	const struct rdma_ucm_join_ip_mcast *request = call->request;

	return join(call, &request->addr, address_ip_size(&request->addr), request->uid);
}

int cm_join(struct cm_call *call)
{
	const struct rdma_ucm_join_mcast *request = call->request;

	if (request->join_flags >= RDMA_MC_JOIN_FLAG_RESERVED)
		return refuse(EINVAL, "join_flags is %u; it must be 0 or 1", request->join_flags);
	return join(call, &request->addr, request->addr_size, request->uid);
}

int cm_leave(struct cm_call *call)
{
	const struct rdma_ucm_destroy_id *request = call->request;
	struct group *group = sparse_get(&call->channel->cm->groups, request->id);

	if (!group)
		return refuse(ENOENT, "this process has no group with handle %u", request->id);
	if (group->id->channel != call->channel)
		return refuse(EINVAL, "group %u belongs to another event channel", request->id);
	((struct rdma_ucm_destroy_id_resp *)call->reply)->events_reported = group->events_reported;
	events_withdraw_join(group);
	free_group(group);
	return 0;
}

void groups_free(struct id *id)
{
	list_for_each_safe(struct group, group, &id->groups, node)
		free_group(group);
}
