/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Finds providers' files and loads them, a group at a time, as devices need them. */
#include <dirent.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "libibverbs/location.h"
#include "libibverbs/log.h"
#include "libibverbs/provider.h"
#include "util/reason.h"

#define SUFFIX "-rdmav34.so"
#define OWN_NAME "mlx4"
#define OWN_FILE "libmlx4.so.1"
#define BLANKS " \t\r\n"

static bool use_distro_mlx4;

int provider_read_choice(void)
{
	const char *choice = secure_getenv("VERBENA_PROVIDER");

	use_distro_mlx4 = choice && strcmp(choice, "distro") == 0;
	if (choice && *choice && !use_distro_mlx4 && strcmp(choice, "verbena") != 0)
		return refuse(EINVAL, "VERBENA_PROVIDER is \"%s\"; it must be verbena or distro",
			      choice);
	return 0;
}

bool provider_is_own(const struct verbs_device_ops *ops)
{
	char path[PATH_MAX], own[PATH_MAX], file[PATH_MAX];
	Dl_info info;

	return dladdr(ops, &info) && realpath(info.dli_fname, file) &&
	       !path_beside_library(path, OWN_FILE) && realpath(path, own) &&
	       strcmp(own, file) == 0;
}

bool provider_is_wanted(const struct verbs_device_ops *ops)
{
	return !use_distro_mlx4 || !provider_is_own(ops);
}

/* The provider's constructor registers it. It is never unloaded. */
static void load_file(const char *path)
{
	if (!dlopen(path, RTLD_NOW))
		log_warning("couldn't load driver '%s': %s", path, dlerror());
}

static bool find_under(char path[PATH_MAX], const char *libdir, const char *file)
{
	return snprintf(path, PATH_MAX, "%s/libibverbs/%s", libdir, file) < PATH_MAX &&
	       access(path, F_OK) == 0;
}

/* The loader knows this distribution's library folders: multiarch, lib64 or whatever they are. */
static bool find_under_loader_path(char path[PATH_MAX], const char *file)
{
	void *program = dlopen(NULL, RTLD_LAZY);
	Dl_serinfo size, *search = NULL;
	bool found = false;

	if (!program)
		return false;
	if (dlinfo(program, RTLD_DI_SERINFOSIZE, &size) == 0)
		search = malloc(size.dls_size);
	if (search) {
		search->dls_size = size.dls_size;
		search->dls_cnt = size.dls_cnt;
		if (dlinfo(program, RTLD_DI_SERINFO, search) == 0)
			for (unsigned int i = 0; i < search->dls_cnt && !found; i++)
				found = find_under(path, search->dls_serpath[i].dls_name, file);
	}
	free(search);
	dlclose(program);
	return found;
}

static bool find_provider(char path[PATH_MAX], const char *file)
{
	char libdir[PATH_MAX];

	return (!path_beside_library(libdir, ".") && find_under(path, libdir, file)) ||
	       find_under_loader_path(path, file) || find_under(path, "/usr/local/lib64", file) ||
	       find_under(path, "/usr/local/lib", file);
}

static void load_by_name(const char *name)
{
	char file[PATH_MAX], path[PATH_MAX];
	bool absolute = name[0] == '/';

	if (snprintf(file, sizeof(file), "%s%s" SUFFIX, absolute ? "" : "lib", name) >= PATH_MAX)
		log_warning("couldn't load driver '%.64s...': its name is too long", name);
	else
		load_file(!absolute && find_provider(path, file) ? path : file);
}

static void load_from_environment(void)
{
	const char *list = secure_getenv("RDMAV_DRIVERS");
	char *names, *rest;

	if (!list)
		list = secure_getenv("IBV_DRIVERS");
	if (!list)
		return;
	names = strdup(list);
	if (!names) {
		log_warning("no memory to load the drivers %s", list);
		return;
	}
	for (char *name = strtok_r(names, ":;", &rest); name; name = strtok_r(NULL, ":;", &rest))
		load_by_name(name);
	free(names);
}

static void load_mlx4(void)
{
	char path[PATH_MAX];

	if (use_distro_mlx4)
		load_by_name(OWN_NAME);
	else
		load_file(path_beside_library(path, OWN_FILE) ? OWN_FILE : path);
}

static void obey_line(const char *path, char *line)
{
	char *rest;
	const char *word = strtok_r(line, BLANKS, &rest);
	const char *name;

	if (!word || *word == '#')
		return;
	name = strtok_r(NULL, BLANKS, &rest);
	if (strcmp(word, "driver") != 0 || !name)
		log_notice("%s: expected \"driver NAME\", not a line that starts \"%s\"", path,
			   word);
	else if (strcmp(name, OWN_NAME) != 0) /* load_mlx4() has settled that one */
		load_by_name(name);
}

static void obey_file(const char *folder, const char *name)
{
	char path[PATH_MAX], *line = NULL;
	size_t size = 0;
	FILE *file;

	if (snprintf(path, sizeof(path), "%s/%s", folder, name) >= PATH_MAX)
		return;
	file = fopen(path, "re");
	if (!file) {
		log_warning("couldn't read the list of drivers in '%s': %m", path);
		return;
	}
	while (getline(&line, &size, file) >= 0)
		obey_line(path, line);
	free(line);
	fclose(file);
}

static void obey_folder(const char *folder)
{
	struct dirent **entries;
	int count = scandir(folder, &entries, NULL, alphasort);

	if (count < 0)
		return;
	for (int i = 0; i < count; i++) {
		if (entries[i]->d_name[0] != '.')
			obey_file(folder, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
}

static void load_from_prefix(void)
{
	char folder[PATH_MAX];

	if (!path_beside_library(folder, "../etc/libibverbs.d"))
		obey_folder(folder);
}

static void load_from_system(void)
{
	obey_folder("/etc/libibverbs.d");
}

bool provider_load_more(void)
{
	static void (*const groups[])(void) = {
		load_from_environment,
		load_mlx4,
		load_from_prefix,
		load_from_system,
	};
	static size_t loaded;

	if (loaded == ARRAY_SIZE(groups))
		return false;
	groups[loaded++]();
	return true;
}
