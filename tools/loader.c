/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Finds the libraries that were installed with this program, and points the loader at them. */
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/verbena.h"

/* Inside the library folder: links to our libraries, except the provider. */
#define DISTRO_FOLDER "/verbena/distro"

static bool holds(const char *folder, const char *name)
{
	char path[PATH_MAX];

	return snprintf(path, sizeof(path), "%s%s", folder, name) < (int)sizeof(path) &&
	       !access(path, F_OK);
}

/* Some Verbena's, as opposed to rdma-core's, which has no DISTRO_FOLDER. */
static bool is_library_folder(const char *folder)
{
	return holds(folder, DISTRO_FOLDER "/libibverbs.so.1");
}

static void find_library_folder(char folder[PATH_MAX])
{
	char self[PATH_MAX], guess[PATH_MAX + sizeof(LIBDIR_FROM_BINDIR)];

	if (!realpath("/proc/self/exe", self))
		die("cannot find this program through /proc/self/exe: %s", strerror(errno));
	snprintf(guess, sizeof(guess), "%s/%s", dirname(self), LIBDIR_FROM_BINDIR);
	if (!realpath(guess, folder) || !is_library_folder(folder))
		die("Verbena's libraries are not in %s; use the verbena that make install installs",
		    guess);
}

/* The loader splits at or expands these, and has no way to quote them. */
static void check_loader_can_name(const char *folder)
{
	static const char *const special[] = { ":", ";", "${", "$ORIGIN", "$LIB", "$PLATFORM" };

	for (size_t i = 0; i < ARRAY_SIZE(special); i++)
		if (strstr(folder, special[i]))
			die("LD_LIBRARY_PATH cannot name %s, because of its '%s'; move the tree",
			    folder, special[i]);
}

/*
 * Appends the inherited entries, except a repeat of @first and, for the distribution's provider,
 * the folders in which an outer run would have the loader find ours.
 */
static void append_inherited(FILE *path, const char *first, bool distro_provider)
{
	const char *inherited = getenv("LD_LIBRARY_PATH");
	char *copy, *rest, *entry;

	/* An empty entry would mean the current directory. */
	if (!inherited || !*inherited)
		return;
	copy = strdup(inherited);
	if (!copy)
		die("out of memory");
	for (rest = copy; (entry = strsep(&rest, ":;"));)
		if (strcmp(entry, first) != 0 && !(distro_provider && is_library_folder(entry)))
			fprintf(path, ":%s", entry);
	free(copy);
}

void set_loader_path(bool distro_provider)
{
	char folder[PATH_MAX], first[PATH_MAX + sizeof(DISTRO_FOLDER)];
	size_t length;
	char *value;
	FILE *path;

	find_library_folder(folder);
	check_loader_can_name(folder);
	snprintf(first, sizeof(first), "%s%s", folder, distro_provider ? DISTRO_FOLDER : "");

	path = open_memstream(&value, &length);
	if (!path)
		die("out of memory");
	fputs(first, path);
	append_inherited(path, first, distro_provider);
	if (fclose(path) || setenv("LD_LIBRARY_PATH", value, 1))
		die("cannot set LD_LIBRARY_PATH: %s", strerror(errno));
	free(value);
}
