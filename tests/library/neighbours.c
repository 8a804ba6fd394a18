/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Next-hop resolution, in the network that in-network builds. */
#include <stdlib.h>

#include "tests/library/mock.h"

#define NO_VLAN 0xffff
#define OWN_MAC "\2\0\0\0\0\1"
#define PEER_MAC "\2\0\0\0\0\2"

static uint8_t mac[ETHERNET_LL_SIZE];
static uint16_t vlan;
static const char *gid_type = "RoCE v2";

static int resolve(struct ibv_context *context, const char *interface, const char *source,
		   const char *destination)
{
	struct ibv_ah_attr attr = { .grh.dgid = gid_of(destination),
				    .is_global = 1,
				    .port_num = 1 };

	mock_set_gid(0, source, gid_type, interface);
	return ibv_resolve_eth_l2_from_gid(context, &attr, mac, &vlan);
}

static void assert_resolves(struct ibv_context *context, const char *source,
			    const char *destination, const char *expected)
{
	if (resolve(context, "near", source, destination))
		fail_msg("%s: %s", destination, verbena_why());
	assert_memory_equal(mac, expected, sizeof(mac));
	assert_int_equal(vlan, NO_VLAN);
}

static void an_unknown_ipv4_neighbour_is_asked(void **state)
{
	assert_resolves(*state, "::ffff:192.0.2.1", "::ffff:192.0.2.2", PEER_MAC);
}

static void an_unknown_ipv6_neighbour_is_asked(void **state)
{
	assert_resolves(*state, "2001:db8::1", "2001:db8::2", PEER_MAC);
	assert_resolves(*state, "fe80::1", "fe80::2", PEER_MAC);
}

static void a_distant_address_resolves_to_its_gateway(void **state)
{
	assert_resolves(*state, "::ffff:192.0.2.1", "::ffff:203.0.113.5", "\2\0\0\0\0\x09");
}

static void a_local_address_resolves_to_the_interface(void **state)
{
	assert_resolves(*state, "::ffff:192.0.2.1", "::ffff:192.0.2.1", OWN_MAC);
	assert_resolves(*state, "2001:db8::1", "2001:db8::1", OWN_MAC);
}

static void a_group_s_address_is_computed(void **state)
{
	assert_resolves(*state, "::ffff:192.0.2.1", "::ffff:239.129.2.3", "\1\0\x5e\1\2\3");
	assert_resolves(*state, "2001:db8::1", "ff0e::102:304", "\x33\x33\1\2\3\4");
}

static void a_group_needs_no_route(void **state)
{
	assert_resolves(*state, "fe80::77", "::ffff:239.129.2.3", "\1\0\x5e\1\2\3");
	assert_int_equal(resolve(*state, "lo", "::1", "ff0e::102:304"), 0);
	assert_memory_equal(mac, "\x33\x33\1\2\3\4", sizeof(mac));
}

static void on_roce_v1_a_link_local_gid_holds_the_address(void **state)
{
	gid_type = "IB/RoCE v1";
	assert_resolves(*state, "fe80::77", "fe80::202:c9ff:fe11:2233", "\0\2\xc9\x11\x22\x33");
	assert_resolves(*state, "2001:db8::1", "2001:db8::2", PEER_MAC);
	gid_type = "RoCE v2";
}

static void a_source_on_a_vlan_gives_its_id(void **state)
{
	if (!getenv("HAVE_VLAN")) {
		print_message("# the kernel has no VLAN interfaces\n");
		skip();
	}
	assert_int_equal(resolve(*state, "near.7", "::ffff:198.51.100.1", "::ffff:198.51.100.1"),
			 0);
	assert_int_equal(vlan, 7);
}

static void unreachable_addresses_fail_with_their_reasons(void **state)
{
	assert_fails(resolve(*state, "near", "::ffff:192.0.2.1", "2001:db8::2"), -EINVAL, EINVAL,
		     "different IP versions");
	assert_fails(resolve(*state, "near", "2001:db8::1", "2001:db8:1::1"), -ENETUNREACH,
		     ENETUNREACH, "no route to 2001:db8:1::1");
	assert_fails(resolve(*state, "near", "::ffff:192.0.2.1", "::ffff:192.0.2.77"), -ETIMEDOUT,
		     ETIMEDOUT, "192.0.2.77 did not answer");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		mock_test(an_unknown_ipv4_neighbour_is_asked),
		mock_test(an_unknown_ipv6_neighbour_is_asked),
		mock_test(a_distant_address_resolves_to_its_gateway),
		mock_test(a_local_address_resolves_to_the_interface),
		mock_test(a_group_s_address_is_computed),
		mock_test(a_group_needs_no_route),
		mock_test(on_roce_v1_a_link_local_gid_holds_the_address),
		mock_test(a_source_on_a_vlan_gives_its_id),
		mock_test(unreachable_addresses_fail_with_their_reasons),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
