/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Opens and closes a context: the driver's reply, the card's registers, the operations. */
#include <sys/mman.h>
#include <unistd.h>

#include "libibverbs/extensions.h"
#include "providers/mlx4/queues.h"

static void *map_page(const struct mlx4_context *context, enum mlx4_page page, int protection)
{
	void *address = mmap(NULL, context->page_size, protection, MAP_SHARED,
			     context->verbs.context.cmd_fd, (off_t)(page * context->page_size));

	return address == MAP_FAILED ? NULL : address;
}

static void unmap_page(const struct mlx4_context *context, void *address)
{
	if (address)
		munmap(address, context->page_size);
}

static int get_context_v3(struct mlx4_context *context, struct mlx4_ib_alloc_ucontext_resp *answer)
{
	MLX4_REPLY(ib_uverbs_get_context_resp, struct mlx4_ib_alloc_ucontext_resp_v3) reply = { 0 };
	struct ibv_get_context request;
	int err = -ibv_cmd_get_context(&context->verbs, &request, sizeof(request), &reply.core,
				       sizeof(reply));

	*answer = (struct mlx4_ib_alloc_ucontext_resp){
		.qp_tab_size = reply.driver.qp_tab_size,
		.bf_reg_size = reply.driver.bf_reg_size,
	};
	return err;
}

static int get_context(struct mlx4_context *context, struct mlx4_ib_alloc_ucontext_resp *answer)
{
	const struct mlx4_device *device =
		container_of(context->verbs.context.device, struct mlx4_device, verbs.device);
	MLX4_REPLY(ib_uverbs_get_context_resp, struct mlx4_ib_alloc_ucontext_resp) reply;
	struct ibv_get_context request;
	int err;

	if (device->abi_version <= MLX4_IB_UVERBS_NO_DEV_CAPS_ABI_VERSION)
		return get_context_v3(context, answer);
	memset(&reply, 0, sizeof(reply));
	err = -ibv_cmd_get_context(&context->verbs, &request, sizeof(request), &reply.core,
				   sizeof(reply));
	*answer = reply.driver;
	return err;
}

static int choose_cqe_size(struct mlx4_context *context,
			   const struct mlx4_ib_alloc_ucontext_resp *answer)
{
	uint32_t size = sizeof(struct mlx4_cqe);

	if (answer->dev_caps & MLX4_USER_DEV_CAP_LARGE_CQE)
		size = answer->cqe_size;
	if (size != 32 && size != 64)
		return refuse(EOPNOTSUPP, "the driver's cqe_size is %u; it must be 32 or 64", size);
	context->cqe_size = size;
	return 0;
}

/* Without the register every post rings the doorbell, so losing it is not an error. */
static void map_blueflame(struct mlx4_context *context, uint32_t register_size)
{
	if (register_size < 2 * MLX4_BLOCK || register_size > context->page_size ||
	    register_size != pow2_up(register_size))
		return;
	context->blueflame.page = map_page(context, MLX4_PAGE_BLUEFLAME, PROT_WRITE);
	if (context->blueflame.page)
		context->blueflame.half_size = register_size / 2;
}

static int map_registers(struct mlx4_context *context, uint32_t blueflame_size,
			 int64_t clock_offset)
{
	context->uar = map_page(context, MLX4_PAGE_UAR, PROT_WRITE);
	if (!context->uar)
		return refuse(errno, "cannot map the doorbell page of %s: %m",
			      context->verbs.context.device->name);
	map_blueflame(context, blueflame_size);
	if (clock_offset >= 0) {
		context->clock_page = map_page(context, MLX4_PAGE_CLOCK, PROT_READ);
		context->clock_offset = clock_offset;
	}
	return 0;
}

static int open_context(struct mlx4_context *context)
{
	struct mlx4_ib_alloc_ucontext_resp answer;
	int64_t clock_offset;
	int err;

	context->page_size = sysconf(_SC_PAGESIZE);
	mlx4_allocator_init(&context->allocator, &context->verbs.context, context->page_size);
	err = get_context(context, &answer);
	if (err)
		return err;
	err = choose_cqe_size(context, &answer);
	if (err)
		return err;
	err = mlx4_read_limits(context, &clock_offset);
	if (err)
		return err;
	err = mlx4_table_init(&context->qps, answer.qp_tab_size);
	if (err)
		return err;
	err = mlx4_table_init(&context->xrc_srqs, answer.qp_tab_size);
	if (err)
		return err;
	return map_registers(context, answer.bf_reg_size, clock_offset);
}

