/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The datagram segment that each kind of address handle puts in a WQE. */
#include "tests/provider/mock/fixture.h"

#define PORT_2_PD (0x02000000 | MOCK_PDN)
#define VLAN 0x20000000
#define QPN_AND_QKEY 0xabcdef, 0x80010203

static const union ibv_gid link_local = { .raw = { 0xfe, 0x80, [8] = 0x02, 0x02, 0xc9, 0xff, 0xfe,
						   0x0a, 0x0b, 0x0c } };

static struct ibv_ah_attr routed(union ibv_gid dgid)
{
	return (struct ibv_ah_attr){ .grh = { .dgid = dgid,
					      .flow_label = 0x12345,
					      .sgid_index = 3,
					      .hop_limit = 64,
					      .traffic_class = 0xa7 },
				     .dlid = 0x4321,
				     .sl = 5,
				     .src_path_bits = 6,
				     .is_global = 1,
				     .port_num = 2 };
}

static int try_datagram(struct qp *qp, struct ibv_ah_attr attr, unsigned int flags)
{
	struct ibv_send_wr wr = { .opcode = IBV_WR_SEND, .send_flags = flags };
	int error;

	wr.wr.ud.ah = provider.create_ah(card.pd, &attr);
	wr.wr.ud.remote_qpn = 0xabcdef;
	wr.wr.ud.remote_qkey = 0x80010203;
	assert_non_null(wr.wr.ud.ah);
	error = try_send(qp, wr);
	assert_int_equal(provider.destroy_ah(wr.wr.ud.ah), 0);
	return error;
}

static const uint8_t *segment_for(struct ibv_ah_attr attr)
{
	struct qp *qp = ready_qp(IBV_QPT_UD, (struct ibv_qp_cap){ 0 });

	assert_int_equal(try_datagram(qp, attr, 0), 0);
	assert_words(qp->sq.base, 0x0a, 4, 0, 0);
	/* The card ignores the VLAN field unless told that there is one. */
	if (!(word_at(qp->sq.base + 16) & VLAN))
		memset(qp->sq.base + 56, 0, 2);
	return qp->sq.base + 16;
}

static void use_ethernet(uint32_t port_cap_flags)
{
	mock.link_layer = IBV_LINK_LAYER_ETHERNET;
	mock.port_cap_flags = port_cap_flags;
	reopen();
}

static void local_route_has_lid_rate_and_service_level(void **state)
{
	struct ibv_ah_attr attr = routed(link_local);

	attr.is_global = 0;
	attr.static_rate = IBV_RATE_40_GBPS;
	assert_words(segment_for(attr), PORT_2_PD, 0x00064321, 0x00000c00, 0x50000000, 0, 0, 0, 0,
		     QPN_AND_QKEY);
}

static void global_route_adds_the_grh(void **state)
{
	assert_words(segment_for(routed(link_local)), PORT_2_PD, 0x00864321, 0x00030040, 0x5a712345,
		     0xfe800000, 0, 0x0202c9ff, 0xfe0a0b0c, QPN_AND_QKEY);
}

static void link_local_gid_gives_the_mac_and_vlan(void **state)
{
	union ibv_gid tagged = link_local;

	use_ethernet(0);
	assert_words(segment_for(routed(link_local)), PORT_2_PD, 0x00800000, 0x00030040, 0xaa712345,
		     0xfe800000, 0, 0x0202c9ff, 0xfe0a0b0c, QPN_AND_QKEY, 0x00000002, 0xc90a0b0c);
	tagged.raw[11] = 0x01;
	tagged.raw[12] = 0x23;
	assert_words(segment_for(routed(tagged)), PORT_2_PD | VLAN, 0x00800000, 0x00030040,
		     0xaa712345, 0xfe800000, 0, 0x0202c901, 0x230a0b0c, QPN_AND_QKEY, 0xa1230002,
		     0xc90a0b0c);
}

static void multicast_gid_gives_a_group_mac_on_the_source_vlan(void **state)
{
	const union ibv_gid group = { .raw = { 0xff, 0x0e, [12] = 0xe0, 1, 2, 3 } };

	use_ethernet(0);
	mock.gid.raw[12] = 0x07;
	assert_words(segment_for(routed(group)), 0x80000000 | PORT_2_PD | VLAN, 0x0080c000,
		     0x00030040, 0xaa712345, 0xff0e0000, 0, 0, 0xe0010203, QPN_AND_QKEY, 0xa0073333,
		     0xe0010203);
}

