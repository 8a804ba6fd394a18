/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Finding, making and removing a fabric's directory.
 *
 * Every user of a fabric holds a shared lock on its file. Whoever gets that lock exclusively knows
 * that the fabric is unused, and removes it; so a fabric never outlives its users by more than the
 * next visit, and is never taken up again in the state that a crash left. A keeper (keeper.h)
 * counts as a user.
 */
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "softhca/fabric/counter_files.h"
#include "softhca/fabric/folder.h"
#include "softhca/fabric/keeper.h"
#include "softhca/fabric/place.h"
#include "softhca/fabric/storage.h"
#include "util/reason.h"

#define ATTEMPTS 1000
/* Pauses of a millisecond that a remover gets before we take it for stopped and do its work. */
#define REMOVER_PAUSES 200
#define STALE_DRAFT_SECONDS 60

/*
 * The lock belongs to the open file, not to the process, so the device and the path-redirecting
 * library are two users even in one process. Some sandboxes have only the other kind.
 */
static bool lock_users(int fd, short type)
{
	struct flock lock = { .l_type = type, .l_start = LOCK_BYTE_USERS, .l_len = 1 };

	return !fcntl(fd, F_OFD_SETLK, &lock) || (errno == EINVAL && !fcntl(fd, F_SETLK, &lock));
}

/* If so, the caller has the exclusive lock. */
static bool is_unused(int folder, int fd)
{
	return !keeper_lives(folder) && lock_users(fd, F_WRLCK);
}

static int open_private(int parent, const char *name, const char *path)
{
	int fd = folder_open(parent, name);
	int err;

	if (fd < 0)
		return check_private(parent, name, path) ?:
			       refuse(-fd, "cannot open %s: %s", path, strerror(-fd));
	err = check_private(fd, "", path);
	if (!err)
		return fd;
	close(fd);
	return err;
}

static int open_state(int folder, int flags)
{
	int fd = openat(folder, STATE_FILE, O_RDWR | O_NOFOLLOW | O_CLOEXEC | flags, 0600);

	/* As a closed stdout or stderr, it would take the program's output over its header. */
	if (fd >= 0 && fd <= STDERR_FILENO) {
		int low = fd;

		fd = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
		close(low);
	}
	return fd < 0 ? -errno : fd;
}

static int init_state(int fd)
{
	const struct fabric_header header = { .magic = FABRIC_MAGIC, .version = FABRIC_VERSION };
	int err = storage_reserve(fd, 0, sizeof(header));

	if (!err)
		err = storage_reserve(fd, sizeof(struct fabric_shared) - 1, 1);
	if (err)
		return err;
	if (pwrite(fd, &header, sizeof(header), 0) != sizeof(header) || !lock_users(fd, F_RDLCK))
		return refuse(errno, "cannot set up the fabric's file: %m");
	return 0;
}

/* This and use_existing() give the file, locked, or -EAGAIN if the directory has changed. */
static int create(int parent, const char *name)
{
	struct draft draft;
	int fd, err = draft_begin(&draft, parent);

	if (err)
		return err;
	fd = open_state(draft.fd, O_CREAT | O_EXCL);
	if (fd < 0)
		err = refuse(fd == -ENOSPC ? ENOMEM : -fd, "cannot make the fabric's file: %m");
	else
		err = init_state(fd);
	if (err)
		draft_discard(&draft);
	else
		err = draft_publish(&draft, name);
	if (!err)
		return fd;
	if (fd >= 0)
		close(fd);
	return err == -EEXIST ? -EAGAIN : err;
}

static bool is_linked(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && status.st_nlink;
}

/* False if the fabric is unused, or is being removed. */
static bool become_user(int folder, int fd)
{
	for (int i = 0; i < REMOVER_PAUSES && is_linked(fd); i++) {
		if (is_unused(folder, fd))
			return false;
		if (lock_users(fd, F_RDLCK))
			return is_linked(fd);
		usleep(1000);
	}
	return false;
}

/* The file goes last: it is what marks a folder as ours to remove. */
static void remove_furniture(int folder, const char *name, void *unused)
{
	if (strcmp(name, STATE_FILE) != 0)
		folder_remove_entry(folder, name, NULL);
}

static void remove_fabric(int parent, const char *name, int folder)
{
	folder_visit(folder, remove_furniture, NULL);
	folder_remove(parent, name, folder);
}

static void remove_if_ours(int folder, const char *name, void *found)
{
	static const char *const patterns[] = { TREE_PREFIX "[1-8]-????????",
						KEEPER_PREFIX "[0-9]*-[0-9]*",
						DRAFT_PREFIX "????????????????" };

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++) {
		if (fnmatch(patterns[i], name, 0))
			continue;
		folder_remove_entry(folder, name, NULL);
		*(bool *)found = true;
	}
}

/*
 * A fabric appears whole, so a folder without the file is none. But a removal can fall short, when
 * two get in each other's way or a last thread still writes a counter, and must not block the name.
 */
