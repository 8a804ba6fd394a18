/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Looks over a fault specification before a command runs under it. */
#include <stdio.h>
#include <stdlib.h>

#include "layers/fault/spec.h"
#include "softhca/fabric/port.h"
#include "tools/files.h"
#include "tools/verbena.h"

static const struct fault_spec *parse(const char *text)
{
	static struct fault_spec spec;
	struct fault_mistake mistake;

	if (!fault_spec_parse(text, &spec, &mistake))
		die("bad fault specification: %s", mistake.message);
	return &spec;
}

void check_fault_spelling(const char *text)
{
	parse(text);
}

static bool is_for(const struct fault_rule *rule, const char *device)
{
	return !*rule->device || fault_same_word(rule->device, device);
}

static bool has_software_target(const struct fault_rule *rule)
{
	const char *devices = get_variable("VERBENA_DEVICES");
	unsigned long count = devices ? strtoul(devices, NULL, 10) : 1;
	bool found = false;

	for (unsigned int i = 0; i < count; i++) {
		char name[16];

		snprintf(name, sizeof(name), "mlx4_%u", i);
		found |= is_for(rule, name);
	}
	return found && (!rule->port || rule->port == PORT_NUMBER);
}

/* A host with no device at all may only be starting the job on others. */
static bool has_kernel_target(const struct fault_rule *rule)
{
	const char *root = sysfs_root();
	struct listing devices = list_folder("%s/class/infiniband", root);
	bool found = !devices.count;

	for (int i = 0; i < devices.count; i++) {
		const char *name = name_at(&devices, i);

		found |= is_for(rule, name) &&
			 (!rule->port ||
			  exists("%s/class/infiniband/%s/ports/%u", root, name, rule->port));
	}
	free_listing(&devices);
	return found;
}

void warn_of_idle_faults(const char *text, bool kernel)
{
	const struct fault_spec *spec = parse(text);

	for (unsigned int i = 0; i < spec->count; i++) {
		const struct fault_rule *rule = &spec->rules[i];

		if (kernel ? has_kernel_target(rule) : has_software_target(rule))
			continue;
		fprintf(stderr, "verbena: fault rule %u will not act here: there is no device",
			i + 1);
		if (*rule->device)
			fprintf(stderr, " named \"%s\"", rule->device);
		if (rule->port)
			fprintf(stderr, " with a port %u", rule->port);
		fputc('\n', stderr);
	}
}
