/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A rule is its opening word, then its parts in any order, each at most once. */
#include "layers/fault/rule.h"

#include <inttypes.h>
#include <string.h>

#define MAX_ERRNO 4095
#define A_TIME "a time, such as 10ms"
#define COUNTING "at N, at N-M, from N, after N, every N, N%, times N, on DEVICE"

enum part {
	SUBJECT,
	OUTCOME,
	POSITION,
	EVERY,
	SHARE,
	TIMES,
	DURATION,
	MOMENT,
	DEVICE,
	PORT,
	CHANGE,
};

/* clang-format off */
const struct fault_name rule_openings[] = {
	{ "fail", OPENS_FAIL }, { "error", OPENS_ERROR }, { "drop", OPENS_DROP },
	{ "delay", OPENS_DELAY }, { "port", OPENS_PORT }, { "device", OPENS_DEVICE },
	{ "seed", OPENS_SEED }, { "version", OPENS_VERSION }, { NULL, 0 },
};

/* What each opening needs, and what else it may have. */
static const struct form {
	enum fault_action action;
	enum part needed;
	const char *noun;
	const struct fault_name *names;
	const char *others;
} forms[] = {
	[OPENS_FAIL] = { FAULT_FAIL, SUBJECT, "a call", fault_call_names, "with ERRNO, " COUNTING },
	[OPENS_ERROR] = { FAULT_ERROR, SUBJECT, "a request", fault_request_names,
		"with STATUS, " COUNTING },
	[OPENS_DROP] = { FAULT_DROP, SUBJECT, "a transport", fault_transport_names, COUNTING },
	[OPENS_DELAY] = { FAULT_DELAY, SUBJECT, "\"completion\" or a call", fault_call_names,
		"by TIME, " COUNTING },
	[OPENS_PORT] = { FAULT_PORT_DOWN, CHANGE, "a change", fault_port_changes,
		"for TIME, after TIME, at CALL N, on DEVICE" },
	[OPENS_DEVICE] = { FAULT_FATAL, CHANGE, "a change", fault_device_changes,
		"after TIME, at CALL N, on DEVICE" },
};
/* clang-format on */

static bool has(const struct rule_reader *reader, enum part part)
{
	return reader->given & (1U << part);
}

static bool changes_state(const struct rule_reader *reader)
{
	return forms[reader->opening].needed == CHANGE;
}

static bool give(struct rule_reader *reader, enum part part, const char *at)
{
	static const char *const nouns[] = {
		[SUBJECT] = "a subject", [OUTCOME] = "an error",  [POSITION] = "a position",
		[EVERY] = "\"every\"",	 [SHARE] = "a share",	  [TIMES] = "\"times\"",
		[DURATION] = "a time",	 [MOMENT] = "\"after\"",  [DEVICE] = "a device",
		[PORT] = "a port",	 [CHANGE] = "its change",
	};

	if (has(reader, part))
		return scan_refuse(&reader->scanner, at,
				   "the rule has %s already; write a second rule", nouns[part]);
	reader->given |= 1U << part;
	return true;
}

static bool set_time(struct rule_reader *reader, enum part part, const struct quantity *time)
{
	uint64_t least = part == DURATION;

	if (time->unit != UNIT_TIME)
		return scan_refuse(&reader->scanner, time->start,
				   "a time needs a unit: ns, us, ms, s or min");
	if (time->value < least || time->value > FAULT_MAX_TIME)
		return scan_refuse(&reader->scanner, time->start,
				   "the time must be from %" PRIu64 " ns to %" PRIu64 " s", least,
				   FAULT_MAX_TIME / FAULT_SECOND);
	*(part == DURATION ? &reader->rule->duration_ns : &reader->rule->after_ns) = time->value;
	return give(reader, part, time->start);
}

static bool set_range(struct rule_reader *reader, const struct quantity *first, bool open_ended)
{
	struct fault_choice *choice = &reader->rule->choice;
	struct scanner *scanner = &reader->scanner;

	if (!scan_check_count(scanner, first, 1, FAULT_MAX_COUNT) ||
	    !give(reader, POSITION, first->start))
		return false;
	choice->first = first->value;
	if (scan_take(scanner, "-") || scan_take(scanner, "..") || scan_take(scanner, "to"))
		return scan_count(scanner, choice->first, FAULT_MAX_COUNT, &choice->last);
	if (!open_ended)
		choice->last = choice->first;
	return true;
}

