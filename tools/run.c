/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* verbena run: turns options into VERBENA_* variables, and becomes the command. */
#include <errno.h>
#include <infiniband/verbena.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "layers/trace/file.h"
#include "softhca/fabric/port.h"
#include "tools/verbena.h"
#include "util/fabric_name.h"
#include "util/number.h"

/* An option and the variable that carries it. */
struct setting {
	const char *option;
	const char *variable;
	/* What an option without an argument sets. */
	const char *implied;
	bool (*valid)(const char *value);
	const char *choices;
	/* What goes between the values of a repeated option. Without it the last one wins. */
	const char *joint;
	bool software_only;
};

struct request {
	bool kernel;
	char **command;
};

static bool valid_devices(const char *text)
{
	unsigned long long count;

	return parse_number(text, 10, 1, MAX_DEVICES, &count);
}

static bool valid_provider(const char *name)
{
	return !strcmp(name, "verbena") || !strcmp(name, "distro");
}

static bool valid_link(const char *name)
{
	return !strcmp(name, "ib") || !strcmp(name, "roce");
}

static bool valid_dialect(const char *name)
{
	return !strcmp(name, "extended") || !strcmp(name, "mainline");
}

/* Whoever writes "-" means standard output, which processes cannot share as a trace. */
static bool valid_trace(const char *name)
{
	return *name && strcmp(name, "-") != 0;
}

/* Each of several options is read alone too, so that a mistake's position is within it. */
static bool valid_fault(const char *text)
{
	check_fault_spelling(text);
	return *text;
}

static bool valid_switch(const char *text)
{
	return !strcmp(text, "0") || !strcmp(text, "1");
}

static const struct setting settings[] = {
	{
		.option = "fabric",
		.variable = "VERBENA_FABRIC",
		.valid = is_fabric_name,
		.choices = "a name that has " FABRIC_NAME_RULE,
		.software_only = true,
	},
	{
		.option = "devices",
		.variable = "VERBENA_DEVICES",
		.valid = valid_devices,
		.choices = "a number from 1 to 8",
		.software_only = true,
	},
	{
		.option = "link",
		.variable = "VERBENA_LINK",
		.valid = valid_link,
		.choices = "ib or roce",
		.software_only = true,
	},
	{
		.option = "dialect",
		.variable = "VERBENA_DIALECT",
		.valid = valid_dialect,
		.choices = "extended or mainline",
		.software_only = true,
	},
	{
		.option = "provider",
		.variable = "VERBENA_PROVIDER",
		.valid = valid_provider,
		.choices = "verbena or distro",
	},
	{
		.option = "no-direct",
		.variable = "VERBENA_DIRECT",
		.implied = "0",
		.valid = valid_switch,
		.choices = "0 or 1",
		.software_only = true,
	},
	{
		.option = "check",
		.variable = "VERBENA_CHECK",
		.implied = "1",
		.valid = valid_switch,
		.choices = "0 or 1",
	},
	{
		.option = "trace",
		.variable = "VERBENA_TRACE",
		.valid = valid_trace,
		.choices = "the name of a regular file",
	},
	{
		.option = "fault",
		.variable = "VERBENA_FAULT",
		.valid = valid_fault,
		.choices = "at least one rule",
		.joint = "\n;", /* ends a comment, and then a rule */
	},
};

static void apply_option(const struct setting *setting, const char *argument, bool is_repeat)
{
	const char *value = setting->implied ? setting->implied : argument;
	char *joined = NULL;

	if (!setting->valid(value))
		die("--%s is '%s'; use %s", setting->option, value, setting->choices);
	if (is_repeat && setting->joint)
		value = joined =
			format("%s%s%s", get_variable(setting->variable), setting->joint, value);
	set_variable(setting->variable, value);
	free(joined);
}

/* next_option() gives this, or FIRST_SETTING plus an index into settings[]. */
enum {
	KERNEL = FIRST_LONG_OPTION,
	FIRST_SETTING
};

