/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* verbena doctor: chooses the examinations, and gives the verdict. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/doctor/doctor.h"

enum {
	KERNEL = FIRST_LONG_OPTION,
	SOFTWARE
};

static const struct option options[] = {
	{ "help", no_argument, NULL, 'h' },
	{ "kernel", no_argument, NULL, KERNEL },
	{ "software", no_argument, NULL, SOFTWARE },
	{ 0 },
};

/* Inside verbena run, the preloaded library would show us the software device's sysfs. */
static void leave_run(char **argv)
{
	unsetenv("VERBENA_FABRIC");
	unset_preload();
	execv("/proc/self/exe", argv - 1);
	die("cannot start again through /proc/self/exe: %s", strerror(errno));
}

static int give_verdict(bool usable, const char *verdict)
{
	printf("\n%s\n", verdict);
	finish_output();
	return usable ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int examine(int choice, const char *program)
{
	bool software = choice == SOFTWARE || get_variable("VERBENA_FABRIC");
	bool loads = examine_libraries(program, software);
	bool opens = examine_layers();
	bool usable = software ? examine_software() : examine_kernel();
	/* Whoever has a card may want the software device too, so it is examined either way. */
	bool has_fallback = !choice && !software && examine_software();

	if (!opens)
		return give_verdict(false, "No device is usable with these variables.");
	if (usable && !loads)
		return give_verdict(false, "A device is usable, but not by this program.");
	if (software)
		return give_verdict(usable, usable ? "The software device is usable." :
						     "The software device is not usable.");
	if (!usable && has_fallback)
		return give_verdict(false, "No kernel device is usable. For the software device, "
					   "use: verbena run PROGRAM");
	return give_verdict(usable,
			    usable ? "A kernel device is usable." : "No kernel device is usable.");
}

static int doctor(int argc, char **argv)
{
	int option, choice = 0;

	while ((option = next_option(&doctor_subcommand, argc, argv, options)) != -1) {
		if (choice && choice != option)
			die("--kernel and --software exclude each other");
		choice = option;
	}
	if (argc - optind > 1)
		die("doctor takes one program, without its arguments; '%s' is too much",
		    argv[optind + 1]);
	if (choice == KERNEL && get_variable("VERBENA_FABRIC"))
		leave_run(argv);
	return examine(choice, argv[optind]);
}

const struct subcommand doctor_subcommand = {
	.name = "doctor",
	.arguments = "[--kernel | --software] [PROGRAM]",
	.help = "Says why there is no usable device, what to do about it, and which libraries\n"
		"PROGRAM would load. PROGRAM is not run.\n"
		"\n"
		"  --kernel    examine only the kernel's devices\n"
		"  --software  examine only the software device (default inside verbena run)\n"
		"\n"
		"The status is 0 if a kernel device is usable and 1 if not. Where only the software\n"
		"device is examined, the status is about that.\n",
	.main = doctor,
};