/* Takes the word in "3 times" and in "3 times 5%", but not in "3 times 2". */
static bool take_times_after_number(struct scanner *scanner)
{
	struct scanner ahead = *scanner, further;
	struct quantity next = { 0 };

	if (!scan_take(&ahead, "times"))
		return false;
	further = ahead;
	if (scan_at_number(&further) && scan_quantity(&further, "a number", &next) &&
	    next.unit == UNIT_NONE)
		return false;
	*scanner = ahead;
	return true;
}

static bool set_bare_count(struct rule_reader *reader, const struct quantity *number)
{
	struct scanner *scanner = &reader->scanner;
	bool is_plain = number->unit == UNIT_NONE;

	if (is_plain && take_times_after_number(scanner)) {
		reader->rule->choice.times = number->value;
		return scan_check_count(scanner, number, 1, FAULT_MAX_COUNT) &&
		       give(reader, TIMES, number->start);
	}
	if (is_plain && reader->opening == OPENS_PORT && !has(reader, SUBJECT)) {
		reader->rule->port = number->value;
		return scan_check_count(scanner, number, 1, FAULT_MAX_PORT) &&
		       give(reader, PORT, number->start);
	}
	return set_range(reader, number, false);
}

static bool has_point(const struct quantity *number)
{
	const char *end = number->start + strspn(number->start, "0123456789");

	return end[0] == '.' && end[1] == '0';
}

/* A number that no word explains: its unit says what it is. */
static bool read_bare_number(struct rule_reader *reader)
{
	struct scanner *scanner = &reader->scanner;
	struct quantity number = { 0 };

	if (!scan_quantity(scanner, "a number", &number))
		return false;
	/* As a probability, "1.0" means every one, and not the first. */
	if (is_whole(&number) && has_point(&number))
		return scan_refuse(
			scanner, number.start,
			"write a share with %%, as 100%%, and a position without a point");
	if (is_whole(&number))
		return set_bare_count(reader, &number);
	if (number.unit == UNIT_TIME && reader->opening == OPENS_DELAY)
		return set_time(reader, DURATION, &number);
	if (number.unit == UNIT_TIME)
		return scan_refuse(scanner, number.start,
				   "a time cannot stand here; the rule takes %s",
				   forms[reader->opening].others);
	if (number.value > FAULT_WHOLE_SHARE)
		return scan_refuse(scanner, number.start, "a share is at most 100%%");
	reader->rule->choice.share = number.value;
	return give(reader, SHARE, number.start);
}

static bool take(struct rule_reader *reader, enum part part, struct word word)
{
	if (!give(reader, part, reader->scanner.at))
		return false;
	scan_skip(&reader->scanner, word.length);
	return true;
}

/* Fills in the rule's call or traffic, if @name is one that it can count. */
static bool find_subject(struct rule_reader *reader, const char *name)
{
	struct fault_rule *rule = reader->rule;

	if (reader->opening == OPENS_ERROR || reader->opening == OPENS_DROP)
		rule->traffic = fault_name_value(forms[reader->opening].names, name);
	else if (reader->opening == OPENS_DELAY && fault_same_word(name, "completion"))
		rule->traffic = FAULT_COMPLETION;
	else
		rule->call = fault_call_named(name);
	return rule->traffic || rule->call;
}

static int outcome_named(const struct rule_reader *reader, const char *name)
{
	if (reader->opening == OPENS_FAIL)
		return fault_name_value(fault_errno_names, name);
	if (reader->opening != OPENS_ERROR)
		return 0;
	return fault_name_value(fault_status_names,
				fault_without_prefix(fault_without_prefix(name, "ibv_"), "wc_"));
}

static bool read_outcome(struct rule_reader *reader)
{
	struct scanner *scanner = &reader->scanner;
	bool is_errno = reader->opening == OPENS_FAIL;
	struct word word = scan_name(scanner);
	const char *start = scanner->at;
	uint64_t number;

	if (scan_at_number(scanner)) {
		if (!scan_count(scanner, 1, is_errno ? MAX_ERRNO : FAULT_MAX_STATUS, &number))
			return false;
		reader->rule->error = (int)number;
		return give(reader, OUTCOME, start);
	}
	reader->rule->error = outcome_named(reader, word.text);
	if (reader->rule->error)
		return take(reader, OUTCOME, word);
	return is_errno ? scan_expected(scanner, "an errno", fault_errno_names) :
			  scan_expected(scanner, "a status", fault_status_names);
}

