/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Finds and checks a fabric's state file, as an onlooker. */
#include "tools/fabric/state.h"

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
	struct stat status;

	state->inode = fstat(state->fd, &status) ? 0 : status.st_ino;
	return check_state(state->fd, state->path) ?:
		       state_read(state, &state->header, sizeof(state->header), 0);
}

int state_open(struct state *state, const char *directory, const char *name)
{
	char file[FABRIC_PATH_SIZE + sizeof(STATE_FILE)];
	pid_t user;
	int err;

	state->in_use = false;
	snprintf(state->path, sizeof(state->path), "%s/%s", directory, name);
	err = check_private(AT_FDCWD, state->path, state->path);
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
