/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The library calls behind which the mock driver sits. */
#include <stdlib.h>
#include <unistd.h>

#include "libibverbs/extensions.h"
#include "tests/provider/mock/driver.h"

struct mock mock;
const uint8_t mock_neighbour_mac[6] = { 0x02, 0x11, 0x22, 0x33, 0x44, 0x55 };
const struct verbs_device_ops *driver;
struct verbs_context_ops provider;

void mock_reset(void)
{
	mock = (struct mock){
		.abi_version = 4,
		.context_reply = { .dev_caps = MLX4_USER_DEV_CAP_LARGE_CQE,
				   .qp_tab_size = 1 << 16,
				   .bf_reg_size = 512,
				   .bf_regs_per_page = 8,
				   .cqe_size = 64 },
		.link_layer = IBV_LINK_LAYER_INFINIBAND,
		.next_qpn = MOCK_FIRST_QPN,
	};
}

/* Runs a command that changes the number of objects by @change. */
static int command(int change)
{
	int error = mock.fail_next;

	mock.fail_next = 0;
	if (error)
		errno = error;
	else
		mock.live_objects += change;
	return error;
}

/* Driver data follows the core's, in requests and replies alike. */
#define DRIVER_DATA(core) ((void *)((char *)(core) + sizeof(*(core))))

void verbs_register_driver_34(const struct verbs_device_ops *ops)
{
	driver = ops;
}

void *_verbs_init_and_alloc_context(struct ibv_device *device, int cmd_fd, size_t alloc_size,
				    struct verbs_context *context_offset, uint32_t driver_id)
{
	char *memory = calloc(1, alloc_size);
	struct verbs_context *context = (void *)(memory + ptr_to_u64(context_offset));

	context->sz = sizeof(*context);
	context->context.abi_compat = __VERBS_ABI_IS_EXTENDED;
	context->context.device = device;
	context->context.cmd_fd = cmd_fd;
	return memory;
}

void verbs_set_ops(struct verbs_context *vctx, const struct verbs_context_ops *ops)
{
	provider = *ops;
}

void verbena_set_ops(struct verbs_context *vctx, const struct verbena_context_ops *ops, size_t size)
{
}

bool verbena_is_extended(struct ibv_context *context)
{
	return false;
}

void verbs_uninit_context(struct verbs_context *context)
{
	close(context->context.cmd_fd);
}

static long whole_pages(size_t size)
{
	return (long)align_up(size, sysconf(_SC_PAGESIZE));
}

int ibv_dontfork_range(void *base, size_t size)
{
	mock.unforked_bytes += whole_pages(size);
	return 0;
}

int ibv_dofork_range(void *base, size_t size)
{
	mock.unforked_bytes -= whole_pages(size);
	return 0;
}

int ibv_cmd_get_context(struct verbs_context *context, struct ibv_get_context *cmd, size_t cmd_size,
			struct ib_uverbs_get_context_resp *resp, size_t resp_size)
{
	const struct mlx4_ib_alloc_ucontext_resp *now = &mock.context_reply;
	const struct mlx4_ib_alloc_ucontext_resp_v3 old = { now->qp_tab_size, now->bf_reg_size,
							    now->bf_regs_per_page };

	mock.context_reply_size = resp_size - sizeof(*resp);
	if (mock.abi_version < 4)
		memcpy(DRIVER_DATA(resp), &old, sizeof(old));
	else
		memcpy(DRIVER_DATA(resp), now, sizeof(*now));
	return command(0);
}

int ibv_cmd_query_device_any(struct ibv_context *context,
			     const struct ibv_query_device_ex_input *input,
			     struct ibv_device_attr_ex *attr, size_t attr_size,
			     struct ib_uverbs_ex_query_device_resp *resp, size_t *resp_size)
{
	struct mlx4_uverbs_ex_query_device_resp *answer = DRIVER_DATA(resp);

