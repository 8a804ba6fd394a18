/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Where an address vector leads. */
#ifndef SOFTHCA_ENGINE_PATH_H
#define SOFTHCA_ENGINE_PATH_H

#include "softhca/fabric/port.h"
#include "util/base.h"

#define NO_PORT 0xff

struct path {
	uint32_t qpn;
	uint8_t port; /* or NO_PORT */
	uint8_t sl;
	const char *fault; /* NULL if packets get there */
};

/* Sets the port and the fault. @gid is NULL without a GRH. */
static inline void path_follow(struct path *path, const struct ports *ports, uint16_t lid,
			       const void *gid)
{
	unsigned int by_gid = gid ? device_of_gid(ports, gid) : MAX_DEVICES;
	unsigned int device = ports->ethernet ? by_gid : device_of_lid(lid);

	path->port = device < MAX_DEVICES ? port_id(ports, device) : NO_PORT;
	path->fault = NULL;
	if (unlikely(device >= MAX_DEVICES))
		path->fault = ports->ethernet ? "no port has that GID" : "no port has that LID";
	else if (unlikely(gid && by_gid != device))
		path->fault = "that port does not have the destination GID";
}

#endif
