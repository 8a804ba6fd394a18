/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Examines the layers' variables, since a bad one keeps a program from opening any device. */
#include <errno.h>
#include <infiniband/verbena.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "layers/fault/spec.h"
#include "layers/trace/file.h"
#include "tools/doctor/doctor.h"

static bool examine_fault(const char *text)
{
	static struct fault_spec spec;
	struct fault_mistake mistake;

	if (fault_spec_parse(text, &spec, &mistake)) {
		finding(WARNING, "VERBENA_FAULT makes calls fail on purpose: %s", text);
		return true;
	}
	finding(PROBLEM, "VERBENA_FAULT: %s", mistake.message);
	return false;
}

static bool examine_check(const char *value)
{
	if (!strcmp(value, "0") || !strcmp(value, "1"))
		return true;
	finding(PROBLEM, "VERBENA_CHECK: it is '%s', and must be 0 or 1", value);
	return false;
}

/* The doctor makes no file. */
static bool could_make_trace(const char *path)
{
	char *copy = format("%s", path);
	bool could = !access(dirname(copy), W_OK | X_OK);

	if (!could)
		finding(PROBLEM, "VERBENA_TRACE: cannot make %s: %s", path, strerror(errno));
	free(copy);
	return could;
}

static bool examine_trace(const char *path)
{
	if (!exists("%s", path)) {
		if (!could_make_trace(path))
			return false;
	} else if (trace_file_open(path)) {
		finding(PROBLEM, "VERBENA_TRACE: %s", verbena_why());
		return false;
	}
	finding(NOTE, "VERBENA_TRACE slows every call, and adds to %s", path);
	return true;
}

bool examine_layers(void)
{
	const char *fault = get_variable("VERBENA_FAULT"), *trace = get_variable("VERBENA_TRACE");
	const char *check = get_variable("VERBENA_CHECK");
	bool sound = !fault || examine_fault(fault);

	sound &= !check || examine_check(check);
	sound &= !trace || examine_trace(trace);
	if (!sound)
		advice("no device opens until that is corrected or unset");
	return sound;
}
