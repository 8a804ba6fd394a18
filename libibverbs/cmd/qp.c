/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Commands that create, open and destroy queue pairs. */
#include "libibverbs/cmd/method.h"

#define KNOWN_MASK                                                                                 \
	(IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_XRCD | IBV_QP_INIT_ATTR_CREATE_FLAGS |             \
	 IBV_QP_INIT_ATTR_MAX_TSO_HEADER | IBV_QP_INIT_ATTR_IND_TABLE | IBV_QP_INIT_ATTR_RX_HASH | \
	 IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)
#define KNOWN_FLAGS                                                      \
	(IBV_QP_CREATE_BLOCK_SELF_MCAST_LB | IBV_QP_CREATE_SCATTER_FCS | \
	 IBV_QP_CREATE_CVLAN_STRIPPING | IBV_QP_CREATE_SOURCE_QPN |      \
	 IBV_QP_CREATE_PCI_WRITE_END_PADDING)
#define OPEN_MASK (IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD | IBV_QP_OPEN_ATTR_TYPE)

/*
 * What a QP is made of, each NULL unless this kind of QP has it. The caller's attributes are read
 * once, and only where comp_mask and the type say that they are valid.
 */
struct qp_parts {
	struct ibv_pd *pd;
	struct verbs_xrcd *xrcd;
	struct ibv_cq *send_cq;
	struct ibv_cq *recv_cq;
	struct ibv_srq *srq;
	struct ibv_rwq_ind_table *ind_table;
};

/* A QP's creation in both of its write() forms. The extended one is the master copy. */
struct qp_creation {
	struct command command;
	struct qp_parts parts;
	struct ib_uverbs_ex_create_qp request;
	struct ib_uverbs_ex_create_qp_resp reply;
};

static int missing(const struct ibv_qp_init_attr_ex *attr, const char *name)
{
	return refuse(EINVAL, "a QP of type %d needs %s (comp_mask is %#x)", attr->qp_type, name,
		      attr->comp_mask);
}

/* A QP that spreads what it receives over work queues has no receive side of its own. */
static int find_hashing_parts(struct qp_parts *parts, const struct ibv_qp_init_attr_ex *attr)
{
	parts->ind_table = attr->rwq_ind_tbl;
	if (!parts->ind_table)
		return missing(attr, "rwq_ind_tbl");
	if (attr->recv_cq || attr->srq || attr->cap.max_recv_wr || attr->cap.max_recv_sge)
		return refuse(
			EINVAL,
			"a QP with rwq_ind_tbl takes no recv_cq, srq, max_recv_wr or max_recv_sge");
	if (!attr->cap.max_send_wr)
		return 0;
	parts->send_cq = attr->send_cq;
	return parts->send_cq ? 0 : missing(attr, "send_cq");
}

static int find_parts(struct qp_parts *parts, const struct ibv_qp_init_attr_ex *attr)
{
	if (attr->qp_type == IBV_QPT_XRC_RECV) {
		if (!(attr->comp_mask & IBV_QP_INIT_ATTR_XRCD) || !attr->xrcd)
			return missing(attr, "xrcd");
		parts->xrcd = verbs_xrcd_of(attr->xrcd);
		return 0;
	}

	if (!(attr->comp_mask & IBV_QP_INIT_ATTR_PD) || !attr->pd)
		return missing(attr, "pd");
	parts->pd = attr->pd;
	if (attr->comp_mask & IBV_QP_INIT_ATTR_IND_TABLE)
		return find_hashing_parts(parts, attr);

	parts->send_cq = attr->send_cq;
	if (!parts->send_cq)
		return missing(attr, "send_cq");
	if (attr->qp_type == IBV_QPT_XRC_SEND)
		return 0;
	parts->recv_cq = attr->recv_cq;
	parts->srq = attr->srq;
	return parts->recv_cq ? 0 : missing(attr, "recv_cq");
}

static void pack_parts(struct ib_uverbs_ex_create_qp *request, const struct qp_parts *parts)
{
	request->pd_handle = parts->xrcd ? parts->xrcd->handle : parts->pd->handle;
	if (parts->send_cq)
		request->send_cq_handle = parts->send_cq->handle;
	if (parts->recv_cq)
		request->recv_cq_handle = parts->recv_cq->handle;
	if (parts->srq) {
		request->srq_handle = parts->srq->handle;
		request->is_srq = 1;
	}
	if (parts->ind_table) {
		request->rwq_ind_tbl_handle = parts->ind_table->ind_tbl_handle;
		request->comp_mask = IB_UVERBS_CREATE_QP_MASK_IND_TABLE;
	}
}

