noinst_LTLIBRARIES += examples/libcm.la examples/libcommon.la examples/libpingpong.la

examples_libcm_la_SOURCES = \
	examples/cm/address.c \
	examples/cm/address.h \
	examples/cm/event.c \
	examples/cm/event.h \
	examples/cm/greeting.c \
	examples/cm/greeting.h \
	examples/cm/link.c \
	examples/cm/link.h \
	examples/cm/team.c \
	examples/cm/team.h \
	examples/cm/transfer.c
examples_libcommon_la_SOURCES = \
	examples/choices.c \
	examples/choices.h \
	examples/common.c \
	examples/common.h
examples_libpingpong_la_SOURCES = \
	examples/pingpong/address.c \
	examples/pingpong/address.h \
	examples/pingpong/bounce.c \
	examples/pingpong/buffer.c \
	examples/pingpong/cq.c \
	examples/pingpong/endpoint.c \
	examples/pingpong/exchange.c \
	examples/pingpong/message.c \
	examples/pingpong/options.c \
	examples/pingpong/pingpong.h \
	examples/pingpong/qp.c \
	examples/pingpong/tcp.c

example_libraries = examples/libcommon.la libibverbs/libibverbs.la
cm_example_libraries = examples/libcm.la librdmacm/librdmacm.la $(example_libraries)
pingpong_libraries = examples/libpingpong.la $(example_libraries)

bin_PROGRAMS += examples/ibv_devinfo
examples_ibv_devinfo_SOURCES = \
	examples/devinfo/device.c \
	examples/devinfo/devinfo.h \
	examples/devinfo/extended.c \
	examples/devinfo/format.c \
	examples/devinfo/main.c \
	examples/devinfo/port.c
examples_ibv_devinfo_LDADD = $(example_libraries)
examples_ibv_devinfo_LDFLAGS = $(PROGRAM_LINK_FLAGS)

bin_PROGRAMS += examples/ibv_devices
examples_ibv_devices_SOURCES = examples/devices.c
examples_ibv_devices_LDADD = $(example_libraries)
examples_ibv_devices_LDFLAGS = $(PROGRAM_LINK_FLAGS)

bin_PROGRAMS += examples/ibv_asyncwatch
examples_ibv_asyncwatch_SOURCES = examples/asyncwatch.c
examples_ibv_asyncwatch_LDADD = $(example_libraries)
examples_ibv_asyncwatch_LDFLAGS = $(PROGRAM_LINK_FLAGS)

bin_PROGRAMS += examples/rping
examples_rping_LDADD = $(cm_example_libraries)
examples_rping_LDFLAGS = $(PROGRAM_LINK_FLAGS)

bin_PROGRAMS += examples/rdma_client
examples_rdma_client_LDADD = $(cm_example_libraries)
examples_rdma_client_LDFLAGS = $(PROGRAM_LINK_FLAGS)

bin_PROGRAMS += examples/rdma_server
examples_rdma_server_LDADD = $(cm_example_libraries)
examples_rdma_server_LDFLAGS = $(PROGRAM_LINK_FLAGS)

bin_PROGRAMS += examples/rdma_xclient
examples_rdma_xclient_LDADD = $(cm_example_libraries)
examples_rdma_xclient_LDFLAGS = $(PROGRAM_LINK_FLAGS)

bin_PROGRAMS += examples/rdma_xserver
examples_rdma_xserver_LDADD = $(cm_example_libraries)
examples_rdma_xserver_LDFLAGS = $(PROGRAM_LINK_FLAGS)

bin_PROGRAMS += examples/ucmatose
examples_ucmatose_LDADD = $(cm_example_libraries)
examples_ucmatose_LDFLAGS = $(PROGRAM_LINK_FLAGS)

bin_PROGRAMS += examples/udaddy
examples_udaddy_LDADD = $(cm_example_libraries)
examples_udaddy_LDFLAGS = $(PROGRAM_LINK_FLAGS)

bin_PROGRAMS += examples/mckey
examples_mckey_LDADD = $(cm_example_libraries)
examples_mckey_LDFLAGS = $(PROGRAM_LINK_FLAGS)

bin_PROGRAMS += examples/cmtime
examples_cmtime_LDADD = $(cm_example_libraries)
examples_cmtime_LDFLAGS = $(PROGRAM_LINK_FLAGS)

bin_PROGRAMS += examples/ibv_rc_pingpong
examples_ibv_rc_pingpong_SOURCES = examples/rc_pingpong.c
examples_ibv_rc_pingpong_LDADD = $(pingpong_libraries)
examples_ibv_rc_pingpong_LDFLAGS = $(PROGRAM_LINK_FLAGS)

bin_PROGRAMS += examples/ibv_uc_pingpong
examples_ibv_uc_pingpong_SOURCES = examples/uc_pingpong.c
examples_ibv_uc_pingpong_LDADD = $(pingpong_libraries)
examples_ibv_uc_pingpong_LDFLAGS = $(PROGRAM_LINK_FLAGS)

bin_PROGRAMS += examples/ibv_ud_pingpong
examples_ibv_ud_pingpong_SOURCES = examples/ud_pingpong.c
examples_ibv_ud_pingpong_LDADD = $(pingpong_libraries)
examples_ibv_ud_pingpong_LDFLAGS = $(PROGRAM_LINK_FLAGS)

bin_PROGRAMS += examples/ibv_srq_pingpong
examples_ibv_srq_pingpong_SOURCES = examples/srq_pingpong.c
examples_ibv_srq_pingpong_LDADD = $(pingpong_libraries)
examples_ibv_srq_pingpong_LDFLAGS = $(PROGRAM_LINK_FLAGS)

bin_PROGRAMS += examples/ibv_xsrq_pingpong
examples_ibv_xsrq_pingpong_SOURCES = examples/xsrq_pingpong.c
examples_ibv_xsrq_pingpong_LDADD = $(pingpong_libraries)
examples_ibv_xsrq_pingpong_LDFLAGS = $(PROGRAM_LINK_FLAGS)

bin_PROGRAMS += examples/ibv_shared_pd
examples_ibv_shared_pd_SOURCES = examples/shared_pd.c
examples_ibv_shared_pd_LDADD = $(pingpong_libraries)
examples_ibv_shared_pd_LDFLAGS = $(PROGRAM_LINK_FLAGS)

bin_PROGRAMS += examples/rstream
examples_rstream_SOURCES = \
	examples/stream/main.c \
	examples/stream/options.c \
	examples/stream/rstream.h \
	examples/stream/socket.c
examples_rstream_LDADD = $(example_libraries) librdmacm/librdmacm.la
examples_rstream_LDFLAGS = $(PROGRAM_LINK_FLAGS)
