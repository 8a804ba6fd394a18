/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Requests, replies, rejections and disconnections, and what they carry. */
#include "tests/cm/fixture.h"

/* Its own four bytes count against a length of eight bits. */
#define SIW_ROOM 251

static struct rdma_conn_param with_data(uint8_t length)
{
	return (struct rdma_conn_param){ .private_data = pattern(),
					 .private_data_len = length,
					 .retry_count = 7,
					 .rnr_retry_count = 7 };
}

static struct rdma_conn_param with_reads(uint8_t served, uint8_t issued)
{
	return (struct rdma_conn_param){ .responder_resources = served, .initiator_depth = issued };
}

/* InfiniBand's messages have fixed sizes, and pad with zeros. */
static void assert_data(const struct seen *seen, size_t sent, size_t room)
{
	assert_int_equal(seen->event.param.conn.private_data_len, target.iwarp ? sent : room);
	assert_memory_equal(seen->data, pattern(), sent);
	assert_int_equal(seen->data[sent], 0);
}

static void a_request_has_a_new_id_like_the_listener(void **state)
{
	struct pair pair = prepare_pair(RDMA_PS_TCP);

	pair.listener->context = &pair;
	request(&pair, NULL);
	assert_ptr_equal(pair.request.event.listen_id, pair.listener);
	assert_ptr_not_equal(pair.server, pair.listener);
	assert_ptr_equal(pair.server->context, &pair);
	assert_ptr_equal(pair.server->channel, server_channel);
	assert_int_equal(pair.server->ps, RDMA_PS_TCP);
	assert_int_equal(pair.server->qp_type, IBV_QPT_RC);
	assert_int_equal(rdma_get_src_port(pair.server), rdma_get_dst_port(pair.client));
	assert_int_equal(rdma_get_dst_port(pair.server), rdma_get_src_port(pair.client));
	accept_request(&pair, NULL);
	assert_ptr_equal(pair.established.event.id, pair.client);
	assert_int_equal(pair.established.event.status, 0);
	assert_carries_a_message(pair.client, pair.server);
	assert_carries_a_message(pair.server, pair.client);
}

static void short_private_data_arrives_both_ways(void **state)
{
	struct rdma_conn_param asked = with_data(5), answered = with_data(9);
	struct pair pair = prepare_pair(RDMA_PS_TCP);

	request(&pair, &asked);
	assert_data(&pair.request, 5, 56);
	accept_request(&pair, &answered);
	assert_data(&pair.established, 9, 196);
}

static void private_data_over_the_limit_is_refused_and_up_to_it_arrives(void **state)
{
	struct rdma_conn_param asked = with_data(SIW_ROOM), answered = with_data(SIW_ROOM);
	struct pair pair = prepare_pair(RDMA_PS_TCP);

	if (!target.iwarp) {
		asked = with_data(57);
		assert_refused(rdma_connect(pair.client, &asked), EINVAL,
			       "57; this message has room for 56");
		asked = with_data(56);
	}
	request(&pair, &asked);
	assert_data(&pair.request, asked.private_data_len, 56);
	add_qp(pair.server);
	if (!target.iwarp) {
		answered = with_data(197);
		assert_refused(rdma_accept(pair.server, &answered), EINVAL, "room for 196");
		assert_refused(rdma_reject(pair.server, pattern(), 149), EINVAL, "room for 148");
		answered = with_data(196);
	}
	accept_request(&pair, &answered);
	assert_data(&pair.established, answered.private_data_len, 196);
	assert_carries_a_message(pair.client, pair.server);
}

static void a_rejection_carries_data_and_fails_the_qp(void **state)
{
	struct pair pair = prepare_pair(RDMA_PS_TCP);
	struct seen rejected;

	request(&pair, NULL);
	must(rdma_reject(pair.server, pattern(), 148));
	rejected = expect(client_channel, REJECTED);
	assert_int_equal(rejected.event.status, target.iwarp ? -ECONNRESET : CONSUMER_DEFINED);
	assert_data(&rejected, 148, 148);
	assert_int_equal(pair.client->qp->state, IBV_QPS_ERR);
	assert_refused(rdma_accept(pair.server, NULL), EINVAL, "CONNECT_REQUEST");
}

