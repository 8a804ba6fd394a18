/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* rstream's command line. */
#include <errno.h>
#include <getopt.h>
#include <stdio.h>

#include "examples/rstream.h"

static _Noreturn void usage(void)
{
	printf("usage: %s [OPTION...]\n"
	       "  -s HOST     connect to HOST; without it, be the server\n"
	       "  -b ADDRESS  the local address\n"
	       "  -p PORT     default 7471\n"
	       "  -f FORMAT   how addresses are written: name, ip or ipv6\n"
	       "  -S BYTES    size of a transfer, or \"all\" for a long series\n"
	       "  -C COUNT    transfers each way in an iteration\n"
	       "  -I COUNT    iterations\n"
	       "  -B BYTES    size of the socket's buffers\n"
	       "  -i BYTES    inline size\n"
	       "  -k SECONDS  send keep-alives\n"
	       "  -T WORD     any of these, or its first letter:\n"
	       "      nonblocking  spin on the calls (the default)\n"
	       "      async        wait in poll\n"
	       "      blocking     wait in the calls\n"
	       "      verify       check the data\n"
	       "      resolve      look addresses up with rdma_getaddrinfo\n"
	       "      sockets      use TCP\n"
	       "      fork         use TCP, and serve in a child process\n"
	       "  -h, --help  show this text\n",
	       program_invocation_short_name);
	exit(EXIT_SUCCESS);
}

static bool abbreviates(const char *text, const char *word)
{
	return *text && !strncasecmp(text, word, strlen(text));
}

static void set_test_option(struct options *options, const char *text)
{
	if (abbreviates(text, "nonblocking")) {
		options->mode = MODE_SPIN;
	} else if (abbreviates(text, "async")) {
		options->mode = MODE_POLL;
	} else if (abbreviates(text, "blocking")) {
		options->mode = MODE_BLOCK;
	} else if (abbreviates(text, "verify")) {
		options->verify = true;
	} else if (abbreviates(text, "resolve")) {
		options->rdma_resolver = true;
	} else if (abbreviates(text, "sockets") || abbreviates(text, "fork")) {
		options->calls = &tcp_calls;
		options->fork |= abbreviates(text, "fork");
	} else {
		die("-T is '%s', which is not a test option", text);
	}
}

static void set_format(struct options *options, const char *text)
{
	options->numeric = strcasecmp(text, "name") != 0;
	if (!strcasecmp(text, "ip"))
		options->family = AF_INET;
	else if (!strcasecmp(text, "ipv6"))
		options->family = AF_INET6;
	else if (options->numeric)
		die("-f is '%s'; use name, ip or ipv6", text);
}

static unsigned int custom_value(struct options *options, const char *name, const char *text)
{
	options->custom = true;
	return option_number(name, text, 1, INT32_MAX);
}

void parse_options(struct options *options, int argc, char **argv)
{
	static const struct option names[] = { { "help", no_argument, NULL, 'h' }, { 0 } };
	static const char letters[] = "s:b:p:f:S:C:I:B:i:k:T:h";

	*options = (struct options){ .calls = &rdma_calls,
				     .port = "7471",
				     .size = 1000,
				     .transfers = 1000,
				     .iterations = 1,
				     .buffer_size = 512 << 10,
				     .inline_size = 64 };

	for (int letter; (letter = getopt_long(argc, argv, letters, names, NULL)) != -1;) {
		if (letter == 's')
			options->server = optarg;
		else if (letter == 'b')
			options->source = optarg;
		else if (letter == 'p')
			options->port = optarg;
		else if (letter == 'f')
			set_format(options, optarg);
		else if (letter == 'S' && !strcasecmp(optarg, "all"))
			options->all_sizes = true;
		else if (letter == 'S')
			options->size = custom_value(options, "size", optarg);
		else if (letter == 'C')
			options->transfers = custom_value(options, "count", optarg);
		else if (letter == 'I')
			options->iterations = custom_value(options, "iterations", optarg);
		else if (letter == 'B')
			options->buffer_size = (int)option_number("buffer", optarg, 1, INT32_MAX);
		else if (letter == 'i')
			options->inline_size = (int)option_number("inline", optarg, 0, INT32_MAX);
		else if (letter == 'k')
			options->keepalive = (int)option_number("keepalive", optarg, 0, INT16_MAX);
		else if (letter == 'T')
			set_test_option(options, optarg);
		else if (letter == 'h')
			usage();
		else
			die("See %s --help", program_invocation_short_name);
	}
	if (optind < argc)
		die("'%s' is not an option. See %s --help", argv[optind],
		    program_invocation_short_name);
}
