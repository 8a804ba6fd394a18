/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Fuzzes the decoder of verbs commands, in both dialects, on two contexts. */
#include <rdma/mlx4-abi.h>
#include <sys/mman.h>

#include "libibverbs/extended_abi.h"
#include "softhca/driver/rules.h"
#include "softhca/fabric/records.h"
#include "tests/robustness/fuzz/node.h"

#define PAGE 65536 /* as large as any */
#define ARENA_SIZE (8 * PAGE)
#define RECORDS 4096 /* the arena's first bytes; the rest starts as WQEs that nobody has posted */
#define EX IB_USER_VERBS_CMD_FLAG_EXTENDED

enum setting {
	EXTENDED = 1,
	ETHERNET = 2,
	SMALL_CQES = 4,
	SECOND_DEVICE = 8
};

enum action {
	COMMAND,     /* with the length in its header put right */
	RAW_COMMAND, /* less the argument's last bytes */
	READ_EVENT,
	CLOSE_EVENTS,
	POKE,
	WAIT,
	ACTIONS
};

static struct settings settings;
static int contexts[2];
/* A file for XRC domains, then those that commands have given. */
static int fds[16];
static unsigned int fd_count;
static uint32_t last_reply[4];

void fuzz_begin(uint8_t chosen)
{
	const struct settings *common;
	const char *root;

	if (!mappable.iov_base) {
		mappable = (struct iovec){ aligned_alloc(PAGE, ARENA_SIZE), ARENA_SIZE };
		fds[0] = memfd_create("domain", MFD_CLOEXEC);
	}
	memset(mappable.iov_base, 0x80, ARENA_SIZE);
	memset(mappable.iov_base, 0, RECORDS);
	require(!process_prepare(&common, &root));
	isolation_begin(chosen & ETHERNET);
	settings = *common;
	settings.devices = 2;
	settings.extended = chosen & EXTENDED;
	settings.ethernet = chosen & ETHERNET;
	settings.cqe_size = chosen & SMALL_CQES ? 32 : 64;
	contexts[0] = context_open(0, &settings);
	contexts[1] = context_open(!!(chosen & SECOND_DEVICE), &settings);
	require(contexts[0] >= 0 && contexts[1] >= 0);
	fd_count = 1;
}

void fuzz_end(void)
{
	verbena_backend_1.close(contexts[0]);
	while (fd_count > 1)
		verbena_backend_1.close(fds[--fd_count]);
	verbena_backend_1.close(contexts[1]);
	isolation_end();
}

static void keep_descriptor(int fd)
{
	if (fd_count < ARRAY_SIZE(fds))
		fds[fd_count++] = without_blocking(fd);
	else
		verbena_backend_1.close(fd);
}

static int run_command(struct step *step, size_t length, bool mend)
{
	struct ib_uverbs_cmd_hdr *header = (void *)step->bytes;
	struct ib_uverbs_ex_cmd_hdr *extension = (void *)(header + 1);
	bool ex = header->command & EX;
	size_t room = ex ? (header->out_words + extension->provider_out_words) * 8UL :
			   header->out_words * 4UL;
	void *reply = malloc(room);
	const struct rule *rule;
	int err;

	if (mend)
		header->in_words = ex ? length / 8 - 3 - extension->provider_in_words : length / 4;
	/* Either form has the reply's address just after the first header. */
	if (!rule_find(header->command, true, &rule) && (ex || rule->reply_size) &&
	    extension->response)
		extension->response = ptr_to_u64(reply);
	err = write_command(contexts[step->target % 2], step->bytes, length);
	memcpy(last_reply, reply, min(room, sizeof(last_reply)));
	free(reply);
	if (!err && (header->command == IB_USER_VERBS_CMD_GET_CONTEXT ||
		     header->command == IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL))
		keep_descriptor((int)last_reply[0]);
	return err;
}

static void read_event(int fd, size_t room)
{
	void *event = malloc(room);

	verbena_backend_1.read_event(fd, event, room);
	free(event);
}

