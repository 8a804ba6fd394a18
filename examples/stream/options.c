/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* rstream's command line. */
#include <strings.h>

#include "examples/choices.h"
#include "examples/stream/rstream.h"

static struct options chosen = {
	.calls = &rdma_calls,
	.port = "7471",
	.size = 1000,
	.transfers = 1000,
	.iterations = 1,
	.buffer_size = 512 << 10,
	.inline_size = 64,
};

static bool abbreviates(const char *text, const char *word)
{
	return *text && !strncasecmp(text, word, strlen(text));
}

static void take_test(const char *text)
{
	if (abbreviates(text, "nonblocking")) {
		chosen.mode = MODE_SPIN;
	} else if (abbreviates(text, "async")) {
		chosen.mode = MODE_POLL;
	} else if (abbreviates(text, "blocking")) {
		chosen.mode = MODE_BLOCK;
	} else if (abbreviates(text, "verify")) {
		chosen.verify = true;
	} else if (abbreviates(text, "resolve")) {
		chosen.rdma_resolver = true;
	} else if (abbreviates(text, "sockets") || abbreviates(text, "fork")) {
		chosen.calls = &tcp_calls;
		chosen.fork |= abbreviates(text, "fork");
	} else {
		die("--test is '%s'; use nonblocking, async, blocking, verify, resolve, "
		    "sockets or fork",
		    text);
	}
}

static void take_format(const char *text)
{
	if (!strcasecmp(text, "name"))
		chosen.family = AF_UNSPEC;
	else if (!strcasecmp(text, "ip"))
		chosen.family = AF_INET;
	else if (!strcasecmp(text, "ipv6"))
		chosen.family = AF_INET6;
	else
		die("--format is '%s'; use name, ip or ipv6", text);
	chosen.numeric = chosen.family != AF_UNSPEC;
}

/* Any of these three replaces the series with one test. */
static unsigned int custom_number(const char *name, const char *text)
{
	chosen.custom = true;
	return option_number(name, text, 1, INT_MAX);
}

static void take_size(const char *text)
{
	if (!strcasecmp(text, "all"))
		chosen.all_sizes = true;
	else
		chosen.size = custom_number("size", text);
}

static void take_count(const char *text)
{
	chosen.transfers = custom_number("count", text);
}

static void take_iterations(const char *text)
{
	chosen.iterations = custom_number("iterations", text);
}

static const struct choice choices[] = {
	{ 's', "server", "be a client of this server", "HOST", .text = &chosen.server },
	{ 'b', "bind", "the local address", "ADDRESS", .text = &chosen.source },
	{ 'p', "port", "the server's port", "PORT", .text = &chosen.port },
	{ 'f', "format", "of addresses: name, ip or ipv6", "NAME", .take = take_format },
	{ 'S', "size", "of a transfer, or all for a long series", "BYTES", .take = take_size },
	{ 'C', "count", "transfers each way in an iteration", "N", .take = take_count },
	{ 'I', "iterations", "how many", "N", .take = take_iterations },
	{ 'B', "buffer", "size of the socket's buffers", "BYTES",
	  .number = { &chosen.buffer_size, 1, INT_MAX } },
	{ 'i', "inline", "inline size", "BYTES", .number = { &chosen.inline_size, 0, INT_MAX } },
	{ 'k', "keepalive", "idle time before a probe; 0 sends none", "SECONDS",
	  .number = { &chosen.keepalive, 0, INT16_MAX } },
	{ 'T', "test",
	  "any of these, or its first letter:\n"
	  "      nonblocking         spin on the calls (the default)\n"
	  "      async               wait in poll\n"
	  "      blocking            wait in the calls\n"
	  "      verify              check the data\n"
	  "      resolve             look addresses up with rdma_getaddrinfo\n"
	  "      sockets             use TCP\n"
	  "      fork                use TCP, and serve in a child process",
	  "WORD", .take = take_test },
	{ 0 },
};

void parse_options(struct options *options, int argc, char **argv)
{
	const char *summary = "Measures a stream's latency and bandwidth, over rsockets or TCP.";

	parse_command_line(&(struct command_line){ summary, .choices = choices }, argc, argv);
	*options = chosen;
}
