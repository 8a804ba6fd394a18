/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Makes queues of random sizes, and learns where they are from the commands that create them. */
#include <dlfcn.h>
#include <limits.h>
#include <rdma/mlx4-abi.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libibverbs/driver.h"
#include "tests/provider/transcript/transcript.h"

#define ALL_ACCESS                                                                   \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | \
	 IBV_ACCESS_REMOTE_ATOMIC)
#define IN_LIBRARY(name) ((__typeof__(name) *)dlvsym(RTLD_NEXT, #name, "IBVERBS_PRIVATE_34"))

struct world world;

static struct mlx4_ib_alloc_ucontext_resp context_reply;
static struct mlx4_ib_create_cq cq_request;
static struct mlx4_ib_create_srq srq_request;
static struct mlx4_ib_create_qp qp_request;

static void print_provider(const void *code)
{
	Dl_info library;
	char path[PATH_MAX];

	require(dladdr(code, &library) && realpath(library.dli_fname, path), "find the provider");
	printf("provider %s\n", path);
}

/* The program exports these, so a provider's calls pass through them. */
int ibv_cmd_get_context(struct verbs_context *context, struct ibv_get_context *cmd, size_t cmd_size,
			struct ib_uverbs_get_context_resp *resp, size_t resp_size)
{
	int error = IN_LIBRARY(ibv_cmd_get_context)(context, cmd, cmd_size, resp, resp_size);

	print_provider(__builtin_return_address(0));
	memcpy(&context_reply, resp->driver_data, sizeof(context_reply));
	return error;
}

int ibv_cmd_create_cq(struct ibv_context *context, int cqe, struct ibv_comp_channel *channel,
		      int comp_vector, struct ibv_cq *cq, struct ibv_create_cq *cmd,
		      size_t cmd_size, struct ib_uverbs_create_cq_resp *resp, size_t resp_size)
{
	memcpy(&cq_request, cmd + 1, sizeof(cq_request));
	note("create cq %d sizes %zu %zu", cqe, cmd_size, resp_size);
	return IN_LIBRARY(ibv_cmd_create_cq)(context, cqe, channel, comp_vector, cq, cmd, cmd_size,
					     resp, resp_size);
}

int ibv_cmd_create_srq(struct ibv_pd *pd, struct ibv_srq *srq, struct ibv_srq_init_attr *attr,
		       struct ibv_create_srq *cmd, size_t cmd_size,
		       struct ib_uverbs_create_srq_resp *resp, size_t resp_size)
{
	memcpy(&srq_request, cmd + 1, sizeof(srq_request));
	note("create srq %u %u sizes %zu %zu", attr->attr.max_wr, attr->attr.max_sge,
	     cmd_size - sizeof(*cmd), resp_size);
	return IN_LIBRARY(ibv_cmd_create_srq)(pd, srq, attr, cmd, cmd_size, resp, resp_size);
}

int ibv_cmd_create_srq_ex(struct ibv_context *context, struct verbs_srq *srq,
			  struct ibv_srq_init_attr_ex *attr_ex, struct ibv_create_xsrq *cmd,
			  size_t cmd_size, struct ib_uverbs_create_srq_resp *resp, size_t resp_size)
{
	memcpy(&srq_request, cmd + 1, sizeof(srq_request));
	note("create srq %u %u sizes %zu %zu", attr_ex->attr.max_wr, attr_ex->attr.max_sge,
	     cmd_size - sizeof(*cmd), resp_size);
	return IN_LIBRARY(ibv_cmd_create_srq_ex)(context, srq, attr_ex, cmd, cmd_size, resp,
						 resp_size);
}

int ibv_cmd_create_qp_ex(struct ibv_context *context, struct verbs_qp *qp,
			 struct ibv_qp_init_attr_ex *attr_ex, struct ibv_create_qp *cmd,
			 size_t cmd_size, struct ib_uverbs_create_qp_resp *resp, size_t resp_size)
{
	memcpy(&qp_request, cmd + 1, sizeof(qp_request));
	note("create qp type %d srq %d log %u %u prefetch %u sizes %zu %zu", attr_ex->qp_type,
	     !!attr_ex->srq, qp_request.log_sq_bb_count, qp_request.log_sq_stride,
	     qp_request.sq_no_prefetch, cmd_size, resp_size);
	return IN_LIBRARY(ibv_cmd_create_qp_ex)(context, qp, attr_ex, cmd, cmd_size, resp,
						resp_size);
}

static size_t cqe_size(void)
{
	return context_reply.dev_caps & MLX4_USER_DEV_CAP_LARGE_CQE ? context_reply.cqe_size : 32;
}

