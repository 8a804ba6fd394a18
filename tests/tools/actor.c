/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * actor NAME: a process of that name with one RC QP, for onlookers to see. It prints its QPN, then
 * obeys lines of "COMMAND NUMBER" and answers each with an empty line.
 */
#include <err.h>
#include <infiniband/verbena.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "util/base.h"

#define DEPTH 256

static char buffer[1000];
static struct ibv_qp *qp;
static struct ibv_sge sge;

static void require(bool done, const char *step)
{
	if (!done)
		errx(1, "cannot %s: %s", step, verbena_why());
}

static void create(void)
{
	struct ibv_qp_init_attr init = { .qp_type = IBV_QPT_RC,
					 .cap = { DEPTH, DEPTH, 1, 1, 0 },
					 .sq_sig_all = 1 };
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT, .port_num = 1 };
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context = devices && *devices ? ibv_open_device(*devices) : NULL;
	struct ibv_pd *pd = context ? ibv_alloc_pd(context) : NULL;
	static struct ibv_mr *mr;

	require(pd, "open the device");
	ibv_free_device_list(devices);
	mr = ibv_reg_mr(pd, buffer, sizeof(buffer), IBV_ACCESS_LOCAL_WRITE);
	init.send_cq = init.recv_cq = ibv_create_cq(context, 2 * DEPTH, NULL, NULL, 0);
	qp = mr && init.send_cq ? ibv_create_qp(pd, &init) : NULL;
	require(qp && !ibv_modify_qp(qp, &attr,
				     IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
					     IBV_QP_ACCESS_FLAGS),
		"make the QP");
	sge = (struct ibv_sge){ ptr_to_u64(buffer), sizeof(buffer), mr->lkey };
}

/* It retries for ever, so that no test depends on time. */
static void connect_to(unsigned long qpn)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_RTR,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = qpn,
		.ah_attr = { .dlid = 1, .port_num = 1 },
		.min_rnr_timer = 14,
		.rnr_retry = 7,
	};
	int to_rtr = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
		     IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	int to_rts = IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
		     IBV_QP_MAX_QP_RD_ATOMIC;

	require(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | to_rtr), "reach RTR");
	attr.qp_state = IBV_QPS_RTS;
	require(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | to_rts), "reach RTS");
}

static void take_step(const char *command)
{
	struct ibv_send_wr send = { .sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_SEND },
			   *bad_send;
	struct ibv_recv_wr receive = { .sg_list = &sge, .num_sge = 1 }, *bad_receive;
	struct ibv_wc wc;

	if (!strcmp(command, "receive")) {
		require(!ibv_post_recv(qp, &receive, &bad_receive), command);
	} else if (!strcmp(command, "poll")) {
		while (!ibv_poll_cq(qp->send_cq, 1, &wc))
			;
	} else {
		/* The other command, "trespass", is a write without a key. */
		if (strcmp(command, "send") != 0)
			send.opcode = IBV_WR_RDMA_WRITE;
		require(!ibv_post_send(qp, &send, &bad_send), command);
	}
}

int main(int argc, char **argv)
{
	char line[64], *space;

	if (argc != 2 || prctl(PR_SET_NAME, argv[1]) || setvbuf(stdout, NULL, _IOLBF, 0))
		return 2;
	create();
	printf("%u\n", qp->qp_num);
	while (fgets(line, sizeof(line), stdin) && (space = strchr(line, ' '))) {
		unsigned long number = strtoul(space, NULL, 10);

		*space = '\0';
		if (!strcmp(line, "connect"))
			connect_to(number);
		else
			while (number--)
				take_step(line);
		putchar('\n');
	}
	return 0;
}