/* Also for one that is half open. */
static void free_context(struct ibv_context *ibv_context)
{
	struct mlx4_context *context = mlx4_context_of(ibv_context);

	unmap_page(context, context->clock_page);
	unmap_page(context, context->blueflame.page);
	unmap_page(context, context->uar);
	mlx4_allocator_destroy(&context->allocator);
	mlx4_table_destroy(&context->xrc_srqs);
	mlx4_table_destroy(&context->qps);
	verbs_uninit_context(&context->verbs);
	free(context);
}

static const struct verbs_context_ops context_ops = {
	.free_context = free_context,
	.query_device_ex = mlx4_query_device_ex,
	.query_port = mlx4_query_port,
	.query_rt_values = mlx4_query_rt_values,

	.alloc_pd = mlx4_alloc_pd,
	.dealloc_pd = mlx4_dealloc_pd,
	.open_xrcd = mlx4_open_xrcd,
	.close_xrcd = mlx4_close_xrcd,
	.reg_mr = mlx4_reg_mr,
	.rereg_mr = mlx4_rereg_mr,
	.dereg_mr = mlx4_dereg_mr,
	.alloc_mw = mlx4_alloc_mw,
	.dealloc_mw = mlx4_dealloc_mw,
	.bind_mw = mlx4_bind_mw,
	.create_ah = mlx4_create_ah,
	.destroy_ah = mlx4_destroy_ah,

	.create_cq = mlx4_create_cq,
	.create_cq_ex = mlx4_create_cq_ex,
	.resize_cq = mlx4_resize_cq,
	.modify_cq = mlx4_modify_cq,
	.destroy_cq = mlx4_destroy_cq,
	.poll_cq = mlx4_poll_cq,
	.req_notify_cq = mlx4_req_notify_cq,
	.cq_event = mlx4_cq_event,

	.create_srq = mlx4_create_srq,
	.create_srq_ex = mlx4_create_srq_ex,
	.modify_srq = mlx4_modify_srq,
	.query_srq = mlx4_query_srq,
	.get_srq_num = mlx4_get_srq_num,
	.destroy_srq = mlx4_destroy_srq,
	.post_srq_recv = mlx4_post_srq_recv,

	.create_qp = mlx4_create_qp,
	.create_qp_ex = mlx4_create_qp_ex,
	.open_qp = mlx4_open_qp,
	.modify_qp = mlx4_modify_qp,
	.query_qp = mlx4_query_qp,
	.destroy_qp = mlx4_destroy_qp,
	.post_send = mlx4_post_send,
	.post_recv = mlx4_post_recv,
	.attach_mcast = ibv_cmd_attach_mcast,
	.detach_mcast = ibv_cmd_detach_mcast,

	.create_wq = mlx4_create_wq,
	.modify_wq = mlx4_modify_wq,
	.destroy_wq = mlx4_destroy_wq,
	.create_rwq_ind_table = mlx4_create_rwq_ind_table,
	.destroy_rwq_ind_table = mlx4_destroy_rwq_ind_table,
	.create_flow = mlx4_create_flow,
	.destroy_flow = mlx4_destroy_flow,
};

static const struct verbena_context_ops extensions = {
	.defer_pd = mlx4_defer_pd,
	.use_pd = mlx4_use_pd,
	.share_pd = mlx4_share_pd,
};

struct verbs_context *mlx4_alloc_context(struct ibv_device *device, int cmd_fd, void *private_data)
{
	struct mlx4_context *context = _verbs_init_and_alloc_context(
		device, cmd_fd, sizeof(*context), u64_to_ptr(offsetof(struct mlx4_context, verbs)),
		RDMA_DRIVER_MLX4);
	int err;

	if (!context)
		return NULL;
	err = open_context(context);
	if (err) {
		free_context(&context->verbs.context);
		return mlx4_fail(err);
	}
	verbs_set_ops(&context->verbs, &context_ops);
	verbena_set_ops(&context->verbs, &extensions, sizeof(extensions));
	return &context->verbs;
}
