/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Creates QPs and takes them from RESET through INIT and RTR to RTS. */
#include <sys/random.h>

#include "examples/pingpong/pingpong.h"

void modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	static const char *const names[] = {
		[IBV_QPS_INIT] = "INIT",
		[IBV_QPS_RTR] = "RTR",
		[IBV_QPS_RTS] = "RTS",
	};
	int error = ibv_modify_qp(qp, attr, IBV_QP_STATE | mask);

	if (error)
		die_why(error, "Failed to modify QP to %s", names[attr->qp_state]);
}

static void create_qp(struct pingpong *pp, struct lane *lane)
{
	struct ibv_qp_init_attr_ex init = {
		.send_cq = pp->cq,
		.recv_cq = pp->cq,
		.srq = pp->srq,
		.cap = { .max_send_wr = 1, .max_send_sge = 1 },
		.qp_type = pp->qp_type,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = pp->pd,
	};

	if (!pp->srq) {
		init.cap.max_recv_wr = pp->opt.rx_depth;
		init.cap.max_recv_sge = 1;
	}
	/* It only sends: the SRQ is behind a receive QP. */
	if (pp->qp_type == IBV_QPT_XRC_SEND)
		init.srq = NULL;
	if (pp->opt.new_send) {
		init.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
		init.send_ops_flags = IBV_QP_EX_WITH_SEND;
	}
	lane->qp = ibv_create_qp_ex(pp->context, &init);
	if (!lane->qp)
		die_why(errno, "Couldn't create QP%s", pp->opt.new_send ? " for --new_send" : "");
	/* The device says how much room for inline data came with what we asked for. */
	lane->send_inline = pp->opt.size <= init.cap.max_inline_data && !pp->buffer.dm;
}

void init_qp(struct pingpong *pp, struct ibv_qp *qp)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.port_num = pp->opt.ib_port,
		.qkey = QKEY,
	};

	modify_qp(qp, &attr,
		  IBV_QP_PKEY_INDEX | IBV_QP_PORT |
			  (pp->qp_type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS));
}

static struct address address_of(struct pingpong *pp, struct ibv_qp *qp)
{
	struct address address = { .lid = pp->port.lid, .qpn = qp->qp_num };
	int index = pp->opt.gid_index;

	/* At random, so that packets left over from an earlier QP of this number do not fit in. */
	if (getentropy(&address.psn, sizeof(address.psn)))
		die("Couldn't choose a PSN: %s", strerror(errno));
	address.psn &= 0xffffff;
	if (index < 0)
		return address;
	if (ibv_query_gid(pp->context, pp->opt.ib_port, index, &address.gid))
		die_why(errno, "Couldn't read GID %d", index);
	if (!has_gid(&address))
		die("Port %u has no GID %d; see ibv_devinfo -v", pp->opt.ib_port, index);
	return address;
}

void create_qps(struct pingpong *pp)
{
	for (struct lane *lane = pp->lanes; lane < pp->lanes + pp->opt.num_qp; lane++) {
		create_qp(pp, lane);
		init_qp(pp, lane->qp);
		lane->local = address_of(pp, lane->qp);
	}
	for (unsigned int i = 0; i < pp->opt.rx_depth; i++)
		post_receive(pp);
}

struct ibv_ah_attr path_to(const struct pingpong *pp, const struct address *remote)
{
	struct ibv_ah_attr path = {
		.dlid = remote->lid,
		.sl = pp->opt.sl,
		.port_num = pp->opt.ib_port,
	};

	if (has_gid(remote)) {
		path.is_global = 1;
		path.grh.dgid = remote->gid;
		path.grh.sgid_index = max(pp->opt.gid_index, 0);
		path.grh.hop_limit = 64;
	}
	return path;
}

/*
 * UC has no acknowledgements or reads, and refuses the attributes that concern them. An XRC QP has
 * them for its own direction, and its peer is the QP of the other direction.
 */
void connect_qp(struct pingpong *pp, struct lane *lane)
{
	const int rc_responder = IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	const int rc_requester =
		IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY;
	enum ibv_qp_type type = lane->qp->qp_type;
	bool responds = type == IBV_QPT_RC || type == IBV_QPT_XRC_RECV;
	bool requests = type == IBV_QPT_RC || type == IBV_QPT_XRC_SEND;
	struct ibv_qp_attr ready_to_receive = {
		.qp_state = IBV_QPS_RTR,
		.ah_attr = path_to(pp, &lane->remote),
		.path_mtu = IBV_MTU_256 + log2_up(pp->opt.mtu / 256),
		.dest_qp_num = type == IBV_QPT_XRC_RECV ? lane->remote.send_qpn : lane->remote.qpn,
		.rq_psn = lane->remote.psn,
		.max_dest_rd_atomic = 1,
		.min_rnr_timer = 12, /* 0.64 ms */
	};
	struct ibv_qp_attr ready_to_send = {
		.qp_state = IBV_QPS_RTS,
		.sq_psn = lane->local.psn,
		.max_rd_atomic = 1,
		.timeout = 14, /* 67 ms */
		.retry_cnt = 7,
		.rnr_retry = 7, /* for ever */
	};

	modify_qp(lane->qp, &ready_to_receive,
		  IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
			  (responds ? rc_responder : 0));
	/* A QP receives from RTR on. */
	if (type == IBV_QPT_XRC_RECV)
		return;
	modify_qp(lane->qp, &ready_to_send, IBV_QP_SQ_PSN | (requests ? rc_requester : 0));
}
