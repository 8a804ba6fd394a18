/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The parts of ibv_devinfo. Scripts parse its output, so the layout is rdma-core's, tab for tab. */
#ifndef EXAMPLES_DEVINFO_DEVINFO_H
#define EXAMPLES_DEVINFO_DEVINFO_H

#include "examples/common.h"

/* How many tabs come before a field's label. */
enum depth {
	DEVICE = 1,
	PORT = 3
};

/* A table of these ends with the value OTHER, whose name stands for all that are not listed. */
#define OTHER UINT64_MAX
struct name {
	uint64_t value;
	const char *name;
};

/* format.c */
PRINTF_LIKE(3, 4) void field(enum depth depth, const char *label, const char *format, ...);
const char *name_of(const struct name *names, uint64_t value);
void named_field(enum depth depth, const char *label, const struct name *names, int value);
/* Both print a line for each flag. The first returns the flags that have no name. */
uint64_t print_known_flags(const struct name *names, uint64_t flags);
void print_flags(const struct name *names, uint64_t flags);

/* device.c */
void print_identity(struct ibv_device *device, const struct ibv_device_attr *attr);
void print_limits(const struct ibv_device_attr *attr);

/* extended.c */
void print_extended(const struct ibv_device_attr_ex *attr);

/* port.c */
void print_port(struct ibv_context *context, unsigned int port, bool verbose);

#endif
