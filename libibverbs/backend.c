/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Chooses the process's backend: the kernel, unless the user asked for the software device. */
#include "libibverbs/backend.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "libibverbs/kernel.h"
#include "libibverbs/layer/host.h"
#include "libibverbs/location.h"
#include "util/reason.h"

static int load_software_device(const struct verbena_backend **backend)
{
	char path[PATH_MAX];
	void *plugin;
	int err;

	err = path_beside_library(path, "verbena/softhca.so");
	if (err)
		return err;
	plugin = dlopen(path, RTLD_NOW);
	if (!plugin)
		return refuse(ENOSYS,
			      "VERBENA_FABRIC is set, but the software device did not load: %s",
			      dlerror());
	*backend = dlsym(plugin, VERBENA_BACKEND_SYMBOL);
	if (!*backend) {
		dlclose(plugin);
		return refuse(ENOSYS, "%s is from another release: it lacks %s", path,
			      VERBENA_BACKEND_SYMBOL);
	}
	return 0;
}

int verbena_get_backend(const struct verbena_backend **backend)
{
	/* The exchange publishes a loaded plug-in to the load. Threads that race choose alike. */
	static const struct verbena_backend *_Atomic chosen;
	const struct verbena_backend *found = atomic_load_explicit(&chosen, memory_order_acquire);

	if (!found) {
		const struct verbena_backend *choice = &kernel_backend;
		const char *fabric = secure_getenv("VERBENA_FABRIC");
		int err = fabric && *fabric ? load_software_device(&choice) : 0;

		if (err)
			return err;
		if (atomic_compare_exchange_strong(&chosen, &found, choice))
			found = choice;
	}
	*backend = layers_backend(found);
	return 0;
}
