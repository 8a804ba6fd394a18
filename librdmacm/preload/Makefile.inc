rsocketdir = $(libdir)/rsocket
rsocket_LTLIBRARIES = librdmacm/preload/librspreload.la
librdmacm_preload_librspreload_la_SOURCES = \
	librdmacm/preload/connect.c \
	librdmacm/preload/descriptor.c \
	librdmacm/preload/fortify.h \
	librdmacm/preload/preload.h \
	librdmacm/preload/table.c \
	librdmacm/preload/transfer.c \
	librdmacm/preload/wait.c \
	librdmacm/rsocket/fdset.c

# It defines the functions that a fortified build would turn into inline ones.
librdmacm_preload_librspreload_la_CFLAGS = $(AM_CFLAGS) -fexceptions -fvisibility=hidden \
	-Wp,-U_FORTIFY_SOURCE
librdmacm_preload_librspreload_la_LIBADD = librdmacm/librdmacm.la libibverbs/libibverbs.la
librdmacm_preload_librspreload_la_LDFLAGS = -version-number 1:0:0 \
	-Wl,--enable-new-dtags -Wl,-rpath,'$$ORIGIN/..'

# It is relinked against the installed librdmacm, also under make -j.
install_preload = install-rsocketLTLIBRARIES
$(install_preload): install-libLTLIBRARIES