static int pack_creation(struct qp_creation *creation, const struct ibv_qp_init_attr_ex *attr)
{
	struct ib_uverbs_ex_create_qp *request = &creation->request;
	int err = check_bits(EINVAL, "comp_mask", attr->comp_mask, KNOWN_MASK);

	if (attr->comp_mask & IBV_QP_INIT_ATTR_CREATE_FLAGS)
		request->create_flags = attr->create_flags;
	if (!err)
		err = check_bits(EINVAL, "create_flags", request->create_flags, KNOWN_FLAGS);
	if (!err)
		err = check_byte("qp_type", attr->qp_type);
	if (!err)
		err = find_parts(&creation->parts, attr);
	if (err)
		return err;

	pack_parts(request, &creation->parts);
	request->max_send_wr = attr->cap.max_send_wr;
	request->max_send_sge = attr->cap.max_send_sge;
	request->max_inline_data = attr->cap.max_inline_data;
	if (attr->qp_type != IBV_QPT_XRC_SEND) {
		request->max_recv_wr = attr->cap.max_recv_wr;
		request->max_recv_sge = attr->cap.max_recv_sge;
	}
	request->sq_sig_all = attr->sq_sig_all != 0;
	request->qp_type = attr->qp_type;
	if (request->create_flags & IBV_QP_CREATE_SOURCE_QPN)
		request->source_qpn = attr->source_qpn;
	return 0;
}

static void add_parts(struct method *method, const struct qp_parts *parts)
{
	if (parts->xrcd)
		method_object(method, UVERBS_ATTR_CREATE_QP_XRCD_HANDLE, parts->xrcd->handle);
	if (parts->pd)
		method_object(method, UVERBS_ATTR_CREATE_QP_PD_HANDLE, parts->pd->handle);
	if (parts->srq)
		method_object(method, UVERBS_ATTR_CREATE_QP_SRQ_HANDLE, parts->srq->handle);
	if (parts->send_cq)
		method_object(method, UVERBS_ATTR_CREATE_QP_SEND_CQ_HANDLE, parts->send_cq->handle);
	if (parts->recv_cq)
		method_object(method, UVERBS_ATTR_CREATE_QP_RECV_CQ_HANDLE, parts->recv_cq->handle);
	if (parts->ind_table)
		method_object(method, UVERBS_ATTR_CREATE_QP_IND_TABLE_HANDLE,
			      parts->ind_table->ind_tbl_handle);
}

/* In the method, SOURCE_QPN is an attribute and not a flag, and sq_sig_all is a flag. */
static void add_flags(struct method *method, const struct ib_uverbs_ex_create_qp *request)
{
	uint32_t flags = request->create_flags & ~IBV_QP_CREATE_SOURCE_QPN;

	if (request->sq_sig_all)
		flags |= IB_UVERBS_QP_CREATE_SQ_SIG_ALL;
	if (flags)
		method_u32(method, UVERBS_ATTR_CREATE_QP_FLAGS, flags);
	if (request->create_flags & IBV_QP_CREATE_SOURCE_QPN)
		method_u32(method, UVERBS_ATTR_CREATE_QP_SOURCE_QPN, request->source_qpn);
}

/* The request and the reply both hold the five capacities in the order of ib_uverbs_qp_cap. */
#define CAPACITIES(message)                                                                \
	((struct span){ (char *)(message) + offsetof(__typeof__(*(message)), max_send_wr), \
			sizeof(struct ib_uverbs_qp_cap) })

static int create_qp_method(struct ibv_context *context, const struct command *command)
{
	struct qp_creation *creation = container_of(command, struct qp_creation, command);
	struct ib_uverbs_ex_create_qp *request = &creation->request;
	struct ib_uverbs_create_qp_resp *reply = &creation->reply.base;
	const struct ib_uverbs_attr *handle;
	struct method method;
	int err;

	method_start(&method, METHOD_CREATE_QP, NULL);
	handle = method_new_object(&method, UVERBS_ATTR_CREATE_QP_HANDLE);
	add_parts(&method, &creation->parts);
	method_u64(&method, UVERBS_ATTR_CREATE_QP_USER_HANDLE, request->user_handle);
	method_in(&method, UVERBS_ATTR_CREATE_QP_CAP, CAPACITIES(request));
	method_u64(&method, UVERBS_ATTR_CREATE_QP_TYPE, request->qp_type);
	add_flags(&method, request);
	method_event_queue(&method, UVERBS_ATTR_CREATE_QP_EVENT_FD, context);
	method_out(&method, UVERBS_ATTR_CREATE_QP_RESP_CAP, CAPACITIES(reply));
	method_out(&method, UVERBS_ATTR_CREATE_QP_RESP_QP_NUM, SPAN(reply->qpn));
	method_driver_data(&method, command);
	err = method_try(context, &method);
	reply->qp_handle = handle->data;
	return err;
}

