/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Every call that creates something, each with what it needs and how to undo it. */
#include "tests/driver/creations.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/driver/raw.h"

#define SHARE_KEY 0x5eed
#define DEPTH 200

static struct ibv_device **devices;
static char memory[100];

#define UNDO(name, function)                 \
	static int undo_##name(void *object) \
	{                                    \
		return function(object);     \
	}

UNDO(context, ibv_close_device)
UNDO(pd, ibv_dealloc_pd)
UNDO(mr, ibv_dereg_mr)
UNDO(mw, ibv_dealloc_mw)
UNDO(ah, ibv_destroy_ah)
UNDO(channel, ibv_destroy_comp_channel)
UNDO(cq, ibv_destroy_cq)
UNDO(srq, ibv_destroy_srq)
UNDO(qp, ibv_destroy_qp)
UNDO(xrcd, ibv_close_xrcd)

static struct ibv_context *open_device(void)
{
	if (!devices)
		devices = ibv_get_device_list(NULL);
	assert_true(devices && devices[0]);
	return ibv_open_device(devices[0]);
}

static void *context(struct ground *ground)
{
	return open_device();
}

static void *pd(struct ground *ground)
{
	return ibv_alloc_pd(ground->context);
}

static void *pd_on_offer(struct ground *ground)
{
	struct ibv_pd *offered = pd(ground);
	struct ibv_shpd shpd;
	int error;

	if (!offered || ibv_alloc_shpd(offered, SHARE_KEY, &shpd))
		return offered;
	error = errno;
	assert_int_equal(ibv_dealloc_pd(offered), 0);
	errno = error;
	return NULL;
}

static void *shared_pd(struct ground *ground)
{
	return ibv_share_pd(ground->context, &ground->shpd, SHARE_KEY);
}

static void *mr(struct ground *ground)
{
	return ibv_reg_mr(ground->pd, memory, sizeof(memory), FULL_ACCESS);
}

static void *relaxed_mr(struct ground *ground)
{
	return ibv_reg_mr_relaxed(ground->pd, memory, sizeof(memory), FULL_ACCESS);
}

static int undo_relaxed_mr(void *object)
{
	struct ibv_pd *domain = ((struct ibv_mr *)object)->pd;

	return ibv_dereg_mr_relaxed(object) || ibv_flush_relaxed_mr(domain);
}

static void *mw(struct ground *ground)
{
	return ibv_alloc_mw(ground->pd, IBV_MW_TYPE_2);
}

static void *ah(struct ground *ground)
{
	return ibv_create_ah(ground->pd, &(struct ibv_ah_attr){ .dlid = 1, .port_num = PORT });
}

static void *channel(struct ground *ground)
{
	return ibv_create_comp_channel(ground->context);
}

static void *cq(struct ground *ground)
{
	return ibv_create_cq(ground->context, DEPTH, NULL, ground->channel, 0);
}

static void *extended_cq(struct ground *ground)
{
	struct ibv_cq_init_attr_ex attr = { .cqe = DEPTH,
					    .wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP };

	return ibv_create_cq_ex(ground->context, &attr);
}

static void *srq(struct ground *ground)
{
	return ibv_create_srq(ground->pd, &(struct ibv_srq_init_attr){ .attr = { DEPTH, 1, 0 } });
}

static void *xrc_srq(struct ground *ground)
{
	struct ibv_srq_init_attr_ex attr = {
		.attr = { DEPTH, 1, 0 },
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
			     IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
		.srq_type = IBV_SRQT_XRC,
		.pd = ground->pd,
		.xrcd = ground->xrcd,
		.cq = ground->cq,
	};

	return ibv_create_srq_ex(ground->context, &attr);
}

static void *qp_of_type(struct ground *ground, enum ibv_qp_type type, uint32_t comp_mask)
{
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = ground->cq,
		.recv_cq = ground->cq,
		.cap = { DEPTH, DEPTH, 1, 1, 0 },
		.qp_type = type,
		.comp_mask = comp_mask,
		.pd = ground->pd,
		.xrcd = ground->xrcd,
		.send_ops_flags = IBV_QP_EX_WITH_SEND,
	};

	return ibv_create_qp_ex(ground->context, &attr);
}

