/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Examines what the software device needs: a private directory with room in it. */
#include <errno.h>
#include <infiniband/verbena.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>

#include "tools/doctor/doctor.h"
#include "tools/fabric/state.h"

#define ELSEWHERE "or set VERBENA_FABRIC_DIR to a new folder on a tmpfs"
/* Enough for eight processes that all talk to each other. */
#define AMPLE_LINKS 32

static bool examine_directory(const char *directory)
{
	int err = check_private(AT_FDCWD, directory, directory);

	if (!err) {
		finding(FINE, "the fabric directory %s is private", directory);
	} else if (err == -ENOENT) {
		finding(FINE, "the fabric directory %s is made on first use", directory);
	} else {
		finding(PROBLEM, "%s", verbena_why());
		advice("remove it or make it yours with mode 0700, " ELSEWHERE);
	}
	return !err || err == -ENOENT;
}

static bool examine_room(const char *directory)
{
	char *copy = format("%s", directory);
	const char *place = exists("%s", directory) ? directory : dirname(copy);
	struct statvfs system;
	uint64_t links = 0;

	if (statvfs(place, &system)) {
		finding(PROBLEM, "cannot use %s: %s", place, strerror(errno));
		advice("make it, " ELSEWHERE);
	} else if (!system.f_blocks) {
		links = UINT64_MAX;
		finding(FINE, "%s has no limit on its size", place);
	} else {
		uint64_t bytes = system.f_bavail * system.f_frsize;

		links = bytes / sizeof(struct link_shared);
		finding(!links		    ? PROBLEM :
			links < AMPLE_LINKS ? WARNING :
					      FINE,
			"%s has %s free; each pair of processes that talk takes up to %s", place,
			in_bytes(bytes).text, in_bytes(sizeof(struct link_shared)).text);
		if (links < AMPLE_LINKS)
			advice("free or enlarge it (docker run --shm-size), " ELSEWHERE);
	}
	free(copy);
	return links;
}

static bool examine_fabric(const char *directory)
{
	const char *chosen = get_variable("VERBENA_FABRIC"), *name = chosen ? chosen : "default";
	struct state state;
	int err;

	if (!is_fabric_name(name)) {
		finding(PROBLEM, "VERBENA_FABRIC is '%s'", name);
		advice("use a name that has " FABRIC_NAME_RULE);
		return false;
	}
	err = state_open(&state, directory, name);
	if (!err)
		state_close(&state);
	if (!err && state.in_use)
		finding(FINE, "the fabric %s is in use; verbena ls shows by whom", name);
	/* The next process replaces a state file that nobody uses, whatever is in it. */
	if (!err || err == -ENOENT || (err == -EPROTO && !state.in_use))
		return true;
	finding(PROBLEM, "%s", verbena_why());
	advice("%s, or choose another fabric with verbena run --fabric NAME",
	       state.in_use ? "end the processes that use it" : "remove it");
	return false;
}

bool examine_software(void)
{
	char directory[MAX_DIRECTORY_LENGTH + 1];
	bool usable = false;

	heading("\nSoftware device");
	if (find_fabric_directory(directory))
		finding(PROBLEM, "%s", verbena_why());
	else
		usable = examine_directory(directory) && examine_room(directory) &&
			 examine_fabric(directory) && probe_software_device();
	examine_direct_copies();
	return usable;
}
