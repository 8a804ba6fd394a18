/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Message sizes and alignments around every boundary that a provider or device has. */
#include "tests/verbs/fixture/fixture.h"

static uint32_t largest_message(const struct pair *p)
{
	return p->type == IBV_QPT_UD ? mtu_bytes(p->a.host->port.active_mtu) : p->a.size - KIB;
}

/* The memory just past the message is checked before a longer one covers it. */
static void transfer_exactly(struct pair *p, struct work *work)
{
	size_t end = length_of(work) + header_size(&p->b);

	carry_out(&p->a, work);
	assert_bytes(&p->a, length_of(work), 128);
	assert_bytes(&p->b, end, 128);
}

static void transfer_range(struct pair *p, uint32_t least, uint32_t most, unsigned int flags)
{
	for (uint32_t length = least; length <= min(most, largest_message(p)); length++) {
		struct work work = work_for(&p->a, p->opcode, length);

		work.wr.send_flags |= flags;
		transfer_exactly(p, &work);
	}
}

static void transfer_around(struct pair *p, uint32_t length)
{
	transfer_range(p, length - 1, length + 1, 0);
}

static void every_small_size_arrives(struct pair *p)
{
	transfer_range(p, 0, 260, 0);
}

static void sizes_around_each_power_of_two_arrive(struct pair *p)
{
	for (uint32_t length = 512; length <= 128 * KIB; length *= 2)
		transfer_around(p, length);
}

static void sizes_around_each_mtu_arrive(struct pair *p)
{
	for (enum ibv_mtu mtu = IBV_MTU_256; mtu <= p->a.host->port.active_mtu; mtu++) {
		p->a.attr.path_mtu = p->b.attr.path_mtu = mtu;
		reconnect(p);
		for (uint32_t packets = 1; packets <= 3; packets++)
			transfer_around(p, packets * mtu_bytes(mtu));
	}
}

static void large_messages_arrive(struct pair *p)
{
	transfer_around(p, 256 * KIB);
	transfer_around(p, MIB);
	transfer_range(p, 5 * MIB + 12345, 5 * MIB + 12345, 0);
}

static void any_alignment_on_either_side_works(struct pair *p)
{
	static const size_t offsets[] = { 1, 2, 7, 63, 4095 };
	static const uint32_t lengths[] = { 5, 81, 1000 };

	for (size_t i = 0; i < ARRAY_SIZE(offsets) * ARRAY_SIZE(offsets); i++) {
		size_t here = offsets[i / ARRAY_SIZE(offsets)];
		size_t there = offsets[i % ARRAY_SIZE(offsets)];
		struct work work = work_for(&p->a, p->opcode, lengths[i % ARRAY_SIZE(lengths)]);

		work.sge[0].addr += here;
		scramble(&p->a, here, length_of(&work));
		if (p->opcode == IBV_WR_SEND)
			post_receive(&p->b, there, length_of(&work));
		else
			aim_at(&work, p->b.addr + there, p->b.region.rkey);
		post(&p->a, &work);
		assert_done(&p->a, &work, there);
		assert_untouched(&p->a);
		assert_untouched(&p->b);
	}
}

static void every_inline_size_arrives(struct pair *p)
{
	assert_true(p->a.cap.max_inline_data >= p->options.inline_size);
	transfer_range(p, 0, p->a.cap.max_inline_data, IBV_SEND_INLINE);
}

/* On a ConnectX these need slots of 1024 bytes, which is more than a request can fill. */
static void every_inline_size_arrives_from_the_widest_slots(struct pair *p)
{
	every_inline_size_arrives(p);
}

/* What is asked for decides the size of a send queue's slots, and so how the data is laid out. */
static void granted_inline_size_works_whatever_was_asked(struct pair *p)
{
	static const uint32_t asked[] = { 0, 1, 28, 29, 60, 61, 88, 89, 188, 189, 220, 400 };

	for (size_t i = 0; i < ARRAY_SIZE(asked); i++) {
		struct end *from, *to;

		p->options.inline_size = asked[i];
		from = add_sibling(p, &p->a, SHARE_CQS);
		to = add_sibling(p, &p->b, SHARE_CQS);
		connect_ends(from, to);
		assert_true(from->cap.max_inline_data >= asked[i]);
		for (int round = 0; round < 3; round++) {
			struct work work = work_for(from, p->opcode, from->cap.max_inline_data);

			work.wr.send_flags |= IBV_SEND_INLINE;
			carry_out(from, &work);
		}
	}
}

static void inline_data_past_the_limit_is_refused(struct pair *p)
{
	struct work work = work_for(&p->a, p->opcode, p->a.cap.max_inline_data + 1);

	work.wr.send_flags |= IBV_SEND_INLINE;
	assert_refused(p->a.host, try_post(&p->a, &work), ENOMEM, PROVIDER, "inline");
	work.sge[0].length--;
	carry_out(&p->a, &work);
}

static void inline_data_needs_no_key_and_is_taken_at_once(struct pair *p)
{
	char text[] = "on the stack, and in no region";
	struct work work = work_for(&p->a, IBV_WR_SEND, 0);

	work.wr.send_flags |= IBV_SEND_INLINE;
	work.sge[0] = (struct ibv_sge){ ptr_to_u64(text), sizeof(text), 0xbad };
	expect_bytes(&p->b, 0, text, sizeof(text));
	/* With no receive yet, the message is read again on each retry. */
	post(&p->a, &work);
	explicit_bzero(text, sizeof(text));
	post_receive(&p->b, 0, sizeof(text));
	assert_completion(&p->a, IBV_WC_SUCCESS);
	assert_int_equal(assert_receive(&p->b, IBV_WC_SUCCESS).byte_len, sizeof(text));
}

static const struct test tests[] = {
	TEST(every_small_size_arrives, ANY_QP, .opcodes = SEND | WRITE_IMM | READ),
	TEST(sizes_around_each_power_of_two_arrive, ANY_QP, .opcodes = TRANSFERS,
	     .size = 130 * KIB),
	TEST(sizes_around_each_mtu_arrive, CONNECTED, .opcodes = SEND | WRITE_IMM | READ),
	TEST(large_messages_arrive, RC, .opcodes = SEND | WRITE | READ, .size = 6 * MIB),
	TEST(large_messages_arrive, UC | PROCESSES, .opcodes = SEND_IMM | WRITE_IMM,
	     .size = 6 * MIB),
	TEST(any_alignment_on_either_side_works, ANY_QP, .opcodes = SEND | WRITE | READ),
	TEST(every_inline_size_arrives, ANY_QP | CONTEXTS, .opcodes = SENDS | WRITES,
	     .inline_size = 400),
	TEST(every_inline_size_arrives, RC | PROCESSES, .opcodes = SEND | WRITE,
	     .inline_size = 400),
	TEST(every_inline_size_arrives_from_the_widest_slots, ANY_QP | CONTEXTS,
	     .opcodes = SEND | WRITE, .inline_size = 512),
	TEST(granted_inline_size_works_whatever_was_asked, ANY_QP | CONTEXTS,
	     .opcodes = SEND | WRITE, .size = 4 * KIB),
	TEST(inline_data_past_the_limit_is_refused, ANY_QP | LOOPBACK, .opcodes = SEND,
	     .inline_size = 64),
	TEST(inline_data_needs_no_key_and_is_taken_at_once, RC, .inline_size = 64),
};

int main(int argc, char **argv)
{
	return run_suite(tests, ARRAY_SIZE(tests), argc, argv);
}
