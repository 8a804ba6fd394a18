/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Each published number of objects can be reached, and the next is refused until one goes. */
#include <fcntl.h>
#include <stdlib.h>

#include "softhca/fabric/layout.h"
#include "tests/driver/raw.h"
#include "tests/softhca/support.h"

/* Every queue lies here and is never used, so that a device's worth of them takes no memory. */
static _Alignas(64 * KIB) char ring[8 * KIB];

struct filling {
	uint32_t create, destroy;
	const void *request;
	size_t size;
	size_t destroy_handle_at; /* in words */
};

static int create(struct host *host, const struct filling *filling, uint32_t *handle)
{
	uint32_t reply[16] = { 0 };
	int error = write_raw(host->context, filling->create, filling->request, filling->size,
			      reply, sizeof(reply));

	*handle = reply[0];
	return error;
}

static void destroy_raw(struct host *host, const struct filling *filling, uint32_t handle)
{
	uint32_t request[4] = { 0 };
	uint64_t reply;

	request[filling->destroy_handle_at] = handle;
	assert_int_equal(write_raw(host->context, filling->destroy, request, sizeof(request),
				   filling->destroy_handle_at ? &reply : NULL, sizeof(reply)),
			 0);
}

static void fill(struct pair *p, const struct filling *filling, int room, const char *words)
{
	uint32_t *handles = calloc(room, sizeof(*handles)), unused;
	struct host *host = p->a.host;

	assert_non_null(handles);
	for (int i = 0; i < room; i++)
		if (create(host, filling, &handles[i]))
			fail_because("object %d of %d was refused: %s", i + 1, room, verbena_why());
	assert_refused(host, create(host, filling, &unused), ENOMEM, DEVICE, words);
	transfer(&p->a, IBV_WR_SEND, 64);
	destroy_raw(host, filling, handles[room / 2]);
	assert_int_equal(create(host, filling, &handles[room / 2]), 0);
	for (int i = 0; i < room; i++)
		destroy_raw(host, filling, handles[i]);
	free(handles);
}

#define FILLING(create, destroy, request, handle_at)                                       \
	(&(const struct filling){ IB_USER_VERBS_CMD_##create, IB_USER_VERBS_CMD_##destroy, \
				  &(request), sizeof(request), handle_at })

static void pds_reach_their_limit(struct pair *p)
{
	uint64_t request = 0;

	fill(p, FILLING(ALLOC_PD, DEALLOC_PD, request, 0), p->a.host->device.max_pd - 1,
	     "has 131008 PDs");
}

static void windows_and_regions_share_a_limit(struct pair *p)
{
	struct host *host = p->a.host;
	struct ib_uverbs_alloc_mw request = { .pd_handle = host->pd->handle, .mw_type = 1 };

	assert_int_equal(host->device.max_mw, host->device.max_mr);
	fill(p, FILLING(ALLOC_MW, DEALLOC_MW, request, 0), host->device.max_mw - 2,
	     "has 524224 memory regions");
}

static void cqs_reach_their_limit(struct pair *p)
{
	struct {
		uint64_t response, user_handle;
		uint32_t cqe, vector, channel, reserved;
		struct mlx4_ib_create_cq driver;
	} request = { .cqe = 1, .channel = -1U, .driver = { ptr_to_u64(ring), ptr_to_u64(ring) } };

	fill(p, FILLING(CREATE_CQ, DESTROY_CQ, request, 2), p->a.host->device.max_cq - 4,
	     "has 65408 CQs");
}

static void srqs_reach_their_limit(struct pair *p)
{
	struct {
		uint64_t response, user_handle;
		uint32_t pd, max_wr, max_sge, limit;
		struct mlx4_ib_create_srq driver;
	} request = { .pd = p->a.host->pd->handle,
		      .driver = { ptr_to_u64(ring), ptr_to_u64(ring) } };

	fill(p, FILLING(CREATE_SRQ, DESTROY_SRQ, request, 2), p->a.host->device.max_srq,
	     "has 65472 SRQs");
}

static void qps_reach_their_limit(struct pair *p)
{
	const struct ib_uverbs_create_qp core = { .pd_handle = p->a.host->pd->handle,
						  .send_cq_handle = p->a.send_cq->handle,
						  .qp_type = IBV_QPT_XRC_SEND };
	const struct mlx4_ib_create_qp driver = { .buf_addr = ptr_to_u64(ring),
						  .log_sq_stride = 6 };
	char request[sizeof(core) + sizeof(driver)];

	memcpy(mempcpy(request, &core, sizeof(core)), &driver, sizeof(driver));
	fill(p, FILLING(CREATE_QP, DESTROY_QP, request, 2), p->a.host->device.max_qp - 2,
	     "has 131008 QPs");
}

