/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The language of fault specifications: what it means, what it refuses, and seeded properties. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#include "layers/fault/spec.h"
#include "libibverbs/layer/call.h"
#include "tests/programs/random.h"

#define ROUNDS 2000
#define ALL UINT64_MAX
#define ALWAYS .choice = { 1, ALL, 1, FAULT_WHOLE_SHARE, ALL }
#define AT(n) .choice = { n, n, 1, FAULT_WHOLE_SHARE, ALL }
#define MS (FAULT_SECOND / 1000)

static struct fault_spec spec;
static struct fault_mistake mistake;

static void assert_means(const char *text, unsigned int index, const struct fault_rule *expected)
{
	const struct fault_rule *rule = &spec.rules[index];

	if (!fault_spec_parse(text, &spec, &mistake))
		fail_msg("\"%s\": %s", text, mistake.message);
	if (index >= spec.count || rule->action != expected->action ||
	    rule->call != expected->call || rule->traffic != expected->traffic ||
	    rule->error != expected->error || rule->choice.first != expected->choice.first ||
	    rule->choice.last != expected->choice.last ||
	    rule->choice.every != expected->choice.every ||
	    rule->choice.share != expected->choice.share ||
	    rule->choice.times != expected->choice.times || rule->port != expected->port ||
	    rule->duration_ns != expected->duration_ns || rule->after_ns != expected->after_ns ||
	    strcmp(rule->device, expected->device) != 0)
		fail_msg("\"%s\" has another meaning", text);
}

