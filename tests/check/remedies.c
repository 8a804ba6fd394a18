/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Makes the software device give each reason that has a remedy, which is found by its words. */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "layers/check/remedy.h"
#include "tests/check/lines.h"

#define DROPPED "^QP %#x has completed no receive, and has dropped a message from QP %#x: "
#define NO_LID 999
#define MULTICAST_LID 0xc001

/* By row, and shared with the tests' processes. */
static bool *given;

/* A regular expression for the end of a line that has the row's words and remedy. */
static const char *ending(const char *words)
{
	static char pattern[256];
	const struct remedy *row = remedies;
	size_t length;

	while (row->words && strcmp(row->words, words) != 0)
		row++;
	if (!row->words)
		fail_because("no remedy has the words \"%s\"", words);
	given[row - remedies] = true;
	/* A test that is slow to poll also hears from the watcher. */
	allow_lines(".");
	length = snprintf(pattern, sizeof(pattern), "%s.*; %s$", words, row->text);
	for (size_t i = 0; i < length; i++)
		if (strchr("()", pattern[i]))
			pattern[i] = '.';
	return pattern;
}

static void expect_remedy(const char *words)
{
	expect_line("%s", ending(words));
}

static void fail_work(struct pair *p, struct work work, const char *words)
{
	post(&p->a, &work);
	await_failure(&p->a, false);
	expect_line(" completed with .*%s", ending(words));
}

static void fail_send(struct pair *p, const char *words)
{
	fail_work(p, work_for(&p->a, IBV_WR_SEND, 8), words);
}

/* With whatever the test has changed. A peer that is only slow does not use up the one try. */
static void connect_for_one_try(struct pair *p, enum ibv_qp_state peer_state)
{
	p->a.attr.timeout = 8;
	p->a.attr.retry_cnt = 0;
	bring_to(&p->a, IBV_QPS_RTS);
	bring_to(&p->b, peer_state);
}

static void go_unanswered(struct pair *p, const char *words)
{
	connect_for_one_try(p, IBV_QPS_RTS);
	fail_send(p, words);
}

static void endless_wait_for_a_receive(struct pair *p)
{
	post_op(&p->a, IBV_WR_SEND, 8);
	expect_remedy("rnr_retry is 7");
}

static void limited_wait_for_a_receive(struct pair *p)
{
	p->a.attr.rnr_retry = 1;
	go_unanswered(p, "rnr_retry");
}

static void message_without_a_receive(struct pair *p)
{
	post_op(&p->a, IBV_WR_SEND, 8);
	expect_line(DROPPED "it had %s", p->b.qpn, p->a.qpn, ending("no receive posted"));
}

static void wrong_qkey(struct pair *p)
{
	struct work work = work_for(&p->a, IBV_WR_SEND, 8);

	post_receive(&p->b, 0, 8);
	work.wr.wr.ud.remote_qkey = 0x55;
	post(&p->a, &work);
	expect_line(DROPPED "its Q_Key is %#x, not 0x55%s", p->b.qpn, p->a.qpn, p->b.attr.qkey,
		    ending("Q_Key") + strlen("Q_Key"));
}

/* One wait for the watcher serves both. */
static void datagrams_for_nobody(struct pair *p)
{
	struct ibv_ah_attr group = { .dlid = MULTICAST_LID, .port_num = PORT };
	struct work work = work_for(&p->a, IBV_WR_SEND, 8);

	work.wr.wr.ud.remote_qpn = 0x7777;
	post(&p->a, &work);
	work = work_for(&p->b, IBV_WR_SEND, 8);
	work.wr.wr.ud.ah = add_ah(p->b.host, &group);
	work.wr.wr.ud.remote_qpn = 0xffffff;
	post(&p->b, &work);
	expect_remedy("no living process");
	expect_remedy("needs a GRH");
}

static void datagram_over_the_mtu(struct pair *p)
{
	fail_work(p, work_for(&p->a, IBV_WR_SEND, 5000), "the message has");
}

static void wrong_psn(struct pair *p)
{
	p->a.attr.sq_psn ^= 0x100;
	go_unanswered(p, "PSN");
}

static void empty_pkey(struct pair *p)
{
	p->b.attr.pkey_index = 1;
	go_unanswered(p, "pkey_index");
}