static void create_cq(struct cq *cq, const char *name)
{
	struct ibv_comp_channel *channel = ibv_create_comp_channel(world.context);

	require(channel, "create a channel");
	cq->ibv = ibv_create_cq(world.context, (int)pick(CQ_ENTRIES / 2, CQ_ENTRIES - 1), NULL,
				channel, 0);
	require(cq->ibv, "create a CQ");
	watch(&cq->ring, name, cq_request.buf_addr, CQ_ENTRIES * cqe_size());
	watch(&cq->record, "cq-record", cq_request.db_addr, 8);
}

static void destroy_cq(struct cq *cq)
{
	struct ibv_comp_channel *channel = cq->ibv->channel;

	unwatch(&cq->ring);
	unwatch(&cq->record);
	require(!ibv_destroy_cq(cq->ibv) && !ibv_destroy_comp_channel(channel), "destroy a CQ");
}

static void create_side(struct side *side, uint32_t most_sge)
{
	struct ibv_srq_init_attr init = { .attr.max_wr = pick(8, 31) };

	init.attr.max_sge = pick(1, most_sge);
	side->srq = ibv_create_srq(world.pd, &init);
	require(side->srq, "create an SRQ");
	note("srq has %u %u", init.attr.max_wr, init.attr.max_sge);
	side->shared.max_sge = init.attr.max_sge;
	watch(&side->shared.ring, "srq", srq_request.buf_addr,
	      (init.attr.max_wr + 1) * pow2_up(16 + 16 * init.attr.max_sge));
	watch(&side->shared.record, "srq-record", srq_request.db_addr, 4);
	create_cq(&side->send_cq, "send-cq");
	create_cq(&side->recv_cq, "recv-cq");
}

static void destroy_side(struct side *side)
{
	unwatch(&side->shared.ring);
	unwatch(&side->shared.record);
	require(!ibv_destroy_srq(side->srq), "destroy an SRQ");
	destroy_cq(&side->send_cq);
	destroy_cq(&side->recv_cq);
}

static struct ibv_ah_attr random_path(bool global)
{
	struct ibv_ah_attr path = { .dlid = world.lid, .port_num = 1, .is_global = global };

	path.sl = pick(0, 15);
	path.static_rate = one_in(2) ? IBV_RATE_MAX : IBV_RATE_10_GBPS;
	path.grh.flow_label = pick(0, 0xfffff);
	path.grh.hop_limit = pick(1, 255);
	path.grh.traffic_class = pick(0, 255);
	require(!ibv_query_gid(world.context, 1, 0, &path.grh.dgid), "query the GID");
	return path;
}

static void watch_registers(void)
{
	size_t page = sysconf(_SC_PAGESIZE);
	char *pages =
		mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_SHARED, world.context->cmd_fd, 0);

	require(pages != MAP_FAILED, "map the registers");
	watch(&world.uar, "uar", ptr_to_u64(pages), page);
	watch(&world.blueflame, "blueflame", ptr_to_u64(pages + page), context_reply.bf_reg_size);
}

void open_world(void)
{
	static _Alignas(1 << 16) char region[REGION_SIZE];
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_port_attr port;

	require(devices && devices[0], "find a device");
	world.context = ibv_open_device(devices[0]);
	require(world.context && !ibv_query_port(world.context, 1, &port), "open the device");
	ibv_free_device_list(devices);
	note("cqe size %zu", cqe_size());
	world.lid = port.lid;
	world.pd = ibv_alloc_pd(world.context);
	require(world.pd, "allocate a PD");
	world.mr = ibv_reg_mr_iova(world.pd, region, sizeof(region), REGION_IOVA, ALL_ACCESS);
	require(world.mr, "register memory");
	for (size_t i = 0; i < ARRAY_SIZE(world.ahs); i++) {
		struct ibv_ah_attr path = random_path(i % 2);

		world.ahs[i] = ibv_create_ah(world.pd, &path);
		require(world.ahs[i], "create an address handle");
	}
	watch_registers();
	create_side(&world.sides[0], 3);
	create_side(&world.sides[1], 31);
}

void close_world(void)
{
	destroy_side(&world.sides[0]);
	destroy_side(&world.sides[1]);
	unwatch(&world.uar);
	unwatch(&world.blueflame);
	for (size_t i = 0; i < ARRAY_SIZE(world.ahs); i++)
		require(!ibv_destroy_ah(world.ahs[i]), "destroy an address handle");
	require(!ibv_dereg_mr(world.mr) && !ibv_dealloc_pd(world.pd) &&
			!ibv_close_device(world.context),
		"close the device");
}

/* Up to a stride of 512 bytes: at 1024, a distribution's provider overflows the size field. */
static struct ibv_qp_cap random_caps(void)
{
	uint32_t scale = 1U << pick(0, 4);
	struct ibv_qp_cap cap;

	cap.max_send_wr = pick(0, 40);
	cap.max_send_sge = pick(0, min(2 * scale, 28));
	cap.max_inline_data = pick(0, min(28 * scale, 420));
	cap.max_recv_wr = pick(0, 32);
	cap.max_recv_sge = pick(0, one_in(4) ? MAX_SGE : 4);
	return cap;
}