static void disconnecting_tells_both_ends_and_flushes_the_caller(void **state)
{
	struct pair pair = connected_pair();
	char buffer[8];
	struct ibv_mr *mr = rdma_reg_msgs(pair.client, buffer, sizeof(buffer));
	struct ibv_wc wc = { 0 };

	must(rdma_post_recv(pair.client, NULL, buffer, sizeof(buffer), mr));
	must(rdma_disconnect(pair.client));
	assert_ptr_equal(expect(server_channel, DISCONNECTED).event.id, pair.server);
	if (!target.iwarp)
		assert_int_equal(query_qp(pair.server->qp).qp_state, IBV_QPS_RTS);
	must(rdma_disconnect(pair.server));
	assert_int_equal(expect(client_channel, DISCONNECTED).event.status, 0);
	assert_int_equal(rdma_get_recv_comp(pair.client, &wc), 1);
	assert_int_equal(wc.status, IBV_WC_WR_FLUSH_ERR);
	must(rdma_dereg_mr(mr));
}

static void destroying_a_connected_id_disconnects_its_peer(void **state)
{
	struct pair pair = connected_pair();

	destroy(pair.server);
	expect(client_channel, DISCONNECTED);
}

static void calls_out_of_turn_leave_the_connection_alone(void **state)
{
	struct pair pair = prepare_pair(RDMA_PS_TCP);

	assert_refused(rdma_disconnect(pair.client), EINVAL, "never been connected");
	assert_refused(rdma_accept(pair.client, NULL), EINVAL, "CONNECT_REQUEST");
	assert_refused(rdma_reject(pair.listener, NULL, 0), EINVAL, "no request");
	request(&pair, NULL);
	assert_refused(rdma_establish(pair.server), EINVAL, "CONNECT_RESPONSE");
	accept_request(&pair, NULL);
	assert_refused(rdma_accept(pair.server, NULL), EINVAL, "CONNECT_REQUEST");
	assert_refused(rdma_connect(pair.client, NULL), EINVAL, "already");
	assert_refused(rdma_establish(pair.client), EINVAL, "has a QP");
	assert_carries_a_message(pair.client, pair.server);
}

static void the_passive_side_gets_the_reads_it_accepted_with(void **state)
{
	struct rdma_conn_param asked = with_reads(3, 16), accepted = with_reads(1, 2);
	struct pair pair = prepare_pair(RDMA_PS_TCP);

	skip_unless(!target.iwarp, "on iWARP the driver negotiates reads");
	request(&pair, &asked);
	assert_int_equal(pair.request.event.param.conn.responder_resources, 16);
	assert_int_equal(pair.request.event.param.conn.initiator_depth, 3);
	accept_request(&pair, &accepted);
	assert_int_equal(query_qp(pair.server->qp).max_dest_rd_atomic, 1);
	assert_int_equal(query_qp(pair.server->qp).max_rd_atomic, 2);
	assert_int_equal(query_qp(pair.client->qp).max_rd_atomic, 1);
	assert_int_equal(query_qp(pair.client->qp).max_dest_rd_atomic, 2);
}

static void reads_default_to_the_request_and_stop_at_the_limit(void **state)
{
	struct rdma_conn_param asked = with_reads(2, 8), greedy = with_reads(254, 1);
	struct rdma_conn_param any = with_reads(RDMA_MAX_RESP_RES, RDMA_MAX_INIT_DEPTH);
	struct pair pair = prepare_pair(RDMA_PS_TCP);

	assert_refused(rdma_connect(pair.client, &greedy), EINVAL, "responder_resources is 254");
	request(&pair, &asked);
	greedy = with_reads(1, 254);
	assert_refused(rdma_accept(pair.server, &greedy), EINVAL, "initiator_depth is 254");
	accept_request(&pair, &any);
	if (target.iwarp)
		return; /* the driver has negotiated its own values */
	assert_int_equal(query_qp(pair.server->qp).max_dest_rd_atomic, 8);
	assert_int_equal(query_qp(pair.server->qp).max_rd_atomic, 2);
}

