/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The bytes of the commands for queue pairs. */
#include <sys/mman.h>
#include <unistd.h>

#include "tests/commands/recorder.h"

#define CAPS 9, 8, 7, 6, 5

static struct ibv_qp_init_attr_ex attr_for(enum ibv_qp_type type, uint32_t comp_mask)
{
	return (struct ibv_qp_init_attr_ex){
		.send_cq = &the.cq,
		.recv_cq = &the.other_cq,
		.cap = { CAPS },
		.qp_type = type,
		.comp_mask = comp_mask,
		.pd = &the.pd,
		.xrcd = &the.xrcd.xrcd,
	};
}

static int create(struct verbs_qp *qp, struct ibv_qp_init_attr_ex *attr)
{
	return ibv_cmd_create_qp_ex2(the.context, qp, attr, NULL, 0, NULL, 0);
}

static void a_qp_is_created_and_destroyed(void **state)
{
	PROVIDER_BUFFERS(ibv_create_qp, ib_uverbs_create_qp_resp);
	struct ibv_qp_init_attr attr = { &the,	     &the.cq, &the.other_cq, &the.srq, { CAPS },
					 IBV_QPT_RC, 256 };
	struct ibv_qp qp;

	memset(&qp, 0xee, sizeof(qp));
	will_reply(WORDS(5, 0x48, 19, 18, 17, 16, 15, 0, 0xa1, 0xa2));
	assert_int_equal(ibv_cmd_create_qp(&the.pd, &qp, &attr, CMD, RESP), 0);
	assert_sent(
		PLAIN(CREATE_QP),
		WORDS(RESPONSE, ADDRESS(&qp), PD, CQ, OTHER_CQ, SRQ, CAPS, 0x010201, DRIVER_WORDS),
		40);
	assert_memory_equal(&qp,
			    WORDS(ADDRESS(the.context), ADDRESS(&the), ADDRESS(&the.pd),
				  ADDRESS(&the.cq), ADDRESS(&the.other_cq), ADDRESS(&the.srq), 5,
				  0x48, IBV_QPS_RESET, IBV_QPT_RC)
				    .word,
			    64);
	assert_int_equal(qp.events_completed, 0);
	assert_memory_equal(&attr.cap, WORDS(19, 18, 17, 16, 15).word, 20);
	assert_memory_equal(resp + 32, WORDS(0xa1, 0xa2).word, 8);

	will_reply(WORDS(0));
	assert_int_equal(ibv_cmd_destroy_qp(&qp), 0);
	assert_sent(PLAIN(DESTROY_QP), WORDS(RESPONSE, 5, 0), 4);
}

static void nothing_past_sq_sig_all_is_read_or_written(void **state)
{
	size_t page = sysconf(_SC_PAGESIZE);
	char *pages =
		mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct ibv_qp_init_attr *attr = (void *)(pages + page - 64);
	struct ibv_qp_attr queried;
	struct ibv_qp qp;

	assert_int_equal(mprotect(pages + page, page, PROT_NONE), 0);
	*attr = (struct ibv_qp_init_attr){ .send_cq = &the.cq,
					   .recv_cq = &the.cq,
					   .qp_type = IBV_QPT_UD };
	/* Where the longer struct has comp_mask. */
	memset(pages + page - 4, 0xff, 4);
	assert_int_equal(ibv_cmd_create_qp(&the.pd, &qp, attr, NULL, 0, NULL, 0), 0);
	assert_int_equal(kernel.number, PLAIN(CREATE_QP));
	assert_int_equal(ibv_cmd_query_qp(&qp, &queried, IBV_QP_CAP, attr, NULL, 0), 0);
	assert_memory_equal(pages + page - 4, WORDS(0xffffffff).word, 4);
	munmap(pages, 2 * page);
}

