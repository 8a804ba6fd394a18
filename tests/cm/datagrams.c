/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Looking up datagram services, and multicast. */
#include "tests/cm/fixture.h"

#define NO_DATAGRAMS "iWARP has no datagrams"
enum {
	SERVICE_UNSUPPORTED = 1,
	SERVICE_REJECTED = 2,
	GRH_SIZE = 40
};

static void assert_datagram_arrives(struct rdma_cm_id *from, struct rdma_ud_param *way,
				    struct rdma_cm_id *to)
{
	char sent[16] = "a datagram", received[GRH_SIZE + sizeof(sent)] = "";
	struct ibv_mr *out = rdma_reg_msgs(from, sent, sizeof(sent));
	struct ibv_mr *in = rdma_reg_msgs(to, received, sizeof(received));
	struct ibv_ah *ah = ibv_create_ah(from->pd, &way->ah_attr);
	struct ibv_wc wc = { 0 };

	must(!out || !in || !ah);
	must(rdma_post_recv(to, NULL, received, sizeof(received), in));
	must(rdma_post_ud_send(from, NULL, sent, sizeof(sent), out, 0, ah, way->qp_num));
	assert_int_equal(rdma_get_recv_comp(to, &wc), 1);
	assert_int_equal(wc.status, IBV_WC_SUCCESS);
	assert_string_equal(received + GRH_SIZE, sent);
	assert_int_equal(rdma_get_send_comp(from, &wc), 1);
	must(ibv_destroy_ah(ah));
	must(rdma_dereg_mr(in));
	must(rdma_dereg_mr(out));
}

static void a_lookup_gives_the_way_to_the_service(void **state)
{
	struct rdma_conn_param param = { .private_data = pattern(), .private_data_len = 181 };
	struct rdma_ud_param *way;
	struct pair pair;

	skip_unless(!target.iwarp, NO_DATAGRAMS);
	pair = prepare_pair(RDMA_PS_UDP);
	assert_int_equal(query_qp(pair.client->qp).qp_state, IBV_QPS_RTS);
	assert_refused(rdma_connect(pair.client, &param), EINVAL, "room for 180");
	param.private_data_len = 180;
	request(&pair, &param);
	assert_int_equal(pair.request.event.param.ud.private_data_len, 180);
	assert_memory_equal(pair.request.data, pattern(), 180);

	param.private_data_len = 137;
	assert_refused(rdma_accept(pair.server, &param), EINVAL, "room for 136");
	param.private_data_len = 136;
	accept_request(&pair, &param);
	way = &pair.established.event.param.ud;
	assert_int_equal(way->private_data_len, 136);
	assert_memory_equal(pair.established.data, pattern(), 136);
	assert_int_equal(way->qp_num, pair.server->qp->qp_num);
	assert_int_equal(way->qkey, RDMA_UDP_QKEY);
	assert_false(has_event(server_channel, 0));
	assert_datagram_arrives(pair.client, way, pair.server);
}

static void a_rejected_lookup_is_unreachable(void **state)
{
	struct seen outcome;
	struct pair pair;

	skip_unless(!target.iwarp, NO_DATAGRAMS);
	pair = prepare_pair(RDMA_PS_UDP);
	request(&pair, NULL);
	must(rdma_reject(pair.server, pattern(), 8));
	outcome = expect(client_channel, UNREACHABLE);
	assert_int_equal(outcome.event.status, SERVICE_REJECTED);
	assert_memory_equal(outcome.data, pattern(), 8);
}

static void a_port_without_a_service_is_unreachable(void **state)
{
	skip_unless(!target.iwarp, NO_DATAGRAMS);
	must(rdma_connect(new_client(RDMA_PS_UDP, rdma_get_src_port(new_bound_id(RDMA_PS_UDP))),
			  NULL));
	assert_int_equal(expect(client_channel, UNREACHABLE).event.status, SERVICE_UNSUPPORTED);
}

static void the_ipoib_port_space_has_its_own_qkey(void **state)
{
	struct pair pair;

	skip_unless(target.infiniband, "needs an InfiniBand link");
	pair = prepare_pair(RDMA_PS_IPOIB);
	request(&pair, NULL);
	accept_request(&pair, NULL);
	assert_int_not_equal(pair.established.event.param.ud.qkey, RDMA_UDP_QKEY);
	assert_int_equal(pair.established.event.param.ud.qkey, query_qp(pair.server->qp).qkey);
}

static struct rdma_cm_id *new_member(void)
{
	struct rdma_cm_id *id;

	skip_unless(!target.iwarp, NO_DATAGRAMS);
	id = new_bound_id(RDMA_PS_UDP);
	add_qp(id);
	return id;
}

