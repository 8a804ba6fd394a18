/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The library calls behind which the mock driver sits. */
#include <stdlib.h>
#include <unistd.h>

#include "tests/provider/mock/driver.h"
#include "util/reason.h"

struct mock mock;
const uint8_t mock_neighbour_mac[6] = { 0x02, 0x11, 0x22, 0x33, 0x44, 0x55 };
const struct verbs_device_ops *driver;
struct verbs_context_ops provider;
struct verbena_context_ops extensions;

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
		.next_srqn = MOCK_FIRST_SRQN,
	};
}

int mock_command(int change)
{
	int error = mock.fail_next;

	mock.fail_next = 0;
	if (error)
		errno = error;
	else
		mock.live_objects += change;
	return error;
}

void verbs_register_driver_34(const struct verbs_device_ops *ops)
{
	driver = ops;
}

void *_verbs_init_and_alloc_context(struct ibv_device *device, int cmd_fd, size_t alloc_size,
				    struct verbs_context *context_offset, uint32_t driver_id)
{
	char *memory = calloc(1, alloc_size);
	struct verbs_context *context;

	if (!memory) {
		close(cmd_fd);
		errno = -refuse(ENOMEM, "no memory for a context");
		return NULL;
	}
	context = (void *)(memory + ptr_to_u64(context_offset));
	context->sz = sizeof(*context);
	context->context.abi_compat = __VERBS_ABI_IS_EXTENDED;
	context->context.device = device;
	context->context.cmd_fd = cmd_fd;
	return memory;
}

void verbs_set_ops(struct verbs_context *vctx, const struct verbs_context_ops *ops)
{
	provider = *ops;
	vctx->create_qp_ex = ops->create_qp_ex;
}

void verbena_set_ops(struct verbs_context *vctx, const struct verbena_context_ops *ops, size_t size)
{
	extensions = *ops;
}

bool verbena_is_extended(struct ibv_context *context)
{
	return mock.extended;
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
	return mock_command(0);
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
	answer->max_inl_recv_sz = 512;
	answer->tso_caps.max_tso = 0x20000;
	memset(attr, 0, attr_size);
	attr->orig_attr = (struct ibv_device_attr){
		.max_qp_wr = 16351,
		.max_sge = 32,
		.max_srq_wr = 16383 + mock.extended,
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
	return -mock_command(0);
}

struct ibv_srq *ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *attr)
{
	return provider.create_srq(pd, attr);
}
