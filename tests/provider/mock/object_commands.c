/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The mock's objects that have no queue. */
#include "tests/provider/mock/driver.h"

int ibv_cmd_alloc_pd(struct ibv_context *context, struct ibv_pd *pd, struct ibv_alloc_pd *cmd,
		     size_t cmd_size, struct ib_uverbs_alloc_pd_resp *resp, size_t resp_size)
{
	((struct mlx4_ib_alloc_pd_resp *)DRIVER_DATA(resp))->pdn = MOCK_PDN;
	pd->context = context;
	mock.object = pd;
	return mock_command(1);
}

/* The shared domain's number is its handle. */
int verbena_cmd_share_pd(struct ibv_context *context, struct ibv_pd *pd, uint32_t shpd_handle,
			 uint64_t share_key, struct ib_uverbs_alloc_pd_resp *resp, size_t resp_size)
{
	((struct mlx4_ib_alloc_pd_resp *)DRIVER_DATA(resp))->pdn = shpd_handle;
	mock.object = pd;
	mock.share_key = share_key;
	return mock_command(1);
}

int ibv_cmd_dealloc_pd(struct ibv_pd *pd)
{
	return mock_command(-1);
}

int ibv_cmd_open_xrcd(struct ibv_context *context, struct verbs_xrcd *xrcd, int vxrcd_size,
		      struct ibv_xrcd_init_attr *attr, struct ibv_open_xrcd *cmd, size_t cmd_size,
		      struct ib_uverbs_open_xrcd_resp *resp, size_t resp_size)
{
	xrcd->xrcd.context = context;
	return mock_command(1);
}

int ibv_cmd_close_xrcd(struct verbs_xrcd *xrcd)
{
	return mock_command(-1);
}

int ibv_cmd_reg_mr(struct ibv_pd *pd, void *addr, size_t length, uint64_t hca_va, int access,
		   struct verbs_mr *vmr, struct ibv_reg_mr *cmd, size_t cmd_size,
		   struct ib_uverbs_reg_mr_resp *resp, size_t resp_size)
{
	vmr->ibv_mr.context = pd->context;
	return mock_command(1);
}

int ibv_cmd_rereg_mr(struct verbs_mr *vmr, uint32_t flags, void *addr, size_t length,
		     uint64_t hca_va, int access, struct ibv_pd *pd, struct ibv_rereg_mr *cmd,
		     size_t cmd_sz, struct ib_uverbs_rereg_mr_resp *resp, size_t resp_sz)
{
	mock.rereg = (struct mock_rereg){ .flags = flags,
					  .start = ptr_to_u64(addr),
					  .length = length,
					  .hca_va = hca_va,
					  .access_flags = access };
	mock.object = pd;
	return mock_command(0);
}

int ibv_cmd_dereg_mr(struct verbs_mr *vmr)
{
	return mock_command(-1);
}

int ibv_cmd_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type, struct ibv_mw *mw,
		     struct ibv_alloc_mw *cmd, size_t cmd_size,
		     struct ib_uverbs_alloc_mw_resp *resp, size_t resp_size)
{
	*mw = (struct ibv_mw){ .context = pd->context, .pd = pd, .rkey = MOCK_RKEY, .type = type };
	return mock_command(1);
}

int ibv_cmd_dealloc_mw(struct ibv_mw *mw)
{
	return mock_command(-1);
}

int ibv_cmd_create_rwq_ind_table(struct ibv_context *context,
				 struct ibv_rwq_ind_table_init_attr *init_attr,
				 struct ibv_rwq_ind_table *rwq_ind_table,
				 struct ib_uverbs_ex_create_rwq_ind_table_resp *resp,
				 size_t resp_size)
{
	mock.answer_size = resp_size - sizeof(*resp);
	mock.object = init_attr->ind_tbl;
	rwq_ind_table->context = context;
	return mock_command(1);
}

int ibv_cmd_destroy_rwq_ind_table(struct ibv_rwq_ind_table *rwq_ind_table)
{
	return mock_command(-1);
}

int ibv_cmd_create_flow(struct ibv_qp *qp, struct ibv_flow *flow_id,
			struct ibv_flow_attr *flow_attr, void *ucmd, size_t ucmd_size)
{
	mock.request_size = ucmd_size;
	mock.object = flow_attr;
	flow_id->context = qp->context;
	return mock_command(1);
}

int ibv_cmd_destroy_flow(struct ibv_flow *flow_id)
{
	return mock_command(-1);
}
