/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The mock's CQs, SRQs, QPs and work queues, in the provider's memory or in its own. */
#include <unistd.h>

#include "tests/provider/mock/driver.h"

#define CQE_SIZE \
	(mock.abi_version == 4 && mock.context_reply.dev_caps ? mock.context_reply.cqe_size : 32)

static uint64_t take_pages(size_t length)
{
	uint64_t offset = mock.file_used;

	mock.file_used += align_up(length, sysconf(_SC_PAGESIZE));
	return offset;
}

static uint64_t allocate_buffer(struct extended_buffer *buffer, size_t length)
{
	*buffer = (struct extended_buffer){ .revision = EXTENDED_QUEUE_REVISION,
					    .map_offset = take_pages(length),
					    .map_length = align_up(length, sysconf(_SC_PAGESIZE)) };
	return ptr_to_u64(mock.file + buffer->map_offset);
}

static uint64_t allocate_record(struct extended_record *record, uint32_t length)
{
	const uint32_t page = sysconf(_SC_PAGESIZE);

	if (!(mock.next_record % page))
		mock.next_record = take_pages(page);
	*record = (struct extended_record){ mock.next_record / page * page, page,
					    mock.next_record % page };
	mock.next_record += length;
	return ptr_to_u64(mock.file + record->map_offset + record->offset);
}

/* Gives the test its chance to spoil a reply, which must fit the room that the provider left. */
static void deliver(void *to, size_t room, void *reply, size_t size)
{
	if (mock.tamper)
		mock.tamper(reply);
	if (room != size)
		mock.fail_next = ENOSPC;
	else
		memcpy(to, reply, size);
}

static void allocate_cq(uint32_t count, void *answer, size_t room)
{
	struct extended_create_cq_resp reply = { .cqn = MOCK_CQN, .count = count };

	mock.cq.buf_addr = allocate_buffer(&reply.buffer, (size_t)count * CQE_SIZE);
	mock.cq.db_addr = allocate_record(&reply.consumer_index, 8);
	reply.arm = reply.consumer_index;
	reply.arm.offset += 4;
	deliver(answer, room, &reply, sizeof(reply));
}

static int create_cq(struct ibv_context *context, int cqe, struct ibv_cq *cq, struct span request,
		     struct span answer)
{
	mock.cqe = cqe;
	mock.request_size = request.size;
	if (mock.extended && !request.size) {
		cqe = ((cqe + 1) << mock.generosity) - 1;
		allocate_cq(cqe + 1, answer.bytes, answer.size);
	} else {
		memcpy(&mock.cq, request.bytes, sizeof(mock.cq));
		((struct mlx4_ib_create_cq_resp *)answer.bytes)->cqn = MOCK_CQN;
	}
	memset(u64_to_ptr(mock.cq.buf_addr), 0xcc, (size_t)(cqe + 1) * CQE_SIZE);
	cq->context = context;
	cq->cqe = cqe;
	return mock_command(1);
}

int ibv_cmd_create_cq(struct ibv_context *context, int cqe, struct ibv_comp_channel *channel,
		      int comp_vector, struct ibv_cq *cq, struct ibv_create_cq *cmd,
		      size_t cmd_size, struct ib_uverbs_create_cq_resp *resp, size_t resp_size)
{
	return create_cq(context, cqe, cq, BEYOND(cmd, cmd_size), BEYOND(resp, resp_size));
}

int ibv_cmd_create_cq_ex(struct ibv_context *context, const struct ibv_cq_init_attr_ex *cq_attr,
			 struct verbs_cq *cq, struct ibv_create_cq_ex *cmd, size_t cmd_size,
			 struct ib_uverbs_ex_create_cq_resp *resp, size_t resp_size,
			 uint32_t cmd_flags)
{
	mock.wc_flags = cq_attr->wc_flags;
	return create_cq(context, (int)cq_attr->cqe, &cq->cq, BEYOND(cmd, cmd_size),
			 BEYOND(resp, resp_size));
}

