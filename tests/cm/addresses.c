/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Binding, ports, listening and resolution. */
#include <infiniband/ib.h>

#include "tests/cm/fixture.h"

static const char *wildcard(void)
{
	return strchr(target.address, ':') ? "::" : "0.0.0.0";
}

static int bind_to(struct rdma_cm_id *id, const char *host, __be16 port)
{
	union address address = address_of(host, port);

	return rdma_bind_addr(id, &address.any);
}

static struct rdma_cm_id *id_with_option(int option, int value)
{
	struct rdma_cm_id *id = new_id(server_channel, RDMA_PS_TCP);

	must(rdma_set_option(id, RDMA_OPTION_ID, option, &value, sizeof(value)));
	return id;
}

static void binding_gives_a_port_and_a_shared_device(void **state)
{
	struct rdma_cm_id *a = new_bound_id(RDMA_PS_TCP), *b = new_bound_id(RDMA_PS_TCP);
	struct ibv_context **devices = rdma_get_devices(NULL), **device = devices;
	union address expected = address_here(rdma_get_src_port(a));

	assert_int_not_equal(rdma_get_src_port(a), 0);
	assert_int_not_equal(rdma_get_src_port(a), rdma_get_src_port(b));
	assert_memory_equal(rdma_get_local_addr(a), &expected, sizeof(expected.in6));
	assert_int_not_equal(a->port_num, 0);
	assert_ptr_equal(a->verbs, b->verbs);
	assert_ptr_equal(a->pd, b->pd);
	assert_ptr_equal(a->pd->context, a->verbs);
	while (*device && *device != a->verbs)
		device++;
	assert_non_null(*device);
	rdma_free_devices(devices);
}

static void a_wildcard_listener_has_no_device_but_its_requests_do(void **state)
{
	struct pair pair = { .listener = new_id(server_channel, RDMA_PS_TCP) };
	union address expected;

	must(bind_to(pair.listener, wildcard(), 0));
	must(rdma_listen(pair.listener, 1));
	assert_null(pair.listener->verbs);
	assert_null(pair.listener->pd);
	pair.client = new_client(RDMA_PS_TCP, rdma_get_src_port(pair.listener));
	add_qp(pair.client);
	request(&pair, NULL);
	assert_ptr_equal(pair.server->verbs, pair.client->verbs);
	expected = address_here(rdma_get_src_port(pair.listener));
	assert_memory_equal(rdma_get_local_addr(pair.server), &expected, sizeof(expected.in));
	accept_request(&pair, NULL);
}

static void listening_binds_an_unbound_id(void **state)
{
	struct rdma_cm_id *id = new_id(server_channel, RDMA_PS_TCP);

	must(rdma_listen(id, 1));
	assert_int_equal(rdma_get_local_addr(id)->sa_family, AF_INET);
	assert_int_not_equal(rdma_get_src_port(id), 0);
	assert_refused(rdma_listen(id, 1), EINVAL, "listen");
}

static void a_port_is_taken_until_its_id_is_destroyed(void **state)
{
	struct rdma_cm_id *owner = new_bound_id(RDMA_PS_TCP);
	struct rdma_cm_id *other = new_id(server_channel, RDMA_PS_TCP);
	__be16 port = rdma_get_src_port(owner);

	assert_refused(bind_to(other, target.address, port), EADDRINUSE, target.address);
	assert_refused(bind_to(other, wildcard(), port), EADDRNOTAVAIL, "port");
	must(bind_to(new_id(server_channel, RDMA_PS_UDP), target.address, port));
	destroy(owner);
	must(bind_to(other, target.address, port));
	assert_refused(bind_to(other, target.address, 0), EINVAL, "bind");
}

