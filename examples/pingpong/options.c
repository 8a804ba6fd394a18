/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The command line of the pingpongs. */
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "examples/pingpong/pingpong.h"

const struct options default_options = {
	.tcp_port = 18515,
	.ib_port = 1,
	.size = 4096,
	.mtu = 1024,
	.num_qp = 1,
	.rx_depth = 500,
	.iters = 1000,
	.gid_index = -1,
};

/* An option. One that is neither a number nor a flag has a case in apply(). */
struct choice {
	char letter;
	const char *name;
	const char *help;
	const char *argument;
	struct {
		unsigned int *value;
		unsigned int least;
		unsigned int most;
	} number;
	bool *flag;
};

static _Noreturn void usage(const struct choice *choices, const char *letters)
{
	printf("Usage: %s [OPTION...] [HOST]\n", program_invocation_short_name);
	puts("Bounces messages off the server at HOST. With no HOST, is that server.\n");
	for (const struct choice *c = choices; c->letter; c++) {
		int width;

		if (!strchr(letters, c->letter))
			continue;
		width = printf("  -%c, --%s%s%s", c->letter, c->name, c->argument ? "=" : "",
			       c->argument ? c->argument : "");
		printf("%*s%s", 24 - width, "", c->help);
		if (c->number.value)
			printf(" (default: %u)", *c->number.value);
		putchar('\n');
	}
	exit(EXIT_SUCCESS);
}

/* The option that comes next, or NULL after the last. */
static const struct choice *next_choice(const struct choice *choices, const char *letters, int argc,
					char **argv)
{
	struct option long_options[32] = { 0 }, *next_long = long_options;
	char short_options[2 * ARRAY_SIZE(long_options)] = "", *next_short = short_options;
	int letter;

	for (const struct choice *c = choices; c->letter; c++) {
		if (!strchr(letters, c->letter))
			continue;
		*next_long++ = (struct option){ c->name, !!c->argument, NULL, c->letter };
		*next_short++ = c->letter;
		if (c->argument)
			*next_short++ = ':';
	}
	letter = getopt_long(argc, argv, short_options, long_options, NULL);
	if (letter == '?')
		die("See %s --help", program_invocation_short_name);
	for (const struct choice *c = choices; c->letter; c++)
		if (c->letter == letter)
			return c;
	return NULL;
}

static void apply(struct options *opt, const struct choice *c)
{
	if (c->number.value)
		*c->number.value = option_number(c->name, optarg, c->number.least, c->number.most);
	else if (c->flag)
		*c->flag = true;
	else if (c->letter == 'd')
		opt->device = optarg;
	else if (c->letter == 'g' && !strcmp(optarg, "-1"))
		opt->gid_index = -1;
	else if (c->letter == 'g')
		opt->gid_index = (int)option_number(c->name, optarg, 0, 255);
}

static void check_combination(const struct options *opt)
{
	if (opt->mtu & (opt->mtu - 1))
		die("--mtu is %u; use 256, 512, 1024, 2048 or 4096", opt->mtu);
	if (opt->rx_depth < opt->num_qp)
		die("--rx-depth is %u; each of the %u QPs needs a receive", opt->rx_depth,
		    opt->num_qp);
	if (opt->odp && opt->device_memory)
		die("--dm cannot be combined with --odp or --iodp");
	if (opt->prefetch && !opt->odp)
		die("--prefetch needs --odp or --iodp");
}

void parse_options(struct options *opt, const char *letters, int argc, char **argv)
{
	const struct options defaults = *opt;
	const struct choice choices[] = {
		{ 'p', "port", "TCP port", "N", .number = { &opt->tcp_port, 1, 65535 } },
		{ 'd', "ib-dev", "the device (default: the first)", .argument = "NAME" },
		{ 'i', "ib-port", "the device's port", "N", .number = { &opt->ib_port, 1, 255 } },
		{ 's', "size", "message size", "BYTES", .number = { &opt->size, 0, INT_MAX } },
		{ 'm', "mtu", "path MTU", "BYTES", .number = { &opt->mtu, 256, 4096 } },
		{ 'q', "num-qp", "how many QPs", "N", .number = { &opt->num_qp, 1, MAX_LANES } },
		{ 'r', "rx-depth", "receives posted", "N",
		  .number = { &opt->rx_depth, 1, 1 << 30 } },
		{ 'n', "iters", "round trips in all", "N", .number = { &opt->iters, 1, INT_MAX } },
		{ 'l', "sl", "service level", "N", .number = { &opt->sl, 0, 15 } },
		{ 'g', "gid-idx", "address by this GID, as RoCE requires", .argument = "N" },
		{ 'e', "events", "wait for events instead of polling", .flag = &opt->events },
		{ 'c', "chk", "check every message", .flag = &opt->check },
		{ 'o', "odp", "register with on-demand paging", .flag = &opt->odp },
		{ 'O', "iodp", "register all memory, on demand", .flag = &opt->implicit_odp },
		{ 'P', "prefetch", "prefetch the on-demand pages", .flag = &opt->prefetch },
		{ 't', "ts", "time the receives by the device's clock", .flag = &opt->timestamps },
		{ 'j', "dm", "keep messages in the device's memory", .flag = &opt->device_memory },
		{ 'N', "new_send", "send with the ibv_wr_* calls", .flag = &opt->new_send },
		{ 'h', "help", .help = "show this text" },
		{ 0 },
	};
	const struct choice *choice;

	while ((choice = next_choice(choices, letters, argc, argv))) {
		if (choice->letter == 'h') {
			*opt = defaults;
			usage(choices, letters);
		}
		apply(opt, choice);
	}
	if (argc - optind > 1)
		die("Both '%s' and '%s' are given as the host", argv[optind], argv[optind + 1]);
	opt->server = argv[optind];
	opt->odp |= opt->implicit_odp;
	check_combination(opt);
}