int ibv_cmd_resize_cq(struct ibv_cq *cq, int cqe, struct ibv_resize_cq *cmd, size_t cmd_size,
		      struct ib_uverbs_resize_cq_resp *resp, size_t resp_size)
{
	struct extended_resize_cq_resp reply = { .count = cqe + 1 };
	uint64_t ring;

	if (mock.fail_next)
		return mock_command(0);
	if (mock.extended && cmd_size == sizeof(*cmd)) {
		ring = allocate_buffer(&reply.buffer, (size_t)reply.count * CQE_SIZE);
		if (mock.reused_offset) {
			mock.reused_for = reply.buffer.map_offset;
			reply.buffer.map_offset = mock.reused_offset;
		}
		deliver(DRIVER_DATA(resp), resp_size - sizeof(*resp), &reply, sizeof(reply));
	} else {
		ring = ((struct mlx4_ib_resize_cq *)DRIVER_DATA(cmd))->buf_addr;
	}
	mock.switch_ring(u64_to_ptr(ring), cqe + 1);
	cq->cqe = cqe;
	return mock_command(0);
}

int ibv_cmd_modify_cq(struct ibv_cq *cq, struct ibv_modify_cq_attr *attr, struct ibv_modify_cq *cmd,
		      size_t cmd_size)
{
	mock.moderation = attr->moderate;
	return mock_command(0);
}

int ibv_cmd_destroy_cq(struct ibv_cq *cq)
{
	return mock_command(-1);
}

static void allocate_srq(struct ibv_srq_attr *attr, struct span answer)
{
	struct extended_create_srq_resp reply = {
		.srqn = mock.next_srqn,
		.count = pow2_up(attr->max_wr) << mock.generosity,
		.stride = max(32, pow2_up(16 + 16 * attr->max_sge)),
	};

	mock.srq.buf_addr = allocate_buffer(&reply.buffer, (size_t)reply.count * reply.stride);
	mock.srq.db_addr = allocate_record(&reply.record, 8);
	attr->max_wr = reply.count;
	deliver(answer.bytes, answer.size, &reply, sizeof(reply));
}

static int create_srq(struct ibv_pd *pd, struct verbs_srq *srq, struct ibv_srq_attr *attr,
		      struct span request, struct span answer)
{
	mock.request_size = request.size;
	mock.srq_asked = *attr;
	if (mock.extended && !request.size) {
		allocate_srq(attr, answer);
	} else {
		memcpy(&mock.srq, request.bytes, sizeof(mock.srq));
		attr->max_wr = pow2_up(attr->max_wr + 1) - 1;
	}
	mock.srq_granted = *attr;
	srq->srq.context = pd->context;
	srq->srq_num = mock.next_srqn++;
	return mock_command(1);
}

int ibv_cmd_create_srq(struct ibv_pd *pd, struct ibv_srq *srq, struct ibv_srq_init_attr *attr,
		       struct ibv_create_srq *cmd, size_t cmd_size,
		       struct ib_uverbs_create_srq_resp *resp, size_t resp_size)
{
	return create_srq(pd, container_of(srq, struct verbs_srq, srq), &attr->attr,
			  BEYOND(cmd, cmd_size), BEYOND(resp, resp_size));
}

int ibv_cmd_create_srq_ex(struct ibv_context *context, struct verbs_srq *srq,
			  struct ibv_srq_init_attr_ex *attr_ex, struct ibv_create_xsrq *cmd,
			  size_t cmd_size, struct ib_uverbs_create_srq_resp *resp, size_t resp_size)
{
	srq->srq_type = attr_ex->srq_type;
	srq->cq = attr_ex->cq;
	srq->xrcd = (struct verbs_xrcd *)attr_ex->xrcd;
	return create_srq(attr_ex->pd, srq, &attr_ex->attr, BEYOND(cmd, cmd_size),
			  BEYOND(resp, resp_size));
}

int ibv_cmd_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *srq_attr, int srq_attr_mask,
		       struct ibv_modify_srq *cmd, size_t cmd_size)
{
	return mock_command(0);
}

int ibv_cmd_query_srq(struct ibv_srq *srq, struct ibv_srq_attr *srq_attr, struct ibv_query_srq *cmd,
		      size_t cmd_size)
{
	*srq_attr = mock.srq_granted;
	return mock_command(0);
}

