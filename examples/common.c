/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What every example needs: a device, options, and a way to stop with an explanation. */
#include <infiniband/verbena.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/resource.h>
#include <time.h>

#include "examples/common.h"
#include "util/number.h"

void die(const char *format, ...)
{
	va_list args;

	fflush(stdout);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputc('\n', stderr);
	exit(EXIT_FAILURE);
}

void warn_why(int error, const char *format, ...)
{
	const char *why = verbena_why();
	va_list args;

	fflush(stdout);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	if (error)
		fprintf(stderr, ": %s", strerror(error));
	if (*why)
		fprintf(stderr, "\n  why: %s", why);
	fputc('\n', stderr);
}

unsigned int option_number(const char *name, const char *text, unsigned int least,
			   unsigned int most)
{
	unsigned long long value;

	if (!parse_number(text, 0, least, most, &value))
		die("--%s is '%s'; use a number from %u to %u", name, text, least, most);
	return value;
}

void *allocate_array(size_t count, size_t size)
{
	void *memory = calloc(count, size);

	if (!memory)
		die("Couldn't allocate %zu times %zu bytes", count, size);
	return memory;
}

double seconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

struct ibv_device **list_devices(void)
{
	struct ibv_device **list = ibv_get_device_list(NULL);

	if (!list)
		die_why(errno, "Failed to get IB devices list");
	return list;
}

struct ibv_device *find_device(struct ibv_device **list, const char *name)
{
	for (; *list; list++)
		if (!name || !strcmp(name, ibv_get_device_name(*list)))
			return *list;
	if (name)
		die("IB device %s not found", name);
	die("No IB devices found");
}

struct ibv_context *open_device(const char *name)
{
	struct ibv_device **list = list_devices();
	struct ibv_device *device = find_device(list, name);
	struct ibv_context *context = ibv_open_device(device);

	if (!context)
		die_why(errno, "Couldn't get context for %s", ibv_get_device_name(device));
	/* An open device outlives the list. */
	ibv_free_device_list(list);
	return context;
}
