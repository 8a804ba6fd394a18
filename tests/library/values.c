/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Strings, rates and copies: known values, and all of them against the distribution's library. */
#include <dlfcn.h>
#include <infiniband/arch.h>
#include <infiniband/marshall.h>

#include "tests/library/support.h"

static void *peer;

static void *peer_function(const char *name)
{
	if (!peer) {
		print_message("# the distribution's libibverbs is not installed\n");
		skip();
	}
	assert_ptr_not_equal(dlsym(peer, name), dlsym(RTLD_DEFAULT, name));
	return dlsym(peer, name);
}

#define PEER(function) ((__typeof__(function) *)peer_function(#function))

static void names_and_rates_have_their_known_values(void **state)
{
	assert_string_equal(ibv_wc_status_str(IBV_WC_WR_FLUSH_ERR), "Work Request Flushed Error");
	assert_string_equal(ibv_event_type_str(IBV_EVENT_CLIENT_REREGISTER),
			    "client reregistration");
	assert_string_equal(ibv_port_state_str(IBV_PORT_ACTIVE), "active");
	assert_string_equal(ibv_node_type_str(IBV_NODE_UNKNOWN), "unknown");
	assert_int_equal(ibv_rate_to_mult(IBV_RATE_40_GBPS), 16);
	assert_int_equal(ibv_rate_to_mbps(IBV_RATE_56_GBPS), 56250);
	assert_int_equal(mult_to_ibv_rate(-1), IBV_RATE_MAX);
}

static void inline_arithmetic_is_right(void **state)
{
	uint64_t big = htonll(0x0102030405060708);

	assert_memory_equal(&big, "\1\2\3\4\5\6\7\10", 8);
	assert_int_equal(ntohll(big), 0x0102030405060708);
	assert_int_equal(ibv_inc_rkey(0x123456ff), 0x12345600);
	assert_int_equal(ibv_flow_label_to_udp_sport(0xfff04003), 0xc002);
	assert_true(ibv_is_qpt_supported(1 << IBV_QPT_UD, IBV_QPT_UD));
	assert_false(ibv_is_qpt_supported(UINT32_MAX, IBV_QPT_DRIVER));
}

static void names_equal_the_distribution_s(void **state)
{
	for (int i = -2; i < 300; i++) {
		assert_string_equal(ibv_wc_status_str(i), PEER(ibv_wc_status_str)(i));
		assert_string_equal(ibv_node_type_str(i), PEER(ibv_node_type_str)(i));
		assert_string_equal(ibv_port_state_str(i), PEER(ibv_port_state_str)(i));
		if (i != IBV_EVENT_DEVICE_SPEED_CHANGE) /* later than release 44 */
			assert_string_equal(ibv_event_type_str(i), PEER(ibv_event_type_str)(i));
	}
}

static void rates_equal_the_distribution_s(void **state)
{
	enum ibv_rate (*from_mbps)(int) = PEER(mbps_to_ibv_rate);

	for (int i = -2; i < 1000; i++) {
		assert_int_equal(ibv_rate_to_mult(i), PEER(ibv_rate_to_mult)(i));
		assert_int_equal(ibv_rate_to_mbps(i), PEER(ibv_rate_to_mbps)(i));
		assert_int_equal(mult_to_ibv_rate(i), PEER(mult_to_ibv_rate)(i));
	}
	for (int i = -2; i < 1300000; i++)
		assert_int_equal(mbps_to_ibv_rate(i), from_mbps(i));
}

#define assert_copies_alike(function, source)                     \
	do {                                                      \
		uint64_t ours[32] = { 0 }, theirs[32] = { 0 };    \
		function((void *)ours, (void *)(source));         \
		PEER(function)((void *)theirs, (void *)(source)); \
		assert_memory_equal(ours, theirs, sizeof(ours));  \
	} while (0)

static void copies_equal_the_distribution_s(void **state)
{
	_Alignas(8) uint8_t source[256];

	for (size_t i = 0; i < sizeof(source); i++)
		source[i] = i + 1;
	assert_copies_alike(ibv_copy_ah_attr_from_kern, source);
	assert_copies_alike(ibv_copy_qp_attr_from_kern, source);
	assert_copies_alike(ibv_copy_path_rec_from_kern, source);
	assert_copies_alike(ibv_copy_path_rec_to_kern, source);
}

/* The argument, if any, is the path of the distribution's libibverbs.so.1. */
int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_and_rates_have_their_known_values),
		cmocka_unit_test(inline_arithmetic_is_right),
		cmocka_unit_test(names_equal_the_distribution_s),
		cmocka_unit_test(rates_equal_the_distribution_s),
		cmocka_unit_test(copies_equal_the_distribution_s),
	};

	peer = argc > 1 ? dlopen(argv[1], RTLD_LAZY) : NULL;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
