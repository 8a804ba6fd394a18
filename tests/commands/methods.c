/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The attributes of each ioctl method. */
#include "tests/commands/recorder.h"

#define A(name) UVERBS_ATTR_##name

static void a_context_learns_of_core_support_and_asks_for_its_event_descriptor(void **state)
{
	PROVIDER_BUFFERS(ibv_get_context, ib_uverbs_get_context_resp);

	will_output(A(GET_CONTEXT_NUM_COMP_VECTORS), WORDS(4));
	will_output(A(GET_CONTEXT_CORE_SUPPORT), WORDS(U64(1)));
	will_output(A(UHW_OUT), WORDS(0xa1, 0xa2));
	assert_int_equal(ibv_cmd_get_context(&the.verbs, CMD, RESP), 0);
	assert_method(DEVICE, GET_CONTEXT, 4);
	assert_input(A(UHW_IN), DRIVER_WORDS);
	assert_memory_equal(resp + 8, WORDS(0xa1, 0xa2).word, 8);
	assert_int_equal(the.context->num_comp_vectors, 4);
	assert_int_equal(the.device.core_support, 1);
	assert_int_equal(the.context->async_fd, -1);

	assert_int_equal(cmd_alloc_async_fd(the.context), 0);
	assert_method(ASYNC_EVENT, ASYNC_EVENT_ALLOC, 1);
	assert_int_equal(the.context->async_fd, NEW_HANDLE);
}

static void an_imported_context_is_queried(void **state)
{
	will_output(A(QUERY_CONTEXT_NUM_COMP_VECTORS), WORDS(4));
	will_output(A(QUERY_CONTEXT_CORE_SUPPORT), WORDS(U64(1)));
	assert_int_equal(ibv_cmd_query_context(the.context, NULL), 0);
	assert_method(DEVICE, QUERY_CONTEXT, 2);
	assert_int_equal(the.context->num_comp_vectors, 4);
	assert_int_equal(the.device.core_support, 1);
}

static void a_port_query_brings_the_second_set_of_flags(void **state)
{
	struct ibv_port_attr attr;

	will_output(A(QUERY_PORT_RESP), WORDS(7, [10] = 0x123, 0));
	assert_int_equal(ibv_cmd_query_port(the.context, 2, &attr, NULL, 0), 0);
	assert_method(DEVICE, QUERY_PORT, 2);
	assert_input(A(QUERY_PORT_PORT_NUM), U64(2));
	assert_int_equal(attr.port_cap_flags, 7);
	assert_int_equal(attr.port_cap_flags2, 0x123);
}

static void gids_are_read_singly_and_as_a_table(void **state)
{
	struct ibv_gid_entry entries[2];
	size_t count;

	will_output(A(QUERY_GID_ENTRY_RESP_ENTRY), WORDS([4] = 3, 1, 2, 9));
	assert_int_equal(cmd_query_gid_entry(the.context, 1, 3, 0, entries, 32), 0);
	assert_method(DEVICE, QUERY_GID_ENTRY, 4);
	assert_input(A(QUERY_GID_ENTRY_PORT), U64(1));
	assert_input(A(QUERY_GID_ENTRY_GID_INDEX), U64(3));
	assert_int_equal(entries[0].ndev_ifindex, 9);

	will_output(A(QUERY_GID_TABLE_RESP_ENTRIES), WORDS([15] = 8));
	will_output(A(QUERY_GID_TABLE_RESP_NUM_ENTRIES), WORDS(U64(2)));
	assert_int_equal(cmd_query_gid_table(the.context, 0, entries, 2, 32, &count), 0);
	assert_method(DEVICE, QUERY_GID_TABLE, 4);
	assert_input(A(QUERY_GID_TABLE_ENTRY_SIZE), U64(32));
	assert_int_equal(count, 2);
	assert_int_equal(entries[1].ndev_ifindex, 8);
}

static void a_gid_table_too_long_for_an_attribute_is_left_to_sysfs(void **state)
{
	static struct ibv_gid_entry entries[4096];
	size_t count;

	assert_int_equal(cmd_query_gid_table(the.context, 0, entries, 4096, 32, &count), 0);
	assert_int_equal(sent_attr(A(QUERY_GID_TABLE_RESP_ENTRIES))->len, 2047 * 32);
	kernel.error = EINVAL;
	assert_int_equal(cmd_query_gid_table(the.context, 0, entries, 4096, 32, &count),
			 -EOPNOTSUPP);
	assert_int_equal(cmd_query_gid_table(the.context, 0, entries, 2047, 32, &count), -EINVAL);
}

