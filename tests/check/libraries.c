/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What a library does for itself draws no line: its own objects, and its searches for limits. */
#include <arpa/inet.h>
#include <rdma/rdma_cma.h>
#include <rdma/rsocket.h>
#include <stdlib.h>

#include "tests/check/lines.h"

#define TOO_MUCH_INLINE 100000

static struct sockaddr_in loopback(void)
{
	return (struct sockaddr_in){ .sin_family = AF_INET,
				     .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
}

/* Gives -1, or a socket that is bound to *@address. */
static int bound_socket(int type, struct sockaddr_in *address)
{
	int fd = rsocket(AF_INET, type, 0), inline_size = TOO_MUCH_INLINE, maps = 1;
	socklen_t length = sizeof(*address);

	*address = loopback();
	if (rsetsockopt(fd, SOL_RDMA, RDMA_INLINE, &inline_size, sizeof(inline_size)) ||
	    (type == SOCK_STREAM &&
	     rsetsockopt(fd, SOL_RDMA, RDMA_IOMAPSIZE, &maps, sizeof(maps))) ||
	    rbind(fd, (struct sockaddr *)address, length) ||
	    rgetsockname(fd, (struct sockaddr *)address, &length))
		return -1;
	return fd;
}

static int leave_streams_open(struct pair *p)
{
	static char mapped[64];
	struct sockaddr_in address, unused;
	int listener = bound_socket(SOCK_STREAM, &address);
	int client = bound_socket(SOCK_STREAM, &unused);

	return rlisten(listener, 1) ||
	       rconnect(client, (struct sockaddr *)&address, sizeof(address)) ||
	       raccept(listener, NULL, NULL) < 0 ||
	       riomap(client, mapped, sizeof(mapped), PROT_WRITE, 0, -1) == -1;
}

/* The first messages go by UDP, and tell each side of the other's QP. */
static int leave_datagram_sockets_open(struct pair *p)
{
	struct sockaddr_in addresses[2];
	int fds[] = { bound_socket(SOCK_DGRAM, &addresses[0]),
		      bound_socket(SOCK_DGRAM, &addresses[1]) };
	char byte = 0;

	for (int turn = 0; turn < 4; turn++) {
		int to = turn % 2;

		if (rsendto(fds[!to], &byte, 1, 0, (struct sockaddr *)&addresses[to],
			    sizeof(addresses[to])) != 1 ||
		    rrecv(fds[to], &byte, 1, 0) != 1)
			return 1;
	}
	return 0;
}

static void open_rsockets_are_no_mistake(struct pair *p)
{
	assert_child_succeeds(p, leave_streams_open, exit);
	assert_child_succeeds(p, leave_datagram_sockets_open, exit);
}

static struct rdma_cm_id *bound_id(void)
{
	struct sockaddr_in address = loopback();
	struct rdma_cm_id *id;

	if (rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP))
		return NULL;
	return rdma_resolve_addr(id, NULL, (struct sockaddr *)&address, PATIENCE_MS) ? NULL : id;
}

/* Reachable, so that a leak checker lets them be. */
static void *volatile left[2];

/* The first call writes its CQs into the attributes, and so the second shares them. */
static int reuse_attributes(struct pair *p)
{
	struct ibv_qp_init_attr attr = { .cap = { 1, 1, 1, 1, 0 }, .qp_type = IBV_QPT_RC };
	struct rdma_cm_id *first = bound_id(), *second = bound_id();

	if (rdma_create_qp(first, NULL, &attr))
		return 1;
	attr.cap = (struct ibv_qp_cap){ 1, 1, 1, 1, 0 };
	if (rdma_create_qp(second, NULL, &attr))
		return 1;
	left[0] = attr.send_cq;
	left[1] = attr.recv_cq;
	rdma_destroy_ep(first);
	rdma_destroy_ep(second);
	return 0;
}

static int deregister_after_the_last_id(struct pair *p)
{
	static char bytes[8];
	struct rdma_cm_id *id = bound_id();
	struct ibv_mr *mr = ibv_reg_mr(id->pd, bytes, sizeof(bytes), 0);

	return rdma_destroy_id(id) || ibv_dereg_mr(mr);
}

static void default_cqs_and_pd_may_outlive_their_id(struct pair *p)
{
	assert_child_succeeds(p, reuse_attributes, exit);
	assert_child_succeeds(p, deregister_after_the_last_id, exit);
}

static int leave_an_id_and_its_qp(struct pair *p)
{
	struct ibv_qp_init_attr attr = { .cap = { 1, 1, 1, 1, 0 }, .qp_type = IBV_QPT_RC };

	left[0] = bound_id();
	return rdma_create_qp(left[0], NULL, &attr);
}

static void only_what_the_program_made_is_still_alive(struct pair *p)
{
	assert_child_succeeds(p, leave_an_id_and_its_qp, exit);
	expect_line("^still alive at exit on %s: QP 0x[0-9a-f]+; destroy", p->a.host->name);
	expect_line("^still alive at exit: CM id 0x[0-9a-f]+; destroy");
}

static struct ibv_cq *add_cq_of_one(struct host *host)
{
	return own(host, KIND_CQ, ibv_create_cq(host->context, 1, NULL, NULL, 0));
}

static bool can_have_inline(struct pair *p, struct ibv_cq *cq, uint32_t bytes)
{
	struct ibv_qp_init_attr attr = {
		.send_cq = cq, .recv_cq = cq, .cap = { 1, 1, 1, 1, bytes }, .qp_type = IBV_QPT_RC
	};
	struct ibv_qp *qp = ibv_create_qp(p->a.host->pd, &attr);

	return qp && !ibv_destroy_qp(qp);
}

static void search_for_the_inline_limit_is_no_failure(struct pair *p)
{
	struct ibv_cq *searched = add_cq_of_one(p->a.host), *other = add_cq_of_one(p->a.host);
	uint32_t good = 1, bad;

	while (can_have_inline(p, searched, 2 * good))
		good *= 2;
	for (bad = 2 * good; bad - good > 1;) {
		uint32_t middle = (good + bad) / 2;

		*(can_have_inline(p, searched, middle) ? &good : &bad) = middle;
	}
	expect_no_line();
	/* A QP or two that were destroyed unused are no search. */
	assert_true(can_have_inline(p, other, 16) && can_have_inline(p, other, 32));
	assert_false(can_have_inline(p, other, bad));
	expect_line("cap.max_inline_data is %u, and this device allows %u;", bad, good);
}

static const struct test tests[] = {
	TEST(open_rsockets_are_no_mistake, ONCE),
	TEST(default_cqs_and_pd_may_outlive_their_id, ONCE),
	TEST(only_what_the_program_made_is_still_alive, ONCE),
	TEST(search_for_the_inline_limit_is_no_failure, ONCE),
};

int main(int argc, char **argv)
{
	return run_checked(tests, ARRAY_SIZE(tests), argc, argv);
}
