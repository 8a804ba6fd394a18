/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The wire: its parsers on random input, and a peer made of bare verbs that breaks the rules. */
#include <endian.h>
#include <rdma/rdma_verbs.h>

#include "librdmacm/rsocket/wire.h"
#include "tests/rsocket/fixture.h"

static void mutate(uint64_t *seed, uint8_t *bytes, size_t size)
{
	for (unsigned int n = next_random(seed) % 3; n; n--)
		bytes[next_random(seed) % size] = next_random(seed);
}

static void datagram_headers_round_trip_and_stay_in_bounds(void **state)
{
	uint64_t seed = 1;

	for (int i = 0; i < 50000; i++) {
		union ip_address source = parse_address(i % 2 ? "2001:db8::7" : "192.0.2.7"), got;
		struct udp_header sent = { i % 3, next_random(&seed) & 0xffffff }, header;
		uint8_t udp[MAX_UDP_HEADER] = { 0 }, ud[MAX_UD_HEADER] = { 0 };
		size_t cut = next_random(&seed) % (MAX_UD_HEADER + 1), size;

		source.v4.sin_port = i;
		size = wire_put_udp(udp, &sent, &source);
		assert_int_equal(wire_get_udp(&header, udp, size), i % 2 ? 28 : 16);
		assert_true(header.has_data == sent.has_data && header.qpn == sent.qpn);
		size = wire_put_ud(ud, &source);
		assert_int_equal(wire_get_ud(&got, ud, size), i % 2 ? 24 : 8);
		assert_memory_equal(&got, &source, ip_length(&source));
		mutate(&seed, udp, sizeof(udp));
		mutate(&seed, ud, sizeof(ud));
		assert_in_range(wire_get_udp(&header, udp, cut), 0, cut);
		assert_in_range(wire_get_ud(&got, ud, cut), 0, cut);
	}
}

static void hellos_round_trip_and_only_usable_ones_pass(void **state)
{
	uint64_t seed = 2;

	for (unsigned int i = 0; i <= MAX_IOMAP_SIZE; i++) {
		struct hello got, sent = { .credits = 1 + i % 300,
					   .iomap_size = wire_round_iomap_size(i),
					   .table = { next_random(&seed), i, TABLE_WINDOWS },
					   .first_half = { next_random(&seed), ~i, 1 + i } };
		uint8_t bytes[HELLO_SIZE];

		wire_put_hello(bytes, &sent);
		assert_int_equal(wire_get_hello(&got, bytes, HELLO_SIZE - 1), -EPROTO);
		assert_int_equal(wire_get_hello(&got, bytes, HELLO_SIZE), 0);
		assert_true(!got.swapped && got.credits == sent.credits);
		assert_true(got.iomap_size == sent.iomap_size && got.iomap_size >= i);
		assert_memory_equal(&got.first_half, &sent.first_half, sizeof(got.first_half));
		mutate(&seed, bytes, sizeof(bytes));
		if (!wire_get_hello(&got, bytes, HELLO_SIZE))
			assert_true(got.credits && got.first_half.length &&
				    got.iomap_size <= MAX_IOMAP_SIZE);
	}
}

struct bare_peer {
	struct rdma_cm_id *id;
	struct ibv_mr *mr;
	struct window table[TABLE_WINDOWS];
	struct hello theirs;
	int victim;
};

