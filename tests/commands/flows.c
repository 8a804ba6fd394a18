/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Flow rules: seeded random lists of specs against a model, and malformed ones. */
#include <stdlib.h>

#include "tests/commands/recorder.h"

#define SEEDS 2000
#define MAX_SPECS 255

/* The API's layouts and the kernel's types, as numbers. */
static const struct shape {
	uint32_t type, kernel_type;
	uint16_t size, value_offset, filter_size, filter_used;
} filters[] = {
	{ 0x20, 0x20, 40, 6, 16, 16 }, { 0x30, 0x30, 24, 8, 8, 8 }, { 0x31, 0x31, 88, 8, 40, 39 },
	{ 0x32, 0x30, 32, 8, 12, 12 }, { 0x34, 0x34, 24, 8, 8, 8 }, { 0x40, 0x40, 16, 6, 4, 4 },
	{ 0x41, 0x41, 16, 6, 4, 4 },   { 0x50, 0x50, 16, 8, 4, 4 }, { 0x51, 0x51, 24, 8, 8, 8 },
	{ 0x60, 0x60, 16, 8, 4, 4 },
};

static struct verbs_flow_action action = { .handle = 0xac };
static struct verbs_counters counters = { .handle = 0xc0 };

/* A rule being built in both forms. */
struct rule {
	unsigned short random[3];
	unsigned int count;
	uint8_t specs[MAX_SPECS * 88];
	size_t size;
	_Alignas(8) uint8_t expected[24 + MAX_SPECS * 88];
	size_t expected_size;
};

static struct rule *new_rule(unsigned int seed)
{
	static struct rule rule;

	rule = (struct rule){ .random = { seed, seed >> 16, 0x5eed }, .expected_size = 24 };
	return &rule;
}

static uint32_t below(struct rule *rule, uint32_t limit)
{
	return nrand48(rule->random) % limit;
}

static void put_header(uint8_t *spec, uint32_t type, uint16_t size)
{
	memcpy(spec, &type, sizeof(type));
	memcpy(spec + 4, &size, sizeof(size));
}

/* All but the header is random, padding too. */
static uint8_t *add_spec(struct rule *rule, uint32_t type, uint16_t size)
{
	uint8_t *spec = rule->specs + rule->size;

	for (size_t i = 0; i < size; i++)
		spec[i] = below(rule, 256);
	put_header(spec, type, size);
	rule->size += size;
	rule->count++;
	return spec;
}

static uint8_t *expect_spec(struct rule *rule, uint32_t type, uint16_t size)
{
	uint8_t *spec = rule->expected + rule->expected_size;

	put_header(spec, type, size);
	rule->expected_size += size;
	return spec + 8;
}

static void add_filter(struct rule *rule, const struct shape *shape)
{
	uint32_t inner = below(rule, 2) ? IBV_FLOW_SPEC_INNER : 0;
	const uint8_t *value =
		add_spec(rule, shape->type | inner, shape->size) + shape->value_offset;
	uint8_t *expected =
		expect_spec(rule, shape->kernel_type | inner, 8 + 2 * shape->filter_size);

	memcpy(expected, value, shape->filter_used);
	memcpy(expected + shape->filter_size, value + shape->filter_size, shape->filter_used);
}

static void add_reference(struct rule *rule, uint32_t type, const void *object, uint32_t handle)
{
	memcpy(add_spec(rule, type, 16) + 8, &object, sizeof(object));
	memcpy(expect_spec(rule, type, 16), &handle, sizeof(handle));
}

static void add_any(struct rule *rule)
{
	uint32_t kind = below(rule, ARRAY_SIZE(filters) + 4);

	if (kind >= 4) {
		add_filter(rule, &filters[kind - 4]);
	} else if (kind == 3) {
		add_reference(rule, IBV_FLOW_SPEC_ACTION_COUNT, &counters, 0xc0);
	} else if (kind == 2) {
		add_reference(rule, IBV_FLOW_SPEC_ACTION_HANDLE, &action, 0xac);
	} else if (kind == 1) {
		add_spec(rule, IBV_FLOW_SPEC_ACTION_DROP, 8);
		expect_spec(rule, IBV_FLOW_SPEC_ACTION_DROP, 8);
	} else {
		memcpy(expect_spec(rule, IBV_FLOW_SPEC_ACTION_TAG, 16),
		       add_spec(rule, IBV_FLOW_SPEC_ACTION_TAG, 12) + 8, 4);
	}
}

