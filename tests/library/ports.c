/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Ports, their tables as sysfs gives them, and replies to datagrams. */
#include <endian.h>
#include <net/if.h>
#include <netinet/in.h>
#include <stdio.h>

#include "tests/library/mock.h"

static void a_port_query_fills_exactly_the_caller_s_size(void **state)
{
	union {
		struct ibv_port_attr attr;
		uint8_t bytes[64];
	} result;

	mock_port.flags = 1;
	mock_port.port_cap_flags2 = 0x0202;
	memset(&result, 0xee, sizeof(result));
	assert_int_equal((ibv_query_port)(*state, 1, (void *)&result), 0);
	assert_memory_equal(&result.bytes[47], "\1\xee", 2);

	/* A newer program's active_speed_ex reads 0, which sends it to active_speed. */
	assert_int_equal(verbs_get_ctx(*state)->query_port(*state, 1, &result.attr, 56), 0);
	assert_int_equal(result.attr.port_cap_flags2, 0x0202);
	assert_memory_equal(&result.bytes[52], "\0\0\0\0\xee", 5);
}

static void port_speed_is_lanes_times_lane_speed(void **state)
{
	static const unsigned int rows[][3] = {
		{ 1, 1, 25 }, { 2, 4, 400 }, { 2, 16, 560 }, { 16, 64, 1000 }, { 8, 128, 12000 },
	};
	uint64_t speed;

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		mock_port.active_width = rows[i][0];
		mock_port.active_speed = rows[i][1];
		assert_int_equal(ibv_query_port_speed(*state, 1, &speed), 0);
		assert_int_equal(speed, rows[i][2]);
	}
	mock_port.active_speed = 0;
	assert_refused(ibv_query_port_speed(*state, 1, &speed), EOPNOTSUPP, "active_speed 0");
	assert_refused(ibv_query_port_speed(*state, 257, &speed), EINVAL, "port_num is 257");
}

static void pkeys_are_read_and_found(void **state)
{
	__be16 pkey;

	tree_write("0xffff", MOCK_PORT "/pkeys/0");
	tree_write("0x8012", MOCK_PORT "/pkeys/1");
	assert_int_equal(ibv_query_pkey(*state, 1, 1, &pkey), 0);
	assert_int_equal(be16toh(pkey), 0x8012);
	assert_int_equal(ibv_get_pkey_index(*state, 1, pkey), 1);
	assert_fails(ibv_query_pkey(*state, 1, 2, &pkey), -1, ENOENT, "index 2 of port 1");
	assert_fails(ibv_get_pkey_index(*state, 1, htobe16(0x1234)), -1, ENOENT,
		     "0x1234 is not among the 2");
}

static void a_gid_entry_has_its_type_and_interface(void **state)
{
	union ibv_gid gid = mock_set_gid(2, "::ffff:192.0.2.1", "RoCE v2", "lo");
	enum ibv_gid_type_sysfs type;
	struct ibv_gid_entry entry;

	assert_int_equal(ibv_query_gid_ex(*state, 1, 2, &entry, 0), 0);
	assert_memory_equal(&entry.gid, &gid, sizeof(gid));
	assert_int_equal(entry.gid_index, 2);
	assert_int_equal(entry.gid_type, IBV_GID_TYPE_ROCE_V2);
	assert_int_equal(entry.ndev_ifindex, if_nametoindex("lo"));
	assert_int_equal(ibv_query_gid_type(*state, 1, 2, &type), 0);
	assert_int_equal(type, IBV_GID_TYPE_SYSFS_ROCE_V2);

	mock_set_gid(0, "fe80::1", NULL, NULL);
	assert_int_equal(ibv_query_gid_ex(*state, 1, 0, &entry, 0), 0);
	assert_int_equal(entry.gid_type, IBV_GID_TYPE_ROCE_V1);
	mock_port.link_layer = IBV_LINK_LAYER_INFINIBAND;
	assert_int_equal(ibv_query_gid_ex(*state, 1, 0, &entry, 0), 0);
	assert_int_equal(entry.gid_type, IBV_GID_TYPE_IB);
}

static void empty_and_missing_gids_differ(void **state)
{
	union ibv_gid gid = gid_of("::1"), zero = { 0 };
	struct ibv_gid_entry entry;

	assert_int_equal(ibv_query_gid(*state, 1, 0, &gid), 0);
	assert_memory_equal(&gid, &zero, sizeof(gid));
	assert_refused(ibv_query_gid_ex(*state, 1, 0, &entry, 0), ENODATA, "is empty");
	assert_fails(ibv_query_gid(*state, 1, -1, &gid), -1, EINVAL, "no GID index -1");
	assert_refused(ibv_query_gid_ex(*state, 2, 0, &entry, 0), EINVAL, "on port 2");
	assert_refused(ibv_query_gid_ex(*state, 1, 0, &entry, 1), EINVAL, "flags is 0x1");
}

static void the_gid_table_has_the_entries_in_use(void **state)
{
	struct ibv_gid_entry entries[2];

	mock_set_gid(1, "fe80::1", "IB/RoCE v1", NULL);
	mock_set_gid(5, "fe80::1", "RoCE v2", NULL);
	assert_int_equal(ibv_query_gid_table(*state, entries, 2, 0), 2);
	assert_int_equal(entries[0].gid_index, 1);
	assert_int_equal(entries[1].gid_index, 5);
	assert_int_equal(ibv_query_gid_table(*state, entries, 1, 0), -EINVAL);
	assert_why("max_entries is 1");
}

