/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Makes queues of random sizes, and connects them. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/provider/transcript/transcript.h"

#define ALL_ACCESS                                                                   \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | \
	 IBV_ACCESS_REMOTE_ATOMIC)

struct world world;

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
	cq->count = CQ_ENTRIES;
	watch(&cq->ring, name, cq_request.buf_addr, CQ_ENTRIES * cqe_size());
	watch(&cq->record, "cq-record", cq_request.db_addr, 8);
}

/* The card's marker takes an index. */
void resize(struct cq *cq)
{
	uint32_t count = CQ_ENTRIES << pick(0, 2);
	char name[sizeof(cq->ring.name)];

	if (cq->armed || count == cq->count)
		return;
	/* Leaves some completions to move, few enough for any size, and one to poll afterwards. */
	make_room(cq, cq->count - CQ_ENTRIES / 2);
	if (!unpolled(cq))
		return;
	memcpy(name, cq->ring.name, sizeof(name));
	unwatch(&cq->ring);
	note("resize with %u unpolled", unpolled(cq));
	require(!ibv_resize_cq(cq->ibv, (int)pick(count / 2, count - 1)), "resize a CQ");
	note("resized to %d", cq->ibv->cqe);
	cq->count = count;
	cq->seen = ++cq->due;
	watch(&cq->ring, name, cq_request.buf_addr, count * cqe_size());
	/* Until its next poll, a distribution's provider leaves the record one behind. */
	poll_some(cq, 1);
}

static void destroy_cq(struct cq *cq)
{
	struct ibv_comp_channel *channel = cq->ibv->channel;

	unwatch(&cq->ring);
	unwatch(&cq->record);
	require(!ibv_destroy_cq(cq->ibv) && !ibv_destroy_comp_channel(channel), "destroy a CQ");
}

static void create_srq(struct receives *receives, enum ibv_srq_type type, struct ibv_cq *cq,
		       uint32_t most_sge)
{
	struct ibv_srq_init_attr_ex init = {
		.attr.max_wr = pick(8, 31),
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD,
		.srq_type = type,
		.pd = world.pd,
		.xrcd = world.xrcd,
		.cq = cq,
	};

	if (type == IBV_SRQT_XRC)
		init.comp_mask |= IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ;
	init.attr.max_sge = pick(1, most_sge);
	receives->srq = ibv_create_srq_ex(world.context, &init);
	require(receives->srq, "create an SRQ");
	note("srq has %u %u", init.attr.max_wr, init.attr.max_sge);
	receives->max_sge = init.attr.max_sge;
	watch(&receives->ring, type == IBV_SRQT_XRC ? "xrc-srq" : "srq", srq_request.buf_addr,
	      (init.attr.max_wr + 1) * pow2_up(16 + 16 * init.attr.max_sge));
	watch(&receives->record, "srq-record", srq_request.db_addr, 4);
}

static void destroy_srq(struct receives *receives)
{
	unwatch(&receives->ring);
	unwatch(&receives->record);
	require(!ibv_destroy_srq(receives->srq), "destroy an SRQ");
}

static void create_side(struct side *side, uint32_t most_sge)
{
	create_cq(&side->send_cq, "send-cq");
	create_cq(&side->recv_cq, "recv-cq");
	create_srq(&side->shared, IBV_SRQT_BASIC, NULL, most_sge);
	create_srq(&side->xrc, IBV_SRQT_XRC, side->recv_cq.ibv, most_sge);
}

