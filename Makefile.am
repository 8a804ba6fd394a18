# One Makefile for the whole tree; each folder adds its part in a Makefile.inc.
ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -include config.h -I$(top_srcdir)/include -I$(top_srcdir)
AM_CFLAGS = -std=gnu11 -O2 -pthread $(WARN_CFLAGS) $(SANITIZE_CFLAGS)
DATA_PATH_C_FLAGS = $(AM_CFLAGS) -O3 -fno-semantic-interposition

# Programs and plug-ins find the libraries relative to themselves, so an installed tree can move.
libdir_from_bindir = $(shell realpath -ms --relative-to='$(bindir)' '$(libdir)')
PROGRAM_LINK_FLAGS = -Wl,--enable-new-dtags -Wl,-rpath,'$$ORIGIN/$(libdir_from_bindir)'
TEST_C_FLAGS = $(AM_CFLAGS) $(CMOCKA_CFLAGS)
TEST_LINK_FLAGS = -no-install -Wl,--enable-new-dtags

lib_LTLIBRARIES =
pkglib_LTLIBRARIES =
noinst_LTLIBRARIES =
check_LTLIBRARIES =
bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
noinst_HEADERS =
pkgconfig_DATA =
CLEANFILES =
EXTRA_DIST = autogen.sh COPYING LICENSES docs .clang-format .clang-tidy
INSTALL_HOOKS =
UNINSTALL_HOOKS =

include util/Makefile.inc
include include/Makefile.inc
include libibverbs/Makefile.inc
include librdmacm/Makefile.inc
include providers/mlx4/Makefile.inc
include softhca/Makefile.inc
include layers/Makefile.inc
include tools/Makefile.inc
include examples/Makefile.inc
include man/Makefile.inc
include bench/Makefile.inc
include scripts/Makefile.inc
include tests/Makefile.inc

install-data-hook: $(INSTALL_HOOKS)
uninstall-hook: $(UNINSTALL_HOOKS)

# The plug-ins are relinked against the installed libibverbs, also under make -j.
install_plugins = install-pkglibLTLIBRARIES
$(install_plugins): install-libLTLIBRARIES
