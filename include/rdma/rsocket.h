/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Sockets over RDMA. Each call behaves as the system call whose name follows the "r", on a
 * descriptor from rsocket() or raccept(). rpoll() and rselect() take any other descriptor too.
 */
#ifndef RDMA_RSOCKET_H
#define RDMA_RSOCKET_H

#include <errno.h>
#include <infiniband/verbs.h>
#include <poll.h>
#include <rdma/rdma_cma.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/uio.h>

#ifdef __cplusplus
extern "C" {
#endif

int rsocket(int family, int type, int protocol);
int rbind(int fd, const struct sockaddr *address, socklen_t length);
int rlisten(int fd, int backlog);
int raccept(int fd, struct sockaddr *address, socklen_t *length);
int rconnect(int fd, const struct sockaddr *address, socklen_t length);
int rgetsockname(int fd, struct sockaddr *address, socklen_t *length);
int rgetpeername(int fd, struct sockaddr *address, socklen_t *length);
int rshutdown(int fd, int how);
int rclose(int fd);

ssize_t rread(int fd, void *buffer, size_t size);
ssize_t rreadv(int fd, const struct iovec *vector, int count);
ssize_t rrecv(int fd, void *buffer, size_t size, int flags);
ssize_t rrecvfrom(int fd, void *buffer, size_t size, int flags, struct sockaddr *from,
		  socklen_t *from_length);
ssize_t rrecvmsg(int fd, struct msghdr *message, int flags);

/* These never raise SIGPIPE. */
ssize_t rwrite(int fd, const void *buffer, size_t size);
ssize_t rwritev(int fd, const struct iovec *vector, int count);
ssize_t rsend(int fd, const void *buffer, size_t size, int flags);
ssize_t rsendto(int fd, const void *buffer, size_t size, int flags, const struct sockaddr *to,
		socklen_t to_length);
ssize_t rsendmsg(int fd, const struct msghdr *message, int flags);

int rpoll(struct pollfd *entries, nfds_t count, int milliseconds);
int rselect(int count, fd_set *readable, fd_set *writable, fd_set *exceptional,
	    struct timeval *timeout);

/* As epoll_create1() and the rest, without EPOLLET for rsockets. rclose() frees the set. */
int repoll_create(int flags);
int repoll_ctl(int set_fd, int operation, int fd, struct epoll_event *event);
int repoll_wait(int set_fd, struct epoll_event *events, int room, int milliseconds);

/* The level of the options below. Set them before connecting, or on the listener. */
#define SOL_RDMA 0x10000

enum {
	RDMA_SQSIZE,	/* int: depth of the send queue */
	RDMA_RQSIZE,	/* int: depth of the receive queue */
	RDMA_INLINE,	/* int: bytes that a work request carries in itself */
	RDMA_IOMAPSIZE, /* int: how many buffers the peer may riomap() */
	RDMA_ROUTE	/* struct ibv_path_data[]: the path, instead of resolving one */
};

int rsetsockopt(int fd, int level, int name, const void *value, socklen_t length);
int rgetsockopt(int fd, int level, int name, void *value, socklen_t *length);
int rfcntl(int fd, int command, ...);

/*
 * With PROT_WRITE, lets the peer riowrite() into @buffer, which it knows by @offset. An offset of
 * -1 picks one. Returns the offset, or -1. The peer has the mapping before any data sent later.
 */
off_t riomap(int fd, void *buffer, size_t size, int protection, int flags, off_t offset);
int riounmap(int fd, void *buffer, size_t size);

/* Writes into the peer's mapped memory without telling it. Fails with (size_t)-1. */
size_t riowrite(int fd, const void *buffer, size_t size, off_t offset, int flags);

#ifdef __cplusplus
}
#endif

#endif