static void peer_connected_to_another_qp(struct pair *p)
{
	p->b.attr.dest_qp_num = 0x7777;
	go_unanswered(p, "connected to QP");
}

static void peer_connected_to_another_port(struct pair *p)
{
	p->b.attr.ah_attr.dlid = NO_LID;
	go_unanswered(p, "connected to");
}

static void wrong_lid(struct pair *p)
{
	p->a.attr.ah_attr.dlid = NO_LID;
	go_unanswered(p, "LID");
}

static void wrong_gid(struct pair *p)
{
	p->a.attr.ah_attr.is_global = 1;
	memset(&p->a.attr.ah_attr.grh.dgid, 0x20, sizeof(union ibv_gid));
	go_unanswered(p, "GID");
}

static void peer_not_ready(struct pair *p)
{
	connect_for_one_try(p, IBV_QPS_INIT);
	fail_send(p, " state");
}

static void peer_in_error(struct pair *p)
{
	connect_for_one_try(p, IBV_QPS_RTS);
	bring_to(&p->b, IBV_QPS_ERR);
	fail_send(p, "in the error state");
}

/* End a gets a peer that the fixture does not know of. */
static struct end connect_to_stranger(struct pair *p, enum ibv_qp_type type)
{
	struct ibv_qp_init_attr attr = { .send_cq = p->b.send_cq,
					 .recv_cq = p->b.recv_cq,
					 .cap = { 1, 1, 1, 1, 0 },
					 .qp_type = type };
	struct end peer = p->b;

	peer.type = type;
	peer.qp = own(peer.host, KIND_QP, ibv_create_qp(peer.host->pd, &attr));
	p->a.attr.dest_qp_num = peer.qpn = peer.qp->qp_num;
	bring_to(&peer, IBV_QPS_RTS);
	connect_for_one_try(p, IBV_QPS_INIT);
	return peer;
}

static void peer_of_another_type(struct pair *p)
{
	connect_to_stranger(p, IBV_QPT_UC);
	fail_send(p, "another transport");
}

static void peer_destroyed(struct pair *p)
{
	struct end peer = connect_to_stranger(p, IBV_QPT_RC);

	post_receive(&peer, 0, 0);
	post_op(&p->a, IBV_WR_SEND, 0);
	assert_completion(&p->a, IBV_WC_SUCCESS);
	assert_int_equal(destroy(peer.host, peer.qp), 0);
	fail_send(p, "no such QP");
}

static void send_to_a_stopped_process(struct pair *p)
{
	connect_for_one_try(p, IBV_QPS_RTS);
	transfer(&p->a, IBV_WR_SEND, 8);
	stop_host(p->b.host);
	post_op(&p->a, IBV_WR_SEND, 8);
}

static void peer_stopped(struct pair *p)
{
	send_to_a_stopped_process(p);
	expect_remedy("stopped");
	kill_host(p->b.host);
}

static void peer_killed(struct pair *p)
{
	send_to_a_stopped_process(p);
	/* A command returns only after the device has acted on the posts before it. */
	query_qp(&p->a);
	kill_host(p->b.host);
	await_failure(&p->a, false);
	expect_remedy("process has ended");
}

/* This program again: prints the number of a QP in INIT, and keeps it until its reader goes. */
static int offer_a_qp(void)
{
	struct ibv_context *context = ibv_open_device(*ibv_get_device_list(NULL));
	struct ibv_cq *cq = ibv_create_cq(context, 2, NULL, NULL, 0);
	struct ibv_qp_init_attr attr = {
		.send_cq = cq, .recv_cq = cq, .cap = { 1, 1, 1, 1, 0 }, .qp_type = IBV_QPT_RC
	};
	struct ibv_qp *qp = ibv_create_qp(ibv_alloc_pd(context), &attr);

	if (ibv_modify_qp(qp, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_INIT, .port_num = PORT },
			  required_mask(IBV_QPT_RC, IBV_QPS_INIT)) ||
	    write(STDOUT_FILENO, &qp->qp_num, sizeof(qp->qp_num)) < 0)
		return EXIT_FAILURE;
	poll(&(struct pollfd){ .fd = STDOUT_FILENO }, 1, -1);
	_exit(EXIT_SUCCESS);
}

