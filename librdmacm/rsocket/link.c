/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The queue pair under a stream. */
#include <endian.h>

#include "librdmacm/rsocket/link.h"

/* A send's wr_id has the slots and ring bytes that it gives back; a receive's has its index. */
#define RECEIVE_ID (UINT64_C(1) << 63)
#define SLOTS_SHIFT 32

static int post_receives(struct link *link, const uint32_t *indexes, unsigned int count)
{
	struct ibv_recv_wr requests[LINK_BATCH], *bad;
	struct ibv_sge parts[LINK_BATCH];
	int error;

	for (unsigned int i = 0; i < count; i++) {
		parts[i] = (struct ibv_sge){ ptr_to_u64(&link->inbox[indexes[i]]),
					     sizeof(*link->inbox), link->memory.mr->lkey };
		requests[i] = (struct ibv_recv_wr){ .wr_id = RECEIVE_ID | indexes[i],
						    .next = i + 1 < count ? &requests[i + 1] : NULL,
						    .sg_list = &parts[i],
						    .num_sge = link->iwarp };
	}
	error = count ? ibv_post_recv(link->qp, requests, &bad) : 0;
	return error ? rdma_call_failed("ibv_post_recv", ECONNRESET) : 0;
}

static int fill_receive_queue(struct link *link)
{
	uint32_t indexes[LINK_BATCH];
	int ret = 0;

	for (uint32_t first = 0; !ret && first < link->receives; first += LINK_BATCH) {
		for (uint32_t i = 0; i < LINK_BATCH; i++)
			indexes[i] = first + i;
		ret = post_receives(link, indexes, min(link->receives - first, LINK_BATCH));
	}
	return ret;
}

static int create_memory(struct link *link, struct ibv_pd *pd)
{
	size_t inbox_at = link->slots * sizeof(*link->scratch);
	size_t ring_at = align_up(inbox_at + link->receives * sizeof(*link->inbox), CACHE_LINE);
	int ret =
		region_create(&link->memory, pd, ring_at + link->ring_size, IBV_ACCESS_LOCAL_WRITE);

	if (ret)
		return ret;
	link->scratch = link->memory.base;
	link->inbox = (void *)((uint8_t *)link->memory.base + inbox_at);
	link->ring = (uint8_t *)link->memory.base + ring_at;
	return 0;
}

static int create_queues(struct link *link, struct rdma_cm_id *id, uint32_t inline_size)
{
	struct ibv_qp_init_attr attributes = {
		.qp_type = IBV_QPT_RC,
		.cap = { .max_send_wr = link->slots << link->iwarp,
			 .max_recv_wr = link->receives,
			 .max_send_sge = 1,
			 .max_recv_sge = 1,
			 .max_inline_data = inline_size },
	};
	int ret = alarm_cq_create(&link->alarm, id->verbs,
				  attributes.cap.max_send_wr + link->receives);

	if (ret)
		return ret;
	attributes.send_cq = attributes.recv_cq = link->alarm.cq;
	ret = sock_create_qp(id, &attributes);
	if (ret)
		return ret;
	link->qp = id->qp;
	link->inline_size = min(inline_size, attributes.cap.max_inline_data);
	return 0;
}

int link_create(struct link *link, struct rdma_cm_id *id, struct sock_options *options)
{
	int most = sock_max_queue_size(id->verbs);
	int ret;

	if (most < 0)
		return most;
	if (most < 2 * MIN_QUEUE_SIZE)
		return refuse(ENOBUFS, "the device's queues hold %d requests; a stream needs %d",
			      most, 2 * MIN_QUEUE_SIZE);
	link->iwarp = id->verbs->device->transport_type == IBV_TRANSPORT_IWARP;
	options->send_queue = min(options->send_queue, most >> link->iwarp);
	options->receive_queue = min(options->receive_queue, most - CONTROL_RECEIVES);
	link->slots = link->free_slots = options->send_queue;
	link->receives = options->receive_queue + CONTROL_RECEIVES;
	link->ring_size = link->ring_free = options->send_buffer;

	ret = create_queues(link, id, options->inline_size);
	if (!ret)
		ret = create_memory(link, id->pd);
	if (ret)
		return ret;
	options->inline_size = (int)link->inline_size;
	return fill_receive_queue(link);
}

void link_destroy(struct link *link, struct rdma_cm_id *id)
{
	if (link->qp)
		rdma_destroy_qp(id);
	alarm_cq_destroy(&link->alarm);
	region_destroy(&link->memory);
}

