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
/* The library that redirects /sys/class/infiniband and its like, and a link to it. */
#define REDIRECT "/verbena/redirect.so"
#define PRELOAD_FOLDER "/verbena/preload"
#define PRELOAD_NAME "verbena-redirect.so"

/* A variable that lists paths, while its new value is written. */
struct list {
	const char *variable;
	FILE *stream;
	char *value;
	size_t length;
	unsigned int count;
};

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

bool is_verbena_library(const char *path)
{
	char file[PATH_MAX];

	return realpath(path, file) && is_library_folder(dirname(file));
}

const char *program_folder(void)
{
	static char self[PATH_MAX];

	if (!realpath("/proc/self/exe", self))
		die("cannot find this program through /proc/self/exe: %s", strerror(errno));
	return dirname(self);
}

const char *library_folder(void)
{
	static char folder[PATH_MAX];
	char guess[PATH_MAX + sizeof(LIBDIR_FROM_BINDIR)];

	snprintf(guess, sizeof(guess), "%s/%s", program_folder(), LIBDIR_FROM_BINDIR);
	if (!realpath(guess, folder) || !is_library_folder(folder))
		die("Verbena's libraries are not in %s; use the verbena that make install installs",
		    guess);
	return folder;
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

static bool ends_with(const char *text, const char *end)
{
	size_t length = strlen(text);

	return length >= strlen(end) && !strcmp(text + length - strlen(end), end);
}

static void begin_list(struct list *list, const char *variable)
{
	*list = (struct list){ .variable = variable };
	list->stream = open_memstream(&list->value, &list->length);
	if (!list->stream)
		die("out of memory");
}

static void append(struct list *list, const char *folder, const char *name)
{
	fprintf(list->stream, "%s%s%s", list->count++ ? ":" : "", folder, name);
}

static void end_list(struct list *list)
{
	if (fclose(list->stream) ||
	    (list->count ? setenv(list->variable, list->value, 1) : unsetenv(list->variable)))
		die("cannot set %s: %s", list->variable, strerror(errno));
	free(list->value);
}

/* NULL for an empty value, whose one entry would mean the current directory. */
static char *copy_inherited(const struct list *list)
{
	const char *inherited = getenv(list->variable);

	return inherited && *inherited ? format("%s", inherited) : NULL;
}

/*
 * The inherited entries follow ours, except those that an outer run added and that would repeat
 * ours or, for the distribution's provider, have the loader find our libmlx4.
 */
static void set_search_path(const char *folder, bool distro_provider, bool preload_by_name)
{
	char *first = format("%s%s", folder, distro_provider ? DISTRO_FOLDER : "");
	char *copy, *rest, *entry;
	struct list list;

	begin_list(&list, "LD_LIBRARY_PATH");
	append(&list, first, "");
	if (preload_by_name)
		append(&list, folder, PRELOAD_FOLDER);
	rest = copy = copy_inherited(&list);
	while ((entry = strsep(&rest, ":;")))
		if (strcmp(entry, first) != 0 && !ends_with(entry, PRELOAD_FOLDER) &&
		    !(distro_provider && is_library_folder(entry)))
			append(&list, entry, "");
	end_list(&list);
	free(copy);
	free(first);
}

/* Ours goes last, since a sanitizer's runtime must stay first, and replaces an outer run's. */
static void set_preload(const char *ours)
{
	char *copy, *rest, *entry;
	struct list list;

	begin_list(&list, "LD_PRELOAD");
	rest = copy = copy_inherited(&list);
	while ((entry = strsep(&rest, ": ")))
		if (*entry && !ends_with(entry, REDIRECT) && strcmp(entry, PRELOAD_NAME) != 0)
			append(&list, entry, "");
	if (ours)
		append(&list, ours, "");
	end_list(&list);
	free(copy);
}

void unset_preload(void)
{
	set_preload(NULL);
}

bool set_loader_paths(bool redirect)
{
	const char *folder = library_folder(), *provider = get_variable("VERBENA_PROVIDER");
	bool preload, by_name;
	char *library;

	check_loader_can_name(folder);
	preload = redirect && holds(folder, REDIRECT);
	/* LD_PRELOAD is split at spaces too, but a bare name in it is looked for on the path. */
	by_name = preload && strchr(folder, ' ');
	library = by_name ? format(PRELOAD_NAME) : format("%s" REDIRECT, folder);
	set_search_path(folder, provider && !strcmp(provider, "distro"), by_name);
	set_preload(preload ? library : NULL);
	free(library);
	return preload;
}