static void peer_on_another_link(struct pair *p)
{
	/* NOLINTNEXTLINE(cert-env33-c) */
	FILE *peer = popen("VERBENA_LINK=roce OFFER_A_QP=1 exec /proc/$PPID/exe", "re");

	assert_non_null(peer);
	assert_int_equal(fread(&p->a.attr.dest_qp_num, sizeof(uint32_t), 1, peer), 1);
	go_unanswered(p, "VERBENA_LINK");
	assert_int_equal(pclose(peer), 0);
}

static void unequal_mtus(struct pair *p)
{
	p->a.attr.path_mtu = IBV_MTU_256;
	p->b.attr.path_mtu = IBV_MTU_1024;
	connect_pair(p);
	fail_work(p, work_for(&p->a, IBV_WR_RDMA_WRITE, 2000), "path_mtu");
}

static void no_room_for_reads(struct pair *p)
{
	p->b.attr.max_dest_rd_atomic = 0;
	connect_pair(p);
	fail_work(p, work_for(&p->a, IBV_WR_RDMA_READ, 8), "max_dest_rd_atomic");
}

static void qp_without_remote_access(struct pair *p)
{
	p->b.attr.qp_access_flags = 0;
	connect_pair(p);
	fail_work(p, work_for(&p->a, IBV_WR_RDMA_WRITE, 8), "qp_access_flags");
}

static void short_receive(struct pair *p)
{
	post_receive(&p->b, 0, 4);
	fail_send(p, "the message needs");
}

static void fail_at(struct pair *p, enum ibv_wr_opcode opcode, uint64_t addr, uint32_t rkey,
		    const char *words)
{
	struct work work = work_for(&p->a, opcode, 8);

	aim_at(&work, addr, rkey);
	fail_work(p, work, words);
}

static void misaligned_atomic(struct pair *p)
{
	fail_at(p, IBV_WR_ATOMIC_FETCH_AND_ADD, p->b.addr + 1, p->b.region.rkey, "an atomic");
}

static void region_without_the_flag(struct pair *p)
{
	fail_at(p, IBV_WR_RDMA_WRITE, p->b.addr, add_region(&p->b, 0, 8, 0).rkey,
		"registered without");
}

static void write_past_the_end(struct pair *p)
{
	fail_at(p, IBV_WR_RDMA_WRITE, p->b.addr + p->b.size, p->b.region.rkey, "its region's");
}

static void region_of_another_pd(struct pair *p)
{
	struct region region =
		add_region_at(&p->b, add_pd(p->b.host), 0, 8, p->b.addr, FULL_ACCESS);

	fail_at(p, IBV_WR_RDMA_WRITE, p->b.addr, region.rkey, "belongs to PD");
}

/* The sender is told whose lkey it is. */
static void receive_with_an_invented_key(struct pair *p)
{
	post_scatter(&p->b, &(struct ibv_sge){ p->b.addr, 8, 0x12345 }, 1);
	post_op(&p->a, IBV_WR_SEND, 8);
	await_failure(&p->a, false);
	expect_line("the peer's receive is at fault, and .*%s", ending("names no"));
}

