# The parser stands alone, so that the verbena command can refuse a mistake at once.
noinst_LTLIBRARIES += layers/fault/libspec.la
layers_fault_libspec_la_SOURCES = \
	layers/fault/names.c \
	layers/fault/names.h \
	layers/fault/rule.c \
	layers/fault/rule.h \
	layers/fault/scan.c \
	layers/fault/scan.h \
	layers/fault/spec.c \
	layers/fault/spec.h
layers_fault_libspec_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden

pkglib_LTLIBRARIES += layers/fault/fault.la
layers_fault_fault_la_SOURCES = \
	layers/builders.h \
	layers/objects.h \
	layers/fault/channel.c \
	layers/fault/channel.h \
	layers/fault/cm.c \
	layers/fault/cq.c \
	layers/fault/fate.c \
	layers/fault/fault.h \
	layers/fault/plugin.c \
	layers/fault/post.c \
	layers/fault/qp.c \
	layers/fault/qp.h \
	layers/fault/qp_ex.c \
	layers/fault/rules.c \
	layers/fault/rules.h \
	layers/fault/state.c
layers_fault_fault_la_CFLAGS = $(LAYER_C_FLAGS)
layers_fault_fault_la_LDFLAGS = $(LAYER_LINK_FLAGS)
layers_fault_fault_la_LIBADD = layers/fault/libspec.la $(LAYER_LIBS)
