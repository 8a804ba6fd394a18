/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Modifying and querying a QP's attributes. */
#include <unistd.h>

#include "softhca/driver/command.h"
#include "softhca/driver/identity.h"
#include "softhca/driver/objects.h"
#include "softhca/driver/transition.h"
#include "softhca/engine/peer.h"

#define REMOTE_ACCESS (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC)

struct bound {
	unsigned int mask;
	const char *field;
	uint32_t value;
	uint32_t least;
	uint32_t most;
};

static int check_bounds(const struct ports *ports, const struct ib_uverbs_modify_qp *request)
{
	const struct bound bounds[] = {
		{ IBV_QP_PORT, "port_num", request->port_num, PORT_NUMBER, PORT_NUMBER },
		{ IBV_QP_PKEY_INDEX, "pkey_index", request->pkey_index, 0, pkey_count(ports) - 1 },
		{ IBV_QP_PATH_MTU, "path_mtu", request->path_mtu, IBV_MTU_256, PORT_MTU },
		{ IBV_QP_MAX_QP_RD_ATOMIC, "max_rd_atomic", request->max_rd_atomic, 0,
		  MAX_INITIATOR_READS },
		{ IBV_QP_MAX_DEST_RD_ATOMIC, "max_dest_rd_atomic", request->max_dest_rd_atomic, 0,
		  MAX_RESPONDER_READS },
		{ IBV_QP_ALT_PATH, "alt_port_num", request->alt_port_num, PORT_NUMBER,
		  PORT_NUMBER },
		{ IBV_QP_ALT_PATH, "alt_pkey_index", request->alt_pkey_index, 0, PORT_PKEYS - 1 },
	};

	for (const struct bound *bound = bounds; bound < bounds + ARRAY_SIZE(bounds); bound++)
		if (request->attr_mask & bound->mask &&
		    (bound->value < bound->least || bound->value > bound->most))
			return refuse(EINVAL, "%s is %u; this device allows %u to %u", bound->field,
				      bound->value, bound->least, bound->most);
	return 0;
}

static int check_path(const struct context *context, const char *field,
		      const struct ib_uverbs_qp_dest *path)
{
	const struct ports *ports = context_ports(context);
	union ibv_gid gid;

	if (path->port_num != PORT_NUMBER)
		return refuse(EINVAL, "%s.port_num is %u; this device has only port %d", field,
			      path->port_num, PORT_NUMBER);
	if (ports->ethernet && !path->is_global)
		return refuse(EINVAL, "%s.is_global is 0; a path from an Ethernet port needs a GRH",
			      field);
	if (path->is_global && !port_gid_at(ports, context->device, path->sgid_index, &gid))
		return refuse(path->sgid_index < PORT_GIDS ? ENODATA : EINVAL,
			      "%s.grh.sgid_index is %u; the port's table of %d has no GID there",
			      field, path->sgid_index, PORT_GIDS);
	return 0;
}

static int check_values(const struct context *context, enum ibv_qp_state state,
			const struct ib_uverbs_modify_qp *request)
{
	uint32_t mask = request->attr_mask;
	int err = check_bounds(context_ports(context), request);

	if (!err && mask & IBV_QP_AV)
		err = check_path(context, "ah_attr", &request->dest);
	if (!err && mask & IBV_QP_ALT_PATH)
		err = check_path(context, "alt_ah_attr", &request->alt_dest);
	if (err)
		return err;
	if (mask & IBV_QP_ALT_PATH && context_ports(context)->ethernet)
		return refuse(EINVAL,
			      "attr_mask has IBV_QP_ALT_PATH, which an Ethernet port lacks");
	if (mask & IBV_QP_CUR_STATE && request->cur_qp_state != state)
		return refuse(EINVAL, "cur_qp_state is %s, but the QP is in %s",
			      qp_state_name(request->cur_qp_state), qp_state_name(state));
	if (mask & IBV_QP_QKEY && request->qkey & QKEY_USE_OWN && geteuid())
		return refuse(EPERM, "qkey is %#x; only root may set its top bit", request->qkey);
	return 0;
}

static int check_mask(uint32_t mask)
{
	if (mask & ~((IBV_QP_DEST_QPN << 1) - 1) & ~IBV_QP_RATE_LIMIT)
		return refuse(EOPNOTSUPP, "attr_mask is %#x, which has bits that no attribute has",
			      mask);
	if (mask & IBV_QP_RATE_LIMIT)
		return refuse(EOPNOTSUPP,
			      "attr_mask has IBV_QP_RATE_LIMIT, which a ConnectX-3 lacks");
	return 0;
}

