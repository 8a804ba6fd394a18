/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Enhanced connection establishment: vendor options that travel in the request and the reply. */
#include "librdmacm/calls.h"
#include "librdmacm/id.h"

/* Notes the options of the id's QP, for the next message. Most providers have none. */
int cm_ece_take_from_qp(struct cm_id *id)
{
	struct ibv_ece ece = { 0 };
	int error = id->rdma.qp ? ibv_query_ece(id->rdma.qp, &ece) : EOPNOTSUPP;

	if (error)
		return error == EOPNOTSUPP ? 0 : -error;
	id->local_ece =
		(struct rdma_ucm_ece){ .vendor_id = ece.vendor_id, .attr_mod = ece.options };
	return 0;
}

static struct ibv_ece remote_options(const struct cm_id *id)
{
	return (struct ibv_ece){ .vendor_id = id->remote_ece.vendor_id,
				 .options = id->remote_ece.attr_mod };
}

/* Narrows the QP's options to the peer's. Those of another vendor mean nothing here. */
int cm_ece_give_to_qp(struct cm_id *id)
{
	struct ibv_ece ece = remote_options(id);
	int err;

	if (!id->rdma.qp || !ece.vendor_id)
		return 0;
	err = cm_ece_take_from_qp(id);
	if (err || id->local_ece.vendor_id != ece.vendor_id)
		return err;
	return -ibv_set_ece(id->rdma.qp, &ece);
}

static int check_own_qp(const struct cm_id *id, const struct ibv_ece *ece)
{
	if (!id || !ece)
		return refuse(EINVAL, "%s is NULL", id ? "ece" : "id");
	if (id->rdma.qp)
		return refuse(EINVAL, "the id has a QP, so the library negotiates its options");
	return 0;
}

int cm_set_local_ece(struct cm_id *id, struct ibv_ece *ece)
{
	int err = check_own_qp(id, ece);

	if (err)
		return err;
	if (!ece->vendor_id)
		return refuse(EINVAL, "vendor_id is 0; it must be the vendor's OUI");
	if (ece->comp_mask)
		return refuse(EINVAL, "comp_mask is %#x; it must be 0", ece->comp_mask);
	id->local_ece =
		(struct rdma_ucm_ece){ .vendor_id = ece->vendor_id, .attr_mod = ece->options };
	return 0;
}

int cm_get_remote_ece(struct cm_id *id, struct ibv_ece *ece)
{
	int err = check_own_qp(id, ece);

	if (!err)
		*ece = remote_options(id);
	return err;
}
