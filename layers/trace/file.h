/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The trace file, which any number of processes add to. It is one JSON array at every instant. */
#ifndef LAYERS_TRACE_FILE_H
#define LAYERS_TRACE_FILE_H

#include <stddef.h>

/* The longest record. No page of any machine is smaller. */
#define TRACE_BLOCK 4096

/* Begins a trace, or checks that the file is one and can be added to. This needs only libc. */
int trace_file_open(const char *path);

/* Adds an element, with its comma, to the array, or else drops it. Keeps errno and the reason. */
void trace_file_add(const char *record, size_t length);

#endif