static void each_end_of_xrc_names_only_what_it_has(void **state)
{
	struct ibv_qp_init_attr_ex attr = attr_for(IBV_QPT_XRC_RECV, IBV_QP_INIT_ATTR_XRCD);
	struct verbs_qp qp;

	assert_int_equal(ibv_cmd_create_qp_ex(the.context, &qp, &attr, NULL, 0, NULL, 0), 0);
	assert_sent(PLAIN(CREATE_QP), WORDS(RESPONSE, ADDRESS(&qp), XRCD, 0, 0, 0, CAPS, 0x0a00),
		    32);
	assert_int_equal(qp.comp_mask, VERBS_QP_XRCD);
	assert_ptr_equal(qp.xrcd, &the.xrcd);

	attr = attr_for(IBV_QPT_XRC_SEND, IBV_QP_INIT_ATTR_PD);
	assert_int_equal(ibv_cmd_create_qp_ex(the.context, &qp, &attr, NULL, 0, NULL, 0), 0);
	assert_sent(PLAIN(CREATE_QP),
		    WORDS(RESPONSE, ADDRESS(&qp), PD, CQ, 0, 0, 9, 0, 7, 0, 5, 0x0900), 32);
	assert_int_equal(qp.comp_mask, 0);
}

static void flags_and_tables_need_the_extended_command(void **state)
{
	PROVIDER_BUFFERS(ibv_create_qp_ex, ib_uverbs_ex_create_qp_resp);
	struct ibv_qp_init_attr_ex attr =
		attr_for(IBV_QPT_UD, IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS);
	struct ibv_rwq_ind_table table = { .ind_tbl_handle = 0x66 };
	struct verbs_qp qp;

	attr.create_flags = IBV_QP_CREATE_SOURCE_QPN;
	attr.source_qpn = 0x99;
	assert_int_equal(ibv_cmd_create_qp_ex2(the.context, &qp, &attr, CMD, RESP), 0);
	assert_sent(EX(CREATE_QP),
		    WORDS(ADDRESS(&qp), PD, CQ, OTHER_CQ, 0, CAPS, 0x0400, 0, 1024, 0, 0x99,
			  DRIVER_WORDS),
		    48);

	attr = attr_for(IBV_QPT_RAW_PACKET, IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_IND_TABLE);
	attr.rwq_ind_tbl = &table;
	assert_failed(create(&qp, &attr), EINVAL, "no recv_cq");
	attr.recv_cq = NULL;
	attr.cap = (struct ibv_qp_cap){ 0 };
	assert_int_equal(create(&qp, &attr), 0);
	assert_sent(EX(CREATE_QP),
		    WORDS(ADDRESS(&qp), PD, 0, 0, 0, 0, 0, 0, 0, 0, 0x0800, 1, 0, 0x66, 0), 40);
	attr.cap.max_send_wr = 9;
	assert_int_equal(create(&qp, &attr), 0);
	assert_sent(EX(CREATE_QP),
		    WORDS(ADDRESS(&qp), PD, CQ, 0, 0, 9, 0, 0, 0, 0, 0x0800, 1, 0, 0x66, 0), 40);
}

static void a_qp_with_a_part_missing_is_refused_unsent(void **state)
{
	struct ibv_qp_init_attr_ex attr = attr_for(IBV_QPT_RC, 0);
	struct verbs_qp qp;

	assert_failed(create(&qp, &attr), EINVAL, "needs pd");
	attr.comp_mask = IBV_QP_INIT_ATTR_PD;
	attr.recv_cq = NULL;
	assert_failed(create(&qp, &attr), EINVAL, "needs recv_cq");
	attr.send_cq = NULL;
	assert_failed(create(&qp, &attr), EINVAL, "needs send_cq");
	attr.qp_type = IBV_QPT_XRC_RECV;
	assert_failed(create(&qp, &attr), EINVAL, "needs xrcd");
	attr.qp_type = 0x102;
	assert_failed(create(&qp, &attr), EINVAL, "qp_type is 258");
	attr.comp_mask = 0x81;
	assert_failed(create(&qp, &attr), EINVAL, "comp_mask is 0x81");
	assert_int_equal(kernel.commands, 0);
}

