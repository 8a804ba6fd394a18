/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Sending and receiving on a stream, and when each would not block. */
#include "librdmacm/rsocket/stream.h"

static size_t unread(const struct stream *stream)
{
	return stream->bytes_arrived - stream->bytes_read;
}

static bool receiving_ended(const struct sock *sock)
{
	return sock->read_shut || sock->stream->heard || sock->stream->broken;
}

/* The most that one data message can carry now. */
static uint32_t send_room(const struct stream *stream)
{
	uint32_t window = stream->windows[stream->current_window].length;
	uint32_t staging = link_room(&stream->link);

	/* The peer must learn of a mapping before any data that might speak of it. */
	if (!stream_has_credit(stream) || stream->iomap.unpublished)
		return 0;
	return min(min(window, staging), MAX_DATA_MESSAGE);
}

static int connected_events(const struct sock *sock)
{
	const struct stream *stream = sock->stream;
	int events = unread(stream) ? POLLIN : 0;

	if (receiving_ended(sock))
		events |= POLLIN | POLLRDHUP;
	if (send_room(stream) || stream_sending_ended(sock))
		events |= POLLOUT;
	/* As with TCP, an orderly close by the peer alone is no hang-up. */
	if ((receiving_ended(sock) && sock->write_shut) || (stream->broken && !stream->heard))
		events |= POLLHUP;
	return events;
}

short stream_events(const struct sock *sock)
{
	int error = sock->error ? POLLERR : 0;

	switch (sock->state) {
	case SOCK_CONNECTED:
		return (short)(connected_events(sock) | error);
	case SOCK_LISTENING:
		return list_empty(&sock->acceptable) && !sock->read_shut ? 0 : POLLIN;
	case SOCK_CONNECTING:
		return 0;
	case SOCK_FAILED:
		return (short)(POLLIN | POLLOUT | POLLHUP | error);
	default:
		return POLLOUT | POLLHUP;
	}
}

static int await_connection(struct sock *sock, uint64_t deadline)
{
	int ret = 0;

	if (unlikely(sock->state == SOCK_CONNECTING))
		ret = sock_wait(sock, sock_is_settled, 0, deadline);
	if (ret || likely(sock->state == SOCK_CONNECTED))
		return ret;
	return sock->error ? sock_take_error(sock) : refuse(ENOTCONN, "the socket has no peer");
}

int stream_await_sending(struct sock *sock, sock_condition *ready, uint64_t deadline)
{
	int ret = await_connection(sock, deadline);

	if (!ret)
		ret = sock_wait(sock, ready, 0, deadline);
	if (ret || likely(!stream_sending_ended(sock)))
		return ret;
	if (sock->error)
		return sock_take_error(sock);
	if (sock->write_shut)
		return refuse(EPIPE, "the socket is shut down for sending");
	sock->write_shut = true;
	return refuse(EPIPE, "the connection has ended");
}

static bool can_send(const struct sock *sock, size_t unused)
{
	return send_room(sock->stream) || stream_sending_ended(sock);
}

static size_t send_message(struct sock *sock, struct cursor *data)
{
	struct stream *stream = sock->stream;
	struct window *window = &stream->windows[stream->current_window];
	uint32_t room = send_room(stream);
	uint32_t length = min(data->left, room);
	struct link_write write = { .address = window->address,
				    .key = window->key,
				    .length = length,
				    .data = data,
				    .has_message = true,
				    .message = MESSAGE(MESSAGE_DATA, length) };

	window->address += length;
	window->length -= length;
	if (!window->length)
		stream->current_window ^= 1;
	stream->sent++;
	return stream_post(sock, &write) ? length : 0;
}

static bool always(const struct sock *sock, size_t unused)
{
	return true;
}

ssize_t stream_send(struct sock *sock, struct cursor *data, const struct msghdr *message, int flags)
{
	uint64_t deadline = sock_deadline(sock, flags, &sock->options.send_timeout);
	size_t sent = 0;
	int ret = stream_await_sending(sock, data->left ? can_send : always, deadline);

	if (ret)
		return ret;
	while (data->left) {
		size_t length = send_message(sock, data);

		if (!length)
			return sent ? (ssize_t)sent : stream_await_sending(sock, always, deadline);
		sent += length;
		/* After a part is sent, an error stays for the next call to report. */
		if (data->left &&
		    (sock_wait(sock, can_send, 0, deadline) || stream_sending_ended(sock)))
			break;
	}
	return (ssize_t)sent;
}

static bool can_receive(const struct sock *sock, size_t wanted)
{
	const struct stream *stream = sock->stream;

	/* With every offered byte here, no more can come until some are read. */
	return unread(stream) >= wanted || receiving_ended(sock) ||
	       (unread(stream) && stream->bytes_arrived == stream->bytes_offered);
}

/* Copies unread bytes without consuming them. With MSG_TRUNC it only counts them. */
static size_t copy_out(const struct stream *stream, struct cursor *room, int flags)
{
	size_t ring_size = 2UL * stream->half_size;
	size_t start = stream->bytes_read % ring_size;
	size_t length = min(room->left, unread(stream));
	size_t before_wrap = min(length, ring_size - start);

	if (flags & MSG_TRUNC) {
		room->left -= length;
		return length;
	}
	cursor_scatter(room, stream->ring + start, before_wrap);
	cursor_scatter(room, stream->ring, length - before_wrap);
	return length;
}

ssize_t stream_receive(struct sock *sock, struct cursor *room, struct msghdr *message, int flags)
{
	uint64_t deadline = sock_deadline(sock, flags, &sock->options.receive_timeout);
	bool peek_all = (flags & MSG_PEEK) && (flags & MSG_WAITALL);
	int ret = await_connection(sock, deadline);
	size_t received = 0;

	message->msg_namelen = 0;
	if (ret || !room->left)
		return ret;
	do {
		size_t length;

		ret = sock_wait(sock, can_receive, peek_all ? room->left : 1, deadline);
		length = copy_out(sock->stream, room, flags);
		received += length;
		if (!length || (flags & MSG_PEEK))
			break;
		sock->stream->bytes_read += length;
		stream_send_owed(sock);
	} while (!ret && room->left && (flags & MSG_WAITALL));

	if (received)
		return (ssize_t)received;
	/* A look must not turn a reset into an end of file for the read that follows. */
	if (!ret && sock->error && (flags & MSG_PEEK))
		return refuse(sock->error, "%s", sock->why);
	return ret ? ret : sock_take_error(sock);
}
