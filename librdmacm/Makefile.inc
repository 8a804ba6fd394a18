rdmadir = $(includedir)/rdma
rdma_HEADERS = include/rdma/rdma_cma.h include/rdma/rdma_verbs.h
infiniband_HEADERS += include/infiniband/ib.h

# The convenience libraries that go into librdmacm.
librdmacm_parts =
include librdmacm/rsocket/Makefile.inc

lib_LTLIBRARIES += librdmacm/librdmacm.la
librdmacm_librdmacm_la_SOURCES = \
	librdmacm/address.c \
	librdmacm/addrinfo.c \
	librdmacm/addrinfo.h \
	librdmacm/calls.c \
	librdmacm/calls.h \
	librdmacm/channel.c \
	librdmacm/channel.h \
	librdmacm/connect.c \
	librdmacm/cq.c \
	librdmacm/device.c \
	librdmacm/device.h \
	librdmacm/ece.c \
	librdmacm/endpoint.c \
	librdmacm/event.c \
	librdmacm/explain.c \
	librdmacm/explain.h \
	librdmacm/id.c \
	librdmacm/id.h \
	librdmacm/lookup.c \
	librdmacm/multicast.c \
	librdmacm/option.c \
	librdmacm/qp.c \
	librdmacm/srq.c \
	librdmacm/sync.c \
	librdmacm/transition.c \
	librdmacm/user_event.c
librdmacm_librdmacm_la_LIBADD = $(librdmacm_parts) libibverbs/libibverbs.la
EXTRA_librdmacm_librdmacm_la_DEPENDENCIES = librdmacm/librdmacm.map

# Never unloaded: its fork handlers and threads outlast a dlclose(). It needs the libibverbs that
# is beside it, and no other.
librdmacm_librdmacm_la_LDFLAGS = -version-number 1:5:0 -Wl,-z,nodelete \
	-Wl,--enable-new-dtags -Wl,-rpath,'$$ORIGIN' \
	-Wl,--version-script=$(top_srcdir)/librdmacm/librdmacm.map

pkgconfig_DATA += librdmacm/librdmacm.pc
EXTRA_DIST += librdmacm/librdmacm.map

include librdmacm/preload/Makefile.inc
