/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Reads the one-line files and the folders of sysfs and /proc. */
#ifndef TOOLS_FILES_H
#define TOOLS_FILES_H

#include <dirent.h>

#include "util/base.h"

/* Empty if the file cannot be read. */
struct line {
	char text[256];
};

/* The entries that do not start with a dot, in the order of their numbers. */
struct listing {
	struct dirent **entries;
	int count;
};

/* "/sys", or what SYSFS_PATH puts in its place. */
const char *sysfs_root(void);

/* Each takes a path in the manner of printf(). */
PRINTF_LIKE(1, 2) bool exists(const char *pattern, ...);
/* Without its last newline. */
PRINTF_LIKE(1, 2) struct line read_line(const char *pattern, ...);
/* The last part of a symbolic link's target. */
PRINTF_LIKE(1, 2) struct line read_link_name(const char *pattern, ...);
/* Empty if the folder cannot be read. */
PRINTF_LIKE(1, 2) struct listing list_folder(const char *pattern, ...);

void free_listing(struct listing *listing);

static inline const char *name_at(const struct listing *listing, int i)
{
	return listing->entries[i]->d_name;
}

#endif
