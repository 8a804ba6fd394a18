/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The tokens of a fault specification, and the wording of its mistakes. */
#include "layers/fault/scan.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "util/utf8.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define DIGITS "0123456789"
#define SPACES " \t\r\n\v\f,:="
#define LONGEST_QUOTE 40

/* Editors and web pages add these unseen: a byte order mark, and spaces of no or fixed width. */
static size_t unicode_space(const char *at)
{
	static const char *const spaces[] = { "\xef\xbb\xbf", "\xc2\xa0", "\xe2\x80\x8b",
					      "\xe2\x80\x89", "\xe2\x80\xaf" };

	for (size_t i = 0; i < ARRAY_SIZE(spaces); i++)
		if (!strncmp(at, spaces[i], strlen(spaces[i])))
			return strlen(spaces[i]);
	return 0;
}

void scan_skip(struct scanner *scanner, size_t length)
{
	do {
		scanner->at += length;
		if (*scanner->at == '#')
			length = strcspn(scanner->at, "\r\n");
		else
			length = unicode_space(scanner->at) + strspn(scanner->at, SPACES);
	} while (length);
}

static struct word word_of(const char *at, const char *alphabet)
{
	struct word word = { .length = strspn(at, alphabet) };

	memcpy(word.text, at, min(word.length, sizeof(word.text) - 1));
	return word;
}

struct word scan_keyword(const struct scanner *scanner)
{
	return word_of(scanner->at, LETTERS);
}

struct word scan_name(const struct scanner *scanner)
{
	return word_of(scanner->at, LETTERS DIGITS);
}

struct word scan_device(const struct scanner *scanner)
{
	return word_of(scanner->at, LETTERS DIGITS "-.");
}

bool scan_take(struct scanner *scanner, const char *token)
{
	size_t sign = strcspn(token, LETTERS);
	bool found = !strncmp(scanner->at, token, sign) &&
		     (!token[sign] ||
		      fault_same_word(word_of(scanner->at + sign, LETTERS).text, token + sign));

	if (found)
		scan_skip(scanner, strlen(token));
	return found;
}

static bool is_digit(char character)
{
	return character >= '0' && character <= '9';
}

bool scan_at_number(const struct scanner *scanner)
{
	return is_digit(scanner->at[0]) || (scanner->at[0] == '.' && is_digit(scanner->at[1]));
}

/* clang-format off */
#define IN_WORDS(short_name, name, scale) \
	{ short_name, UNIT_TIME, scale }, { short_name "s", UNIT_TIME, scale }, \
	{ name, UNIT_TIME, scale }, { name "s", UNIT_TIME, scale }
/* clang-format on */