/* Copies what is to be written into registered memory. */
static void *stage(struct link *link, const struct link_write *write, struct link_scratch *scratch)
{
	uint8_t *start = link->ring + link->ring_head;

	if (!write->data)
		return write->length ? memcpy(scratch->payload, write->payload, write->length) :
				       NULL;
	cursor_gather(write->data, start, write->length);
	link->ring_head += write->length;
	if (link->ring_head == link->ring_size)
		link->ring_head = 0;
	link->ring_free -= write->length;
	link->unsignalled_bytes += write->length;
	return start;
}

/* With under a quarter of either unsignalled, a sender that must wait has a completion coming. */
static void take_slot(struct link *link, struct ibv_send_wr *last, bool signalled)
{
	link->free_slots--;
	if (++link->next_slot == link->slots)
		link->next_slot = 0;
	if (++link->unsignalled_slots < link->slots / 4 &&
	    link->unsignalled_bytes < link->ring_size / 4 && !signalled)
		return;
	last->send_flags |= IBV_SEND_SIGNALED;
	last->wr_id = (uint64_t)link->unsignalled_slots << SLOTS_SHIFT | link->unsignalled_bytes;
	link->unsignalled_slots = 0;
	link->unsignalled_bytes = 0;
}

static void describe(const struct link *link, struct ibv_send_wr *request, struct ibv_sge *part,
		     enum ibv_wr_opcode opcode, const void *bytes, uint32_t length)
{
	*part = (struct ibv_sge){ ptr_to_u64(bytes), length, link->memory.mr->lkey };
	*request = (struct ibv_send_wr){
		.opcode = opcode,
		.sg_list = part,
		.num_sge = length > 0,
		.send_flags = length && length <= link->inline_size ? IBV_SEND_INLINE : 0,
	};
}

int link_post(struct link *link, const struct link_write *write)
{
	struct link_scratch *scratch = &link->scratch[link->next_slot];
	struct ibv_send_wr rdma, send, *first = &rdma, *last = &rdma, *bad;
	struct ibv_sge parts[2];
	int error;

	describe(link, &rdma, &parts[0], IBV_WR_RDMA_WRITE, stage(link, write, scratch),
		 write->length);
	rdma.wr.rdma.remote_addr = write->address;
	rdma.wr.rdma.rkey = write->key;
	if (write->has_message && link->iwarp) {
		scratch->message = write->message;
		describe(link, &send, &parts[1], IBV_WR_SEND, &scratch->message,
			 sizeof(scratch->message));
		last = rdma.next = &send;
		if (!write->length)
			first = &send;
	} else if (write->has_message) {
		rdma.opcode = IBV_WR_RDMA_WRITE_WITH_IMM;
		rdma.imm_data = htobe32(write->message);
	}
	take_slot(link, last, write->signalled);
	error = ibv_post_send(link->qp, first, &bad);
	return error ? rdma_call_failed("ibv_post_send", ECONNRESET) : 0;
}

static int read_message(const struct link *link, const struct ibv_wc *wc, struct link_message *out)
{
	if (link->iwarp && wc->byte_len == sizeof(out->message))
		*out = (struct link_message){ link->inbox[(uint32_t)wc->wr_id], -1 };
	else if (!link->iwarp && wc->opcode == IBV_WC_RECV_RDMA_WITH_IMM)
		*out = (struct link_message){ be32toh(wc->imm_data), wc->byte_len & INT_MAX };
	else
		return refuse(EPROTO, "the peer sent %u bytes that are not an rsocket message",
			      wc->byte_len);
	return 0;
}

int link_poll(struct link *link, struct link_news *news)
{
	struct ibv_wc completions[LINK_BATCH];
	uint32_t used[LINK_BATCH];
	int count = ibv_poll_cq(link->alarm.cq, LINK_BATCH, completions);

	news->count = 0;
	news->error = count < 0 ? rdma_call_failed("ibv_poll_cq", ECONNRESET) : 0;
	for (int i = 0; i < count && news->error != -EPROTO; i++) {
		const struct ibv_wc *wc = &completions[i];

		if (unlikely(wc->status)) {
			if (!news->error)
				news->error = refuse(ECONNRESET, "the connection failed: %s",
						     ibv_wc_status_str(wc->status));
		} else if (!(wc->wr_id & RECEIVE_ID)) {
			link->free_slots += wc->wr_id >> SLOTS_SHIFT;
			link->ring_free += (uint32_t)wc->wr_id;
		} else if (read_message(link, wc, &news->messages[news->count])) {
			news->error = -EPROTO;
		} else {
			used[news->count++] = (uint32_t)wc->wr_id;
		}
	}
	if (!news->error)
		news->error = post_receives(link, used, news->count);
	return count;
}