static void remove_debris(int parent, const char *name, int folder)
{
	bool found = false;

	folder_visit(folder, remove_if_ours, &found);
	if (found)
		unlinkat(parent, name, AT_REMOVEDIR);
}

static int use_existing(int parent, const char *name, int folder, const char *path)
{
	int fd = open_state(folder, 0);
	int err = -EAGAIN;

	if (fd == -ENOENT) {
		remove_debris(parent, name, folder);
		return create(parent, name);
	}
	if (fd < 0)
		return refuse(-fd, "cannot open %s/" STATE_FILE ": %m", path);
	if (become_user(folder, fd))
		err = check_state(fd, path);
	else
		remove_fabric(parent, name, folder);
	if (!err)
		return fd;
	close(fd);
	return err;
}

static int find_or_create(int parent, const char *name, const char *path)
{
	for (int i = 0; i < ATTEMPTS; i++) {
		struct stat status;
		int folder, fd;

		if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW)) {
			fd = create(parent, name);
		} else if ((folder = open_private(parent, name, path)) >= 0) {
			fd = use_existing(parent, name, folder, path);
			close(folder);
		} else {
			fd = folder == -ENOENT ? -EAGAIN : folder;
		}
		if (fd != -EAGAIN)
			return fd;
	}
	return refuse(EEXIST, "%s is in the way: it is not empty, and holds no fabric", path);
}

int fabric_attach(struct fabric *fabric, const char *parent_path, const char *name)
{
	void *shared;
	int parent, fd, err;

	if (snprintf(fabric->path, sizeof(fabric->path), "%s/%s", parent_path, name) >=
	    (int)sizeof(fabric->path))
		return refuse(ENAMETOOLONG, "the fabric's path is longer than %d bytes", PATH_MAX);
	if (mkdir(parent_path, 0700) && errno != EEXIST)
		return refuse(errno == ENOSPC ? ENOMEM : errno, "cannot make %s: %m", parent_path);
	parent = open_private(AT_FDCWD, parent_path, parent_path);
	if (parent < 0)
		return parent;
	fd = find_or_create(parent, name, fabric->path);
	close(parent);
	if (fd < 0)
		return fd;
	err = storage_map(fd, 0, sizeof(*fabric->shared), &shared);
	if (err) {
		close(fd);
		return err;
	}
	fabric->fd = fd;
	fabric->shared = shared;
	keeper_enrol(fabric->path);
	return 0;
}

static bool is_stale(int folder)
{
	struct stat status;

	return !fstat(folder, &status) && time(NULL) - status.st_mtime > STALE_DRAFT_SECONDS;
}

static void remove_if_unused(int parent, const char *name, int folder, int fd)
{
	if (is_unused(folder, fd))
		remove_fabric(parent, name, folder);
}

/* Closing any descriptor of the file would drop this process's member lock, so none is closed. */
static void sweep_own(int parent, const char *name, int folder, int fd)
{
	if (fd < 0)
		fd = open_state(folder, 0);
	if (fd >= 0 && is_linked(fd))
		remove_if_unused(parent, name, folder, fd);
}

static void sweep(int parent, const char *name, void *data)
{
	const struct fabric *own = data;
	int fd, folder = folder_open(parent, name);

	if (folder < 0)
		return;
	keeper_resign(folder);
	if (!strncmp(name, DRAFT_PREFIX, strlen(DRAFT_PREFIX))) {
		if (is_stale(folder))
			folder_remove(parent, name, folder);
	} else if (!strcmp(name, strrchr(own->path, '/') + 1)) {
		sweep_own(parent, name, folder, own->fd);
	} else if ((fd = open_state(folder, 0)) >= 0) {
		remove_if_unused(parent, name, folder, fd);
		close(fd);
	}
	if (strncmp(name, DRAFT_PREFIX, strlen(DRAFT_PREFIX)) != 0 &&
	    faccessat(folder, STATE_FILE, F_OK, 0) && errno == ENOENT)
		remove_debris(parent, name, folder);
	close(folder);
}

void fabric_abandon(struct fabric *fabric)
{
	char parent_path[PATH_MAX];
	int parent;

	snprintf(parent_path, sizeof(parent_path), "%.*s",
		 (int)(strrchr(fabric->path, '/') - fabric->path), fabric->path);
	if (fabric->self && fabric->show_counters)
		fabric->show_counters(fabric, true);
	/* Let go first, or two that end together would each see the other. */
	if (fabric->fd >= 0)
		lock_users(fabric->fd, F_UNLCK);
	parent = open_private(AT_FDCWD, parent_path, parent_path);
	if (parent < 0)
		return;
	folder_visit(parent, sweep, fabric);
	close(parent);
}

void fabric_forget(struct fabric *fabric)
{
	close(fabric->fd);
	fabric->shared = NULL;
	fabric->self = NULL;
}
