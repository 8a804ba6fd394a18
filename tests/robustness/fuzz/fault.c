/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Fuzzes the parser of fault specifications. */
#include <ctype.h>

#include "layers/fault/spec.h"
#include "tests/robustness/fuzz/fuzz.h"

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	static const char *const rules[] = {
		"fail ibv_reg_mr with ENOMEM",
		"fail=rdma_connect,errno=12",
		"error write with REM_ACCESS_ERR",
		"error recv with 5",
		"drop ud",
		"delay completion by 1.5ms",
		"delay any by 2min",
	};
	static const char *const choices[] = { "at 3-7", "3rd",		 "after 5 every 10",
					       "from 2", "2.5% 4 times", "nth=3 on mlx4_0" };
	static const char changes[] = "version 1; seed 7 # why\nport 1 down for 1ms at post_send "
				      "every 100; port up after 2s; device fatal; device removed";
	char text[128];

	if (!seed_folder())
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(rules) * ARRAY_SIZE(choices); i++)
		save_seed(text, snprintf(text, sizeof(text), "%s %s", rules[i % ARRAY_SIZE(rules)],
					 choices[i / ARRAY_SIZE(rules)]));
	save_seed(changes, strlen(changes));
	return 0;
}

static void check_rules(const struct fault_spec *spec)
{
	require(spec->count <= FAULT_MAX_RULES);
	for (unsigned int i = 0; i < spec->count; i++) {
		const struct fault_rule *rule = &spec->rules[i];

		require(rule->duration_ns <= FAULT_MAX_TIME && rule->after_ns <= FAULT_MAX_TIME);
		require(rule->port <= FAULT_MAX_PORT && rule->choice.share <= FAULT_WHOLE_SHARE);
		require(rule->choice.first <= rule->choice.last && rule->error >= 0);
		require(strlen(rule->device) <= FAULT_MAX_DEVICE_NAME);
		require(!fault_spec_chooses(spec, i, rule->choice.first - 1));
		fault_spec_chooses(spec, i, rule->choice.last);
	}
}

static void check_mistake(const struct fault_mistake *mistake, size_t length)
{
	require(mistake->offset <= length && mistake->line && mistake->column);
	require(mistake->message[0]);
	for (const char *at = mistake->message; *at; at++)
		require(*at >= ' ' && *at <= '~');
}

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size)
{
	static struct fault_spec spec, shouted;
	static struct fault_mistake mistake;
	char *text = strndup((const char *)input, size);
	bool parsed = fault_spec_parse(text, &spec, &mistake);

	if (parsed) {
		check_rules(&spec);
	} else {
		check_mistake(&mistake, strlen(text));
		require(!spec.count);
	}
	/* Letter case does not matter. */
	for (char *at = text; *at; at++)
		*at = (char)toupper((unsigned char)*at);
	require(fault_spec_parse(text, &shouted, &mistake) == parsed);
	require(shouted.count == spec.count && (!parsed || shouted.seed == spec.seed));
	free(text);
	return 0;
}