static bool read_device(struct rule_reader *reader)
{
	struct word word = scan_device(&reader->scanner);

	if (!word.length || fault_name_value(rule_openings, word.text))
		return scan_expected(&reader->scanner, "a device's name, such as mlx4_0", NULL);
	/* As a device that is not there, "on post_send" would silently do nothing. */
	if (scan_at_number(&reader->scanner) || fault_call_named(word.text))
		return scan_refuse(
			&reader->scanner, reader->scanner.at,
			"\"on\" takes a device, such as mlx4_0; a call or a count takes \"at\"");
	if (word.length > FAULT_MAX_DEVICE_NAME)
		return scan_refuse(&reader->scanner, reader->scanner.at,
				   "a device's name has at most %d characters",
				   FAULT_MAX_DEVICE_NAME);
	for (size_t i = 0; i < word.length; i++)
		reader->rule->device[i] = (char)fault_lower(word.text[i]);
	return take(reader, DEVICE, word);
}

static bool read_trigger(struct rule_reader *reader)
{
	struct word word = scan_name(&reader->scanner);

	if (!find_subject(reader, word.text))
		return scan_expected(&reader->scanner, "a call", fault_call_names);
	return take(reader, SUBJECT, word);
}

static bool read_at(struct rule_reader *reader)
{
	struct quantity number = { 0 };

	if (changes_state(reader) && !scan_at_number(&reader->scanner))
		return read_trigger(reader);
	if (!scan_quantity(&reader->scanner, "a number", &number))
		return false;
	if (changes_state(reader) && number.unit == UNIT_TIME)
		return set_time(reader, MOMENT, &number);
	return set_range(reader, &number, false);
}

static bool read_after(struct rule_reader *reader)
{
	struct scanner *scanner = &reader->scanner;
	struct quantity number = { 0 };

	if (!scan_quantity(scanner, changes_state(reader) ? A_TIME : "a number", &number))
		return false;
	if (changes_state(reader) && number.unit == UNIT_TIME)
		return set_time(reader, MOMENT, &number);
	reader->rule->choice.first = number.value + 1;
	return scan_check_count(scanner, &number, 0, FAULT_MAX_COUNT - 1) &&
	       give(reader, POSITION, number.start);
}

static bool read_named_part(struct rule_reader *reader)
{
	const struct form *form = &forms[reader->opening];
	struct scanner *scanner = &reader->scanner;
	struct word word = scan_name(scanner);
	int change = changes_state(reader) ? fault_name_value(form->names, word.text) : 0;

	if (change) {
		reader->rule->action = change;
		return take(reader, CHANGE, word);
	}
	if (outcome_named(reader, word.text))
		return read_outcome(reader);
	if (!has(reader, SUBJECT) && find_subject(reader, word.text))
		return take(reader, SUBJECT, word);
	/* "device mlx4_1 fatal". A word without a digit is more likely a misspelt change. */
	if (reader->opening == OPENS_DEVICE && !reader->given &&
	    strpbrk(scan_device(scanner).text, "0123456789"))
		return read_device(reader);
	if (!has(reader, form->needed))
		return scan_expected(scanner, form->noun, form->names);
	scan_expected(scanner, "the rest of the rule or a new one", NULL);
	return scan_add_choices(scanner, form->others);
}