static void random_gids_are_read_back_and_damaged_ones_refused(void **state)
{
	for (int round = 0; round < 300; round++) {
		union ibv_gid gid, found;
		char text[48];

		for (size_t i = 0; i < 8; i++) {
			gid.raw[2 * i] = random_below(256);
			gid.raw[2 * i + 1] = random_below(256);
			snprintf(text + 5 * i, 6, "%02x%02x:", gid.raw[2 * i], gid.raw[2 * i + 1]);
		}
		text[39] = '\0';
		tree_write(text, MOCK_PORT "/gids/0");
		assert_int_equal(ibv_query_gid(*state, 1, 0, &found), 0);
		assert_memory_equal(&found, &gid, sizeof(gid));

		text[random_below(36)] = "\0 -xg"[random_below(5)];
		tree_write(text, MOCK_PORT "/gids/0");
		assert_fails(ibv_query_gid(*state, 1, 0, &found), -1, EINVAL, "reads");
		assert_memory_equal(&found, &gid, sizeof(gid));
	}
}

static struct ibv_wc with_grh = { .wc_flags = IBV_WC_GRH };

static void a_reply_without_grh_goes_to_the_source_lid(void **state)
{
	struct ibv_wc wc = { .slid = 9, .sl = 3, .dlid_path_bits = 1 };
	struct ibv_ah_attr attr;

	assert_int_equal(ibv_init_ah_from_wc(*state, 1, &wc, NULL, &attr), 0);
	assert_int_equal(attr.dlid, 9);
	assert_int_equal(attr.sl, 3);
	assert_int_equal(attr.src_path_bits, 1);
	assert_int_equal(attr.port_num, 1);
	assert_false(attr.is_global);
}

static void a_reply_uses_the_gid_of_the_request_s_roce_version(void **state)
{
	struct ibv_grh grh = {
		.version_tclass_flow = htobe32(0x6abcdef1),
		.next_hdr = 0x1b,
		.hop_limit = 33,
		.sgid = gid_of("fe80::2"),
		.dgid = mock_set_gid(1, "fe80::1", "IB/RoCE v1", NULL),
	};
	struct ibv_ah_attr attr;

	mock_set_gid(3, "fe80::1", "RoCE v2", NULL);
	assert_int_equal(ibv_init_ah_from_wc(*state, 1, &with_grh, &grh, &attr), 0);
	assert_true(attr.is_global);
	assert_memory_equal(&attr.grh.dgid, &grh.sgid, sizeof(grh.sgid));
	assert_int_equal(attr.grh.sgid_index, 1);
	assert_int_equal(attr.grh.traffic_class, 0xab);
	assert_int_equal(attr.grh.flow_label, 0xcdef1);
	assert_int_equal(attr.grh.hop_limit, 33);

	grh.next_hdr = IPPROTO_UDP;
	assert_int_equal(ibv_init_ah_from_wc(*state, 1, &with_grh, &grh, &attr), 0);
	assert_int_equal(attr.grh.sgid_index, 3);
	grh.dgid = gid_of("fe80::7");
	assert_fails(ibv_init_ah_from_wc(*state, 1, &with_grh, &grh, &attr), -1, EINVAL, "fe80::7");
	grh.next_hdr = 3;
	assert_fails(ibv_init_ah_from_wc(*state, 1, &with_grh, &grh, &attr), -1, EPROTONOSUPPORT,
		     "next_hdr is 0x3");
}

static void an_ipv4_header_is_found_whatever_precedes_it(void **state)
{
	/* From 192.0.2.7 to 192.0.2.1, with TOS 0x28, TTL 33 and a true checksum. */
	static const uint8_t header[] = { 0x45, 0x28, 0,   0x40, 0, 0, 0,   0, 33, 17,
					  0x15, 0x7d, 192, 0,	 2, 7, 192, 0, 2,  1 };
	union ibv_gid source = gid_of("::ffff:192.0.2.7");
	struct ibv_ah_attr attr;
	struct ibv_grh grh = { 0 };

	assert_fails(ibv_init_ah_from_wc(*state, 1, &with_grh, &grh, &attr), -1, EPROTONOSUPPORT,
		     "neither");
	mock_set_gid(4, "::ffff:192.0.2.1", "RoCE v2", NULL);
	for (int junk = 0; junk < 256; junk += 0x11) {
		memset(&grh, junk, sizeof(grh));
		memcpy((char *)&grh + 20, header, sizeof(header));
		assert_int_equal(ibv_init_ah_from_wc(*state, 1, &with_grh, &grh, &attr), 0);
		assert_memory_equal(&attr.grh.dgid, &source, sizeof(source));
		assert_int_equal(attr.grh.sgid_index, 4);
		assert_int_equal(attr.grh.traffic_class, 0x28);
		assert_int_equal(attr.grh.hop_limit, 33);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		mock_test(a_port_query_fills_exactly_the_caller_s_size),
		mock_test(port_speed_is_lanes_times_lane_speed),
		mock_test(pkeys_are_read_and_found),
		mock_test(a_gid_entry_has_its_type_and_interface),
		mock_test(empty_and_missing_gids_differ),
		mock_test(the_gid_table_has_the_entries_in_use),
		mock_test(random_gids_are_read_back_and_damaged_ones_refused),
		mock_test(a_reply_without_grh_goes_to_the_source_lid),
		mock_test(a_reply_uses_the_gid_of_the_request_s_roce_version),
		mock_test(an_ipv4_header_is_found_whatever_precedes_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
