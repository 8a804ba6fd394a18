# The plug-in is optimised as a whole, so that its data path can stay in small files.
pkglib_LTLIBRARIES += softhca/softhca.la
softhca_softhca_la_SOURCES = \
	softhca/driver/backend.c \
	softhca/driver/command.c \
	softhca/driver/command.h \
	softhca/driver/context.c \
	softhca/driver/context.h \
	softhca/driver/cq.c \
	softhca/driver/device.c \
	softhca/driver/events.c \
	softhca/driver/events.h \
	softhca/driver/identity.h \
	softhca/driver/layer.c \
	softhca/driver/layer.h \
	softhca/driver/mapping.c \
	softhca/driver/mapping.h \
	softhca/driver/mr.c \
	softhca/driver/objects.h \
	softhca/driver/pd.c \
	softhca/driver/process.c \
	softhca/driver/process.h \
	softhca/driver/qp.c \
	softhca/driver/qp_attributes.c \
	softhca/driver/settings.c \
	softhca/driver/settings.h \
	softhca/driver/srq.c \
	softhca/driver/sysfs.c \
	softhca/driver/sysfs.h \
	softhca/driver/transition.c \
	softhca/driver/transition.h \
	softhca/engine/admit.c \
	softhca/engine/arrival.h \
	softhca/engine/completer.c \
	softhca/engine/completer.h \
	softhca/engine/cq.c \
	softhca/engine/cq.h \
	softhca/engine/direct.c \
	softhca/engine/direct.h \
	softhca/engine/engine.c \
	softhca/engine/engine.h \
	softhca/engine/execute.c \
	softhca/engine/format.h \
	softhca/engine/packet.h \
	softhca/engine/peer.c \
	softhca/engine/peer.h \
	softhca/engine/port.h \
	softhca/engine/qp.c \
	softhca/engine/qp.h \
	softhca/engine/receive_queue.h \
	softhca/engine/region.c \
	softhca/engine/region.h \
	softhca/engine/request.c \
	softhca/engine/request.h \
	softhca/engine/requester.c \
	softhca/engine/requester.h \
	softhca/engine/responder.c \
	softhca/engine/responder.h \
	softhca/engine/spans.c \
	softhca/engine/spans.h \
	softhca/engine/sparse.h \
	softhca/engine/thread.c \
	softhca/engine/wait.c \
	softhca/engine/wait.h \
	softhca/engine/watch.c \
	softhca/fabric/bell.c \
	softhca/fabric/bell.h \
	softhca/fabric/directory.c \
	softhca/fabric/fabric.h \
	softhca/fabric/folder.c \
	softhca/fabric/folder.h \
	softhca/fabric/layout.h \
	softhca/fabric/link.c \
	softhca/fabric/link.h \
	softhca/fabric/member.c \
	softhca/fabric/storage.c \
	softhca/fabric/storage.h \
	softhca/fabric/table.c \
	softhca/fabric/table.h \
	softhca/fabric/update.c \
	softhca/fabric/update.h \
	softhca/fabric/window.c \
	softhca/fabric/window.h
softhca_softhca_la_CFLAGS = $(DATA_PATH_C_FLAGS) $(LTO_FLAGS) -fvisibility=hidden
softhca_softhca_la_LIBADD = libibverbs/libibverbs.la

# Never unloaded: its thread and its fork handlers live in it.
softhca_softhca_la_LDFLAGS = -module -avoid-version -Wl,-z,nodelete
