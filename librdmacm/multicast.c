/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Joins and leaves multicast groups, and attaches the id's QP to them. */
#include <stdlib.h>

#include "librdmacm/calls.h"

struct cm_group {
	struct list_node entry;
	struct cm_id *id;
	void *context;
	struct sockaddr_storage addr;
	bool send_only;
	uint32_t handle;
	uint32_t acknowledged;

	bool attached; /* the id's QP, under these: */
	union ibv_gid gid;
	uint16_t lid;
};

struct cm_id *cm_group_owner(struct cm_group *group)
{
	return group->id;
}

void cm_group_count_ack(struct cm_group *group)
{
	group->acknowledged++;
}

static int attach(struct cm_group *group, const struct ibv_ah_attr *ah_attr)
{
	struct ibv_qp *qp = group->id->rdma.qp;
	int error;

	/* A group that was left after this event was read is on no list. */
	if (!qp || group->send_only || !list_linked(&group->entry))
		return 0;
	group->gid = ah_attr->grh.dgid;
	group->lid = ah_attr->dlid;
	error = ibv_attach_mcast(qp, &group->gid, group->lid);
	group->attached = !error;
	return -error;
}

static void detach(struct cm_group *group)
{
	if (group->attached && group->id->rdma.qp)
		ibv_detach_mcast(group->id->rdma.qp, &group->gid, group->lid);
	group->attached = false;
}

void cm_group_finish_event(struct cm_event *event)
{
	struct rdma_cm_event *rdma = &event->rdma;

	rdma->param.ud.private_data = event->group->context;
	if (rdma->event != RDMA_CM_EVENT_MULTICAST_JOIN)
		return;
	rdma->status = attach(event->group, &rdma->param.ud.ah_attr);
	if (rdma->status)
		rdma->event = RDMA_CM_EVENT_MULTICAST_ERROR;
}

/* A QP cannot be destroyed while it is attached. */
void cm_detach_groups(struct cm_id *id)
{
	list_for_each(struct cm_group, group, &id->groups, entry)
		detach(group);
}

void cm_free_groups(struct cm_id *id)
{
	list_for_each_safe(struct cm_group, group, &id->groups, entry)
		free(group);
}

static int join_in_backend(struct cm_group *group, const struct sockaddr *addr, uint32_t flags)
{
	struct rdma_ucm_join_mcast request = {
		.uid = ptr_to_u64(group),
		.id = group->id->handle,
		.addr_size = cm_address_size(addr),
		.join_flags = flags,
	};
	struct rdma_ucm_create_id_resp reply = { 0 };
	int err;

	memcpy(&request.addr, addr, request.addr_size);
	memcpy(&group->addr, addr, request.addr_size);
	err = cm_query(group->id, RDMA_USER_CM_CMD_JOIN_MCAST, &request, &reply);
	group->handle = reply.id;
	return err;
}

static int join(struct cm_id *id, const struct sockaddr *addr, uint32_t flags, void *context)
{
	struct cm_group *group;
	int err = cm_check_address(addr, "addr");

	if (!err)
		err = cm_require_device(id);
	if (err)
		return err;
	group = calloc(1, sizeof(*group));
	if (!group)
		return refuse(ENOMEM, "no memory for a multicast group");
	group->id = id;
	group->context = context;
	group->send_only = flags == RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER;
	err = join_in_backend(group, addr, flags);
	if (err)
		free(group);
	else
		list_append(&id->groups, &group->entry);
	return err;
}

int cm_join_multicast(struct cm_id *id, struct sockaddr *addr, void *context)
{
	cm_lock(id);
	return cm_unlock_and_await(id, join(id, addr, RDMA_MC_JOIN_FLAG_FULLMEMBER, context));
}

static int join_flags_of(const struct rdma_cm_join_mc_attr_ex *attr)
{
	if (!attr)
		return refuse(EINVAL, "mc_join_attr is NULL");
	if (attr->comp_mask >= RDMA_CM_JOIN_MC_ATTR_RESERVED)
		return refuse(EOPNOTSUPP, "comp_mask is %#x; the known bits are %#x",
			      attr->comp_mask, RDMA_CM_JOIN_MC_ATTR_RESERVED - 1);
	if (!(attr->comp_mask & RDMA_CM_JOIN_MC_ATTR_ADDRESS))
		return refuse(EINVAL, "comp_mask is %#x, and lacks the address", attr->comp_mask);
	if (!(attr->comp_mask & RDMA_CM_JOIN_MC_ATTR_JOIN_FLAGS))
		return RDMA_MC_JOIN_FLAG_FULLMEMBER;
	if (attr->join_flags >= RDMA_MC_JOIN_FLAG_RESERVED)
		return refuse(EINVAL, "join_flags is %u; it must be 0 or 1", attr->join_flags);
	return (int)attr->join_flags;
}

int cm_join_multicast_ex(struct cm_id *id, struct rdma_cm_join_mc_attr_ex *mc_join_attr,
			 void *context)
{
	int flags = join_flags_of(mc_join_attr);

	if (flags < 0)
		return flags;
	cm_lock(id);
	return cm_unlock_and_await(id, join(id, mc_join_attr->addr, flags, context));
}

static struct cm_group *find_group(struct cm_id *id, const struct sockaddr *addr)
{
	list_for_each(struct cm_group, group, &id->groups, entry)
		if (!memcmp(&group->addr, addr, cm_address_size(addr)))
			return group;
	return NULL;
}

static int leave_in_backend(struct cm_group *group, uint32_t *events_reported)
{
	struct rdma_ucm_destroy_id request = { .id = group->handle };
	struct rdma_ucm_destroy_id_resp reply = { 0 };
	int err;

	detach(group);
	err = cm_query(group->id, RDMA_USER_CM_CMD_LEAVE_MCAST, &request, &reply);
	if (err)
		return err;
	list_remove(&group->entry);
	*events_reported = reply.events_reported;
	return 0;
}

int cm_leave_multicast(struct cm_id *id, struct sockaddr *addr)
{
	struct cm_group *group;
	uint32_t reported = 0;
	int err = cm_check_address(addr, "addr");

	if (err)
		return err;
	cm_lock(id);
	group = find_group(id, addr);
	err = group ? leave_in_backend(group, &reported) :
		      refuse(EADDRNOTAVAIL, "the id has not joined the group %s",
			     cm_address_text(addr).text);
	cm_unlock(id);
	if (err)
		return err;
	cm_drop_event(id);
	cm_wait_for_acks(id, &group->acknowledged, reported);
	free(group);
	return 0;
}
