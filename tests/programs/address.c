/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Properties of the pingpongs' address parser, on seeded random input. */
#include <regex.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <strings.h>

#include <cmocka.h>

#include "examples/pingpong/address.h"
#include "tests/programs/random.h"

#define SEED 18515
#define ROUNDS 20000

/* The properties hold for both. */
static struct form {
	size_t size;
	const char *grammar;
	void (*format)(const struct address *address, char *text);
	bool (*parse)(const char *text, struct address *address);
} plain = { ADDRESS_SIZE, "^[0-9a-f]{4}(:[0-9a-f]{6}){2}:[0-9a-f]{32}$", format_address,
	    parse_address },
  xrc = { XRC_ADDRESS_SIZE, "^[0-9a-f]{4}(:[0-9a-f]{6}){4}:[0-9a-f]{32}$", format_xrc_address,
	  parse_xrc_address };

static struct address random_address(const struct form *form, uint64_t *random)
{
	struct address address;

	fill_random(random, &address, sizeof(address));
	address.lid &= 0xffff;
	address.qpn &= 0xffffff;
	address.psn &= 0xffffff;
	address.send_qpn &= form == &xrc ? 0xffffff : 0;
	address.srqn &= form == &xrc ? 0xffffff : 0;
	return address;
}

static void assert_same_address(const struct address *a, const struct address *b)
{
	assert_int_equal(a->lid, b->lid);
	assert_int_equal(a->qpn, b->qpn);
	assert_int_equal(a->psn, b->psn);
	assert_int_equal(a->send_qpn, b->send_qpn);
	assert_int_equal(a->srqn, b->srqn);
	assert_memory_equal(a->gid.raw, b->gid.raw, sizeof(a->gid.raw));
}

static void fields_are_in_the_agreed_order(void **state)
{
	const char text[] = "00a1:000b02:c00003:fe80000000000000000000000000ff01";
	const struct address expected = {
		.lid = 0xa1,
		.qpn = 0xb02,
		.psn = 0xc00003,
		.gid.raw = { 0xfe, 0x80, [14] = 0xff, 0x01 },
	};
	struct address parsed;

	assert_int_equal(ADDRESS_SIZE, 52);
	assert_true(parse_address(text, &parsed));
	assert_same_address(&parsed, &expected);
}

static void xrc_fields_are_in_the_agreed_order(void **state)
{
	const char text[] = "00a1:800b02:000b03:c00004:000d05:fe80000000000000000000000000ff01";
	const struct address expected = {
		.lid = 0xa1,
		.qpn = 0x800b02,
		.send_qpn = 0xb03,
		.psn = 0xc00004,
		.srqn = 0xd05,
		.gid.raw = { 0xfe, 0x80, [14] = 0xff, 0x01 },
	};
	struct address parsed;

	assert_int_equal(XRC_ADDRESS_SIZE, 66);
	assert_true(parse_xrc_address(text, &parsed));
	assert_same_address(&parsed, &expected);
}

static void any_address_survives_the_wire(void **state)
{
	const struct form *form = *state;
	uint64_t random = SEED;

	for (int round = 0; round < ROUNDS; round++) {
		struct address address = random_address(form, &random), parsed;
		char text[XRC_ADDRESS_SIZE];

		form->format(&address, text);
		assert_true(form->parse(text, &parsed));
		assert_same_address(&parsed, &address);
	}
}

/* Half of the new bytes are ones that a lax parser would let through. */
static void mutate(uint64_t *random, char *text, size_t size)
{
	static const char likely[] = "09afAFgGxX:+- \n";

	for (uint64_t count = 1 + next_random(random) % 3; count; count--) {
		uint64_t at = next_random(random) % size, pick = next_random(random);

		if (next_random(random) % 2)
			text[at] = likely[pick % sizeof(likely)];
		else
			text[at] = (char)pick;
	}
}

static void exactly_the_grammar_is_accepted(void **state)
{
	const struct form *form = *state;
	uint64_t random = SEED;
	int accepted = 0;
	regex_t grammar;

	assert_false(regcomp(&grammar, form->grammar, REG_EXTENDED | REG_ICASE | REG_NOSUB));
	for (int round = 0; round < ROUNDS; round++) {
		struct address before = random_address(form, &random), parsed = before;
		char text[XRC_ADDRESS_SIZE], again[XRC_ADDRESS_SIZE];
		bool valid;

		form->format(&before, text);
		mutate(&random, text, form->size);
		valid = !text[form->size - 1] && !regexec(&grammar, text, 0, NULL, 0);
		assert_int_equal(form->parse(text, &parsed), valid);
		form->format(&parsed, again);
		if (valid)
			assert_int_equal(strcasecmp(again, text), 0);
		else
			assert_same_address(&parsed, &before);
		accepted += valid;
	}
	assert_in_range(accepted, ROUNDS / 20, ROUNDS / 2);
	regfree(&grammar);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(fields_are_in_the_agreed_order),
		cmocka_unit_test(xrc_fields_are_in_the_agreed_order),
		cmocka_unit_test_prestate(any_address_survives_the_wire, &plain),
		cmocka_unit_test_prestate(any_address_survives_the_wire, &xrc),
		cmocka_unit_test_prestate(exactly_the_grammar_is_accepted, &plain),
		cmocka_unit_test_prestate(exactly_the_grammar_is_accepted, &xrc),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
