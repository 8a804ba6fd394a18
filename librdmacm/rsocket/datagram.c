/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A datagram socket's calls, and its traffic by UDP. */
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "librdmacm/rsocket/datagram.h"
#include "librdmacm/rsocket/wait.h"

/* What fits into UDP over IPv4 behind either header. */
#define MAX_DATAGRAM (65507 - MAX_UDP_HEADER)
#define UDP_BATCH 32

struct datagram {
	struct list_node node;
	union ip_address source;
	size_t size;
	uint8_t data[];
};

int datagram_init(struct sock *sock)
{
	struct datagrams *datagrams = malloc(sizeof(*datagrams));
	struct epoll_event readable = { .events = EPOLLIN };

	if (!datagrams)
		return refuse(ENOMEM, "no memory for a datagram socket");
	memset(datagrams, 0, offsetof(struct datagrams, udp_buffer));
	list_init(&datagrams->ports);
	list_init(&datagrams->peers);
	list_init(&datagrams->queue);
	sock->datagrams = datagrams;
	datagrams->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (datagrams->epoll < 0 || epoll_ctl(datagrams->epoll, EPOLL_CTL_ADD, sock->fd, &readable))
		return sock_call_failed("epoll");
	return 0;
}

static void datagram_destroy(struct sock *sock)
{
	struct datagrams *datagrams = sock->datagrams;

	if (!datagrams)
		return;
	list_for_each(struct ud_port, port, &datagrams->ports, node)
		ud_port_flush(port);
	ud_peer_forget_all(datagrams);
	list_for_each_safe(struct ud_port, port, &datagrams->ports, node)
		ud_port_destroy(port);
	list_for_each_safe(struct datagram, datagram, &datagrams->queue, node)
		free(datagram);
	if (datagrams->epoll >= 0)
		close(datagrams->epoll);
	free(datagrams);
}

static int note_local_address(struct sock *sock)
{
	union ip_address local = { 0 };
	socklen_t length = sizeof(local);

	if (getsockname(sock->fd, &local.any, &length))
		return sock_call_failed("getsockname");
	ip_copy(&sock->local, &local.any);
	return 0;
}

static int datagram_bind(struct sock *sock, const union ip_address *address)
{
	union ip_address local;
	socklen_t length = sizeof(local);

	ip_export(address, sock->family, &local.any, &length);
	return bind(sock->fd, &local.any, length) ? sock_call_failed("bind") :
						    note_local_address(sock);
}

/* Our headers carry the port, so it is needed before the kernel would choose one. */
static int bind_if_unbound(struct sock *sock)
{
	return sock->local.v4.sin_port ? 0 : datagram_bind(sock, &sock->local);
}

static int datagram_connect(struct sock *sock, const struct sockaddr *address, socklen_t length)
{
	bool dissolve = address && length >= sizeof(sa_family_t) && address->sa_family == AF_UNSPEC;
	union ip_address peer = { 0 };
	socklen_t peer_length = sizeof(peer);
	int ret = dissolve ? 0 : ip_import(&peer, sock->family, address, length);

	if (ret)
		return ret;
	if (connect(sock->fd, address, length))
		return sock_call_failed("connect");
	/* The kernel knows what a wildcard stands for. */
	if (!dissolve && !getpeername(sock->fd, &peer.any, &peer_length))
		ip_copy(&sock->peer, &peer.any);
	sock->state = dissolve ? SOCK_IDLE : SOCK_CONNECTED;
	/* Our address may have changed, and with it the port that serves each peer. */
	list_for_each(struct ud_port, port, &sock->datagrams->ports, node)
		ud_port_flush(port);
	ud_peer_forget_all(sock->datagrams);
	return note_local_address(sock);
}

void datagram_deliver(struct sock *sock, const union ip_address *source, const void *data,
		      size_t size)
{
	struct datagram *datagram;

	if (sock->state == SOCK_CONNECTED && ip_compare(source, &sock->peer))
		return;
	datagram = malloc(sizeof(*datagram) + size);
	if (!datagram)
		return;
	datagram->source = *source;
	datagram->size = size;
	memcpy(datagram->data, data, size);
	list_append(&sock->datagrams->queue, &datagram->node);
	sock->datagrams->queued_bytes += sizeof(*datagram) + size;
	sock_wake(sock);
}

/* Beyond this, arrivals wait in the kernel and in the receive queues. */
static bool has_room(const struct sock *sock)
{
	return sock->datagrams->queued_bytes < (size_t)sock->options.receive_buffer;
}

static size_t put_udp_header(uint8_t *bytes, const struct ud_peer *peer, bool has_data)
{
	struct udp_header header = { has_data, ud_port_qpn(peer->port) };

	return wire_put_udp(bytes, &header, &peer->port->address);
}

static void take_udp(struct sock *sock, const union ip_address *source, size_t size)
{
	const uint8_t *bytes = sock->datagrams->udp_buffer;
	uint8_t answer[MAX_UDP_HEADER];
	struct udp_header header;
	size_t header_size = wire_get_udp(&header, bytes, size);
	struct ud_peer *peer;

	if (!header_size)
		return;
	if (header.has_data)
		datagram_deliver(sock, source, bytes + header_size, size - header_size);
	if (!header.qpn || ud_peer_get(sock, source, &peer))
		return;
	peer->qpn = header.qpn;
	peer->confirmed = clock_ns();
	if (header.has_data && peer->port->id)
		sendto(sock->fd, answer, put_udp_header(answer, peer, false), MSG_DONTWAIT,
		       &source->any, ip_length(source));
}