/* Now, so that a full /dev/shm is this call's ENOMEM and not a later request's failure. */
static int open_link(struct qp *qp, const struct ib_uverbs_modify_qp *request)
{
	struct peer *peer;
	int err = 0;

	if (request->attr_mask & IBV_QP_DEST_QPN)
		err = peer_of_qp(qp->engine, request->dest_qp_num & QPN_MASK, &peer);
	return err == -ENOENT ? 0 : err;
}

static struct ibv_ah_attr path_from_command(const struct ib_uverbs_qp_dest *dest)
{
	struct ibv_ah_attr path = {
		.dlid = dest->dlid,
		.sl = dest->sl & 0xf,
		.src_path_bits = dest->src_path_bits & 0x7f,
		.static_rate = dest->static_rate,
		.is_global = !!dest->is_global,
		.port_num = dest->port_num,
	};

	if (path.is_global) {
		path.grh.flow_label = dest->flow_label & 0xfffff;
		path.grh.sgid_index = dest->sgid_index;
		path.grh.hop_limit = dest->hop_limit;
		path.grh.traffic_class = dest->traffic_class;
		memcpy(&path.grh.dgid, dest->dgid, sizeof(dest->dgid));
	}
	return path;
}

static struct ib_uverbs_qp_dest path_for_reply(const struct ibv_ah_attr *path)
{
	struct ib_uverbs_qp_dest dest = {
		.flow_label = path->grh.flow_label,
		.dlid = path->dlid,
		.sgid_index = path->grh.sgid_index,
		.hop_limit = path->grh.hop_limit,
		.traffic_class = path->grh.traffic_class,
		.sl = path->sl,
		.src_path_bits = path->src_path_bits,
		.static_rate = path->static_rate,
		.is_global = path->is_global,
		.port_num = path->port_num,
	};

	memcpy(dest.dgid, &path->grh.dgid, sizeof(dest.dgid));
	return dest;
}

/* Like a card, it keeps the bits that it has room for. */
#define STORE(flag, field, bits) \
	(attr->field = request->attr_mask & (flag) ? request->field & (bits) : attr->field)

static void store_attributes(struct ibv_qp_attr *attr, const struct ib_uverbs_modify_qp *request)
{
	STORE(IBV_QP_PORT, port_num, 0xff);
	STORE(IBV_QP_PKEY_INDEX, pkey_index, 0x7f);
	STORE(IBV_QP_QKEY, qkey, 0xffffffff);
	STORE(IBV_QP_ACCESS_FLAGS, qp_access_flags, REMOTE_ACCESS);
	STORE(IBV_QP_PATH_MTU, path_mtu, 0x7U);
	STORE(IBV_QP_DEST_QPN, dest_qp_num, QPN_MASK);
	STORE(IBV_QP_RQ_PSN, rq_psn, PSN_MASK);
	STORE(IBV_QP_SQ_PSN, sq_psn, PSN_MASK);
	STORE(IBV_QP_MAX_QP_RD_ATOMIC, max_rd_atomic, 0xff);
	STORE(IBV_QP_MAX_DEST_RD_ATOMIC, max_dest_rd_atomic, 0xff);
	STORE(IBV_QP_MIN_RNR_TIMER, min_rnr_timer, 0x1f);
	STORE(IBV_QP_TIMEOUT, timeout, 0x1f);
	STORE(IBV_QP_RETRY_CNT, retry_cnt, 0x7);
	STORE(IBV_QP_RNR_RETRY, rnr_retry, 0x7);
	STORE(IBV_QP_PATH_MIG_STATE, path_mig_state, 0x3U);
	STORE(IBV_QP_ALT_PATH, alt_port_num, 0xff);
	STORE(IBV_QP_ALT_PATH, alt_pkey_index, 0x7f);
	STORE(IBV_QP_ALT_PATH, alt_timeout, 0x1f);
	if (request->attr_mask & IBV_QP_AV)
		attr->ah_attr = path_from_command(&request->dest);
	if (request->attr_mask & IBV_QP_ALT_PATH)
		attr->alt_ah_attr = path_from_command(&request->alt_dest);
}