int fuzz_step(struct step *step)
{
	replace_tokens(step, fds, fd_count);
	switch (step->action % ACTIONS) {
	case COMMAND:
		return run_command(step, step->size, true);
	case RAW_COMMAND:
		return run_command(step, step->size - min(step->argument % 4U, step->size), false);
	case READ_EVENT:
		read_event(fds[step->target % fd_count], step->argument);
		break;
	case CLOSE_EVENTS:
		if (fd_count > 1)
			verbena_backend_1.close(fds[--fd_count]);
		break;
	case POKE:
		memcpy((char *)mappable.iov_base + step->target % 8UL * PAGE + step->argument * 4UL,
		       step->bytes, step->size);
		break;
	default:
		isolation_tick(engine_of(contexts[0]), step->argument * MILLISECOND);
	}
	return 0;
}

/* The seeds. */

static bool allocating; /* they leave the queues to the driver */

/* Gives the reply's first word, which is the handle of what the command made. */
static uint32_t ask(uint32_t code, const void *request, size_t size, const void *queue,
		    size_t queue_size)
{
	uint64_t bytes[48] = { 0 };
	struct ib_uverbs_cmd_hdr *header = (void *)bytes;
	struct ib_uverbs_ex_cmd_hdr *extension = (void *)(header + 1);
	size_t at = sizeof(*header) + (code & EX ? sizeof(*extension) : 0);
	const struct rule *rule;

	require(!rule_find(code, settings.extended, &rule));
	memcpy((char *)bytes + at, request, size);
	at += settings.extended && rule->ends_with_user_handle ? align_up(size, 8) + 8 : size;
	queue_size = allocating ? 0 : queue_size;
	if (queue_size)
		memcpy((char *)bytes + at, queue, queue_size);
	*header = (struct ib_uverbs_cmd_hdr){ code, 0, rule->reply_size ? 80 : 0 };
	if (code & EX)
		*extension = (struct ib_uverbs_ex_cmd_hdr){ 1, queue_size / 8, 16, 0 };
	else if (rule->reply_size)
		extension->response = 1;
	seed_step(COMMAND, 0, 0, bytes, at + queue_size);
	return last_reply[0];
}

#define ASK_FOR_QUEUE(code, queue, type, ...) \
	ask(code, &(struct type){ __VA_ARGS__ }, sizeof(struct type), &(queue), sizeof(queue))
#define ASK_AS(code, type, ...) \
	ask(code, &(struct type){ __VA_ARGS__ }, sizeof(struct type), NULL, 0)
#define ASK(name, type, ...) ASK_AS(IB_USER_VERBS_CMD_##name, ib_uverbs_##type, __VA_ARGS__)

static uint32_t begin_with_pd(uint8_t chosen)
{
	seed_begin(chosen);
	ASK(GET_CONTEXT, get_context, 0);
	return ASK(ALLOC_PD, alloc_pd, 0);
}

static uint32_t create_cq(int channel)
{
	const struct mlx4_ib_create_cq queue = { ARENA_AT(PAGE), ARENA_AT(0) };

	return ASK_FOR_QUEUE(IB_USER_VERBS_CMD_CREATE_CQ, queue, ib_uverbs_create_cq, .cqe = 15,
			     .comp_channel = channel);
}

static void seed_memory(uint8_t chosen)
{
	const struct ib_uverbs_reg_mr region = { .start = ARENA_AT(7 * PAGE),
						 .length = 64,
						 .hca_va = ARENA_AT(7 * PAGE),
						 .pd_handle = begin_with_pd(chosen),
						 .access_flags = 15 };
	uint32_t pd = region.pd_handle;
	uint32_t mr = ask(IB_USER_VERBS_CMD_REG_MR, &region, sizeof(region), NULL, 0);
	uint32_t mw = ASK(ALLOC_MW, alloc_mw, .pd_handle = pd, .mw_type = IBV_MW_TYPE_2);

	ASK(QUERY_DEVICE, query_device, 0);
	ASK_AS(EX | IB_USER_VERBS_EX_CMD_QUERY_DEVICE, ib_uverbs_ex_query_device, 0);
	ASK(QUERY_PORT, query_port, .port_num = 1);
	ASK(REREG_MR, rereg_mr, .mr_handle = mr, .flags = 7, .start = region.start, .length = 32,
	    .hca_va = region.start, .pd_handle = pd, .access_flags = 1);
	ASK(DEALLOC_MW, dealloc_mw, .mw_handle = mw);
	ASK(DEREG_MR, dereg_mr, .mr_handle = mr);
	if (settings.extended) {
		uint32_t shared = ASK_AS(EXTENDED_CMD_ALLOC_SHPD, extended_alloc_shpd,
					 .pd_handle = pd, .share_key = 5);

		ASK_AS(EXTENDED_CMD_SHARE_PD, extended_share_pd, .shpd_handle = shared,
		       .share_key = 5);
		mr = ask(EXTENDED_CMD_REG_MR_RELAXED, &region, sizeof(region), NULL, 0);
		ASK_AS(EXTENDED_CMD_DEREG_MR_RELAXED, ib_uverbs_dereg_mr, .mr_handle = mr);
		ASK_AS(EXTENDED_CMD_FLUSH_RELAXED_MR, extended_flush_relaxed_mr, .pd_handle = pd);
	}
	ASK(DEALLOC_PD, dealloc_pd, .pd_handle = pd);
	seed_end();
}