static void a_cq_is_created(void **state)
{
	PROVIDER_BUFFERS(ibv_create_cq_ex, ib_uverbs_ex_create_cq_resp);
	struct ibv_comp_channel channel = { .fd = 7 };
	struct ibv_cq_init_attr_ex attr = { .cqe = 10,
					    .channel = &channel,
					    .comp_vector = 1,
					    .wc_flags =
						    IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK };
	struct verbs_cq cq;

	will_output(A(CREATE_CQ_RESP_CQE), WORDS(15));
	assert_int_equal(ibv_cmd_create_cq_ex(the.context, &attr, &cq, CMD, RESP, 0), 0);
	assert_method(CQ, CQ_CREATE, 9);
	assert_input(A(UHW_IN), DRIVER_WORDS);
	assert_input(A(CREATE_CQ_CQE), 10);
	assert_input(A(CREATE_CQ_USER_HANDLE), ADDRESS(&cq));
	assert_object(A(CREATE_CQ_COMP_CHANNEL), 7);
	assert_input(A(CREATE_CQ_COMP_VECTOR), 1);
	assert_input(A(CREATE_CQ_FLAGS), 1);
	assert_int_equal(cq.cq.handle, NEW_HANDLE);
	assert_int_equal(cq.cq.cqe, 15);
}

static void a_qp_is_created(void **state)
{
	PROVIDER_BUFFERS(ibv_create_qp_ex, ib_uverbs_ex_create_qp_resp);
	struct ibv_qp_init_attr_ex attr = { NULL,
					    &the.cq,
					    &the.other_cq,
					    &the.srq,
					    { 9, 8, 7, 6, 5 },
					    IBV_QPT_UD,
					    1,
					    5,
					    &the.pd,
					    .create_flags = 1024 | 2,
					    .source_qpn = 0x99 };
	struct verbs_qp qp;

	will_read(A(CREATE_QP_CAP));
	will_output(A(CREATE_QP_RESP_CAP), WORDS(19, 18, 17, 16, 15));
	will_output(A(CREATE_QP_RESP_QP_NUM), WORDS(0x48));
	assert_int_equal(ibv_cmd_create_qp_ex2(the.context, &qp, &attr, CMD, RESP), 0);
	assert_method(QP, QP_CREATE, 14);
	assert_input(A(UHW_IN), DRIVER_WORDS);
	assert_object(A(CREATE_QP_PD_HANDLE), PD);
	assert_object(A(CREATE_QP_SEND_CQ_HANDLE), CQ);
	assert_object(A(CREATE_QP_RECV_CQ_HANDLE), OTHER_CQ);
	assert_object(A(CREATE_QP_SRQ_HANDLE), SRQ);
	assert_input(A(CREATE_QP_USER_HANDLE), ADDRESS(&qp));
	assert_input(A(CREATE_QP_CAP), 9, 8, 7, 6, 5);
	assert_input(A(CREATE_QP_TYPE), U64(4));
	assert_input(A(CREATE_QP_FLAGS), 0x1002);
	assert_input(A(CREATE_QP_SOURCE_QPN), 0x99);
	assert_memory_equal(&qp.qp.handle, WORDS(NEW_HANDLE, 0x48).word, 8);
	assert_memory_equal(&attr.cap, WORDS(19, 18, 17, 16, 15).word, 20);
}

/* The kernel refuses the method if it names a PD or a CQ. */
static void an_xrc_receive_qp_names_only_its_domain(void **state)
{
	struct ibv_qp_init_attr_ex attr = { .send_cq = &the.cq,
					    .recv_cq = &the.cq,
					    .qp_type = IBV_QPT_XRC_RECV,
					    .comp_mask = 3,
					    .pd = &the.pd,
					    .xrcd = &the.xrcd.xrcd };
	struct verbs_qp qp;

	assert_int_equal(ibv_cmd_create_qp_ex(the.context, &qp, &attr, NULL, 0, NULL, 0), 0);
	assert_method(QP, QP_CREATE, 7);
	assert_object(A(CREATE_QP_XRCD_HANDLE), XRCD);
}