int ibv_cmd_destroy_srq(struct ibv_srq *srq)
{
	return mock_command(-1);
}

static struct extended_ring size_sq(const struct ibv_qp_init_attr_ex *attr, uint32_t *headroom)
{
	const bool datagram = attr->qp_type == IBV_QPT_UD;
	uint32_t header = datagram ? 64 : attr->qp_type == IBV_QPT_RAW_PACKET ? 16 : 32;
	uint32_t bytes = attr->cap.max_inline_data;
	uint32_t copied = bytes + 4 * div_round_up(bytes + (datagram ? 0 : 32), 60);
	uint32_t stride = pow2_up(max(64, header + max(16 * attr->cap.max_send_sge, copied)));

	stride <<= mock.generosity;
	*headroom = 2048 / stride + 1 + mock.generosity;
	return (struct extended_ring){ 0, pow2_up(attr->cap.max_send_wr + *headroom), stride };
}

/* A generous driver also puts the rings where the provider itself would not. */
static void allocate_qp(const struct ibv_qp_init_attr_ex *attr, struct span answer)
{
	struct extended_create_qp_resp reply = { .rq = { 0, attr->cap.max_recv_wr,
							 16 * attr->cap.max_recv_sge } };
	struct extended_ring *first = &reply.sq, *second = &reply.rq;

	reply.sq = size_sq(attr, &reply.sq_headroom);
	if (reply.rq.stride > reply.sq.stride || mock.generosity) {
		first = &reply.rq;
		second = &reply.sq;
	}
	second->offset = align_up((size_t)first->count * first->stride, 64);
	mock.qp = (struct mlx4_ib_create_qp){
		.buf_addr = allocate_buffer(&reply.buffer, second->offset + (size_t)second->count *
										    second->stride),
		.db_addr = reply.rq.count ? allocate_record(&reply.rq_record, 8) : 0,
		.log_sq_bb_count = log2_up(reply.sq.count),
		.log_sq_stride = log2_up(reply.sq.stride),
	};
	deliver(answer.bytes, answer.size, &reply, sizeof(reply));
}

static void size_qp(struct ibv_qp_init_attr_ex *attr, struct span request, struct span answer)
{
	const bool has_rq = !attr->srq && attr->qp_type != IBV_QPT_XRC_SEND;
	const bool allocates = mock.extended && !request.size;
	struct ibv_qp_cap *cap = &attr->cap;

	/* The driver's own rule for receive queues. */
	if (has_rq ? !cap->max_recv_wr || !cap->max_recv_sge : cap->max_recv_wr)
		mock.fail_next = EINVAL;
	if (mock.fail_next)
		return;
	cap->max_recv_wr = has_rq ? pow2_up(cap->max_recv_wr) << (allocates * mock.generosity) : 0;
	cap->max_recv_sge = has_rq ? pow2_up(cap->max_recv_sge) : 0;
	if (allocates)
		allocate_qp(attr, answer);
	else
		memcpy(&mock.qp, request.bytes, sizeof(mock.qp));
}

static int create_qp(struct ibv_context *context, struct verbs_qp *qp,
		     struct ibv_qp_init_attr_ex *attr, struct span request, struct span answer)
{
	const bool is_target = attr->qp_type == IBV_QPT_XRC_RECV;

	mock.request_size = request.size;
	mock.answer_size = answer.size;
	if (attr->comp_mask & IBV_QP_INIT_ATTR_IND_TABLE)
		memcpy(&mock.rss, request.bytes, sizeof(mock.rss));
	else if (!is_target)
		size_qp(attr, request, answer);
	if (mock.fail_next)
		return mock_command(1);
	mock.qp_cap = attr->cap;
	qp->comp_mask = 0;
	qp->qp = (struct ibv_qp){ .context = context,
				  .pd = attr->pd,
				  .send_cq = attr->send_cq,
				  .recv_cq = attr->recv_cq,
				  .srq = attr->srq,
				  .qp_num = mock.next_qpn++ | is_target << 23,
				  .qp_type = attr->qp_type };
	return mock_command(1);
}