static void xrc_domains_reach_their_limit(struct pair *p)
{
	struct ib_uverbs_open_xrcd request = { .fd = -1U, .oflags = O_CREAT };

	fill(p, FILLING(OPEN_XRCD, CLOSE_XRCD, request, 0), 65536, "has 65536");
}

struct joining {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	int attached;
};

/* One QP for each attachment, until one is refused. Then the first makes room for it. */
static int attach_all(void *args)
{
	struct joining *joining = args;
	const struct ib_uverbs_create_qp core = { .pd_handle = joining->pd->handle,
						  .send_cq_handle = joining->cq->handle,
						  .recv_cq_handle = joining->cq->handle,
						  .max_recv_wr = 1,
						  .max_recv_sge = 1,
						  .qp_type = IBV_QPT_UD };
	const struct mlx4_ib_create_qp driver = { .buf_addr = ptr_to_u64(ring),
						  .db_addr = ptr_to_u64(ring),
						  .log_sq_stride = 7 };
	struct ib_uverbs_attach_mcast first = { 0 }, last = { .gid = { 0xff }, .mlid = 0xc001 };
	char request[sizeof(core) + sizeof(driver)];
	struct ib_uverbs_create_qp_resp reply;
	int error;

	memcpy(mempcpy(request, &core, sizeof(core)), &driver, sizeof(driver));
	for (;; joining->attached++) {
		if (ASK(joining->context, IB_USER_VERBS_CMD_CREATE_QP, request, reply))
			return -1;
		last.qp_handle = reply.qp_handle;
		if (!joining->attached)
			first = last;
		error = TELL(joining->context, IB_USER_VERBS_CMD_ATTACH_MCAST, last);
		if (error)
			break;
	}
	if (TELL(joining->context, IB_USER_VERBS_CMD_DETACH_MCAST, first) ||
	    TELL(joining->context, IB_USER_VERBS_CMD_ATTACH_MCAST, last))
		return -1;
	return error;
}

static void attachments_reach_their_limit(struct pair *p)
{
	struct joining joining = { .context = p->b.host->context,
				   .cq = p->b.send_cq,
				   .pd = p->b.host->pd };

	assert_refused(p->b.host, CALL(p->b.host, attach_all, joining), ENOMEM, DEVICE,
		       "65472 multicast attachments");
	assert_int_equal(joining.attached, p->a.host->device.max_total_mcast_qp_attach);
	kill_host(p->b.host);
}

/* Gives what a new process gets from opening the device. */
static int open_in_child(struct ibv_device *device)
{
	pid_t pid = fork();
	int status;

	if (!pid)
		_exit(ibv_open_device(device)		      ? 0 :
		      strstr(verbena_why(), "1024 processes") ? errno :
								EINVAL);
	assert_int_equal(waitpid(pid, &status, 0), pid);
	assert_true(WIFEXITED(status));
	return WEXITSTATUS(status);
}

/* A slot is taken while its byte is locked, so this process stands for a thousand. */
static void process_that_finds_no_slot_is_refused(struct pair *p)
{
	struct flock others = { .l_type = F_WRLCK,
				.l_start = LOCK_BYTE_MEMBER(0),
				.l_len = FABRIC_MEMBERS };
	/* It stays open: closing it would drop this process's own locks on the fabric. */
	int fd = open(state_path(), O_RDWR | O_CLOEXEC);

	assert_return_code(fcntl(fd, F_SETLK, &others), errno);
	assert_int_equal(open_in_child(p->a.host->context->device), EUSERS);
	others.l_type = F_UNLCK;
	others.l_start = LOCK_BYTE_MEMBER(FABRIC_MEMBERS - 1);
	assert_return_code(fcntl(fd, F_SETLK, &others), errno);
	assert_int_equal(open_in_child(p->a.host->context->device), 0);
	transfer(&p->a, IBV_WR_SEND, 64);
}

static const struct test tests[] = {
	TEST(pds_reach_their_limit, ONCE),
	TEST(windows_and_regions_share_a_limit, ONCE),
	TEST(cqs_reach_their_limit, ONCE),
	TEST(srqs_reach_their_limit, ONCE),
	TEST(qps_reach_their_limit, ONCE),
	TEST(xrc_domains_reach_their_limit, ONCE),
	TEST(attachments_reach_their_limit, RC | PROCESSES),
	TEST(process_that_finds_no_slot_is_refused, ONCE),
};

int main(int argc, char **argv)
{
	return run_suite(tests, ARRAY_SIZE(tests), argc, argv);
}
