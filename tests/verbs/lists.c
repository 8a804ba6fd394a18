/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Gather and scatter lists: uneven, empty, full and overlong. */
#include "tests/verbs/fixture/fixture.h"

struct shape {
	int count;
	uint32_t lengths[MAX_SGE];
};

static const struct shape small_shapes[] = {
	{ 2, { 1, 1 } },
	{ 3, { 0, 17, 0 } },
	{ 4, { 43, 1, 0, 64 } },
	{ 3, { 0, 0, 0 } },
	{ 6, { 3, 41, 16, 1, 59, 61 } },
};

static const struct shape large_shapes[] = {
	{ 3, { 1023, 1, 1025 } },
	{ 5, { 4097, 0, 33000, 7, 4095 } },
	{ 4, { 1, 300000, 0, 70001 } },
};

/* The entries go down in memory, with gaps between them, so that no two can be taken as one. */
static void lay_out(const struct end *end, const struct shape *shape, struct ibv_sge *sge)
{
	size_t offset = end->size;

	for (int i = 0; i < shape->count; i++) {
		offset -= shape->lengths[i] + 13;
		sge[i] = sge_at(end, offset, shape->lengths[i]);
	}
}

static void transfer_shape(struct pair *p, const struct shape *shape, unsigned int flags)
{
	struct work work = work_for(&p->a, p->opcode, 0);

	work.wr.num_sge = shape->count;
	work.wr.send_flags |= flags;
	lay_out(&p->a, shape, work.sge);
	carry_out(&p->a, &work);
	assert_untouched(&p->a);
	assert_untouched(&p->b);
}

static void uneven_and_empty_entries_make_one_message(struct pair *p)
{
	for (size_t i = 0; i < ARRAY_SIZE(small_shapes); i++)
		transfer_shape(p, &small_shapes[i], 0);
}

static void entries_may_span_packets(struct pair *p)
{
	for (size_t i = 0; i < ARRAY_SIZE(large_shapes); i++)
		transfer_shape(p, &large_shapes[i], 0);
}

static void inline_data_is_gathered_from_a_list(struct pair *p)
{
	for (size_t i = 0; i < ARRAY_SIZE(small_shapes); i++)
		transfer_shape(p, &small_shapes[i], IBV_SEND_INLINE);
}

static struct shape shape_of(int count)
{
	struct shape shape = { .count = count };

	for (int i = 0; i < count; i++)
		shape.lengths[i] = 1 + (i * 11) % 29;
	return shape;
}

static void list_of_every_length_works(struct pair *p)
{
	for (uint32_t count = 1; count <= p->options.sge; count++) {
		struct shape shape = shape_of((int)count);

		transfer_shape(p, &shape, 0);
	}
}

static void entries_may_be_in_different_regions(struct pair *p)
{
	struct work work = work_for(&p->a, p->opcode, 0);

	work.wr.num_sge = 3;
	for (int i = 0; i < work.wr.num_sge; i++) {
		work.sge[i] = sge_at(&p->a, i * 5000, 100);
		work.sge[i].lkey = add_region(&p->a, i * 5000, 100, IBV_ACCESS_LOCAL_WRITE).lkey;
	}
	carry_out(&p->a, &work);
}

/* Sends @length bytes into @shape, which must have room for them and for the header. */
static void receive_into(struct pair *p, const struct shape *shape, uint32_t length)
{
	uint32_t header = header_size(&p->b), done = 0;
	struct ibv_sge sge[MAX_SGE];

	lay_out(&p->b, shape, sge);
	scramble(&p->a, 0, length);
	post_scatter(&p->b, sge, shape->count);
	post_op(&p->a, IBV_WR_SEND, length);
	assert_completion(&p->a, IBV_WC_SUCCESS);
	assert_int_equal(assert_receive(&p->b, IBV_WC_SUCCESS).byte_len, header + length);

	for (int i = 0; i < shape->count; i++) {
		size_t offset = sge[i].addr - p->b.addr;
		uint32_t of_header = min(header, sge[i].length);
		uint32_t of_payload = min(length - done, sge[i].length - of_header);

		accept_bytes(&p->b, offset, of_header);
		assert_copied(&p->b, offset + of_header, &p->a, done, of_payload);
		header -= of_header;
		done += of_payload;
	}
	assert_int_equal(done, length);
	assert_untouched(&p->b);
}

