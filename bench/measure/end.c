/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Opening a device, connecting RC QPs, and moving small messages. */
#include <unistd.h>

#include "bench/measure/measure.h"

#define CQ_SIZE 1024
#define PORT 1
#define ACCESS (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE)

struct ibv_context *open_context(void)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	struct ibv_context *context = list && list[0] ? ibv_open_device(list[0]) : NULL;

	require(context, "open a device");
	ibv_free_device_list(list);
	return context;
}

void end_open(struct end *end)
{
	struct ibv_port_attr port;

	*end = (struct end){ .context = open_context() };
	require(!ibv_query_port(end->context, PORT, &port), "query the port");
	end->lid = port.lid;
	end->pd = ibv_alloc_pd(end->context);
	require(end->pd, "allocate a PD");
	end->cq = ibv_create_cq(end->context, CQ_SIZE, NULL, NULL, 0);
	require(end->cq, "create a CQ");
	end->mr = ibv_reg_mr(end->pd, end->buffer, sizeof(end->buffer), ACCESS);
	require(end->mr, "register memory");
}

struct ibv_qp *qp_create(const struct end *end, uint32_t depth, struct ibv_srq *srq)
{
	struct ibv_qp_init_attr attr = {
		.send_cq = end->cq,
		.recv_cq = end->cq,
		.srq = srq,
		.cap = { depth, depth, 1, 1, MESSAGE_SIZE },
		.qp_type = IBV_QPT_RC,
	};
	struct ibv_qp *qp = ibv_create_qp(end->pd, &attr);

	require(qp, "create a QP");
	return qp;
}

void qp_connect(const struct end *end, struct ibv_qp *qp, uint32_t peer_qpn)
{
	static const int masks[] = {
		[IBV_QPS_INIT] = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
		[IBV_QPS_RTR] = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
				IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
		[IBV_QPS_RTS] = IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
				IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC,
	};
	struct ibv_qp_attr attr = {
		.port_num = PORT,
		.qp_access_flags = ACCESS,
		.ah_attr = { .dlid = end->lid, .port_num = PORT },
		.path_mtu = IBV_MTU_4096,
		.dest_qp_num = peer_qpn,
		.min_rnr_timer = 1,
		.timeout = 14,
		.retry_cnt = 7,
		.rnr_retry = 7,
	};

	for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++)
		require(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | masks[attr.qp_state]),
			"connect a QP");
}

static uint32_t swap_numbers(int socket, uint32_t number)
{
	require(write(socket, &number, sizeof(number)) == sizeof(number) &&
			read(socket, &number, sizeof(number)) == sizeof(number),
		"reach the other process");
	return number;
}

struct ibv_qp *qp_meet(const struct end *end, int socket, uint32_t depth)
{
	struct ibv_qp *qp = qp_create(end, depth, NULL);

	qp_connect(end, qp, swap_numbers(socket, qp->qp_num));
	/* Now both are ready. */
	swap_numbers(socket, 0);
	return qp;
}

void post_receive(struct end *end, struct ibv_qp *qp)
{
	struct ibv_sge sge = buffer_of(end);
	struct ibv_recv_wr wr = { .sg_list = &sge, .num_sge = 1 }, *bad;

	require(!ibv_post_recv(qp, &wr, &bad), "post a receive");
}

void post_send(struct end *end, struct ibv_qp *qp)
{
	struct ibv_sge sge = buffer_of(end);
	struct ibv_send_wr *bad, wr = { .sg_list = &sge,
					.num_sge = 1,
					.opcode = IBV_WR_SEND,
					.send_flags = IBV_SEND_SIGNALED | IBV_SEND_INLINE };

	require(!ibv_post_send(qp, &wr, &bad), "post a send");
}

void await_completions(const struct end *end, int count)
{
	while (count) {
		struct ibv_wc wc;
		int polled = ibv_poll_cq(end->cq, 1, &wc);

		require(!polled || (polled == 1 && !wc.status), "complete a request");
		count -= polled;
	}
}