	memset(resp, 0, *resp_size);
	resp->base.fw_ver = UINT64_C(2) << 32 | 42 << 16 | 7;
	answer->comp_mask = mock.has_clock ? MLX4_IB_QUERY_DEV_RESP_MASK_CORE_CLOCK_OFFSET : 0;
	answer->hca_core_clock_offset = MOCK_CLOCK_OFFSET;
	answer->tso_caps.max_tso = 0x20000;
	memset(attr, 0, attr_size);
	attr->orig_attr = (struct ibv_device_attr){
		.max_qp_wr = 16351,
		.max_sge = 32,
		.max_srq_wr = 16383,
		.max_srq_sge = 31,
		.phys_port_cnt = 2,
		.device_cap_flags = mock.device_cap_flags,
	};
	return 0;
}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *attr)
{
	struct ibv_device_attr_ex extended;
	int error = provider.query_device_ex(context, NULL, &extended, sizeof(extended));

	*attr = extended.orig_attr;
	return error;
}

int ibv_cmd_query_port(struct ibv_context *context, uint8_t port_num,
		       struct ibv_port_attr *port_attr, struct ibv_query_port *cmd, size_t cmd_size)
{
	port_attr->link_layer = mock.link_layer;
	port_attr->port_cap_flags = mock.port_cap_flags;
	return 0;
}

int(ibv_query_port)(struct ibv_context *context, uint8_t port_num,
		    struct _compat_ibv_port_attr *port_attr)
{
	return provider.query_port(context, port_num, (struct ibv_port_attr *)port_attr);
}

int ibv_query_gid(struct ibv_context *context, uint8_t port_num, int index, union ibv_gid *gid)
{
	*gid = mock.gid;
	return 0;
}

int ibv_resolve_eth_l2_from_gid(struct ibv_context *context, struct ibv_ah_attr *attr,
				uint8_t eth_mac[6], uint16_t *vid)
{
	memcpy(eth_mac, mock_neighbour_mac, sizeof(mock_neighbour_mac));
	*vid = mock.neighbour_vlan;
	return -command(0);
}

int ibv_cmd_alloc_pd(struct ibv_context *context, struct ibv_pd *pd, struct ibv_alloc_pd *cmd,
		     size_t cmd_size, struct ib_uverbs_alloc_pd_resp *resp, size_t resp_size)
{
	((struct mlx4_ib_alloc_pd_resp *)DRIVER_DATA(resp))->pdn = MOCK_PDN;
	pd->context = context;
	return command(1);
}

int ibv_cmd_dealloc_pd(struct ibv_pd *pd)
{
	return command(-1);
}

static int create_cq(struct ibv_context *context, int cqe, struct ibv_cq *cq,
		     const void *driver_data, struct mlx4_ib_create_cq_resp *answer)
{
	bool large = mock.abi_version == 4 && mock.context_reply.dev_caps;

	mock.cqe = cqe;
	memcpy(&mock.cq, driver_data, sizeof(mock.cq));
	memset(u64_to_ptr(mock.cq.buf_addr), 0xcc,
	       (size_t)(cqe + 1) * (large ? mock.context_reply.cqe_size : 32));
	answer->cqn = MOCK_CQN;
	cq->context = context;
	cq->cqe = cqe;
	return command(1);
}

int ibv_cmd_create_cq(struct ibv_context *context, int cqe, struct ibv_comp_channel *channel,
		      int comp_vector, struct ibv_cq *cq, struct ibv_create_cq *cmd,
		      size_t cmd_size, struct ib_uverbs_create_cq_resp *resp, size_t resp_size)
{
	return create_cq(context, cqe, cq, DRIVER_DATA(cmd), DRIVER_DATA(resp));
}

int ibv_cmd_create_cq_ex(struct ibv_context *context, const struct ibv_cq_init_attr_ex *cq_attr,
			 struct verbs_cq *cq, struct ibv_create_cq_ex *cmd, size_t cmd_size,
			 struct ib_uverbs_ex_create_cq_resp *resp, size_t resp_size,
			 uint32_t cmd_flags)
{
	mock.wc_flags = cq_attr->wc_flags;
	return create_cq(context, (int)cq_attr->cqe, &cq->cq, DRIVER_DATA(cmd), DRIVER_DATA(resp));
}

int ibv_cmd_destroy_cq(struct ibv_cq *cq)
{
	return command(-1);
}