static void receive_fills_its_entries_in_order(struct pair *p)
{
	static const struct shape shape = { 5, { 7, 33, 1, 200, 59 } };
	uint32_t room = 300 - header_size(&p->b);

	for (uint32_t length = 0; length < 45; length++)
		receive_into(p, &shape, length);
	receive_into(p, &shape, room - 1);
	receive_into(p, &shape, room);
}

static void receive_entries_may_span_packets(struct pair *p)
{
	static const struct shape shape = { 5, { 1023, 4099, 1, 290000, 70000 } };

	receive_into(p, &shape, 5123);
	receive_into(p, &shape, 40000);
	receive_into(p, &shape, 365123);
}

/* Going down leaves the entries of a longer list behind in each slot. */
static void receive_list_of_every_length_works(struct pair *p)
{
	for (uint32_t count = p->options.sge; count >= 1; count--) {
		struct shape shape = shape_of((int)count);
		uint32_t room = 0;

		for (uint32_t i = 0; i < count; i++)
			room += shape.lengths[i];
		shape.lengths[0] += header_size(&p->b);
		receive_into(p, &shape, room);
	}
}

static void gather_list_past_the_limit_is_refused(struct pair *p)
{
	struct shape shape = shape_of((int)p->a.cap.max_send_sge + 1);
	struct work work = work_for(&p->a, IBV_WR_SEND, 0);

	work.wr.num_sge = shape.count;
	lay_out(&p->a, &shape, work.sge);
	assert_refused(p->a.host, try_post(&p->a, &work), ENOMEM, PROVIDER, "sge");
	work.wr.num_sge--;
	carry_out(&p->a, &work);
}

static void scatter_list_past_the_limit_is_refused(struct pair *p)
{
	struct shape shape = shape_of((int)p->b.cap.max_recv_sge + 1);
	struct ibv_sge sge[MAX_SGE];

	lay_out(&p->b, &shape, sge);
	assert_refused(p->b.host, try_post_scatter(&p->b, sge, shape.count), ENOMEM, PROVIDER,
		       "sge");
	transfer(&p->a, IBV_WR_SEND, 8);
}

static void srq_scatter_list_past_the_limit_is_refused(struct pair *p)
{
	scatter_list_past_the_limit_is_refused(p);
}

static void srq_receive_list_of_every_length_works(struct pair *p)
{
	receive_list_of_every_length_works(p);
}

static const struct test tests[] = {
	TEST(uneven_and_empty_entries_make_one_message, ANY_QP, .opcodes = TRANSFERS, .sge = 6),
	TEST(entries_may_span_packets, CONNECTED, .opcodes = SEND | WRITE | READ, .sge = 6,
	     .size = 400 * KIB),
	TEST(inline_data_is_gathered_from_a_list, ANY_QP | CONTEXTS, .opcodes = SENDS | WRITES,
	     .sge = 6, .inline_size = 200),
	TEST(list_of_every_length_works, ANY_QP, .opcodes = SEND | WRITE | READ, .sge = 30),
	TEST(entries_may_be_in_different_regions, RC, .opcodes = SEND | WRITE | READ, .sge = 3),
	TEST(receive_fills_its_entries_in_order, ANY_QP, .sge = 5),
	TEST(receive_entries_may_span_packets, CONNECTED, .sge = 5, .size = 400 * KIB),
	TEST(receive_list_of_every_length_works, ANY_QP, .sge = 30, .depth = 4),
	TEST(srq_receive_list_of_every_length_works, RC | UD, .sge = 27, .depth = 3, .srq = true),
	TEST(gather_list_past_the_limit_is_refused, ANY_QP | LOOPBACK, .sge = 3),
	TEST(scatter_list_past_the_limit_is_refused, ANY_QP | LOOPBACK, .sge = 3),
	TEST(srq_scatter_list_past_the_limit_is_refused, ONCE, .sge = 3, .srq = true),
};

int main(int argc, char **argv)
{
	return run_suite(tests, ARRAY_SIZE(tests), argc, argv);
}