static void note_caps(const char *source, const struct ibv_qp_cap *cap)
{
	note("%s caps %u %u %u %u %u", source, cap->max_send_wr, cap->max_send_sge,
	     cap->max_inline_data, cap->max_recv_wr, cap->max_recv_sge);
}

static void watch_rings(struct end *end)
{
	size_t rq_stride = 16 * (size_t)end->cap.max_recv_sge;
	size_t rq_size = rq_stride * end->cap.max_recv_wr, sq_size;
	bool rq_first;

	end->sq_count = 1U << qp_request.log_sq_bb_count;
	end->sq_stride = (size_t)1 << qp_request.log_sq_stride;
	sq_size = end->sq_count * end->sq_stride;
	rq_first = rq_stride > end->sq_stride;
	watch(&end->sq, "sq", qp_request.buf_addr + (rq_first ? rq_size : 0), sq_size);
	end->sq.datagram_stride = end->qp->qp_type == IBV_QPT_UD ? end->sq_stride : 0;
	end->receives = end->qp->srq ? &end->side->shared : &end->own;
	if (end->qp->srq)
		return;
	end->own.max_sge = end->cap.max_recv_sge;
	watch(&end->own.ring, "rq", qp_request.buf_addr + (rq_first ? 0 : sq_size), rq_size);
	watch(&end->own.record, "rq-record", qp_request.db_addr, 4);
}

static void create_end(struct end *end, struct side *side, enum ibv_qp_type type)
{
	struct ibv_qp_init_attr init = { .send_cq = side->send_cq.ibv,
					 .recv_cq = side->recv_cq.ibv,
					 .cap = random_caps(),
					 .qp_type = type };
	struct ibv_qp_attr attr;

	init.srq = one_in(3) ? side->srq : NULL;
	init.sq_sig_all = one_in(4);
	note_caps("asked", &init.cap);
	*end = (struct end){ .qp = ibv_create_qp(world.pd, &init), .side = side };
	require(end->qp, "create a QP");
	end->cap = init.cap;
	end->signals_all = init.sq_sig_all;
	note_caps("granted", &init.cap);
	require(!ibv_query_qp(end->qp, &attr, IBV_QP_CAP, &init), "query a QP");
	note_caps("queried", &attr.cap);
	note_caps("queried initial", &init.cap);
	watch_rings(end);
}

void create_link(struct end link[2])
{
	static const enum ibv_qp_type types[] = { IBV_QPT_RC, IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD };
	enum ibv_qp_type type = types[pick(0, ARRAY_SIZE(types) - 1)];

	create_end(&link[0], &world.sides[0], type);
	create_end(&link[1], &world.sides[1], type);
	link[0].peer = &link[1];
	link[1].peer = &link[0];
}

void destroy_link(struct end link[2])
{
	for (struct end *end = link; end < link + 2; end++) {
		note("destroy qp %x", end->qp->qp_num);
		unwatch(&end->sq);
		unwatch(&end->own.ring);
		unwatch(&end->own.record);
		require(!ibv_destroy_qp(end->qp), "destroy a QP");
	}
	settle(link);
}

static int required_attributes(enum ibv_qp_type type, enum ibv_qp_state state)
{
	int reliable = type == IBV_QPT_RC ? -1 : 0, connected = type == IBV_QPT_UD ? 0 : -1;

	switch (state) {
	case IBV_QPS_INIT:
		return IBV_QP_PKEY_INDEX | IBV_QP_PORT |
		       (connected ? IBV_QP_ACCESS_FLAGS : IBV_QP_QKEY);
	case IBV_QPS_RTR:
		return (connected &
			(IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN)) |
		       (reliable & (IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER));
	case IBV_QPS_RTS:
		return IBV_QP_SQ_PSN | (reliable & (IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
						    IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC));
	default:
		return 0;
	}
}

void move_to(struct end *end, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = { .qp_state = state,
				    .path_mtu = IBV_MTU_1024,
				    .qkey = QKEY,
				    .dest_qp_num = end->peer->qp->qp_num,
				    .qp_access_flags = ALL_ACCESS,
				    .ah_attr = random_path(false),
				    .max_rd_atomic = 16,
				    .max_dest_rd_atomic = 16,
				    .port_num = 1,
				    .retry_cnt = 7 };

	note("move qp %x to %d", end->qp->qp_num, state);
	require(!ibv_modify_qp(end->qp, &attr,
			       IBV_QP_STATE | required_attributes(end->qp->qp_type, state)),
		"modify a QP");
	end->flushing = state == IBV_QPS_ERR;
	if (state == IBV_QPS_RESET)
		end->posted = end->retired = end->own.waiting = 0;
}

void connect_link(struct end link[2])
{
	for (enum ibv_qp_state state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++) {
		move_to(&link[0], state);
		move_to(&link[1], state);
	}
	settle(link);
}
