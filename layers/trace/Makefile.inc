pkglib_LTLIBRARIES += layers/trace/trace.la
layers_trace_trace_la_SOURCES = \
	layers/trace/describe.c \
	layers/trace/event.c \
	layers/trace/event.h \
	layers/trace/file.c \
	layers/trace/file.h \
	layers/trace/json.c \
	layers/trace/json.h \
	layers/trace/plugin.c \
	layers/trace/poll.c \
	layers/trace/post.c \
	layers/trace/trace.h
layers_trace_trace_la_CFLAGS = $(LAYER_C_FLAGS)
layers_trace_trace_la_LDFLAGS = $(LAYER_LINK_FLAGS)
layers_trace_trace_la_LIBADD = $(LAYER_LIBS)
