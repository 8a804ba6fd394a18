/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The lines for requests that fail or wait. */
#include "tests/check/lines.h"

/* Connects with whatever the test has changed, and sends. */
static void exhaust_retries(struct pair *p, enum ibv_qp_state peer_state)
{
	p->a.attr.timeout = 10;
	p->a.attr.retry_cnt = 1;
	bring_to(&p->a, IBV_QPS_RTS);
	bring_to(&p->b, peer_state);
	post_receive(&p->b, 0, 8);
	post_op(&p->a, IBV_WR_SEND, 8);
	assert_completion(&p->a, IBV_WC_RETRY_EXC_ERR);
}

#define RETRIES \
	"^the send of 8 bytes .* on QP %#x completed with IBV_WC_RETRY_EXC_ERR \\(status 12\\): "

static void wrong_lid_is_named(struct pair *p)
{
	if (p->a.host->port.link_layer == IBV_LINK_LAYER_ETHERNET)
		skip_because("the port has no LID");
	p->a.attr.ah_attr.dlid = 999;
	exhaust_retries(p, IBV_QPS_RTS);
	expect_line(RETRIES ".* at LID 999 .*: no port has that LID; correct ah_attr.dlid",
		    p->a.qpn);
}

static void wrong_gid_is_named(struct pair *p)
{
	if (p->a.host->port.link_layer != IBV_LINK_LAYER_ETHERNET)
		skip_because("the port goes by LID");
	p->a.attr.ah_attr.grh.dgid.raw[15] ^= 0x40;
	exhaust_retries(p, IBV_QPS_RTS);
	expect_line(RETRIES ".* at GID .*: .*GID.*; correct ah_attr.grh.dgid", p->a.qpn);
}

static void wrong_qpn_is_named(struct pair *p)
{
	p->a.attr.dest_qp_num = 0x7777;
	exhaust_retries(p, IBV_QPS_RTS);
	expect_line(RETRIES "no answer from QP 0x7777 .*; correct dest_qp_num", p->a.qpn);
}

static void wrong_psn_is_named(struct pair *p)
{
	p->a.attr.sq_psn = 0x500;
	p->b.attr.rq_psn = 0x400;
	exhaust_retries(p, IBV_QPS_RTS);
	expect_line(RETRIES ".*0x400.*0x500; make .*equal", p->a.qpn);
}

static void peer_in_init_is_named(struct pair *p)
{
	exhaust_retries(p, IBV_QPS_INIT);
	expect_line(RETRIES ".* it is in the INIT state; move the receiving QP to RTR", p->a.qpn);
}

static void dead_peer_is_named(struct pair *p)
{
	p->a.attr.timeout = 14;
	p->a.attr.retry_cnt = 3;
	connect_pair(p);
	transfer(&p->a, IBV_WR_SEND, 8);
	kill_host(p->b.host);
	post_op(&p->a, IBV_WR_SEND, 8);
	assert_completion(&p->a, IBV_WC_RETRY_EXC_ERR);
	expect_line(RETRIES ".* its process (is dead|has ended).*; keep the peer", p->a.qpn);
}

static void waiting_send_names_the_peer_and_its_timer(struct pair *p)
{
	/* Or rxe spends its other retries. */
	p->a.attr.timeout = 0;
	p->a.attr.min_rnr_timer = p->b.attr.min_rnr_timer = 20;
	connect_pair(p);
	post_op(&p->a, IBV_WR_SEND, 8);
	expect_line_polling(p->a.send_cq,
			    "^the send of 8 bytes .* on QP %#x is waiting: .*QP %#x,? has "
			    "no receive posted.*min_rnr_timer[^;]* 20.*; post receives",
			    p->a.qpn, p->b.qpn);
	post_receive(&p->b, 0, 8);
	assert_completion(&p->a, IBV_WC_SUCCESS);
}

