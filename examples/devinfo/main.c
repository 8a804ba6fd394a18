/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* ibv_devinfo: describes the RDMA devices and their ports. */
#include <stdio.h>

#include "examples/choices.h"
#include "examples/devinfo/devinfo.h"

struct options {
	/* NULL and UNSET mean all. */
	const char *device;
	unsigned int port;
	bool names_only;
	bool verbose;
};

static struct options parse_options(int argc, char **argv)
{
	const char *summary = "Describes the RDMA devices and their ports.";
	struct options opt = { .port = UNSET };
	const struct choice choices[] = {
		{ 'd', "ib-dev", "only this device", "NAME", .text = &opt.device },
		{ 'i', "ib-port", "only this port", "N", .number = { &opt.port, 1, UINT8_MAX } },
		{ 'l', "list", "only the devices' names", .flag = &opt.names_only },
		{ 'v', "verbose", "every attribute, and the GIDs", .flag = &opt.verbose },
		{ 0 },
	};

	parse_command_line(&(struct command_line){ summary, .choices = choices }, argc, argv);
	return opt;
}

static void print_names(struct ibv_device **list)
{
	int count = 0;

	while (list[count])
		count++;
	printf("%d HCA%s found:\n", count, count == 1 ? "" : "s");
	for (int i = 0; i < count; i++)
		printf("\t%s\n", ibv_get_device_name(list[i]));
	putchar('\n');
}

static bool describe_open(struct ibv_context *context, const struct options *opt)
{
	const char *name = ibv_get_device_name(context->device);
	struct ibv_device_attr_ex attr;
	int error = ibv_query_device_ex(context, NULL, &attr);

	if (error) {
		warn_why(error, "Failed to query device %s", name);
		return false;
	}
	if (opt->port != UNSET && opt->port > attr.orig_attr.phys_port_cnt) {
		fprintf(stderr, "%s has no port %u\n", name, opt->port);
		return false;
	}
	print_identity(context->device, &attr.orig_attr);
	if (opt->verbose) {
		print_limits(&attr.orig_attr);
		print_extended(&attr);
		field(DEVICE, "num_comp_vectors", "%d", context->num_comp_vectors);
	}
	for (unsigned int port = 1; port <= attr.orig_attr.phys_port_cnt; port++)
		if (opt->port == UNSET || port == opt->port)
			print_port(context, port, opt->verbose);
	return true;
}

static bool describe(struct ibv_device *device, const struct options *opt)
{
	struct ibv_context *context = ibv_open_device(device);
	bool described;

	if (!context) {
		warn_why(errno, "Failed to open device %s", ibv_get_device_name(device));
		return false;
	}
	described = describe_open(context, opt);
	if (ibv_close_device(context))
		die_why(errno, "Failed to close device %s", ibv_get_device_name(device));
	return described;
}

/* A device that fails does not hide those after it. */
static bool describe_all(struct ibv_device **list, const struct options *opt)
{
	bool described = describe(find_device(list, NULL), opt);

	while (*++list)
		described &= describe(*list, opt);
	return described;
}

int main(int argc, char **argv)
{
	struct options opt = parse_options(argc, argv);
	struct ibv_device **list = list_devices();
	bool described = true;

	if (opt.names_only)
		print_names(list);
	else if (opt.device)
		described = describe(find_device(list, opt.device), &opt);
	else
		described = describe_all(list, &opt);
	ibv_free_device_list(list);
	return described ? EXIT_SUCCESS : EXIT_FAILURE;
}
