/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Reads the one-line files and the folders of sysfs and /proc. */
#include "tools/files.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *sysfs_root(void)
{
	const char *chosen = getenv("SYSFS_PATH");

	return chosen && *chosen ? chosen : "/sys";
}

/* A path that is too long becomes empty, which names no file. */
PRINTF_LIKE(2, 0) static void make_path(char path[PATH_MAX], const char *pattern, va_list args)
{
	if (vsnprintf(path, PATH_MAX, pattern, args) >= PATH_MAX)
		path[0] = '\0';
}

bool exists(const char *pattern, ...)
{
	char path[PATH_MAX];
	va_list args;

	va_start(args, pattern);
	make_path(path, pattern, args);
	va_end(args);
	return !access(path, F_OK);
}

struct line read_line(const char *pattern, ...)
{
	struct line line = { "" };
	char path[PATH_MAX];
	ssize_t length;
	va_list args;
	int fd;

	va_start(args, pattern);
	make_path(path, pattern, args);
	va_end(args);
	fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return line;
	length = read(fd, line.text, sizeof(line.text) - 1);
	close(fd);
	if (length > 0 && line.text[length - 1] == '\n')
		line.text[length - 1] = '\0';
	return line;
}

struct line read_link_name(const char *pattern, ...)
{
	char path[PATH_MAX], target[PATH_MAX] = "";
	struct line line = { "" };
	va_list args;

	va_start(args, pattern);
	make_path(path, pattern, args);
	va_end(args);
	if (readlink(path, target, sizeof(target) - 1) > 0)
		snprintf(line.text, sizeof(line.text), "%.*s", NAME_MAX, basename(target));
	return line;
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

struct listing list_folder(const char *pattern, ...)
{
	struct listing listing = { 0 };
	char path[PATH_MAX];
	va_list args;

	va_start(args, pattern);
	make_path(path, pattern, args);
	va_end(args);
	listing.count = scandir(path, &listing.entries, is_visible, versionsort);
	return listing.count < 0 ? (struct listing){ 0 } : listing;
}

void free_listing(struct listing *listing)
{
	for (int i = 0; i < listing->count; i++)
		free(listing->entries[i]);
	free(listing->entries);
}