static void waiting_send_is_noticed_while_the_program_sleeps(struct pair *p)
{
	assert_int_equal(ibv_req_notify_cq(p->a.send_cq, 0), 0);
	post_op(&p->a, IBV_WR_SEND, 8);
	expect_line("on QP %#x is waiting: .*QP %#x,? has no receive posted.* 0.64 ms", p->a.qpn,
		    p->b.qpn);
}

static void spent_rnr_retries_are_named(struct pair *p)
{
	p->a.attr.rnr_retry = 2;
	connect_pair(p);
	post_op(&p->a, IBV_WR_SEND, 8);
	assert_completion(&p->a, IBV_WC_RNR_RETRY_EXC_ERR);
	expect_line(
		"its 2 RNR retries ran out, as .*QP %#x,? has no receive posted.* 0.64 ms.*; post",
		p->b.qpn);
}

static void spent_rnr_retries_have_a_distant_peers_timer(struct pair *p)
{
	need_software_device(p);
	p->a.attr.min_rnr_timer = 1;
	spent_rnr_retries_are_named(p);
}

/* Providers differ in whether the post or the request fails. */
static void opcode_that_the_transport_lacks_is_named(struct pair *p)
{
	struct work work = work_for(&p->a, IBV_WR_RDMA_READ, 8);

	if (!try_post(&p->a, &work))
		await_failure(&p->a, false);
	expect_line("a UC QP has no RDMA read; use an RC QP");
}

static void one_poll_explains_each_of_its_qps(struct pair *p)
{
	struct end *other = add_sibling(p, &p->a, SHARE_CQS);
	struct ibv_wc wc[2];

	need_software_device(p);
	introduce(other, add_sibling(p, &p->b, 0));
	other->attr.ah_attr.dlid = 999;
	other->attr.timeout = p->a.attr.timeout = 1;
	bring_to(other, IBV_QPS_RTS);
	bring_to(&p->a, IBV_QPS_RTS);
	post_op(other, IBV_WR_SEND, 8);
	post_op(&p->a, IBV_WR_SEND, 8);
	await_error_state(other);
	await_error_state(&p->a);
	assert_int_equal(ibv_poll_cq(p->a.send_cq, 2, wc), 2);
	expect_line(RETRIES ".*no port has that LID", other->qpn);
	expect_line(RETRIES ".*it is in the RESET state", p->a.qpn);
}

static void fail_request(struct pair *p, struct work *work)
{
	post(&p->a, work);
	await_failure(&p->a, false);
}

static void stale_lkey_is_named(struct pair *p)
{
	struct region region = add_region(&p->a, 0, 64, FULL_ACCESS);
	struct work work = work_for(&p->a, IBV_WR_RDMA_WRITE, 8);

	assert_int_equal(destroy(p->a.host, region.mr), 0);
	work.sge[0].lkey = region.lkey;
	fail_request(p, &work);
	expect_line(
		"^the RDMA write of 8 bytes .* on QP %#x .*: lkey %#x is stale, as MR %#x \\(64 "
		"bytes .* deregistered",
		p->a.qpn, region.lkey, region.lkey);
}

static void invented_lkey_is_named(struct pair *p)
{
	struct work work = work_for(&p->a, IBV_WR_RDMA_WRITE, 8);

	work.sge[0].lkey = 0x12345;
	fail_request(p, &work);
	expect_line("lkey 0x12345 in sg_list\\[0\\] names no region");
}

static void foreign_lkey_is_named(struct pair *p)
{
	struct ibv_pd *pd = add_pd(p->a.host);
	struct work work = work_for(&p->a, IBV_WR_RDMA_WRITE, 8);

	work.sge[0].lkey = add_region_at(&p->a, pd, 0, 64, p->a.addr, FULL_ACCESS).lkey;
	fail_request(p, &work);
	expect_line("lkey %#x is that of MR .* on another PD, 0x%x, while the queue is on PD 0x%x;",
		    work.sge[0].lkey, pd->handle, p->a.host->pd->handle);
}