static void an_opened_qp_is_in_an_unknown_state(void **state)
{
	struct ibv_qp_open_attr attr = { 15, 0x48, &the.xrcd.xrcd, &the, IBV_QPT_XRC_RECV };
	struct verbs_qp qp;

	will_reply(WORDS(5, 0x48));
	assert_int_equal(ibv_cmd_open_qp(the.context, &qp, sizeof(qp), &attr, NULL, 0, NULL, 0), 0);
	assert_sent(PLAIN(OPEN_QP), WORDS(RESPONSE, ADDRESS(&qp), XRCD, 0x48, 10, 0), 32);
	assert_memory_equal(&qp.qp.handle, WORDS(5, 0x48, IBV_QPS_UNKNOWN, IBV_QPT_XRC_RECV).word,
			    16);
	assert_ptr_equal(qp.qp.qp_context, &the);
	assert_ptr_equal(qp.xrcd, &the.xrcd);

	attr.comp_mask = 7;
	assert_failed(ibv_cmd_open_qp(the.context, &qp, sizeof(qp), &attr, NULL, 0, NULL, 0),
		      EINVAL, "qp_type");
}

/* Each byte is its offset plus one, apart from the upper bytes of the four enumerators. */
static struct ibv_qp_attr counting_attr(void)
{
	struct ibv_qp_attr attr;

	for (size_t i = 0; i < sizeof(attr); i++)
		((uint8_t *)&attr)[i] = i < 16 && i % 4 ? 0 : i + 1;
	return attr;
}

static void a_modification_with_every_bit_carries_every_attribute(void **state)
{
	struct ibv_qp_attr attr = counting_attr();

	assert_int_equal(ibv_cmd_modify_qp(&the.qp, &attr, 0x1fffff, NULL, 0), 0);
	assert_sent(PLAIN(MODIFY_QP),
		    WORDS(0x3c3b3a39, 0x403f3e3d, 0x44434241, 0x48474645, 0x4c4b4a49, 0x5251,
			  0x534f4e4d, 0x57565554, 0x5c5b5a59, 0x605f5e5d, 0x64636261, 0x68676665,
			  0x6c6b6a69, 0x7271, 0x736f6e6d, 0x77767574, QP, 0x1fffff, 0x14131211,
			  0x18171615, 0x1c1b1a19, 0x201f1e1d, 0x24232221, 0x7c7b7a79, 0x0d090501,
			  0x81807f7d, 0x85848382, 0x8786),
		    0);
}

static void each_bit_of_the_mask_selects_its_own_attribute(void **state)
{
	/* For each bit: the first byte of the request that it sets, and how many it sets in all. */
	static const uint8_t sets[21][2] = {
		{ 96, 1 },  { 97, 1 },	{ 100, 1 }, { 88, 4 },	{ 92, 2 },  { 104, 1 }, { 72, 4 },
		{ 0, 30 },  { 98, 1 },	{ 105, 1 }, { 106, 1 }, { 107, 1 }, { 76, 4 },	{ 101, 1 },
		{ 32, 34 }, { 103, 1 }, { 80, 4 },  { 102, 1 }, { 99, 1 },  { 64, 0 },	{ 84, 4 },
	};
	struct ibv_qp_attr attr = counting_attr();

	for (size_t bit = 0; bit < ARRAY_SIZE(sets); bit++) {
		size_t count = 0;

		assert_int_equal(ibv_cmd_modify_qp(&the.qp, &attr, 1 << bit, NULL, 0), 0);
		assert_int_not_equal(kernel.message[sets[bit][0]], 0);
		memset(kernel.message + 64, 0, 8); /* the handle and the mask */
		for (size_t i = 0; i < kernel.message_size; i++)
			count += kernel.message[i] != 0;
		assert_int_equal(count, sets[bit][1]);
	}
}

