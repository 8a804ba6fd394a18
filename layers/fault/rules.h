/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The process's specification at work: counting occasions, and which rules act on one. */
#ifndef LAYERS_FAULT_RULES_H
#define LAYERS_FAULT_RULES_H

#include "layers/fault/spec.h"

/* Bit N stands for rule N. */
typedef uint64_t rule_set;
_Static_assert(FAULT_MAX_RULES <= 64, "a rule_set has a bit for each");

/* Declares @index, and goes from the first rule to the last. */
#define for_each_rule(index, set)                                           \
	for (rule_set index##_left = (set), index = 0;                      \
	     index##_left && (index = __builtin_ctzll(index##_left), true); \
	     index##_left &= index##_left - 1)

/* Fixed once the layer has started. */
extern struct rulebook {
	struct fault_spec spec;
	rule_set all;
	rule_set of_call[FAULT_ANY_CALL];
	rule_set of_action[FAULT_REMOVE + 1];
	rule_set of_traffic;
	rule_set of_state; /* those that change a port or a device */
} rules;

static inline rule_set rule_bit(unsigned int index)
{
	return (rule_set)1 << index;
}

static inline const struct fault_rule *rule_at(unsigned int index)
{
	return &rules.spec.rules[index];
}

/* The first of a set that is not empty. */
static inline unsigned int first_rule(rule_set set)
{
	return __builtin_ctzll(set);
}

int rules_load(const char *text);
void rules_restart_counts(void);

/* The rules that apply to the device of this name, or to a call without a device if it is NULL. */
rule_set rules_of_device(const char *name);
/* Those of @among that count any of @traffic. */
rule_set rules_of_traffic(rule_set among, unsigned int traffic);

/* Counts one occasion for each of @among, and gives those that act on it. */
rule_set rules_count(rule_set among);

/* Sleeps for each delay among @acting. */
void rules_delay(rule_set acting);

uint64_t fault_now(void);
void fault_sleep_until(uint64_t when);

/* How every reason of this layer begins. Its argument is the rule's index + 1. */
#define INJECTED "injected by fault rule %u: "

#endif
