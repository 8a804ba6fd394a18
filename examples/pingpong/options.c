/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The command line of the pingpongs. */
#include <getopt.h>

#include "examples/choices.h"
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
	const struct choice iters = { 'n', "iters", "round trips in all", "N",
				      .number = { &opt->iters, 1, INT_MAX } };
	const struct choice tests = { 'n', "num_tests", "round trips with each client", "N",
				      .number = iters.number };
	const struct choice check = { 'c', "chk", "check every message", .flag = &opt->check };
	const struct choice clients = { 'c', "clients", "how many the server waits for", "N",
					.number = { &opt->num_qp, 1, MAX_LANES } };
	const char *gid_index = NULL;
	const struct choice choices[] = {
		{ 'p', "port", "TCP port", "N", .number = { &opt->tcp_port, 1, 65535 } },
		{ 'd', "ib-dev", "the device (default: the first)", "NAME", .text = &opt->device },
		{ 'i', "ib-port", "the device's port", "N", .number = { &opt->ib_port, 1, 255 } },
		{ 's', "size", "message size", "BYTES", .number = { &opt->size, 0, INT_MAX } },
		{ 'm', "mtu", "path MTU", "BYTES", .number = { &opt->mtu, 256, 4096 } },
		{ 'q', "num-qp", "how many QPs", "N", .number = { &opt->num_qp, 1, MAX_LANES } },
		{ 'r', "rx-depth", "receives posted", "N",
		  .number = { &opt->rx_depth, 1, 1 << 30 } },
		opt->many_clients ? tests : iters,
		{ 'l', "sl", "service level", "N", .number = { &opt->sl, 0, 15 } },
		{ 'g', "gid-idx", "address by this GID, as RoCE requires", "N",
		  .text = &gid_index },
		{ 'e', "events", "wait for events instead of polling", .flag = &opt->events },
		opt->many_clients ? clients : check,
		{ 'o', "odp", "register with on-demand paging", .flag = &opt->odp },
		{ 'O', "iodp", "register all memory, on demand", .flag = &opt->implicit_odp },
		{ 'P', "prefetch", "prefetch the on-demand pages", .flag = &opt->prefetch },
		{ 't', "ts", "time the receives by the device's clock", .flag = &opt->timestamps },
		{ 'j', "dm", "keep messages in the device's memory", .flag = &opt->device_memory },
		{ 'N', "new_send", "send with the ibv_wr_* calls", .flag = &opt->new_send },
		{ 0 },
	};
	const struct command_line line = {
		"Bounces messages off the server at HOST. With no HOST, is that server.",
		choices,
		letters,
		"HOST",
	};

	parse_command_line(&line, argc, argv);
	if (gid_index && strcmp(gid_index, "-1") != 0)
		opt->gid_index = (int)option_number("gid-idx", gid_index, 0, 255);
	if (argc - optind > 1)
		die("Both '%s' and '%s' are given as the host", argv[optind], argv[optind + 1]);
	opt->server = argv[optind];
	if (opt->many_clients && opt->server)
		opt->num_qp = 1;
	opt->odp |= opt->implicit_odp;
	check_combination(opt);
}