static void seed_queues(uint8_t chosen)
{
	const struct mlx4_ib_create_cq second = { ARENA_AT(2 * PAGE), ARENA_AT(8) };
	const struct mlx4_ib_resize_cq larger = { ARENA_AT(3 * PAGE) };
	const struct mlx4_ib_create_srq shared = { ARENA_AT(4 * PAGE), ARENA_AT(16) };
	uint32_t pd = begin_with_pd(chosen), cq, srq, xrcd;

	ASK(CREATE_COMP_CHANNEL, create_comp_channel, 0);
	cq = create_cq((int)(TOKEN_FD + 2));
	ASK_FOR_QUEUE(EX | IB_USER_VERBS_EX_CMD_CREATE_CQ, second, ib_uverbs_ex_create_cq, .cqe = 3,
		      .comp_channel = -1);
	ASK_FOR_QUEUE(IB_USER_VERBS_CMD_RESIZE_CQ, larger, ib_uverbs_resize_cq, .cq_handle = cq,
		      .cqe = 31);
	ASK_AS(EX | IB_USER_VERBS_EX_CMD_MODIFY_CQ, ib_uverbs_ex_modify_cq, cq, 1, { 2, 10 });
	srq = ASK_FOR_QUEUE(IB_USER_VERBS_CMD_CREATE_SRQ, shared, ib_uverbs_create_srq,
			    .pd_handle = pd, .max_wr = 7, .max_sge = 1);
	ASK(MODIFY_SRQ, modify_srq, .srq_handle = srq, .attr_mask = IBV_SRQ_LIMIT, .srq_limit = 2);
	ASK(QUERY_SRQ, query_srq, .srq_handle = srq);
	seed_step(READ_EVENT, 1, 16, NULL, 0);
	ASK(DESTROY_SRQ, destroy_srq, .srq_handle = srq);
	xrcd = ASK(OPEN_XRCD, open_xrcd, .fd = TOKEN_FD, .oflags = O_CREAT);
	srq = ASK_FOR_QUEUE(IB_USER_VERBS_CMD_CREATE_XSRQ, shared, ib_uverbs_create_xsrq,
			    .srq_type = IBV_SRQT_XRC, .pd_handle = pd, .max_wr = 7, .max_sge = 1,
			    .xrcd_handle = xrcd, .cq_handle = cq);
	ASK(DESTROY_SRQ, destroy_srq, .srq_handle = srq);
	ASK(CLOSE_XRCD, close_xrcd, .xrcd_handle = xrcd);
	ASK(DESTROY_CQ, destroy_cq, .cq_handle = cq);
	seed_end();
}

/* What each type of QP needs on the way to INIT, RTR and RTS. */
#define PLACE (IBV_QP_PKEY_INDEX | IBV_QP_PORT)
#define PATH (IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN)
#define RESPONDER (IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER)
#define TIMED (IBV_QP_SQ_PSN | IBV_QP_TIMEOUT)
#define REQUESTER (TIMED | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC)
static const struct qp_seed {
	enum ibv_qp_type type;
	int masks[3];
} qp_seeds[] = {
	{ IBV_QPT_RC, { PLACE | IBV_QP_ACCESS_FLAGS, PATH | RESPONDER, REQUESTER } },
	{ IBV_QPT_UC, { PLACE | IBV_QP_ACCESS_FLAGS, PATH, IBV_QP_SQ_PSN } },
	{ IBV_QPT_UD, { PLACE | IBV_QP_QKEY, 0, IBV_QP_SQ_PSN } },
	{ IBV_QPT_XRC_SEND, { PLACE | IBV_QP_ACCESS_FLAGS, PATH, REQUESTER } },
	{ IBV_QPT_XRC_RECV, { PLACE | IBV_QP_ACCESS_FLAGS, PATH | RESPONDER, TIMED } },
};

