/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* ibv_asyncwatch: prints a device's asynchronous events as they come. */
#include <stdio.h>

#include "examples/choices.h"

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

static const char *parse_device_name(int argc, char **argv)
{
	const char *summary = "Prints the asynchronous events of a device until it is interrupted.";
	const char *name = NULL;
	const struct choice choices[] = {
		{ 'd', "ib-dev", "the device (default: the first)", "NAME", .text = &name },
		{ 0 },
	};

	parse_command_line(&(struct command_line){ summary, .choices = choices }, argc, argv);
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
