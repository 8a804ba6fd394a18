/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the library's tests share. */
#include "tests/library/support.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

void tree_remove(const char *path)
{
	char full[PATH_MAX];

	snprintf(full, sizeof(full), TREE "/%s", path);
	assert_true(nftw(full, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0 || errno == ENOENT);
}

void tree_reset(void)
{
	tree_remove("class");
	tree_write("6", "class/infiniband_verbs/abi_version");
}

void tree_write(const char *text, const char *format, ...)
{
	char path[PATH_MAX] = TREE "/";
	va_list args;
	FILE *file;

	va_start(args, format);
	vsnprintf(path + strlen(path), sizeof(path) - strlen(path), format, args);
	va_end(args);
	for (char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(path, 0755);
		*slash = '/';
	}
	file = fopen(path, "we");
	assert_non_null(file);
	fprintf(file, "%s\n", text);
	assert_int_equal(fclose(file), 0);
}

void tree_add_device(int node, const char *name)
{
	tree_write(name, "class/infiniband_verbs/uverbs%d/ibdev", node);
	tree_write("1", "class/infiniband_verbs/uverbs%d/abi_version", node);
	/* A major number kept for local use, so that no real device is opened. */
	tree_write("60:0", "class/infiniband_verbs/uverbs%d/dev", node);
	tree_write("1: CA", "class/infiniband/%s/node_type", name);
	tree_write("0002:c903:00ab:cdef", "class/infiniband/%s/node_guid", name);
}

struct ibv_context *open_first_device(void)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	struct ibv_context *context = list && list[0] ? ibv_open_device(list[0]) : NULL;

	ibv_free_device_list(list);
	if (!context)
		fail_msg("cannot open a device: %s", verbena_why());
	return context;
}

bool is_kept_from_children(const void *address)
{
	FILE *smaps = fopen("/proc/self/smaps", "re");
	bool inside = false, kept = false;
	char line[PATH_MAX + 128];

	assert_non_null(smaps);
	while (fgets(line, sizeof(line), smaps)) {
		char *rest;
		uint64_t start = strtoull(line, &rest, 16);

		if (*rest == '-') {
			inside = start <= ptr_to_u64(address) &&
				 ptr_to_u64(address) < strtoull(rest + 1, NULL, 16);
		} else if (inside && strncmp(line, "VmFlags:", strlen("VmFlags:")) == 0) {
			kept = strstr(line, " dc");
			break;
		}
	}
	fclose(smaps);
	assert_true(inside);
	return kept;
}

uint32_t random_below(uint32_t limit)
{
	static unsigned short seed[3] = { 1, 2, 3 };

	return nrand48(seed) % limit;
}
