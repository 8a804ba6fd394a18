/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* verbena run: turns options into VERBENA_* variables, and becomes the command. */
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/verbena.h"
#include "util/fabric_name.h"
#include "util/number.h"

#define MAX_DEVICES 8

/* An option and the variable that carries it. */
struct setting {
	const char *option;
	const char *variable;
	/* What an option without an argument sets. */
	const char *implied;
	bool (*valid)(const char *value);
	const char *choices;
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

static bool not_empty(const char *text)
{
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
		.valid = not_empty,
		.choices = "the name of a file",
	},
	{
		.option = "fault",
		.variable = "VERBENA_FAULT",
		.valid = not_empty,
		.choices = "at least one rule",
	},
};

/* An empty variable counts as unset, as it does for the libraries. */
static const char *get_variable(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

static void set_variable(const char *name, const char *value)
{
	if (setenv(name, value, 1))
		die("cannot set %s: %s", name, strerror(errno));
}

static void apply_option(const struct setting *setting, const char *argument)
{
	const char *value = setting->implied ? setting->implied : argument;

	if (!setting->valid(value))
		die("--%s is '%s'; use %s", setting->option, value, setting->choices);
	set_variable(setting->variable, value);
}

/* getopt_long() gives these, or FIRST_SETTING plus an index into settings[]. */
enum {
	HELP = 'h',
	MISSING_VALUE = ':',
	UNKNOWN = '?',
	KERNEL = 256,
	FIRST_SETTING
};

static int next_option(int argc, char **argv)
{
	struct option options[ARRAY_SIZE(settings) + 3] = {
		{ "help", no_argument, NULL, HELP },
		{ "kernel", no_argument, NULL, KERNEL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		options[i + 2] = (struct option){
			.name = settings[i].option,
			.has_arg = settings[i].implied ? no_argument : required_argument,
			.val = FIRST_SETTING + (int)i,
		};
	/* With '+', the options end at the command's name. */
	return getopt_long(argc, argv, "+:h", options, NULL);
}

static struct request read_arguments(int argc, char **argv)
{
	const struct setting *software = NULL;
	struct request request = { 0 };
	int option;

	for (int at = optind; (option = next_option(argc, argv)) != -1; at = optind) {
		switch (option) {
		case HELP:
			exit(print_help(&run_subcommand));
		case MISSING_VALUE:
			die("%s needs a value; see verbena run --help", argv[at]);
		case UNKNOWN:
			die("'%s' is not an option of run; see verbena run --help", argv[at]);
		case KERNEL:
			request.kernel = true;
			break;
		default:
			apply_option(&settings[option - FIRST_SETTING], optarg);
			if (settings[option - FIRST_SETTING].software_only)
				software = &settings[option - FIRST_SETTING];
		}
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

static int execute(char **command)
{
	int error;

	execvp(command[0], command);
	error = errno;
	fprintf(stderr, "verbena: cannot run %s: %s\n", command[0], strerror(error));
	return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
}

static int run(int argc, char **argv)
{
	struct request request = read_arguments(argc, argv);
	const char *provider;

	check_variables(request.kernel);
	if (request.kernel)
		unsetenv("VERBENA_FABRIC");
	else if (!get_variable("VERBENA_FABRIC"))
		set_variable("VERBENA_FABRIC", "default");
	anchor_trace();
	provider = get_variable("VERBENA_PROVIDER");
	set_loader_paths(!request.kernel, provider && !strcmp(provider, "distro"));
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
		"  --fault SPEC                 inject failures, repeatably\n"
		"\n"
		"A variable carries each choice: VERBENA_FABRIC, VERBENA_DEVICES and so on, and\n"
		"VERBENA_DIRECT=0. One that is already set takes the place of the default.\n",
	.main = run,
};
