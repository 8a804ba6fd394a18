/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A connected stream: flow control and the receive ring, on top of a link.
 *
 * Two things hold a sender back. Windows, each half of the peer's ring, protect unread bytes; one
 * comes back when the application has read it. Credits protect the peer's receive queue.
 */
#ifndef LIBRDMACM_RSOCKET_STREAM_H
#define LIBRDMACM_RSOCKET_STREAM_H

#include "librdmacm/rsocket/iomap.h"
#include "librdmacm/rsocket/link.h"
#include "librdmacm/rsocket/wait.h"

/* In the order in which an end can say them. */
enum farewell {
	FAREWELL_NONE,
	FAREWELL_SHUTDOWN,
	FAREWELL_DISCONNECT
};

struct stream {
	struct link link;
	struct hello peer;
	struct region exposed; /* what the peer writes: @table, then @ring */
	struct window_table *table;
	struct iomap iomap;

	struct window windows[TABLE_WINDOWS]; /* what is left of each; checked copies of @table's */
	unsigned int current_window, expected_window;
	uint16_t sent, send_limit; /* messages that take credit; both wrap */

	uint8_t *ring;
	uint32_t half_size;
	uint64_t bytes_read, bytes_arrived, bytes_offered; /* since the start, in this order */
	uint16_t queue_size, received, acknowledged;

	enum farewell owed, said, heard;
	bool broken;	 /* the queue pair carries nothing more */
	bool distrusted; /* the peer broke the protocol, so the rest of its messages are ignored */
	uint64_t next_probe; /* keep-alive */

	/*
	 * iWARP's passive side: bytes on the heels of the MPA reply make the other end fail, so it
	 * lets that end speak first. Not for ever: that one may be idle, and Soft-iWARP overlooks
	 * a first message that comes very early until a second one follows.
	 */
	bool must_hear_first;
	uint64_t silent_until;
};

/* Builds sock->stream on the id's device, and the hello that describes it. */
int stream_create(struct sock *sock, uint8_t hello[HELLO_SIZE]);
void stream_destroy(struct sock *sock);
void stream_meet_peer(struct stream *stream, const struct hello *peer);

void stream_progress(struct sock *sock);
/* Sends the windows, credits, I/O map entries and farewell that are due and have a slot. */
void stream_send_owed(struct sock *sock);
/* A failure ends the connection, and gives false. */
bool stream_post(struct sock *sock, const struct link_write *write);
/* Ends the connection. @error, with this thread's reason, is reported unless it ended in order. */
void stream_break(struct sock *sock, int error);
void stream_probe(struct sock *sock);

bool stream_has_credit(const struct stream *stream);
short stream_events(const struct sock *sock);

/* Waits for the connection and then for @ready. Fails if nothing can be sent any more. */
int stream_await_sending(struct sock *sock, sock_condition *ready, uint64_t deadline);
ssize_t stream_send(struct sock *sock, struct cursor *data, const struct msghdr *message,
		    int flags);
ssize_t stream_receive(struct sock *sock, struct cursor *room, struct msghdr *message, int flags);

/* Sending has been shut down, or cannot go on. */
static inline bool stream_sending_ended(const struct sock *sock)
{
	return sock->write_shut || sock->stream->broken ||
	       sock->stream->heard == FAREWELL_DISCONNECT;
}

/* A window as it must lie in the peer's table. */
static inline struct window stream_window_for_peer(const struct stream *stream, struct window ours)
{
	return stream->peer.swapped ? wire_swap_window(ours) : ours;
}

#endif
