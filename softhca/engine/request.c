/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Decoding a send WQE. Its bytes come from the application, so nothing in them is trusted. */
#include "softhca/engine/request.h"

#include <inttypes.h>

#include "softhca/engine/region.h"

#define RC (1 << IBV_QPT_RC | 1 << IBV_QPT_XRC_SEND)
#define UC (1 << IBV_QPT_UC)
#define UD (1 << IBV_QPT_UD)

static const struct opcode_rule {
	uint16_t transports;
	uint8_t operation;
	uint8_t packet_flags;
} opcode_rules[WQE_OPCODES] = {
	[WQE_SEND] = { RC | UC | UD, OP_SEND, 0 },
	[WQE_SEND_IMMEDIATE] = { RC | UC | UD, OP_SEND, PACKET_IMMEDIATE },
	[WQE_SEND_INVALIDATE] = { RC, OP_SEND, PACKET_INVALIDATE },
	[WQE_WRITE] = { RC | UC, OP_WRITE, 0 },
	[WQE_WRITE_IMMEDIATE] = { RC | UC, OP_WRITE, PACKET_IMMEDIATE },
	[WQE_READ] = { RC, OP_READ, 0 },
	[WQE_COMPARE_SWAP] = { RC, OP_COMPARE_SWAP, 0 },
	[WQE_FETCH_ADD] = { RC, OP_FETCH_ADD, 0 },
	[WQE_BIND] = { RC | UC, OP_BIND, 0 },
	[WQE_LOCAL_INVALIDATE] = { RC | UC, OP_INVALIDATE, 0 },
};

#define reject(qp, syndrome, ...) (qp_blame(qp, __VA_ARGS__), SYNDROME_##syndrome)

static COLD enum syndrome reject_key(struct qp *qp, const struct key_use *use)
{
	char text[REASON_SIZE];

	key_explain(qp->engine, use, text, sizeof(text));
	return reject(qp, LOCAL_PROTECTION, "%s", text);
}

static enum syndrome add_inline(struct qp *qp, struct request *request, const char *bytes,
				uint32_t length, const char *end)
{
	if (unlikely(length > end - bytes))
		return reject(qp, LOCAL_QP_OPERATION, "%u inline bytes run past the end of the WQE",
			      length);
	if (unlikely(length && brings_data_back(request->operation)))
		return reject(qp, LOCAL_QP_OPERATION, "a read or atomic cannot have inline data");
	spans_add(&request->data, bytes, length);
	return SYNDROME_NONE;
}

static enum syndrome add_pointer(struct qp *qp, struct request *request,
				 const struct data_segment *segment, uint32_t length)
{
	const struct key_use use = {
		.key = be32toh(segment->lkey),
		.pd = qp->pd,
		.access = brings_data_back(request->operation) ? IBV_ACCESS_LOCAL_WRITE :
								 ACCESS_LOCAL_READ,
		.iova = be64toh(segment->address),
		.length = length,
	};

	if (unlikely(length > PORT_MAX_MESSAGE))
		return reject(qp, LOCAL_LENGTH, "an entry has %u bytes; a message can have %u",
			      length, PORT_MAX_MESSAGE);
	if (unlikely(!key_add_span(qp->engine, &use, &request->data)))
		return reject_key(qp, &use);
	request->uses_keys = true;
	return SYNDROME_NONE;
}

static enum syndrome check_length(struct qp *qp, struct request *request, uint64_t total)
{
	uint32_t most = request->datagram ? 1U << mtu_shift(PORT_MTU) : PORT_MAX_MESSAGE;

	if (unlikely(total > most))
		return reject(qp, LOCAL_LENGTH, "the message has %" PRIu64 " bytes; %s is %u",
			      total, request->datagram ? "the port's MTU" : "max_msg_sz", most);
	if (unlikely(request->atomic && total != sizeof(uint64_t)))
		return reject(qp, LOCAL_LENGTH,
			      "an atomic has %" PRIu64 " bytes for its result, not 8", total);
	request->length = total;
	return SYNDROME_NONE;
}