static bool read_part(struct rule_reader *reader)
{
	struct fault_choice *choice = &reader->rule->choice;
	struct scanner *scanner = &reader->scanner;
	enum opening opening = reader->opening;
	const char *start = scanner->at;
	struct quantity number = { 0 };

	if (scan_at_number(scanner))
		return read_bare_number(reader);
	if (scan_take(scanner, "at") || scan_take(scanner, "nth") || scan_take(scanner, "@"))
		return read_at(reader);
	if (scan_take(scanner, "from"))
		return scan_quantity(scanner, "a number", &number) &&
		       set_range(reader, &number, true);
	if (scan_take(scanner, "after"))
		return read_after(reader);
	if (scan_take(scanner, "every"))
		return give(reader, EVERY, start) &&
		       scan_count(scanner, 1, FAULT_MAX_COUNT, &choice->every);
	if (scan_take(scanner, "times"))
		return give(reader, TIMES, start) &&
		       scan_count(scanner, 1, FAULT_MAX_COUNT, &choice->times);
	if (scan_take(scanner, "on"))
		return read_device(reader);
	if (scan_take(scanner, "seed"))
		return rule_read_seed(reader);
	if ((opening == OPENS_FAIL || opening == OPENS_ERROR) &&
	    (scan_take(scanner, "with") ||
	     scan_take(scanner, opening == OPENS_FAIL ? "errno" : "status")))
		return read_outcome(reader);
	if ((opening == OPENS_DELAY && scan_take(scanner, "by")) ||
	    ((opening == OPENS_DELAY || opening == OPENS_PORT) && scan_take(scanner, "for")))
		return scan_quantity(scanner, A_TIME, &number) &&
		       set_time(reader, DURATION, &number);
	return read_named_part(reader);
}

static bool at_rules_end(const struct scanner *scanner)
{
	int opening = fault_name_value(rule_openings, scan_keyword(scanner).text);

	return !*scanner->at || *scanner->at == ';' || (opening && opening != OPENS_SEED);
}

static bool finish_change(struct rule_reader *reader, const char *start)
{
	bool counts = reader->given & (1U << POSITION | 1U << EVERY | 1U << SHARE | 1U << TIMES);
	struct scanner *scanner = &reader->scanner;

	if (has(reader, DURATION) && reader->rule->action == FAULT_PORT_UP)
		return scan_refuse(scanner, start, "only \"port down\" takes \"for\"");
	if (has(reader, MOMENT) && has(reader, SUBJECT))
		return scan_refuse(scanner, start,
				   "choose one of \"after TIME\" and \"at CALL N\"");
	if (counts && !has(reader, SUBJECT))
		return scan_refuse(
			scanner, start,
			"the rule has no call to count; write \"at CALL N\", or \"after\" and " A_TIME);
	if (!counts)
		reader->rule->choice.last = 1;
	return true;
}

/* "at 3 every 2" would never act, and "at 3 times 2" only once. Each was meant as a start. */
static bool check_range(struct rule_reader *reader, const char *start)
{
	const struct fault_choice *choice = &reader->rule->choice;

	if (choice->last - choice->first + 1 < choice->every)
		return scan_refuse(&reader->scanner, start,
				   "the rule would never act: \"every\" is longer than the range "
				   "of \"at\"; for no end, write \"from\" or \"after\"");
	if (choice->first == choice->last && has(reader, TIMES) && choice->times > 1)
		return scan_refuse(&reader->scanner, start,
				   "\"at\" chooses one occasion, so the rule cannot act %" PRIu64
				   " times; write \"from\"",
				   choice->times);
	return true;
}

bool rule_read(struct rule_reader *reader, enum opening opening, struct fault_rule *rule)
{
	const struct form *form = &forms[opening];
	struct scanner *scanner = &reader->scanner;
	const char *start = scanner->at;

	*rule = (struct fault_rule){
		.action = form->action,
		.choice = { 1, UINT64_MAX, 1, FAULT_WHOLE_SHARE, UINT64_MAX },
	};
	reader->rule = rule;
	reader->opening = opening;
	reader->given = 0;
	while (!at_rules_end(scanner))
		if (!read_part(reader))
			return false;
	if (!has(reader, form->needed))
		return scan_expected(scanner, form->noun, form->names);
	if (opening == OPENS_DELAY && !has(reader, DURATION))
		return scan_expected(scanner, A_TIME, NULL);
	return (!changes_state(reader) || finish_change(reader, start)) &&
	       check_range(reader, start);
}

bool rule_read_seed(struct rule_reader *reader)
{
	if (reader->seeded)
		return scan_refuse(&reader->scanner, reader->scanner.at,
				   "there is a seed already; one serves all the rules");
	reader->seeded = true;
	return scan_count(&reader->scanner, 0, UINT64_MAX, &reader->spec->seed);
}
