/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* UD multicast among processes and devices. End a sends. */
#include "tests/features/features.h"

enum {
	GROUP_QPN = 0xffffff,
	MARKER = 7
};

struct membership {
	struct ibv_qp *qp;
	union ibv_gid gid;
	uint16_t lid;
};

static struct membership group(uint8_t number)
{
	return (struct membership){ .gid.raw = { 0xff, 0x12, [15] = number },
				    .lid = 0xc000 + number };
}

static int do_attach(void *args)
{
	struct membership *call = args;

	return ibv_attach_mcast(call->qp, &call->gid, call->lid);
}

static int do_detach(void *args)
{
	struct membership *call = args;

	return ibv_detach_mcast(call->qp, &call->gid, call->lid);
}

static int change(struct end *end, int (*how)(void *args), struct membership membership)
{
	membership.qp = end->qp;
	return CALL(end->host, how, membership);
}

static void join(struct end *end, uint8_t number)
{
	assert_int_equal(change(end, do_attach, group(number)), 0);
}

static void leave(struct end *end, uint8_t number)
{
	assert_int_equal(change(end, do_detach, group(number)), 0);
}

static struct end *add_member(struct pair *p, struct host *host, uint8_t number)
{
	struct end *member = add_end(p, host);

	connect_ends(member, member);
	join(member, number);
	return member;
}

static void send_to_group(struct pair *p, uint8_t number, uint32_t length)
{
	struct ibv_ah_attr path = path_to(p->a.host, p->a.host);
	struct work work = work_for(&p->a, IBV_WR_SEND, length);

	path.is_global = 1;
	path.grh.dgid = group(number).gid;
	path.dlid = group(number).lid;
	work.wr.wr.ud.ah = add_ah(p->a.host, &path);
	work.wr.wr.ud.remote_qpn = GROUP_QPN;
	scramble(&p->a, KIB * 8, length);
	work.sge[0].addr += KIB * 8;
	post(&p->a, &work);
	assert_completion(&p->a, IBV_WC_SUCCESS);
}

static void assert_heard(struct pair *p, struct end *member, uint8_t number, uint32_t length)
{
	struct ibv_wc wc = assert_receive(member, IBV_WC_SUCCESS);
	struct membership sent_to = group(number);
	const struct ibv_grh *grh = (const void *)member->bytes;

	assert_int_equal(wc.byte_len, GRH_SIZE + length);
	assert_int_equal(wc.src_qp, p->a.qpn);
	assert_true(wc.wc_flags & IBV_WC_GRH);
	assert_memory_equal(&grh->dgid, &sent_to.gid, sizeof(grh->dgid));
	assert_memory_equal(&grh->sgid, &p->a.host->gid, sizeof(grh->sgid));
	accept_bytes(member, 0, GRH_SIZE);
	assert_copied(member, GRH_SIZE, &p->a, KIB * 8, length);
}

/* The receive that was waiting goes to a datagram that is sent afterwards, to this QP alone. */
static void assert_not_heard(struct pair *p, struct end *end)
{
	struct ibv_ah_attr path = path_to(p->a.host, end->host);
	struct work work = work_to(p, end, IBV_WR_SEND, MARKER);

	work.wr.wr.ud.ah = add_ah(p->a.host, &path);
	work.wr.wr.ud.remote_qkey = end->attr.qkey;
	work.sge[0].addr += KIB * 16;
	post(&p->a, &work);
	assert_done(&p->a, &work, 0);
}

