# Command marshalling, as a convenience library so that its tests can link it to their own backend.
noinst_LTLIBRARIES += libibverbs/cmd/libcmd.la
libibverbs_cmd_libcmd_la_SOURCES = \
	libibverbs/cmd/ah.c \
	libibverbs/cmd/chain.c \
	libibverbs/cmd/chain.h \
	libibverbs/cmd/command.c \
	libibverbs/cmd/command.h \
	libibverbs/cmd/context.c \
	libibverbs/cmd/core.h \
	libibverbs/cmd/counters.c \
	libibverbs/cmd/cq.c \
	libibverbs/cmd/device.c \
	libibverbs/cmd/dialect.c \
	libibverbs/cmd/dialect.h \
	libibverbs/cmd/dm.c \
	libibverbs/cmd/explain.c \
	libibverbs/cmd/explain.h \
	libibverbs/cmd/flow.c \
	libibverbs/cmd/flow_action.c \
	libibverbs/cmd/flow_spec.c \
	libibverbs/cmd/flow_spec.h \
	libibverbs/cmd/ind_table.c \
	libibverbs/cmd/mcast.c \
	libibverbs/cmd/method.c \
	libibverbs/cmd/method.h \
	libibverbs/cmd/mr.c \
	libibverbs/cmd/mw.c \
	libibverbs/cmd/pd.c \
	libibverbs/cmd/port.c \
	libibverbs/cmd/post.c \
	libibverbs/cmd/qp.c \
	libibverbs/cmd/qp_attr.c \
	libibverbs/cmd/srq.c \
	libibverbs/cmd/wq.c \
	libibverbs/cmd/write.c \
	libibverbs/cmd/xrcd.c

noinst_HEADERS += \
	libibverbs/driver.h \
	libibverbs/driver/commands.h \
	libibverbs/driver/device.h \
	libibverbs/driver/ioctl.h \
	libibverbs/driver/objects.h \
	libibverbs/driver/ops.h \
	libibverbs/driver/requests.h \
	libibverbs/driver/services.h
