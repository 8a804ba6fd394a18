/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The calls that streams and datagrams share: creation, names, and the forms of send and recv. */
#include "librdmacm/rsocket/datagram.h"

/* As in the kernel, a flag that means nothing to a call is ignored. These would mean something. */
#define UNSUPPORTED_FLAGS (MSG_OOB | MSG_ERRQUEUE | MSG_FASTOPEN)

static int check_kind(int family, int type, int protocol)
{
	if (family != AF_INET && family != AF_INET6)
		return refuse(EAFNOSUPPORT, "the family is %d; use AF_INET or AF_INET6", family);
	if (type != SOCK_STREAM && type != SOCK_DGRAM)
		return refuse(ESOCKTNOSUPPORT, "the type is %d; use SOCK_STREAM or SOCK_DGRAM",
			      type);
	if (protocol && protocol != (type == SOCK_STREAM ? IPPROTO_TCP : IPPROTO_UDP))
		return refuse(EPROTONOSUPPORT, "protocol %d does not go with type %d", protocol,
			      type);
	return 0;
}

int rsocket(int family, int type, int protocol)
{
	struct sock *sock;
	int ret = check_kind(family, type & ~(SOCK_CLOEXEC | SOCK_NONBLOCK), protocol);

	if (!ret)
		ret = sock_create(family, type & ~SOCK_CLOEXEC, &sock);
	if (ret)
		return as_minus_one(ret);
	ret = sock_is_stream(sock) ? 0 : datagram_init(sock);
	if (!ret)
		return (int)sock_leave(sock, sock->fd);
	sock_destroy(sock);
	return as_minus_one(ret);
}

int rbind(int fd, const struct sockaddr *address, socklen_t length)
{
	union ip_address local;
	struct sock *sock;
	int ret = sock_enter(fd, &sock);

	if (ret)
		return as_minus_one(ret);
	ret = ip_import(&local, sock->family, address, length);
	return (int)sock_leave(sock, ret ? ret : sock->ops->bind(sock, &local));
}

int rconnect(int fd, const struct sockaddr *address, socklen_t length)
{
	struct sock *sock;
	int ret = sock_enter(fd, &sock);

	return (int)(ret ? as_minus_one(ret) :
			   sock_leave(sock, sock->ops->connect(sock, address, length)));
}

int rgetsockname(int fd, struct sockaddr *address, socklen_t *length)
{
	struct sock *sock;
	int ret = sock_enter(fd, &sock);

	if (ret)
		return as_minus_one(ret);
	return (int)sock_leave(sock, ip_export(&sock->local, sock->family, address, length));
}

int rgetpeername(int fd, struct sockaddr *address, socklen_t *length)
{
	struct sock *sock;
	int ret = sock_enter(fd, &sock);

	if (ret)
		return as_minus_one(ret);
	if (sock->state != SOCK_CONNECTED)
		return (int)sock_leave(sock, refuse(ENOTCONN, "the socket has no peer"));
	return (int)sock_leave(sock, ip_export(&sock->peer, sock->family, address, length));
}

static int check_message(struct cursor *cursor, const struct msghdr *message, int flags)
{
	if (!message)
		return refuse(EFAULT, "the message is NULL");
	if (flags & UNSUPPORTED_FLAGS)
		return refuse(EOPNOTSUPP, "rsockets do not have the flags %#x",
			      flags & UNSUPPORTED_FLAGS);
	return cursor_init(cursor, message->msg_iov, message->msg_iovlen);
}

ssize_t rsendmsg(int fd, const struct msghdr *message, int flags)
{
	struct cursor data;
	struct sock *sock;
	int ret = check_message(&data, message, flags);

	if (!ret && message->msg_control && message->msg_controllen)
		ret = refuse(EOPNOTSUPP, "rsockets carry no ancillary data");
	if (!ret)
		ret = sock_enter(fd, &sock);
	return ret ? as_minus_one(ret) :
		     sock_leave(sock, sock->ops->send(sock, &data, message, flags));
}

ssize_t rsendto(int fd, const void *buffer, size_t size, int flags, const struct sockaddr *to,
		socklen_t to_length)
{
	struct iovec part = { (void *)buffer, size };
	struct msghdr message = {
		.msg_name = (void *)to, .msg_namelen = to_length, .msg_iov = &part, .msg_iovlen = 1
	};

	return rsendmsg(fd, &message, flags);
}

ssize_t rsend(int fd, const void *buffer, size_t size, int flags)
{
	return rsendto(fd, buffer, size, flags, NULL, 0);
}

ssize_t rwrite(int fd, const void *buffer, size_t size)
{
	return rsend(fd, buffer, size, 0);
}

ssize_t rwritev(int fd, const struct iovec *vector, int count)
{
	return rsendmsg(fd, &(struct msghdr){ .msg_iov = (void *)vector, .msg_iovlen = count }, 0);
}

ssize_t rrecvmsg(int fd, struct msghdr *message, int flags)
{
	struct cursor room;
	struct sock *sock;
	int ret = check_message(&room, message, flags);

	if (!ret)
		ret = sock_enter(fd, &sock);
	if (ret)
		return as_minus_one(ret);
	message->msg_flags = 0;
	message->msg_controllen = 0;
	return sock_leave(sock, sock->ops->receive(sock, &room, message, flags));
}

ssize_t rrecvfrom(int fd, void *buffer, size_t size, int flags, struct sockaddr *from,
		  socklen_t *from_length)
{
	struct iovec part = { buffer, size };
	struct msghdr message = { .msg_name = from, .msg_iov = &part, .msg_iovlen = 1 };
	ssize_t received;

	if (from && !from_length)
		return as_minus_one(refuse(EFAULT, "the address's length is NULL"));
	message.msg_namelen = from ? *from_length : 0;
	received = rrecvmsg(fd, &message, flags);
	if (from && received >= 0)
		*from_length = message.msg_namelen;
	return received;
}

ssize_t rrecv(int fd, void *buffer, size_t size, int flags)
{
	return rrecvfrom(fd, buffer, size, flags, NULL, NULL);
}

ssize_t rread(int fd, void *buffer, size_t size)
{
	return rrecv(fd, buffer, size, 0);
}

ssize_t rreadv(int fd, const struct iovec *vector, int count)
{
	return rrecvmsg(fd, &(struct msghdr){ .msg_iov = (void *)vector, .msg_iovlen = count }, 0);
}