static void unmapped_region(struct pair *p)
{
	void *page = mmap(NULL, 8, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct ibv_mr *mr =
		own(p->b.host, KIND_MR, ibv_reg_mr(p->b.host->pd, page, 8, FULL_ACCESS));

	assert_return_code(mprotect(page, 8, PROT_NONE), errno);
	fail_at(p, IBV_WR_RDMA_WRITE, ptr_to_u64(page), mr->rkey, "no longer mapped");
}

static void unbound_window(struct pair *p)
{
	struct ibv_mw *mw = own(p->b.host, KIND_MW, ibv_alloc_mw(p->b.host->pd, IBV_MW_TYPE_1));

	fail_at(p, IBV_WR_RDMA_WRITE, p->b.addr, mw->rkey, "names a memory window");
}

static struct ibv_mw *bind_for_reads(struct end *end, uint64_t length)
{
	struct region region = add_region(end, 0, 8, FULL_ACCESS | IBV_ACCESS_MW_BIND);
	struct ibv_mw *mw = own(end->host, KIND_MW, ibv_alloc_mw(end->host->pd, IBV_MW_TYPE_1));
	struct ibv_mw_bind bind = {
		.bind_info = { region.mr, end->addr, length, IBV_ACCESS_REMOTE_READ },
	};

	assert_int_equal(ibv_bind_mw(end->qp, mw, &bind), 0);
	return mw;
}

static void window_without_the_flag(struct pair *p)
{
	uint32_t rkey = bind_for_reads(&p->b, 8)->rkey;

	/* It follows the bind. */
	post_op(&p->b, IBV_WR_RDMA_WRITE, 0);
	assert_completion(&p->b, IBV_WC_SUCCESS);
	fail_at(p, IBV_WR_RDMA_WRITE, p->b.addr, rkey, "bound without");
}

static void window_past_its_region(struct pair *p)
{
	bind_for_reads(&p->a, 9);
	await_failure(&p->a, false);
	expect_line("^the window bind \\(wr_id .*%s", ending("not all within"));
}

static void invalidation_of_a_region(struct pair *p)
{
	struct work work = work_for(&p->a, IBV_WR_LOCAL_INV, 0);

	work.wr.invalidate_rkey = p->a.region.rkey;
	fail_work(p, work, "to invalidate");
}

static void wrong_srq_number(struct pair *p)
{
	struct work work = work_for(&p->a, IBV_WR_SEND, 8);

	work.wr.qp_type.xrc.remote_srqn = 0x7777;
	fail_work(p, work, "remote_srqn");
}

/* The flush of a receive, on its other CQ, is the first that the program sees of it. */
static void overrun(struct pair *p)
{
	post_receive(&p->a, 0, 8);
	for (int i = 0; i < 16; i++)
		post_op(&p->a, IBV_WR_RDMA_WRITE, 8);
	await_failure(&p->a, true);
	expect_line("^the receive .*%s", ending("overran"));
}

/* Of a peer in its own process the checker would know the cause by itself. */
#define DISTANT(function) TEST(function, RC | PROCESSES)
#define UNCONNECTED(function) TEST(function, RC | PROCESSES, .unconnected = true)

static const struct test tests[] = {
	TEST(endless_wait_for_a_receive, ONCE),
	UNCONNECTED(limited_wait_for_a_receive),
	TEST(message_without_a_receive, UC | CONTEXTS),
	TEST(wrong_qkey, UD | PROCESSES),
	TEST(datagrams_for_nobody, UD | LOOPBACK),
	TEST(datagram_over_the_mtu, UD | LOOPBACK),
	UNCONNECTED(wrong_psn),
	UNCONNECTED(empty_pkey),
	UNCONNECTED(peer_connected_to_another_qp),
	UNCONNECTED(peer_connected_to_another_port),
	UNCONNECTED(wrong_lid),
	UNCONNECTED(wrong_gid),
	UNCONNECTED(peer_not_ready),
	UNCONNECTED(peer_in_error),
	TEST(peer_of_another_type, ONCE, .unconnected = true),
	TEST(peer_destroyed, ONCE, .unconnected = true),
	UNCONNECTED(peer_stopped),
	UNCONNECTED(peer_killed),
	TEST(peer_on_another_link, ONCE, .unconnected = true),
	UNCONNECTED(unequal_mtus),
	UNCONNECTED(no_room_for_reads),
	UNCONNECTED(qp_without_remote_access),
	DISTANT(short_receive),
	DISTANT(misaligned_atomic),
	DISTANT(region_without_the_flag),
	DISTANT(write_past_the_end),
	DISTANT(region_of_another_pd),
	DISTANT(receive_with_an_invented_key),
	TEST(unmapped_region, ONCE),
	TEST(unbound_window, ONCE),
	TEST(window_without_the_flag, ONCE),
	TEST(window_past_its_region, ONCE),
	TEST(invalidation_of_a_region, ONCE),
	TEST(wrong_srq_number, XRC | LOOPBACK),
	TEST(overrun, ONCE, .cqe = 7),
};

int main(int argc, char **argv)
{
	size_t rows = 0;
	int status;

	if (getenv("OFFER_A_QP"))
		return offer_a_qp();
	while (remedies[rows].words)
		rows++;
	given = mmap(NULL, rows, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	status = run_checked(tests, ARRAY_SIZE(tests), argc, argv);
	for (size_t i = 0; argc == 1 && i < rows; i++) {
		if (!given[i]) {
			printf("# no test gives rise to the remedy for \"%s\"\n",
			       remedies[i].words);
			status = EXIT_FAILURE;
		}
	}
	return status;
}
