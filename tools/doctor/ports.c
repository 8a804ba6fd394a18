/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Examines the ports of a kernel device, through sysfs, so that it needs no provider. */
#include <infiniband/verbs.h>
#include <stdlib.h>
#include <string.h>

#include "tools/doctor/doctor.h"

#define PHYSICALLY_DISABLED 3

/* sysfs gives a state as "4: ACTIVE". */
static const char *state_name(const struct line *state)
{
	const char *space = strchr(state->text, ' ');

	return space ? space + 1 : "in an unknown state";
}

static void advise_ethernet(const char *device, const char *port)
{
	struct line interface = read_line("%s/gid_attrs/ndevs/0", port);

	if (*interface.text)
		advice("it follows its network interface: ip link set %s up, and check the cable",
		       interface.text);
	else
		advice("it follows its network interface, which \"rdma link\" names beside %s: "
		       "bring that up, and check the cable",
		       device);
}

static void advise_infiniband(const char *port, unsigned long state)
{
	if (state == IBV_PORT_INIT || state == IBV_PORT_ARMED)
		advice("the link is up, but no subnet manager has activated it: start one, such as opensm");
	else if (strtoul(read_line("%s/phys_state", port).text, NULL, 10) == PHYSICALLY_DISABLED)
		advice("it has been disabled: enable it with ibportstate");
	else
		advice("it has no link: check the cable, and the port at its other end");
}

static bool examine_port(const char *device, const char *number, const char *port)
{
	struct line state = read_line("%s/state", port), link = read_line("%s/link_layer", port);
	unsigned long value = strtoul(state.text, NULL, 10);

	if (value == IBV_PORT_ACTIVE || value == IBV_PORT_ACTIVE_DEFER) {
		finding(FINE, "%s: port %s is %s (%s)", device, number, state_name(&state),
			link.text);
		return true;
	}
	finding(WARNING, "%s: port %s is %s (%s)", device, number, state_name(&state), link.text);
	if (!strcmp(link.text, "Ethernet"))
		advise_ethernet(device, port);
	else
		advise_infiniband(port, value);
	return false;
}

bool examine_ports(const char *root, const char *device)
{
	struct listing ports = list_folder("%s/class/infiniband/%s/ports", root, device);
	bool active = false;

	for (int i = 0; i < ports.count; i++) {
		char *port =
			format("%s/class/infiniband/%s/ports/%s", root, device, name_at(&ports, i));

		active |= examine_port(device, name_at(&ports, i), port);
		free(port);
	}
	free_listing(&ports);
	if (!active)
		finding(PROBLEM, "%s has no active port", device);
	return active;
}
