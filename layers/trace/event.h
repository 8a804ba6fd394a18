/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Events of the Chrome trace format, which docs/tracing.md lists. */
#ifndef LAYERS_TRACE_EVENT_H
#define LAYERS_TRACE_EVENT_H

#include "layers/trace/json.h"

enum phase {
	PHASE_BEGIN = 'B',
	PHASE_END = 'E',
	PHASE_WHOLE = 'X', /* lasts from its start until now */
	PHASE_INSTANT = 'i',
	PHASE_METADATA = 'M',
};

#define TRACE_SECOND UINT64_C(1000000000)

int trace_start(const char *path);
uint64_t trace_now(void);

/* For the calling thread. @category and @name are the layer's own, and need no escapes. */
void trace_event(enum phase phase, const char *category, const char *name, uint64_t start,
		 const struct json *args);

#endif