static void no_parameters_mean_the_most_reads_and_retries(void **state)
{
	struct pair pair = connected_pair();
	const struct rdma_conn_param *seen = &pair.request.event.param.conn;
	struct ibv_device_attr device;

	skip_unless(!target.iwarp, "iWARP has no retries");
	must(ibv_query_device(pair.client->verbs, &device));
	assert_int_equal(seen->responder_resources, device.max_qp_init_rd_atom);
	assert_int_equal(seen->initiator_depth, device.max_qp_rd_atom);
	assert_int_equal(seen->retry_count, 7);
	assert_int_equal(seen->qp_num, pair.client->qp->qp_num);
	assert_int_equal(query_qp(pair.client->qp).rnr_retry, 7);
	assert_int_equal(query_qp(pair.server->qp).rnr_retry, 7);
}

static void the_ack_timeout_reaches_the_qp(void **state)
{
	struct pair pair = prepare_pair(RDMA_PS_TCP);
	uint8_t timeout = 21;

	skip_unless(!target.iwarp, "iWARP has no acknowledgement timeout");
	must(rdma_set_option(pair.client, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &timeout, 1));
	request(&pair, NULL);
	accept_request(&pair, NULL);
	assert_int_equal(query_qp(pair.client->qp).timeout, 21);
}

static void the_type_of_service_reaches_the_path(void **state)
{
	struct pair pair = { .listener = new_listener(RDMA_PS_TCP),
			     .client = new_id(client_channel, RDMA_PS_TCP) };
	uint8_t tos = 0x20;

	skip_unless(!target.iwarp && !target.infiniband, "only RoCE shows it as the traffic class");
	must(rdma_set_option(pair.client, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &tos, sizeof(tos)));
	resolve(pair.client, rdma_get_src_port(pair.listener));
	assert_int_equal(pair.client->route.path_rec->traffic_class, tos);
}

static void move_qp(struct rdma_cm_id *id, struct ibv_qp *qp, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = { .qp_state = state };
	int mask;

	must(rdma_init_qp_attr(id, &attr, &mask));
	must(ibv_modify_qp(qp, &attr, mask));
}

/* The id makes the QP and its CQs, and then loses sight of it. */
static struct ibv_qp *take_qp(struct rdma_cm_id *id)
{
	struct ibv_qp *qp = id->qp;

	id->qp = NULL;
	return qp;
}

static void a_client_with_its_own_qp_establishes_by_hand(void **state)
{
	struct rdma_conn_param param = with_data(0);
	struct pair pair = prepare_pair(RDMA_PS_TCP);
	struct ibv_qp *qp;

	skip_unless(!target.iwarp, "iWARP has no third message");
	qp = take_qp(pair.client);
	param.qp_num = qp->qp_num;
	request(&pair, &param);
	add_qp(pair.server);
	must(rdma_accept(pair.server, NULL));
	assert_int_equal(expect(client_channel, CONNECT_RESPONSE).event.param.conn.qp_num,
			 pair.server->qp->qp_num);
	move_qp(pair.client, qp, IBV_QPS_INIT);
	move_qp(pair.client, qp, IBV_QPS_RTR);
	move_qp(pair.client, qp, IBV_QPS_RTS);
	assert_false(has_event(server_channel, 0));
	must(rdma_establish(pair.client));
	expect(server_channel, ESTABLISHED);
	pair.client->qp = qp;
	assert_carries_a_message(pair.client, pair.server);
}

