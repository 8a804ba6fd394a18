/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Operations, reasons, layers and events, on the mock provider. */
#include <rdma/rdma_verbs.h>
#include <stdlib.h>

#include "tests/library/mock.h"
#include "util/reason.h"

static void set_ops(struct ibv_context *context, struct verbs_context_ops ops)
{
	verbs_set_ops(verbs_context_of(context), &ops);
}

static void a_missing_operation_is_refused_by_name(void **state)
{
	struct ibv_pd pd = { .context = *state };
	struct verbs_mr mr = { .ibv_mr.context = *state, .mr_type = IBV_MR_TYPE_MR };
	struct ibv_qp qp = { .context = *state };
	struct ibv_flow flow = { .context = *state };
	struct ibv_srq_init_attr srq_attr = { 0 };
	struct ibv_cq_init_attr_ex cq_attr = { .cqe = 1 };
	struct ibv_send_wr wr = { 0 }, *bad;

	assert_fails(ibv_create_srq(&pd, &srq_attr), NULL, EOPNOTSUPP,
		     "mock0: the provider mock has no create_srq operation");
	assert_fails(ibv_alloc_mw(&pd, IBV_MW_TYPE_1), NULL, EOPNOTSUPP, "alloc_mw");
	assert_fails(ibv_create_cq_ex(*state, &cq_attr), NULL, EOPNOTSUPP, "create_cq_ex");
	assert_fails(ibv_import_pd(*state, 1), NULL, EOPNOTSUPP, "import_pd");
	/* The code that the distribution's library gives on rxe and siw. */
	assert_fails(ibv_rereg_mr(&mr.ibv_mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, 0),
		     IBV_REREG_MR_ERR_CMD, EOPNOTSUPP, "rereg_mr");
	assert_refused(ibv_destroy_flow(&flow), EOPNOTSUPP, "destroy_flow");
	assert_refused(ibv_post_send(&qp, &wr, &bad), EOPNOTSUPP, "post_send");
	assert_int_equal(ibv_query_qp_data_in_order(&qp, IBV_WR_SEND, 0), 0);
}

static void a_missing_tag_list_names_the_first_change_as_not_posted(void **state)
{
	struct ibv_srq srq = { .context = *state };
	struct ibv_ops_wr op = { 0 }, *bad = NULL;

	assert_refused(ibv_post_srq_ops(&srq, &op, &bad), EOPNOTSUPP, "post_srq_ops");
	assert_ptr_equal(bad, &op);
}

static void an_inline_function_s_refusal_has_a_reason(void **state)
{
	struct ibv_pd pd, other;
	struct ibv_mr mr = { .pd = &other, .lkey = 0x77 };
	struct ibv_mw mw = { .context = *state, .pd = &pd, .rkey = 0x88, .type = IBV_MW_TYPE_2 };
	struct ibv_mw_bind bind = { .bind_info = { .addr = 0x1000, .length = 9 } };
	struct ibv_query_device_ex_input input = { 4 };
	struct ibv_device_attr_ex attr;

	assert_int_equal(ibv_query_device_ex(*state, &input, &attr), EINVAL);
	assert_why("comp_mask is 0x4");
	assert_int_equal(ibv_bind_mw(NULL, &mw, &bind), EINVAL);
	assert_why("has type 2");
	mw.type = IBV_MW_TYPE_1;
	assert_int_equal(ibv_bind_mw(NULL, &mw, &bind), EINVAL);
	assert_why("addr 0x1000 and length 9");
	bind.bind_info.mr = &mr;
	assert_int_equal(ibv_bind_mw(NULL, &mw, &bind), EPERM);
	assert_why("lkey 0x77 is not on the PD of window 0x88");
}

static void another_library_s_context_is_asked_for_no_reason(void **state)
{
	struct verbs_context foreign = { .sz = sizeof(foreign),
					 .context.abi_compat = __VERBS_ABI_IS_EXTENDED };
	struct ibv_mw mw = { .context = &foreign.context, .type = IBV_MW_TYPE_2 };

	verbena_set_why("earlier");
	assert_int_equal(ibv_bind_mw(NULL, &mw, &(struct ibv_mw_bind){ 0 }), EINVAL);
	assert_string_equal(verbena_why(), "earlier");
}

static uint32_t length_posted;

static int note_length(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	length_posted = wr->sg_list->length;
	return 0;
}

