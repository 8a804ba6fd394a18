/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The stream protocol: what each message from the peer means, and what we owe it. */
#include <stdlib.h>

#include "librdmacm/rsocket/stream.h"

static struct window half_of_ring(const struct stream *stream, unsigned int half)
{
	return (struct window){ ptr_to_u64(stream->ring) + (uint64_t)half * stream->half_size,
				stream->exposed.mr->rkey, stream->half_size };
}

static int expose_memory(struct stream *stream, struct ibv_pd *pd,
			 const struct sock_options *options)
{
	size_t ring_at = align_up(sizeof(struct window_table) +
					  options->iomap_size * sizeof(struct iomap_entry),
				  CACHE_LINE);
	int ret;

	stream->half_size = options->receive_buffer / 2;
	ret = region_create(&stream->exposed, pd, ring_at + 2UL * stream->half_size,
			    IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
	if (ret)
		return ret;
	stream->table = stream->exposed.base;
	stream->ring = (uint8_t *)stream->exposed.base + ring_at;
	return 0;
}

int stream_create(struct sock *sock, uint8_t hello[HELLO_SIZE])
{
	struct stream *stream = calloc(1, sizeof(*stream));
	struct sock_options *options = &sock->options;
	int ret;

	if (!stream)
		return refuse(ENOMEM, "no memory for a stream");
	sock->stream = stream;
	options->iomap_size = (int)wire_round_iomap_size(options->iomap_size);
	ret = iomap_init(&stream->iomap, options->iomap_size);
	if (!ret)
		ret = link_create(&stream->link, sock->id, options);
	if (!ret)
		ret = expose_memory(stream, sock->id->pd, options);
	if (ret)
		return ret;
	stream->must_hear_first = stream->link.iwarp && sock->listener;
	stream->queue_size = options->receive_queue;
	stream->bytes_offered = stream->half_size;
	wire_put_hello(hello, &(struct hello){
				      .credits = stream->queue_size,
				      .iomap_size = options->iomap_size,
				      .table = { ptr_to_u64(stream->table),
						 stream->exposed.mr->rkey, TABLE_WINDOWS },
				      .first_half = half_of_ring(stream, 0),
			      });
	return 0;
}

void stream_destroy(struct sock *sock)
{
	struct stream *stream = sock->stream;

	if (!stream)
		return;
	link_destroy(&stream->link, sock->id);
	iomap_destroy(&stream->iomap);
	region_destroy(&stream->exposed);
	free(stream);
	sock->stream = NULL;
}

void stream_meet_peer(struct stream *stream, const struct hello *peer)
{
	stream->peer = *peer;
	stream->windows[0] = peer->first_half;
	stream->expected_window = 1;
	stream->send_limit = peer->credits;
}

void stream_break(struct sock *sock, int error)
{
	struct stream *stream = sock->stream;
	bool in_order = stream->heard || stream->said == FAREWELL_DISCONNECT;

	if (error == -EPROTO)
		stream->distrusted = true;
	if (stream->broken)
		return;
	stream->broken = true;
	if (!in_order || stream->distrusted)
		sock_set_error(sock, error);
	rdma_disconnect(sock->id);
	sock_wake(sock);
}

static int take_data(struct stream *stream, uint32_t length, int written)
{
	uint64_t room = stream->bytes_offered - stream->bytes_arrived;

	if (stream->heard)
		return refuse(EPROTO, "the peer sent data after its shutdown");
	if (length > min(room, MAX_DATA_MESSAGE))
		return refuse(EPROTO, "the peer announces %u bytes; it may send %lu", length,
			      min(room, MAX_DATA_MESSAGE));
	if (written >= 0 && (uint32_t)written != length)
		return refuse(EPROTO, "the peer announces %u bytes but wrote %d", length, written);
	stream->bytes_arrived += length;
	stream->received++;
	return 0;
}

static int take_window(struct stream *stream, int written)
{
	unsigned int index = stream->expected_window;
	struct window *entry = &stream->table->windows[index];
	/* The length is written last. Pairs with the device's write of the rest. */
	uint32_t length = written ? __atomic_load_n(&entry->length, __ATOMIC_ACQUIRE) : 0;

	if (!length)
		return 0;
	if (stream->windows[index].length)
		return refuse(EPROTO, "the peer replaced a window that has %u bytes left",
			      stream->windows[index].length);
	stream->windows[index] = (struct window){ entry->address, entry->key, length };
	entry->length = 0;
	stream->expected_window = !index;
	return 0;
}

static int take_credit(struct stream *stream, uint16_t limit, int written)
{
	uint16_t credits = limit - stream->sent;

	if (credits > stream->peer.credits)
		return refuse(EPROTO, "the peer grants %u credits; its queue holds %u", credits,
			      stream->peer.credits);
	stream->send_limit = limit;
	return take_window(stream, written);
}

static int take_control(struct stream *stream, uint32_t value)
{
	if (value == CONTROL_DISCONNECT)
		stream->heard = FAREWELL_DISCONNECT;
	else if (value == CONTROL_SHUTDOWN)
		stream->heard = max(stream->heard, FAREWELL_SHUTDOWN);
	else
		return refuse(EPROTO, "the peer sent the unknown control message %u", value);
	return 0;
}

static int take_message(struct stream *stream, const struct link_message *in)
{
	uint32_t value = in->message & MESSAGE_VALUE_MASK;

	stream->must_hear_first = false;
	switch (in->message >> MESSAGE_KIND_SHIFT) {
	case MESSAGE_DATA:
		return take_data(stream, value, in->written);
	case MESSAGE_CREDIT:
		return take_credit(stream, (uint16_t)value, in->written);
	case MESSAGE_IOMAP:
		stream->received++;
		return iomap_learn(&stream->iomap, stream->table, value);
	case MESSAGE_CONTROL:
		return take_control(stream, value);
	default:
		return refuse(EPROTO, "the peer sent the unknown message %#x", in->message);
	}
}

bool stream_post(struct sock *sock, const struct link_write *write)
{
	int ret = link_post(&sock->stream->link, write);

	if (ret)
		stream_break(sock, ret);
	return !ret;
}

bool stream_has_credit(const struct stream *stream)
{
	/* iWARP has no RNR retry, and the peer may have no receives set aside for control. */
	unsigned int reserve =
		stream->link.iwarp ? min(stream->peer.credits / 4, CONTROL_RECEIVES) : 0;

	return (uint16_t)(stream->send_limit - stream->sent) > reserve && !stream->must_hear_first;
}

static bool can_send_control(const struct stream *stream)
{
	return stream->link.free_slots && !stream->must_hear_first && !stream->broken &&
	       stream->said != FAREWELL_DISCONNECT && stream->heard != FAREWELL_DISCONNECT;
}

static struct link_write control_write(const struct stream *stream, uint32_t message)
{
	return (struct link_write){ .address = stream->peer.table.address,
				    .key = stream->peer.table.key,
				    .has_message = true,
				    .message = message,
				    .signalled = true };
}

static bool owes_window(const struct stream *stream)
{
	return stream->bytes_offered - stream->bytes_read <= stream->half_size;
}

/* A message counts as consumed once its receive is posted again: the windows guard its bytes. */
static bool owes_credit(const struct stream *stream)
{
	return (uint16_t)(stream->received - stream->acknowledged) >= stream->queue_size / 2;
}

static void send_credit(struct sock *sock)
{
	struct stream *stream = sock->stream;
	uint16_t limit = stream->received + stream->queue_size;
	struct link_write write = control_write(stream, MESSAGE(MESSAGE_CREDIT, limit));
	struct window window;

	if (owes_window(stream)) {
		unsigned int half = stream->bytes_offered / stream->half_size % 2;

		window = stream_window_for_peer(stream, half_of_ring(stream, half));
		write.address += half * sizeof(window);
		write.payload = &window;
		write.length = sizeof(window);
		stream->bytes_offered += stream->half_size;
	}
	stream->acknowledged = stream->received;
	stream_post(sock, &write);
}

static void send_farewell(struct sock *sock)
{
	struct stream *stream = sock->stream;
	uint32_t value = stream->owed == FAREWELL_SHUTDOWN ? CONTROL_SHUTDOWN : CONTROL_DISCONNECT;
	struct link_write write = control_write(stream, MESSAGE(MESSAGE_CONTROL, value));

	stream->said = stream->owed;
	stream_post(sock, &write);
}

void stream_send_owed(struct sock *sock)
{
	struct stream *stream = sock->stream;

	while ((owes_window(stream) || owes_credit(stream)) && can_send_control(stream))
		send_credit(sock);
	if (unlikely(stream->iomap.unpublished))
		iomap_publish(sock);
	if (unlikely(stream->owed > stream->said) && can_send_control(stream))
		send_farewell(sock);
}

void stream_probe(struct sock *sock)
{
	const struct link *link = &sock->stream->link;

	/* A completion that is still to come tests the peer as well as a probe would. */
	if (can_send_control(sock->stream) &&
	    link->free_slots + link->unsignalled_slots == link->slots)
		stream_post(sock, &(struct link_write){ .signalled = true });
}

void stream_progress(struct sock *sock)
{
	struct stream *stream = sock->stream;
	struct link_news news;
	int count;

	if (sock->state != SOCK_CONNECTED)
		return;
	do {
		count = link_poll(&stream->link, &news);
		for (unsigned int i = 0; i < news.count && !stream->distrusted; i++)
			if (take_message(stream, &news.messages[i]))
				stream_break(sock, -EPROTO);
		if (unlikely(news.error))
			stream_break(sock, news.error);
		if (count > 0)
			sock_wake(sock);
	} while (count == LINK_BATCH);
	stream_send_owed(sock);
}
