/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Queue pairs. */
#include "libibverbs/boundary.h"
#include "libibverbs/layer/call.h"
#include "libibverbs/legacy_xrc.h"
#include "libibverbs/ops.h"

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
	if (qp_init_attr->qp_type == LEGACY_QPT_XRC)
		return xrc_create_send_qp(pd, qp_init_attr);
	return call_create_qp(pd, qp_init_attr);
}

static COLD struct ibv_qp_ex *not_extended(struct ibv_qp *qp)
{
	int err = refuse(EOPNOTSUPP, "QP %#x was not created with IBV_QP_INIT_ATTR_SEND_OPS_FLAGS",
			 qp->qp_num);

	return as_null(VERBENA_REFUSED(qp_to_qp_ex, qp->context, qp, err));
}

struct ibv_qp_ex *ibv_qp_to_qp_ex(struct ibv_qp *qp)
{
	struct verbs_qp *vqp = container_of(qp, struct verbs_qp, qp);

	return vqp->comp_mask & VERBS_QP_EX ? &vqp->qp_ex : not_extended(qp);
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask)
{
	int error = call_modify_qp(qp, attr, attr_mask);

	if (!error && (attr_mask & IBV_QP_STATE))
		qp->state = attr->qp_state;
	return error;
}

int ibv_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask,
		 struct ibv_qp_init_attr *init_attr)
{
	int error = call_query_qp(qp, attr, attr_mask, init_attr);

	if (!error && (attr_mask & IBV_QP_STATE))
		qp->state = attr->qp_state;
	return error;
}

int ibv_destroy_qp(struct ibv_qp *qp)
{
	return call_destroy_qp(qp);
}

/* The device's order is what a program sees only if the processor keeps its loads in order. */
static bool loads_stay_in_order(void)
{
#ifdef __x86_64__
	return true;
#else
	return false;
#endif
}

int ibv_query_qp_data_in_order(struct ibv_qp *qp, enum ibv_wr_opcode op, uint32_t flags)
{
	if (flags &
	    ~(IBV_QUERY_QP_DATA_IN_ORDER_RETURN_CAPS | IBV_QUERY_QP_DATA_IN_ORDER_DEVICE_ONLY))
		return 0;
	if (!loads_stay_in_order() && !(flags & IBV_QUERY_QP_DATA_IN_ORDER_DEVICE_ONLY))
		return 0;
	/* Providers of ABI 34 know no flags, and answer for the whole message. */
	if (!call_query_qp_data_in_order(qp, op, 0))
		return 0;
	if (flags & IBV_QUERY_QP_DATA_IN_ORDER_RETURN_CAPS)
		return IBV_QUERY_QP_DATA_IN_ORDER_WHOLE_MSG |
		       IBV_QUERY_QP_DATA_IN_ORDER_ALIGNED_128_BYTES;
	return 1;
}

int ibv_set_ece(struct ibv_qp *qp, struct ibv_ece *ece)
{
	if (!ece->vendor_id)
		return as_errno(refuse(EOPNOTSUPP, "vendor_id is 0, so the peer has no ECE"));
	return call_set_ece(qp, ece);
}

int ibv_query_ece(struct ibv_qp *qp, struct ibv_ece *ece)
{
	return call_query_ece(qp, ece);
}

int ibv_attach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid)
{
	return call_attach_mcast(qp, gid, lid);
}

int ibv_detach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid)
{
	return call_detach_mcast(qp, gid, lid);
}
