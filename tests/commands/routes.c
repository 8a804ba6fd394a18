/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Fallbacks from ioctl to write(), providers' buffers and chains, and reasons for failures. */
#include <sys/resource.h>

#include "tests/commands/recorder.h"

#define DRIVER_ATTR(n) (UVERBS_UDATA_DRIVER_DATA_FLAG + 0x10 + (n))

union link {
	struct ibv_command_buffer buffer;
	char room[sizeof(struct ibv_command_buffer) + 8 * sizeof(struct ib_uverbs_attr)];
};

/* As a provider sets a link up, with room for @own attributes and those of the chain @next. */
static struct ibv_command_buffer *start_link(union link *link, unsigned int own,
					     struct ibv_command_buffer *next)
{
	link->buffer = (struct ibv_command_buffer){
		.next = next,
		.next_attr = link->buffer.hdr.attrs,
		.last_attr = link->buffer.hdr.attrs + __ioctl_final_num_attrs(own, next),
		.uhw_in_idx = 0xff,
		.uhw_out_idx = 0xff,
		.hdr = { .object_id = UVERBS_OBJECT_FLOW, .method_id = UVERBS_METHOD_FLOW_DESTROY },
	};
	return &link->buffer;
}

static struct ib_uverbs_attr *add(struct ibv_command_buffer *link, uint16_t id, uint16_t length,
				  uint64_t data)
{
	*link->next_attr = (struct ib_uverbs_attr){ .attr_id = id, .len = length, .data = data };
	return link->next_attr++;
}

static int create_cq(void)
{
	struct ibv_cq cq;

	return ibv_cmd_create_cq(the.context, 10, NULL, 0, &cq, NULL, 0, NULL, 0);
}

static void one_enotty_ends_all_ioctls(void **state)
{
	kernel.best_route = BY_WRITE;
	assert_int_equal(create_cq(), 0);
	assert_int_equal(ibv_cmd_dealloc_pd(&the.pd), 0);
	assert_failed(ibv_cmd_query_context(the.context, NULL), EOPNOTSUPP, "QUERY_CONTEXT");
	assert_int_equal(kernel.commands, 2);
	assert_int_equal(kernel.ioctls, 1);
}

static void a_missing_method_is_tried_once_and_then_wrapped(void **state)
{
	kernel.best_route = BY_INVOKE_WRITE;
	assert_int_equal(create_cq(), 0);
	assert_int_equal(kernel.ioctls, 2);
	assert_int_equal(create_cq(), 0);
	assert_int_equal(kernel.ioctls, 3);
	assert_int_equal(kernel.route, BY_INVOKE_WRITE);
}

static void without_invoke_write_the_other_methods_are_still_used(void **state)
{
	kernel.lacks_invoke_write = true;
	assert_int_equal(ibv_cmd_dealloc_pd(&the.pd), 0);
	assert_int_equal(ibv_cmd_dealloc_pd(&the.pd), 0);
	assert_int_equal(kernel.route, BY_WRITE);
	assert_int_equal(kernel.ioctls, 1);
	assert_int_equal(create_cq(), 0);
	assert_int_equal(kernel.route, BY_METHOD);
}

static void a_refused_method_is_not_tried_another_way(void **state)
{
	kernel.error = EINVAL;
	assert_failed(create_cq(), EINVAL, "CREATE_CQ");
	assert_int_equal(kernel.commands, 1);
}

static void a_fallback_leaves_the_last_reason_alone(void **state)
{
	struct ibv_gid_entry entry;

	kernel.best_route = BY_INVOKE_WRITE;
	reason[0] = '!';
	reason[1] = '\0';
	assert_int_equal(create_cq(), 0);
	assert_int_equal(cmd_query_gid_entry(the.context, 1, 0, 0, &entry, sizeof(entry)),
			 -EOPNOTSUPP);
	assert_string_equal(reason, "!");
}

static void an_imported_context_directs_events_to_itself_or_fails(void **state)
{
	the.state.imported = true;
	assert_int_equal(create_cq(), 0);
	assert_object(UVERBS_ATTR_CREATE_CQ_EVENT_FD, ASYNC_FD);
	assert_int_equal(sent_attr(UVERBS_ATTR_CREATE_CQ_EVENT_FD)->flags, UVERBS_ATTR_F_MANDATORY);

	kernel.best_route = BY_INVOKE_WRITE;
	assert_failed(create_cq(), EOPNOTSUPP, "CREATE_CQ");
	assert_int_equal(kernel.commands, 1);
}

