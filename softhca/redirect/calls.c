/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The C library's calls that read by path, each passed on with the path redirected. */
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <glob.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <sys/types.h>

#include "softhca/redirect/paths.h"
#include "util/base.h"

#define EXPORT __attribute__((visibility("default")))

/* The versions of the calls that only programs built before glibc 2.33 make. */
#ifdef __x86_64__
#define XSTAT "GLIBC_2.2.5"
#define XSTATAT "GLIBC_2.4"
#define REALPATH "GLIBC_2.3"
#else
#define XSTAT "GLIBC_2.17"
#define XSTATAT XSTAT
#define REALPATH XSTAT
#endif

/* The definition that ours hides. */
struct next {
	const char *name;
	const char *version;	/* if a search by name alone could miss it, or find an older one */
	void *_Atomic function; /* threads that race store the same value */
};

static void *find(struct next *next)
{
	void *function = atomic_load_explicit(&next->function, memory_order_relaxed);

	if (likely(function))
		return function;
	if (next->version)
		function = dlvsym(RTLD_NEXT, next->name, next->version);
	if (!function)
		function = dlsym(RTLD_NEXT, next->name);
	atomic_store_explicit(&next->function, function, memory_order_relaxed);
	return function;
}

/*
 * Declares our @name, under a C name that the headers' prototypes and inline forms leave alone.
 * The search is made at start-up, since later it could be in a signal handler or erase what
 * dlerror() has to say. Constructors that run before ours make it on demand.
 */
