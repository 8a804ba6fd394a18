/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What /proc says about a thread. */
#include "softhca/fabric/proc.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Counted from the state, which follows the name. */
#define THREADS_FIELD 17

bool proc_thread_status(pid_t pid, pid_t thread, struct thread_status *status)
{
	char path[64], text[512] = "";
	const char *field;
	ssize_t length;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/stat", pid, thread);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	length = read(fd, text, sizeof(text) - 1);
	close(fd);
	/* The name can hold anything, so go by its last bracket. */
	field = length > 0 ? strrchr(text, ')') : NULL;
	if (!field || field[1] != ' ')
		return false;
	status->state = field[2];
	for (int i = 0; field && i <= THREADS_FIELD; i++)
		field = strchr(field + 1, ' ');
	if (field)
		status->threads = strtoul(field, NULL, 10);
	return field;
}
