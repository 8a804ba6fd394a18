/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Folders that appear whole, and their removal. */
#include "softhca/fabric/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdalign.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "util/reason.h"

unsigned long long fabric_random(void)
{
	unsigned long long value;
	struct timespec now;

	if (getrandom(&value, sizeof(value), GRND_NONBLOCK) == sizeof(value))
		return value;
	clock_gettime(CLOCK_REALTIME, &now);
	return ((unsigned long long)getpid() << 40) ^ (now.tv_sec << 30) ^ now.tv_nsec;
}

int folder_open(int parent, const char *name)
{
	int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

/* Not readdir(), which allocates: a signal handler's _exit() can lead here. */
void folder_visit(int folder, void (*visit)(int folder, const char *name, void *data), void *data)
{
	alignas(struct dirent64) char batch[512];
	int fd = folder_open(folder, ".");
	ssize_t size;

	if (fd < 0)
		return;
	while ((size = getdents64(fd, batch, sizeof(batch))) > 0) {
		for (ssize_t at = 0; at < size;) {
			const struct dirent64 *entry = (const void *)(batch + at);

			if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
				visit(folder, entry->d_name, data);
			at += entry->d_reclen;
		}
	}
	close(fd);
}

void folder_remove_entry(int parent, const char *name, void *unused)
{
	int folder;

	if (!unlinkat(parent, name, 0))
		return;
	folder = folder_open(parent, name);
	if (folder < 0)
		return;
	folder_remove(parent, name, folder);
	close(folder);
}

void folder_remove(int parent, const char *name, int folder)
{
	folder_visit(folder, folder_remove_entry, NULL);
	unlinkat(parent, name, AT_REMOVEDIR);
}

int draft_begin(struct draft *draft, int parent)
{
	snprintf(draft->name, sizeof(draft->name), DRAFT_PREFIX "%016llx", fabric_random());
	if (mkdirat(parent, draft->name, 0700))
		return refuse(errno == ENOSPC ? ENOMEM : errno,
			      "cannot make a folder in the fabric directory: %m");
	draft->parent = parent;
	draft->fd = folder_open(parent, draft->name);
	if (draft->fd >= 0)
		return 0;
	verbena_set_why("cannot open a folder in the fabric directory: %m");
	unlinkat(parent, draft->name, AT_REMOVEDIR);
	return draft->fd;
}

int draft_publish(struct draft *draft, const char *name)
{
	int err;

	/* This replaces an empty folder, and no other. */
	if (!renameat(draft->parent, draft->name, draft->parent, name)) {
		close(draft->fd);
		return 0;
	}
	if (errno == ENOTEMPTY || errno == EEXIST)
		err = -EEXIST;
	else
		err = refuse(errno, "cannot make %s in the fabric directory: %m", name);
	draft_discard(draft);
	return err;
}

void draft_discard(struct draft *draft)
{
	folder_remove(draft->parent, draft->name, draft->fd);
	close(draft->fd);
}