static void a_chain_runs_as_one_method_and_each_link_gets_its_results(void **state)
{
	union link links[3];
	uint32_t out = 0;
	struct ibv_command_buffer *last = start_link(&links[2], 1, NULL);
	struct ib_uverbs_attr *output = add(last, DRIVER_ATTR(2), 4, ptr_to_u64(&out));
	struct ibv_command_buffer *middle = start_link(&links[1], 1, last);
	struct ib_uverbs_attr *handle = add(middle, DRIVER_ATTR(1), 0, 0);
	struct ibv_command_buffer *head = start_link(&links[0], 1, middle);

	add(head, DRIVER_ATTR(0), 4, 9);
	will_output(DRIVER_ATTR(2), WORDS(0xa1));
	assert_int_equal(execute_ioctl(the.context, head), 0);
	assert_method(FLOW, FLOW_DESTROY, 3);
	assert_input(DRIVER_ATTR(0), 9);
	assert_int_equal(handle->data, NEW_HANDLE);
	assert_int_equal(output->flags, UVERBS_ATTR_F_VALID_OUTPUT);
	assert_int_equal(out, 0xa1);

	assert_int_equal(execute_ioctl(the.context, head), 0);
	assert_method(FLOW, FLOW_DESTROY, 3);
}

static void a_core_method_carries_the_drivers_chain(void **state)
{
	struct ibv_alloc_dm_attr attr = { .length = 64 };
	union link link;
	struct ibv_command_buffer *driver = start_link(&link, 1, NULL);
	struct verbs_dm dm;
	uint64_t offset = 0;

	add(driver, DRIVER_ATTR(0), 8, ptr_to_u64(&offset));
	will_output(DRIVER_ATTR(0), WORDS(U64(0x1000)));
	assert_int_equal(ibv_cmd_alloc_dm(the.context, &attr, &dm, driver), 0);
	assert_method(DM, DM_ALLOC, 4);
	assert_int_equal(offset, 0x1000);
}

static void driver_input_goes_inline_up_to_eight_bytes(void **state)
{
	const uint32_t data[] = { 1, 2, 3 };
	union link link;
	struct ibv_command_buffer *head = start_link(&link, 1, NULL);
	struct ib_uverbs_attr *input = add(head, UVERBS_ATTR_UHW_IN, 8, ptr_to_u64(data));

	head->uhw_in_idx = 0;
	assert_int_equal(execute_ioctl(the.context, head), 0);
	assert_input(UVERBS_ATTR_UHW_IN, 1, 2);
	input->len = 12;
	assert_int_equal(execute_ioctl(the.context, head), 0);
	assert_int_equal(sent_attr(UVERBS_ATTR_UHW_IN)->data, ptr_to_u64(data));
}

static void a_broken_chain_is_refused_unsent(void **state)
{
	union link links[2];
	struct ibv_command_buffer *tail = start_link(&links[1], 2, NULL);
	struct ibv_command_buffer *head = start_link(&links[0], 0, tail);

	tail->buffer_error = 1;
	assert_failed(execute_ioctl(the.context, head), EINVAL, "over 65535 bytes");
	tail->buffer_error = 0;
	add(tail, DRIVER_ATTR(0), 4, 9);
	assert_failed(execute_ioctl(the.context, head), EINVAL, "room for 0");
	assert_int_equal(kernel.ioctls, 0);
}

/* Providers test for these two themselves. */
static void a_providers_own_method_gets_the_kernels_errno(void **state)
{
	union link link;
	struct ibv_command_buffer *head = start_link(&link, 0, NULL);

	kernel.best_route = BY_INVOKE_WRITE;
	assert_failed(execute_ioctl(the.context, head), EPROTONOSUPPORT, "object 0x9");
	kernel.best_route = BY_WRITE;
	assert_failed(execute_ioctl(the.context, head), ENOTTY, "object 0x9");
}

static void a_short_buffer_carries_no_driver_data_and_is_not_overrun(void **state)
{
	uint32_t cmd[1] = { 0xee }, resp[2] = { 0, 0xee };
	struct ibv_cq cq;

	kernel.best_route = BY_WRITE;
	will_reply(WORDS(5, 15));
	assert_int_equal(ibv_cmd_create_cq(the.context, 10, NULL, 0, &cq, CMD, (void *)resp, 4), 0);
	assert_sent(PLAIN(CREATE_CQ), WORDS(RESPONSE, ADDRESS(&cq), 10, 0, 0xffffffff, 0), 8);
	assert_int_equal(cq.cqe, 15);
	assert_memory_equal(resp, WORDS(5, 0xee).word, 8);
}