int ibv_cmd_create_qp_ex(struct ibv_context *context, struct verbs_qp *qp,
			 struct ibv_qp_init_attr_ex *attr_ex, struct ibv_create_qp *cmd,
			 size_t cmd_size, struct ib_uverbs_create_qp_resp *resp, size_t resp_size)
{
	return create_qp(context, qp, attr_ex, BEYOND(cmd, cmd_size), BEYOND(resp, resp_size));
}

int ibv_cmd_create_qp_ex2(struct ibv_context *context, struct verbs_qp *qp,
			  struct ibv_qp_init_attr_ex *qp_attr, struct ibv_create_qp_ex *cmd,
			  size_t cmd_size, struct ib_uverbs_ex_create_qp_resp *resp,
			  size_t resp_size)
{
	mock.create_flags = qp_attr->create_flags;
	return create_qp(context, qp, qp_attr, BEYOND(cmd, cmd_size), BEYOND(resp, resp_size));
}

int ibv_cmd_open_qp(struct ibv_context *context, struct verbs_qp *qp, int vqp_sz,
		    struct ibv_qp_open_attr *attr, struct ibv_open_qp *cmd, size_t cmd_size,
		    struct ib_uverbs_create_qp_resp *resp, size_t resp_size)
{
	qp->qp = (struct ibv_qp){ .context = context,
				  .qp_num = attr->qp_num,
				  .qp_type = attr->qp_type };
	return mock_command(1);
}

int ibv_cmd_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask,
		      struct ibv_modify_qp *cmd, size_t cmd_size)
{
	return mock_command(0);
}

/* The driver does not know what a user's send queue holds. */
int ibv_cmd_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *qp_attr, int attr_mask,
		     struct ibv_qp_init_attr *qp_init_attr, struct ibv_query_qp *cmd,
		     size_t cmd_size)
{
	qp_attr->cap = (struct ibv_qp_cap){ .max_recv_wr = mock.qp_cap.max_recv_wr,
					    .max_recv_sge = mock.qp_cap.max_recv_sge };
	qp_init_attr->cap = qp_attr->cap;
	return mock_command(0);
}

int ibv_cmd_destroy_qp(struct ibv_qp *qp)
{
	void (*meanwhile)(void) = mock.while_destroying;

	mock.while_destroying = NULL;
	if (meanwhile)
		meanwhile();
	return mock_command(-1);
}

int ibv_cmd_create_wq(struct ibv_context *context, struct ibv_wq_init_attr *wq_init_attr,
		      struct ibv_wq *wq, struct ibv_create_wq *cmd, size_t cmd_size,
		      struct ib_uverbs_ex_create_wq_resp *resp, size_t resp_size)
{
	mock.request_size = cmd_size - sizeof(*cmd);
	mock.answer_size = resp_size - sizeof(*resp);
	mock.create_flags = wq_init_attr->create_flags;
	memcpy(&mock.wq, DRIVER_DATA(cmd), sizeof(mock.wq));
	wq_init_attr->max_wr = pow2_up(wq_init_attr->max_wr);
	wq_init_attr->max_sge = pow2_up(wq_init_attr->max_sge);
	*wq = (struct ibv_wq){ .context = context,
			       .pd = wq_init_attr->pd,
			       .cq = wq_init_attr->cq,
			       .wq_num = mock.next_qpn++ };
	return mock_command(1);
}

/* The kernel insists on driver data, all zero. */
int ibv_cmd_modify_wq(struct ibv_wq *wq, struct ibv_wq_attr *attr, struct ibv_modify_wq *cmd,
		      size_t cmd_size)
{
	static const struct mlx4_ib_modify_wq zero;

	if (cmd_size != sizeof(*cmd) + sizeof(zero) ||
	    memcmp(DRIVER_DATA(cmd), &zero, sizeof(zero)))
		return EINVAL;
	wq->state = attr->wq_state;
	return mock_command(0);
}

int ibv_cmd_destroy_wq(struct ibv_wq *wq)
{
	return mock_command(-1);
}
