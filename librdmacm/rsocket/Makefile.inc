rdma_HEADERS += include/rdma/rsocket.h

noinst_LTLIBRARIES += librdmacm/rsocket/librsocket.la
librdmacm_parts += librdmacm/rsocket/librsocket.la

# A cancelled thread then unwinds through its clean-up handlers, with no setjmp() in each wait.
librdmacm_rsocket_librsocket_la_CFLAGS = $(AM_CFLAGS) -fexceptions
librdmacm_rsocket_librsocket_la_SOURCES = \
	librdmacm/rsocket/calls.c \
	librdmacm/rsocket/close.c \
	librdmacm/rsocket/connection.c \
	librdmacm/rsocket/connection.h \
	librdmacm/rsocket/cursor.h \
	librdmacm/rsocket/datagram.c \
	librdmacm/rsocket/datagram.h \
	librdmacm/rsocket/epoll.c \
	librdmacm/rsocket/epoll.h \
	librdmacm/rsocket/fdset.c \
	librdmacm/rsocket/fdset.h \
	librdmacm/rsocket/iomap.c \
	librdmacm/rsocket/iomap.h \
	librdmacm/rsocket/link.c \
	librdmacm/rsocket/link.h \
	librdmacm/rsocket/listener.c \
	librdmacm/rsocket/options.c \
	librdmacm/rsocket/options.h \
	librdmacm/rsocket/poll.c \
	librdmacm/rsocket/resources.c \
	librdmacm/rsocket/resources.h \
	librdmacm/rsocket/service.c \
	librdmacm/rsocket/service.h \
	librdmacm/rsocket/sockaddr.c \
	librdmacm/rsocket/sockaddr.h \
	librdmacm/rsocket/socket.c \
	librdmacm/rsocket/socket.h \
	librdmacm/rsocket/stream.c \
	librdmacm/rsocket/stream.h \
	librdmacm/rsocket/transfer.c \
	librdmacm/rsocket/ud_peer.c \
	librdmacm/rsocket/ud_port.c \
	librdmacm/rsocket/wait.c \
	librdmacm/rsocket/wait.h \
	librdmacm/rsocket/wire.c \
	librdmacm/rsocket/wire.h