/* With the state, the PSNs and the draining as they are now. */
static struct ibv_qp_attr present_attributes(const struct qp_object *object)
{
	const struct qp *qp = &object->qp;
	struct ibv_qp_attr attr;

	if (object->xrcd) {
		xrc_target_query(&object->target, &attr);
		return attr;
	}
	attr = qp->attr;
	attr.qp_state = qp->state;
	attr.rq_psn = qp_expected_psn(qp);
	attr.sq_psn = qp->sq.next.psn;
	attr.sq_draining = qp->sq.draining;
	if (qp->type == IBV_QPT_UD)
		attr.path_mtu = PORT_MTU;
	return attr;
}

static int modify_own(struct qp *qp, const struct ib_uverbs_modify_qp *request,
		      enum ibv_qp_state state)
{
	uint32_t mask = request->attr_mask;
	int err = open_link(qp, request);

	if (err)
		return err;
	store_attributes(&qp->attr, request);
	if (state != qp->state)
		qp->attr.en_sqd_async_notify =
			mask & IBV_QP_EN_SQD_ASYNC_NOTIFY && request->en_sqd_async_notify;
	qp_modify(qp, state, mask);
	return 0;
}

int command_modify_qp(struct context *context, struct command *command)
{
	struct ib_uverbs_modify_qp request = *(const struct ib_uverbs_modify_qp *)command->request;
	struct qp_object *qp = command->subject;
	struct ibv_qp_attr attr = present_attributes(qp);
	unsigned int state = request.attr_mask & IBV_QP_STATE ? request.qp_state : attr.qp_state;
	int err = check_mask(request.attr_mask);

	request.attr_mask = transition_mask(qp_object_type(qp), request.attr_mask);
	if (!err)
		err = transition_check(qp_object_type(qp), attr.qp_state, state, request.attr_mask);
	if (!err)
		err = check_values(context, attr.qp_state, &request);
	if (err)
		return err;
	if (!qp->xrcd)
		return modify_own(&qp->qp, &request, state);
	store_attributes(&attr, &request);
	xrc_target_modify(&qp->target, &attr, state);
	return 0;
}

int command_modify_qp_ex(struct context *context, struct command *command)
{
	struct ib_uverbs_ex_modify_qp_resp *reply = command->reply;

	reply->response_length = sizeof(*reply);
	return command_modify_qp(context, command);
}

static struct ib_uverbs_query_qp_resp describe_qp(const struct qp_object *object,
						  const struct ibv_qp_attr *attr)
{
	return (struct ib_uverbs_query_qp_resp){
		.dest = path_for_reply(&attr->ah_attr),
		.alt_dest = path_for_reply(&attr->alt_ah_attr),
		.max_send_wr = object->cap.max_send_wr,
		.max_recv_wr = object->cap.max_recv_wr,
		.max_send_sge = object->cap.max_send_sge,
		.max_recv_sge = object->cap.max_recv_sge,
		.max_inline_data = object->cap.max_inline_data,
		.qkey = attr->qkey,
		.rq_psn = attr->rq_psn,
		.sq_psn = attr->sq_psn,
		.dest_qp_num = attr->dest_qp_num,
		.qp_access_flags = attr->qp_access_flags,
		.pkey_index = attr->pkey_index,
		.alt_pkey_index = attr->alt_pkey_index,
		.qp_state = attr->qp_state,
		.cur_qp_state = attr->qp_state,
		.path_mtu = attr->path_mtu,
		.path_mig_state = attr->path_mig_state,
		.sq_draining = attr->sq_draining,
		.max_rd_atomic = attr->max_rd_atomic,
		.max_dest_rd_atomic = attr->max_dest_rd_atomic,
		.min_rnr_timer = attr->min_rnr_timer,
		.port_num = attr->port_num,
		.timeout = attr->timeout,
		.retry_cnt = attr->retry_cnt,
		.rnr_retry = attr->rnr_retry,
		.alt_port_num = attr->alt_port_num,
		.alt_timeout = attr->alt_timeout,
		.sq_sig_all = object->signal_all,
	};
}

int command_query_qp(struct context *context, struct command *command)
{
	const struct ibv_qp_attr attr = present_attributes(command->subject);

	*(struct ib_uverbs_query_qp_resp *)command->reply = describe_qp(command->subject, &attr);
	return 0;
}
