/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Unreliable datagrams: addresses, Q_Keys, the GRH, and what is dropped. */
#include <endian.h>

#include "tests/verbs/fixture/fixture.h"

static void need_infiniband(const struct pair *p)
{
	if (p->a.host->port.link_layer == IBV_LINK_LAYER_ETHERNET)
		skip_because("the port is not InfiniBand");
}

static struct ibv_wc send_by(struct pair *p, const struct ibv_ah_attr *path, uint32_t length)
{
	struct work work = work_for(&p->a, IBV_WR_SEND, length);
	struct ibv_wc wc;

	work.wr.wr.ud.ah = add_ah(p->a.host, path);
	post_receive(&p->b, 0, length);
	post(&p->a, &work);
	assert_completion(&p->a, IBV_WC_SUCCESS);
	wc = assert_receive(&p->b, IBV_WC_SUCCESS);
	assert_int_equal(wc.byte_len, GRH_SIZE + length);
	assert_copied(&p->b, GRH_SIZE, &p->a, 0, length);
	accept_bytes(&p->b, 0, GRH_SIZE);
	return wc;
}

/* The sender is told nothing, and the receive that was waiting goes to the next datagram. */
static void assert_dropped(struct pair *p, struct work *lost)
{
	struct work next = work_for(&p->a, IBV_WR_SEND, 24);

	post_receive(&p->b, 0, 100);
	post(&p->a, lost);
	assert_completion(&p->a, IBV_WC_SUCCESS);
	post(&p->a, &next);
	assert_done(&p->a, &next, 0);
	assert_state(&p->b, IBV_QPS_RTS);
}

static void completion_names_the_source(struct pair *p)
{
	struct ibv_ah_attr path = path_to(p->a.host, p->b.host);

	need_infiniband(p);
	for (path.sl = 0; path.sl < 8; path.sl += 3) {
		struct ibv_wc wc = send_by(p, &path, 10);

		assert_int_equal(wc.src_qp, p->a.qpn);
		assert_int_equal(wc.slid, p->a.host->port.lid);
		assert_int_equal(wc.sl, path.sl);
		assert_int_equal(wc.dlid_path_bits, 0);
		assert_int_equal(wc.pkey_index, 0);
		assert_int_equal(wc.wc_flags, 0);
	}
}

static void global_route_is_flagged(struct pair *p)
{
	struct ibv_ah_attr path = path_to(p->a.host, p->b.host);

	path.is_global = 1;
	assert_int_equal(send_by(p, &path, 10).wc_flags & IBV_WC_GRH, IBV_WC_GRH);
}

static void grh_describes_the_packet(struct pair *p)
{
	/* The payload length counts the transport headers, padding and the invariant CRC. */
	enum {
		BTH = 12,
		DETH = 8,
		PAYLOAD = 101,
		PAD = 3,
		ICRC = 4,
		NEXT_IS_BTH = 0x1b
	};
	struct ibv_ah_attr path = path_to(p->a.host, p->b.host);
	struct ibv_grh grh;

	need_infiniband(p);
	path.is_global = 1;
	path.grh.traffic_class = 0xa4;
	path.grh.flow_label = 0x54321;
	path.grh.hop_limit = 9;
	send_by(p, &path, PAYLOAD);
	memcpy(&grh, p->b.bytes, sizeof(grh));
	assert_int_equal(be32toh(grh.version_tclass_flow), 0x6a454321);
	assert_int_equal(be16toh(grh.paylen), BTH + DETH + PAYLOAD + PAD + ICRC);
	assert_int_equal(grh.next_hdr, NEXT_IS_BTH);
	assert_int_equal(grh.hop_limit, 9);
	assert_memory_equal(&grh.sgid, &p->a.host->gid, sizeof(grh.sgid));
	assert_memory_equal(&grh.dgid, &p->b.host->gid, sizeof(grh.dgid));
}

static void answer_by(struct pair *p, struct ibv_ah *ah, uint32_t qpn)
{
	struct work reply = work_for(&p->b, IBV_WR_SEND, 30);

	reply.wr.wr.ud.ah = ah;
	reply.wr.wr.ud.remote_qpn = qpn;
	carry_out(&p->b, &reply);
}

