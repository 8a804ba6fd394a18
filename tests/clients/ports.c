/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* GID tables, routes and group addresses on either link, in the network that "ports" makes. */
#include <arpa/inet.h>
#include <net/if.h>

#include "tests/cm/fixture.h"

#define OWN_GID "fe80::202:c9ff:fe53:4f00"

static void assert_gid(const union ibv_gid *gid, const char *expected)
{
	char text[INET6_ADDRSTRLEN];

	assert_string_equal(inet_ntop(AF_INET6, gid, text, sizeof(text)), expected);
}

static void the_table_has_each_address_of_an_interface_that_is_up(void **state)
{
	static const char *const expected[][2] = {
		{ OWN_GID, "near" },
		{ "::ffff:192.0.2.1", "near" },
		{ "::ffff:192.0.2.9", "near" },
		{ "2001:db8::1", "near" },
		{ "::ffff:127.0.0.1", "lo" },
		{ "::1", "lo" },
	};
	struct ibv_context *device = new_bound_id(RDMA_PS_TCP)->verbs;
	struct ibv_gid_entry entries[16];

	assert_int_equal(ibv_query_gid_table(device, entries, ARRAY_SIZE(entries), 0),
			 ARRAY_SIZE(expected));
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		assert_gid(&entries[i].gid, expected[i][0]);
		assert_int_equal(entries[i].gid_index, i);
		assert_int_equal(entries[i].gid_type, IBV_GID_TYPE_ROCE_V1);
		assert_int_equal(entries[i].ndev_ifindex, if_nametoindex(expected[i][1]));
	}
}

static long port_file(struct ibv_context *device, const char *name)
{
	char path[IBV_SYSFS_PATH_MAX + 64], text[32] = "";
	FILE *file;

	snprintf(path, sizeof(path), "%s/ports/1/%s", device->device->ibdev_path, name);
	file = fopen(path, "r");
	if (!file)
		return -1;
	assert_non_null(fgets(text, sizeof(text), file));
	fclose(file);
	return strtol(text, NULL, 0);
}

static void the_files_agree_with_the_query(void **state)
{
	struct ibv_context *device = new_bound_id(RDMA_PS_TCP)->verbs;
	struct ibv_port_attr port;
	char name[32];

	must(ibv_query_port(device, 1, &port));
	assert_int_equal(port_file(device, "cap_mask"), port.port_cap_flags);
	assert_int_equal(port_file(device, "lid"), port.lid);
	assert_int_equal(port_file(device, "sm_lid"), port.sm_lid);
	assert_int_equal(port_file(device, "state"), port.state);
	assert_int_equal(port_file(device, "rate"), port.active_speed == 16 ? 56 : 40);
	snprintf(name, sizeof(name), "pkeys/%u", port.pkey_tbl_len - 1);
	assert_true(port_file(device, name) >= 0);
	snprintf(name, sizeof(name), "pkeys/%u", port.pkey_tbl_len);
	assert_true(port_file(device, name) < 0);
}

/* Connects with a type of service, and checks both ends' paths. */
static void connect_between(const char *from, const char *to, const char *sgid, const char *dgid)
{
	union address source = address_of(from, 0), destination = address_of(to, 0);
	struct pair pair = { .listener = new_id(server_channel, RDMA_PS_TCP),
			     .client = new_id(client_channel, RDMA_PS_TCP) };
	uint8_t service = 0x68;

	must(rdma_bind_addr(pair.listener, &destination.any) || rdma_listen(pair.listener, 1));
	destination = address_of(to, rdma_get_src_port(pair.listener));
	must(rdma_set_option(pair.client, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &service, 1));
	must(rdma_resolve_addr(pair.client, &source.any, &destination.any, TIMEOUT_MS));
	expect(client_channel, ADDR_RESOLVED);
	must(rdma_resolve_route(pair.client, TIMEOUT_MS));
	expect(client_channel, ROUTE_RESOLVED);
	add_qp(pair.client);
	request(&pair, NULL);
	accept_request(&pair, NULL);

	for (int passive = 0; passive < 2; passive++) {
		struct rdma_cm_id *id = passive ? pair.server : pair.client;
		struct ibv_ah_attr way = query_qp(id->qp).ah_attr;
		const struct ibv_sa_path_rec *path = id->route.path_rec;
		union ibv_gid own;

		assert_gid(&path->sgid, passive ? dgid : sgid);
		assert_gid(&path->dgid, passive ? sgid : dgid);
		assert_int_equal(path->dlid | path->slid, 0);
		assert_true(way.is_global);
		assert_memory_equal(&way.grh.dgid, &path->dgid, sizeof(own));
		must(ibv_query_gid(id->verbs, 1, way.grh.sgid_index, &own));
		assert_memory_equal(&own, &path->sgid, sizeof(own));
		assert_int_equal(way.grh.traffic_class, service);
		assert_int_equal(way.grh.hop_limit, 64);
	}
	assert_carries_a_message(pair.client, pair.server);
	assert_carries_a_message(pair.server, pair.client);
}