static void destroy_side(struct side *side)
{
	destroy_srq(&side->shared);
	destroy_srq(&side->xrc);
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

static void create_windows_and_domain(void)
{
	struct ibv_xrcd_init_attr domain = { IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, -1,
					     O_CREAT };

	world.windows[0] = ibv_alloc_mw(world.pd, IBV_MW_TYPE_1);
	world.windows[1] = ibv_alloc_mw(world.pd, IBV_MW_TYPE_2);
	require(world.windows[0] && world.windows[1], "allocate windows");
	world.xrcd = ibv_open_xrcd(world.context, &domain);
	require(world.xrcd, "open an XRC domain");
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
	world.mr = ibv_reg_mr_iova(world.pd, region, sizeof(region), REGION_IOVA,
				   ALL_ACCESS | IBV_ACCESS_MW_BIND);
	require(world.mr, "register memory");
	for (size_t i = 0; i < ARRAY_SIZE(world.ahs); i++) {
		struct ibv_ah_attr path = random_path(i % 2);

		world.ahs[i] = ibv_create_ah(world.pd, &path);
		require(world.ahs[i], "create an address handle");
	}
	create_windows_and_domain();
	watch_registers();
	create_side(&world.sides[0], 3);
	create_side(&world.sides[1], 31);
}

void close_world(void)
{
	destroy_side(&world.sides[0]);
	destroy_side(&world.sides[1]);
	require(!ibv_dealloc_mw(world.windows[0]) && !ibv_dealloc_mw(world.windows[1]),
		"free windows");
	require(!ibv_close_xrcd(world.xrcd), "close the XRC domain");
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
	end->receives = end->target  ? &end->side->xrc :
			end->qp->srq ? &end->side->shared :
				       &end->own;
	if (end->receives->srq)
		return;
	end->own.max_sge = end->cap.max_recv_sge;
	watch(&end->own.ring, "rq", qp_request.buf_addr + (rq_first ? 0 : sq_size), rq_size);
	watch(&end->own.record, "rq-record", qp_request.db_addr, 4);
}

static struct ibv_qp *create_target(void)
{
	struct ibv_qp_init_attr_ex init = { .qp_type = IBV_QPT_XRC_RECV,
					    .comp_mask = IBV_QP_INIT_ATTR_XRCD,
					    .xrcd = world.xrcd };
	struct ibv_qp *qp = ibv_create_qp_ex(world.context, &init);

	require(qp, "create an XRC receive QP");
	return qp;
}

static void create_end(struct end *end, struct side *side, enum ibv_qp_type type)
{
	struct ibv_qp_init_attr init = { .send_cq = side->send_cq.ibv,
					 .recv_cq = side->recv_cq.ibv,
					 .cap = random_caps(),
					 .qp_type = type };
	struct ibv_qp_attr attr;

	init.srq = type != IBV_QPT_XRC_SEND && one_in(3) ? side->shared.srq : NULL;
	end->target = type == IBV_QPT_XRC_SEND ? create_target() : NULL;
	init.sq_sig_all = one_in(4);
	note_caps("asked", &init.cap);
	*end = (struct end){ .qp = ibv_create_qp(world.pd, &init),
			     .target = end->target,
			     .side = side };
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
	static const enum ibv_qp_type types[] = { IBV_QPT_RC, IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD,
						  IBV_QPT_XRC_SEND };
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
		require(!end->target || !ibv_destroy_qp(end->target), "destroy a receive QP");
	}
	settle(link);
}

static int required_attributes(enum ibv_qp_type type, enum ibv_qp_state state)
{
	int responds = type == IBV_QPT_RC || type == IBV_QPT_XRC_RECV ? -1 : 0;
	int requests = type == IBV_QPT_RC || type == IBV_QPT_XRC_SEND ? -1 : 0;
	int connected = type == IBV_QPT_UD ? 0 : -1;

	switch (state) {
	case IBV_QPS_INIT:
		return IBV_QP_PKEY_INDEX | IBV_QP_PORT |
		       (connected ? IBV_QP_ACCESS_FLAGS : IBV_QP_QKEY);
	case IBV_QPS_RTR:
		return (connected &
			(IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN)) |
		       (responds & (IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER));
	case IBV_QPS_RTS:
		return IBV_QP_SQ_PSN | (requests & (IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
						    IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC));
	default:
		return 0;
	}
}

static void move_qp(struct ibv_qp *qp, const struct ibv_qp *peer, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = { .qp_state = state,
				    .path_mtu = IBV_MTU_1024,
				    .qkey = QKEY,
				    .dest_qp_num = peer->qp_num,
				    .qp_access_flags = ALL_ACCESS,
				    .ah_attr = random_path(false),
				    .max_rd_atomic = 16,
				    .max_dest_rd_atomic = 16,
				    .port_num = 1,
				    .retry_cnt = 7 };

	note("move qp %x to %d", qp->qp_num, state);
	require(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | required_attributes(qp->qp_type, state)),
		"modify a QP");
}

void move_to(struct end *end, enum ibv_qp_state state)
{
	move_qp(end->qp, end->peer->target ?: end->peer->qp, state);
	if (end->target && state != IBV_QPS_RTS)
		move_qp(end->target, end->peer->qp, state);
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
