/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Where fabrics live, and what makes one fit to use. Members and onlookers must agree on both. */
#ifndef SOFTHCA_FABRIC_PLACE_H
#define SOFTHCA_FABRIC_PLACE_H

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "softhca/fabric/layout.h"
#include "util/reason.h"

#define STATE_FILE "verbena-state"

/* With the longest name, a device's path must fit the 256 bytes of ibv_device.dev_path. */
#define MAX_DIRECTORY_LENGTH 140

/* The directory that holds this user's fabrics. */
static inline int find_fabric_directory(char path[MAX_DIRECTORY_LENGTH + 1])
{
	const char *chosen = secure_getenv("VERBENA_FABRIC_DIR");
	size_t length = chosen ? strlen(chosen) : 0;

	if (!length) {
		snprintf(path, MAX_DIRECTORY_LENGTH + 1, "/dev/shm/verbena-%u", geteuid());
		return 0;
	}
	if (chosen[0] != '/' || length > MAX_DIRECTORY_LENGTH)
		return refuse(
			EINVAL,
			"VERBENA_FABRIC_DIR is \"%.80s\"; it takes an absolute path of up to %d bytes",
			chosen, MAX_DIRECTORY_LENGTH);
	/* A final slash would make the kernel follow a symbolic link. */
	while (length > 1 && chosen[length - 1] == '/')
		length--;
	snprintf(path, MAX_DIRECTORY_LENGTH + 1, "%.*s", (int)length, chosen);
	return 0;
}

/* For that directory, and for a fabric's in it. An empty @name means @parent itself. */
static inline int check_private(int parent, const char *name, const char *path)
{
	struct stat status;

	if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH))
		return refuse(errno, "cannot examine %s: %m", path);
	if (!S_ISDIR(status.st_mode))
		return refuse(EACCES, "%s is a symbolic link or a file, not a directory", path);
	if (status.st_uid != geteuid())
		return refuse(EACCES, "%s belongs to user %u, not to user %u", path, status.st_uid,
			      geteuid());
	if (status.st_mode & 077)
		return refuse(EACCES, "%s has mode %04o; it must be closed to other users (0700)",
			      path, status.st_mode & 07777);
	return 0;
}

/* @fd is the state file of the fabric at @path. */
static inline int check_state(int fd, const char *path)
{
	struct fabric_header header;
	struct stat status;

	if (fstat(fd, &status) || pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
	    header.magic != FABRIC_MAGIC)
		return refuse(EPROTO, "%s is damaged: " STATE_FILE " has no valid header", path);
	if (header.version != FABRIC_VERSION)
		return refuse(EPROTO, "%s has layout version %u; this release has version %u", path,
			      header.version, FABRIC_VERSION);
	if (status.st_size < (off_t)sizeof(struct fabric_shared))
		return refuse(EPROTO,
			      "%s is damaged: " STATE_FILE " has %lld bytes of at least %zu", path,
			      (long long)status.st_size, sizeof(struct fabric_shared));
	return 0;
}

#endif
