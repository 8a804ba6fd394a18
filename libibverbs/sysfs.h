/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Reading the files of sysfs, or of the tree that stands for it. */
#ifndef LIBIBVERBS_SYSFS_H
#define LIBIBVERBS_SYSFS_H

#include <sys/types.h>

#include "util/base.h"

/*
 * Reads the file whose path the format gives, without its final newline. Gives the length or a
 * negative errno. Many files are optional, so this records no reason.
 */
PRINTF_LIKE(3, 4) int sysfs_read(char *text, size_t size, const char *format, ...);

/* Parses @count groups of up to four hex digits, joined by colons, as in a GUID or GID. */
bool parse_hex_groups(const char *text, size_t count, uint8_t *bytes);

#endif