static void *rc_qp(struct ground *ground)
{
	return qp_of_type(ground, IBV_QPT_RC, IBV_QP_INIT_ATTR_PD);
}

static void *extended_ud_qp(struct ground *ground)
{
	return qp_of_type(ground, IBV_QPT_UD,
			  IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS);
}

static void *xrc_sender(struct ground *ground)
{
	return qp_of_type(ground, IBV_QPT_XRC_SEND, IBV_QP_INIT_ATTR_PD);
}

static void *xrc_receiver(struct ground *ground)
{
	return qp_of_type(ground, IBV_QPT_XRC_RECV, IBV_QP_INIT_ATTR_XRCD);
}

static void *opened_qp(struct ground *ground)
{
	struct ibv_qp_open_attr attr = {
		.comp_mask = IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD | IBV_QP_OPEN_ATTR_TYPE,
		.qp_num = ground->receiver->qp_num,
		.xrcd = ground->xrcd,
		.qp_type = IBV_QPT_XRC_RECV,
	};

	return ibv_open_qp(ground->context, &attr);
}

static void *xrcd_of(struct ground *ground, int fd)
{
	struct ibv_xrcd_init_attr attr = { IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, fd,
					   O_CREAT | O_EXCL };

	return ibv_open_xrcd(ground->context, &attr);
}

/* With O_EXCL, so a domain that was left behind fails the next attempt. */
static void *xrcd(struct ground *ground)
{
	return xrcd_of(ground, ground->context->cmd_fd);
}

#define CREATION(name, kind, only_extended)             \
	{                                               \
#name, name, undo_##kind, only_extended \
	}

static const struct creation creations[] = {
	CREATION(context, context, false),
	CREATION(pd, pd, false),
	CREATION(pd_on_offer, pd, true),
	CREATION(shared_pd, pd, true),
	CREATION(mr, mr, false),
	CREATION(relaxed_mr, relaxed_mr, false),
	CREATION(mw, mw, false),
	CREATION(ah, ah, false),
	CREATION(channel, channel, false),
	CREATION(cq, cq, false),
	CREATION(extended_cq, cq, false),
	CREATION(srq, srq, false),
	CREATION(xrc_srq, srq, false),
	CREATION(rc_qp, qp, false),
	CREATION(extended_ud_qp, qp, false),
	CREATION(xrc_sender, qp, false),
	CREATION(xrc_receiver, qp, false),
	CREATION(opened_qp, qp, false),
	CREATION(xrcd, xrcd, false),
};

static void *made(void *object)
{
	if (!object)
		fail_because("cannot lay the ground: %s", verbena_why());
	return object;
}

void lay_ground(struct ground *ground)
{
	ground->context = made(open_device());
	ground->pd = made(pd(ground));
	ground->channel = made(channel(ground));
	ground->cq = made(ibv_create_cq(ground->context, 1, NULL, NULL, 0));
	ground->xrcd = made(xrcd_of(ground, -1));
	ground->receiver = made(xrc_receiver(ground));
	if (the_backend()->is_extended())
		made(ibv_alloc_shpd(ground->pd, SHARE_KEY, &ground->shpd));
}

void clear_ground(struct ground *ground)
{
	assert_int_equal(ibv_destroy_qp(ground->receiver), 0);
	assert_int_equal(ibv_close_xrcd(ground->xrcd), 0);
	assert_int_equal(ibv_destroy_cq(ground->cq), 0);
	assert_int_equal(ibv_destroy_comp_channel(ground->channel), 0);
	assert_int_equal(ibv_dealloc_pd(ground->pd), 0);
	assert_int_equal(ibv_close_device(ground->context), 0);
}

int run_for_each_creation(const char *group, CMUnitTestFunction test)
{
	struct CMUnitTest units[ARRAY_SIZE(creations)];
	size_t count = 0;

	assert_int_equal(ibv_close_device(made(open_device())), 0);
	for (size_t i = 0; i < ARRAY_SIZE(creations); i++)
		if (!creations[i].only_extended || the_backend()->is_extended())
			units[count++] =
				(struct CMUnitTest){ .name = creations[i].name,
						     .test_func = test,
						     .initial_state = (void *)&creations[i] };
	return _cmocka_run_group_tests(group, units, count, NULL, NULL) ? EXIT_FAILURE :
									  EXIT_SUCCESS;
}
