include libibverbs/cmd/Makefile.inc

lib_LTLIBRARIES += libibverbs/libibverbs.la
libibverbs_libibverbs_la_SOURCES = \
	libibverbs/ah.c \
	libibverbs/backend.c \
	libibverbs/backend.h \
	libibverbs/boundary.h \
	libibverbs/compat/abi.h \
	libibverbs/compat/data_path.c \
	libibverbs/compat/device.c \
	libibverbs/compat/export.h \
	libibverbs/compat/objects.c \
	libibverbs/context.c \
	libibverbs/context.h \
	libibverbs/cq.c \
	libibverbs/device.c \
	libibverbs/device.h \
	libibverbs/discover.c \
	libibverbs/discover.h \
	libibverbs/event.c \
	libibverbs/event.h \
	libibverbs/extended_abi.h \
	libibverbs/extensions.h \
	libibverbs/flush_list.c \
	libibverbs/flush_list.h \
	libibverbs/fork.c \
	libibverbs/gid.c \
	libibverbs/gid.h \
	libibverbs/kernel.c \
	libibverbs/kernel.h \
	libibverbs/layer.h \
	libibverbs/legacy_xrc.c \
	libibverbs/legacy_xrc.h \
	libibverbs/location.c \
	libibverbs/location.h \
	libibverbs/log.c \
	libibverbs/log.h \
	libibverbs/marshall.c \
	libibverbs/mr.c \
	libibverbs/mr.h \
	libibverbs/mr_ex.c \
	libibverbs/neighbour.c \
	libibverbs/neighbour.h \
	libibverbs/netlink.c \
	libibverbs/ops.c \
	libibverbs/ops.h \
	libibverbs/pd.c \
	libibverbs/pd_notes.c \
	libibverbs/pd_notes.h \
	libibverbs/port.c \
	libibverbs/provider.h \
	libibverbs/provider_load.c \
	libibverbs/provider_match.c \
	libibverbs/qp.c \
	libibverbs/range_map.c \
	libibverbs/range_map.h \
	libibverbs/rate.c \
	libibverbs/relaxed_mr.c \
	libibverbs/shared_pd.c \
	libibverbs/srq.c \
	libibverbs/strings.c \
	libibverbs/sysfs.c \
	libibverbs/sysfs.h \
	libibverbs/unsupported.c \
	util/reason.c
libibverbs_libibverbs_la_CFLAGS = $(AM_CFLAGS) $(NL_CFLAGS)
libibverbs_libibverbs_la_LIBADD = libibverbs/cmd/libcmd.la $(NL_LIBS)
EXTRA_libibverbs_libibverbs_la_DEPENDENCIES = libibverbs/libibverbs.map

# Never unloaded: the providers and plug-ins that it loaded stay, and point into it.
libibverbs_libibverbs_la_LDFLAGS = -version-number 1:18:0 -Wl,-z,nodelete \
	-Wl,--version-script=$(top_srcdir)/libibverbs/libibverbs.map

pkgconfig_DATA += libibverbs/libibverbs.pc
EXTRA_DIST += libibverbs/libibverbs.map

include libibverbs/layer/Makefile.inc
