/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Commands that attach a queue pair to a multicast group, and detach it. */
#include "libibverbs/cmd/command.h"

_Static_assert(sizeof(struct ib_uverbs_attach_mcast) == sizeof(struct ib_uverbs_detach_mcast),
	       "one request serves both commands");

static int send_membership(struct ibv_qp *qp, uint32_t number, const union ibv_gid *gid,
			   uint16_t lid)
{
	struct ib_uverbs_attach_mcast request = { .qp_handle = qp->handle, .mlid = lid };
	struct command command = { .number = number, .object = qp, .request = SPAN(request) };

	memcpy(request.gid, gid->raw, sizeof(request.gid));
	return cmd_execute(qp->context, &command);
}

int ibv_cmd_attach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid)
{
	return as_errno(send_membership(qp, IB_USER_VERBS_CMD_ATTACH_MCAST, gid, lid));
}

int ibv_cmd_detach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid)
{
	return as_errno(destroyed(send_membership(qp, IB_USER_VERBS_CMD_DETACH_MCAST, gid, lid)));
}