static void an_xrc_srq_is_created(void **state)
{
	PROVIDER_BUFFERS(ibv_create_xsrq, ib_uverbs_create_srq_resp);
	struct ibv_srq_init_attr_ex attr = { NULL,    { 6, 2, 1 },    15,      IBV_SRQT_XRC,
					     &the.pd, &the.xrcd.xrcd, &the.cq, { 0 } };
	struct verbs_srq srq;

	will_output(A(CREATE_SRQ_RESP_MAX_WR), WORDS(7));
	will_output(A(CREATE_SRQ_RESP_MAX_SGE), WORDS(3));
	will_output(A(CREATE_SRQ_RESP_SRQ_NUM), WORDS(0x900));
	assert_int_equal(ibv_cmd_create_srq_ex(the.context, &srq, &attr, CMD, RESP), 0);
	assert_method(SRQ, SRQ_CREATE, 14);
	assert_input(A(UHW_IN), DRIVER_WORDS);
	assert_object(A(CREATE_SRQ_PD_HANDLE), PD);
	assert_object(A(CREATE_SRQ_XRCD_HANDLE), XRCD);
	assert_object(A(CREATE_SRQ_CQ_HANDLE), CQ);
	assert_input(A(CREATE_SRQ_USER_HANDLE), ADDRESS(&srq));
	assert_input(A(CREATE_SRQ_TYPE), U64(1));
	assert_input(A(CREATE_SRQ_MAX_WR), 6);
	assert_input(A(CREATE_SRQ_MAX_SGE), 2);
	assert_input(A(CREATE_SRQ_LIMIT), 1);
	assert_memory_equal(&attr.attr, WORDS(7, 3, 1).word, 12);
	assert_int_equal(srq.srq.handle, NEW_HANDLE);
	assert_int_equal(srq.srq_num, 0x900);
}

static void a_work_queue_is_created(void **state)
{
	PROVIDER_BUFFERS(ibv_create_wq, ib_uverbs_ex_create_wq_resp);
	struct ibv_wq_init_attr init = { NULL, IBV_WQT_RQ, 5, 1, &the.pd, &the.cq, 1, 3 };
	struct ibv_wq wq;

	will_output(A(CREATE_WQ_RESP_MAX_WR), WORDS(8));
	will_output(A(CREATE_WQ_RESP_MAX_SGE), WORDS(2));
	will_output(A(CREATE_WQ_RESP_WQ_NUM), WORDS(0x700));
	assert_int_equal(ibv_cmd_create_wq(the.context, &init, &wq, CMD, RESP), 0);
	assert_method(WQ, WQ_CREATE, 13);
	assert_input(A(UHW_IN), DRIVER_WORDS);
	assert_object(A(CREATE_WQ_PD_HANDLE), PD);
	assert_object(A(CREATE_WQ_CQ_HANDLE), CQ);
	assert_input(A(CREATE_WQ_USER_HANDLE), ADDRESS(&wq));
	assert_input(A(CREATE_WQ_MAX_WR), 5);
	assert_input(A(CREATE_WQ_MAX_SGE), 1);
	assert_input(A(CREATE_WQ_FLAGS), 3);
	assert_memory_equal(&wq.wq_num, WORDS(0x700, NEW_HANDLE).word, 8);
	assert_memory_equal(&init.max_wr, WORDS(8, 2).word, 8);
}

static void a_dma_buf_is_registered(void **state)
{
	struct verbs_mr mr;

	will_output(A(REG_DMABUF_MR_RESP_LKEY), WORDS(0x100));
	will_output(A(REG_DMABUF_MR_RESP_RKEY), WORDS(0x101));
	assert_int_equal(ibv_cmd_reg_dmabuf_mr(&the.pd, 8, 16, 24, 5, 3, &mr), 0);
	assert_method(MR, REG_DMABUF_MR, 9);
	assert_object(A(REG_DMABUF_MR_PD_HANDLE), PD);
	assert_input(A(REG_DMABUF_MR_OFFSET), U64(8));
	assert_input(A(REG_DMABUF_MR_LENGTH), U64(16));
	assert_input(A(REG_DMABUF_MR_IOVA), U64(24));
	assert_input(A(REG_DMABUF_MR_FD), 5);
	assert_input(A(REG_DMABUF_MR_ACCESS_FLAGS), 3);
	assert_memory_equal(&mr.ibv_mr.addr, WORDS(U64(8), U64(16), NEW_HANDLE, 0x100, 0x101).word,
			    28);
	assert_int_equal(mr.mr_type, IBV_MR_TYPE_DMABUF_MR);
}

