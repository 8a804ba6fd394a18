/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Extended CQs: each step of a poll decodes one CQE as ibv_poll_cq() does, for the readers. */
#include "providers/mlx4/queues.h"

#define SUPPORTED_FIELDS ((uint64_t)IBV_WC_STANDARD_FLAGS | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP)

static struct mlx4_cq *cq_of(struct ibv_cq_ex *cq)
{
	return mlx4_cq_of(ibv_cq_ex_to_cq(cq));
}

static int next_poll(struct ibv_cq_ex *cq)
{
	return -mlx4_take_current(cq_of(cq));
}

static int check_poll(const struct ibv_poll_cq_attr *attr)
{
	if (unlikely(attr && attr->comp_mask))
		return refuse(EINVAL, "comp_mask is %#x; no bits are defined", attr->comp_mask);
	return 0;
}

static int start_poll_unlocked(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr)
{
	return -check_poll(attr) ?: next_poll(cq);
}

static void end_poll_unlocked(struct ibv_cq_ex *cq)
{
}

/* Keeps the lock only on success, since only then does end_poll() follow. */
static int start_poll(struct ibv_cq_ex *cq_ex, struct ibv_poll_cq_attr *attr)
{
	struct mlx4_cq *cq = cq_of(cq_ex);
	int err = check_poll(attr);

	if (err)
		return -err;
	if (mlx4_cq_empty(cq))
		return ENOENT;
	mlx4_lock(&cq->lock);
	err = mlx4_take_current(cq);
	if (err)
		mlx4_unlock(&cq->lock);
	return -err;
}

static void end_poll(struct ibv_cq_ex *cq)
{
	mlx4_unlock(&cq_of(cq)->lock);
}

#define DEFINE_READER(type, field)                     \
	static type read_##field(struct ibv_cq_ex *cq) \
	{                                              \
		return cq_of(cq)->current.field;       \
	}

DEFINE_READER(enum ibv_wc_opcode, opcode)
DEFINE_READER(uint32_t, vendor_err)
DEFINE_READER(uint32_t, byte_len)
DEFINE_READER(__be32, imm_data)
DEFINE_READER(uint32_t, qp_num)
DEFINE_READER(uint32_t, src_qp)
DEFINE_READER(unsigned int, wc_flags)
DEFINE_READER(uint32_t, slid)
DEFINE_READER(uint8_t, sl)
DEFINE_READER(uint8_t, dlid_path_bits)

static uint64_t read_completion_ts(struct ibv_cq_ex *cq)
{
	return cq_of(cq)->timestamp;
}

/* Older programs' structs end before the flags. */
static uint32_t flags_of(const struct ibv_cq_init_attr_ex *attr)
{
	return attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS ? attr->flags : 0;
}

int mlx4_check_cq_ex(const struct ibv_cq_init_attr_ex *attr)
{
	if (attr->comp_mask & ~IBV_CQ_INIT_ATTR_MASK_FLAGS)
		return refuse(EINVAL, "comp_mask is %#x; the mlx4 provider supports %#x",
			      attr->comp_mask, IBV_CQ_INIT_ATTR_MASK_FLAGS);
	if (flags_of(attr) & ~IBV_CREATE_CQ_ATTR_SINGLE_THREADED)
		return refuse(EOPNOTSUPP, "flags is %#x; the mlx4 provider supports %#x",
			      attr->flags, IBV_CREATE_CQ_ATTR_SINGLE_THREADED);
	if (attr->wc_flags & ~SUPPORTED_FIELDS)
		return refuse(EOPNOTSUPP, "wc_flags is %#lx; the mlx4 provider supports %#lx",
			      attr->wc_flags, SUPPORTED_FIELDS);
	if (attr->wc_flags & IBV_WC_EX_WITH_COMPLETION_TIMESTAMP &&
	    attr->wc_flags & (IBV_WC_EX_WITH_SLID | IBV_WC_EX_WITH_SL))
		return refuse(EOPNOTSUPP,
			      "wc_flags is %#lx; a CQE holds a timestamp, or else the SL and SLID",
			      attr->wc_flags);
	return 0;
}

void mlx4_init_cq_ex(struct ibv_cq_ex *cq, const struct ibv_cq_init_attr_ex *attr)
{
	bool single_threaded = flags_of(attr) & IBV_CREATE_CQ_ATTR_SINGLE_THREADED;

	cq->start_poll = single_threaded ? start_poll_unlocked : start_poll;
	cq->next_poll = next_poll;
	cq->end_poll = single_threaded ? end_poll_unlocked : end_poll;
	cq->read_opcode = read_opcode;
	cq->read_vendor_err = read_vendor_err;
	cq->read_byte_len = read_byte_len;
	cq->read_imm_data = read_imm_data;
	cq->read_qp_num = read_qp_num;
	cq->read_src_qp = read_src_qp;
	cq->read_wc_flags = read_wc_flags;
	cq->read_slid = read_slid;
	cq->read_sl = read_sl;
	cq->read_dlid_path_bits = read_dlid_path_bits;
	cq->read_completion_ts = read_completion_ts;
}