static enum syndrome decode_data(struct qp *qp, struct request *request, const char *at,
				 const char *end)
{
	uint64_t total = 0;

	spans_clear(&request->data);
	request->uses_keys = false;
	while (at < end) {
		const struct data_segment *segment = (const void *)at;
		uint32_t word = be32toh(segment->length);
		uint32_t length = word ? word & ~DATA_INLINE : DATA_ZERO_MEANS;
		enum syndrome syndrome;

		if (word & DATA_INLINE) {
			syndrome = add_inline(qp, request, at + sizeof(word), length, end);
			at += align_up(sizeof(word) + length, SEGMENT_SIZE);
		} else {
			syndrome = add_pointer(qp, request, segment, length);
			at += sizeof(*segment);
		}
		if (unlikely(syndrome))
			return syndrome;
		total += length;
	}
	return check_length(qp, request, total);
}

static enum syndrome check_datagram(struct qp *qp, struct request *request)
{
	uint32_t port_pd = be32toh(request->datagram->port_pd);

	if (request->datagram->grh_path_bits & DATAGRAM_HAS_GRH)
		request->packet_flags |= PACKET_GRH;
	if (unlikely((port_pd & DATAGRAM_PD_MASK) != qp->pd))
		return reject(qp, LOCAL_QP_OPERATION,
			      "the address handle belongs to PD %u, not to PD %u",
			      port_pd & DATAGRAM_PD_MASK, qp->pd);
	return SYNDROME_NONE;
}

static const void *take_if(bool present, const char **at, size_t size)
{
	const char *segment = *at;

	if (!present)
		return NULL;
	*at += size;
	return segment;
}

enum syndrome request_decode(struct qp *qp, const struct control_segment *wqe,
			     struct request *request)
{
	unsigned int opcode = read_handover(&wqe->owner_opcode) % WQE_OPCODES;
	const struct opcode_rule *rule = &opcode_rules[opcode];
	unsigned int size = (wqe->fence_size & CONTROL_SIZE_MASK) * SEGMENT_SIZE;
	uint32_t flags = be32toh(wqe->flags);
	bool is_local = rule->operation >= OP_BIND;
	const char *at = (const char *)(wqe + 1), *end = (const char *)wqe + size;
	enum syndrome syndrome;

	if (unlikely(!(rule->transports & 1 << qp->type)))
		return reject(qp, LOCAL_QP_OPERATION,
			      "WQE opcode %#x is not one that this transport has", opcode);
	request->wqe_opcode = opcode;
	request->operation = rule->operation;
	request->packet_flags =
		rule->packet_flags | (flags & CONTROL_SOLICITED ? PACKET_SOLICITED : 0);
	request->wants_cqe = (flags & CONTROL_WANTS_CQE) == CONTROL_WANTS_CQE;
	request->fenced = wqe->fence_size & CONTROL_FENCE;
	request->immediate = wqe->immediate;
	request->srq = flags >> CONTROL_SRQ_SHIFT < TABLE_SRQ_SIZE ? flags >> CONTROL_SRQ_SHIFT : 0;
	request->datagram = take_if(qp->type == IBV_QPT_UD, &at, sizeof(*request->datagram));
	request->remote =
		take_if(rule->operation != OP_SEND && !is_local, &at, sizeof(*request->remote));
	request->atomic = take_if(is_atomic(rule->operation), &at, sizeof(*request->atomic));
	request->local = take_if(is_local, &at, sizeof(struct bind_segment));
	if (unlikely(at > end || size > 1U << qp->sq.stride_shift))
		return reject(qp, LOCAL_QP_OPERATION,
			      "the WQE has %u bytes; its opcode needs %zu, and its slot has %u",
			      size, (size_t)(at - (const char *)wqe), 1U << qp->sq.stride_shift);
	syndrome = request->datagram ? check_datagram(qp, request) : SYNDROME_NONE;
	return syndrome ? syndrome : decode_data(qp, request, at, is_local ? at : end);
}