/* The plain command, which every kernel has, is the start of the extended one after "response". */
static int send_creation(struct ibv_context *context, struct qp_creation *creation)
{
	const size_t start = offsetof(struct ib_uverbs_create_qp, user_handle);
	bool extended = creation->request.comp_mask || creation->request.create_flags;
	struct command *command = &creation->command;
	struct ib_uverbs_create_qp plain = { 0 };

	memcpy((char *)&plain + start, &creation->request, sizeof(plain) - start);
	/* ABI 3 replies with no capacities, and what was asked for stands. */
	memcpy(CAPACITIES(&creation->reply.base).bytes, CAPACITIES(&plain).bytes,
	       sizeof(struct ib_uverbs_qp_cap));

	command->number = extended ? EX_COMMAND(CREATE_QP) : IB_USER_VERBS_CMD_CREATE_QP;
	command->request = extended ? SPAN(creation->request) : SPAN(plain);
	command->reply = extended ? SPAN(creation->reply) : SPAN(creation->reply.base);
	command->as_method = create_qp_method;
	return cmd_execute(context, command);
}

static void init_qp(struct ibv_qp *qp, struct ibv_context *context,
		    const struct ib_uverbs_create_qp_resp *reply)
{
	*qp = (struct ibv_qp){
		.context = context,
		.handle = reply->qp_handle,
		.qp_num = reply->qpn,
		.state = IBV_QPS_RESET,
	};
	pthread_mutex_init(&qp->mutex, NULL);
	pthread_cond_init(&qp->cond, NULL);
}

static void set_xrcd(struct verbs_qp *qp, struct verbs_xrcd *xrcd)
{
	qp->comp_mask = xrcd ? VERBS_QP_XRCD : 0;
	qp->xrcd = xrcd;
}

static int create_qp(struct ibv_context *context, struct ibv_qp *qp,
		     struct ibv_qp_init_attr_ex *attr, struct span driver_request,
		     struct provider_buffer provider_reply)
{
	struct qp_creation creation = {
		.command.driver_request = driver_request,
		.command.provider_reply = provider_reply,
		.request.user_handle = ptr_to_u64(qp),
	};
	int err = pack_creation(&creation, attr);

	if (!err)
		err = send_creation(context, &creation);
	if (err)
		return err;

	init_qp(qp, context, &creation.reply.base);
	qp->qp_context = attr->qp_context;
	qp->pd = attr->comp_mask & IBV_QP_INIT_ATTR_PD ? attr->pd : NULL;
	qp->send_cq = attr->send_cq;
	qp->recv_cq = attr->recv_cq;
	qp->srq = attr->srq;
	qp->qp_type = attr->qp_type;
	memcpy(&attr->cap, CAPACITIES(&creation.reply.base).bytes, sizeof(attr->cap));
	return 0;
}

int ibv_cmd_create_qp(struct ibv_pd *pd, struct ibv_qp *qp, struct ibv_qp_init_attr *attr,
		      struct ibv_create_qp *cmd, size_t cmd_size,
		      struct ib_uverbs_create_qp_resp *resp, size_t resp_size)
{
	/* Member by member: comp_mask lies in the shorter struct's padding. */
	struct ibv_qp_init_attr_ex attr_ex = {
		.qp_context = attr->qp_context,
		.send_cq = attr->send_cq,
		.recv_cq = attr->recv_cq,
		.srq = attr->srq,
		.cap = attr->cap,
		.qp_type = attr->qp_type,
		.sq_sig_all = attr->sq_sig_all,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = pd,
	};
	int err = create_qp(pd->context, qp, &attr_ex, DRIVER_DATA(cmd, cmd_size),
			    PROVIDER_REPLY(resp, resp_size));

