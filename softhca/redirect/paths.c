/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Which paths stand for the software device's files, and this process's hold on those. */
#include "softhca/redirect/paths.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/single_threaded.h>
#include <unistd.h>

#include "softhca/driver/settings.h"
#include "softhca/driver/sysfs.h"
#include "softhca/fabric/counter_files.h"
#include "softhca/fabric/keeper.h"
#include "util/cancel.h"
#include "util/reason.h"

#define LOCK_PAUSE_US 100

static const char *const folders[] = {
	"/dev/infiniband",	     "/sys/class/infiniband",	    "/sys/class/infiniband_cm",
	"/sys/class/infiniband_mad", "/sys/class/infiniband_verbs", "/sys/class/misc/rdma_cm",
	"/sys/module/mlx4_core",     "/sys/module/mlx4_ib",
};

/* Process ids, since a forked child has neither its parent's threads nor its mapping. */
static struct {
	_Atomic pid_t locked_by;
	pid_t user;
	pid_t keeper;
	struct settings settings;
	struct fabric fabric;
	char root[PATH_MAX];
} place;

/* Set while this thread is in here: its own file calls, and a signal handler's, pass through. */
static __thread bool inside __attribute__((tls_model("initial-exec")));

/* Nobody could ask. The device gives the same reason when the program turns to it. */
void verbena_set_why(const char *format, ...)
{
}

bool is_redirected(const char *path)
{
	if (!path || (strncmp(path, "/sys/", 5) != 0 && strncmp(path, "/dev/", 5) != 0))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
		size_t length = strlen(folders[i]);

		if (!strncmp(path, folders[i], length) && (!path[length] || path[length] == '/'))
			return true;
	}
	return false;
}

/* Pairs with the store in unlock_place(). A lock taken before a fork is free in the child. */
static void lock_place(pid_t self)
{
	inside = true;
	while (atomic_exchange(&place.locked_by, self) == self)
		usleep(LOCK_PAUSE_US);
}

static void unlock_place(void)
{
	atomic_store(&place.locked_by, 0);
	inside = false;
}

static int attach(pid_t self)
{
	int err = settings_read(&place.settings);

	if (!err)
		err = ports_init(&place.fabric.ports, place.settings.ethernet);
	if (!err)
		err = fabric_attach(&place.fabric, place.settings.directory, place.settings.fabric);
	if (err)
		return err;
	/*
	 * The mapping holds the lock, and a shell wants its descriptors for itself. But with more
	 * threads, one may be the device's, and a close would cost it its member lock.
	 */
	if (__libc_single_threaded) {
		close(place.fabric.fd);
		place.fabric.fd = -1;
	}
	place.user = self;
	place.root[0] = '\0';
	return 0;
}

static int find_tree(pid_t self)
{
	int err = place.user == self ? 0 : attach(self);

	if (err || place.root[0])
		return err;
	err = sysfs_provide(&place.fabric, place.settings.devices, place.root, sizeof(place.root));
	if (err)
		place.root[0] = '\0';
	return err;
}

static COLD bool translate(const char *path, char buffer[REDIRECTED_SIZE])
{
	const char *rest = strncmp(path, "/sys/", 5) ? path : path + strlen("/sys");
	int error = errno, cancel_state = forbid_cancel();
	pid_t self = getpid();
	bool found;

	lock_place(self);
	found = !find_tree(self) &&
		snprintf(buffer, REDIRECTED_SIZE, "%s%s", place.root, rest) < REDIRECTED_SIZE;
	if (found && strstr(rest, "/counters"))
		counter_files_update(&place.fabric, true);
	unlock_place();
	restore_cancel(cancel_state);
	errno = error;
	return found;
}

const char *redirect(const char *path, char buffer[REDIRECTED_SIZE])
{
	return unlikely(is_redirected(path)) && !inside && translate(path, buffer) ? buffer : path;
}

/* Now, because the program may change its environment. */
static __attribute__((constructor)) void recognise_keeper(void)
{
	int error = errno;
	pid_t keeper = keeper_named();

	if (keeper && keeper == getpid() && !settings_read(&place.settings)) {
		snprintf(place.fabric.path, sizeof(place.fabric.path), "%s/%s",
			 place.settings.directory, place.settings.fabric);
		place.fabric.fd = -1;
		place.keeper = keeper;
	}
	errno = error;
}

static void abandon(pid_t self)
{
	if (place.user == self)
		munmap(place.fabric.shared, sizeof(*place.fabric.shared));
	place.user = place.keeper = 0;
	fabric_abandon(&place.fabric);
}

__attribute__((destructor)) void leave_fabric(void)
{
	int cancel_state;
	pid_t self;

	if (!place.user && !place.keeper)
		return;
	self = getpid();
	if (inside || (place.user != self && place.keeper != self))
		return;
	cancel_state = forbid_cancel();
	lock_place(self);
	abandon(self);
	unlock_place();
	restore_cancel(cancel_state);
}
