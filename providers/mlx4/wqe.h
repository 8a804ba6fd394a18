/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Writes the segments of a send WQE, and hands it to the card.
 *
 * The card prefetches 64-byte blocks at any time, and believes any whose first word is not the
 * stamp. So whatever may start a block is written after the rest of that block, and the control
 * segment's first word, which holds the owner bit, last of all.
 */
#ifndef MLX4_WQE_H
#define MLX4_WQE_H

#include "providers/mlx4/queues.h"

/* Each writer takes the address of its segment and returns that of the next. */

static ALWAYS_INLINE char *mlx4_write_remote_address(char *at, uint64_t address, uint32_t rkey)
{
	struct mlx4_wqe_raddr_seg *segment = (struct mlx4_wqe_raddr_seg *)at;

	segment->raddr = htobe64(address);
	segment->rkey = htobe32(rkey);
	segment->reserved = 0;
	return at + sizeof(*segment);
}

static ALWAYS_INLINE char *mlx4_write_atomic(char *at, uint64_t swap_add, uint64_t compare)
{
	struct mlx4_wqe_atomic_seg *segment = (struct mlx4_wqe_atomic_seg *)at;

	segment->swap_add = htobe64(swap_add);
	segment->compare = htobe64(compare);
	return at + sizeof(*segment);
}

static ALWAYS_INLINE char *mlx4_write_datagram(char *at, struct ibv_ah *ah, uint32_t qpn,
					       uint32_t qkey)
{
	struct mlx4_wqe_datagram_seg *segment = (struct mlx4_wqe_datagram_seg *)at;

	*segment = mlx4_ah_of(ah)->segment;
	segment->dqpn = htobe32(qpn);
	segment->qkey = htobe32(qkey);
	return at + sizeof(*segment);
}

static inline char *mlx4_write_bind(char *at, const struct ibv_mw *mw, uint32_t rkey,
				    const struct ibv_mw_bind_info *info)
{
	const unsigned int access = info->mw_access_flags;

	*(struct mlx4_wqe_bind_seg *)at = (struct mlx4_wqe_bind_seg){
		.flags1 =
			htobe32((access & IBV_ACCESS_REMOTE_READ ? MLX4_WQE_MW_REMOTE_READ : 0) |
				(access & IBV_ACCESS_REMOTE_WRITE ? MLX4_WQE_MW_REMOTE_WRITE : 0) |
				(access & IBV_ACCESS_REMOTE_ATOMIC ? MLX4_WQE_MW_ATOMIC : 0)),
		.flags2 = htobe32((mw->type == IBV_MW_TYPE_2 ? MLX4_WQE_BIND_TYPE_2 : 0) |
				  (access & IBV_ACCESS_ZERO_BASED ? MLX4_WQE_BIND_ZERO_BASED : 0)),
		.new_rkey = htobe32(rkey),
		.lkey = htobe32(info->mr ? info->mr->lkey : 0),
		.addr = htobe64(info->addr),
		.length = htobe64(info->length),
	};
	return at + sizeof(struct mlx4_wqe_bind_seg);
}

static inline char *mlx4_write_invalidate(char *at, uint32_t key)
{
	struct mlx4_wqe_local_inval_seg *segment = (struct mlx4_wqe_local_inval_seg *)at;

	*segment = (struct mlx4_wqe_local_inval_seg){ .mem_key = htobe32(key) };
	return at + sizeof(*segment);
}

/* The destination of an Ethernet frame, which may be spread over several pieces. */
struct mlx4_frame {
	uint8_t start[MLX4_MAC_LENGTH];
	size_t length; /* of what is in `start` */
};

static inline void mlx4_frame_append(struct mlx4_frame *frame, const void *bytes, size_t length)
{
	size_t part = min(length, sizeof(frame->start) - frame->length);

	if (part)
		memcpy(frame->start + frame->length, bytes, part);
	frame->length += part;
}

static inline struct mlx4_frame mlx4_gather_frame(const struct ibv_sge *sge, size_t count)
{
	struct mlx4_frame frame = { 0 };

	for (size_t i = 0; i < count; i++)
		mlx4_frame_append(&frame, u64_to_ptr(sge[i].addr), sge[i].length);
	return frame;
}