static void local_overshoot_is_counted(struct pair *p)
{
	struct work work = work_for(&p->a, IBV_WR_RDMA_WRITE, 100);

	work.sge[0].lkey = add_region(&p->a, 0, 64, FULL_ACCESS).lkey;
	fail_request(p, &work);
	expect_line("out of bounds, ending 36 bytes past the end of MR %#x ", work.sge[0].lkey);
}

static void local_flag_that_is_missing_is_named(struct pair *p)
{
	struct work work = work_for(&p->a, IBV_WR_RDMA_READ, 8);

	work.sge[0].lkey = add_region(&p->a, 0, 64, 0).lkey;
	fail_request(p, &work);
	expect_line("^the RDMA read .* lkey %#x is that of MR .* lacks IBV_ACCESS_LOCAL_WRITE;",
		    work.sge[0].lkey);
}

/* Another process's regions are known only to the software device. */
static void fail_remotely(struct pair *p, size_t offset, uint32_t rkey, const char *cause)
{
	struct work work = work_for(&p->a, IBV_WR_RDMA_WRITE, 16);

	if (p->topology == PROCESSES && !is_software_device(p->a.host))
		cause = "the peer refused access";
	aim_at(&work, p->b.addr + offset, rkey);
	post(&p->a, &work);
	assert_completion(&p->a, IBV_WC_REM_ACCESS_ERR);
	expect_line("IBV_WC_REM_ACCESS_ERR \\(status 10\\): .*rkey %#x.*(%s).*; ", rkey, cause);
}

static void stale_rkey_is_named(struct pair *p)
{
	struct region region = add_region(&p->b, 0, 64, FULL_ACCESS);

	assert_int_equal(destroy(p->b.host, region.mr), 0);
	fail_remotely(p, 0, region.rkey, "is stale|names no registered region");
}

static void foreign_rkey_is_named(struct pair *p)
{
	struct region region =
		add_region_at(&p->b, add_pd(p->b.host), 0, 64, p->b.addr, FULL_ACCESS);

	fail_remotely(p, 0, region.rkey, "on another PD|belongs to PD");
}

static void remote_overshoot_is_counted(struct pair *p)
{
	fail_remotely(p, p->b.size - 5, p->b.region.rkey, " 11 bytes past ");
}

static void remote_flag_that_is_missing_is_named(struct pair *p)
{
	fail_remotely(p, 0, add_region(&p->b, 0, 64, IBV_ACCESS_LOCAL_WRITE).rkey,
		      "(lacks|without) IBV_ACCESS_REMOTE_WRITE");
}

static void short_receive_has_both_lengths(struct pair *p)
{
	post_receive(&p->b, 0, 100);
	post_op(&p->a, IBV_WR_SEND, 300);
	await_failure(&p->a, false);
	expect_line("^the send .*the receive has 100 bytes; the message needs 300; post a larger");
	await_failure(&p->b, true);
	expect_line(
		"^the receive .*the receive has 100 bytes; the message needs 300; post a larger");
}

static void datagram_needs_40_more(struct pair *p)
{
	struct ibv_sge sge = sge_at(&p->b, 0, 100);
	struct ibv_wc wc;

	post_scatter(&p->b, &sge, 1);
	post_op(&p->a, IBV_WR_SEND, 100);
	assert_completion(&p->a, IBV_WC_SUCCESS);
	if (is_connectx(p->b.host))
		await_failure(&p->b, true);
	else if (!poll_for(p->b.host, p->b.recv_cq, &wc, 1, 2000))
		skip_because("this kernel's rxe drops the datagram with no completion");
	expect_line(
		"on QP %#x .*the receive has 100 bytes; the message needs 140, 40 of them for the "
		"GRH",
		p->b.qpn);
}