static void receive_udp(struct sock *sock)
{
	for (int i = 0; i < UDP_BATCH && has_room(sock); i++) {
		union ip_address from = { 0 }, source;
		socklen_t length = sizeof(from);
		ssize_t size = recvfrom(sock->fd, sock->datagrams->udp_buffer,
					sizeof(sock->datagrams->udp_buffer), MSG_DONTWAIT,
					&from.any, &length);

		if (size < 0) {
			if (errno != EAGAIN)
				sock_set_error(sock, sock_call_failed("recvfrom"));
			return;
		}
		ip_copy(&source, &from.any);
		take_udp(sock, &source, size);
	}
}

static void datagram_progress(struct sock *sock)
{
	receive_udp(sock);
	list_for_each(struct ud_port, port, &sock->datagrams->ports, node)
		while (port->id && has_room(sock) && ud_port_receive(sock, port))
			;
}

static short datagram_events(const struct sock *sock)
{
	bool readable = !list_empty(&sock->datagrams->queue) || sock->read_shut;

	return (short)(POLLOUT | (readable ? POLLIN : 0) | (sock->error ? POLLERR : 0));
}

static int datagram_arm(struct sock *sock)
{
	list_for_each(struct ud_port, port, &sock->datagrams->ports, node)
		if (port->id)
			alarm_cq_arm(&port->alarm);
	return has_room(sock) ? sock->datagrams->epoll : -1;
}

static void datagram_disarm(struct sock *sock)
{
	list_for_each(struct ud_port, port, &sock->datagrams->ports, node)
		ud_port_disarm(sock, port);
}

static int send_udp(struct sock *sock, const struct ud_peer *peer, struct cursor *data, int flags)
{
	union ip_address to = peer->address;
	uint8_t *bytes = malloc(MAX_UDP_HEADER + data->left);
	size_t header_size, size = data->left;
	int ret = 0;

	if (!bytes)
		return refuse(ENOMEM, "no memory for a datagram of %zu bytes", size);
	header_size = put_udp_header(bytes, peer, true);
	cursor_gather(data, bytes + header_size, size);
	/* The kernel applies O_NONBLOCK and SO_SNDTIMEO, and may block. */
	pthread_mutex_unlock(&sock->lock);
	if (sendto(sock->fd, bytes, header_size + size, flags & MSG_DONTWAIT, &to.any,
		   ip_length(&to)) < 0)
		ret = sock_call_failed("sendto");
	pthread_mutex_lock(&sock->lock);
	free(bytes);
	return ret;
}

static int find_destination(struct sock *sock, const struct msghdr *message, union ip_address *to)
{
	if (message->msg_name)
		return ip_import(to, sock->family, message->msg_name, message->msg_namelen);
	*to = sock->peer;
	return sock->state == SOCK_CONNECTED ? 0 : refuse(EDESTADDRREQ, "the socket has no peer");
}

static ssize_t datagram_send(struct sock *sock, struct cursor *data, const struct msghdr *message,
			     int flags)
{
	ssize_t size = (ssize_t)data->left;
	struct ud_peer *peer;
	union ip_address to;
	int ret;

	if (size > MAX_DATAGRAM)
		return refuse(EMSGSIZE, "the datagram has %zd bytes; the limit is %d", size,
			      MAX_DATAGRAM);
	if (sock->write_shut)
		return refuse(EPIPE, "the socket is shut down for sending");
	ret = find_destination(sock, message, &to);
	if (!ret)
		ret = bind_if_unbound(sock);
	if (ret)
		return ret;
	peer = ud_peer_find(sock->datagrams, &to);
	/* Its answer may be waiting. */
	if (peer && !ud_peer_is_reachable(peer))
		receive_udp(sock);
	if (sock->error)
		return sock_take_error(sock);
	ret = ud_peer_get(sock, &to, &peer);
	if (ret)
		return ret;
	if (ud_peer_is_reachable(peer) && ud_port_send(peer->port, peer, *data))
		return size;
	ret = send_udp(sock, peer, data, flags);
	return ret ? ret : size;
}

static ssize_t datagram_receive(struct sock *sock, struct cursor *room, struct msghdr *message,
				int flags)
{
	struct datagram *datagram;
	size_t size, copied;
	int ret = 0;

	if (list_empty(&sock->datagrams->queue))
		ret = sock_wait(sock, sock_has_events, POLLIN | POLLERR,
				sock_deadline(sock, flags, &sock->options.receive_timeout));
	if (ret || list_empty(&sock->datagrams->queue))
		return ret ? ret : sock_take_error(sock);
	datagram = list_first(&sock->datagrams->queue, struct datagram, node);
	size = datagram->size;
	copied = min(size, room->left);
	cursor_scatter(room, datagram->data, copied);
	if (copied < size)
		message->msg_flags |= MSG_TRUNC;
	if (message->msg_name)
		ip_export(&datagram->source, sock->family, message->msg_name,
			  &message->msg_namelen);
	if (!(flags & MSG_PEEK)) {
		/* Those who sleep without the kernel's descriptor can have it again. */
		if (!has_room(sock))
			sock_wake(sock);
		sock->datagrams->queued_bytes -= sizeof(*datagram) + size;
		list_remove(&datagram->node);
		free(datagram);
	}
	return (ssize_t)(flags & MSG_TRUNC ? size : copied);
}

const struct sock_ops datagram_ops = {
	.progress = datagram_progress,
	.events = datagram_events,
	.arm = datagram_arm,
	.disarm = datagram_disarm,
	.bind = datagram_bind,
	.connect = datagram_connect,
	.send = datagram_send,
	.receive = datagram_receive,
	.destroy = datagram_destroy,
};