/* The card steers a frame that stays in this host by the copy in the control segment. */
static ALWAYS_INLINE void mlx4_write_frame_start(struct mlx4_wqe_ctrl_seg *wqe, const uint8_t *mac)
{
	memcpy(&wqe->srcrb_flags16[0], mac, sizeof(wqe->srcrb_flags16[0]));
	memcpy(&wqe->imm, mac + sizeof(wqe->srcrb_flags16[0]), sizeof(wqe->imm));
}

/* Writes the word that may replace a stamp. */
static ALWAYS_INLINE void mlx4_finish_segment(__be32 *first_word, uint32_t value)
{
	dma_write_barrier();
	*first_word = htobe32(value);
}

static ALWAYS_INLINE char *mlx4_write_pointer(char *at, const struct ibv_sge *sge, uint32_t count)
{
	struct mlx4_wqe_data_seg *segment = (struct mlx4_wqe_data_seg *)at;

	segment->lkey = htobe32(sge->lkey);
	segment->addr = htobe64(sge->addr);
	mlx4_finish_segment(&segment->byte_count, count);
	return at + sizeof(*segment);
}

/* Goes backwards, so that a block's first segment comes after its others. */
static ALWAYS_INLINE char *mlx4_write_gather_list(char *at, const struct ibv_sge *sge, size_t count)
{
	/* To the card a count of 0 is not empty, but an inline segment of no bytes is. */
	for (size_t i = count; i--;)
		mlx4_write_pointer(at + i * MLX4_SEGMENT, &sge[i],
				   sge[i].length ?: MLX4_INLINE_SEG);
	return at + count * MLX4_SEGMENT;
}

/* The inline data that fits the rest of a block after any connected request but an atomic. */
#define MLX4_SHORT_INLINE                                                                    \
	(MLX4_BLOCK - sizeof(struct mlx4_wqe_ctrl_seg) - sizeof(struct mlx4_wqe_raddr_seg) - \
	 sizeof(struct mlx4_wqe_inline_seg))

/* Copies from @width to twice @width bytes, as two moves that may overlap. */
static ALWAYS_INLINE void mlx4_copy_ends(uint8_t *to, const uint8_t *from, size_t length,
					 size_t width)
{
	memcpy(to, from, width);
	memcpy(to + length - width, from + length - width, width);
}

/* Copies 1 to 32 bytes without a call, which would cost a short post its registers. */
static ALWAYS_INLINE void mlx4_copy_short(uint8_t *to, const uint8_t *from, size_t length)
{
	if (length > 16)
		mlx4_copy_ends(to, from, length, 16);
	else if (length >= 8)
		mlx4_copy_ends(to, from, length, 8);
	else if (length >= 4)
		mlx4_copy_ends(to, from, length, 4);
	else if (length >= 2)
		mlx4_copy_ends(to, from, length, 2);
	else
		*to = *from;
}

static ALWAYS_INLINE char *mlx4_finish_inline(char *at, size_t length)
{
	mlx4_finish_segment(&((struct mlx4_wqe_inline_seg *)at)->byte_count,
			    MLX4_INLINE_SEG | length);
	return at + align_up(sizeof(struct mlx4_wqe_inline_seg) + length, MLX4_SEGMENT);
}

static ALWAYS_INLINE char *mlx4_write_short_inline(char *at, uint64_t address, size_t length)
{
	mlx4_copy_short((uint8_t *)at + sizeof(struct mlx4_wqe_inline_seg), u64_to_ptr(address),
			length);
	return mlx4_finish_inline(at, length);
}

/* No inline segment crosses the end of a block: another starts there. */
struct mlx4_inline_writer {
	char *at; /* the open segment */
	size_t room;
	size_t filled;
};

static ALWAYS_INLINE struct mlx4_inline_writer mlx4_inline_start(char *at)
{
	return (struct mlx4_inline_writer){
		.at = at,
		.room = MLX4_BLOCK - ptr_to_u64(at) % MLX4_BLOCK -
			sizeof(struct mlx4_wqe_inline_seg),
	};
}