static void target_learns_why_its_receives_were_flushed(struct pair *p)
{
	need_software_device(p);
	post_receives(&p->b, 4, 8);
	fail_remotely(p, p->b.size - 5, p->b.region.rkey, " 11 bytes past ");
	assert_receives(&p->b, 4, IBV_WC_WR_FLUSH_ERR);
	expect_line("^the receive .* IBV_WC_WR_FLUSH_ERR .* from QP %#x failed: .* 11 bytes past",
		    p->a.qpn);
}

static void flushes_after_a_failure_get_no_line(struct pair *p)
{
	post_receives(&p->a, 4, 8);
	fail_remotely(p, p->b.size - 5, p->b.region.rkey, " 11 bytes past ");
	assert_receives(&p->a, 4, IBV_WC_WR_FLUSH_ERR);
}

/* Not numbered by the fixture: every wr_id is 0. */
static void post_unnumbered(struct end *end, struct work work, unsigned int flags)
{
	struct ibv_send_wr *bad;

	work.wr.sg_list = work.sge;
	work.wr.send_flags = flags;
	assert_int_equal(ibv_post_send(end->qp, &work.wr, &bad), 0);
}

static void sends_with_one_wr_id_are_told_apart(struct pair *p)
{
	struct region earlier = add_region(&p->a, 0, 64, FULL_ACCESS);
	struct work good = work_for(&p->a, IBV_WR_SEND, 8);
	struct work bad = work_for(&p->a, IBV_WR_RDMA_WRITE, 100);

	good.sge[0].lkey = earlier.lkey;
	bad.sge[0].lkey = add_region(&p->a, 0, 64, FULL_ACCESS).lkey;
	post_receive(&p->b, 0, 8);
	post_unnumbered(&p->a, good, 0);
	assert_receive(&p->b, IBV_WC_SUCCESS);
	assert_int_equal(destroy(p->a.host, earlier.mr), 0);
	post_unnumbered(&p->a, bad, IBV_SEND_SIGNALED);
	await_failure(&p->a, false);
	expect_line("^the RDMA write of 100 bytes .* ending 36 bytes past the end of MR");
}

static void request_is_not_guessed_among_several(struct pair *p)
{
	struct work bad = work_for(&p->a, IBV_WR_RDMA_READ, 16);

	aim_at(&bad, p->b.addr + p->b.size, p->b.region.rkey);
	post_unnumbered(&p->a, work_for(&p->a, IBV_WR_RDMA_WRITE, 8), 0);
	post_unnumbered(&p->a, bad, IBV_SEND_SIGNALED);
	await_failure(&p->a, false);
	expect_line("^a request \\(wr_id 0x0\\) on QP %#x completed with IBV_WC_REM_ACCESS_ERR",
		    p->a.qpn);
}

static void send_is_not_blamed_for_a_receive(struct pair *p)
{
	struct ibv_sge sge = { p->b.addr, 8, 0x12345 };
	struct ibv_recv_wr receive = { .sg_list = &sge, .num_sge = 1 }, *bad;

	need_software_device(p);
	post_unnumbered(&p->b, work_for(&p->b, IBV_WR_RDMA_WRITE, 8), 0);
	assert_int_equal(ibv_post_recv(p->b.qp, &receive, &bad), 0);
	post_op(&p->a, IBV_WR_SEND, 8);
	await_failure(&p->b, true);
	expect_line("^a request \\(wr_id 0x0\\) on QP %#x .*lkey 0x12345 names no", p->b.qpn);
}