/* Gives how many of the smallest unit make one. */
static uint64_t take_unit(struct scanner *scanner, enum unit *unit)
{
	static const struct {
		const char *name;
		enum unit unit;
		uint64_t scale;
	} units[] = {
		{ "%", UNIT_SHARE, FAULT_WHOLE_SHARE / 100 },
		{ "percent", UNIT_SHARE, FAULT_WHOLE_SHARE / 100 },
		{ "ns", UNIT_TIME, 1 },
		{ "us", UNIT_TIME, FAULT_SECOND / 1000000 },
		{ "\xc2\xb5s", UNIT_TIME, FAULT_SECOND / 1000000 }, /* with the micro sign */
		{ "\xce\xbcs", UNIT_TIME, FAULT_SECOND / 1000000 }, /* and with Greek mu */
		{ "ms", UNIT_TIME, FAULT_SECOND / 1000 },
		{ "s", UNIT_TIME, FAULT_SECOND },
		IN_WORDS("nsec", "nanosecond", 1),
		IN_WORDS("usec", "microsecond", FAULT_SECOND / 1000000),
		IN_WORDS("msec", "millisecond", FAULT_SECOND / 1000),
		IN_WORDS("sec", "second", FAULT_SECOND),
		IN_WORDS("min", "minute", 60 * FAULT_SECOND),
		{ "st", UNIT_ORDINAL, 1 },
		{ "nd", UNIT_ORDINAL, 1 },
		{ "rd", UNIT_ORDINAL, 1 },
		{ "th", UNIT_ORDINAL, 1 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (scan_take(scanner, units[i].name)) {
			*unit = units[i].unit;
			return units[i].scale;
		}
	}
	*unit = UNIT_NONE;
	return 1;
}

/* In whole numbers, as strtod() follows the locale, and rounds. */
static bool convert(struct scanner *scanner, struct quantity *quantity, uint64_t scale)
{
	const char *digit = quantity->start;
	uint64_t value = 0;
	bool over = false;

	for (; is_digit(*digit); digit++) {
		over |= __builtin_mul_overflow(value, 10, &value);
		over |= __builtin_add_overflow(value, *digit - '0', &value);
	}
	over |= __builtin_mul_overflow(value, scale, &value);
	for (digit += *digit == '.'; is_digit(*digit); digit++) {
		scale = scale % 10 ? 0 : scale / 10;
		if (!scale && *digit != '0')
			return scan_refuse(
				scanner, quantity->start, "%s",
				is_whole(quantity) ?
					"a fraction needs a unit: %, ns, us, ms, s or min" :
					"the finest steps are 1 ns and 0.000001%");
		over |= __builtin_add_overflow(value, scale * (*digit - '0'), &value);
	}
	quantity->value = value;
	return !over || scan_refuse(scanner, quantity->start, "the number does not fit 64 bits");
}

bool scan_quantity(struct scanner *scanner, const char *wanted, struct quantity *quantity)
{
	const char *end = scanner->at + strspn(scanner->at, DIGITS);

	if (!scan_at_number(scanner))
		return scan_expected(scanner, wanted, NULL);
	if (end[0] == '.' && is_digit(end[1]))
		end += 1 + strspn(end + 1, DIGITS);
	/* "0,5%" and "1,000" would otherwise be read as two numbers. */
	if ((end[0] == ',' || end[0] == '.') && is_digit(end[1]))
		return scan_refuse(scanner, end,
				   "write a number as 1000 or 0.5, with no grouping; "
				   "for a list, write a rule for each");
	quantity->start = scanner->at;
	scan_skip(scanner, end - scanner->at);
	return convert(scanner, quantity, take_unit(scanner, &quantity->unit));
}

bool scan_check_count(struct scanner *scanner, const struct quantity *number, uint64_t least,
		      uint64_t most)
{
	if (is_whole(number) && number->value >= least && number->value <= most)
		return true;
	return scan_refuse(scanner, number->start,
			   "expected a whole number from %" PRIu64 " to %" PRIu64, least, most);
}

bool scan_count(struct scanner *scanner, uint64_t least, uint64_t most, uint64_t *count)
{
	struct quantity number = { 0 };

	if (!scan_quantity(scanner, "a number", &number) ||
	    !scan_check_count(scanner, &number, least, most))
		return false;
	*count = number.value;
	return true;
}

static PRINTF_LIKE(2, 0) void add_list(struct fault_mistake *mistake, const char *format,
				       va_list args)
{
	size_t used = strlen(mistake->message);

	vsnprintf(mistake->message + used, sizeof(mistake->message) - used, format, args);
}

static PRINTF_LIKE(2, 3) void add(struct fault_mistake *mistake, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	add_list(mistake, format, args);
	va_end(args);
}

bool scan_refuse(struct scanner *scanner, const char *at, const char *format, ...)
{
	struct fault_mistake *mistake = scanner->mistake;
	va_list args;

	*mistake = (struct fault_mistake){ .offset = at - scanner->text, .line = 1, .column = 1 };
	for (const char *byte = scanner->text; byte < at; byte++) {
		if (*byte == '\n' || (*byte == '\r' && byte[1] != '\n')) {
			mistake->line++;
			mistake->column = 1;
		} else if ((*byte & 0xc0) != 0x80) {
			mistake->column++;
		}
	}
	if (mistake->line > 1)
		add(mistake, "line %u, ", mistake->line);
	add(mistake, "column %u: ", mistake->column);
	va_start(args, format);
	add_list(mistake, format, args);
	va_end(args);
	return false;
}

/* The number of letters to add, remove or change. @name is shorter than a word's text. */
static size_t distance(const char *word, const char *name)
{
	size_t row[sizeof(struct word)], length = strlen(name);

	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (; *word; word++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			size_t changed =
				diagonal + (fault_lower(*word) != fault_lower(name[j - 1]));

			diagonal = row[j];
			row[j] = min(changed, min(row[j], row[j - 1]) + 1);
		}
	}
	return row[length];
}

/* People leave out the part that a family of names shares: "connect", "send", "RETRY_EXC". */
static size_t distance_to_any_form(const char *word, const char *name)
{
	const char *stem = fault_without_prefix(fault_without_prefix(name, "rdma_"), "post_");

	if (fault_same_word(fault_without_prefix(name, word), "_err"))
		return 0;
	return min(distance(word, name), distance(word, stem));
}

static const char *nearest(const char *word, const struct fault_name *names)
{
	const char *bare = fault_without_prefix(fault_without_prefix(word, "ibv_"), "wc_");
	size_t least = min((strlen(bare) + 2) / 2, 4);
	const char *found = NULL;

	for (; names->name; names++) {
		size_t apart = distance_to_any_form(bare, names->name);

		if (apart < least) {
			least = apart;
			found = names->name;
		}
	}
	return found;
}

bool scan_expected(struct scanner *scanner, const char *wanted, const struct fault_name *names)
{
	struct fault_mistake *mistake = scanner->mistake;
	struct word word = scan_name(scanner);
	const char *guess = names && word.length ? nearest(word.text, names) : NULL;
	uint32_t code = utf8_decode(scanner->at).code;
	unsigned char byte = *scanner->at;

	scan_refuse(scanner, scanner->at, "expected %s, but found ", wanted);
	if (word.length)
		add(mistake, "\"%.*s%s\"", LONGEST_QUOTE, word.text,
		    word.length > LONGEST_QUOTE ? "..." : "");
	else if (byte > ' ' && byte <= '~')
		add(mistake, "\"%c\"", byte);
	else if (byte > 0x7f && code != UTF8_INVALID)
		add(mistake, "the character U+%04" PRIX32, code);
	else if (byte)
		add(mistake, "the byte 0x%02x", byte);
	else
		add(mistake, "the end");
	if (guess)
		add(mistake, " (did you mean %s?)", guess);
	for (const struct fault_name *name = names; name && name->name; name++)
		add(mistake, "%s%s", name == names ? "; the choices are " : ", ", name->name);
	return false;
}

bool scan_add_choices(struct scanner *scanner, const char *choices)
{
	add(scanner->mistake, "; the choices are %s", choices);
	return false;
}
