/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* For Memcheck: what arrives in fresh memory is defined, and nothing else becomes so. */
#include "tests/softhca/support.h"

#ifdef WITH_VALGRIND
#include <valgrind/memcheck.h>

static const uint32_t sizes[] = { 8, 3000, 70 * KIB, 1100 * KIB };

static void forget(const struct end *end)
{
	(void)VALGRIND_MAKE_MEM_UNDEFINED(end->bytes, end->size);
}

static bool is_defined(const uint8_t *bytes, size_t length, uint8_t expected)
{
	uint8_t *bits = calloc(1, length);
	bool alike;

	assert_int_equal(VALGRIND_GET_VBITS(bytes, bits, length), 1);
	alike = bits[0] == expected && !memcmp(bits, bits + 1, length - 1);
	free(bits);
	return alike;
}

static void assert_defined_up_to(const struct end *end, size_t from, size_t to)
{
	assert_true(is_defined(end->bytes + from, to - from, 0));
	assert_true(is_defined(end->bytes + to, 1, 0xff));
}

/* So that the fixture may look at them. */
static void recall(struct end *end)
{
	(void)VALGRIND_MAKE_MEM_DEFINED(end->bytes, end->size);
	accept_bytes(end, 0, end->size);
}

/* End a gets the bytes. They come from memory that is undefined itself. */
static void arrive(struct pair *p, uint32_t size, bool polling)
{
	bool fetches = is_one_of(p->opcode, READ | ATOMICS);
	struct end *requester = fetches ? &p->a : &p->b;
	struct work work = work_for(requester, p->opcode, size);
	bool takes_receive = is_one_of(p->opcode, TAKES_RECEIVE);

	forget(&p->a);
	if (!is_one_of(p->opcode, ATOMICS))
		forget(&p->b);
	if (takes_receive)
		post_receive(&p->a, 0, size);
	post(requester, &work);
	if (takes_receive && polling)
		assert_receive(&p->a, IBV_WC_SUCCESS);
	assert_completion(requester, IBV_WC_SUCCESS);
	if (takes_receive && !polling)
		assert_receive(&p->a, IBV_WC_SUCCESS);
	/* An unreliable write completes before it lands. */
	query_qp(&p->a);
	assert_defined_up_to(&p->a, header_size(&p->a), header_size(&p->a) + length_of(&work));
	recall(&p->a);
	recall(&p->b);
}

static void what_arrives_is_defined(struct pair *p)
{
	for (size_t i = 0; i < 2 * ARRAY_SIZE(sizes); i++)
		if (p->type == IBV_QPT_RC || sizes[i / 2] <= 4 * KIB)
			arrive(p, sizes[i / 2], i % 2);
	assert_int_equal(VALGRIND_COUNT_ERRORS, 0);
}
#else
static void what_arrives_is_defined(struct pair *p)
{
	skip_because("this build was configured without --with-valgrind");
}
#endif

/* Memcheck takes many seconds over the fixture's child, so both ends are in this process. */
static const struct test tests[] = {
	TEST(what_arrives_is_defined, RC | UD | CONTEXTS, .opcodes = SEND | WRITES | READ | ADD,
	     .size = 1104 * KIB),
};

int main(int argc, char **argv)
{
	return run_suite(tests, ARRAY_SIZE(tests), argc, argv);
}
