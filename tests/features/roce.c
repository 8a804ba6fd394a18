/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* An Ethernet port: its GID table, the GRH that every path needs, and the one that is received. */
#include <endian.h>
#include <netinet/ip.h>

#include "tests/features/features.h"

struct gid_table {
	struct ibv_gid_entry entries[128];
	ssize_t count;
};

static struct gid_table read_table(const struct host *host)
{
	struct gid_table table;

	table.count =
		ibv_query_gid_table(host->context, table.entries, ARRAY_SIZE(table.entries), 0);
	assert_in_range(table.count, 1, ARRAY_SIZE(table.entries));
	return table;
}

/* Both ends are on one device, so each row of its table is a way between them. */
static void use_gid(struct pair *p, const struct ibv_gid_entry *entry)
{
	for (struct host *host = p->hosts; host; host = host->next) {
		host->gid = entry->gid;
		host->gid_index = (int)entry->gid_index;
	}
	introduce(&p->a, &p->b);
	reconnect(p);
}

static void port_is_ethernet_and_has_no_lid(struct pair *p)
{
	const struct ibv_port_attr *port = &p->a.host->port;

	assert_int_equal(port->link_layer, IBV_LINK_LAYER_ETHERNET);
	assert_int_equal(port->lid, 0);
	assert_int_equal(port->sm_lid, 0);
	assert_true(port->port_cap_flags & IBV_PORT_IP_BASED_GIDS);
}

static void every_gid_of_the_table_carries_requests(struct pair *p)
{
	struct gid_table table = read_table(p->a.host);

	for (ssize_t i = 0; i < table.count; i++) {
		assert_in_range(table.entries[i].gid_type, IBV_GID_TYPE_ROCE_V1,
				IBV_GID_TYPE_ROCE_V2);
		use_gid(p, &table.entries[i]);
		transfer(&p->a, p->opcode, 1000);
		transfer(&p->b, p->opcode, 1000);
	}
}

static void assert_path_refused(struct pair *p, struct ibv_ah_attr path, const char *words)
{
	struct host *host = p->a.host;
	struct ibv_qp_attr attr = p->a.attr;

	displace_reason(host);
	if (p->type == IBV_QPT_UD) {
		if (!has_our_provider(host))
			skip_because("the distribution's libmlx4 makes such an address handle");
		assert_null(ibv_create_ah(host->pd, &path));
		assert_reason(host, PROVIDER, words);
		return;
	}
	bring_to(&p->a, IBV_QPS_INIT);
	attr.qp_state = IBV_QPS_RTR;
	attr.ah_attr = path;
	assert_int_not_equal(modify_qp(&p->a, &attr, required_mask(p->type, IBV_QPS_RTR)), 0);
	assert_reason(host, DEVICE, words);
	assert_state(&p->a, IBV_QPS_INIT);
}

static void path_needs_a_grh(struct pair *p)
{
	struct ibv_ah_attr path = p->a.attr.ah_attr;

	path.is_global = 0;
	path.dlid = 1;
	assert_path_refused(p, path, "grh|global");
}

static void path_needs_a_source_gid_that_is_set(struct pair *p)
{
	struct ibv_ah_attr path = p->a.attr.ah_attr;

	path.grh.sgid_index = p->a.host->port.gid_tbl_len - 1;
	assert_path_refused(p, path, "gid");
}

static void lid_is_ignored(struct pair *p)
{
	p->a.attr.ah_attr.dlid = 0x77;
	if (p->type == IBV_QPT_UD)
		p->a.ah = add_ah(p->a.host, &p->a.attr.ah_attr);
	connect_pair(p);
	transfer(&p->a, IBV_WR_SEND, 100);
}

enum {
	CLASS = 0x68,
	HOPS = 9,
	PAYLOAD = 101,
	/* BTH, DETH, the payload padded to 4 bytes, and the invariant CRC. */
	TRANSPORT_BYTES = 12 + 8 + 104 + 4,
	UDP_BYTES = 8,
	NEXT_IS_BTH = 0x1b
};