static void a_region_is_imported_and_advised(void **state)
{
	struct ibv_sge sge = { 0x10, 1, 2 };
	struct verbs_mr mr;

	will_output(A(QUERY_MR_RESP_LKEY), WORDS(0x100));
	will_output(A(QUERY_MR_RESP_RKEY), WORDS(0x101));
	will_output(A(QUERY_MR_RESP_LENGTH), WORDS(U64(16)));
	assert_int_equal(ibv_cmd_query_mr(&the.pd, &mr, 4), 0);
	assert_method(MR, QUERY_MR, 4);
	assert_object(A(QUERY_MR_HANDLE), 4);
	assert_memory_equal(&mr.ibv_mr.addr, WORDS(U64(0), U64(16), 4, 0x100, 0x101).word, 28);
	assert_int_equal(mr.mr_type, IBV_MR_TYPE_IMPORTED_MR);
	assert_ptr_equal(mr.ibv_mr.pd, &the.pd);

	will_read(A(ADVISE_MR_SGE_LIST));
	assert_int_equal(ibv_cmd_advise_mr(&the.pd, 2, 1, &sge, 1), 0);
	assert_method(MR, ADVISE_MR, 4);
	assert_input(A(ADVISE_MR_ADVICE), U64(2));
	assert_input(A(ADVISE_MR_FLAGS), 1);
	assert_input(A(ADVISE_MR_SGE_LIST), U64(0x10), 1, 2);
	assert_failed(ibv_cmd_advise_mr(&the.pd, 2, 1, &sge, 4096), EINVAL, "over 65535 bytes");
}

static void device_memory_is_allocated_registered_and_freed(void **state)
{
	struct ibv_alloc_dm_attr attr = { .length = 64, .log_align_req = 3 };
	struct verbs_dm dm;
	struct verbs_mr mr;

	assert_int_equal(ibv_cmd_alloc_dm(the.context, &attr, &dm, NULL), 0);
	assert_method(DM, DM_ALLOC, 3);
	assert_input(A(ALLOC_DM_LENGTH), U64(64));
	assert_input(A(ALLOC_DM_ALIGNMENT), 3);
	assert_memory_equal(&dm.dm.comp_mask, WORDS(IBV_DM_MASK_HANDLE, NEW_HANDLE).word, 8);

	assert_failed(ibv_cmd_reg_dm_mr(&the.pd, &dm, 8, 16, 1, &mr, NULL), EINVAL, "ZERO_BASED");
	will_output(A(REG_DM_MR_RESP_LKEY), WORDS(0x100));
	will_output(A(REG_DM_MR_RESP_RKEY), WORDS(0x101));
	assert_int_equal(ibv_cmd_reg_dm_mr(&the.pd, &dm, 8, 16, 33, &mr, NULL), 0);
	assert_method(MR, DM_MR_REG, 8);
	assert_object(A(REG_DM_MR_DM_HANDLE), NEW_HANDLE);
	assert_input(A(REG_DM_MR_OFFSET), U64(8));
	assert_input(A(REG_DM_MR_LENGTH), U64(16));
	assert_input(A(REG_DM_MR_ACCESS_FLAGS), 33);
	assert_memory_equal(&mr.ibv_mr.addr, WORDS(U64(0), U64(16), NEW_HANDLE, 0x100, 0x101).word,
			    28);

	assert_int_equal(ibv_cmd_free_dm(&dm), 0);
	assert_method(DM, DM_FREE, 1);
	assert_object(A(FREE_DM_HANDLE), NEW_HANDLE);
}

