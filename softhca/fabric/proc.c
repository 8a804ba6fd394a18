/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What /proc says about a thread. */
#include "softhca/fabric/proc.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Counted from the state, which follows the name. */
#define START_TIME_FIELD 19

/* Gives the space before the field that is @count fields on, or NULL. */
static const char *skip_fields(const char *space, int count)
{
	while (space && count--)
		space = strchr(space + 1, ' ');
	return space;
}

bool proc_thread_status(pid_t pid, pid_t thread, struct thread_status *status)
{
	char path[64], text[512] = "";
	const char *name_end, *start_time;
	ssize_t length;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/stat", pid, thread);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	length = read(fd, text, sizeof(text) - 1);
	close(fd);
	/* The name can hold anything, so go by its last bracket. */
	name_end = length > 0 ? strrchr(text, ')') : NULL;
	if (!name_end || name_end[1] != ' ')
		return false;
	start_time = skip_fields(name_end + 1, START_TIME_FIELD);
	if (!start_time)
		return false;
	*status = (struct thread_status){ name_end[2], strtoull(start_time, NULL, 10) };
	return true;
}
