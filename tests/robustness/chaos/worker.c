/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A worker's objects, and its orders. */
#include "tests/robustness/chaos/worker.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define SHARE_KEY 0x5eed
#define CQ_ENTRIES (2 * TRANSPORTS * WORKERS * DEPTH)

#define must(call) ((call) ? (void)0 : abandon("%s failed: %s", #call, verbena_why()))

static void open_device(struct worker *self)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	struct ibv_mr *mr;
	void *area;

	must(list && (self->context = ibv_open_device(list[0])));
	ibv_free_device_list(list);
	if (board->has_pd) {
		must(self->pd = ibv_share_pd(self->context, &board->shared_pd, SHARE_KEY));
	} else {
		must(self->pd = ibv_alloc_pd(self->context));
		must(ibv_alloc_shpd(self->pd, SHARE_KEY, &board->shared_pd));
		board->has_pd = true;
	}
	/* With those before it, so that no two workers have the same address. */
	area = mmap(NULL, (self->index + 1) * sizeof(struct area), PROT_READ | PROT_WRITE,
		    MAP_SHARED, area_file, 0);
	must(area != MAP_FAILED);
	must(mr = ibv_reg_mr(self->pd, (struct area *)area + self->index, sizeof(struct area),
			     FULL_ACCESS));
	must(self->cq = ibv_create_cq(self->context, CQ_ENTRIES, NULL, NULL, 0));
	must(self->ah =
		     ibv_create_ah(self->pd, &(struct ibv_ah_attr){ .dlid = 1, .port_num = PORT }));
	self->place->address = ptr_to_u64(mr->addr);
	self->place->key = mr->rkey;
}

static struct ibv_qp *create_qp(struct worker *self, enum ibv_qp_type type, struct ibv_xrcd *domain)
{
	bool receives = type == IBV_QPT_RC || type == IBV_QPT_UD;
	struct ibv_qp_init_attr_ex init = {
		.send_cq = self->cq,
		.recv_cq = receives ? self->cq : NULL,
		.cap = { DEPTH, receives ? DEPTH : 0, 1, receives, 0 },
		.qp_type = type,
		.sq_sig_all = 1,
		.comp_mask = domain ? IBV_QP_INIT_ATTR_XRCD : IBV_QP_INIT_ATTR_PD,
		.pd = self->pd,
		.xrcd = domain,
	};
	struct ibv_qp *qp;

	must(qp = ibv_create_qp_ex(self->context, &init));
	return qp;
}

static void move_qp(struct ibv_qp *qp, enum ibv_qp_state state, uint32_t peer_qpn)
{
	struct ibv_qp_attr attr = {
		.qp_state = state,
		.path_mtu = IBV_MTU_4096,
		.qkey = QKEY,
		.rq_psn = board->round,
		.sq_psn = board->round,
		.dest_qp_num = peer_qpn,
		.qp_access_flags = FULL_ACCESS,
		.ah_attr = { .dlid = 1, .port_num = PORT },
		.max_rd_atomic = DEPTH,
		.max_dest_rd_atomic = DEPTH,
		.min_rnr_timer = 8,
		.port_num = PORT,
		.timeout = 6,
		.retry_cnt = 2,
		.rnr_retry = 7,
	};

	must(!ibv_modify_qp(qp, &attr, required_mask(qp->qp_type, state)));
}

static void bring_up(struct ibv_qp *qp, uint32_t peer_qpn)
{
	for (int state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++)
		move_qp(qp, state, peer_qpn);
}

static struct ibv_xrcd *open_inboxes(struct worker *self)
{
	struct ibv_xrcd_init_attr opening = { IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
					      area_file, O_CREAT };
	struct ibv_srq_init_attr_ex init = {
		.attr = { .max_wr = DEPTH, .max_sge = 1 },
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
			     IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
		.srq_type = IBV_SRQT_XRC,
		.pd = self->pd,
		.xrcd = ibv_open_xrcd(self->context, &opening),
		.cq = self->cq,
	};
	struct inbox *shared = &self->inboxes[BY_XRC][self->index];
	struct ibv_qp *ud = create_qp(self, IBV_QPT_UD, NULL);