static void an_id_s_posts_refuse_a_length_that_no_sge_holds(void **state)
{
	const size_t length = (size_t)UINT32_MAX + 17;
	const char *why = "length is 4294967312; an SGE holds at most 4294967295";
	struct ibv_qp qp = { .context = *state };
	struct rdma_cm_id id = { .verbs = *state, .qp = &qp };

	set_ops(*state, (struct verbs_context_ops){ .post_recv = note_length });
	assert_int_equal(rdma_post_recv(&id, NULL, NULL, UINT32_MAX, NULL), 0);
	assert_fails(rdma_post_recv(&id, NULL, NULL, length, NULL), -1, EINVAL, why);
	assert_int_equal(length_posted, UINT32_MAX);
	assert_fails(rdma_post_send(&id, NULL, NULL, length, NULL, 0), -1, EINVAL, why);
	assert_fails(rdma_post_read(&id, NULL, NULL, length, NULL, 0, 0, 0), -1, EINVAL, why);
	assert_fails(rdma_post_write(&id, NULL, NULL, length, NULL, 0, 0, 0), -1, EINVAL, why);
	assert_fails(rdma_post_ud_send(&id, NULL, NULL, length, NULL, 0, NULL, 0), -1, EINVAL, why);
}

static struct ibv_pd *fail_silently(struct ibv_context *context)
{
	errno = ENOSPC;
	return NULL;
}

static struct ibv_mr *fail_without_errno(struct ibv_pd *pd)
{
	return NULL;
}

static int fail_busy(struct ibv_xrcd *xrcd)
{
	errno = ENOTTY; /* from a system call on the way */
	return EBUSY;
}

static int fail_with_reason(struct ibv_pd *pd)
{
	return -refuse(EBUSY, "the provider's own words");
}

static void a_provider_that_gives_no_reason_leaves_no_stale_one(void **state)
{
	struct ibv_xrcd xrcd = { .context = *state };
	struct ibv_pd pd = { .context = *state };

	set_ops(*state, (struct verbs_context_ops){
				.alloc_pd = fail_silently,
				.alloc_null_mr = fail_without_errno,
				.close_xrcd = fail_busy,
				.dealloc_pd = fail_with_reason,
			});
	assert_fails(ibv_alloc_pd(*state), NULL, ENOSPC,
		     "alloc_pd failed in the provider mock: No space left");
	assert_fails(ibv_alloc_null_mr(&pd), NULL, EINVAL, "alloc_null_mr failed");
	assert_refused(ibv_close_xrcd(&xrcd), EBUSY, "close_xrcd failed");
	for (int repeat = 0; repeat < 2; repeat++) {
		assert_int_equal(ibv_dealloc_pd(&pd), EBUSY);
		assert_string_equal(verbena_why(), "the provider's own words");
	}
}

static void success_keeps_the_last_reason_and_errno(void **state)
{
	struct ibv_device_attr attr;

	assert_null(ibv_alloc_pd(*state));
	assert_int_equal(ibv_query_device(*state, &attr), 0);
	assert_int_equal(errno, EOPNOTSUPP);
	assert_why("alloc_pd");
}

static void *fail_in_thread(void *context)
{
	bool began_empty = !*verbena_why();

	ibv_import_dm(context, 0);
	return began_empty && strstr(verbena_why(), "import_dm") ? context : NULL;
}

static void each_thread_has_its_own_reason(void **state)
{
	pthread_t thread;
	void *result;

	assert_null(ibv_alloc_pd(*state));
	assert_int_equal(pthread_create(&thread, NULL, fail_in_thread, *state), 0);
	pthread_join(thread, &result);
	assert_non_null(result);
	assert_why("alloc_pd");
}

static void a_reason_can_quote_the_last_and_is_cut_if_too_long(void **state)
{
	verbena_set_why("inner");
	verbena_set_why("outer: %s", verbena_why());
	assert_string_equal(verbena_why(), "outer: inner");
	verbena_set_why("%9999d", 1);
	assert_int_equal(strlen(verbena_why()), 511);
}

static int poll_seven(struct ibv_cq *cq, int count, struct ibv_wc *wc)
{
	return 7;
}

static void the_data_path_goes_straight_to_the_provider(void **state)
{
	struct ibv_context *context = *state;

	set_ops(context, (struct verbs_context_ops){ .poll_cq = poll_seven });
	set_ops(context, (struct verbs_context_ops){ .alloc_pd = fail_silently });
	assert_true(context->ops.poll_cq == poll_seven);
}

static const struct verbs_context_ops *below(struct ibv_context *context)
{
	return &verbena_layer_of(context, VERBENA_LAYER_DEVICE)->below;
}

