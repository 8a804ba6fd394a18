pkglib_LTLIBRARIES += layers/check/check.la
layers_check_check_la_SOURCES = \
	layers/check/builder.c \
	layers/check/calls.c \
	layers/check/check.h \
	layers/check/completion.c \
	layers/check/cq.c \
	layers/check/events.c \
	layers/check/limits.c \
	layers/check/modify.c \
	layers/check/names.c \
	layers/check/objects.c \
	layers/check/peer.c \
	layers/check/poll.c \
	layers/check/post.c \
	layers/check/qp.c \
	layers/check/queue.c \
	layers/check/queue.h \
	layers/check/regions.c \
	layers/check/remedy.c \
	layers/check/remedy.h \
	layers/check/report.c \
	layers/check/report.h \
	layers/check/unseen.c \
	layers/check/watcher.c \
	layers/check/wrappers.c
layers_check_check_la_CFLAGS = $(LAYER_C_FLAGS)
layers_check_check_la_LDFLAGS = $(LAYER_LINK_FLAGS)
layers_check_check_la_LIBADD = $(LAYER_LIBS)
