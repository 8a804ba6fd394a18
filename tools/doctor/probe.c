/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Tries a device through the libibverbs that was installed with this program. That is loaded by
 * its path, in a child, so that the doctor still runs when the library is what is broken.
 */
#include <dlfcn.h>
#include <errno.h>
#include <infiniband/verbena.h>
#include <infiniband/verbs.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/doctor/doctor.h"

static struct {
	typeof(verbena_why) *why;
	typeof(ibv_get_device_list) *get_device_list;
	typeof(ibv_free_device_list) *free_device_list;
	typeof(ibv_open_device) *open_device;
	typeof(ibv_close_device) *close_device;
	typeof(ibv_alloc_pd) *alloc_pd;
	typeof(ibv_dealloc_pd) *dealloc_pd;
	typeof(ibv_reg_mr) *reg_mr;
	typeof(ibv_dereg_mr) *dereg_mr;
	typeof(ibv_create_cq) *create_cq;
	typeof(ibv_destroy_cq) *destroy_cq;
} verbs;

static bool find_calls(void *library)
{
	return (verbs.why = dlsym(library, "verbena_why")) &&
	       (verbs.get_device_list = dlsym(library, "ibv_get_device_list")) &&
	       (verbs.free_device_list = dlsym(library, "ibv_free_device_list")) &&
	       (verbs.open_device = dlsym(library, "ibv_open_device")) &&
	       (verbs.close_device = dlsym(library, "ibv_close_device")) &&
	       (verbs.alloc_pd = dlsym(library, "ibv_alloc_pd")) &&
	       (verbs.dealloc_pd = dlsym(library, "ibv_dealloc_pd")) &&
	       (verbs.reg_mr = dlsym(library, "ibv_reg_mr")) &&
	       (verbs.dereg_mr = dlsym(library, "ibv_dereg_mr")) &&
	       (verbs.create_cq = dlsym(library, "ibv_create_cq")) &&
	       (verbs.destroy_cq = dlsym(library, "ibv_destroy_cq"));
}

static bool load_verbs(void)
{
	char *path = format("%s/libibverbs.so.1", library_folder());
	void *library;

	/* The trial must not fail on purpose, or appear in the user's trace. */
	unsetenv("VERBENA_CHECK");
	unsetenv("VERBENA_TRACE");
	unsetenv("VERBENA_FAULT");
	library = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
	free(path);
	if (library && find_calls(library))
		return true;
	finding(PROBLEM, "Verbena's libibverbs does not load: %s", dlerror());
	advice("install Verbena again");
	return false;
}

static bool failed(const char *subject, const char *step)
{
	const char *error = strerror(errno), *why = verbs.why();

	finding(PROBLEM, "%s: cannot %s: %s", subject, step, why && *why ? why : error);
	return false;
}

static bool try_memory(const char *name, struct ibv_pd *pd)
{
	static char buffer[64];
	struct ibv_mr *mr = (verbs.reg_mr)(pd, buffer, sizeof(buffer), IBV_ACCESS_LOCAL_WRITE);
	struct ibv_cq *cq;

	if (!mr)
		return failed(name, "register memory");
	verbs.dereg_mr(mr);
	cq = verbs.create_cq(pd->context, 1, NULL, NULL, 0);
	if (!cq)
		return failed(name, "create a CQ");
	verbs.destroy_cq(cq);
	return true;
}

static bool try_device(struct ibv_device *device)
{
	struct ibv_context *context = verbs.open_device(device);
	struct ibv_pd *pd;
	bool works;

	if (!context)
		return failed(device->name, "open it");
	pd = verbs.alloc_pd(context);
	works = pd ? try_memory(device->name, pd) : failed(device->name, "allocate a PD");
	if (pd)
		verbs.dealloc_pd(pd);
	verbs.close_device(context);
	if (works)
		finding(FINE, "%s has a provider, opens, registers memory and makes a CQ",
			device->name);
	return works;
}

static void report_no_provider(const char *name)
{
	finding(PROBLEM, "%s: no provider takes it", name);
	advice("install the distribution's providers (ibverbs-providers on Debian, libibverbs on "
	       "Fedora), and see that a file in /etc/libibverbs.d names the right one");
	advice("IBV_SHOW_WARNINGS=1 verbena doctor shows a provider that does not fit the kernel");
}

/* The device called @name, or the first. */
static bool try_listed(const char *subject, const char *name)
{
	struct ibv_device **list, **device;
	bool works = false;

	if (!load_verbs())
		return false;
	list = verbs.get_device_list(NULL);
	if (!list)
		return failed(subject, "list the devices");
	for (device = list; *device && name && strcmp((*device)->name, name) != 0;)
		device++;
	if (*device)
		works = try_device(*device);
	else
		report_no_provider(subject);
	verbs.free_device_list(list);
	return works;
}

static bool try_kernel_device(const char *name)
{
	return try_listed(name, name);
}

/* On a fabric of its own, so that the user's processes see nothing of it. */
static bool try_software_device(const char *subject)
{
	char fabric[32];

	snprintf(fabric, sizeof(fabric), "doctor-%d", getpid());
	set_variable("VERBENA_FABRIC", fabric);
	return try_listed(subject, NULL);
}

bool probe_kernel_device(const char *name)
{
	return in_child(name, try_kernel_device);
}

bool probe_software_device(void)
{
	return in_child("the software device", try_software_device);
}
