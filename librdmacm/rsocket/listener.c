/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* rlisten() and raccept(). Connections are made as requests arrive, and wait to be accepted. */
#include "librdmacm/rsocket/connection.h"
#include "librdmacm/rsocket/service.h"
#include "librdmacm/rsocket/stream.h"

/* A refused RDMA request is not repeated as a dropped SYN is, so a burst needs more room. */
#define MIN_BACKLOG 128

static int start_listening(struct sock *sock, int backlog)
{
	int ret = 0;

	if (sock->state == SOCK_FAILED && sock->error)
		return sock_take_error(sock);
	if (sock->state != SOCK_IDLE && sock->state != SOCK_LISTENING)
		return refuse(EINVAL,
			      "the socket has been used to connect, or has lost its device");
	sock->backlog = backlog < 0 ? SOMAXCONN : min(max(backlog, MIN_BACKLOG), SOMAXCONN);
	sock->read_shut = false;
	if (sock->state == SOCK_LISTENING)
		return 0;
	if (!sock->id)
		ret = connection_bind(sock, &sock->local);
	if (ret)
		return ret;
	if (rdma_listen(sock->id, (int)sock->backlog))
		return rdma_call_failed("rdma_listen", errno);
	sock->state = SOCK_LISTENING;
	return 0;
}

int rlisten(int fd, int backlog)
{
	struct sock *sock;
	int ret = sock_enter(fd, &sock);

	if (ret)
		return as_minus_one(ret);
	if (!sock_is_stream(sock))
		return (int)sock_leave(sock, refuse(EOPNOTSUPP, "a datagram socket cannot listen"));
	service_lock_for(sock);
	ret = start_listening(sock, backlog);
	service_unlock();
	return (int)sock_leave(sock, ret);
}

static int reply(struct sock *child, const struct hello *peer, const struct rdma_conn_param *asked)
{
	struct rdma_conn_param parameters;
	uint8_t hello[HELLO_SIZE];
	int ret = stream_create(child, hello);

	if (ret)
		return ret;
	stream_meet_peer(child->stream, peer);
	connection_note_addresses(child);
	parameters = connection_parameters(child, hello);
	parameters.initiator_depth = min(parameters.initiator_depth, asked->initiator_depth);
	return rdma_accept(child->id, &parameters) ? rdma_call_failed("rdma_accept", errno) : 0;
}

static bool has_room(const struct sock *listener)
{
	return listener->open && listener->state == SOCK_LISTENING && !listener->read_shut &&
	       listener->children < listener->backlog;
}

/* Returns whether the request was accepted. */
static bool admit(struct sock *listener, const struct rdma_cm_event *event, struct leftovers *left)
{
	const struct rdma_conn_param *asked = &event->param.conn;
	struct sock *child;
	struct hello peer;

	if (!has_room(listener) ||
	    wire_get_hello(&peer, asked->private_data, asked->private_data_len) ||
	    sock_create(listener->family, SOCK_STREAM, &child)) {
		left->id = event->id;
		return false;
	}
	child->id = event->id;
	child->id->context = child;
	child->options = listener->options;
	child->listener = listener;
	if (reply(child, &peer, asked)) {
		child->state = SOCK_FAILED;
		left->sock = child;
	} else {
		child->state = SOCK_CONNECTING;
		list_append(&listener->handshaking, &child->sibling);
		listener->children++;
	}
	sock_leave(child, 0);
	return !left->sock;
}

void listener_handle_request(const struct rdma_cm_event *event, struct leftovers *left)
{
	struct sock *listener = event->listen_id->context;

	pthread_mutex_lock(&listener->lock);
	if (!admit(listener, event, left))
		rdma_reject(event->id, NULL, 0);
	pthread_mutex_unlock(&listener->lock);
}

void listener_settle(struct sock *listener, struct sock *child, bool connected,
		     struct leftovers *left)
{
	pthread_mutex_lock(&listener->lock);
	/* Once it is closed, the lists belong to listener_discard_all(). */
	if (listener->open) {
		list_remove(&child->sibling);
		if (connected) {
			list_append(&listener->acceptable, &child->sibling);
			sock_wake(listener);
		} else {
			listener->children--;
			left->sock = child;
		}
	}
	pthread_mutex_unlock(&listener->lock);
}

void listener_discard(struct sock *child)
{
	if (sock_try_enter(child->fd))
		sock_destroy(child);
}

void listener_discard_all(struct sock *listener)
{
	list_splice(&listener->acceptable, &listener->handshaking);
	list_for_each_safe(struct sock, child, &listener->acceptable, sibling)
		listener_discard(child);
}

static int check_listening(struct sock *sock)
{
	if (!sock_is_stream(sock))
		return refuse(EOPNOTSUPP, "a datagram socket cannot accept");
	if (sock->state == SOCK_FAILED && sock->error)
		return sock_take_error(sock);
	if (sock->state != SOCK_LISTENING)
		return refuse(EINVAL, "the socket is not listening");
	return sock->read_shut ? refuse(EINVAL, "the listener was shut down") : 0;
}

static int accept_child(struct sock *sock, struct sockaddr *address, socklen_t *length)
{
	struct sock *child;
	int ret = check_listening(sock);

	if (!ret)
		ret = sock_wait(sock, sock_has_events, POLLIN,
				sock_deadline(sock, 0, &sock->options.receive_timeout));
	if (!ret)
		ret = check_listening(sock);
	if (ret)
		return ret;
	child = list_first(&sock->acceptable, struct sock, sibling);
	ret = address ? ip_export(&child->peer, sock->family, address, length) : 0;
	if (ret)
		return ret;
	list_remove(&child->sibling);
	sock->children--;
	return child->fd;
}

int raccept(int fd, struct sockaddr *address, socklen_t *length)
{
	struct sock *sock;
	int ret = sock_enter(fd, &sock);

	return (int)(ret ? as_minus_one(ret) :
			   sock_leave(sock, accept_child(sock, address, length)));
}