static int poll_one_more(struct ibv_cq *cq, int count, struct ibv_wc *wc)
{
	return below(cq->context)->poll_cq(cq, count, wc) + 1;
}

static int query_port_with_lid(struct ibv_context *context, uint8_t port_num,
			       struct ibv_port_attr *attr)
{
	int error = below(context)->query_port(context, port_num, attr);

	attr->lid = 42;
	return error;
}

static void a_layer_is_reached_by_every_route(void **state)
{
	static const struct verbs_context_ops wrappers = {
		.poll_cq = poll_one_more,
		.query_port = query_port_with_lid,
		.close_xrcd = fail_busy,
	};
	static struct verbena_layer layer;
	struct ibv_xrcd xrcd = { .context = *state };
	struct ibv_cq cq = { .context = *state };
	struct ibv_port_attr inlined, exported;

	set_ops(*state, (struct verbs_context_ops){ .poll_cq = poll_seven });
	verbena_layer_attach(*state, VERBENA_LAYER_DEVICE, &layer, &wrappers);
	assert_int_equal(ibv_poll_cq(&cq, 0, NULL), 8);
	assert_int_equal(ibv_close_xrcd(&xrcd), EBUSY);
	assert_int_equal(ibv_query_port(*state, 1, &inlined), 0);
	assert_int_equal((ibv_query_port)(*state, 1, (void *)&exported), 0);
	assert_int_equal(inlined.lid, 42);
	assert_int_equal(exported.lid, 42);
	assert_int_equal(exported.gid_tbl_len, MOCK_GIDS);
}

static int queue_is_full(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	return ENOMEM;
}

static void under_a_layer_a_foreign_provider_s_failed_post_has_a_reason(void **state)
{
	static struct verbena_layer layer;
	struct ibv_qp qp = { .context = *state };

	set_ops(*state, (struct verbs_context_ops){ .post_send = queue_is_full });
	verbena_layer_attach(*state, VERBENA_LAYER_DEVICE, &layer,
			     &(struct verbs_context_ops){ 0 });
	assert_refused(ibv_post_send(&qp, NULL, NULL), ENOMEM, "post_send failed");
}

static int refuse_to_attach(struct ibv_context *context)
{
	return refuse(ENOMEM, "no room for the layer");
}

static void a_failed_attachment_fails_the_open_and_closes_everything(void **state)
{
	struct ibv_device **list = ibv_get_device_list(NULL);

	assert_int_equal(ibv_close_device(*state), 0);
	mock_backend.attach = refuse_to_attach;
	assert_fails(ibv_open_device(list[0]), NULL, ENOMEM, "no room for the layer");
	assert_int_equal(mock_open_descriptors, 0);
	ibv_free_device_list(list);
	mock_open(state);
}

static void an_open_device_outlives_every_list(void **state)
{
	struct ibv_context *context = *state;

	tree_reset();
	ibv_free_device_list(ibv_get_device_list(NULL));
	assert_int_equal(verbs_device_of(context->device)->refcount, 1);
	assert_string_equal(ibv_get_device_name(context->device), "mock0");
}

static void only_a_uverbs_descriptor_can_be_imported(void **state)
{
	struct ibv_context *context = *state;

	assert_fails(ibv_import_device(-1), NULL, EINVAL, "cmd_fd -1");
	assert_fails(ibv_import_device(context->async_fd), NULL, EINVAL, "not an open uverbs");
	assert_fails(ibv_import_device(context->cmd_fd), NULL, ENODEV, "1:3");
}

static void an_import_finds_the_device_by_its_number(void **state)
{
	struct ibv_context *context;
	int fd = mock_backend.open("uverbs1", 0);

	assert_int_equal(ibv_close_device(*state), 0);
	tree_add_device(1, "mock1");
	tree_write("1:3", "class/infiniband_verbs/uverbs1/dev"); /* /dev/null */
	*state = context = ibv_import_device(fd);
	assert_non_null(context);
	assert_string_equal(context->device->name, "mock1");
	assert_int_equal(context->cmd_fd, fd);
}

static struct ibv_async_event deliver(struct ibv_context *context, enum ibv_event_type type,
				      uint64_t element)
{
	struct ibv_async_event event;

	mock_raise_event(type, element);
	assert_int_equal(ibv_get_async_event(context, &event), 0);
	assert_int_equal(event.event_type, type);
	ibv_ack_async_event(&event);
	return event;
}

