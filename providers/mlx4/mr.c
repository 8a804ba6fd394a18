/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Memory regions and windows. */
#include "providers/mlx4/queues.h"

struct ibv_mr *mlx4_reg_mr(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova, int access)
{
	struct verbs_mr *mr = calloc(1, sizeof(*mr));
	struct ib_uverbs_reg_mr_resp reply;
	struct ibv_reg_mr request;
	int error;

	if (!mr)
		return mlx4_fail(refuse(ENOMEM, "no memory for an MR"));
	error = -mlx4_use_pd(pd);
	if (!error)
		error = ibv_cmd_reg_mr(pd, addr, length, iova, access, mr, &request,
				       sizeof(request), &reply, sizeof(reply));
	return mlx4_created(mr, error);
}

int mlx4_rereg_mr(struct verbs_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length,
		  int access)
{
	int err = flags & IBV_REREG_MR_CHANGE_PD ? mlx4_use_pd(pd) : 0;
	struct ib_uverbs_rereg_mr_resp reply;
	struct ibv_rereg_mr request;

	if (err)
		return errno = -err;
	return ibv_cmd_rereg_mr(mr, flags, addr, length, ptr_to_u64(addr), access, pd, &request,
				sizeof(request), &reply, sizeof(reply));
}

int mlx4_dereg_mr(struct verbs_mr *mr)
{
	return mlx4_destroyed(mr, ibv_cmd_dereg_mr(mr));
}

struct ibv_mw *mlx4_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type)
{
	struct ibv_mw *mw = calloc(1, sizeof(*mw));
	struct ib_uverbs_alloc_mw_resp reply;
	struct ibv_alloc_mw request;
	int error;

	if (!mw)
		return mlx4_fail(refuse(ENOMEM, "no memory for a memory window"));
	error = -mlx4_use_pd(pd);
	if (!error)
		error = ibv_cmd_alloc_mw(pd, type, mw, &request, sizeof(request), &reply,
					 sizeof(reply));
	return mlx4_created(mw, error);
}

int mlx4_dealloc_mw(struct ibv_mw *mw)
{
	return mlx4_destroyed(mw, ibv_cmd_dealloc_mw(mw));
}

/* Not through the context's post_send: a layer wraps bind_mw, and must not see the bind twice. */
int mlx4_bind_mw(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind)
{
	struct ibv_send_wr *bad_wr, wr = {
		.wr_id = bind->wr_id,
		.opcode = IBV_WR_BIND_MW,
		.send_flags = bind->send_flags,
		.bind_mw = { mw, ibv_inc_rkey(mw->rkey), bind->bind_info },
	};
	int error;

	if (qp->qp_type == IBV_QPT_UD || qp->qp_type == IBV_QPT_RAW_PACKET)
		return -refuse(EINVAL, "QP %#x has type %d; only a connected QP binds windows",
			       qp->qp_num, qp->qp_type);
	error = mlx4_post_send(qp, &wr, &bad_wr);
	if (!error)
		mw->rkey = wr.bind_mw.rkey;
	return error;
}
