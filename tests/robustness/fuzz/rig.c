/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Building the two members, and taking them down. */
#include "tests/robustness/fuzz/rig.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "softhca/driver/settings.h"
#include "softhca/engine/group.h"
#include "softhca/fabric/bell.h"
#include "softhca/fabric/table.h"

#define CQ_ENTRIES 128
#define CLOSED_SIZE 256
#define CANARY 0xa5
#define RECEIVE_STRIDE_SHIFT 6
#define SHARED_PD 1
#define REMOTE (IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)
#define ANY_ACCESS (REMOTE | IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND)

static const struct {
	enum ibv_qp_type type;
	uint8_t stride_shift;
} lanes[LANES] = {
	[LANE_RC] = { IBV_QPT_RC, 10 }, [LANE_UC] = { IBV_QPT_UC, 7 },
	[LANE_UD] = { IBV_QPT_UD, 7 },	[LANE_XRC] = { IBV_QPT_XRC_SEND, 7 },
	[LANE_SRQ] = { IBV_QPT_RC, 6 }, [LANE_LOOPBACK] = { IBV_QPT_RC, 7 },
};

static const struct region regions[KEYS] = {
	[KEY_OPEN] = { SHARED_PD, ANY_ACCESS, IOVA, OPEN_SIZE },
	[KEY_READ_ONLY] = { SHARED_PD, IBV_ACCESS_REMOTE_READ | IBV_ACCESS_MW_BIND, IOVA,
			    CLOSED_SIZE },
	[KEY_OTHER_PD] = { SHARED_PD + 1, IBV_ACCESS_MW_BIND, IOVA, CLOSED_SIZE },
	[KEY_TYPE_1] = { SHARED_PD },
	[KEY_TYPE_2] = { SHARED_PD },
};

struct side sides[2];
static int domain_file;

static void ignore_qp_event(struct qp *qp, enum ibv_event_type event)
{
}

static void ignore_target_event(struct xrc_target *target, enum ibv_event_type event)
{
}

static void forbid_overrun(struct cq *cq)
{
	give_up(__FILE__, __LINE__, "there are no more completions than requests");
}

static void attach_once(void)
{
	static struct settings settings;

	if (settings.devices)
		return;
	require(!settings_read(&settings));
	require(!fabric_attach(&sides[0].fabric, settings.directory, settings.fabric));
	sides[1].fabric = sides[0].fabric;
	domain_file = memfd_create("domain", MFD_CLOEXEC);
	/* Each is an allocation of its own, so that ASan knows where it ends. */
	for (int i = 0; i < 2 * KEY_TYPE_1; i++)
		sides[i % 2].memory[i / 2] =
			memset(malloc(regions[i / 2].length), CANARY, regions[i / 2].length);
	assistable = (struct iovec){ sides[0].memory[KEY_OPEN], OPEN_SIZE };
}

static void issue_keys(struct side *side)
{
	for (int i = 0; i < KEYS; i++) {
		side->keys[i] = (struct key){ .region = regions[i] };
		if (i < KEY_TYPE_1)
			side->keys[i].region.address = ptr_to_u64(side->memory[i]);
		else
			side->keys[i].kind = i == KEY_TYPE_1 ? KEY_WINDOW_1 : KEY_WINDOW_2;
		require(!key_issue(side->engine, &side->keys[i]));
	}
}

static struct receive_queue make_receive_queue(struct receives *receives, bool shared)
{
	return (struct receive_queue){ .ring = calloc(DEPTH, 1 << RECEIVE_STRIDE_SHIFT),
				       .record = &receives->record,
				       .count = DEPTH,
				       .stride_shift = RECEIVE_STRIDE_SHIFT,
				       .shared = shared,
				       .pd = SHARED_PD };
}

static void open_end(struct side *side, enum lane lane)
{
	struct lane_end *end = &side->ends[lane];

	*end = (struct lane_end){ .qp = {
		.engine = side->engine,
		.pd = SHARED_PD,
		.type = lanes[lane].type,
		.sq = { malloc(DEPTH << lanes[lane].stride_shift), DEPTH, lanes[lane].stride_shift,
			&side->cq },
		.own_rq = make_receive_queue(&end->receives, false),
		.rq = lane == LANE_SRQ ? &side->srq : &end->qp.own_rq,
		.receive_cq = &side->cq,
		.raise = ignore_qp_event,
	}, .receives.queue = &end->qp.own_rq };
	require(!qp_init(&end->qp));
	if (lane == LANE_UD)
		require(!group_attach(&end->qp, &(union ibv_gid){ .raw = { 0xff } }, GROUP_LID));
}

static void open_xrc(struct side *side)
{
	side->shared = (struct receives){ .queue = &side->srq };
	side->srq = make_receive_queue(&side->shared, true);
	require(!xrc_domain_open(side->engine, &side->domain, 0, domain_file, O_CREAT));
	side->xrc_srq = (struct xrc_srq){ 0, side->domain.number, &side->srq, &side->cq };
	require(!table_claim(&side->fabric, TABLE_SRQ, &side->xrc_srq.number));
	require(!xrc_srq_add(side->engine, &side->xrc_srq));
	side->target = (struct xrc_target){ .raise = ignore_target_event, .engine = side->engine };
	require(!xrc_target_create(&side->target, &side->domain, 0));
}