static void completion_gives_the_way_back(struct pair *p)
{
	struct ibv_ah_attr path = path_to(p->a.host, p->b.host), back;
	struct host *host = p->b.host;

	for (; path.is_global <= 1; path.is_global++) {
		struct ibv_wc wc = send_by(p, &path, 10);
		struct ibv_grh grh;

		memcpy(&grh, p->b.bytes, sizeof(grh));
		assert_int_equal(ibv_init_ah_from_wc(host->context, PORT, &wc, &grh, &back), 0);
		assert_int_equal(back.is_global, path.is_global);
		assert_int_equal(back.port_num, PORT);
		assert_int_equal(back.dlid, p->a.host->port.lid);
		if (back.is_global) {
			assert_memory_equal(&back.grh.dgid, &p->a.host->gid, sizeof(union ibv_gid));
			assert_int_equal(back.grh.sgid_index, host->gid_index);
		}
		answer_by(p, add_ah(host, &back), wc.src_qp);
		answer_by(p, own(host, KIND_AH, ibv_create_ah_from_wc(host->pd, &wc, &grh, PORT)),
			  wc.src_qp);
	}
}

static void wrong_qkey_is_dropped(struct pair *p)
{
	struct work work = work_for(&p->a, IBV_WR_SEND, 100);

	work.wr.wr.ud.remote_qkey = QKEY + 1;
	assert_dropped(p, &work);
}

static void qkey_with_its_top_bit_set_means_the_senders_own(struct pair *p)
{
	struct work work = work_for(&p->a, IBV_WR_SEND, 100);

	work.wr.wr.ud.remote_qkey = 0x80000001;
	carry_out(&p->a, &work);

	p->a.attr.qkey = QKEY + 1;
	assert_int_equal(modify_qp(&p->a, &p->a.attr, IBV_QP_QKEY), 0);
	work.wr.wr.ud.remote_qkey = 0x80000000 | QKEY;
	assert_dropped(p, &work);
}

static void qkey_may_be_changed_in_service(struct pair *p)
{
	struct work work = work_for(&p->a, IBV_WR_SEND, 100);

	p->b.attr.qkey = work.wr.wr.ud.remote_qkey = 77;
	assert_int_equal(modify_qp(&p->b, &p->b.attr, IBV_QP_QKEY), 0);
	carry_out(&p->a, &work);
}

static void datagram_for_a_qp_that_is_gone_is_dropped(struct pair *p)
{
	struct work work = work_for(&p->a, IBV_WR_SEND, 100);
	struct end *gone = add_end(p, p->b.host);

	work.wr.wr.ud.remote_qpn = gone->qpn;
	assert_int_equal(destroy(gone->host, gone->qp), 0);
	assert_dropped(p, &work);
	work.wr.wr.ud.remote_qpn = 0x7ffff0;
	assert_dropped(p, &work);
}

static void datagram_for_another_lid_is_dropped(struct pair *p)
{
	struct ibv_ah_attr path = path_to(p->a.host, p->b.host);
	struct work work = work_for(&p->a, IBV_WR_SEND, 100);

	need_infiniband(p);
	path.dlid = 0xbffe;
	work.wr.wr.ud.ah = add_ah(p->a.host, &path);
	assert_dropped(p, &work);
}

/* Returns when a datagram sent before now to a QP beside end b has been dealt with. */
static void drain_wire(struct pair *p)
{
	transfer(&p->a, IBV_WR_SEND, 8);
	settle();
}

static void send_to(struct pair *p, const struct end *to, uint32_t length)
{
	struct work work = work_for(&p->a, IBV_WR_SEND, length);

	work.wr.wr.ud.remote_qpn = to->qpn;
	post(&p->a, &work);
	assert_completion(&p->a, IBV_WC_SUCCESS);
}

static struct end *add_listener(struct pair *p, enum ibv_qp_state state)
{
	struct end *listener = add_end(p, p->b.host);

	introduce(listener, listener);
	bring_to(listener, state);
	return listener;
}

static void assert_next_to_arrive_is_new(struct pair *p, struct end *listener)
{
	send_to(p, listener, 24);
	assert_int_equal(assert_receive(listener, IBV_WC_SUCCESS).byte_len, GRH_SIZE + 24);
	accept_bytes(listener, 0, GRH_SIZE);
	assert_copied(listener, GRH_SIZE, &p->a, 0, 24);
}

static void datagram_with_no_receive_is_dropped(struct pair *p)
{
	struct end *listener = add_listener(p, IBV_QPS_RTS);

	send_to(p, listener, 100);
	drain_wire(p);
	post_receive(listener, 0, 100);
	assert_next_to_arrive_is_new(p, listener);
}

static void qp_receives_from_rtr_on(struct pair *p)
{
	struct end *listener = add_listener(p, IBV_QPS_INIT);

	ignore_events(listener->host);
	post_receive(listener, 0, 100);
	send_to(p, listener, 100);
	drain_wire(p);
	bring_to(listener, IBV_QPS_RTR);
	assert_next_to_arrive_is_new(p, listener);
}