static void a_route_goes_between_the_gids_of_its_addresses(void **state)
{
	connect_between("192.0.2.9", "192.0.2.1", "::ffff:192.0.2.9", "::ffff:192.0.2.1");
	connect_between("::1", "2001:db8::1", "::1", "2001:db8::1");
}

static void a_local_address_outside_the_table_takes_the_ports_own_gid(void **state)
{
	connect_between("127.0.0.1", "127.0.0.2", OWN_GID, OWN_GID);
}

static struct ibv_ah_attr join(enum rdma_port_space space, const char *group)
{
	union address address = address_of(group, 0);

	must(rdma_join_multicast(new_bound_id(space), &address.any, NULL));
	return expect(server_channel, MULTICAST_JOIN).event.param.ud.ah_attr;
}

static void assert_group(enum rdma_port_space space, const char *group, const char *gid)
{
	struct ibv_ah_attr way = join(space, group);

	assert_true(way.is_global);
	assert_gid(&way.grh.dgid, gid);
	assert_int_equal(way.dlid, join(space, group).dlid);
	if (target.infiniband)
		assert_in_range(way.dlid, 0xc001, 0xfffe);
	else
		assert_int_equal(way.grh.sgid_index, 1);
}

static void ethernet_groups_are_named_as_by_the_kernel(void **state)
{
	union address none = address_of("0.0.0.0", 0);

	assert_group(RDMA_PS_UDP, "239.1.2.3", "ff0e::ffff:ef01:203");
	assert_group(RDMA_PS_UDP, "ff05::1:3", "ff05::1:3");
	assert_refused(rdma_join_multicast(new_bound_id(RDMA_PS_UDP), &none.any, NULL), EINVAL,
		       "cannot assign");
}

static void infiniband_groups_are_named_as_by_the_kernel(void **state)
{
	char text[INET6_ADDRSTRLEN];
	struct ibv_ah_attr assigned = join(RDMA_PS_UDP, "0.0.0.0");

	assert_group(RDMA_PS_UDP, "239.1.2.3", "ff12:4001:ffff::f01:203");
	assert_group(RDMA_PS_IPOIB, "239.1.2.3", "ff12:401b:ffff::f01:203");
	assert_group(RDMA_PS_IPOIB, "ff05::1:3", "ff12:601b:ffff::1:3");
	inet_ntop(AF_INET6, &assigned.grh.dgid, text, sizeof(text));
	assert_memory_equal(text, "ff12:a01b:", 10);
	assert_group(RDMA_PS_UDP, text, text);
}

static void only_a_datagram_id_joins(void **state)
{
	union address group = address_of("239.1.2.3", 0);

	assert_refused(rdma_join_multicast(new_bound_id(RDMA_PS_TCP), &group.any, NULL), EINVAL,
		       "only UD");
}

static void leaving_or_destroying_withdraws_an_unread_join(void **state)
{
	union address group = address_of("239.1.2.3", 0);
	struct rdma_cm_id *id = new_bound_id(RDMA_PS_UDP);

	must(rdma_join_multicast(id, &group.any, NULL));
	assert_true(has_event(server_channel, 0));
	must(rdma_leave_multicast(id, &group.any));
	assert_false(has_event(server_channel, 0));
	must(rdma_join_multicast(id, &group.any, NULL));
	destroy(id);
	assert_false(has_event(server_channel, 0));
}

static void the_other_link_has_no_such_service(void **state)
{
	struct rdma_cm_id *listener = new_listener(RDMA_PS_TCP);
	char command[160];
	FILE *output;
	int status;

	snprintf(command, sizeof(command), "VERBENA_LINK=%s timeout 20 rping -c -a %s -p %u 2>&1",
		 target.infiniband ? "roce" : "ib", target.address,
		 ntohs(rdma_get_src_port(listener)));
	output = popen(command, "r"); /* NOLINT(cert-env33-c) */
	assert_non_null(fgets(command, sizeof(command), output));
	while (fgetc(output) != EOF)
		;
	status = pclose(output);
	assert_non_null(strstr(command, "REJECTED"));
	assert_int_not_equal(status, 0);
	assert_false(has_event(server_channel, 0));
}

int main(void)
{
	const struct CMUnitTest either[] = {
		TEST(the_files_agree_with_the_query),
		TEST(only_a_datagram_id_joins),
		TEST(leaving_or_destroying_withdraws_an_unread_join),
		TEST(the_other_link_has_no_such_service),
	};
	const struct CMUnitTest infiniband[] = {
		TEST(infiniband_groups_are_named_as_by_the_kernel),
	};
	const struct CMUnitTest ethernet[] = {
		TEST(the_table_has_each_address_of_an_interface_that_is_up),
		TEST(a_route_goes_between_the_gids_of_its_addresses),
		TEST(a_local_address_outside_the_table_takes_the_ports_own_gid),
		TEST(ethernet_groups_are_named_as_by_the_kernel),
	};
	int failed = RUN_TESTS(either);

	return (target.infiniband ? RUN_TESTS(infiniband) : RUN_TESTS(ethernet)) || failed;
}
