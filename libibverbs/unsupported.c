/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Later calls that need an operation which provider ABI 34 has no place for. */
#include <infiniband/verbs.h>

#include "libibverbs/boundary.h"
#include "libibverbs/layer/call.h"

static int needs_newer_provider(enum verbena_call_id id)
{
	int err = refuse(EOPNOTSUPP, "%s needs an operation that no provider of ABI 34 has",
			 verbena_call_name(id));

	return announce_bare_refusal(id, err);
}

struct ibv_dmah *ibv_alloc_dmah(struct ibv_context *context, struct ibv_dmah_init_attr *attr)
{
	return as_null(needs_newer_provider(VERBENA_CALL_alloc_dmah));
}

int ibv_dealloc_dmah(struct ibv_dmah *dmah)
{
	return as_errno(needs_newer_provider(VERBENA_CALL_dealloc_dmah));
}

int ibv_dm_export_dmabuf_fd(struct ibv_dm *dm)
{
	return as_minus_one(needs_newer_provider(VERBENA_CALL_dm_export_dmabuf_fd));
}

int ibv_export_buf_dmabuf_fd(struct ibv_buf *buf)
{
	return as_minus_one(needs_newer_provider(VERBENA_CALL_export_buf_dmabuf_fd));
}

int _ibv_query_comp_cntr_caps(struct ibv_context *context, struct ibv_comp_cntr_caps *caps,
			      size_t caps_size)
{
	return as_errno(needs_newer_provider(VERBENA_CALL_query_comp_cntr_caps));
}

struct ibv_comp_cntr *ibv_create_comp_cntr(struct ibv_context *context,
					   struct ibv_comp_cntr_init_attr *cc_attr)
{
	return as_null(needs_newer_provider(VERBENA_CALL_create_comp_cntr));
}

int ibv_destroy_comp_cntr(struct ibv_comp_cntr *comp_cntr)
{
	return as_errno(needs_newer_provider(VERBENA_CALL_destroy_comp_cntr));
}

int ibv_qp_attach_comp_cntr(struct ibv_qp *qp, struct ibv_comp_cntr *comp_cntr,
			    struct ibv_qp_attach_comp_cntr_attr *attr)
{
	return as_errno(needs_newer_provider(VERBENA_CALL_qp_attach_comp_cntr));
}

int ibv_read_comp_cntr(struct ibv_comp_cntr *comp_cntr, uint64_t *value)
{
	return as_errno(needs_newer_provider(VERBENA_CALL_read_comp_cntr));
}

int ibv_set_comp_cntr(struct ibv_comp_cntr *comp_cntr, uint64_t value)
{
	return as_errno(needs_newer_provider(VERBENA_CALL_set_comp_cntr));
}

int ibv_inc_comp_cntr(struct ibv_comp_cntr *comp_cntr, uint64_t amount)
{
	return as_errno(needs_newer_provider(VERBENA_CALL_inc_comp_cntr));
}

int ibv_read_err_comp_cntr(struct ibv_comp_cntr *comp_cntr, uint64_t *value)
{
	return as_errno(needs_newer_provider(VERBENA_CALL_read_err_comp_cntr));
}

int ibv_set_err_comp_cntr(struct ibv_comp_cntr *comp_cntr, uint64_t value)
{
	return as_errno(needs_newer_provider(VERBENA_CALL_set_err_comp_cntr));
}

int ibv_inc_err_comp_cntr(struct ibv_comp_cntr *comp_cntr, uint64_t amount)
{
	return as_errno(needs_newer_provider(VERBENA_CALL_inc_err_comp_cntr));
}
