/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The bytes of the commands for contexts, ports, domains and memory. */
#include <fcntl.h>

#include "tests/commands/recorder.h"

static void get_context_takes_the_event_descriptor_and_vectors(void **state)
{
	PROVIDER_BUFFERS(ibv_get_context, ib_uverbs_get_context_resp);

	will_reply(WORDS(9, 4, 0xa1, 0xa2));
	assert_int_equal(ibv_cmd_get_context(&the.verbs, CMD, RESP), 0);
	assert_sent(PLAIN(GET_CONTEXT), WORDS(RESPONSE, DRIVER_WORDS), 16);
	assert_int_equal(the.context->async_fd, 9);
	assert_int_equal(the.context->num_comp_vectors, 4);
	assert_memory_equal(resp, WORDS(9, 4, 0xa1, 0xa2).word, 16);
}

static void a_completion_channel_is_a_descriptor(void **state)
{
	int fd = -1;

	will_reply(WORDS(12));
	assert_int_equal(cmd_create_comp_channel(the.context, &fd), 0);
	assert_sent(PLAIN(CREATE_COMP_CHANNEL), WORDS(RESPONSE), 4);
	assert_int_equal(fd, 12);
}

static void a_short_device_query_is_plain_and_stays_within_its_size(void **state)
{
	struct ibv_device_attr_ex attr;
	const uint8_t *bytes = (const uint8_t *)&attr;

	memset(&attr, 0xee, sizeof(attr));
	will_reply_counting();
	assert_int_equal(ibv_cmd_query_device_any(the.context, NULL, &attr, 232, NULL, NULL), 0);
	assert_sent(PLAIN(QUERY_DEVICE), WORDS(RESPONSE), 176);
	/* From node_guid to phys_port_cnt, the two structs have the same members in one order. */
	for (size_t i = 64; i < 228; i++)
		assert_int_equal(bytes[i], i - 64 + 8 + 1);
	assert_int_equal(bytes[232], 0xee);
}

static void an_extended_device_query_fills_every_capability(void **state)
{
	_Alignas(8) char resp[sizeof(struct ib_uverbs_ex_query_device_resp) + 8];
	size_t resp_size = sizeof(resp);
	struct ibv_device_attr_ex attr;
	uint32_t reply[78];

	memset(resp, 0xee, sizeof(resp));
	for (size_t i = 0; i < ARRAY_SIZE(reply); i++)
		reply[i] = i;
	reply[42] = 0x02000000; /* phys_port_cnt */
	reply[45] = 304;	/* response_length */
	will_reply((struct words){ reply, sizeof(reply) });
	assert_int_equal(ibv_cmd_query_device_any(the.context, NULL, &attr, sizeof(attr),
						  (void *)resp, &resp_size),
			 0);
	assert_sent(EX(QUERY_DEVICE), WORDS(0, 0), 312);
	assert_memory_equal(&attr.comp_mask,
			    WORDS(0, 0, 46, 47, 48, 49, 50, 0, 52, 53, 54, 55, 56, 57, 0, 0, 58, 59,
				  60, 0, 0, 0, 0, 0, 62, 0, 0, 0, 63, 64, 65, 66, 67, 68, 70, 0, 72,
				  73, 0, 0, 74, 2)
				    .word,
			    168);
	assert_memory_equal(resp, reply, sizeof(reply));
	assert_int_equal(resp_size, 304);
}

static void a_kernel_without_the_extended_query_gets_the_plain_one(void **state)
{
	struct ib_uverbs_ex_query_device_resp resp;
	size_t resp_size = sizeof(resp);
	struct ibv_device_attr_ex attr;

	memset(&resp, 0xee, sizeof(resp));
	memset(&attr, 0xee, sizeof(attr));
	kernel.unknown_command = EX(QUERY_DEVICE);
	will_reply_counting();
	assert_int_equal(
		ibv_cmd_query_device_any(the.context, NULL, &attr, sizeof(attr), &resp, &resp_size),
		0);
	assert_sent(PLAIN(QUERY_DEVICE), WORDS(RESPONSE), 176);
	assert_int_equal(resp_size, 176);
	assert_int_equal(resp.base.fw_ver, 0x0807060504030201);
	assert_int_equal(resp.max_dm_size, 0);
	assert_int_equal(attr.max_dm_size, 0);
	assert_int_equal(attr.phys_port_cnt_ex, 172);
}

