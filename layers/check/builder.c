/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Records the requests that a program builds through an extended QP. */
#include "layers/builders.h"
#include "layers/check/check.h"

static struct qp *begin(struct ibv_qp_ex *verbs, unsigned int opcode, uint32_t rkey, uint64_t addr)
{
	struct qp *qp = find(verbs);
	struct request *request;

	spin_lock(qp->sends.lock);
	if (qp->batch_start == qp->batch_end)
		qp->batch_start = qp->sends.head;
	request = send_begin(qp, verbs->wr_id, opcode, verbs->wr_flags & ~IBV_SEND_INLINE);
	request->rkey = rkey;
	request->remote_addr = addr;
	request_set_list(&qp->sends, request, NULL, 0);
	qp->batch_end = qp->sends.head;
	spin_unlock(qp->sends.lock);
	return qp;
}

static void wr_send(struct ibv_qp_ex *qp)
{
	begin(qp, IBV_WR_SEND, 0, 0)->below.wr_send(qp);
}

static void wr_send_imm(struct ibv_qp_ex *qp, __be32 imm_data)
{
	begin(qp, IBV_WR_SEND_WITH_IMM, 0, 0)->below.wr_send_imm(qp, imm_data);
}

static void wr_send_inv(struct ibv_qp_ex *qp, uint32_t rkey)
{
	begin(qp, IBV_WR_SEND_WITH_INV, 0, 0)->below.wr_send_inv(qp, rkey);
}

static void wr_send_tso(struct ibv_qp_ex *qp, void *header, uint16_t size, uint16_t mss)
{
	begin(qp, IBV_WR_TSO, 0, 0)->below.wr_send_tso(qp, header, size, mss);
}

static void wr_rdma_read(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t addr)
{
	begin(qp, IBV_WR_RDMA_READ, rkey, addr)->below.wr_rdma_read(qp, rkey, addr);
}

static void wr_rdma_write(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t addr)
{
	begin(qp, IBV_WR_RDMA_WRITE, rkey, addr)->below.wr_rdma_write(qp, rkey, addr);
}

static void wr_rdma_write_imm(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t addr, __be32 imm_data)
{
	begin(qp, IBV_WR_RDMA_WRITE_WITH_IMM, rkey, addr)
		->below.wr_rdma_write_imm(qp, rkey, addr, imm_data);
}

static void wr_atomic_cmp_swp(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t addr, uint64_t compare,
			      uint64_t swap)
{
	begin(qp, IBV_WR_ATOMIC_CMP_AND_SWP, rkey, addr)
		->below.wr_atomic_cmp_swp(qp, rkey, addr, compare, swap);
}

static void wr_atomic_fetch_add(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t addr, uint64_t add)
{
	begin(qp, IBV_WR_ATOMIC_FETCH_AND_ADD, rkey, addr)
		->below.wr_atomic_fetch_add(qp, rkey, addr, add);
}

static void wr_atomic_write(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t addr, const void *value)
{
	begin(qp, IBV_WR_ATOMIC_WRITE, rkey, addr)->below.wr_atomic_write(qp, rkey, addr, value);
}

static void wr_bind_mw(struct ibv_qp_ex *qp, struct ibv_mw *mw, uint32_t rkey,
		       const struct ibv_mw_bind_info *info)
{
	begin(qp, IBV_WR_BIND_MW, rkey, 0)->below.wr_bind_mw(qp, mw, rkey, info);
}

static void wr_local_inv(struct ibv_qp_ex *qp, uint32_t rkey)
{
	begin(qp, IBV_WR_LOCAL_INV, rkey, 0)->below.wr_local_inv(qp, rkey);
}

/* Takes the queue's lock. Gives the request being built, or NULL if a vendor's call began it. */
static struct request *lock_current(struct qp *qp)
{
	spin_lock(qp->sends.lock);
	return qp->batch_start == qp->batch_end ? NULL : queue_at(&qp->sends, qp->batch_end - 1);
}

static struct qp *set_list(struct ibv_qp_ex *verbs, const struct ibv_sge *list, size_t count)
{
	struct qp *qp = find(verbs);
	struct request *request = lock_current(qp);

	if (request)
		request_set_list(&qp->sends, request, list, (int)min(count, (size_t)INT32_MAX));
	spin_unlock(qp->sends.lock);
	return qp;
}

