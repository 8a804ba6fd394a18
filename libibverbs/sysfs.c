/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Reads sysfs files, for the library and for providers. */
#include "libibverbs/sysfs.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "libibverbs/backend.h"
#include "libibverbs/boundary.h"
#include "libibverbs/driver.h"

static int read_text(const char *path, char *text, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length;

	if (fd < 0)
		return -errno;
	length = read(fd, text, min(size, INT_MAX));
	if (length < 0)
		length = -errno;
	close(fd);
	if (length < 0)
		return (int)length;
	if (length && text[length - 1] == '\n')
		length--;
	if ((size_t)length == size)
		return -EOVERFLOW;
	text[length] = '\0';
	return (int)length;
}

int sysfs_read(char *text, size_t size, const char *format, ...)
{
	char path[PATH_MAX];
	va_list args;
	int length;

	va_start(args, format);
	length = vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	return length < PATH_MAX ? read_text(path, text, size) : -ENAMETOOLONG;
}

bool parse_hex_groups(const char *text, size_t count, uint8_t *bytes)
{
	for (size_t i = 0; i < count; i++) {
		size_t digits = strspn(text, "0123456789abcdefABCDEF");
		unsigned long group;

		if (digits < 1 || digits > 4 || text[digits] != (i + 1 < count ? ':' : '\0'))
			return false;
		group = strtoul(text, NULL, 16);
		bytes[2 * i] = group >> 8;
		bytes[2 * i + 1] = group & 0xff;
		text += digits + 1;
	}
	return true;
}

const char *ibv_get_sysfs_path(void)
{
	const struct verbena_backend *backend;
	const char *root;

	/* Callers do not expect NULL, and "/sys" would show devices that they did not ask for. */
	if (verbena_get_backend(&backend) || backend->sysfs_root(&root))
		return "/nonexistent";
	return root;
}

int ibv_read_sysfs_file(const char *dir, const char *file, char *buf, size_t size)
{
	int length = *dir ? sysfs_read(buf, size, "%s/%s", dir, file) : -ENOENT;

	if (length < 0)
		verbena_set_why("cannot read %s/%s into %zu bytes: %s", dir, file, size,
				strerror(-length));
	return as_minus_one(length);
}

int ibv_read_ibdev_sysfs_file(char *buf, size_t size, struct verbs_sysfs_dev *sysfs_dev,
			      const char *fnfmt, ...)
{
	char file[PATH_MAX];
	va_list args;

	if (!sysfs_dev)
		return as_minus_one(refuse(EINVAL, "this device has no folder in sysfs"));
	va_start(args, fnfmt);
	vsnprintf(file, sizeof(file), fnfmt, args);
	va_end(args);
	return ibv_read_sysfs_file(sysfs_dev->ibdev_path, file, buf, size);
}
