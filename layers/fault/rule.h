/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Reading one rule of a fault specification. */
#ifndef LAYERS_FAULT_RULE_H
#define LAYERS_FAULT_RULE_H

#include "layers/fault/scan.h"

enum opening {
	OPENS_FAIL = 1,
	OPENS_ERROR,
	OPENS_DROP,
	OPENS_DELAY,
	OPENS_PORT,
	OPENS_DEVICE,
	OPENS_SEED,
	OPENS_VERSION,
};

/* The words that begin a statement. They can be nothing else, so ";" is optional. */
extern const struct fault_name rule_openings[];

struct rule_reader {
	struct scanner scanner;
	struct fault_spec *spec;
	bool seeded;

	/* Of the rule being read. */
	struct fault_rule *rule;
	enum opening opening;
	unsigned int given;
};

/* Each is called after the opening word. */
bool rule_read(struct rule_reader *reader, enum opening opening, struct fault_rule *rule);
bool rule_read_seed(struct rule_reader *reader);

#endif