#define DECLARE(type, name, version, parameters)                   \
	static struct next next_##name = { #name, version, NULL }; \
	static __attribute__((constructor)) void find_##name(void) \
	{                                                          \
		find(&next_##name);                                \
	}                                                          \
	EXPORT type our_##name parameters __asm__(#name)

#define NEXT(name) ((__typeof__(our_##name) *)find(&next_##name))

#define PASS_VERSION(type, name, version, parameters, ...) \
	DECLARE(type, name, version, parameters);          \
	type our_##name parameters                         \
	{                                                  \
		char buffer[REDIRECTED_SIZE];              \
                                                           \
		path = redirect(path, buffer);             \
		return NEXT(name)(__VA_ARGS__);            \
	}

#define PASS(type, name, ...) PASS_VERSION(type, name, NULL, __VA_ARGS__)

#define PASS_OPEN(name, parameters, ...)                                 \
	DECLARE(int, name, NULL, parameters);                            \
	int our_##name parameters                                        \
	{                                                                \
		char buffer[REDIRECTED_SIZE];                            \
		mode_t mode = 0;                                         \
		va_list rest;                                            \
                                                                         \
		va_start(rest, flags);                                   \
		if (flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE) \
			mode = va_arg(rest, mode_t);                     \
		va_end(rest);                                            \
		path = redirect(path, buffer);                           \
		return NEXT(name)(__VA_ARGS__, flags, mode);             \
	}

/* clang-format off */
PASS_OPEN(open, (const char *path, int flags, ...), path)
PASS_OPEN(open64, (const char *path, int flags, ...), path)
PASS_OPEN(openat, (int at, const char *path, int flags, ...), at, path)
PASS_OPEN(openat64, (int at, const char *path, int flags, ...), at, path)
PASS(int, __open_2, (const char *path, int flags), path, flags)
PASS(int, __open64_2, (const char *path, int flags), path, flags)
PASS(int, __openat_2, (int at, const char *path, int flags), at, path, flags)
PASS(int, __openat64_2, (int at, const char *path, int flags), at, path, flags)
PASS(void *, fopen, (const char *path, const char *mode), path, mode)
PASS(void *, fopen64, (const char *path, const char *mode), path, mode)
PASS(void *, freopen, (const char *path, const char *mode, void *file), path, mode, file)
PASS(void *, freopen64, (const char *path, const char *mode, void *file), path, mode, file)

PASS(void *, opendir, (const char *path), path)
PASS(int, scandir, (const char *path, void *list, void *keep, void *order), path, list, keep, order)
PASS(int, scandir64, (const char *path, void *list, void *keep, void *order),
     path, list, keep, order)
PASS(int, chdir, (const char *path), path)

PASS(int, stat, (const char *path, void *status), path, status)
PASS(int, stat64, (const char *path, void *status), path, status)
PASS(int, lstat, (const char *path, void *status), path, status)
PASS(int, lstat64, (const char *path, void *status), path, status)
PASS(int, fstatat, (int at, const char *path, void *status, int flags), at, path, status, flags)
PASS(int, fstatat64, (int at, const char *path, void *status, int flags), at, path, status, flags)
PASS(int, statx, (int at, const char *path, int flags, unsigned int mask, void *status),
     at, path, flags, mask, status)
PASS_VERSION(int, __xstat, XSTAT, (int abi, const char *path, void *status), abi, path, status)
PASS_VERSION(int, __xstat64, XSTAT, (int abi, const char *path, void *status), abi, path, status)
PASS_VERSION(int, __lxstat, XSTAT, (int abi, const char *path, void *status), abi, path, status)
PASS_VERSION(int, __lxstat64, XSTAT, (int abi, const char *path, void *status), abi, path, status)
PASS_VERSION(int, __fxstatat, XSTATAT, (int abi, int at, const char *path, void *status, int flags),
	     abi, at, path, status, flags)
PASS_VERSION(int, __fxstatat64, XSTATAT,
	     (int abi, int at, const char *path, void *status, int flags),
	     abi, at, path, status, flags)

PASS(int, access, (const char *path, int mode), path, mode)
PASS(int, eaccess, (const char *path, int mode), path, mode)
PASS(int, euidaccess, (const char *path, int mode), path, mode)
PASS(int, faccessat, (int at, const char *path, int mode, int flags), at, path, mode, flags)

PASS(ssize_t, readlink, (const char *path, char *to, size_t size), path, to, size)
PASS(ssize_t, readlinkat, (int at, const char *path, char *to, size_t size), at, path, to, size)
PASS_VERSION(char *, realpath, REALPATH, (const char *path, char *to), path, to)
PASS(char *, __realpath_chk, (const char *path, char *to, size_t size), path, to, size)
PASS(char *, canonicalize_file_name, (const char *path), path)

/* For ls -l. */
PASS(ssize_t, getxattr, (const char *path, const char *name, void *to, size_t size),
     path, name, to, size)
PASS(ssize_t, lgetxattr, (const char *path, const char *name, void *to, size_t size),
     path, name, to, size)
PASS(ssize_t, listxattr, (const char *path, char *to, size_t size), path, to, size)
PASS(ssize_t, llistxattr, (const char *path, char *to, size_t size), path, to, size)

DECLARE(int, glob, NULL, (const char *pattern, int flags, void *on_error, glob_t *found));
DECLARE(int, glob64, NULL, (const char *pattern, int flags, void *on_error, glob_t *found));
DECLARE(void, _exit, NULL, (int status));
/* clang-format on */

static void close_listing(void *listing)
{
	closedir(listing);
}

static struct dirent *read_listing(void *listing)
{
	return readdir(listing);
}

static int follow(const char *path, struct stat *status)
{
	return stat(path, status);
}

static int do_not_follow(const char *path, struct stat *status)
{
	return lstat(path, status);
}

/* The C library's glob() bypasses the calls above unless it is given them. */
static int glob_flags(const char *pattern, int flags, glob_t *found)
{
	if (flags & GLOB_ALTDIRFUNC || !found || !is_redirected(pattern))
		return flags;
	found->gl_opendir = our_opendir;
	found->gl_readdir = read_listing;
	found->gl_closedir = close_listing;
	found->gl_stat = follow;
	found->gl_lstat = do_not_follow;
	return flags | GLOB_ALTDIRFUNC;
}

int our_glob(const char *pattern, int flags, void *on_error, glob_t *found)
{
	return NEXT(glob)(pattern, glob_flags(pattern, flags, found), on_error, found);
}

int our_glob64(const char *pattern, int flags, void *on_error, glob_t *found)
{
	return NEXT(glob64)(pattern, glob_flags(pattern, flags, found), on_error, found);
}

/* Some shells end this way, and run no destructor. */
void our__exit(int status)
{
	leave_fabric();
	NEXT(_exit)(status);
}

/*
 * ASan refuses to start behind another library, which might hide its malloc(). This one passes
 * every call on.
 */
EXPORT const char *asan_options(void) __asm__("__asan_default_options");

const char *asan_options(void)
{
	return "verify_asan_link_order=0";
}
