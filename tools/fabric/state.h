/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Finds and checks a fabric's state file, as an onlooker.
 *
 * An onlooker takes no lock, so it neither keeps a fabric in existence nor holds up a member. It
 * reads the file and does not map it, since a look at a mapped hole would allocate the page.
 */
#ifndef TOOLS_FABRIC_STATE_H
#define TOOLS_FABRIC_STATE_H

#include "softhca/fabric/place.h"
#include "util/fabric_name.h"

#define FABRIC_PATH_SIZE (MAX_DIRECTORY_LENGTH + sizeof("/") + FABRIC_NAME_MAX)

struct state {
	int fd;
	char path[FABRIC_PATH_SIZE]; /* of its folder */
	bool in_use;		     /* false for what a crash has left */
	ino_t inode;
	struct fabric_header header;
};

/* These give a negative errno with a reason, which is -ENOENT for what is simply not there. */

/* Sets path and in_use even if it then refuses the file's content. */
int state_open(struct state *state, const char *directory, const char *name);
int state_read(const struct state *state, void *buffer, size_t length, size_t offset);
void state_close(struct state *state);

/* Whether a process holds @slot. Its @pid is 0 if this PID namespace does not contain it. */
bool state_slot_holder(const struct state *state, unsigned int slot, pid_t *pid);

#endif
