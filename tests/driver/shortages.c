/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Uses up descriptors, address space, file size or the fabric's file system, as the argument says,
 * under each call that creates something.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/descriptors.h"
#include "tests/driver/creations.h"
#include "util/reason.h"

#define MOST_OBJECTS 400

struct shortage {
	const char *name;
	void (*begin)(const struct ground *ground, unsigned int slack);
	void (*end)(void);
	int error;
	const char *needed_by; /* a call that cannot do without */
};

static const struct shortage *shortage;
static struct rlimit usual;
static int resource, filler;

static void lower_limit(int which, rlim_t value)
{
	resource = which;
	assert_return_code(getrlimit(resource, &usual), errno);
	assert_return_code(setrlimit(resource, &(struct rlimit){ value, usual.rlim_max }), errno);
}

static void restore_limit(void)
{
	assert_return_code(setrlimit(resource, &usual), errno);
}

static void limit_descriptors(const struct ground *ground, unsigned int slack)
{
	lower_limit(RLIMIT_NOFILE, count_descriptors().lowest_free + slack);
}

static void limit_address_space(const struct ground *ground, unsigned int slack)
{
	FILE *file = fopen("/proc/self/statm", "re");
	char line[128];

	assert_non_null(file);
	assert_non_null(fgets(line, sizeof(line), file));
	fclose(file);
	lower_limit(RLIMIT_AS, strtoul(line, NULL, 10) * getpagesize() + 300 * KIB * slack * slack);
}

static void limit_file_size(const struct ground *ground, unsigned int slack)
{
	lower_limit(RLIMIT_FSIZE, MIB * slack);
}

/* The caller has given the fabric a small file system of its own. */
static void fill_file_system(const struct ground *ground, unsigned int slack)
{
	const char *folder = getenv("VERBENA_FABRIC_DIR");
	off_t size = 0;

	if (!folder)
		fail_because("VERBENA_FABRIC_DIR is not set");
	filler = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	assert_return_code(filler, errno);
	for (off_t step = MIB; step >= getpagesize(); step /= 2)
		while (!fallocate(filler, 0, size, step)) {
			size += step;
			assert_true(size <= (off_t)(16 * MIB));
		}
	assert_return_code(ftruncate(filler, size - (off_t)slack * getpagesize()), errno);
}

static void empty_file_system(void)
{
	close(filler);
}

static const struct shortage shortages[] = {
	{ "descriptors", limit_descriptors, restore_limit, EMFILE, "channel" },
	{ "address-space", limit_address_space, restore_limit, ENOMEM, "cq" },
	{ "file-size", limit_file_size, restore_limit, ENOMEM, "context" },
	{ "file-system", fill_file_system, empty_file_system, ENOMEM, "mr" },
};

/* Creates objects until it is refused, and then one more when the shortage is over. */
static bool run_short(const struct creation *creation, unsigned int slack)
{
	/* A file has only one XRC domain. */
	int most = strcmp(creation->name, "xrcd") ? MOST_OBJECTS : 1, count = 0, error = 0;
	void *objects[MOST_OBJECTS];
	unsigned int reasons = 0;
	struct ground ground;

	lay_ground(&ground);
	shortage->begin(&ground, slack);
	for (; count < most; count++) {
		reasons = verbena_why_count();
		objects[count] = creation->create(&ground);
		error = errno;
		if (!objects[count])
			break;
	}
	shortage->end();
	if (count < most) {
		if (error != shortage->error || verbena_why_count() == reasons)
			fail_because("object %d: errno %d, and \"%s\"", count, error,
				     verbena_why());
		objects[count] = creation->create(&ground);
		assert_non_null(objects[count]);
	}
	for (int i = 0; i <= min(count, most - 1); i++)
		assert_int_equal(creation->undo(objects[i]), 0);
	clear_ground(&ground);
	return count < most;
}

static void shortage_gives_an_error_and_passes(void **state)
{
	const struct creation *creation = *state;
	bool refused = run_short(creation, 0);

	if (!strcmp(creation->name, shortage->needed_by))
		assert_true(refused);
	/* With a little room, a call gets further before it fails. */
	for (unsigned int slack = 1; refused && slack < 3; slack++)
		refused = run_short(creation, slack);
}

int main(int argc, char **argv)
{
	for (size_t i = 0; argc == 2 && i < ARRAY_SIZE(shortages); i++)
		if (!strcmp(argv[1], shortages[i].name))
			shortage = &shortages[i];
	if (!shortage) {
		fprintf(stderr, "usage: %s descriptors|address-space|file-size|file-system\n",
			argv[0]);
		return EXIT_FAILURE;
	}
	return run_for_each_creation(shortage->name, shortage_gives_an_error_and_passes);
}
