/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Commands that change and read a queue pair's attributes. */
#include "libibverbs/cmd/command.h"

/* The bits that the plain commands know. */
#define PLAIN_MASK ((IBV_QP_DEST_QPN << 1) - 1)

/* The members of a path, by their names in struct ibv_ah_attr and in ib_uverbs_qp_dest. */
/* clang-format off */
#define PATH_MEMBERS(MEMBER) \
	MEMBER(grh.flow_label, flow_label) MEMBER(grh.sgid_index, sgid_index) \
	MEMBER(grh.hop_limit, hop_limit) MEMBER(grh.traffic_class, traffic_class) \
	MEMBER(dlid, dlid) MEMBER(sl, sl) MEMBER(src_path_bits, src_path_bits) \
	MEMBER(static_rate, static_rate) MEMBER(is_global, is_global) MEMBER(port_num, port_num)
/* clang-format on */
#define PACK(ours, theirs) to->theirs = from->ours;
#define UNPACK(ours, theirs) to->ours = from->theirs;

static void pack_path(struct ib_uverbs_qp_dest *to, const struct ibv_ah_attr *from)
{
	memcpy(to->dgid, from->grh.dgid.raw, sizeof(to->dgid));
	PATH_MEMBERS(PACK)
}

static void unpack_path(struct ibv_ah_attr *to, const struct ib_uverbs_qp_dest *from)
{
	memcpy(to->grh.dgid.raw, from->dgid, sizeof(from->dgid));
	PATH_MEMBERS(UNPACK)
}

/* A number that a bit of the mask selects, and where it is in the attributes and the request. */
static const struct field {
	const char *name;
	uint32_t bit;
	uint8_t attr_offset;
	uint8_t attr_size;
	uint8_t request_offset;
	uint8_t request_size;
} fields[] = {
#define PLACE(type, member) offsetof(type, member), sizeof(((type *)0)->member)
#define FIELD(bit, name)                                        \
	{                                                       \
#name, bit, PLACE(struct ibv_qp_attr, name),    \
			PLACE(struct ib_uverbs_modify_qp, name) \
	}
	FIELD(IBV_QP_STATE, qp_state),
	FIELD(IBV_QP_CUR_STATE, cur_qp_state),
	FIELD(IBV_QP_EN_SQD_ASYNC_NOTIFY, en_sqd_async_notify),
	FIELD(IBV_QP_ACCESS_FLAGS, qp_access_flags),
	FIELD(IBV_QP_PKEY_INDEX, pkey_index),
	FIELD(IBV_QP_PORT, port_num),
	FIELD(IBV_QP_QKEY, qkey),
	FIELD(IBV_QP_PATH_MTU, path_mtu),
	FIELD(IBV_QP_TIMEOUT, timeout),
	FIELD(IBV_QP_RETRY_CNT, retry_cnt),
	FIELD(IBV_QP_RNR_RETRY, rnr_retry),
	FIELD(IBV_QP_RQ_PSN, rq_psn),
	FIELD(IBV_QP_MAX_QP_RD_ATOMIC, max_rd_atomic),
	FIELD(IBV_QP_ALT_PATH, alt_pkey_index),
	FIELD(IBV_QP_ALT_PATH, alt_port_num),
	FIELD(IBV_QP_ALT_PATH, alt_timeout),
	FIELD(IBV_QP_MIN_RNR_TIMER, min_rnr_timer),
	FIELD(IBV_QP_SQ_PSN, sq_psn),
	FIELD(IBV_QP_MAX_DEST_RD_ATOMIC, max_dest_rd_atomic),
	FIELD(IBV_QP_PATH_MIG_STATE, path_mig_state),
	FIELD(IBV_QP_DEST_QPN, dest_qp_num),
#undef FIELD
#undef PLACE
};

static int pack_field(void *request, const void *attr, const struct field *field)
{
	const char *from = (const char *)attr + field->attr_offset;
	uint8_t *to = (uint8_t *)request + field->request_offset;
	uint32_t enumerator;

	if (field->attr_size == field->request_size) {
		memcpy(to, from, field->attr_size);
		return 0;
	}
	memcpy(&enumerator, from, sizeof(enumerator));
	*to = enumerator;
	return check_byte(field->name, enumerator);
}

/* Programs leave what the mask does not select uninitialised, so that is sent as zero. */
static int pack_changes(struct ib_uverbs_modify_qp *request, const struct ibv_qp *qp,
			const struct ibv_qp_attr *attr, uint32_t mask)
{
	int err = 0;

	request->qp_handle = qp->handle;
	request->attr_mask = mask;
	if (mask & IBV_QP_AV)
		pack_path(&request->dest, &attr->ah_attr);
	if (mask & IBV_QP_ALT_PATH)
		pack_path(&request->alt_dest, &attr->alt_ah_attr);
	for (size_t i = 0; i < ARRAY_SIZE(fields) && !err; i++)
		if (mask & fields[i].bit)
			err = pack_field(request, attr, &fields[i]);
	return err;
}