static void reuseaddr_shares_a_port_until_one_listens(void **state)
{
	struct rdma_cm_id *a = id_with_option(RDMA_OPTION_ID_REUSEADDR, true);
	struct rdma_cm_id *b = id_with_option(RDMA_OPTION_ID_REUSEADDR, true);
	struct rdma_cm_id *late = id_with_option(RDMA_OPTION_ID_REUSEADDR, true);

	must(bind_to(a, target.address, 0));
	must(bind_to(b, target.address, rdma_get_src_port(a)));
	assert_refused(rdma_listen(a, 1), EADDRINUSE, "port");
	destroy(b);
	must(rdma_listen(a, 1));
	assert_refused(bind_to(late, target.address, rdma_get_src_port(a)), EADDRINUSE, "port");
}

static void afonly_leaves_the_port_to_the_other_family(void **state)
{
	struct rdma_cm_id *only = id_with_option(RDMA_OPTION_ID_AFONLY, true);
	struct rdma_cm_id *both = id_with_option(RDMA_OPTION_ID_AFONLY, false);
	struct rdma_cm_id *v4 = new_id(server_channel, RDMA_PS_TCP);

	must(bind_to(only, "::", 0));
	must(bind_to(both, "::", 0));
	assert_refused(bind_to(v4, "0.0.0.0", rdma_get_src_port(both)), EADDRNOTAVAIL, "port");
	must(bind_to(v4, "0.0.0.0", rdma_get_src_port(only)));
}

static void resolution_fills_in_the_route(void **state)
{
	struct rdma_cm_id *id = new_client(RDMA_PS_TCP, htobe16(20001));
	union address expected = address_here(htobe16(20001));
	const struct rdma_ib_addr *ib = &id->route.addr.addr.ibaddr;

	assert_non_null(id->verbs);
	assert_non_null(id->pd);
	assert_memory_equal(rdma_get_peer_addr(id), &expected, sizeof(expected.in6));
	assert_int_equal(rdma_get_dst_port(id), htobe16(20001));
	assert_int_not_equal(rdma_get_src_port(id), 0);
	assert_int_equal(id->route.num_paths, target.iwarp ? 0 : 1);
	if (target.iwarp)
		return;
	assert_int_equal(ib->pkey, 0xffff);
	assert_true(ib->sgid.global.interface_id);
	assert_memory_equal(&id->route.path_rec->dgid, &ib->sgid, sizeof(ib->sgid));
	assert_in_range(id->route.path_rec->mtu, IBV_MTU_256, IBV_MTU_4096);
}

static void an_address_that_no_device_reaches_gives_addr_error(void **state)
{
	union address nowhere = address_of("203.0.113.9", htobe16(20001));
	struct rdma_cm_id *id = new_id(client_channel, RDMA_PS_TCP);

	skip_unless(target.isolated, "needs a network namespace or guest of its own");
	must(rdma_resolve_addr(id, NULL, &nowhere.any, 1000));
	assert_true(expect(client_channel, ADDR_ERROR).event.status < 0);
	assert_null(id->verbs);
}

static void bad_addresses_and_early_calls_leave_the_id_usable(void **state)
{
	struct rdma_cm_id *id = new_id(client_channel, RDMA_PS_TCP), *unmade;
	union address odd = { .any.sa_family = AF_UNIX }, here = address_here(htobe16(20001));
	struct ibv_qp_init_attr attr = qp_attributes(IBV_QPT_RC);

	assert_refused(rdma_create_id(client_channel, &unmade, NULL, 7), EINVAL,
		       "port space is 0x7");
	assert_refused(rdma_bind_addr(id, &odd.any), EINVAL, "family 1");
	assert_refused(rdma_bind_addr(id, NULL), EINVAL, "NULL");
	assert_refused(rdma_resolve_addr(id, NULL, &odd.any, 1), EINVAL, "dst_addr has family 1");
	assert_refused(rdma_resolve_addr(id, &odd.any, &here.any, 1), EINVAL, "src_addr");
	assert_refused(rdma_resolve_route(id, TIMEOUT_MS), EINVAL, "resolve");
	assert_refused(rdma_create_qp(id, NULL, &attr), EINVAL, "no device");
	assert_refused(rdma_connect(id, NULL), EINVAL, "no device");
	must(rdma_resolve_addr(id, NULL, &here.any, TIMEOUT_MS));
	expect(client_channel, ADDR_RESOLVED);
	assert_refused(rdma_connect(id, NULL), EINVAL, "");
	must(rdma_resolve_route(id, TIMEOUT_MS));
	expect(client_channel, ROUTE_RESOLVED);
}