/* End a gets a QP and a CQ with the extended interfaces. */
static void extended_objects_are_explained_too(struct pair *p)
{
	struct host *host = p->a.host;
	struct ibv_cq_ex *cq =
		own(host, KIND_CQ,
		    ibv_create_cq_ex(host->context, &(struct ibv_cq_init_attr_ex){ .cqe = 8 }));
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = ibv_cq_ex_to_cq(cq),
		.recv_cq = ibv_cq_ex_to_cq(cq),
		.cap = { 2, 1, 1, 1, 0 },
		.qp_type = IBV_QPT_RC,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = host->pd,
		.send_ops_flags = IBV_QP_EX_WITH_RDMA_WRITE,
	};
	uint64_t start = now_us();
	struct ibv_qp_ex *qp;

	p->a.qp = own(host, KIND_QP, ibv_create_qp_ex(host->context, &attr));
	p->a.qpn = p->a.qp->qp_num;
	connect_ends(&p->a, &p->b);
	qp = ibv_qp_to_qp_ex(p->a.qp);
	ibv_wr_start(qp);
	qp->wr_id = 0x99;
	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_rdma_write(qp, p->b.region.rkey, p->b.addr + p->b.size - 1);
	ibv_wr_set_sge(qp, p->a.region.lkey, p->a.addr, 8);
	assert_int_equal(ibv_wr_complete(qp), 0);
	while (ibv_start_poll(cq, &(struct ibv_poll_cq_attr){ 0 }))
		assert_true(keep_waiting(start, PATIENCE_MS));
	ibv_end_poll(cq);
	expect_line("^the RDMA write of 8 bytes \\(wr_id 0x99\\) .* 7 bytes past the end of MR");
}

static const struct test tests[] = {
	TEST(wrong_lid_is_named, RC | PROCESSES, .unconnected = true),
	TEST(wrong_gid_is_named, ONCE, .unconnected = true),
	TEST(wrong_qpn_is_named, ONCE, .unconnected = true),
	TEST(wrong_psn_is_named, RC | CONTEXTS, .unconnected = true),
	TEST(peer_in_init_is_named, RC | CONTEXTS, .unconnected = true),
	TEST(dead_peer_is_named, RC | PROCESSES, .unconnected = true),
	TEST(waiting_send_names_the_peer_and_its_timer, RC | PROCESSES, .unconnected = true),
	TEST(waiting_send_is_noticed_while_the_program_sleeps, ONCE, .channel = true),
	TEST(spent_rnr_retries_are_named, ONCE, .unconnected = true),
	TEST(spent_rnr_retries_have_a_distant_peers_timer, RC | PROCESSES, .unconnected = true),
	TEST(opcode_that_the_transport_lacks_is_named, UC | LOOPBACK),
	TEST(one_poll_explains_each_of_its_qps, RC | PROCESSES, .unconnected = true),
	TEST(stale_lkey_is_named, ONCE),
	TEST(invented_lkey_is_named, ONCE),
	TEST(foreign_lkey_is_named, ONCE),
	TEST(local_overshoot_is_counted, ONCE),
	TEST(local_flag_that_is_missing_is_named, ONCE),
	TEST(stale_rkey_is_named, RC | CONTEXTS),
	TEST(stale_rkey_is_named, RC | PROCESSES),
	TEST(foreign_rkey_is_named, RC | CONTEXTS),
	TEST(foreign_rkey_is_named, RC | PROCESSES),
	TEST(remote_overshoot_is_counted, RC | CONTEXTS),
	TEST(remote_overshoot_is_counted, RC | PROCESSES),
	TEST(remote_flag_that_is_missing_is_named, RC | CONTEXTS),
	TEST(remote_flag_that_is_missing_is_named, RC | PROCESSES),
	TEST(short_receive_has_both_lengths, RC | CONTEXTS),
	TEST(datagram_needs_40_more, UD | CONTEXTS),
	TEST(target_learns_why_its_receives_were_flushed, RC | PROCESSES),
	TEST(flushes_after_a_failure_get_no_line, ONCE),
	TEST(sends_with_one_wr_id_are_told_apart, ONCE),
	TEST(request_is_not_guessed_among_several, RC | PROCESSES),
	TEST(send_is_not_blamed_for_a_receive, ONCE, .one_cq = true),
	TEST(extended_objects_are_explained_too, ONCE, .unconnected = true),
};

int main(int argc, char **argv)
{
	return run_checked(tests, ARRAY_SIZE(tests), argc, argv);
}