static void wr_set_sge(struct ibv_qp_ex *qp, uint32_t lkey, uint64_t addr, uint32_t length)
{
	set_list(qp, &(struct ibv_sge){ addr, length, lkey }, 1)
		->below.wr_set_sge(qp, lkey, addr, length);
}

static void wr_set_sge_list(struct ibv_qp_ex *qp, size_t count, const struct ibv_sge *list)
{
	set_list(qp, list, count)->below.wr_set_sge_list(qp, count, list);
}

static struct qp *set_inline(struct ibv_qp_ex *verbs, uint64_t length)
{
	struct qp *qp = find(verbs);
	struct request *request = lock_current(qp);

	if (request) {
		request->flags |= IBV_SEND_INLINE;
		request->length = length;
	}
	spin_unlock(qp->sends.lock);
	return qp;
}

static void wr_set_inline_data(struct ibv_qp_ex *qp, void *addr, size_t length)
{
	set_inline(qp, length)->below.wr_set_inline_data(qp, addr, length);
}

static void wr_set_inline_data_list(struct ibv_qp_ex *qp, size_t count,
				    const struct ibv_data_buf *list)
{
	uint64_t length = 0;

	for (size_t i = 0; i < count; i++)
		length += list[i].length;
	set_inline(qp, length)->below.wr_set_inline_data_list(qp, count, list);
}

static void wr_set_ud_addr(struct ibv_qp_ex *verbs, struct ibv_ah *ah, uint32_t qpn, uint32_t qkey)
{
	struct qp *qp = find(verbs);
	struct request *request = lock_current(qp);

	if (request) {
		request->remote_addr = ptr_to_u64(ah);
		request->rkey = qpn;
	}
	spin_unlock(qp->sends.lock);
	qp->below.wr_set_ud_addr(verbs, ah, qpn, qkey);
}

static void wr_start(struct ibv_qp_ex *verbs)
{
	struct qp *qp = find(verbs);

	check_fork(qp->object.context, "ibv_wr_start");
	qp->below.wr_start(verbs);
	qp->batch_start = qp->batch_end;
	qp->batch_reasons = verbena_why_count();
}

static void wr_abort(struct ibv_qp_ex *verbs)
{
	struct qp *qp = find(verbs);

	queue_withdraw(&qp->sends, qp->batch_start, qp->batch_end);
	qp->below.wr_abort(verbs);
}

static bool is_too_large(const struct qp *qp, const struct request *request)
{
	if (request->flags & IBV_SEND_INLINE)
		return request->length > qp->max_inline;
	return (uint32_t)request->num_sge > qp->sends.max_sge;
}

/* The call does not say which request it refused: the first that is too large, or else the last. */
static COLD void batch_failed(struct qp *qp, uint32_t first, uint32_t end, int result,
			      unsigned int reasons)
{
	union request_copy culprit = { .request.opcode = OPCODE_RECEIVE - 1 };

	spin_lock(qp->sends.lock);
	for (uint32_t at = first; at != end && !is_too_large(qp, &culprit.request); at++)
		request_copy(&culprit, queue_at(&qp->sends, at));
	spin_unlock(qp->sends.lock);
	queue_withdraw(&qp->sends, first, end);
	report_failed_post("ibv_wr_complete", &qp->object, &culprit.request, layer_err_of(result),
			   reasons);
}

static int wr_complete(struct ibv_qp_ex *verbs)
{
	struct qp *qp = find(verbs);
	/* The next batch may begin as soon as the provider has this one. */
	uint32_t first = qp->batch_start, end = qp->batch_end;
	unsigned int reasons = qp->batch_reasons;
	bool suspect;
	int result;

	spin_lock(qp->sends.lock);
	suspect = sends_are_suspect(qp);
	spin_unlock(qp->sends.lock);
	result = qp->below.wr_complete(verbs);
	if (unlikely(result))
		batch_failed(qp, first, end, result, reasons);
	else if (unlikely(suspect))
		check_sends(qp);
	return result;
}

void wrap_builder(struct qp *qp)
{
	static const struct ibv_qp_ex wrappers = { .wr_set_ud_addr = wr_set_ud_addr,
						   QP_EX_WRAPPERS };

	layer_wrap_qp(qp->verbs, &qp->below, &wrappers);
}
