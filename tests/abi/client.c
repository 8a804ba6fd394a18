/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A program from outside the tree: prints the first device and the state of its first port. */
#include <stdio.h>

#include <infiniband/verbena.h>
#include <infiniband/verbs.h>

int main(void)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	struct ibv_context *context = list && list[0] ? ibv_open_device(list[0]) : NULL;
	struct ibv_port_attr port;

	if (!context || ibv_query_port(context, 1, &port)) {
		fprintf(stderr, "client: %s\n", verbena_why());
		return 1;
	}
	printf("%s %s\n", ibv_get_device_name(list[0]),
	       port.state == IBV_PORT_ACTIVE ? "PORT_ACTIVE" : "inactive");
	ibv_free_device_list(list);
	return ibv_close_device(context);
}
