/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The language of VERBENA_FAULT, which docs/faults.md defines. Users store specifications, so what
 * one of version 1 means must never change. This needs only libc.
 */
#ifndef LAYERS_FAULT_SPEC_H
#define LAYERS_FAULT_SPEC_H

#include "layers/fault/names.h"

#define FAULT_SPEC_VERSION 1
#define FAULT_MAX_TEXT 16384
#define FAULT_MAX_RULES 64
#define FAULT_MAX_COUNT UINT64_C(1000000000000000)
#define FAULT_MAX_PORT 255
#define FAULT_MAX_STATUS 22
#define FAULT_MAX_DEVICE_NAME 63
#define FAULT_SECOND UINT64_C(1000000000)
#define FAULT_MAX_TIME (86400 * FAULT_SECOND)
#define FAULT_WHOLE_SHARE 100000000U /* a share is in millionths of a percent */

enum fault_action {
	FAULT_FAIL,
	FAULT_ERROR,
	FAULT_DROP,
	FAULT_DELAY,
	FAULT_PORT_DOWN,
	FAULT_PORT_UP,
	FAULT_FATAL,
	FAULT_REMOVE,
};

/* Which of the occasions that a rule counts, from 1, it acts on. All of these must agree. */
struct fault_choice {
	uint64_t first, last;
	uint64_t every;
	uint32_t share;
	uint64_t times; /* the most that it acts */
};

struct fault_rule {
	enum fault_action action;
	enum fault_call call; /* what it counts, unless that is traffic */
	unsigned int traffic; /* enum fault_traffic */
	struct fault_choice choice;
	int error;	      /* an errno or a completion's status; 0 for the default */
	uint64_t duration_ns; /* of a delay, or of a port's time down; 0 for no end */
	uint64_t after_ns;    /* for a port or device rule that counts nothing */
	unsigned int port;    /* 0 for all */
	char device[FAULT_MAX_DEVICE_NAME + 1]; /* "" for all */
};

struct fault_spec {
	uint64_t seed;
	unsigned int count;
	struct fault_rule rules[FAULT_MAX_RULES];
};

struct fault_mistake {
	size_t offset;		   /* in bytes */
	unsigned int line, column; /* from 1; a column is a character */
	char message[2560]; /* one line of ASCII: the position, the mistake and the choices */
};

/* False, with @mistake filled in and no rules in @spec, if @text is no specification. */
bool fault_spec_parse(const char *text, struct fault_spec *spec, struct fault_mistake *mistake);

/* Whether rule @index chooses its @nth occasion, leaving "times" aside. */
bool fault_spec_chooses(const struct fault_spec *spec, unsigned int index, uint64_t nth);

#endif
