libibverbs_libibverbs_la_SOURCES += \
	libibverbs/layer/call.c \
	libibverbs/layer/call.h \
	libibverbs/layer/host.h \
	libibverbs/layer/inject.c \
	libibverbs/layer/load.c \
	libibverbs/layer/signature.h

# What each layer's plug-in is built with.
LAYER_C_FLAGS = $(DATA_PATH_C_FLAGS) -fvisibility=hidden
LAYER_LINK_FLAGS = -module -avoid-version -Wl,-z,nodelete
LAYER_LIBS = libibverbs/layer/libplugin.la libibverbs/libibverbs.la

noinst_LTLIBRARIES += libibverbs/layer/libplugin.la
libibverbs_layer_libplugin_la_SOURCES = \
	libibverbs/layer/map.c \
	libibverbs/layer/plugin.h \
	libibverbs/layer/wrap.c
libibverbs_layer_libplugin_la_CFLAGS = $(LAYER_C_FLAGS)