static void a_device_query_refuses_a_tiny_struct_or_unknown_input(void **state)
{
	struct ibv_query_device_ex_input input = { .comp_mask = 1 };
	struct ibv_device_attr_ex attr;

	assert_failed(ibv_cmd_query_device_any(the.context, NULL, &attr, 231, NULL, NULL), EINVAL,
		      "attr_size is 231");
	assert_failed(
		ibv_cmd_query_device_any(the.context, &input, &attr, sizeof(attr), NULL, NULL),
		EINVAL, "comp_mask is 0x1");
	assert_int_equal(kernel.commands, 0);
}

static void a_port_query_fills_every_attribute(void **state)
{
	struct ibv_port_attr attr = { .port_cap_flags2 = 0xeeee };

	will_reply_counting();
	assert_int_equal(ibv_cmd_query_port(the.context, 2, &attr, NULL, 0), 0);
	assert_sent(PLAIN(QUERY_PORT), WORDS(RESPONSE, 2, 0), 40);
	assert_memory_equal(&attr,
			    WORDS(0x1b, 0x1c, 0x1d, 0x14131211, 0x04030201, 0x08070605, 0x0c0b0a09,
				  0x100f0e0d, 0x18171615, 0x1f1e1a19, 0x23222120, 0x27262524, 0)
				    .word,
			    50);
}

static void a_pd_is_allocated_and_freed(void **state)
{
	PROVIDER_BUFFERS(ibv_alloc_pd, ib_uverbs_alloc_pd_resp);
	struct ibv_pd pd;

	will_reply(WORDS(5, 0xa1, 0xa2));
	assert_int_equal(ibv_cmd_alloc_pd(the.context, &pd, CMD, RESP), 0);
	assert_sent(PLAIN(ALLOC_PD), WORDS(RESPONSE, DRIVER_WORDS), 12);
	assert_memory_equal(resp + 4, WORDS(0xa1, 0xa2).word, 8);
	assert_int_equal(ibv_cmd_dealloc_pd(&pd), 0);
	assert_sent(PLAIN(DEALLOC_PD), WORDS(5), 0);
}

static void an_xrc_domain_is_opened_and_closed(void **state)
{
	PROVIDER_BUFFERS(ibv_open_xrcd, ib_uverbs_open_xrcd_resp);
	struct ibv_xrcd_init_attr attr = { .comp_mask = 3, .fd = -1, .oflags = O_CREAT };
	struct verbs_xrcd xrcd;

	will_reply(WORDS(6));
	assert_int_equal(ibv_cmd_open_xrcd(the.context, &xrcd, sizeof(xrcd), &attr, CMD, RESP), 0);
	assert_sent(PLAIN(OPEN_XRCD), WORDS(RESPONSE, 0xffffffff, O_CREAT, DRIVER_WORDS), 12);
	assert_int_equal(xrcd.comp_mask, 1);
	assert_int_equal(ibv_cmd_close_xrcd(&xrcd), 0);
	assert_sent(PLAIN(CLOSE_XRCD), WORDS(6), 0);

	attr.comp_mask = 1;
	assert_failed(ibv_cmd_open_xrcd(the.context, &xrcd, sizeof(xrcd), &attr, CMD, RESP), EINVAL,
		      "oflags");
	attr.comp_mask = 7;
	assert_failed(ibv_cmd_open_xrcd(the.context, &xrcd, sizeof(xrcd), &attr, CMD, RESP),
		      EOPNOTSUPP, "comp_mask is 0x7");
}

static void a_region_is_registered_changed_and_deregistered(void **state)
{
	PROVIDER_BUFFERS(ibv_reg_mr, ib_uverbs_reg_mr_resp);
	struct verbs_mr mr;

	memset(&mr, 0xee, sizeof(mr));
	will_reply(WORDS(3, 0x100, 0x101));
	assert_int_equal(ibv_cmd_reg_mr(&the.pd, &mr, 0x123456789, 0x3000, 7, &mr, CMD, RESP), 0);
	assert_sent(
		PLAIN(REG_MR),
		WORDS(RESPONSE, ADDRESS(&mr), U64(0x123456789), U64(0x3000), PD, 7, DRIVER_WORDS),
		20);
	assert_memory_equal(&mr.ibv_mr.handle, WORDS(3, 0x100, 0x101).word, 12);
	assert_int_equal(mr.mr_type, IBV_MR_TYPE_MR);
	assert_int_equal(mr.access, 7);

	will_reply(WORDS(0x200, 0x201));
	assert_int_equal(ibv_cmd_rereg_mr(&mr, 7, resp, 8, 0x4000, 1, &the.pd, NULL, 0, NULL, 0),
			 0);
	assert_sent(PLAIN(REREG_MR),
		    WORDS(RESPONSE, 3, 7, ADDRESS(resp), U64(8), U64(0x4000), PD, 1), 8);
	assert_memory_equal(&mr.ibv_mr.handle, WORDS(3, 0x200, 0x201).word, 12);
	assert_failed(ibv_cmd_rereg_mr(&mr, IBV_REREG_MR_CHANGE_PD, NULL, 0, 0, 0, NULL, NULL, 0,
				       NULL, 0),
		      EINVAL, "pd is NULL");

	assert_int_equal(ibv_cmd_dereg_mr(&mr), 0);
	assert_sent(PLAIN(DEREG_MR), WORDS(3), 0);
}