static void open_side(struct side *side, uint8_t settings)
{
	uint32_t cqe_size = settings & RIG_LARGE_CQES ? 64 : 32;

	side->fabric.free_common_hint = 0;
	require(!engine_start(&side->fabric, settings & RIG_DIRECT, &side->engine));
	bell_set_patience(side->fabric.self, settings & RIG_POLLING ? BELL_MIN_PATIENCE_US : 0);
	side->dead = false;
	side->polled = 0;
	side->cq_records[0] = 0;
	side->cq = (struct cq){ .engine = side->engine,
				.ring = calloc(CQ_ENTRIES, cqe_size),
				.consumed = &side->cq_records[0],
				.arm = &side->cq_records[1],
				.count = CQ_ENTRIES,
				.entry_size = cqe_size,
				.timestamps = settings & RIG_LARGE_CQES,
				.overran = forbid_overrun };
	cq_init(&side->cq);
	issue_keys(side);
	open_xrc(side);
	for (int lane = 0; lane < LANES; lane++)
		open_end(side, lane);
}

static struct ibv_qp_attr attributes(const struct side *side, uint32_t peer_qpn,
				     const struct tuning *tuning)
{
	struct ibv_qp_attr attr = {
		.path_mtu = IBV_MTU_256 + (tuning->mtu + 2) % 5,
		.qkey = RIG_QKEY,
		.rq_psn = PSN_MASK - tuning->psn,
		.sq_psn = PSN_MASK - tuning->psn,
		.dest_qp_num = peer_qpn,
		.qp_access_flags = REMOTE & ~tuning->denied_access,
		.ah_attr = { .dlid = lid_of_device(0) + tuning->lid,
			     .is_global = side->fabric.ports.ethernet },
		.pkey_index = tuning->pkey_index % 2,
		.max_dest_rd_atomic = !tuning->no_reads,
		.en_sqd_async_notify = 1,
		.min_rnr_timer = 1,
		.timeout = 10,
		.retry_cnt = 2,
		.rnr_retry = 2,
	};

	port_gid_at(&side->fabric.ports, 0, 0, &attr.ah_attr.grh.dgid);
	return attr;
}

void rig_connect(int which, enum lane lane, const struct tuning *tuning)
{
	struct side *side = &sides[which], *other = lane == LANE_LOOPBACK ? side : &sides[!which];
	struct lane_end *end = &side->ends[lane];
	struct qp *qp = &end->qp;

	qp_modify(qp, IBV_QPS_RESET, 0);
	rig_take_completions(side);
	memset(qp->sq.ring, 0x80, DEPTH << qp->sq.stride_shift);
	end->posted = end->completed = 0;
	end->receives = (struct receives){ .queue = &qp->own_rq };
	qp->attr = attributes(side, other->ends[lane].qp.number, tuning);
	if (lane == LANE_XRC) {
		xrc_target_modify(&side->target, &qp->attr, IBV_QPS_RESET);
		xrc_target_modify(&side->target, &qp->attr, IBV_QPS_RTR);
		qp->attr.dest_qp_num = other->target.number;
	}
	qp_modify(qp, IBV_QPS_INIT, 0);
	qp_modify(qp, IBV_QPS_RTR, 0);
	qp_modify(qp, IBV_QPS_RTS, IBV_QP_SQ_PSN);
}

void rig_begin(uint8_t settings)
{
	attach_once();
	isolation_begin(settings & RIG_ETHERNET);
	rig_successes = 0;
	for (int i = 0; i < 2; i++)
		open_side(&sides[i], settings);
	for (int i = 0; i < 2 * LANES; i++)
		rig_connect(i % 2, i / 2, &(struct tuning){ 0 });
}

static void close_end(struct side *side, struct lane_end *end)
{
	if (!side->dead) {
		qp_modify(&end->qp, IBV_QPS_ERR, 0);
		qp_flush(&end->qp);
		rig_take_completions(side);
		require(end->qp.sq.done.index == end->posted && !end->receives.pending);
		for (; end->completed != end->posted; end->completed++)
			require(!(end->signalled >> end->completed % DEPTH & 1));
	}
	qp_destroy(&end->qp);
	free(end->qp.sq.ring);
	free(end->qp.own_rq.ring);
}

static void close_side(struct side *side)
{
	for (int lane = 0; lane < LANES; lane++)
		close_end(side, &side->ends[lane]);
	xrc_target_close(&side->target);
	xrc_srq_remove(side->engine, &side->xrc_srq);
	xrc_domain_close(side->engine, &side->domain);
	for (int i = 0; i < KEYS; i++)
		key_withdraw(side->engine, &side->keys[i]);
	cq_destroy(&side->cq);
	engine_stop(side->engine);
	free(side->srq.ring);
	free(side->cq.ring);
	for (int i = 0; i < CLOSED_SIZE; i++)
		require(side->memory[KEY_READ_ONLY][i] == CANARY &&
			side->memory[KEY_OTHER_PD][i] == CANARY);
}

void rig_end(void)
{
	close_side(&sides[0]);
	close_side(&sides[1]);
	isolation_end();
}