static void assert_ipv4_header(const uint8_t *grh, const union ibv_gid *gid)
{
	uint16_t words[sizeof(struct iphdr) / 2];
	struct iphdr header;
	uint32_t sum = 0;

	memcpy(&header, grh + GRH_SIZE - sizeof(header), sizeof(header));
	assert_int_equal(header.version, 4);
	assert_int_equal(header.ihl, 5);
	assert_int_equal(header.tos, CLASS);
	assert_int_equal(header.ttl, HOPS);
	assert_int_equal(header.protocol, IPPROTO_UDP);
	assert_int_equal(be16toh(header.tot_len), sizeof(header) + UDP_BYTES + TRANSPORT_BYTES);
	assert_memory_equal(&header.saddr, gid->raw + 12, 4);
	assert_memory_equal(&header.daddr, gid->raw + 12, 4);
	memcpy(words, &header, sizeof(words));
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		sum += words[i];
	assert_int_equal(sum % 0xffff, 0);
}

static void assert_header(const uint8_t *bytes, const struct ibv_gid_entry *entry)
{
	const bool in_udp = entry->gid_type == IBV_GID_TYPE_ROCE_V2;
	const struct ibv_grh *grh = (const void *)bytes;

	if (in_udp && IN6_IS_ADDR_V4MAPPED(entry->gid.raw)) {
		assert_ipv4_header(bytes, &entry->gid);
		return;
	}
	assert_int_equal(be32toh(grh->version_tclass_flow) >> 20, 0x600 | CLASS);
	assert_int_equal(be16toh(grh->paylen), TRANSPORT_BYTES + (in_udp ? UDP_BYTES : 0));
	assert_int_equal(grh->next_hdr, in_udp ? IPPROTO_UDP : NEXT_IS_BTH);
	assert_int_equal(grh->hop_limit, HOPS);
	assert_memory_equal(&grh->sgid, &entry->gid, sizeof(entry->gid));
	assert_memory_equal(&grh->dgid, &entry->gid, sizeof(entry->gid));
}

static struct ibv_wc send_datagram(struct pair *p)
{
	struct ibv_ah_attr path = path_to(p->a.host, p->b.host);
	struct ibv_wc wc;

	path.grh.traffic_class = CLASS;
	path.grh.hop_limit = HOPS;
	p->a.ah = add_ah(p->a.host, &path);
	post_receive(&p->b, 0, PAYLOAD);
	post_op(&p->a, IBV_WR_SEND, PAYLOAD);
	assert_completion(&p->a, IBV_WC_SUCCESS);
	wc = assert_receive(&p->b, IBV_WC_SUCCESS);
	assert_true(wc.wc_flags & IBV_WC_GRH);
	accept_bytes(&p->b, 0, GRH_SIZE);
	assert_copied(&p->b, GRH_SIZE, &p->a, 0, PAYLOAD);
	return wc;
}

static void received_header_suits_the_gid_and_gives_the_way_back(struct pair *p)
{
	struct gid_table table = read_table(p->a.host);
	struct ibv_ah_attr back;

	for (ssize_t i = 0; i < table.count; i++) {
		struct ibv_wc wc;

		use_gid(p, &table.entries[i]);
		wc = send_datagram(p);
		assert_header(p->b.bytes, &table.entries[i]);
		assert_int_equal(ibv_init_ah_from_wc(p->b.host->context, PORT, &wc,
						     (void *)p->b.bytes, &back),
				 0);
		assert_int_equal(back.grh.sgid_index, table.entries[i].gid_index);
		assert_int_equal(back.grh.traffic_class, CLASS);
		p->b.ah = add_ah(p->b.host, &back);
		transfer(&p->b, IBV_WR_SEND, 100);
	}
}

static const struct test tests[] = {
	TEST(port_is_ethernet_and_has_no_lid, ONCE),
	TEST(every_gid_of_the_table_carries_requests, ANY_QP | XRC | PROCESSES,
	     .opcodes = SEND | READ),
	TEST(path_needs_a_grh, ANY_QP | LOOPBACK, .unconnected = true),
	TEST(path_needs_a_source_gid_that_is_set, RC | UD | LOOPBACK, .unconnected = true),
	TEST(lid_is_ignored, RC | UD | PROCESSES, .unconnected = true),
	TEST(received_header_suits_the_gid_and_gives_the_way_back, UD | CONTEXTS),
};

const struct group roce_group = GROUP("roce", tests);