static void datagram_for_a_connected_qp_is_dropped(struct pair *p)
{
	struct end *connected;

	p->type = IBV_QPT_RC;
	connected = add_listener(p, IBV_QPS_RTS);
	post_receive(connected, 0, 200);
	send_to(p, connected, 100);
	drain_wire(p);
	assert_state(connected, IBV_QPS_RTS);
}

static void datagram_over_the_mtu_is_a_length_error(struct pair *p)
{
	uint32_t mtu = mtu_bytes(p->a.host->port.max_mtu);

	post_receive(&p->b, 0, 2 * mtu);
	post_op(&p->a, IBV_WR_SEND, mtu + 1);
	assert_completion(&p->a, IBV_WC_LOC_LEN_ERR);
	assert_reason(p->a.host, DEVICE, "mtu");
	assert_state(&p->a, IBV_QPS_SQE);
}

static void receive_with_no_room_for_the_grh_is_a_length_error(struct pair *p)
{
	struct ibv_sge sge = sge_at(&p->b, 0, GRH_SIZE + 99);

	post_scatter(&p->b, &sge, 1);
	post_op(&p->a, IBV_WR_SEND, 100);
	assert_completion(&p->a, IBV_WC_SUCCESS);
	assert_receive(&p->b, IBV_WC_LOC_LEN_ERR);
	accept_bytes(&p->b, 0, sge.length);
	assert_state(&p->a, IBV_QPS_RTS);
}

static void one_qp_reaches_many_and_hears_from_many(struct pair *p)
{
	struct host *hosts[] = { p->a.host, p->b.host, add_host_like_b(p) };
	struct end *others[12];

	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		others[i] = add_end(p, hosts[i % ARRAY_SIZE(hosts)]);
		introduce(others[i], &p->a);
		bring_to(others[i], IBV_QPS_RTS);
	}
	for (size_t i = 0; i < 3 * ARRAY_SIZE(others); i++) {
		p->a.peer = others[i * 5 % ARRAY_SIZE(others)];
		transfer(&p->a, IBV_WR_SEND_WITH_IMM, 50 + i);
		transfer(p->a.peer, IBV_WR_SEND, 90 + i);
	}
}

static void one_list_may_go_to_several_destinations(struct pair *p)
{
	struct end *to[] = { &p->b, add_end(p, p->a.host), add_end(p, add_host_like_b(p)) };
	struct work works[4 * ARRAY_SIZE(to)];
	struct ibv_send_wr *bad;

	for (size_t i = 1; i < ARRAY_SIZE(to); i++)
		connect_ends(to[i], to[i]);
	for (size_t i = 0; i < ARRAY_SIZE(works); i++) {
		p->a.peer = to[i % ARRAY_SIZE(to)];
		works[i] = work_for(&p->a, IBV_WR_SEND, 100 + i);
		post_receive(p->a.peer, i * KIB, 200);
	}
	assert_int_equal(ibv_post_send(p->a.qp, chain(&p->a, works, ARRAY_SIZE(works)), &bad), 0);
	for (size_t i = 0; i < ARRAY_SIZE(works); i++) {
		p->a.peer = to[i % ARRAY_SIZE(to)];
		assert_done(&p->a, &works[i], i * KIB);
	}
}

static const struct test tests[] = {
	TEST(completion_names_the_source, UD),
	TEST(global_route_is_flagged, UD),
	TEST(grh_describes_the_packet, UD),
	TEST(completion_gives_the_way_back, UD | ONE_PROCESS),
	TEST(wrong_qkey_is_dropped, UD),
	TEST(qkey_with_its_top_bit_set_means_the_senders_own, UD),
	TEST(qkey_may_be_changed_in_service, UD),
	TEST(datagram_for_a_qp_that_is_gone_is_dropped, UD),
	TEST(datagram_for_another_lid_is_dropped, UD),
	TEST(datagram_with_no_receive_is_dropped, UD),
	TEST(qp_receives_from_rtr_on, UD),
	TEST(datagram_for_a_connected_qp_is_dropped, UD),
	TEST(datagram_over_the_mtu_is_a_length_error, UD),
	TEST(receive_with_no_room_for_the_grh_is_a_length_error, UD),
	TEST(one_qp_reaches_many_and_hears_from_many, UD),
	TEST(one_list_may_go_to_several_destinations, UD),
};

int main(int argc, char **argv)
{
	return run_suite(tests, ARRAY_SIZE(tests), argc, argv);
}