static void datagram_reaches_members_in_every_process_and_on_every_device(struct pair *p)
{
	static const uint32_t lengths[] = { 0, 100, 4096 };
	struct end *members[] = {
		add_member(p, p->b.host, 1),
		add_member(p, p->b.host, 1),
		add_member(p, p->spares[0], 1),
		add_member(p, p->a.host, 1),
		add_member(p, add_host(p, false, "mlx4_1"), 1),
	};

	assert_true(p->a.host->device.max_mcast_grp > 0);
	for (size_t round = 0; round < ARRAY_SIZE(lengths); round++) {
		for (size_t i = 0; i < ARRAY_SIZE(members); i++)
			post_receive(members[i], 0, 4096);
		send_to_group(p, 1, lengths[round]);
		for (size_t i = 0; i < ARRAY_SIZE(members); i++)
			assert_heard(p, members[i], 1, lengths[round]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		leave(members[i], 1);
}

static void qp_hears_its_own_groups_and_no_other(struct pair *p)
{
	struct end *other = add_member(p, p->b.host, 3);

	join(&p->b, 1);
	join(&p->b, 2);
	for (uint8_t number = 1; number <= 2; number++) {
		post_receive(&p->b, 0, 100);
		post_receive(other, 0, 100);
		send_to_group(p, number, 100);
		assert_heard(p, &p->b, number, 100);
		assert_not_heard(p, other);
		leave(&p->b, number);
	}
	post_receive(&p->b, 0, 100);
	send_to_group(p, 1, 100);
	assert_not_heard(p, &p->b);
	leave(other, 3);
}

static void attaching_twice_is_attaching_once(struct pair *p)
{
	join(&p->b, 1);
	join(&p->b, 1);
	post_receive(&p->b, 0, 100);
	post_receive(&p->b, 0, 100);
	send_to_group(p, 1, 100);
	assert_int_equal(assert_receive(&p->b, IBV_WC_SUCCESS).byte_len, GRH_SIZE + 100);
	assert_copied(&p->b, GRH_SIZE, &p->a, KIB * 8, 100);
	assert_not_heard(p, &p->b);
	leave(&p->b, 1);
}

static void sender_hears_itself_unless_it_blocks_that(struct pair *p)
{
	join(&p->a, 1);
	join(&p->b, 1);
	post_receive(&p->a, 0, 100);
	post_receive(&p->b, 0, 100);
	send_to_group(p, 1, 100);
	assert_heard(p, &p->b, 1, 100);
	if (p->options.create_flags)
		assert_not_heard(p, &p->a);
	else
		assert_heard(p, &p->a, 1, 100);
	leave(&p->a, 1);
	leave(&p->b, 1);
}

static void member_that_cannot_take_a_datagram_does_not_keep_it_from_the_rest(struct pair *p)
{
	struct end *killed = add_member(p, p->spares[0], 1), *empty = add_member(p, p->b.host, 1);
	struct end *stranger = add_member(p, p->b.host, 1);

	stranger->attr.qkey = QKEY + 1;
	assert_int_equal(modify_qp(stranger, &stranger->attr, IBV_QP_QKEY), 0);
	post_receive(stranger, 0, 100);
	join(&p->b, 1);
	kill_host(killed->host);
	post_receive(&p->b, 0, 100);
	send_to_group(p, 1, 100);
	assert_heard(p, &p->b, 1, 100);
	assert_not_heard(p, stranger);
	leave(&p->b, 1);
	leave(empty, 1);
	leave(stranger, 1);
}

static void group_needs_a_multicast_address(struct pair *p)
{
	struct membership unicast = group(1);

	unicast.gid = p->a.host->gid;
	assert_refused(p->a.host, change(&p->a, do_attach, unicast), EINVAL, DEVICE, "gid");
	if (p->a.host->port.link_layer == IBV_LINK_LAYER_ETHERNET)
		return;
	unicast = group(1);
	unicast.lid = p->a.host->port.lid;
	assert_refused(p->a.host, change(&p->a, do_attach, unicast), EINVAL, DEVICE, "lid");
}

static void connected_qp_joins_no_group(struct pair *p)
{
	assert_refused(p->a.host, change(&p->a, do_attach, group(1)), EINVAL, DEVICE, "UD");
}

static const struct test tests[] = {
	TEST(datagram_reaches_members_in_every_process_and_on_every_device, UD | PROCESSES,
	     .spares = 1),
	TEST(qp_hears_its_own_groups_and_no_other, UD | PROCESSES),
	TEST(attaching_twice_is_attaching_once, UD | PROCESSES),
	TEST(sender_hears_itself_unless_it_blocks_that, UD | PROCESSES),
	TEST(sender_hears_itself_unless_it_blocks_that, UD | LOOPBACK,
	     .create_flags = IBV_QP_CREATE_BLOCK_SELF_MCAST_LB),
	TEST(member_that_cannot_take_a_datagram_does_not_keep_it_from_the_rest, UD | PROCESSES,
	     .spares = 1),
	TEST(group_needs_a_multicast_address, UD | LOOPBACK),
	TEST(connected_qp_joins_no_group, CONNECTED | LOOPBACK),
};

const struct group multicast_group = GROUP("multicast", tests);
