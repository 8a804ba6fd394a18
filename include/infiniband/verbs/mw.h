/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Memory windows. */
#ifndef INFINIBAND_VERBS_MW_H
#define INFINIBAND_VERBS_MW_H

#include <infiniband/verbs/mr.h>
#include <infiniband/verbs/qp.h>

#ifdef __cplusplus
extern "C" {
#endif

struct ibv_mw {
	struct ibv_context *context;
	struct ibv_pd *pd;
	uint32_t rkey;
	uint32_t handle;
	enum ibv_mw_type type;
};

struct ibv_mw_bind {
	uint64_t wr_id;
	unsigned int send_flags;
	struct ibv_mw_bind_info bind_info;
};

static inline struct ibv_mw *ibv_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type)
{
	if (!pd->context->ops.alloc_mw)
		return (struct ibv_mw *)verbena_fail(EOPNOTSUPP);
	return pd->context->ops.alloc_mw(pd, type);
}

static inline int ibv_dealloc_mw(struct ibv_mw *mw)
{
	return mw->context->ops.dealloc_mw(mw);
}

/* The next key for a window: only the low byte is the user's to change. */
static inline uint32_t ibv_inc_rkey(uint32_t rkey)
{
	return (rkey & ~0xffU) | ((rkey + 1) & 0xffU);
}

/* Posts the binding of a type 1 window, and updates mw->rkey. */
static inline int ibv_bind_mw(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *mw_bind)
{
	const struct ibv_mw_bind_info *info = &mw_bind->bind_info;

	if (mw->type != IBV_MW_TYPE_1)
		return verbena_refuse(mw->context, EINVAL,
				      "the window has type %llu; ibv_bind_mw binds only type 1",
				      mw->type, 0);
	if (!info->mr && (info->addr || info->length))
		return verbena_refuse(
			mw->context, EINVAL,
			"mr is NULL, with addr %#llx and length %llu; an unbind has neither",
			info->addr, info->length);
	if (info->mr && info->mr->pd != mw->pd)
		return verbena_refuse(mw->context, EPERM,
				      "the region with lkey %#llx is not on the PD of window %#llx",
				      info->mr->lkey, mw->rkey);
	return mw->context->ops.bind_mw(qp, mw, mw_bind);
}

#ifdef __cplusplus
}
#endif

#endif
