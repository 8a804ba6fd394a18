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
EXTRA_DIST = autogen.sh CONTRIBUTING.md COPYING LICENSES .clang-format .clang-tidy
INSTALL_HOOKS =
UNINSTALL_HOOKS =

nobase_dist_doc_DATA = README.md \
	docs/applications.md \
	docs/architecture.md \
	docs/chart-bandwidth.svg \
	docs/chart-latency.svg \
	docs/checking.md \
	docs/faults.md \
	docs/installing.md \
	docs/mlx4.md \
	docs/performance.md \
	docs/testing.md \
	docs/tracing.md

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

# The folders that only an RDMA stack uses go too, innermost first, unless they hold other files.
own_folders = '$(pkglibdir)' '$(rsocketdir)' '$(infiniband_partsdir)' '$(mlx4dv_partsdir)' \
	'$(infinibanddir)' '$(rdmadir)' '$(docdir)/docs' '$(docdir)'
uninstall-hook: $(UNINSTALL_HOOKS)
	for folder in $(own_folders); do \
		test ! -d '$(DESTDIR)'"$$folder" || \
			rmdir --ignore-fail-on-non-empty '$(DESTDIR)'"$$folder" || exit; \
	done

# By name, because building the packages leaves its work in debian/.
EXTRA_DIST += \
	debian/00-verbena.conf \
	debian/changelog \
	debian/control \
	debian/copyright \
	debian/rules \
	debian/shlibs.local \
	debian/source/format \
	debian/verbena-default.install \
	debian/verbena-default.links \
	debian/verbena-default.lintian-overrides \
	debian/verbena-default.triggers \
	debian/verbena-ibverbs-utils.install \
	debian/verbena-libibverbs-dev.install \
	debian/verbena-libibverbs1.install \
	debian/verbena-librdmacm-dev.install \
	debian/verbena-librdmacm1.install \
	debian/verbena-mlx4.install \
	debian/verbena-rdmacm-utils.install \
	debian/verbena.install \
	debian/verbena.links \
	libibverbs.spec

dist-hook:
	@grep -q '^Version: *$(VERSION)$$' '$(distdir)/libibverbs.spec' && \
		head -n 1 '$(distdir)/debian/changelog' | grep -qF '($(VERSION))' || \
		{ echo 'libibverbs.spec and debian/changelog must have version $(VERSION)' >&2; exit 1; }

# The plug-ins are relinked against the installed libibverbs, also under make -j.
install_plugins = install-pkglibLTLIBRARIES
$(install_plugins): install-libLTLIBRARIES
