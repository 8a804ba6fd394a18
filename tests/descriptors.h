/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * This process's descriptors, at a moment when the software device's thread has none in use. That
 * thread opens the fabric's folder and files in it whenever it writes the ports' counters.
 */
#ifndef TESTS_DESCRIPTORS_H
#define TESTS_DESCRIPTORS_H

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* After this many pauses of a millisecond, a descriptor in the fabric's folder is there to stay. */
#define DESCRIPTOR_PAUSES 10000

struct descriptors {
	int open, inheritable, lowest_free;
};

static inline bool is_passing_descriptor(DIR *listing, const char *name)
{
	const char *setting = getenv("VERBENA_FABRIC_DIR");
	char file[PATH_MAX] = "", fabrics[PATH_MAX];

	if (readlinkat(dirfd(listing), name, file, sizeof(file) - 1) < 0)
		return true;
	return setting && realpath(setting, fabrics) && !strncmp(file, fabrics, strlen(fabrics)) &&
	       file[strlen(fabrics)] == '/' && !strstr(file, "/verbena-state");
}

/* Gives whether none of them was a passing one. The kernel lists them in ascending order. */
static inline bool list_descriptors(struct descriptors *found)
{
	DIR *listing = opendir("/proc/self/fd");
	const struct dirent *entry;
	bool settled = true;

	if (!listing)
		abort();
	*found = (struct descriptors){ 0 };
	while ((entry = readdir(listing))) {
		int fd = (int)strtol(entry->d_name, NULL, 10);

		if (entry->d_name[0] == '.' || fd == dirfd(listing))
			continue;
		settled &= !is_passing_descriptor(listing, entry->d_name);
		found->open++;
		found->inheritable += fcntl(fd, F_GETFD) == 0;
		found->lowest_free += fd == found->lowest_free;
	}
	closedir(listing);
	return settled;
}

static inline struct descriptors count_descriptors(void)
{
	struct descriptors found;

	for (int pauses = 0; !list_descriptors(&found) && pauses < DESCRIPTOR_PAUSES; pauses++)
		usleep(1000);
	return found;
}

#endif
