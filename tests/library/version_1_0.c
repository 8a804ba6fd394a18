/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A program as libibverbs 1.0 would have built it, on the software device. */
#include <stdlib.h>

#include "libibverbs/compat/abi.h"
#include "tests/library/support.h"

#define IMPORT_1_0(result, name, ...)   \
	result old_##name(__VA_ARGS__); \
	__asm__(".symver old_" #name ", ibv_" #name "@IBVERBS_1.0")

/* clang-format off */
IMPORT_1_0(struct ibv_device_1_0 **, get_device_list, int *);
IMPORT_1_0(void, free_device_list, struct ibv_device_1_0 **);
IMPORT_1_0(const char *, get_device_name, struct ibv_device_1_0 *);
IMPORT_1_0(__be64, get_device_guid, struct ibv_device_1_0 *);
IMPORT_1_0(struct ibv_context_1_0 *, open_device, struct ibv_device_1_0 *);
IMPORT_1_0(int, close_device, struct ibv_context_1_0 *);
IMPORT_1_0(int, query_device, struct ibv_context_1_0 *, struct ibv_device_attr *);
IMPORT_1_0(int, query_port, struct ibv_context_1_0 *, uint8_t, struct ibv_port_attr *);
IMPORT_1_0(int, query_gid, struct ibv_context_1_0 *, uint8_t, int, union ibv_gid *);
IMPORT_1_0(int, query_pkey, struct ibv_context_1_0 *, uint8_t, int, __be16 *);
IMPORT_1_0(int, get_async_event, struct ibv_context_1_0 *, struct ibv_async_event *);
IMPORT_1_0(void, ack_async_event, struct ibv_async_event *);
IMPORT_1_0(struct ibv_pd_1_0 *, alloc_pd, struct ibv_context_1_0 *);
IMPORT_1_0(int, dealloc_pd, struct ibv_pd_1_0 *);
IMPORT_1_0(struct ibv_mr_1_0 *, reg_mr, struct ibv_pd_1_0 *, void *, size_t, int);
IMPORT_1_0(int, dereg_mr, struct ibv_mr_1_0 *);
IMPORT_1_0(struct ibv_ah_1_0 *, create_ah, struct ibv_pd_1_0 *, struct ibv_ah_attr *);
IMPORT_1_0(int, destroy_ah, struct ibv_ah_1_0 *);
IMPORT_1_0(struct ibv_cq_1_0 *, create_cq, struct ibv_context_1_0 *, int, void *,
	   struct ibv_comp_channel *, int);
IMPORT_1_0(int, destroy_cq, struct ibv_cq_1_0 *);
IMPORT_1_0(int, get_cq_event, struct ibv_comp_channel *, struct ibv_cq_1_0 **, void **);
IMPORT_1_0(void, ack_cq_events, struct ibv_cq_1_0 *, unsigned int);
IMPORT_1_0(struct ibv_srq_1_0 *, create_srq, struct ibv_pd_1_0 *, struct ibv_srq_init_attr *);
IMPORT_1_0(int, modify_srq, struct ibv_srq_1_0 *, struct ibv_srq_attr *, int);
IMPORT_1_0(int, query_srq, struct ibv_srq_1_0 *, struct ibv_srq_attr *);
IMPORT_1_0(int, destroy_srq, struct ibv_srq_1_0 *);
IMPORT_1_0(struct ibv_qp_1_0 *, create_qp, struct ibv_pd_1_0 *, struct ibv_qp_init_attr_1_0 *);
IMPORT_1_0(int, modify_qp, struct ibv_qp_1_0 *, struct ibv_qp_attr *, int);
IMPORT_1_0(int, query_qp, struct ibv_qp_1_0 *, struct ibv_qp_attr *, int,
	   struct ibv_qp_init_attr_1_0 *);
IMPORT_1_0(int, destroy_qp, struct ibv_qp_1_0 *);
/* clang-format on */

#define QKEY 0x1234
#define MESSAGE "hello from 2006"

static struct ibv_context_1_0 *context;
static struct ibv_comp_channel *channel;
static struct ibv_pd_1_0 *pd;
static struct ibv_mr_1_0 *mr;
static struct ibv_cq_1_0 *cq;
static struct ibv_port_attr port;
static char buffer[256] = MESSAGE;

static int set_up(void **state)
{
	struct ibv_device_1_0 **list = old_get_device_list(NULL);

	assert_non_null(list);
	context = old_open_device(list[0]);
	assert_non_null(context);
	old_free_device_list(list);
	channel = ibv_create_comp_channel((struct ibv_context *)(void *)context);
	pd = old_alloc_pd(context);
	mr = old_reg_mr(pd, buffer, sizeof(buffer),
			IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
	cq = old_create_cq(context, 8, buffer, channel, 0);
	return !channel || !mr || !cq || old_query_port(context, 1, &port);
}

static int tear_down(void **state)
{
	return old_destroy_cq(cq) || ibv_destroy_comp_channel(channel) || old_dereg_mr(mr) ||
	       old_dealloc_pd(pd) || old_close_device(context);
}

/* A QP that is ready to send to itself. */
static struct ibv_qp_1_0 *looped_qp(enum ibv_qp_type type, struct ibv_srq_1_0 *srq)
{
	const int to_init = IBV_QP_PKEY_INDEX | IBV_QP_PORT;
	const int masks[][3] = {
		[IBV_QPT_UC] = { to_init | IBV_QP_ACCESS_FLAGS,
				 IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN,
				 IBV_QP_SQ_PSN },
		[IBV_QPT_UD] = { to_init | IBV_QP_QKEY, 0, IBV_QP_SQ_PSN },
	};
	struct ibv_qp_init_attr_1_0 init = { &port, cq, cq, srq, { 4, srq ? 0 : 4, 1, !srq, 0 },
					     type,  0 };
	struct ibv_qp_1_0 *qp = old_create_qp(pd, &init);
	struct ibv_qp_attr attr = {
		.path_mtu = IBV_MTU_1024,
		.qkey = QKEY,
		.qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
		.ah_attr = { .dlid = port.lid, .port_num = 1 },
		.port_num = 1,
	};

	assert_non_null(qp);
	attr.dest_qp_num = qp->qp_num;
	for (int step = 0; step < 3; step++) {
		attr.qp_state = IBV_QPS_INIT + step;
		assert_int_equal(old_modify_qp(qp, &attr, IBV_QP_STATE | masks[type][step]), 0);
	}
	assert_int_equal(qp->state, IBV_QPS_RTS);
	return qp;
}

static struct ibv_sge piece(size_t offset, uint32_t length)
{
	return (struct ibv_sge){ ptr_to_u64(buffer + offset), length, mr->lkey };
}

/* Sleeps until the armed CQ has a completion. */
static struct ibv_wc await_completion(void)
{
	struct ibv_cq_1_0 *woken;
	void *cq_context;
	struct ibv_wc wc;

	assert_int_equal(old_get_cq_event(channel, &woken, &cq_context), 0);
	assert_ptr_equal(woken, cq);
	assert_ptr_equal(cq_context, buffer);
	old_ack_cq_events(cq, 1);
	assert_int_equal(context->ops.poll_cq(cq, 1, &wc), 1);
	assert_int_equal(wc.status, IBV_WC_SUCCESS);
	return wc;
}

static void queries_agree_with_the_current_interface(void **state)
{
	struct ibv_device_attr device;
	union ibv_gid gid, expected;
	__be16 pkey;

	assert_string_equal(old_get_device_name(context->device), "mlx4_0");
	assert_int_equal(old_query_device(context, &device), 0);
	assert_int_equal(old_get_device_guid(context->device), device.node_guid);
	assert_int_equal(old_query_gid(context, 1, 0, &gid), 0);
	assert_int_equal(ibv_query_gid(context->real, 1, 0, &expected), 0);
	assert_memory_equal(&gid, &expected, sizeof(gid));
	assert_int_equal(old_query_pkey(context, 1, 0, &pkey), 0);
	assert_int_equal(pkey, 0xffff);
}

static void a_list_of_requests_writes_and_sends(void **state)
{
	struct ibv_qp_1_0 *qp = looped_qp(IBV_QPT_UC, NULL);
	struct ibv_sge from = piece(0, sizeof(MESSAGE)), to = piece(32, 32);
	struct ibv_recv_wr_1_0 receive = { NULL, 77, &to, 1 }, *bad_receive;
	struct ibv_send_wr_1_0 send = { NULL, 2, &from, 1, IBV_WR_SEND_WITH_IMM, 0, 99, { { 0 } } };
	struct ibv_send_wr_1_0 write = { &send, 1, &from, 1, IBV_WR_RDMA_WRITE, 0, 0, { { 0 } } },
			       *bad;
	struct ibv_wc wc;

	write.wr.rdma.remote_addr = ptr_to_u64(buffer + 64);
	write.wr.rdma.rkey = mr->rkey;
	assert_int_equal(context->ops.req_notify_cq(cq, 0), 0);
	assert_int_equal(context->ops.post_recv(qp, &receive, &bad_receive), 0);
	assert_int_equal(context->ops.post_send(qp, &write, &bad), 0);
	wc = await_completion();
	assert_int_equal(wc.wr_id, 77);
	assert_int_equal(wc.imm_data, 99);
	assert_string_equal(buffer + 32, MESSAGE);
	assert_string_equal(buffer + 64, MESSAGE);

	send.num_sge = 1000;
	assert_int_not_equal(context->ops.post_send(qp, &write, &bad), 0);
	assert_ptr_equal(bad, &send);
	assert_int_equal(old_destroy_qp(qp), 0);
}

static void a_datagram_reaches_an_srq_whose_event_names_the_old_object(void **state)
{
	struct ibv_srq_init_attr init = { &port, { 4, 1, 0 } };
	struct ibv_srq_1_0 *srq = old_create_srq(pd, &init);
	struct ibv_qp_1_0 *qp = looped_qp(IBV_QPT_UD, srq);
	struct ibv_ah_1_0 *ah =
		old_create_ah(pd, &(struct ibv_ah_attr){ .dlid = port.lid, .port_num = 1 });
	struct ibv_sge from = piece(0, sizeof(MESSAGE)), to = piece(128, 128);
	struct ibv_recv_wr_1_0 receive = { NULL, 78, &to, 1 }, *bad_receive;
	struct ibv_send_wr_1_0 send = { NULL, 1, &from, 1, IBV_WR_SEND, 0, 0, { { 0 } } }, *bad;
	struct ibv_srq_attr attr = { .srq_limit = 2 };
	struct ibv_async_event event;

	send.wr.ud.ah = (struct ibv_ah *)ah;
	send.wr.ud.remote_qpn = qp->qp_num;
	send.wr.ud.remote_qkey = QKEY;
	assert_int_equal(context->ops.post_srq_recv(srq, &receive, &bad_receive), 0);
	assert_int_equal(context->ops.post_srq_recv(srq, &receive, &bad_receive), 0);
	assert_int_equal(old_modify_srq(srq, &attr, IBV_SRQ_LIMIT), 0);
	assert_int_equal(old_query_srq(srq, &attr), 0);
	assert_int_equal(attr.max_wr, init.attr.max_wr);
	assert_int_equal(context->ops.req_notify_cq(cq, 0), 0);
	assert_int_equal(context->ops.post_send(qp, &send, &bad), 0);
	assert_int_equal(await_completion().wr_id, 78);
	assert_string_equal(buffer + 128 + sizeof(struct ibv_grh), MESSAGE);

	assert_int_equal(old_get_async_event(context, &event), 0);
	assert_int_equal(event.event_type, IBV_EVENT_SRQ_LIMIT_REACHED);
	assert_ptr_equal(event.element.srq, srq);
	assert_ptr_equal(srq->srq_context, &port);
	old_ack_async_event(&event);
	assert_int_equal(old_destroy_srq(srq), EBUSY);
	assert_int_equal(old_destroy_qp(qp), 0);
	assert_int_equal(old_destroy_srq(srq), 0);
	assert_int_equal(old_destroy_ah(ah), 0);
}

static void a_qp_query_gives_old_objects_and_stays_within_the_old_struct(void **state)
{
	struct ibv_qp_1_0 *qp = looped_qp(IBV_QPT_UD, NULL);
	struct ibv_qp_attr attr = { .rate_limit = 0xeeeeeeee };
	struct ibv_qp_init_attr_1_0 init;

	assert_int_equal(old_query_qp(qp, &attr, IBV_QP_STATE | IBV_QP_QKEY, &init), 0);
	assert_int_equal(attr.qkey, QKEY);
	assert_int_equal(attr.rate_limit, 0xeeeeeeee);
	assert_ptr_equal(init.send_cq, cq);
	assert_ptr_equal(init.qp_context, &port);
	assert_int_equal(old_destroy_qp(qp), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(queries_agree_with_the_current_interface),
		cmocka_unit_test(a_list_of_requests_writes_and_sends),
		cmocka_unit_test(a_datagram_reaches_an_srq_whose_event_names_the_old_object),
		cmocka_unit_test(a_qp_query_gives_old_objects_and_stays_within_the_old_struct),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
