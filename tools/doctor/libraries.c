/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Examines which RDMA libraries a program would load, by asking the dynamic loader. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "tools/doctor/doctor.h"

static const char *const libraries[] = { "libibverbs.so.1", "librdmacm.so.1", "libmlx4.so.1" };

/* What the loader says about one program in one environment. */
struct survey {
	const char *when;
	bool under_run;
	bool broken;
	bool has_verbs;
	bool foreign_verbs;
};

static const char *whose(const char *path)
{
	return is_verbena_library(path) ? "Verbena's" : "not Verbena's";
}

static bool show_default(const char *name)
{
	void *library = dlopen(name, RTLD_LAZY);
	struct link_map *map;

	if (!library || dlinfo(library, RTLD_DI_LINKMAP, &map)) {
		finding(NOTE, "programs started here find no %s: %s", name, dlerror());
		return false;
	}
	finding(NOTE, "programs started here load %s (%s)", map->l_name, whose(map->l_name));
	return is_verbena_library(map->l_name);
}

/* For a libibverbs that is not ours. Returns whether there was anything to report. */
static bool report_unheeded_fabric(enum level level)
{
	if (!get_variable("VERBENA_FABRIC"))
		return false;
	finding(level, "VERBENA_FABRIC is set, but only Verbena's libibverbs reads it");
	advice("start programs with verbena run");
	return true;
}

static void examine_defaults(void)
{
	if (!in_child(libraries[0], show_default))
		report_unheeded_fabric(WARNING);
	in_child(libraries[1], show_default);
}

/* Our own loader: the one that an unknown program names could be anything. */
static const char *loader_path(void)
{
	Dl_info info;

	if (!dladdr(u64_to_ptr(getauxval(AT_BASE)), &info))
		die("cannot find the dynamic loader");
	return info.dli_fname;
}

static bool is_dynamic(const char *path)
{
	const char *loader = loader_path();
	pid_t child = start_child();

	if (!child) {
		execl(loader, loader, "--verify", path, NULL);
		_exit(EXIT_FAILURE);
	}
	return !await_child(child);
}

/* With these variables the loader lists libraries and missing symbols, and runs nothing. */
static _Noreturn void become_loader(const char *path, bool under_run, int output)
{
	const char *loader = loader_path();

	if (under_run)
		set_loader_paths(false);
	set_variable("LD_TRACE_LOADED_OBJECTS", "1");
	set_variable("LD_BIND_NOW", "1");
	set_variable("LD_WARN", "1");
	if (dup2(output, STDOUT_FILENO) >= 0 && dup2(output, STDERR_FILENO) >= 0)
		execl(loader, loader, path, NULL);
	_exit(EXIT_FAILURE);
}

static void note_library(struct survey *survey, const char *name, const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(libraries); i++)
		if (!strcmp(name, libraries[i]))
			finding(NOTE, "%s it loads %s (%s)", survey->when, path, whose(path));
	if (!strcmp(name, libraries[0])) {
		survey->has_verbs = true;
		survey->foreign_verbs = !is_verbena_library(path);
	}
}

/* "\tNAME => PATH (ADDRESS)", "\tNAME => not found", "\tPATH (ADDRESS)", or a complaint. */
static void read_loader_line(struct survey *survey, char *line)
{
	char *arrow = strstr(line, " => "), *address = strrchr(line, '(');

	line[strcspn(line, "\n")] = '\0';
	if (line[0] == '\t' && !arrow)
		return;
	if (line[0] == '\t' && address > arrow) {
		*arrow = address[-1] = '\0';
		note_library(survey, line + 1, arrow + strlen(" => "));
	} else if (strstr(line, "no version information") || strstr(line, "ignored.")) {
		finding(WARNING, "%s the loader says: %s", survey->when, line);
	} else if (!survey->broken) {
		/* The rest follows from the first. */
		line[strcspn(line + 1, "\t") + 1] = '\0';
		finding(WARNING, "%s it does not load: %s", survey->when, line + (*line == '\t'));
		survey->broken = true;
	}
}

static void ask_loader(struct survey *survey, const char *path)
{
	char *line = NULL;
	size_t size = 0;
	FILE *answer;
	pid_t child;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) || !(answer = fdopen(ends[0], "r")))
		die("cannot make a pipe: %s", strerror(errno));
	child = start_child();
	if (!child)
		become_loader(path, survey->under_run, ends[1]);
	close(ends[1]);
	while (getline(&line, &size, answer) > 0)
		read_loader_line(survey, line);
	survey->broken |= await_child(child) != 0;
	free(line);
	fclose(answer);
}

static bool examine_dynamic(const char *path, bool software)
{
	struct survey here = { .when = "started here," };
	struct survey run = { .when = "under verbena run,", .under_run = true };
	const struct survey *judged = software ? &run : &here;

	ask_loader(&here, path);
	if (here.broken || here.foreign_verbs)
		ask_loader(&run, path);
	else
		run = here;
	if (judged->broken) {
		finding(PROBLEM, "%s cannot start", path);
		advice(run.broken ? "install what it lacks" : "start it with verbena run --kernel");
		return false;
	}
	if (!run.has_verbs)
		finding(NOTE, "it does not link libibverbs, but may load it later as a plug-in");
	if (here.foreign_verbs && !run.foreign_verbs && report_unheeded_fabric(PROBLEM))
		return false;
	if (!run.foreign_verbs)
		return true;
	finding(software ? PROBLEM : WARNING,
		"its RPATH overrides verbena run's choice of library");
	advice("link it with -Wl,--enable-new-dtags, or put Verbena's libraries in LD_PRELOAD");
	return !software;
}

/* What makes the loader and the libraries distrust the environment, or NULL. */
static const char *privilege_of(const char *path, const struct stat *status)
{
	if (((status->st_mode & S_ISUID) && status->st_uid != getuid()) ||
	    ((status->st_mode & S_ISGID) && status->st_gid != getgid()))
		return "is set-uid or set-gid";
	if (getuid() && getxattr(path, "security.capability", NULL, 0) > 0)
		return "has file capabilities";
	return NULL;
}

static bool examine_program(const char *path, bool software)
{
	const char *privilege;
	struct stat status;

	if (stat(path, &status) || !S_ISREG(status.st_mode) || !is_dynamic(path)) {
		finding(NOTE, "%s is not a dynamically linked program for this machine", path);
		advice("if it is a script, name the program that it starts");
		return true;
	}
	finding(FINE, "the program is %s", path);
	privilege = privilege_of(path, &status);
	if (privilege) {
		finding(software ? PROBLEM : WARNING,
			"it %s, so it ignores all that verbena run sets", privilege);
		advice("under verbena run, use a plain copy of it");
		return !software;
	}
	return examine_dynamic(path, software);
}

bool examine_libraries(const char *program, bool software)
{
	char *path = program ? find_program(program) : NULL;
	bool loads = true;

	if (program && !path)
		die("cannot find the program %s", program);
	heading("Libraries");
	finding(FINE, "Verbena " PACKAGE_VERSION " is in %s", library_folder());
	if (path)
		loads = examine_program(path, software);
	else
		examine_defaults();
	free(path);
	return loads;
}
