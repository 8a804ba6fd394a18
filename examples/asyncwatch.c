/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* ibv_asyncwatch: prints a device's asynchronous events as they come. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "examples/common.h"

/* The other events concern a queue, and only reach the process that owns it. */
static const char *const event_names[] = {
	[IBV_EVENT_DEVICE_FATAL] = "IBV_EVENT_DEVICE_FATAL",
	[IBV_EVENT_PORT_ACTIVE] = "IBV_EVENT_PORT_ACTIVE",
	[IBV_EVENT_PORT_ERR] = "IBV_EVENT_PORT_ERR",
	[IBV_EVENT_LID_CHANGE] = "IBV_EVENT_LID_CHANGE",
	[IBV_EVENT_PKEY_CHANGE] = "IBV_EVENT_PKEY_CHANGE",
	[IBV_EVENT_SM_CHANGE] = "IBV_EVENT_SM_CHANGE",
	[IBV_EVENT_CLIENT_REREGISTER] = "IBV_EVENT_CLIENT_REREGISTER",
	[IBV_EVENT_GID_CHANGE] = "IBV_EVENT_GID_CHANGE",
};

static const char *event_name(unsigned int type)
{
	return type < ARRAY_SIZE(event_names) && event_names[type] ? event_names[type] :
								     "unexpected";
}

static _Noreturn void usage(FILE *to, int status)
{
	fprintf(to,
		"Usage: %s [OPTION...]\n"
		"Prints the asynchronous events of a device until it is interrupted.\n\n"
		"  -d, --ib-dev=NAME  the device (default: the first)\n"
		"  -h, --help         show this text\n",
		program_invocation_short_name);
	exit(status);
}

static const char *parse_device_name(int argc, char **argv)
{
	static const struct option options[] = {
		{ "ib-dev", required_argument, NULL, 'd' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	const char *name = NULL;
	int letter;

	while ((letter = getopt_long(argc, argv, "d:h", options, NULL)) == 'd')
		name = optarg;
	if (letter == 'h')
		usage(stdout, EXIT_SUCCESS);
	if (letter != -1 || optind < argc)
		usage(stderr, EXIT_FAILURE);
	return name;
}

int main(int argc, char **argv)
{
	struct ibv_context *context = open_device(parse_device_name(argc, argv));
	struct ibv_async_event event;

	setlinebuf(stdout);
	printf("%s: async event FD %d\n", ibv_get_device_name(context->device), context->async_fd);
	while (!ibv_get_async_event(context, &event)) {
		printf("  event_type %s (%d), port %d\n", event_name(event.event_type),
		       event.event_type, event.element.port_num);
		ibv_ack_async_event(&event);
	}
	die_why(errno, "Couldn't get the next event");
}
