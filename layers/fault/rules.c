/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Sorts the rules by what they count, and counts for them. */
#include "layers/fault/rules.h"

#include <stdatomic.h>
#include <string.h>
#include <time.h>

#include "util/cancel.h"
#include "util/reason.h"

/* Of a message, so that it fits a reason. */
#define LONGEST_MISTAKE 440

struct rulebook rules;

/* Counts by rule. They guard no data, so they pair with nothing. */
static _Atomic uint64_t occasions[FAULT_MAX_RULES], chosen[FAULT_MAX_RULES];

static void file_rule(const struct fault_rule *rule, rule_set bit)
{
	rules.all |= bit;
	rules.of_action[rule->action] |= bit;
	if (rule->traffic)
		rules.of_traffic |= bit;
	if (rule->action >= FAULT_PORT_DOWN)
		rules.of_state |= bit;
	for (enum fault_call call = FAULT_NO_CALL + 1; call < FAULT_ANY_CALL; call++)
		if (fault_call_covers(rule->call, call))
			rules.of_call[call] |= bit;
}

int rules_load(const char *text)
{
	struct fault_mistake mistake;

	rules = (struct rulebook){ 0 };
	if (!fault_spec_parse(text, &rules.spec, &mistake))
		return refuse(EINVAL, "VERBENA_FAULT: %.*s%s", LONGEST_MISTAKE, mistake.message,
			      strlen(mistake.message) > LONGEST_MISTAKE ?
				      "... (verbena doctor lists all)" :
				      "");
	for (unsigned int i = 0; i < rules.spec.count; i++)
		file_rule(rule_at(i), rule_bit(i));
	return 0;
}

void rules_restart_counts(void)
{
	for_each_rule(i, rules.all) {
		occasions[i] = 0;
		chosen[i] = 0;
	}
}

rule_set rules_of_device(const char *name)
{
	rule_set set = 0;

	for_each_rule(i, rules.all)
		if (!*rule_at(i)->device || (name && fault_same_word(rule_at(i)->device, name)))
			set |= rule_bit(i);
	return set;
}

rule_set rules_of_traffic(rule_set among, unsigned int traffic)
{
	rule_set set = 0;

	for_each_rule(i, among & rules.of_traffic)
		if (rule_at(i)->traffic & traffic)
			set |= rule_bit(i);
	return set;
}

rule_set rules_count(rule_set among)
{
	rule_set acting = 0;

	for_each_rule(i, among)
		if (fault_spec_chooses(&rules.spec, i, ++occasions[i]) &&
		    ++chosen[i] <= rule_at(i)->choice.times)
			acting |= rule_bit(i);
	return acting;
}

uint64_t fault_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * FAULT_SECOND + now.tv_nsec;
}

/* The call that it slows would be neither interrupted nor cancelled here. */
void fault_sleep_until(uint64_t when)
{
	struct timespec end = { (time_t)(when / FAULT_SECOND), (long)(when % FAULT_SECOND) };
	int cancel_state = forbid_cancel();

	while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL) == EINTR)
		;
	restore_cancel(cancel_state);
}

void rules_delay(rule_set acting)
{
	for_each_rule(i, acting & rules.of_action[FAULT_DELAY])
		fault_sleep_until(fault_now() + rule_at(i)->duration_ns);
}