static int connect_bare(struct bare_peer *peer, uint8_t version)
{
	struct ibv_qp_init_attr queues = { .qp_type = IBV_QPT_RC, .cap = { 4, 4, 1, 1, 0 } };
	int listener = open_listener(), ret;
	union ip_address to = name_of(listener);
	struct hello ours = { .credits = 4 };
	uint8_t hello[HELLO_SIZE];

	make_small(listener);
	assert_int_equal(rdma_create_id(NULL, &peer->id, NULL, RDMA_PS_TCP), 0);
	rdma_set_option(peer->id, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &(uint8_t){ 14 }, 1);
	assert_int_equal(rdma_resolve_addr(peer->id, NULL, &to.any, PATIENCE_MS), 0);
	assert_int_equal(rdma_resolve_route(peer->id, PATIENCE_MS), 0);
	assert_int_equal(rdma_create_qp(peer->id, NULL, &queues), 0);
	peer->mr = rdma_reg_write(peer->id, peer->table, sizeof(peer->table));
	assert_int_equal(rdma_post_recvv(peer->id, NULL, NULL, 0), 0);
	ours.table = (struct window){ ptr_to_u64(peer->table), peer->mr->rkey, TABLE_WINDOWS };
	ours.first_half = ours.table;
	wire_put_hello(hello, &ours);
	hello[0] = version;
	ret = rdma_connect(peer->id, &(struct rdma_conn_param){ .private_data = hello,
								.private_data_len = HELLO_SIZE,
								.retry_count = 1,
								.rnr_retry_count = 7 });
	if (!ret) {
		const struct rdma_conn_param *reply = &peer->id->event->param.conn;

		wire_get_hello(&peer->theirs, reply->private_data, reply->private_data_len);
	}
	peer->victim = ret ? -1 : raccept(listener, NULL, NULL);
	rclose(listener);
	return ret;
}

static void close_bare(struct bare_peer *peer)
{
	if (peer->victim >= 0)
		rclose(peer->victim);
	rdma_destroy_qp(peer->id);
	rdma_dereg_mr(peer->mr);
	rdma_destroy_id(peer->id);
}

static void an_unknown_version_is_rejected(void **state)
{
	struct bare_peer peer;

	assert_int_equal(connect_bare(&peer, 2), -1);
	assert_int_equal(peer.id->event->event, RDMA_CM_EVENT_REJECTED);
	close_bare(&peer);
}

static void a_false_message_ends_the_connection(void **state)
{
	static const struct {
		uint32_t message;
		const char *reason;
	} lies[] = {
		{ MESSAGE(MESSAGE_DATA, 6003), "announces 6003 bytes; it may send" },
		{ MESSAGE(MESSAGE_DATA, 10), "but wrote 0" },
		{ MESSAGE(MESSAGE_CREDIT, 5), "grants 5 credits" },
		{ MESSAGE(MESSAGE_IOMAP, 2), "entry 2; there are 2" },
		{ MESSAGE(MESSAGE_CONTROL, 9), "control message 9" },
		{ MESSAGE(3, 0), "unknown message" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(lies); i++) {
		struct ibv_send_wr *bad, write = { .opcode = IBV_WR_RDMA_WRITE_WITH_IMM,
						   .imm_data = htobe32(lies[i].message) };
		struct bare_peer peer;

		assert_int_equal(connect_bare(&peer, 1), 0);
		assert_int_equal(ibv_post_send(peer.id->qp, &write, &bad), 0);
		assert_refused(rread(peer.victim, &(char){ 0 }, 1), EPROTO, lies[i].reason);
		close_bare(&peer);
	}
}

static void keep_alive_finds_a_dead_queue_pair(void **state)
{
	struct bare_peer peer;
	struct ibv_wc first_window;

	assert_int_equal(connect_bare(&peer, 1), 0);
	assert_int_equal(rdma_get_recv_comp(peer.id, &first_window), 1);
	ibv_modify_qp(peer.id->qp, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_ERR }, IBV_QP_STATE);
	assert_int_equal(rpoll(&(struct pollfd){ peer.victim, POLLIN, 0 }, 1, 50), 0);
	set_int(peer.victim, IPPROTO_TCP, TCP_KEEPIDLE, 1);
	set_int(peer.victim, SOL_SOCKET, SO_KEEPALIVE, 1);
	assert_refused(rread(peer.victim, &(char){ 0 }, 1), ECONNRESET, "retr");
	close_bare(&peer);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(datagram_headers_round_trip_and_stay_in_bounds),
		cmocka_unit_test(hellos_round_trip_and_only_usable_ones_pass),
		cmocka_unit_test(an_unknown_version_is_rejected),
		cmocka_unit_test(a_false_message_ends_the_connection),
		cmocka_unit_test(keep_alive_finds_a_dead_queue_pair),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