int ibv_cmd_create_srq(struct ibv_pd *pd, struct ibv_srq *srq, struct ibv_srq_init_attr *attr,
		       struct ibv_create_srq *cmd, size_t cmd_size,
		       struct ib_uverbs_create_srq_resp *resp, size_t resp_size)
{
	memcpy(&mock.srq, DRIVER_DATA(cmd), sizeof(mock.srq));
	attr->attr.max_wr = pow2_up(attr->attr.max_wr + 1) - 1;
	srq->context = pd->context;
	return command(1);
}

int ibv_cmd_create_srq_ex(struct ibv_context *context, struct verbs_srq *srq,
			  struct ibv_srq_init_attr_ex *attr_ex, struct ibv_create_xsrq *cmd,
			  size_t cmd_size, struct ib_uverbs_create_srq_resp *resp, size_t resp_size)
{
	memcpy(&mock.srq, DRIVER_DATA(cmd), sizeof(mock.srq));
	srq->srq.context = context;
	return command(1);
}

struct ibv_srq *ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *attr)
{
	return provider.create_srq(pd, attr);
}

int ibv_cmd_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *srq_attr, int srq_attr_mask,
		       struct ibv_modify_srq *cmd, size_t cmd_size)
{
	return command(0);
}

int ibv_cmd_destroy_srq(struct ibv_srq *srq)
{
	return command(-1);
}

static int create_qp(struct ibv_context *context, struct ibv_qp *qp,
		     struct ibv_qp_init_attr_ex *attr, const void *driver_data)
{
	struct ibv_qp_cap *cap = &attr->cap;

	/* The driver's own rule for receive queues. */
	if (attr->srq ? cap->max_recv_wr : !cap->max_recv_wr || !cap->max_recv_sge)
		mock.fail_next = EINVAL;
	if (mock.fail_next)
		return command(1);
	if (!attr->srq) {
		cap->max_recv_wr = pow2_up(cap->max_recv_wr);
		cap->max_recv_sge = pow2_up(cap->max_recv_sge);
	}
	memcpy(&mock.qp, driver_data, sizeof(mock.qp));
	mock.qp_cap = *cap;
	*qp = (struct ibv_qp){ .context = context,
			       .pd = attr->pd,
			       .send_cq = attr->send_cq,
			       .recv_cq = attr->recv_cq,
			       .srq = attr->srq,
			       .qp_num = mock.next_qpn++,
			       .qp_type = attr->qp_type };
	return command(1);
}

int ibv_cmd_create_qp_ex(struct ibv_context *context, struct verbs_qp *qp,
			 struct ibv_qp_init_attr_ex *attr_ex, struct ibv_create_qp *cmd,
			 size_t cmd_size, struct ib_uverbs_create_qp_resp *resp, size_t resp_size)
{
	return create_qp(context, &qp->qp, attr_ex, DRIVER_DATA(cmd));
}

int ibv_cmd_create_qp_ex2(struct ibv_context *context, struct verbs_qp *qp,
			  struct ibv_qp_init_attr_ex *qp_attr, struct ibv_create_qp_ex *cmd,
			  size_t cmd_size, struct ib_uverbs_ex_create_qp_resp *resp,
			  size_t resp_size)
{
	mock.create_flags = qp_attr->create_flags;
	return create_qp(context, &qp->qp, qp_attr, DRIVER_DATA(cmd));
}

int ibv_cmd_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask,
		      struct ibv_modify_qp *cmd, size_t cmd_size)
{
	return command(0);
}

/* The driver does not know what a user's send queue holds. */
int ibv_cmd_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *qp_attr, int attr_mask,
		     struct ibv_qp_init_attr *qp_init_attr, struct ibv_query_qp *cmd,
		     size_t cmd_size)
{
	qp_attr->cap = (struct ibv_qp_cap){ .max_recv_wr = mock.qp_cap.max_recv_wr,
					    .max_recv_sge = mock.qp_cap.max_recv_sge };
	qp_init_attr->cap = qp_attr->cap;
	return command(0);
}

int ibv_cmd_destroy_qp(struct ibv_qp *qp)
{
	void (*meanwhile)(void) = mock.while_destroying;

	mock.while_destroying = NULL;
	if (meanwhile)
		meanwhile();
	return command(-1);
}
