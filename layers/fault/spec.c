/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The statements of a fault specification, and which occasions its rules choose. */
#include "layers/fault/spec.h"

#include <string.h>

#include "layers/fault/rule.h"

static bool read_version(struct scanner *scanner)
{
	struct quantity number = { 0 };

	if (!scan_quantity(scanner, "a version's number", &number))
		return false;
	if (number.unit == UNIT_NONE && number.value == FAULT_SPEC_VERSION)
		return true;
	return scan_refuse(scanner, number.start,
			   "this release of Verbena reads only version %d of fault specifications",
			   FAULT_SPEC_VERSION);
}

static bool read_statement(struct rule_reader *reader)
{
	struct scanner *scanner = &reader->scanner;
	struct word word = scan_keyword(scanner);
	enum opening opening = fault_name_value(rule_openings, word.text);
	struct fault_spec *spec = reader->spec;
	const char *start = scanner->at;

	if (!opening)
		return scan_expected(scanner, "a rule, such as \"fail reg_mr at 3\"",
				     rule_openings);
	scan_skip(scanner, word.length);
	if (opening == OPENS_SEED)
		return rule_read_seed(reader);
	if (opening == OPENS_VERSION)
		return read_version(scanner);
	if (spec->count == FAULT_MAX_RULES)
		return scan_refuse(scanner, start, "there can be at most %d rules",
				   FAULT_MAX_RULES);
	return rule_read(reader, opening, &spec->rules[spec->count++]);
}

static bool read_statements(struct rule_reader *reader)
{
	struct scanner *scanner = &reader->scanner;

	for (;;) {
		while (scan_take(scanner, ";"))
			;
		if (!*scanner->at)
			return true;
		if (!read_statement(reader))
			return false;
	}
}

bool fault_spec_parse(const char *text, struct fault_spec *spec, struct fault_mistake *mistake)
{
	struct rule_reader reader = { .scanner = { text, text, mistake }, .spec = spec };

	memset(spec, 0, sizeof(*spec));
	if (strnlen(text, FAULT_MAX_TEXT + 1) > FAULT_MAX_TEXT)
		return scan_refuse(&reader.scanner, text + FAULT_MAX_TEXT,
				   "a specification has at most %d bytes", FAULT_MAX_TEXT);
	scan_skip(&reader.scanner, 0);
	if (read_statements(&reader))
		return true;
	spec->count = 0;
	return false;
}

/* SplitMix64's step. It is part of version 1: stored specifications depend on every bit. */
static uint64_t mix(uint64_t value)
{
	value += UINT64_C(0x9e3779b97f4a7c15);
	value = (value ^ (value >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
	value = (value ^ (value >> 27)) * UINT64_C(0x94d049bb133111eb);
	return value ^ (value >> 31);
}

bool fault_spec_chooses(const struct fault_spec *spec, unsigned int index, uint64_t nth)
{
	const struct fault_choice *choice = &spec->rules[index].choice;

	if (nth < choice->first || nth > choice->last || (nth - choice->first + 1) % choice->every)
		return false;
	return mix(mix(mix(spec->seed) + index) + nth) % FAULT_WHOLE_SHARE < choice->share;
}