/* From an allocation of the exact size, so that a sanitizer sees any read past its end. */
static int create(const struct rule *rule)
{
	struct ibv_flow_attr *attr = malloc(sizeof(*attr) + rule->size);
	struct ibv_flow flow;
	int error;

	assert_non_null(attr);
	*attr = (struct ibv_flow_attr){
		.type = 1, .priority = 3, .num_of_specs = rule->count, .port = 2, .flags = 4
	};
	memcpy(attr + 1, rule->specs, rule->size);
	error = ibv_cmd_create_flow(&the.qp, &flow, attr, NULL, 0);
	free(attr);
	return error;
}

static void assert_created_as_expected(struct rule *rule)
{
	memcpy(rule->expected,
	       WORDS(0, QP, 1, 3 << 16 | (rule->expected_size - 24), 2 << 24 | rule->count, 4).word,
	       24);
	assert_int_equal(create(rule), 0);
	assert_sent(EX(CREATE_FLOW),
		    ((struct words){ (void *)rule->expected, rule->expected_size }), 8);
}

static void a_flow_is_created_with_driver_data_and_destroyed(void **state)
{
	struct ibv_flow_attr attr = { .type = IBV_FLOW_ATTR_SNIFFER, .port = 1 };
	uint32_t driver[] = { DRIVER_WORDS };
	struct ibv_flow flow;

	will_reply(WORDS(0, 6));
	assert_int_equal(ibv_cmd_create_flow(&the.qp, &flow, &attr, driver, sizeof(driver)), 0);
	assert_sent(EX(CREATE_FLOW), WORDS(0, QP, 3, 0, 1 << 24, 0, DRIVER_WORDS), 8);
	assert_int_equal(ibv_cmd_destroy_flow(&flow), 0);
	assert_sent(EX(DESTROY_FLOW), WORDS(0, 6), 0);
}

static void any_list_of_specs_arrives_as_the_model_says(void **state)
{
	for (unsigned int seed = 0; seed < SEEDS; seed++) {
		struct rule *rule = new_rule(seed);
		uint32_t count = seed % 100 ? below(rule, 10) : MAX_SPECS;

		while (rule->count < count)
			add_any(rule);
		assert_created_as_expected(rule);
	}
}

static void a_spec_of_unknown_type_or_too_small_is_refused_anywhere(void **state)
{
	for (unsigned int seed = 0; seed < SEEDS; seed++) {
		struct rule *rule = new_rule(seed);
		uint32_t before = below(rule, 8), type;
		uint8_t *victim;
		uint16_t size;

		while (rule->count < before)
			add_any(rule);
		victim = rule->specs + rule->size;
		add_any(rule);
		add_any(rule);
		memcpy(&type, victim, sizeof(type));
		memcpy(&size, victim + 4, sizeof(size));
		if (seed % 2)
			put_header(victim, type | 0x10000U << below(rule, 16), size);
		else
			put_header(victim, type, below(rule, size));
		assert_failed(create(rule), EINVAL, seed % 2 ? "unknown type" : "has size");
	}
	assert_int_equal(kernel.commands, 0);
}

static void the_last_spec_need_not_give_its_size(void **state)
{
	struct rule *rule = new_rule(0);

	add_filter(rule, &filters[0]);
	memset(rule->specs + 4, 0, 2);
	assert_created_as_expected(rule);
}

static void a_longer_filter_is_taken_unless_it_matches_on_a_new_field(void **state)
{
	struct rule *rule = new_rule(0);
	uint8_t *value = add_spec(rule, IBV_FLOW_SPEC_IPV4_EXT, 8 + 2 * 16) + 8;
	uint8_t *expected = expect_spec(rule, IBV_FLOW_SPEC_IPV4, 32);

	memcpy(expected, value, 12);
	memcpy(expected + 12, value + 16, 12);
	memset(value + 16 + 12, 0, 4);
	assert_created_as_expected(rule);
	value[16 + 15] = 1;
	assert_failed(create(rule), EOPNOTSUPP, "byte 15");
}

static void an_action_must_exist(void **state)
{
	struct rule *rule = new_rule(0);

	add_reference(rule, IBV_FLOW_SPEC_ACTION_HANDLE, NULL, 0);
	assert_failed(create(rule), EINVAL, "NULL");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		BOTH_WAYS(a_flow_is_created_with_driver_data_and_destroyed),
		BOTH_WAYS(any_list_of_specs_arrives_as_the_model_says),
		BOTH_WAYS(a_spec_of_unknown_type_or_too_small_is_refused_anywhere),
		BOTH_WAYS(the_last_spec_need_not_give_its_size),
		BOTH_WAYS(a_longer_filter_is_taken_unless_it_matches_on_a_new_field),
		BOTH_WAYS(an_action_must_exist),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