static void optional_access_reaches_only_a_kernel_that_knows_of_it(void **state)
{
	const int access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_RELAXED_ORDERING;
	struct verbs_mr mr;

	assert_int_equal(ibv_cmd_reg_mr(&the.pd, NULL, 8, 0, access, &mr, NULL, 0, NULL, 0), 0);
	assert_sent(PLAIN(REG_MR), WORDS(RESPONSE, U64(0), U64(8), U64(0), PD, 1), 12);
	the.device.core_support = IB_UVERBS_CORE_SUPPORT_OPTIONAL_MR_ACCESS;
	assert_int_equal(ibv_cmd_reg_mr(&the.pd, NULL, 8, 0, access, &mr, NULL, 0, NULL, 0), 0);
	assert_sent(PLAIN(REG_MR), WORDS(RESPONSE, U64(0), U64(8), U64(0), PD, 0x100001), 12);
}

static void a_window_is_allocated_and_freed(void **state)
{
	PROVIDER_BUFFERS(ibv_alloc_mw, ib_uverbs_alloc_mw_resp);
	struct ibv_mw mw;

	will_reply(WORDS(4, 0x300));
	assert_int_equal(ibv_cmd_alloc_mw(&the.pd, IBV_MW_TYPE_2, &mw, CMD, RESP), 0);
	assert_sent(PLAIN(ALLOC_MW), WORDS(RESPONSE, PD, 2, DRIVER_WORDS), 16);
	assert_int_equal(mw.rkey, 0x300);
	assert_int_equal(mw.type, IBV_MW_TYPE_2);
	assert_ptr_equal(mw.pd, &the.pd);
	assert_int_equal(ibv_cmd_dealloc_mw(&mw), 0);
	assert_sent(PLAIN(DEALLOC_MW), WORDS(4), 0);
	assert_failed(ibv_cmd_alloc_mw(&the.pd, 0x101, &mw, CMD, RESP), EINVAL, "type is 257");
}

static void an_address_handle_carries_the_whole_address(void **state)
{
	struct ibv_ah_attr attr;
	uint32_t resp[2] = { 0 };
	struct ibv_ah ah;

	for (size_t i = 0; i < sizeof(attr); i++)
		((uint8_t *)&attr)[i] = i + 1;
	will_reply(WORDS(8, 0xa1));
	assert_int_equal(ibv_cmd_create_ah(&the.pd, &ah, &attr, RESP), 0);
	assert_sent(PLAIN(CREATE_AH),
		    WORDS(RESPONSE, ADDRESS(&ah), PD, 0, 0x04030201, 0x08070605, 0x0c0b0a09,
			  0x100f0e0d, 0x14131211, 0x171615, 0x1c1b1a19, 0x1f1e1d),
		    8);
	assert_int_equal(resp[1], 0xa1);
	assert_int_equal(ibv_cmd_destroy_ah(&ah), 0);
	assert_sent(PLAIN(DESTROY_AH), WORDS(8), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		BOTH_WAYS(get_context_takes_the_event_descriptor_and_vectors),
		BOTH_WAYS(a_completion_channel_is_a_descriptor),
		BOTH_WAYS(a_short_device_query_is_plain_and_stays_within_its_size),
		BOTH_WAYS(an_extended_device_query_fills_every_capability),
		BOTH_WAYS(a_kernel_without_the_extended_query_gets_the_plain_one),
		BOTH_WAYS(a_device_query_refuses_a_tiny_struct_or_unknown_input),
		BOTH_WAYS(a_port_query_fills_every_attribute),
		BOTH_WAYS(a_pd_is_allocated_and_freed),
		BOTH_WAYS(an_xrc_domain_is_opened_and_closed),
		BOTH_WAYS(a_region_is_registered_changed_and_deregistered),
		BOTH_WAYS(optional_access_reaches_only_a_kernel_that_knows_of_it),
		BOTH_WAYS(a_window_is_allocated_and_freed),
		BOTH_WAYS(an_address_handle_carries_the_whole_address),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