static ALWAYS_INLINE void mlx4_inline_append(struct mlx4_inline_writer *writer, const char *from,
					     size_t left)
{
	const size_t header = sizeof(struct mlx4_wqe_inline_seg);

	while (left) {
		size_t part = min(left, writer->room - writer->filled);

		memcpy(writer->at + header + writer->filled, from, part);
		from += part;
		left -= part;
		writer->filled += part;
		if (writer->filled == writer->room) {
			writer->at = mlx4_finish_inline(writer->at, writer->filled);
			writer->room = MLX4_BLOCK - header;
			writer->filled = 0;
		}
	}
}

static ALWAYS_INLINE char *mlx4_inline_end(const struct mlx4_inline_writer *writer)
{
	return writer->filled ? mlx4_finish_inline(writer->at, writer->filled) : writer->at;
}

static inline char *mlx4_write_inline(char *at, const struct ibv_sge *sge, size_t count)
{
	struct mlx4_inline_writer writer = mlx4_inline_start(at);

	for (; count; count--, sge++)
		mlx4_inline_append(&writer, u64_to_ptr(sge->addr), sge->length);
	return mlx4_inline_end(&writer);
}

static ALWAYS_INLINE size_t mlx4_wqe_size(const struct mlx4_wqe_ctrl_seg *wqe)
{
	return (size_t)(wqe->fence_size & MLX4_WQE_CTRL_SIZE_MASK) * MLX4_SEGMENT;
}

static ALWAYS_INLINE uint8_t mlx4_wqe_opcode(const struct mlx4_wqe_ctrl_seg *wqe)
{
	return ((const uint8_t *)&wqe->owner_opcode)[sizeof(wqe->owner_opcode) - 1];
}

/* Marks the later blocks that a finished WQE used as not yet written. */
static ALWAYS_INLINE void mlx4_stamp(struct mlx4_wqe_ctrl_seg *wqe)
{
	size_t size = mlx4_wqe_size(wqe);

	for (size_t offset = MLX4_BLOCK; offset < size; offset += MLX4_BLOCK)
		*(uint32_t *)((char *)wqe + offset) = MLX4_STAMP;
}

/* After posting @index, one more slot is within reach of the card's prefetch. */
static ALWAYS_INLINE void mlx4_stamp_ahead(const struct mlx4_sq *sq, uint32_t index)
{
	if (sq->ring.stride > MLX4_BLOCK)
		mlx4_stamp(mlx4_wqe_at(&sq->ring, index + sq->spare));
}

/* Gives the card the WQE at @index. @word is its first word without the owner bit. */
static ALWAYS_INLINE void mlx4_hand_over(const struct mlx4_sq *sq, struct mlx4_wqe_ctrl_seg *wqe,
					 uint32_t index, __be32 word)
{
	if (index & (sq->ring.mask + 1))
		word |= htobe32(MLX4_WQE_OWNER);
	dma_publish32(&wqe->owner_opcode, word);
}

static ALWAYS_INLINE void mlx4_ring_doorbell(const struct mlx4_sq *sq)
{
	/* The card must find the WQEs when it comes for them. */
	dma_write_barrier();
	mmio_write32(sq->doorbell, sq->doorbell_qpn);
}

/* Volatile, so that a block is stored once and in order, as write-combining needs. */
static ALWAYS_INLINE void mlx4_push_block(char *to, const char *from)
{
	typedef uint64_t piece __attribute__((vector_size(16), may_alias));

	for (size_t i = 0; i < MLX4_BLOCK / sizeof(piece); i++)
		((volatile piece *)to)[i] = ((const piece *)from)[i];
}

/* Copies a WQE of @size bytes to the card, in place of a doorbell. The caller holds the lock. */
static ALWAYS_INLINE void mlx4_push_blueflame(struct mlx4_blueflame *blueflame,
					      const struct mlx4_wqe_ctrl_seg *wqe, size_t size)
{
	char *half = blueflame->page + blueflame->offset;
	size_t offset = 0;

	/* The card may still fetch the ring's copy, which must be there first. */
	write_combining_barrier();
	do {
		mlx4_push_block(half + offset, (const char *)wqe + offset);
		offset += MLX4_BLOCK;
	} while (offset < size);
	/* The whole WQE leaves now, and before the lock's next holder writes. */
	write_combining_barrier();
	blueflame->offset ^= blueflame->half_size;
}

#endif
