/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* ibv_devices: lists the RDMA devices. */
#include <endian.h>
#include <inttypes.h>
#include <stdio.h>

#include "examples/choices.h"

int main(int argc, char **argv)
{
	const char *summary = "Lists the RDMA devices.";
	const struct choice none[] = { { 0 } };
	struct ibv_device **list;

	parse_command_line(&(struct command_line){ summary, .choices = none }, argc, argv);
	list = list_devices();
	printf("    %-16s\t%s\n", "device", "   node GUID");
	printf("    %-16s\t%s\n", "------", "----------------");
	for (struct ibv_device **device = list; *device; device++)
		printf("    %-16s\t%016" PRIx64 "\n", ibv_get_device_name(*device),
		       be64toh(ibv_get_device_guid(*device)));
	ibv_free_device_list(list);
	return 0;
}
