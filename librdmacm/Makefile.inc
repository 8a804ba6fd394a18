rdmadir = $(includedir)/rdma
rdma_HEADERS = include/rdma/rdma_cma.h include/rdma/rdma_verbs.h
infiniband_HEADERS += include/infiniband/ib.h

# The convenience libraries that go into librdmacm.
librdmacm_parts =
include librdmacm/rsocket/Makefile.inc

pkgconfig_DATA += librdmacm/librdmacm.pc
EXTRA_DIST += librdmacm/librdmacm.map