static void each_event_names_its_object_and_is_counted_there(void **state)
{
	static const enum ibv_event_type of_qp[] = {
		IBV_EVENT_QP_FATAL,	IBV_EVENT_QP_REQ_ERR,	       IBV_EVENT_QP_ACCESS_ERR,
		IBV_EVENT_COMM_EST,	IBV_EVENT_SQ_DRAINED,	       IBV_EVENT_PATH_MIG,
		IBV_EVENT_PATH_MIG_ERR, IBV_EVENT_QP_LAST_WQE_REACHED,
	};
	static struct ibv_srq srq;
	static struct ibv_cq cq;
	static struct ibv_qp qp;
	static struct ibv_wq wq;

	for (size_t i = 0; i < ARRAY_SIZE(of_qp); i++)
		assert_ptr_equal(deliver(*state, of_qp[i], ptr_to_u64(&qp)).element.qp, &qp);
	assert_ptr_equal(deliver(*state, IBV_EVENT_CQ_ERR, ptr_to_u64(&cq)).element.cq, &cq);
	assert_ptr_equal(deliver(*state, IBV_EVENT_WQ_FATAL, ptr_to_u64(&wq)).element.wq, &wq);
	deliver(*state, IBV_EVENT_SRQ_ERR, ptr_to_u64(&srq));
	deliver(*state, IBV_EVENT_SRQ_LIMIT_REACHED, ptr_to_u64(&srq));
	assert_int_equal(deliver(*state, IBV_EVENT_CLIENT_REREGISTER, 2).element.port_num, 2);
	assert_int_equal(qp.events_completed, ARRAY_SIZE(of_qp));
	assert_int_equal(cq.async_events_completed, 1);
	assert_int_equal(wq.events_completed, 1);
	assert_int_equal(srq.events_completed, 2);
}

static void no_event_is_eagain(void **state)
{
	struct ibv_async_event event;

	assert_fails(ibv_get_async_event(*state, &event), -1, EAGAIN, "O_NONBLOCK");
}

static int writes_are_in_order(struct ibv_qp *qp, enum ibv_wr_opcode op, uint32_t flags)
{
	return op == IBV_WR_RDMA_WRITE && !flags;
}

static void an_old_provider_s_answer_on_ordering_becomes_capabilities(void **state)
{
	const uint32_t flags = IBV_QUERY_QP_DATA_IN_ORDER_DEVICE_ONLY;
	const uint32_t caps = flags | IBV_QUERY_QP_DATA_IN_ORDER_RETURN_CAPS;
	struct ibv_qp qp = { .context = *state };

	set_ops(*state,
		(struct verbs_context_ops){ .query_qp_data_in_order = writes_are_in_order });
	assert_int_equal(ibv_query_qp_data_in_order(&qp, IBV_WR_RDMA_WRITE, flags), 1);
	assert_int_equal(ibv_query_qp_data_in_order(&qp, IBV_WR_RDMA_WRITE, caps), 3);
	assert_int_equal(ibv_query_qp_data_in_order(&qp, IBV_WR_SEND, caps), 0);
	assert_int_equal(ibv_query_qp_data_in_order(&qp, IBV_WR_RDMA_WRITE, 4), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		mock_test(a_missing_operation_is_refused_by_name),
		mock_test(a_missing_tag_list_names_the_first_change_as_not_posted),
		mock_test(an_inline_function_s_refusal_has_a_reason),
		cmocka_unit_test(another_library_s_context_is_asked_for_no_reason),
		mock_test(an_id_s_posts_refuse_a_length_that_no_sge_holds),
		mock_test(a_provider_that_gives_no_reason_leaves_no_stale_one),
		mock_test(success_keeps_the_last_reason_and_errno),
		mock_test(each_thread_has_its_own_reason),
		mock_test(a_reason_can_quote_the_last_and_is_cut_if_too_long),
		mock_test(the_data_path_goes_straight_to_the_provider),
		mock_test(a_layer_is_reached_by_every_route),
		mock_test(under_a_layer_a_foreign_provider_s_failed_post_has_a_reason),
		mock_test(a_failed_attachment_fails_the_open_and_closes_everything),
		mock_test(an_open_device_outlives_every_list),
		mock_test(only_a_uverbs_descriptor_can_be_imported),
		mock_test(an_import_finds_the_device_by_its_number),
		mock_test(each_event_names_its_object_and_is_counted_there),
		mock_test(no_event_is_eagain),
		mock_test(an_old_provider_s_answer_on_ordering_becomes_capabilities),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
