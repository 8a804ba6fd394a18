/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Finds and checks a fabric's state file, as an onlooker. */
#include "tools/fabric/state.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/verbena.h"
#include "util/reason.h"

#define STATE_FILE "verbena-state"

int find_fabric_directory(char path[PATH_MAX])
{
	const char *chosen = get_variable("VERBENA_FABRIC_DIR");

	if (!chosen)
		snprintf(path, PATH_MAX, "/dev/shm/verbena-%u", geteuid());
	else if (chosen[0] != '/' || snprintf(path, PATH_MAX, "%s", chosen) >= PATH_MAX)
		return refuse(EINVAL, "VERBENA_FABRIC_DIR is \"%.80s\"; it takes an absolute path",
			      chosen);
	return 0;
}

int check_fabric_directory(const char *path)
{
	struct stat status;

	if (lstat(path, &status))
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

static bool find_holder(int fd, off_t byte, pid_t *pid)
{
	struct flock lock = { .l_type = F_WRLCK, .l_start = byte, .l_len = 1 };

	if (fcntl(fd, F_GETLK, &lock) || lock.l_type == F_UNLCK)
		return false;
	*pid = max(lock.l_pid, 0);
	return true;
}

bool state_slot_holder(const struct state *state, unsigned int slot, pid_t *pid)
{
	return find_holder(state->fd, LOCK_BYTE_MEMBER(slot), pid);
}

int state_read(const struct state *state, void *buffer, size_t length, size_t offset)
{
	ssize_t got = pread(state->fd, buffer, length, (off_t)offset);

	if (got < 0)
		return refuse(errno, "cannot read %s/" STATE_FILE ": %m", state->path);
	if ((size_t)got < length)
		return refuse(EPROTO, "%s is damaged: " STATE_FILE " ends before byte %zu",
			      state->path, offset + length);
	return 0;
}

static int read_header(struct state *state)
{
	struct fabric_header *header = &state->header;
	struct stat status;

	if (fstat(state->fd, &status) || !S_ISREG(status.st_mode) ||
	    state_read(state, header, sizeof(*header), 0) || header->magic != FABRIC_MAGIC)
		return refuse(EPROTO, "%s is damaged: " STATE_FILE " has no valid header",
			      state->path);
	if (header->version != FABRIC_VERSION)
		return refuse(EPROTO, "%s has layout version %u; this program reads version %u",
			      state->path, header->version, FABRIC_VERSION);
	if (status.st_size < (off_t)sizeof(struct fabric_shared))
		return refuse(EPROTO,
			      "%s is damaged: " STATE_FILE " has %lld bytes of at least %zu",
			      state->path, (long long)status.st_size, sizeof(struct fabric_shared));
	state->inode = status.st_ino;
	return 0;
}

int state_open(struct state *state, const char *directory, const char *name)
{
	char file[PATH_MAX + sizeof(STATE_FILE)];
	pid_t user;
	int err;

	state->in_use = false;
	if (snprintf(state->path, PATH_MAX, "%s/%s", directory, name) >= PATH_MAX)
		return refuse(ENAMETOOLONG, "the fabric's path is longer than %d bytes", PATH_MAX);
	err = check_fabric_directory(state->path);
	if (err)
		return err;
	snprintf(file, sizeof(file), "%s/" STATE_FILE, state->path);
	state->fd = open(file, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (state->fd < 0)
		return refuse(errno, "cannot open %s: %m", file);
	state->in_use = find_holder(state->fd, LOCK_BYTE_USERS, &user);
	err = read_header(state);
	if (err)
		state_close(state);
	return err;
}

void state_close(struct state *state)
{
	close(state->fd);
	state->fd = -1;
}