static void a_group_delivers_to_a_member_until_it_leaves(void **state)
{
	union address group = address_of("239.1.2.3", 0);
	struct rdma_cm_id *member = new_member(), *sender = new_member();
	struct rdma_ud_param way;
	int failed;

	skip_unless(target.isolated, "needs a network namespace or guest of its own");
	failed = rdma_join_multicast(member, &group.any, &group);
	skip_unless(!failed || errno != EOPNOTSUPP, verbena_why());
	must(failed);
	assert_ptr_equal(expect(server_channel, MULTICAST_JOIN).event.param.ud.private_data,
			 &group);
	assert_int_equal(ibv_destroy_qp(member->qp), EBUSY);

	must(rdma_join_multicast(sender, &group.any, NULL));
	way = expect(server_channel, MULTICAST_JOIN).event.param.ud;
	assert_int_equal(way.qp_num, 0xffffff);
	must(ibv_detach_mcast(sender->qp, &way.ah_attr.grh.dgid, way.ah_attr.dlid));
	assert_datagram_arrives(sender, &way, member);

	must(rdma_leave_multicast(member, &group.any));
	must(ibv_destroy_qp(member->qp));
	member->qp = NULL;
	assert_refused(rdma_leave_multicast(member, &group.any), EADDRNOTAVAIL, "not joined");
}

static void a_qp_that_cannot_be_destroyed_stays_with_its_id(void **state)
{
	const union ibv_gid group = { .raw = { 0xff, 0x12, [15] = 7 } };
	struct rdma_cm_id *id = new_member();
	struct ibv_qp *qp = id->qp;
	struct ibv_cq *cq = id->recv_cq;

	skip_unless(target.isolated || target.software, "needs a device that reaches no network");
	must(ibv_attach_mcast(qp, &group, 0xc001));
	assert_refused((rdma_destroy_qp(id), id->qp ? -1 : 0), EBUSY, "");
	assert_ptr_equal(id->qp, qp);
	assert_ptr_equal(id->recv_cq, cq);
	must(ibv_detach_mcast(qp, &group, 0xc001));
	rdma_destroy_qp(id);
	assert_null(id->qp);
	assert_null(id->recv_cq);
}

static void a_send_only_member_is_not_attached(void **state)
{
	union address group = address_of("239.1.2.4", 0);
	struct rdma_cm_join_mc_attr_ex attr = {
		.comp_mask = RDMA_CM_JOIN_MC_ATTR_ADDRESS | RDMA_CM_JOIN_MC_ATTR_JOIN_FLAGS,
		.join_flags = RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER,
		.addr = &group.any,
	};
	struct rdma_cm_id *sender = new_member();
	int failed;

	skip_unless(target.isolated, "needs a network namespace or guest of its own");
	failed = rdma_join_multicast_ex(sender, &attr, NULL);
	skip_unless(!failed || errno != EOPNOTSUPP, verbena_why());
	must(failed);
	expect(server_channel, MULTICAST_JOIN);
	must(ibv_destroy_qp(sender->qp));
	sender->qp = NULL;
}

static void bad_joins_are_refused(void **state)
{
	union address odd = { .any.sa_family = AF_UNIX };
	struct rdma_cm_join_mc_attr_ex attr = { .join_flags = 2, .addr = &odd.any };
	struct rdma_cm_id *id = new_member();

	assert_refused(rdma_join_multicast(id, &odd.any, NULL), EINVAL, "family 1");
	assert_refused(rdma_join_multicast_ex(id, &attr, NULL), EINVAL, "lacks the address");
	attr.comp_mask = RDMA_CM_JOIN_MC_ATTR_ADDRESS | RDMA_CM_JOIN_MC_ATTR_JOIN_FLAGS;
	assert_refused(rdma_join_multicast_ex(id, &attr, NULL), EINVAL, "join_flags is 2");
	attr.comp_mask = RDMA_CM_JOIN_MC_ATTR_RESERVED;
	assert_refused(rdma_join_multicast_ex(id, &attr, NULL), EOPNOTSUPP, "comp_mask is 0x4");
}

int test_datagrams(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_lookup_gives_the_way_to_the_service),
		TEST(a_rejected_lookup_is_unreachable),
		TEST(a_port_without_a_service_is_unreachable),
		TEST(the_ipoib_port_space_has_its_own_qkey),
		TEST(a_group_delivers_to_a_member_until_it_leaves),
		TEST(a_qp_that_cannot_be_destroyed_stays_with_its_id),
		TEST(a_send_only_member_is_not_attached),
		TEST(bad_joins_are_refused),
	};

	return RUN_TESTS(tests);
}