static void write_pads_driver_data_to_whole_words_without_touching_more(void **state)
{
	_Alignas(8) uint8_t cmd[sizeof(struct ibv_modify_qp_ex) + 4] = { [sizeof(cmd) - 4] = 0xd1 };
	uint32_t resp[4] = { [3] = 0xee };
	struct ibv_qp_attr attr = { 0 };

	kernel.best_route = BY_WRITE;
	will_reply(WORDS(0, 8, 0xa1, 0xa2));
	assert_int_equal(ibv_cmd_modify_qp_ex(&the.qp, &attr, 0, CMD, (void *)resp, 12), 0);
	assert_sent(EX(MODIFY_QP), WORDS([16] = QP, [30] = 0xd1, 0), 16);
	assert_memory_equal(resp, WORDS(0, 8, 0xa1, 0xee).word, 16);
}

static void what_the_driver_does_not_write_keeps_the_providers_value(void **state)
{
	uint32_t resp[3] = { 0, 0, 0xee };
	struct ibv_pd pd;

	kernel.best_route = BY_WRITE;
	will_reply(WORDS(5, 0xa1));
	assert_int_equal(ibv_cmd_alloc_pd(the.context, &pd, NULL, 0, RESP), 0);
	assert_memory_equal(resp, WORDS(5, 0xa1, 0xee).word, 12);
}

static void a_buffer_too_long_for_its_length_field_is_refused(void **state)
{
	static _Alignas(8) char cmd[300000];
	struct ibv_pd pd;

	assert_failed(ibv_cmd_alloc_pd(the.context, &pd, CMD, NULL, 0), EINVAL, "ALLOC_PD");
	the.state.uverbs_abi = 5;
	assert_failed(ibv_cmd_alloc_pd(the.context, &pd, CMD, NULL, 0), EINVAL, "300000 bytes");
	assert_int_equal(kernel.commands, 0);
}

static void a_bare_errno_gets_the_command_and_its_usual_cause(void **state)
{
	kernel.error = EBUSY;
	assert_failed(ibv_cmd_destroy_cq(&the.cq), EBUSY,
		      "DESTROY_CQ (Device or resource busy); usually QPs");
	kernel.best_route = BY_WRITE;
	assert_failed(ibv_cmd_dealloc_pd(&the.pd), EBUSY,
		      "DEALLOC_PD (Device or resource busy); usually regions");
	kernel.error = EDOM;
	assert_failed(ibv_cmd_dealloc_pd(&the.pd), EDOM, "refused DEALLOC_PD");
}

static void a_failed_registration_gives_the_locked_memory_limit(void **state)
{
	struct rlimit limit;
	struct verbs_mr mr;

	assert_int_equal(getrlimit(RLIMIT_MEMLOCK, &limit), 0);
	limit.rlim_cur = 0;
	assert_int_equal(setrlimit(RLIMIT_MEMLOCK, &limit), 0);
	kernel.error = ENOMEM;
	assert_failed(ibv_cmd_reg_mr(&the.pd, NULL, 8, 0, 0, &mr, NULL, 0, NULL, 0), ENOMEM,
		      "RLIMIT_MEMLOCK, which is 0 KiB");
}

static void a_backends_own_reason_is_kept(void **state)
{
	kernel.best_route = BY_WRITE;
	kernel.error = EBUSY;
	kernel.own_reason = "2 QPs use the PD";
	assert_int_equal(ibv_cmd_dealloc_pd(&the.pd), EBUSY);
	assert_string_equal(reason, "2 QPs use the PD");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(one_enotty_ends_all_ioctls, with_methods),
		TEST(a_missing_method_is_tried_once_and_then_wrapped, with_methods),
		TEST(without_invoke_write_the_other_methods_are_still_used, with_methods),
		TEST(a_refused_method_is_not_tried_another_way, with_methods),
		TEST(a_fallback_leaves_the_last_reason_alone, with_methods),
		TEST(an_imported_context_directs_events_to_itself_or_fails, with_methods),
		TEST(a_chain_runs_as_one_method_and_each_link_gets_its_results, with_methods),
		TEST(a_core_method_carries_the_drivers_chain, with_methods),
		TEST(driver_input_goes_inline_up_to_eight_bytes, with_methods),
		TEST(a_broken_chain_is_refused_unsent, with_methods),
		TEST(a_providers_own_method_gets_the_kernels_errno, with_methods),
		TEST(a_short_buffer_carries_no_driver_data_and_is_not_overrun, with_methods),
		TEST(write_pads_driver_data_to_whole_words_without_touching_more, with_methods),
		TEST(what_the_driver_does_not_write_keeps_the_providers_value, with_methods),
		TEST(a_buffer_too_long_for_its_length_field_is_refused, with_methods),
		TEST(a_bare_errno_gets_the_command_and_its_usual_cause, with_methods),
		TEST(a_failed_registration_gives_the_locked_memory_limit, with_methods),
		TEST(a_backends_own_reason_is_kept, with_methods),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