static void notifying_establishes_before_the_client_has_answered(void **state)
{
	struct pair pair = prepare_pair(RDMA_PS_TCP);

	skip_unless(!target.iwarp, "iWARP has no third message");
	request(&pair, NULL);
	add_qp(pair.server);
	must(rdma_accept(pair.server, NULL));
	must(rdma_notify(pair.server, IBV_EVENT_COMM_EST));
	expect(server_channel, ESTABLISHED);
	assert_refused(rdma_notify(pair.server, IBV_EVENT_COMM_EST), EISCONN, "established");
}

static void a_qp_that_cannot_connect_gives_one_connect_error(void **state)
{
	struct ibv_qp_attr broken = { .qp_state = IBV_QPS_ERR };
	struct pair pair = prepare_pair(RDMA_PS_TCP);

	skip_unless(!target.iwarp, "on iWARP the driver moves the QP");
	request(&pair, NULL);
	must(ibv_modify_qp(pair.client->qp, &broken, IBV_QP_STATE));
	add_qp(pair.server);
	must(rdma_accept(pair.server, NULL));
	assert_int_equal(expect(client_channel, CONNECT_ERROR).event.status, -EINVAL);
	destroy(pair.client);
	expect(server_channel, REJECTED);
}

static void vendor_options_travel_both_ways(void **state)
{
	struct ibv_ece offered = { .vendor_id = 0x2c9, .options = 0x35 }, seen;
	struct pair pair = { .listener = new_listener(RDMA_PS_TCP) };
	struct rdma_conn_param param = { .qp_num = 0x4321 };

	skip_unless(!target.iwarp, "ECE is part of InfiniBand's messages");
	pair.client = new_client(RDMA_PS_TCP, rdma_get_src_port(pair.listener));
	assert_refused(rdma_set_local_ece(pair.client, &(struct ibv_ece){ 0 }), EINVAL,
		       "vendor_id");
	must(rdma_set_local_ece(pair.client, &offered));
	request(&pair, &param);
	must(rdma_get_remote_ece(pair.server, &seen));
	assert_memory_equal(&seen, &offered, sizeof(seen));

	offered.options = 0x21;
	param.qp_num++;
	must(rdma_set_local_ece(pair.server, &offered));
	must(rdma_accept(pair.server, &param));
	expect(client_channel, CONNECT_RESPONSE);
	must(rdma_get_remote_ece(pair.client, &seen));
	assert_memory_equal(&seen, &offered, sizeof(seen));
	must(rdma_reject_ece(pair.client, NULL, 0));
	assert_int_equal(expect(server_channel, REJECTED).event.status,
			 VENDOR_OPTION_NOT_SUPPORTED);
}

static void the_ib_port_space_connects(void **state)
{
	struct pair pair;

	skip_unless(!target.iwarp, "iWARP has only the TCP port space");
	pair = prepare_pair(RDMA_PS_IB);
	request(&pair, NULL);
	accept_request(&pair, NULL);
	assert_carries_a_message(pair.client, pair.server);
}

int test_connections(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_request_has_a_new_id_like_the_listener),
		TEST(short_private_data_arrives_both_ways),
		TEST(private_data_over_the_limit_is_refused_and_up_to_it_arrives),
		TEST(a_rejection_carries_data_and_fails_the_qp),
		TEST(disconnecting_tells_both_ends_and_flushes_the_caller),
		TEST(destroying_a_connected_id_disconnects_its_peer),
		TEST(calls_out_of_turn_leave_the_connection_alone),
		TEST(the_passive_side_gets_the_reads_it_accepted_with),
		TEST(reads_default_to_the_request_and_stop_at_the_limit),
		TEST(no_parameters_mean_the_most_reads_and_retries),
		TEST(the_ack_timeout_reaches_the_qp),
		TEST(the_type_of_service_reaches_the_path),
		TEST(a_client_with_its_own_qp_establishes_by_hand),
		TEST(notifying_establishes_before_the_client_has_answered),
		TEST(a_qp_that_cannot_connect_gives_one_connect_error),
		TEST(vendor_options_travel_both_ways),
		TEST(the_ib_port_space_connects),
	};

	return RUN_TESTS(tests);
}
