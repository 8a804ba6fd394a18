/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the examinations of verbena doctor share. */
#ifndef TOOLS_DOCTOR_DOCTOR_H
#define TOOLS_DOCTOR_DOCTOR_H

#include <sys/types.h>

#include "tools/files.h"
#include "tools/text.h"
#include "tools/verbena.h"

enum level {
	FINE,
	NOTE,
	WARNING, /* some programs will suffer */
	PROBLEM, /* a device, or the named program, cannot be used */
};

void heading(const char *title);
PRINTF_LIKE(2, 3) void finding(enum level level, const char *pattern, ...);
/* What to do about the last finding. */
PRINTF_LIKE(1, 2) void advice(const char *pattern, ...);

/*
 * Runs @work in a process of its own, since a library chooses its backend once, and a provider or
 * a card can crash or hang. Reports those as problems of @subject, and then gives false.
 */
bool in_child(const char *subject, bool (*work)(const char *subject));

pid_t start_child(void);
/* Gives its wait status. */
int await_child(pid_t child);

/* Each prints its findings, and says whether a program could do its work. */
bool examine_libraries(const char *program, bool software);
bool examine_layers(void);
bool examine_kernel(void);
bool examine_software(void);

/* Parts of examine_kernel(). @root is that of sysfs. */
bool examine_modules(const char *root);
void advise_module(const char *module);
bool examine_ports(const char *root, const char *device);
void examine_locked_memory(void);

/* Part of examine_software(). */
void examine_direct_copies(void);

/* Open a device through Verbena's libibverbs, and make what every program needs. */
bool probe_kernel_device(const char *name);
bool probe_software_device(void);

#endif