int ibv_cmd_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask,
		      struct ibv_modify_qp *cmd, size_t cmd_size)
{
	struct ib_uverbs_modify_qp request = { 0 };
	struct command command = {
		.number = IB_USER_VERBS_CMD_MODIFY_QP,
		.object = qp,
		.request = SPAN(request),
		.driver_request = DRIVER_DATA(cmd, cmd_size),
	};
	int err = check_bits(EOPNOTSUPP, "attr_mask", (uint32_t)attr_mask, PLAIN_MASK);

	if (!err)
		err = pack_changes(&request, qp, attr, attr_mask);
	if (!err)
		err = cmd_execute(qp->context, &command);
	return as_errno(err);
}

int ibv_cmd_modify_qp_ex(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask,
			 struct ibv_modify_qp_ex *cmd, size_t cmd_size,
			 struct ib_uverbs_ex_modify_qp_resp *resp, size_t resp_size)
{
	struct ib_uverbs_ex_modify_qp request = {
		.rate_limit = attr_mask & IBV_QP_RATE_LIMIT ? attr->rate_limit : 0,
	};
	struct ib_uverbs_ex_modify_qp_resp reply = { 0 };
	struct command command = {
		.number = EX_COMMAND(MODIFY_QP),
		.object = qp,
		.request = SPAN(request),
		.reply = SPAN(reply),
		.driver_request = DRIVER_DATA(cmd, cmd_size),
		.provider_reply = PROVIDER_REPLY(resp, resp_size),
	};
	int err = pack_changes(&request.base, qp, attr, attr_mask);

	if (!err)
		err = cmd_execute(qp->context, &command);
	return as_errno(err);
}

static void unpack_attr(struct ibv_qp_attr *attr, const struct ib_uverbs_query_qp_resp *reply)
{
	unpack_path(&attr->ah_attr, &reply->dest);
	unpack_path(&attr->alt_ah_attr, &reply->alt_dest);
	attr->cap.max_send_wr = reply->max_send_wr;
	attr->cap.max_recv_wr = reply->max_recv_wr;
	attr->cap.max_send_sge = reply->max_send_sge;
	attr->cap.max_recv_sge = reply->max_recv_sge;
	attr->cap.max_inline_data = reply->max_inline_data;
	attr->qp_state = reply->qp_state;
	attr->cur_qp_state = reply->cur_qp_state;
	attr->path_mtu = reply->path_mtu;
	attr->path_mig_state = reply->path_mig_state;
	attr->qkey = reply->qkey;
	attr->rq_psn = reply->rq_psn;
	attr->sq_psn = reply->sq_psn;
	attr->dest_qp_num = reply->dest_qp_num;
	attr->qp_access_flags = reply->qp_access_flags;
	attr->pkey_index = reply->pkey_index;
	attr->alt_pkey_index = reply->alt_pkey_index;
	attr->sq_draining = reply->sq_draining;
	attr->max_rd_atomic = reply->max_rd_atomic;
	attr->max_dest_rd_atomic = reply->max_dest_rd_atomic;
	attr->min_rnr_timer = reply->min_rnr_timer;
	attr->port_num = reply->port_num;
	attr->timeout = reply->timeout;
	attr->retry_cnt = reply->retry_cnt;
	attr->rnr_retry = reply->rnr_retry;
	attr->alt_port_num = reply->alt_port_num;
	attr->alt_timeout = reply->alt_timeout;
}

int ibv_cmd_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *qp_attr, int attr_mask,
		     struct ibv_qp_init_attr *qp_init_attr, struct ibv_query_qp *cmd,
		     size_t cmd_size)
{
	struct ib_uverbs_query_qp request = { .qp_handle = qp->handle, .attr_mask = attr_mask };
	struct ib_uverbs_query_qp_resp reply = { 0 };
	struct command command = {
		.number = IB_USER_VERBS_CMD_QUERY_QP,
		.object = qp,
		.request = SPAN(request),
		.reply = SPAN(reply),
		.driver_request = DRIVER_DATA(cmd, cmd_size),
	};
	/* The reply has no place for rate_limit. */
	int err = check_bits(EOPNOTSUPP, "attr_mask", (uint32_t)attr_mask, IBV_QP_RATE_LIMIT - 1);

	if (!err)
		err = cmd_execute(qp->context, &command);
	if (err)
		return as_errno(err);

	unpack_attr(qp_attr, &reply);
	qp_init_attr->qp_context = qp->qp_context;
	qp_init_attr->send_cq = qp->send_cq;
	qp_init_attr->recv_cq = qp->recv_cq;
	qp_init_attr->srq = qp->srq;
	qp_init_attr->cap = qp_attr->cap;
	qp_init_attr->qp_type = qp->qp_type;
	qp_init_attr->sq_sig_all = reply.sq_sig_all;
	return 0;
}