static void modify_qp(uint32_t qp, uint32_t qpn, enum ibv_qp_state state, int mask)
{
	const struct ib_uverbs_ex_modify_qp request = {
		{
			.dest = { .dlid = 1,
				  .port_num = 1,
				  .is_global = settings.ethernet,
				  .dgid = { [10] = 0xff, 0xff, 127, 0, 0, 1 } },
			.qp_handle = qp,
			.attr_mask = IBV_QP_STATE | mask,
			.dest_qp_num = qpn,
			.qp_access_flags = 14,
			.qp_state = state,
			.path_mtu = IBV_MTU_1024,
			.max_rd_atomic = 1,
			.max_dest_rd_atomic = 1,
			.port_num = 1,
			.timeout = 8,
		},
		0,
		0
	};

	if (state == IBV_QPS_RTS)
		ask(EX | IB_USER_VERBS_EX_CMD_MODIFY_QP, &request, sizeof(request), NULL, 0);
	else
		ask(IB_USER_VERBS_CMD_MODIFY_QP, &request.base, sizeof(request.base), NULL, 0);
}

static void seed_qp(uint8_t chosen, const struct qp_seed *seed)
{
	const struct mlx4_ib_create_qp queue = { ARENA_AT(2 * PAGE), ARENA_AT(8), 6, 6, 0, 0, 0 };
	uint32_t pd = begin_with_pd(chosen), cq = create_cq(-1), qp, qpn;

	if (seed->type == IBV_QPT_XRC_RECV)
		pd = ASK(OPEN_XRCD, open_xrcd, .fd = -1, .oflags = O_CREAT);
#define SHAPE                                                                          \
	.pd_handle = pd, .send_cq_handle = cq, .recv_cq_handle = cq, .max_send_wr = 4, \
	.max_recv_wr = 4, .max_send_sge = 1, .max_recv_sge = 1, .qp_type = seed->type
	if (seed->type == IBV_QPT_UC)
		qp = ASK_FOR_QUEUE(EX | IB_USER_VERBS_EX_CMD_CREATE_QP, queue,
				   ib_uverbs_ex_create_qp, SHAPE);
	else
		qp = ASK_FOR_QUEUE(IB_USER_VERBS_CMD_CREATE_QP, queue, ib_uverbs_create_qp, SHAPE);
	qpn = last_reply[1];
	if (seed->type == IBV_QPT_XRC_RECV)
		ASK(OPEN_QP, open_qp, .pd_handle = pd, .qpn = qpn, .qp_type = seed->type);
	for (int i = 0; i < 3; i++)
		modify_qp(qp, qpn, IBV_QPS_INIT + i, seed->masks[i]);
	if (seed->type == IBV_QPT_UD) {
		ASK(ATTACH_MCAST, attach_mcast, .gid = { 0xff }, .qp_handle = qp, .mlid = 0xc001);
		ASK(DETACH_MCAST, detach_mcast, .gid = { 0xff }, .qp_handle = qp, .mlid = 0xc001);
	}
	/* Two receives, and a send of no bytes. */
	seed_step(POKE, 0, 2, (uint8_t[]){ 0, 0, 0, 2 }, 4);
	seed_step(POKE, 2, 0, (uint8_t[]){ [3] = 0x0a, [7] = 1, [11] = 0x0c }, 12);
	seed_step(WAIT, 0, 1, NULL, 0);
	ASK(QUERY_QP, query_qp, .qp_handle = qp);
	modify_qp(qp, qpn, IBV_QPS_ERR, 0);
	ASK(DESTROY_QP, destroy_qp, .qp_handle = qp);
	seed_end();
}

void fuzz_write_seeds(void)
{
	static const uint8_t choices[] = { 0, EXTENDED, EXTENDED | SMALL_CQES, ETHERNET };

	for (size_t i = 0; i < ARRAY_SIZE(choices); i++) {
		allocating = choices[i] == EXTENDED;
		seed_memory(choices[i]);
		seed_queues(choices[i]);
		for (size_t type = 0; type < ARRAY_SIZE(qp_seeds); type++)
			seed_qp(choices[i], &qp_seeds[type]);
	}
}
