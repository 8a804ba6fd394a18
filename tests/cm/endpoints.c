/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Synchronous ids and endpoints. The end that is not under test runs in a child. */
#include <fcntl.h>

#include "tests/cm/fixture.h"

static struct rdma_cm_id *new_endpoint(int flags, __be16 port, struct ibv_pd *pd)
{
	struct rdma_addrinfo hints = { .ai_flags = flags | RAI_NUMERICHOST }, *info;
	struct ibv_qp_init_attr attr = qp_attributes(IBV_QPT_UD); /* the address overrides it */
	struct rdma_cm_id *id;
	char service[8];

	snprintf(service, sizeof(service), "%u", be16toh(port));
	must(rdma_getaddrinfo(target.address, service, &hints, &info));
	must(rdma_create_ep(&id, info, pd, &attr));
	rdma_freeaddrinfo(info);
	return keep(id);
}

static void connect_and_hang_up(void *port)
{
	struct rdma_conn_param param = { .private_data = "hello", .private_data_len = 6 };
	struct rdma_cm_id *id = new_endpoint(0, *(__be16 *)port, NULL);

	assert_int_equal(id->event->event, RDMA_CM_EVENT_ROUTE_RESOLVED);
	assert_int_equal(id->qp->qp_type, IBV_QPT_RC);
	must(rdma_connect(id, &param));
	assert_int_equal(id->event->event, RDMA_CM_EVENT_ESTABLISHED);
	assert_string_equal(id->event->param.conn.private_data, "hello");
	must(rdma_disconnect(id));
	assert_int_equal(id->event->event, RDMA_CM_EVENT_DISCONNECTED);
}

static void an_endpoint_accepts_after_its_listener_has_gone(void **state)
{
	struct ibv_pd *pd = ibv_alloc_pd(new_bound_id(RDMA_PS_TCP)->verbs);
	struct rdma_cm_id *listener = new_endpoint(RAI_PASSIVE, 0, pd), *id;
	__be16 port = rdma_get_src_port(listener);
	pid_t child;

	assert_refused(rdma_get_request(listener, &id), EINVAL, "not listening");
	must(rdma_listen(listener, 0));
	child = in_child(connect_and_hang_up, &port);
	must(rdma_get_request(listener, &id));
	assert_ptr_not_equal(id->channel, listener->channel);
	assert_ptr_equal(id->qp->pd, pd);
	assert_ptr_equal(id->pd, pd);
	assert_int_equal(id->qp->qp_type, IBV_QPT_RC);
	destroy(listener);

	/* The reply's data is in the event that the call itself acknowledges. */
	must(rdma_accept(id, &id->event->param.conn));
	assert_int_equal(id->event->event, RDMA_CM_EVENT_ESTABLISHED);
	assert_true(has_event(id->channel, TIMEOUT_MS));
	must(rdma_disconnect(id));
	assert_int_equal(id->event->event, RDMA_CM_EVENT_DISCONNECTED);
	must(rdma_disconnect(id));
	assert_child_succeeds(child);
	rdma_destroy_ep(id);
	must(ibv_dealloc_pd(pd));
}

static void connect_in_vain(void *port)
{
	struct rdma_cm_id *id = new_endpoint(0, *(__be16 *)port, NULL);

	assert_refused(rdma_connect(id, NULL), ECONNREFUSED,
		       target.iwarp ? "REJECTED" : "program rejected");
	assert_string_equal(id->event->param.conn.private_data, "busy");
}

static void a_rejection_is_econnrefused_with_its_data_in_the_id(void **state)
{
	__be16 port = rdma_get_src_port(new_listener(RDMA_PS_TCP));
	pid_t child = in_child(connect_in_vain, &port);

	must(rdma_reject(expect(server_channel, CONNECT_REQUEST).event.id, "busy", 5));
	assert_child_succeeds(child);
}

static void only_a_synchronous_listener_hands_out_requests(void **state)
{
	struct rdma_cm_id *listener = new_endpoint(RAI_PASSIVE, 0, NULL), *id;

	assert_refused(rdma_get_request(new_listener(RDMA_PS_TCP), &id), EINVAL, "has a channel");
	must(rdma_listen(listener, 0));
	must(fcntl(listener->channel->fd, F_SETFL, O_NONBLOCK));
	assert_refused(rdma_get_request(listener, &id), EAGAIN, "O_NONBLOCK");
}

static void an_endpoint_sends_its_address_prefix_before_the_private_data(void **state)
{
	union address there = address_here(rdma_get_src_port(new_listener(RDMA_PS_TCP)));
	struct rdma_addrinfo info = { .ai_port_space = RDMA_PS_TCP,
				      .ai_dst_addr = &there.any,
				      .ai_connect = "pre",
				      .ai_connect_len = 3 };
	struct rdma_conn_param param = { .private_data = "fix", .private_data_len = 4 };
	struct ibv_qp_init_attr attr = qp_attributes(IBV_QPT_RC);
	struct pair pair = { 0 };

	must(rdma_create_ep(&pair.client, &info, NULL, &attr));
	must(rdma_migrate_id(keep(pair.client), client_channel));
	assert_null(pair.client->event);
	request(&pair, &param);
	assert_string_equal(pair.request.data, "prefix");
}

static void an_endpoint_takes_the_route_that_it_is_given(void **state)
{
	struct rdma_cm_id *listener = new_listener(RDMA_PS_TCP);
	union address there = address_here(rdma_get_src_port(listener));
	struct ibv_path_data route = { .flags = IBV_PATH_FLAG_GMP | IBV_PATH_FLAG_PRIMARY |
						IBV_PATH_FLAG_BIDIRECTIONAL };
	struct rdma_addrinfo info = { .ai_port_space = RDMA_PS_TCP,
				      .ai_dst_addr = &there.any,
				      .ai_route = &route,
				      .ai_route_len = sizeof(route) };
	const struct ibv_sa_path_rec *usual;
	struct rdma_cm_id *id;

	skip_unless(!target.iwarp, "iWARP has no paths");
	usual = new_client(RDMA_PS_TCP, rdma_get_src_port(listener))->route.path_rec;
	route.path = (struct ibv_path_record){ .dgid = usual->dgid,
					       .sgid = usual->sgid,
					       .dlid = usual->dlid,
					       .slid = usual->slid,
					       .pkey = usual->pkey,
					       .reversible_numpath = IBV_PATH_RECORD_REVERSIBLE,
					       .mtu = IBV_MTU_256 };
	must(rdma_create_ep(&id, &info, NULL, NULL));
	assert_int_equal(keep(id)->event->event, RDMA_CM_EVENT_ROUTE_RESOLVED);
	assert_int_equal(id->route.path_rec->mtu, IBV_MTU_256);
}

int test_endpoints(void)
{
	const struct CMUnitTest tests[] = {
		TEST(an_endpoint_accepts_after_its_listener_has_gone),
		TEST(a_rejection_is_econnrefused_with_its_data_in_the_id),
		TEST(only_a_synchronous_listener_hands_out_requests),
		TEST(an_endpoint_sends_its_address_prefix_before_the_private_data),
		TEST(an_endpoint_takes_the_route_that_it_is_given),
	};

	return RUN_TESTS(tests);
}