/* Users have stored such texts. A line here may never change. */
static void version_1_keeps_its_meanings(void **state)
{
	static const struct {
		const char *texts[7];
		struct fault_rule rule;
	} meanings[] = {
		{ { "fail reg_mr at 3 with ENOMEM", "FAIL=ibv_reg_mr,nth=3,errno=enomem",
		    "fail 3rd reg_mr with 12", "fail:reg_mr:3:ENOMEM", "fail reg_mr@3 enomem",
		    "\xef\xbb\xbf# why\r\nversion 1\r\nfail\xc2\xa0reg_mr_iova at3 ENOMEM;\r\n" },
		  { FAULT_FAIL, FAULT_CALL_reg_mr, AT(3), .error = ENOMEM } },
		{ { "fail rdma_connect 2-9 3 times on MLX4_1",
		    "fail rdma_connect from 2 to 9 times 3 on mlx4_1" },
		  { FAULT_FAIL, FAULT_CALL_rdma_connect,
		    .choice = { 2, 9, 1, FAULT_WHOLE_SHARE, 3 }, .device = "mlx4_1" } },
		{ { "drop ud 0.5%", "drop .5 percent UD seed 3" },
		  { FAULT_DROP, .traffic = FAULT_UD, .choice = { 1, ALL, 1, 500000, ALL } } },
		{ { "error recv after 10 every 5th with IBV_WC_LOC_LEN_ERR",
		    "error receive from 11 every 5 status 1" },
		  { FAULT_ERROR, .traffic = FAULT_RECV,
		    .choice = { 11, ALL, 5, FAULT_WHOLE_SHARE, ALL },
		    .error = IBV_WC_LOC_LEN_ERR } },
		{ { "delay post_send by 1.5ms", "delay 1500 us wr_complete",
		    "delay post_send for 0.0015s", "delay post_send 1500\xce\xbcs",
		    "DELAY POST_SEND 1500\xc2\xb5S" },
		  { FAULT_DELAY, FAULT_CALL_post_send, ALWAYS, .duration_ns = 1500000 } },
		{ { "delay completion 1min", "delay completion by 1 minute",
		    "delay completion 60 Seconds", "delay completion 60000 msecs",
		    "delay completion 60000000 microseconds" },
		  { FAULT_DELAY, .traffic = FAULT_COMPLETION, ALWAYS, .duration_ns = 60000 * MS } },
		{ { "port 2 down for 5ms at post_send 7", "port2 down at post_send at 7 for 5 ms" },
		  { FAULT_PORT_DOWN, FAULT_CALL_post_send, AT(7), .duration_ns = 5 * MS,
		    .port = 2 } },
		{ { "port down at post_send 3", "port down 3rd post_send" },
		  { FAULT_PORT_DOWN, FAULT_CALL_post_send, AT(3) } },
		{ { "port down at post_send after 2 times 3", "port down after 2 post_send 3 times",
		    "port down 3 times at post_send from 3" },
		  { FAULT_PORT_DOWN, FAULT_CALL_post_send,
		    .choice = { 3, ALL, 1, FAULT_WHOLE_SHARE, 3 } } },
		{ { "drop uc 3-7 every 5" },
		  { FAULT_DROP, .traffic = FAULT_UC,
		    .choice = { 3, 7, 5, FAULT_WHOLE_SHARE, ALL } } },
		{ { "drop uc 5% 3 times", "drop uc 3 times 5%" },
		  { FAULT_DROP, .traffic = FAULT_UC, .choice = { 1, ALL, 1, 5000000, 3 } } },
		{ { "port up after 2s", "port up at 2 sec" },
		  { FAULT_PORT_UP, AT(1), .after_ns = 2000 * MS } },
		{ { "device fatal at any" }, { FAULT_FATAL, FAULT_ANY_CALL, AT(1) } },
		{ { "device fatal on mlx4_1", "device MLX4_1 fatal" },
		  { FAULT_FATAL, AT(1), .device = "mlx4_1" } },
		{ { "device removed", "device remove after 0s" }, { FAULT_REMOVE, AT(1) } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(meanings); i++) {
		for (const char *const *text = meanings[i].texts; *text; text++) {
			assert_means(*text, 0, &meanings[i].rule);
			assert_int_equal(spec.count, 1);
		}
	}
}

static void mistakes_give_their_position_and_the_choices(void **state)
{
	static const char *const cases[][3] = {
		{ "reg_mr:3",
		  "column 1: ", "the choices are fail, error, drop, delay, port, device" },
		{ "fail regmr",
		  "column 6: ", "(did you mean reg_mr?); the choices are advise_mr," },
		{ "fail", "column 5: ", "rdma_write_cm_event, any" },
		{ "fail send", "column 6: ", "did you mean post_send?" },
		{ "error send with retry_exc", "column 17: ", "did you mean RETRY_EXC_ERR?" },
		{ "device fatl", "column 8: ", "did you mean fatal?" },
		{ "fail connect", "column 6: ", "did you mean rdma_connect?" },
		{ "drop ud\r\n# \xc3\xa9\r\n\xc2\xa0 drop rc",
		  "line 3, column 8: ", "ud, uc, any" },
		{ "fail reg_mr with ENOMEN", "column 18: ", "did you mean ENOMEM?" },
		{ "error send with success", "column 17: ", "RETRY_EXC_ERR" },
		{ "error send with 0", "column 17: ", "from 1 to 22" },
		{ "fail reg_mr often", "column 13: ", "with ERRNO, at N" },
		{ "fail reg_mr at 0", "column 16: ", "from 1 to 1000000000000000" },
		{ "fail reg_mr at 5-4", "column 18: ", "from 5 to" },
		{ "fail reg_mr at 3 at 4", "column 21: ", "has a position already" },
		{ "fail reg_mr at 99999999999999999999", "column 16: ", "64 bits" },
		{ "fail reg_mr after 5s", "column 19: ", "whole number" },
		{ "drop ud 0.5", "column 9: ", "needs a unit" },
		{ "drop ud 1.0", "column 9: ", "a share with %" },
		{ "fail reg_mr at 10 every 5", "column 6: ", "would never act" },
		{ "drop ud; drop uc 3-6 every 5", "column 15: ", "would never act" },
		{ "fail reg_mr at 3, 2 times", "column 6: ", "cannot act 2 times" },
		{ "drop ud 0,5%", "column 10: ", "1000 or 0.5" },
		{ "drop ud 100.1%", "column 9: ", "at most 100%" },
		{ "drop ud 0.0000001%", "column 9: ", "finest" },
		{ "drop ud on; drop uc", "column 11: ", "a device's name" },
		{ "delay poll_cq", "column 14: ", "a time, such as 10ms" },
		{ "delay poll_cq by 5", "column 18: ", "ns, us, ms, s or min" },
		{ "delay poll_cq by 86401s", "column 18: ", "86400 s" },
		{ "port 256 down", "column 6: ", "1 to 255" },
		{ "port", "column 5: ", "down, up" },
		{ "port up for 1s", "column 6: ", "only \"port down\"" },
		{ "port down every 5", "column 6: ", "no call to count" },
		{ "device fatal after 1s at reg_mr", "column 8: ", "choose one" },
		{ "port down after 5", "column 6: ", "a time, such as" },
		{ "port down on post_send", "column 14: ", "takes \"at\"" },
		{ "fail reg_mr on 3rd", "column 16: ", "takes \"at\"" },
		{ "fail reg_mr at 3,5", "column 17: ", "a rule for each" },
		{ "fail reg_mr at 3\xe2\x80\x93", "column 17: ", "the character U+2013" },
		{ "seed 1 seed 2", "column 13: ", "a seed already" },
		{ "version 2 explode", "column 9: ", "only version 1" },
		{ "drop ud; version 2", "column 18: ", "only version 1" },
		{ "drop \x1b[0m", "column 6: ", "the byte 0x1b" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		if (fault_spec_parse(cases[i][0], &spec, &mistake))
			fail_msg("\"%s\" was accepted", cases[i][0]);
		if (strncmp(mistake.message, cases[i][1], strlen(cases[i][1])) != 0 ||
		    !strstr(mistake.message, cases[i][2]))
			fail_msg("\"%s\": %s", cases[i][0], mistake.message);
		assert_int_equal(spec.count, 0);
	}
}

static void limits_are_exact(void **state)
{
	static char text[FAULT_MAX_TEXT + 2];
	const size_t each = strlen("drop ud;");

	for (size_t i = 0; i <= FAULT_MAX_RULES; i++) {
		assert_true(fault_spec_parse(text, &spec, &mistake));
		assert_int_equal(spec.count, i);
		memcpy(text + i * each, "drop ud;", each + 1);
	}
	assert_false(fault_spec_parse(text, &spec, &mistake));
	assert_int_equal(mistake.offset, FAULT_MAX_RULES * each);

	memset(text, ' ', FAULT_MAX_TEXT);
	assert_true(fault_spec_parse(text, &spec, &mistake));
	text[FAULT_MAX_TEXT] = ' ';
	assert_false(fault_spec_parse(text, &spec, &mistake));
	assert_non_null(strstr(mistake.message, "at most 16384 bytes"));
}

/* A name that the libraries never announce would be accepted, and then do nothing. */
static void calls_are_those_that_the_libraries_can_fail(void **state)
{
	bool announced[FAULT_ANY_CALL] = { 0 };

	for (int id = 0; id < VERBENA_CALLS; id++) {
		enum fault_call call = fault_call_named(verbena_call_name(id));

		if (!call != !verbena_call_can_fail(id))
			fail_msg("the language and the library disagree on %s",
				 verbena_call_name(id));
		announced[call] = true;
	}
	for (int call = FAULT_NO_CALL + 1; call < FAULT_ANY_CALL; call++)
		if (!announced[call])
			fail_msg("%s is never announced", fault_value_name(fault_call_names, call));
}

struct writer {
	uint64_t random;
	char text[4096];
};

static uint64_t below(struct writer *writer, uint64_t limit)
{
	return next_random(&writer->random) % limit;
}

/* In any case, and with any spacing for each space. */
static PRINTF_LIKE(2, 3) void say(struct writer *writer, const char *format, ...)
{
	static const char *const spaces[] = { " ",   "\t", " \r\n",   " # drop uc\n",
					      " = ", ", ", "\xc2\xa0" };
	char words[128], *end = strchr(writer->text, '\0');
	va_list args;

	va_start(args, format);
	vsnprintf(words, sizeof(words), format, args);
	va_end(args);
	for (const char *letter = words; *letter; letter++) {
		if (*letter == ' ')
			end += snprintf(end, 16, "%s", spaces[below(writer, ARRAY_SIZE(spaces))]);
		else
			*end++ = (char)(below(writer, 2) ? toupper(*letter) : tolower(*letter));
	}
	*end = '\0';
}

static void say_part(struct writer *writer, unsigned int part, struct fault_rule *rule)
{
	uint64_t number = 1 + below(writer, below(writer, 2) ? 9 : FAULT_MAX_COUNT / 2);

	if (part == 0) {
		rule->call = 1 + below(writer, FAULT_ANY_CALL);
		say(writer, "%s ", fault_value_name(fault_call_names, (int)rule->call));
	} else if (part == 1 && rule->action == FAULT_DELAY) {
		rule->duration_ns = 1 + number % FAULT_MAX_TIME;
		say(writer, "by %" PRIu64 ".%06" PRIu64 " ms ", rule->duration_ns / MS,
		    rule->duration_ns % MS);
	} else if (below(writer, 2)) {
		return;
	} else if (part == 1) {
		const struct fault_name *name = &fault_errno_names[below(writer, 50)];

		rule->error = name->value;
		say(writer, "with %s ", name->name);
	} else if (part == 2) {
		rule->choice.first = number;
		rule->choice.last = FAULT_MAX_COUNT - below(writer, 2);
		say(writer, "at %" PRIu64 " - %" PRIu64 " ", number, rule->choice.last);
	} else if (part == 3) {
		rule->choice.share = number % FAULT_WHOLE_SHARE;
		say(writer, "%u.%06u %% ", rule->choice.share / 1000000,
		    rule->choice.share % 1000000);
	} else if (part == 4) {
		rule->choice.every = number;
		say(writer, "every %" PRIu64 " ", number);
	} else {
		rule->choice.times = number;
		say(writer, "times %" PRIu64 " ", number);
	}
}

static void say_rule(struct writer *writer, struct fault_rule *rule)
{
	unsigned int first = below(writer, 6), step = below(writer, 2) ? 1 : 5;

	*rule = (struct fault_rule){ below(writer, 2) ? FAULT_FAIL : FAULT_DELAY, ALWAYS };
	say(writer, rule->action == FAULT_FAIL ? "fail " : "delay ");
	for (unsigned int i = 0; i < 6; i++)
		say_part(writer, (first + i * step) % 6, rule);
	say(writer, below(writer, 2) ? "; " : " ");
}

static void spacing_case_and_order_do_not_matter(void **state)
{
	for (uint64_t seed = 0; seed < ROUNDS; seed++) {
		struct writer writer = { .random = seed };
		struct fault_rule rules[2];

		say_rule(&writer, &rules[0]);
		say(&writer, "seed %" PRIu64 " ", ~seed);
		say_rule(&writer, &rules[1]);
		assert_means(writer.text, 0, &rules[0]);
		assert_means(writer.text, 1, &rules[1]);
		assert_int_equal(spec.count, 2);
		assert_int_equal(spec.seed, ~seed);
	}
}

static void damaged_text_is_read_or_refused_in_one_clean_line(void **state)
{
	unsigned int refused = 0;

	for (uint64_t seed = 0; seed < ROUNDS; seed++) {
		struct writer writer = { .random = seed };
		struct fault_rule rule;
		size_t length;

		say_rule(&writer, &rule);
		length = strlen(writer.text);
		for (uint64_t i = below(&writer, 3); i < 3; i++)
			writer.text[below(&writer, length)] = (char)below(&writer, 256);
		if (fault_spec_parse(writer.text, &spec, &mistake)) {
			assert_true(!spec.count ||
				    (spec.rules[0].call && spec.rules[0].choice.every));
			continue;
		}
		refused++;
		assert_in_range(mistake.offset, 0, strlen(writer.text));
		assert_in_range(strlen(mistake.message), 20, sizeof(mistake.message) - 2);
		for (const char *letter = mistake.message; *letter; letter++)
			assert_in_range(*letter, ' ', '~');
	}
	assert_in_range(refused, ROUNDS / 2, ROUNDS - 1);
}

static void shares_are_met_and_independent(void **state)
{
	unsigned int chosen[4] = { 0 }, both = 0;

	assert_true(fault_spec_parse("drop ud 10%; drop ud 10%; drop ud 0%; drop ud 100%", &spec,
				     &mistake));
	for (uint64_t nth = 1; nth <= 100000; nth++) {
		for (unsigned int i = 0; i < spec.count; i++)
			chosen[i] += fault_spec_chooses(&spec, i, nth);
		both += fault_spec_chooses(&spec, 0, nth) && fault_spec_chooses(&spec, 1, nth);
	}
	assert_in_range(chosen[0], 9600, 10400);
	assert_in_range(chosen[1], 9600, 10400);
	assert_in_range(both, 870, 1130);
	assert_int_equal(chosen[2], 0);
	assert_int_equal(chosen[3], 100000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(version_1_keeps_its_meanings),
		cmocka_unit_test(mistakes_give_their_position_and_the_choices),
		cmocka_unit_test(limits_are_exact),
		cmocka_unit_test(calls_are_those_that_the_libraries_can_fail),
		cmocka_unit_test(spacing_case_and_order_do_not_matter),
		cmocka_unit_test(damaged_text_is_read_or_refused_in_one_clean_line),
		cmocka_unit_test(shares_are_met_and_independent),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
