AC_PREREQ([2.69])
AC_INIT([Verbena], [0.1.0], [], [verbena])
AC_CONFIG_SRCDIR([libibverbs/backend.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])

dnl Make and libtool give these paths to the shell unquoted, and to the linker in lists.
special='[[][[:space:]"#$&()*,:;<>?\\`{|}'\'']]'
for name in PWD prefix exec_prefix bindir libdir includedir datadir mandir; do
	eval "path=\$$name"
	AS_CASE([$name], [PWD], [advice='Build elsewhere.'],
		[advice='Install elsewhere; the installed tree can then be moved.'])
	dnl A default starts with a reference to another of them.
	AS_IF([printf '%s\n' "$path" | sed 's/^\${[[a-z_]]*}//' | grep -q "$special"],
		[AC_MSG_ERROR([$name is "$path".
Libtool cannot handle a space, quote, comma, colon or shell metacharacter in a path.
$advice])])
done

AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

dnl Autoconf's default -O2 would follow, and so undo, the -O3 of the data path.
AS_IF([test "${CFLAGS+set}" != set], [CFLAGS=-g])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_PROG_LN_S
AM_PROG_AR
LT_INIT([disable-static dlopen])
PKG_INSTALLDIR

AC_CHECK_SIZEOF([void *])
AS_IF([test "$ac_cv_sizeof_void_p" != 8], [AC_MSG_ERROR([Verbena needs a 64-bit target])])
AC_CHECK_HEADERS([rdma/ib_user_verbs.h rdma/mlx4-abi.h], [],
	[AC_MSG_ERROR([the kernel's UAPI headers are missing (Debian: linux-libc-dev)])])
AC_SEARCH_LIBS([dlopen], [dl])
PKG_CHECK_MODULES([NL], [libnl-3.0 libnl-route-3.0], [],
	[AC_MSG_ERROR([libnl-3 is missing (Debian: pkgconf libnl-3-dev libnl-route-3-dev)])])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [],
	[AC_MSG_WARN([cmocka is missing (Debian: libcmocka-dev): make check will not work])])

AC_ARG_WITH([valgrind],
	[AS_HELP_STRING([--with-valgrind], [tell Memcheck which bytes the device wrote])],
	[], [with_valgrind=no])
AS_IF([test "$with_valgrind" != no],
	[AC_CHECK_HEADER([valgrind/memcheck.h],
		[AC_DEFINE([WITH_VALGRIND], [1], [Define to annotate memory for Memcheck.])],
		[AC_MSG_WARN([valgrind/memcheck.h is missing: annotations stay off])])])

WARN_CFLAGS="-Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla -Wstrict-prototypes"
WARN_CFLAGS="$WARN_CFLAGS -Wmissing-prototypes -Wno-unused-parameter"
AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [WARN_CFLAGS="$WARN_CFLAGS -Werror"])
AC_SUBST([WARN_CFLAGS])

AC_CACHE_CHECK([whether $CC can optimise at link time], [verbena_cv_lto],
	[saved_CFLAGS=$CFLAGS
	 CFLAGS="$CFLAGS -flto=auto -Werror"
	 AC_LINK_IFELSE([AC_LANG_PROGRAM()], [verbena_cv_lto=yes], [verbena_cv_lto=no])
	 CFLAGS=$saved_CFLAGS])
AS_IF([test "$verbena_cv_lto" = yes], [LTO_FLAGS=-flto=auto])
AC_SUBST([LTO_FLAGS])

AC_ARG_WITH([sanitizers],
	[AS_HELP_STRING([--with-sanitizers=LIST], [build with -fsanitize=LIST])],
	[], [with_sanitizers=no])
dnl At link time libtool drops -fno-sanitize-recover, and a report would then fail nothing.
AS_IF([test "$with_sanitizers" != no],
	[LTO_FLAGS=
	 SANITIZE_CFLAGS="-fsanitize=$with_sanitizers -fno-sanitize-recover=all"
	 SANITIZE_CFLAGS="$SANITIZE_CFLAGS -fno-omit-frame-pointer"])
AC_SUBST([SANITIZE_CFLAGS])
AC_SUBST([SANITIZERS], [$with_sanitizers])

AC_CONFIG_FILES([Makefile libibverbs/libibverbs.pc librdmacm/librdmacm.pc providers/mlx4/libmlx4.pc])
AC_OUTPUT
