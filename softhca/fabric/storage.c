/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Pages and locks of the shared file. */
#include "softhca/fabric/storage.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/reason.h"

static int allocate(int fd, int mode, off_t offset, size_t length)
{
	while (syscall(SYS_fallocate, fd, mode, offset, length))
		if (errno != EINTR)
			return -errno;
	return 0;
}

int storage_reserve(int fd, off_t offset, size_t length)
{
	struct rlimit limit;
	int err;

	/* The kernel would answer with SIGXFSZ. */
	if (!getrlimit(RLIMIT_FSIZE, &limit) && offset + length > limit.rlim_cur)
		return refuse(ENOMEM,
			      "the fabric's sparse file needs a size of %zu; ulimit -f allows %lu",
			      offset + length, (unsigned long)limit.rlim_cur);
	err = allocate(fd, 0, offset, length);
	if (err)
		return refuse(err == -ENOSPC || err == -EDQUOT ? ENOMEM : -err,
			      "cannot get %zu more bytes from the fabric's file system: %m",
			      length);
	return 0;
}

int fabric_reserve(const struct fabric *fabric, const void *start, size_t length)
{
	return storage_reserve(fabric->fd, (const char *)start - (char *)fabric->shared, length);
}

void storage_release(int fd, off_t offset, size_t length)
{
	allocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, length);
}

int storage_map(int fd, off_t offset, size_t length, void **mapping)
{
	void *start = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset);

	if (start == MAP_FAILED)
		return refuse(ENOMEM, "cannot map %zu bytes of the fabric: %m", length);
	madvise(start, length, MADV_DONTFORK);
	/* A core dump would fill the holes. */
	madvise(start, length, MADV_DONTDUMP);
	*mapping = start;
	return 0;
}

bool storage_lock(int fd, off_t byte, short type)
{
	struct flock lock = { .l_type = type, .l_start = byte, .l_len = 1 };

	return !fcntl(fd, F_SETLK, &lock);
}

bool storage_locked_by_other(int fd, off_t byte)
{
	struct flock lock = { .l_type = F_WRLCK, .l_start = byte, .l_len = 1 };

	return fcntl(fd, F_GETLK, &lock) || lock.l_type != F_UNLCK;
}

void fabric_raise(_Atomic uint32_t *count, uint32_t value)
{
	uint32_t seen = atomic_load(count);

	while (seen < value && !atomic_compare_exchange_weak(count, &seen, value))
		;
}