	must(init.xrcd && (shared->srq = ibv_create_srq_ex(self->context, &init)));
	must(!ibv_get_srq_num(shared->srq, &self->place->srqn));
	fill_inbox(self, BY_XRC, self->index);
	self->lanes[BY_UD][self->index].qp = self->inboxes[BY_UD][self->index].qp = ud;
	self->place->ud_qpn = ud->qp_num;
	bring_up(ud, 0);
	fill_inbox(self, BY_UD, self->index);
	return init.xrcd;
}

#define for_each_peer(peer, self)                      \
	for (int peer = 0; (peer) < WORKERS; (peer)++) \
		if ((peer) != (self)->index)

static void create_objects(struct worker *self)
{
	struct ibv_xrcd *domain;

	open_device(self);
	domain = open_inboxes(self);
	for_each_peer(peer, self)
	{
		struct ibv_qp *rc = create_qp(self, IBV_QPT_RC, NULL);

		self->lanes[BY_RC][peer].qp = self->inboxes[BY_RC][peer].qp = rc;
		self->lanes[BY_XRC][peer].qp = create_qp(self, IBV_QPT_XRC_SEND, NULL);
		self->targets[peer] = create_qp(self, IBV_QPT_XRC_RECV, domain);
		self->place->rc_qpn[peer] = rc->qp_num;
		self->place->xrc_qpn[peer] = self->lanes[BY_XRC][peer].qp->qp_num;
		self->place->target_qpn[peer] = self->targets[peer]->qp_num;
	}
}

/* Each receive that is left must come back, once. */
static void flush_inbox(struct worker *self, struct inbox *inbox)
{
	uint64_t start = now_us();

	inbox->closed = true;
	move_qp(inbox->qp, IBV_QPS_ERR, 0);
	while (memchr(inbox->pending, true, DEPTH))
		if (!take_completions(self) && !keep_waiting(start, PATIENCE_MS))
			abandon("a receive was not flushed");
}

static void reset(struct worker *self)
{
	for_each_peer(peer, self)
	{
		flush_inbox(self, &self->inboxes[BY_RC][peer]);
		move_qp(self->targets[peer], IBV_QPS_RESET, 0);
		for (int transport = BY_RC; transport < BY_UD; transport++) {
			struct lane *lane = &self->lanes[transport][peer];

			while (take_completions(self))
				;
			move_qp(lane->qp, IBV_QPS_RESET, 0);
			*lane = (struct lane){ .qp = lane->qp };
			self->next_message[transport][peer] = 0;
		}
	}
}

static void connect_all(struct worker *self)
{
	for_each_peer(peer, self)
	{
		const struct place *place = &board->places[peer];

		bring_up(self->lanes[BY_RC][peer].qp, place->rc_qpn[self->index]);
		bring_up(self->lanes[BY_XRC][peer].qp, place->target_qpn[self->index]);
		bring_up(self->targets[peer], place->xrc_qpn[self->index]);
		self->inboxes[BY_RC][peer].closed = false;
		fill_inbox(self, BY_RC, peer);
	}
}

void work_as(int index)
{
	static struct worker self;

	self = (struct worker){ .index = index, .place = &board->places[index] };
	for (;;) {
		while (sem_wait(&self.place->has_order))
			;
		self.dice = board->seed + (uint64_t)board->round * WORKERS + index;
		if (board->order == ORDER_END)
			exit(EXIT_SUCCESS);
		if (board->order == ORDER_RUN) {
			run_traffic(&self);
			continue;
		}
		if (!self.context)
			create_objects(&self);
		else if (board->order == ORDER_CONNECT)
			connect_all(&self);
		else
			reset(&self);
		self.place->obeyed = true;
		sem_post(&board->obeyed);
	}
}