static int next_run_option(int argc, char **argv)
{
	struct option options[ARRAY_SIZE(settings) + 3] = {
		{ "help", no_argument, NULL, 'h' },
		{ "kernel", no_argument, NULL, KERNEL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		options[i + 2] = (struct option){
			.name = settings[i].option,
			.has_arg = settings[i].implied ? no_argument : required_argument,
			.val = FIRST_SETTING + (int)i,
		};
	return next_option(&run_subcommand, argc, argv, options);
}

static struct request read_arguments(int argc, char **argv)
{
	const struct setting *software = NULL;
	bool given[ARRAY_SIZE(settings)] = { 0 };
	struct request request = { 0 };
	int option;

	while ((option = next_run_option(argc, argv)) != -1) {
		if (option == KERNEL) {
			request.kernel = true;
			continue;
		}
		option -= FIRST_SETTING;
		apply_option(&settings[option], optarg, given[option]);
		given[option] = true;
		if (settings[option].software_only)
			software = &settings[option];
	}
	if (request.kernel && software)
		die("--%s is for the software device, which --kernel turns off", software->option);
	if (optind == argc)
		die("run needs a command; see verbena run --help");
	request.command = argv + optind;
	return request;
}

/* The command would meet a bad inherited value too, but might not say why it has no device. */
static void check_variables(bool kernel)
{
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		const struct setting *setting = &settings[i];
		const char *value = get_variable(setting->variable);

		if (value && !(kernel && setting->software_only) && !setting->valid(value))
			die("%s is '%s'; use %s", setting->variable, value, setting->choices);
	}
}

/* The command and its children may change their directory before they open the file. */
static void anchor_trace(void)
{
	const char *file = get_variable("VERBENA_TRACE");
	char *here, *path;

	if (!file || *file == '/')
		return;
	here = getcwd(NULL, 0);
	if (!here)
		die("cannot find the current directory for the trace %s: %s", file,
		    strerror(errno));
	path = format("%s/%s", here[1] ? here : "", file);
	set_variable("VERBENA_TRACE", path);
	free(path);
	free(here);
}

/* So a command that makes no RDMA call leaves a trace too, and not an empty file. */
static void begin_trace(void)
{
	const char *path = get_variable("VERBENA_TRACE");

	if (path && trace_file_open(path))
		die("%s", verbena_why());
}

/* Inside another run, the preloaded library hides the kernel's devices from us. */
static void check_fault_targets(bool kernel)
{
	const char *text = get_variable("VERBENA_FAULT");

	if (text && !(kernel && get_variable("VERBENA_FABRIC")))
		warn_of_idle_faults(text, kernel);
}

/* "PID:FABRIC:DIRECTORY": the fabric lasts while that process does. An outer run's stays. */
static void name_keeper(void)
{
	const char *directory = get_variable("VERBENA_FABRIC_DIR");
	const char *outer = get_variable("VERBENA_KEEPER");
	char *own = format("%d:%s:%s", getpid(), get_variable("VERBENA_FABRIC"),
			   directory ? directory : "");
	char *place = NULL;
	long pid = outer ? strtol(outer, &place, 10) : 0;

	if (pid <= 0 || pid > INT_MAX || strcmp(place, strchr(own, ':')) != 0 ||
	    kill((pid_t)pid, 0))
		set_variable("VERBENA_KEEPER", own);
	free(own);
}

static int execute(char **command)
{
	char *own;
	int error;

	execvp(command[0], command);
	error = errno;
	own = find_own_program(command[0]);
	if (own)
		execv(own, command);
	free(own);
	fprintf(stderr, "verbena: cannot run %s: %s\n", command[0], strerror(error));
	return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
}

static int run(int argc, char **argv)
{
	struct request request = read_arguments(argc, argv);

	check_variables(request.kernel);
	check_fault_targets(request.kernel);
	if (request.kernel)
		unsetenv("VERBENA_FABRIC");
	else if (!get_variable("VERBENA_FABRIC"))
		set_variable("VERBENA_FABRIC", "default");
	if (set_loader_paths(!request.kernel && tolerates_preload(request.command[0])))
		name_keeper();
	else
		unsetenv("VERBENA_KEEPER");
	anchor_trace();
	begin_trace();
	return execute(request.command);
}

const struct subcommand run_subcommand = {
	.name = "run",
	.arguments = "[OPTION...] [--] COMMAND...",
	.help = "Runs COMMAND on Verbena's libraries and a software device.\n"
		"\n"
		"  --kernel                     use the kernel's devices instead\n"
		"  --fabric NAME                programs on one fabric see each other (default: default)\n"
		"  --devices N                  how many software devices, 1 to 8 (default: 1)\n"
		"  --link ib|roce               InfiniBand or Ethernet ports (default: ib)\n"
		"  --provider verbena|distro    whose libmlx4 (default: verbena)\n"
		"  --dialect extended|mainline  which kernel interface the device speaks\n"
		"                               (default: extended; mainline with --provider distro)\n"
		"  --no-direct                  never use process_vm_readv or process_vm_writev\n"
		"  --check                      explain each failure and misuse on stderr\n"
		"  --trace FILE                 record calls and completions, for Perfetto\n"
		"  --fault SPEC                 inject failures, repeatably, as in\n"
		"                               'fail reg_mr at 3 with ENOMEM; drop ud 5%'\n"
		"\n"
		"A variable carries each choice: VERBENA_FABRIC, VERBENA_DEVICES and so on, and\n"
		"VERBENA_DIRECT=0. One that is already set takes the place of the default.\n"
		"\n"
		"A SPEC has any number of these rules, which docs/faults.md defines:\n"
		"  fail CALL [with ERRNO] [WHICH]\n"
		"  error send|write|read|atomic|recv|any [with STATUS] [WHICH]\n"
		"  drop ud|uc|any [WHICH]\n"
		"  delay CALL|completion by TIME [WHICH]\n"
		"  port [N] down [for TIME] [WHEN]\n"
		"  port [N] up [WHEN]\n"
		"  device fatal|removed [WHEN]\n"
		"  seed N\n"
		"WHICH is at N, from N, every N, N% or times N. WHEN is after TIME or at CALL N.\n",
	.main = run,
};
