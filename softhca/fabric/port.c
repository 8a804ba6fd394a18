/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The ports' GID tables. */
#include "softhca/fabric/port.h"

#include <string.h>

int ports_init(struct ports *ports, bool ethernet)
{
	*ports = (struct ports){ .ethernet = ethernet };
	return 0;
}

bool port_gid_at(const struct ports *ports, unsigned int device, unsigned int index,
		 union ibv_gid *gid)
{
	if (index)
		return false;
	*gid = port_gid(device);
	return true;
}

unsigned int device_of_gid(const struct ports *ports, const void *gid)
{
	unsigned int device = 0;

	for (; device < MAX_DEVICES; device++) {
		union ibv_gid own = port_gid(device);

		if (!memcmp(gid, &own, sizeof(own)))
			break;
	}
	return device;
}