static void counters_are_created_read_and_destroyed(void **state)
{
	struct ibv_counters_init_attr attr = { 0 };
	struct verbs_counters counters;
	uint64_t values[2];

	assert_int_equal(ibv_cmd_create_counters(the.context, &attr, &counters, NULL), 0);
	assert_method(COUNTERS, COUNTERS_CREATE, 1);

	will_output(A(READ_COUNTERS_BUFF), WORDS(U64(5), U64(6)));
	assert_int_equal(ibv_cmd_read_counters(&counters, values, 2, 1, NULL), 0);
	assert_method(COUNTERS, COUNTERS_READ, 3);
	assert_object(A(READ_COUNTERS_HANDLE), NEW_HANDLE);
	assert_input(A(READ_COUNTERS_FLAGS), 1);
	assert_int_equal(values[1], 6);

	assert_int_equal(ibv_cmd_destroy_counters(&counters), 0);
	assert_method(COUNTERS, COUNTERS_DESTROY, 1);
	assert_object(A(DESTROY_COUNTERS_HANDLE), NEW_HANDLE);
}

static void an_esp_action_carries_only_what_is_given(void **state)
{
	struct ib_uverbs_flow_action_esp esp = { 1, 2, 3, 4, 5 };
	uint32_t key[14] = { 0xaa, [13] = 0xbb }, window = 32;
	struct ibv_flow_action_esp_attr attr = { &esp,		 0,	  sizeof(key), key, 1,
						 sizeof(window), &window, NULL,	       0,   9 };
	struct verbs_flow_action action;

	will_read(A(FLOW_ACTION_ESP_ATTRS));
	will_read(A(FLOW_ACTION_ESP_KEYMAT));
	assert_int_equal(ibv_cmd_create_flow_action_esp(the.context, &attr, &action, NULL), 0);
	assert_method(FLOW_ACTION, FLOW_ACTION_ESP_CREATE, 4);
	assert_input(A(FLOW_ACTION_ESP_ATTRS), 1, 2, 3, 4, U64(5));
	assert_input(A(FLOW_ACTION_ESP_KEYMAT), 0xaa, [13] = 0xbb);
	assert_input(A(FLOW_ACTION_ESP_REPLAY), 32);
	assert_int_equal(sent_attr(A(FLOW_ACTION_ESP_REPLAY))->attr_data.enum_data.elem_id, 1);
	assert_int_equal(action.type, IBV_FLOW_ACTION_ESP);

	attr = (struct ibv_flow_action_esp_attr){ .comp_mask = IBV_FLOW_ACTION_ESP_MASK_ESN,
						  .esn = 9 };
	assert_int_equal(ibv_cmd_modify_flow_action_esp(&action, &attr, NULL), 0);
	assert_method(FLOW_ACTION, FLOW_ACTION_ESP_MODIFY, 2);
	assert_object(A(MODIFY_FLOW_ACTION_ESP_HANDLE), NEW_HANDLE);
	assert_input(A(FLOW_ACTION_ESP_ESN), 9);

	assert_int_equal(ibv_cmd_destroy_flow_action(&action), 0);
	assert_method(FLOW_ACTION, FLOW_ACTION_DESTROY, 1);
	assert_object(A(DESTROY_FLOW_ACTION_HANDLE), NEW_HANDLE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_context_learns_of_core_support_and_asks_for_its_event_descriptor,
		     with_methods),
		TEST(an_imported_context_is_queried, with_methods),
		TEST(a_port_query_brings_the_second_set_of_flags, with_methods),
		TEST(gids_are_read_singly_and_as_a_table, with_methods),
		TEST(a_gid_table_too_long_for_an_attribute_is_left_to_sysfs, with_methods),
		TEST(a_cq_is_created, with_methods),
		TEST(a_qp_is_created, with_methods),
		TEST(an_xrc_receive_qp_names_only_its_domain, with_methods),
		TEST(an_xrc_srq_is_created, with_methods),
		TEST(a_work_queue_is_created, with_methods),
		TEST(a_dma_buf_is_registered, with_methods),
		TEST(a_region_is_imported_and_advised, with_methods),
		TEST(device_memory_is_allocated_registered_and_freed, with_methods),
		TEST(counters_are_created_read_and_destroyed, with_methods),
		TEST(an_esp_action_carries_only_what_is_given, with_methods),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