static void ip_based_gid_is_resolved_as_a_neighbour(void **state)
{
	const union ibv_gid ipv4 = { .raw = { [10] = 0xff, 0xff, 192, 0, 2, 1 } };
	struct ibv_ah_attr attr = routed(ipv4);

	use_ethernet(IBV_PORT_IP_BASED_GIDS);
	mock.neighbour_vlan = 0xffff;
	assert_words(segment_for(attr), PORT_2_PD, 0x00800000, 0x00030040, 0xaa712345, 0, 0, 0xffff,
		     0xc0000201, QPN_AND_QKEY, 0x00000211, 0x22334455);
	mock.neighbour_vlan = 9;
	assert_words(segment_for(attr), PORT_2_PD | VLAN, 0x00800000, 0x00030040, 0xaa712345, 0, 0,
		     0xffff, 0xc0000201, QPN_AND_QKEY, 0xa0090211, 0x22334455);
	mock.fail_next = ETIMEDOUT;
	assert_refused(provider.create_ah(card.pd, &attr), ETIMEDOUT, "");
}

static void service_level_loses_the_bits_that_its_fields_lack(void **state)
{
	union ibv_gid tagged = link_local;
	struct ibv_ah_attr attr;

	tagged.raw[11] = 0x01;
	tagged.raw[12] = 0x23;
	attr = routed(tagged);
	attr.sl = 0xf5;
	assert_words(segment_for(attr), PORT_2_PD, 0x00864321, 0x00030040, 0x5a712345);
	use_ethernet(0);
	attr.sl = 0xfd;
	assert_words(segment_for(attr), PORT_2_PD | VLAN, 0x00800000, 0x00030040, 0xaa712345,
		     0xfe800000, 0, 0x0202c901, 0x230a0b0c, QPN_AND_QKEY, 0xa1230002, 0xc90a0b0c);
}

/* The distribution's provider, like the kernel's driver, lets the excess into its neighbours. */
static void flow_label_past_20_bits_is_taken_and_spares_its_neighbours(void **state)
{
	struct ibv_ah_attr attr = routed(link_local);

	attr.grh.flow_label = 0xfff12345;
	assert_words(segment_for(attr), PORT_2_PD, 0x00864321, 0x00030040,
		     provider_is_ours ? 0x5a712345 : 0xfff12345);
}

static void checksum_offload_needs_the_capability(void **state)
{
	struct qp *qp = ready_qp(IBV_QPT_UD, (struct ibv_qp_cap){ 0 });

	assert_int_equal(try_datagram(qp, routed(link_local), IBV_SEND_IP_CSUM), EINVAL);
	assert_reason("IBV_SEND_IP_CSUM");
	mock.device_cap_flags = IBV_DEVICE_UD_IP_CSUM;
	reopen();
	qp = ready_qp(IBV_QPT_UD, (struct ibv_qp_cap){ 0 });
	assert_int_equal(try_datagram(qp, routed(link_local), IBV_SEND_IP_CSUM), 0);
	assert_words(qp->sq.base, 0x0a, 4, 0x30);
}

static void unusable_addresses_are_refused(void **state)
{
	struct ibv_ah_attr attr = routed((union ibv_gid){ .raw = { 0x20, 0x01 } });

	use_ethernet(0);
	assert_refused(provider.create_ah(card.pd, &attr), EINVAL, "grh.dgid starts with 2001");
	attr.is_global = 0;
	assert_refused(provider.create_ah(card.pd, &attr), EINVAL, "is_global is 0");
	for (attr.port_num = 0; attr.port_num <= 3; attr.port_num += 3)
		assert_refused(provider.create_ah(card.pd, &attr), EINVAL, "has ports 1 to 2");
}

static const struct CMUnitTest common[] = {
	TEST(local_route_has_lid_rate_and_service_level),
	TEST(global_route_adds_the_grh),
	TEST(link_local_gid_gives_the_mac_and_vlan),
	TEST(multicast_gid_gives_a_group_mac_on_the_source_vlan),
	TEST(ip_based_gid_is_resolved_as_a_neighbour),
	TEST(service_level_loses_the_bits_that_its_fields_lack),
	TEST(flow_label_past_20_bits_is_taken_and_spares_its_neighbours),
	TEST(checksum_offload_needs_the_capability),
};

static const struct CMUnitTest own[] = {
	TEST(unusable_addresses_are_refused),
};

SUITE(address_suite, common, own);