static void bad_options_are_refused(void **state)
{
	struct rdma_cm_id *id = new_id(client_channel, RDMA_PS_TCP);
	int value = 1;

	assert_refused(rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &value, 4), EINVAL,
		       "optlen is 4");
	assert_refused(rdma_set_option(id, RDMA_OPTION_ID, 99, &value, 4), ENOSYS, "option 99");
	assert_refused(rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_AFONLY, NULL, 4), EINVAL,
		       "NULL");
}

static void gids_and_service_ids_connect(void **state)
{
	struct sockaddr_ib ib = { .sib_family = AF_IB,
				  .sib_pkey = 0xffff,
				  .sib_sid = htobe64(RDMA_IB_PS_IB),
				  .sib_sid_mask = htobe64(RDMA_IB_IP_PS_MASK) };
	struct rdma_conn_param param = { .private_data = pattern(), .private_data_len = 93 };
	struct pair pair = { .listener = new_id(server_channel, RDMA_PS_IB),
			     .client = new_id(client_channel, RDMA_PS_IB) };
	struct rdma_cm_id *probe = new_bound_id(RDMA_PS_TCP);
	union ibv_gid gid;

	skip_unless(target.infiniband, "needs an InfiniBand link");
	must(ibv_query_gid(probe->verbs, probe->port_num, 0, &gid));
	memcpy(&ib.sib_addr, &gid, sizeof(gid));
	must(rdma_bind_addr(pair.listener, (struct sockaddr *)&ib));
	must(rdma_listen(pair.listener, 1));
	memcpy(&ib, rdma_get_local_addr(pair.listener), sizeof(ib));
	assert_int_not_equal(rdma_get_src_port(pair.listener), 0);
	assert_int_equal(be64toh(ib.sib_sid),
			 RDMA_IB_PS_IB | be16toh(rdma_get_src_port(pair.listener)));

	must(rdma_resolve_addr(pair.client, NULL, (struct sockaddr *)&ib, TIMEOUT_MS));
	expect(client_channel, ADDR_RESOLVED);
	must(rdma_resolve_route(pair.client, TIMEOUT_MS));
	expect(client_channel, ROUTE_RESOLVED);
	add_qp(pair.client);
	assert_refused(rdma_connect(pair.client, &param), EINVAL, "room for 92");
	param.private_data_len = 92;
	request(&pair, &param);
	/* The kernel writes a version over the first byte. */
	assert_memory_equal(pair.request.data + 1, pattern() + 1, 91);
	accept_request(&pair, NULL);
	assert_carries_a_message(pair.client, pair.server);
}

int test_addresses(void)
{
	const struct CMUnitTest tests[] = {
		TEST(binding_gives_a_port_and_a_shared_device),
		TEST(a_wildcard_listener_has_no_device_but_its_requests_do),
		TEST(listening_binds_an_unbound_id),
		TEST(a_port_is_taken_until_its_id_is_destroyed),
		TEST(reuseaddr_shares_a_port_until_one_listens),
		TEST(afonly_leaves_the_port_to_the_other_family),
		TEST(resolution_fills_in_the_route),
		TEST(an_address_that_no_device_reaches_gives_addr_error),
		TEST(bad_addresses_and_early_calls_leave_the_id_usable),
		TEST(bad_options_are_refused),
		TEST(gids_and_service_ids_connect),
	};

	return RUN_TESTS(tests);
}