	if (!err)
		attr->cap = attr_ex.cap;
	return as_errno(err);
}

static int create_verbs_qp(struct ibv_context *context, struct verbs_qp *qp,
			   struct ibv_qp_init_attr_ex *attr, struct span driver_request,
			   struct provider_buffer provider_reply)
{
	int err = create_qp(context, &qp->qp, attr, driver_request, provider_reply);

	if (!err)
		set_xrcd(qp, attr->qp_type == IBV_QPT_XRC_RECV ? verbs_xrcd_of(attr->xrcd) : NULL);
	return as_errno(err);
}

/* These two differ only in where the provider's driver data starts. */
int ibv_cmd_create_qp_ex(struct ibv_context *context, struct verbs_qp *qp,
			 struct ibv_qp_init_attr_ex *attr_ex, struct ibv_create_qp *cmd,
			 size_t cmd_size, struct ib_uverbs_create_qp_resp *resp, size_t resp_size)
{
	return create_verbs_qp(context, qp, attr_ex, DRIVER_DATA(cmd, cmd_size),
			       PROVIDER_REPLY(resp, resp_size));
}

int ibv_cmd_create_qp_ex2(struct ibv_context *context, struct verbs_qp *qp,
			  struct ibv_qp_init_attr_ex *qp_attr, struct ibv_create_qp_ex *cmd,
			  size_t cmd_size, struct ib_uverbs_ex_create_qp_resp *resp,
			  size_t resp_size)
{
	return create_verbs_qp(context, qp, qp_attr, DRIVER_DATA(cmd, cmd_size),
			       PROVIDER_REPLY(resp, resp_size));
}

static int pack_opening(struct ib_uverbs_open_qp *request, const struct ibv_qp_open_attr *attr)
{
	int err = check_bits(EOPNOTSUPP, "comp_mask", attr->comp_mask,
			     OPEN_MASK | IBV_QP_OPEN_ATTR_CONTEXT);

	if (err)
		return err;
	if ((attr->comp_mask & OPEN_MASK) != OPEN_MASK || !attr->xrcd)
		return refuse(EINVAL,
			      "opening a QP needs qp_num, xrcd and qp_type (comp_mask is %#x)",
			      attr->comp_mask);
	request->pd_handle = verbs_xrcd_of(attr->xrcd)->handle;
	request->qpn = attr->qp_num;
	request->qp_type = attr->qp_type;
	return check_byte("qp_type", attr->qp_type);
}

int ibv_cmd_open_qp(struct ibv_context *context, struct verbs_qp *qp, int vqp_sz,
		    struct ibv_qp_open_attr *attr, struct ibv_open_qp *cmd, size_t cmd_size,
		    struct ib_uverbs_create_qp_resp *resp, size_t resp_size)
{
	struct ib_uverbs_open_qp request = { .user_handle = ptr_to_u64(qp) };
	struct ib_uverbs_create_qp_resp reply = { 0 };
	struct command command = {
		.number = IB_USER_VERBS_CMD_OPEN_QP,
		.request = SPAN(request),
		.reply = SPAN(reply),
		.driver_request = DRIVER_DATA(cmd, cmd_size),
		.provider_reply = PROVIDER_REPLY(resp, resp_size),
	};
	int err = pack_opening(&request, attr);

	if (!err)
		err = cmd_execute(context, &command);
	if (err)
		return as_errno(err);

	init_qp(&qp->qp, context, &reply);
	/* As in rdma-core, whether or not IBV_QP_OPEN_ATTR_CONTEXT is set. */
	qp->qp.qp_context = attr->qp_context;
	qp->qp.qp_num = attr->qp_num;
	qp->qp.qp_type = attr->qp_type;
	qp->qp.state = IBV_QPS_UNKNOWN;
	if (vqp_sz >= (int)sizeof(*qp))
		set_xrcd(qp, verbs_xrcd_of(attr->xrcd));
	return 0;
}

int ibv_cmd_destroy_qp(struct ibv_qp *qp)
{
	struct ib_uverbs_destroy_qp request = { .qp_handle = qp->handle };
	struct ib_uverbs_destroy_qp_resp reply = { 0 };
	int error = cmd_destroy(qp->context, IB_USER_VERBS_CMD_DESTROY_QP, qp, SPAN(request),
				SPAN(reply));

	if (!error)
		cmd_await_acks(&qp->mutex, &qp->cond, &qp->events_completed, reply.events_reported);
	return error;
}