static void a_rate_limit_needs_the_extended_modification(void **state)
{
	PROVIDER_BUFFERS(ibv_modify_qp_ex, ib_uverbs_ex_modify_qp_resp);
	struct ibv_qp_attr attr = { .rate_limit = 1000, .path_mtu = 0x101 };

	assert_failed(ibv_cmd_modify_qp(&the.qp, &attr, IBV_QP_RATE_LIMIT, NULL, 0), EOPNOTSUPP,
		      "attr_mask");
	assert_failed(ibv_cmd_modify_qp(&the.qp, &attr, IBV_QP_PATH_MTU, NULL, 0), EINVAL,
		      "path_mtu is 257");
	assert_int_equal(ibv_cmd_modify_qp_ex(&the.qp, &attr, IBV_QP_RATE_LIMIT, CMD, RESP), 0);
	assert_sent(EX(MODIFY_QP), WORDS([16] = QP, 1 << 25, [28] = 1000, 0, DRIVER_WORDS), 16);
}

static void a_query_fills_every_attribute(void **state)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	memset(&attr, 0, sizeof(attr));
	the.qp.qp_context = &the;
	the.qp.send_cq = &the.cq;
	the.qp.recv_cq = &the.other_cq;
	the.qp.srq = &the.srq;
	will_reply_counting();
	assert_int_equal(ibv_cmd_query_qp(&the.qp, &attr, IBV_QP_STATE, &init, NULL, 0), 0);
	assert_sent(PLAIN(QUERY_QP), WORDS(RESPONSE, QP, 1), 128);
	assert_memory_equal(&attr,
			    WORDS(0x6d, 0x6e, 0x6f, 0x70, 0x58575655, 0x5c5b5a59, 0x605f5e5d,
				  0x64636261, 0x68676665, 0x44434241, 0x48474645, 0x4c4b4a49,
				  0x504f4e4d, 0x54535251, 0x04030201, 0x08070605, 0x0c0b0a09,
				  0x100f0e0d, 0x14131211, 0x1b1a19, 0x1d1c1615, 0x201f1e,
				  0x24232221, 0x28272625, 0x2c2b2a29, 0x302f2e2d, 0x34333231,
				  0x3b3a39, 0x3d3c3635, 0x403f3e, 0x6c6b6a69, 0x73727100,
				  0x77767574, 0x7a7978, 0)
				    .word,
			    140);
	assert_memory_equal(&init.cap, &attr.cap, sizeof(attr.cap));
	assert_int_equal(init.sq_sig_all, 0x7b);
	assert_int_equal(init.qp_type, IBV_QPT_RC);
	assert_memory_equal(
		&init,
		WORDS(ADDRESS(&the), ADDRESS(&the.cq), ADDRESS(&the.other_cq), ADDRESS(&the.srq))
			.word,
		32);
}

static void a_qp_joins_and_leaves_a_group(void **state)
{
	union ibv_gid gid = { .raw = { 0xff, [15] = 1 } };

	assert_int_equal(ibv_cmd_attach_mcast(&the.qp, &gid, 0xc001), 0);
	assert_sent(PLAIN(ATTACH_MCAST), WORDS(0xff, 0, 0, 0x01000000, QP, 0xc001), 0);
	assert_int_equal(ibv_cmd_detach_mcast(&the.qp, &gid, 0xc001), 0);
	assert_sent(PLAIN(DETACH_MCAST), WORDS(0xff, 0, 0, 0x01000000, QP, 0xc001), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		BOTH_WAYS(a_qp_is_created_and_destroyed),
		BOTH_WAYS(nothing_past_sq_sig_all_is_read_or_written),
		BOTH_WAYS(each_end_of_xrc_names_only_what_it_has),
		BOTH_WAYS(flags_and_tables_need_the_extended_command),
		BOTH_WAYS(a_qp_with_a_part_missing_is_refused_unsent),
		BOTH_WAYS(an_opened_qp_is_in_an_unknown_state),
		BOTH_WAYS(a_modification_with_every_bit_carries_every_attribute),
		BOTH_WAYS(each_bit_of_the_mask_selects_its_own_attribute),
		BOTH_WAYS(a_rate_limit_needs_the_extended_modification),
		BOTH_WAYS(a_query_fills_every_attribute),
		BOTH_WAYS(a_qp_joins_and_leaves_a_group),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
