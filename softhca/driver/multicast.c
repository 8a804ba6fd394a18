/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Attaching QPs to multicast groups. */
#include "softhca/driver/command.h"
#include "softhca/driver/objects.h"
#include "softhca/engine/group.h"

#define FIRST_MULTICAST_LID 0xc000
#define LAST_MULTICAST_LID 0xfffe

static int check_type(const struct qp_object *qp)
{
	if (qp_object_type(qp) != IBV_QPT_UD)
		return refuse(EINVAL, "qp_type is %u; only a UD QP can be in a multicast group",
			      qp_object_type(qp));
	return 0;
}

static union ibv_gid gid_from(const __u8 *bytes)
{
	union ibv_gid gid;

	memcpy(&gid, bytes, sizeof(gid));
	return gid;
}

int command_attach_mcast(struct context *context, struct command *command)
{
	const struct ib_uverbs_attach_mcast *request = command->request;
	const union ibv_gid gid = gid_from(request->gid);
	struct qp_object *qp = command->subject;
	int err = check_type(qp);

	if (err)
		return err;
	if (gid.raw[0] != 0xff)
		return refuse(EINVAL, "the GID begins with %#x; a multicast GID begins with 0xff",
			      gid.raw[0]);
	if (!context_ports(context)->ethernet &&
	    (request->mlid < FIRST_MULTICAST_LID || request->mlid > LAST_MULTICAST_LID))
		return refuse(EINVAL, "the LID is %#x; multicast LIDs are %#x to %#x",
			      request->mlid, FIRST_MULTICAST_LID, LAST_MULTICAST_LID);
	return group_attach(&qp->qp, &gid, request->mlid);
}

int command_detach_mcast(struct context *context, struct command *command)
{
	const struct ib_uverbs_detach_mcast *request = command->request;
	const union ibv_gid gid = gid_from(request->gid);
	struct qp_object *qp = command->subject;
	int err = check_type(qp);

	return err ? err : group_detach(&qp->qp, &gid, request->mlid);
}
