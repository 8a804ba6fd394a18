/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Reads specifications, one from each paragraph of its input. For each rule it prints what the
 * layer will do, and which of the rule's first occasions it will act on.
 */
#include <err.h>
#include <infiniband/verbena.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "layers/fault/rules.h"

#define OCCASIONS 200

static void print_subject(unsigned int index)
{
	static const char *const traffic[] = { "send", "write", "read", "atomic",
					       "recv", "ud",	"uc",	"completion" };

	for (enum fault_call call = FAULT_NO_CALL + 1; call < FAULT_ANY_CALL; call++)
		if (rules.of_call[call] & rule_bit(index))
			printf(" %s", fault_value_name(fault_call_names, (int)call));
	for (size_t i = 0; i < ARRAY_SIZE(traffic); i++)
		if (rule_at(index)->traffic & 1U << i)
			printf(" %s", traffic[i]);
}

static void print_unless_zero(const char *key, uint64_t value)
{
	if (value)
		printf(" %s=%" PRIu64, key, value);
}

/* As runs, such as "1-3 7". */
static void print_occasions(unsigned int index)
{
	unsigned int first = 0;

	printf(":");
	for (unsigned int nth = 1; nth <= OCCASIONS + 1; nth++) {
		bool acts = nth <= OCCASIONS && rules_count(rule_bit(index));

		if (acts && !first) {
			first = nth;
			printf(" %u", first);
		} else if (!acts && first) {
			if (first < nth - 1)
				printf("-%u", nth - 1);
			first = 0;
		}
	}
}

static void print_rule(unsigned int index)
{
	static const char *const actions[] = {
		[FAULT_FAIL] = "fail",	 [FAULT_ERROR] = "error",    [FAULT_DROP] = "drop",
		[FAULT_DELAY] = "delay", [FAULT_PORT_DOWN] = "down", [FAULT_PORT_UP] = "up",
		[FAULT_FATAL] = "fatal", [FAULT_REMOVE] = "removed",
	};
	const struct fault_rule *rule = rule_at(index);
	int error = rule->error;

	if (!error && rule->action == FAULT_FAIL && rule->call != FAULT_ANY_CALL)
		error = fault_default_errno(rule->call);
	printf("%s", actions[rule->action]);
	print_subject(index);
	print_unless_zero("error", error);
	print_unless_zero("port", rule->port);
	print_unless_zero("after_ns", rule->after_ns);
	print_unless_zero("for_ns", rule->duration_ns);
	if (*rule->device)
		printf(" device=%s", rule->device);
	print_occasions(index);
	putchar('\n');
}

int main(void)
{
	static char input[FAULT_MAX_TEXT];
	char *end;

	if (fread(input, 1, sizeof(input), stdin) == sizeof(input))
		errx(1, "the input is too long");
	for (char *text = input; text; text = end) {
		end = strstr(text, "\n\n");
		if (end)
			*end++ = '\0';
		if (rules_load(text))
			errx(1, "%s", verbena_why());
		rules_restart_counts();
		for_each_rule(i, rules.all)
			print_rule(i);
	}
	return 0;
}
