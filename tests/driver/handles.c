/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* In the extended dialect, a handle counts only together with the address of its own object. */
#include <fcntl.h>
#include <unistd.h>

#include "libibverbs/driver.h"
#include "tests/driver/raw.h"

#define GROUP_LID 0xc001

static const union ibv_gid group = { .raw = { 0xff, 0x12, 0x40, 0x1b, [15] = 1 } };

/* The library pairs @object's address with the handle of @other. */
#define assert_checked(host, object, other, call)                                       \
	do {                                                                            \
		uint32_t own_handle = (object)->handle;                                 \
                                                                                        \
		(object)->handle = (other)->handle;                                     \
		assert_refused(host, call, EINVAL, DEVICE, "user_handle is 0x.*stale"); \
		(object)->handle = own_handle;                                          \
	} while (0)

static void pd_commands_check_it(struct pair *p)
{
	struct host *host = p->a.host;
	struct ibv_pd *pd = add_pd(host), *other = add_pd(host);
	struct ibv_shpd shpd;

	assert_checked(host, pd, other, ibv_dealloc_pd(pd));
	assert_checked(host, pd, other, ibv_alloc_shpd(pd, 1, &shpd) ? 0 : errno);
	/* Each can be shared once, so neither has been. */
	assert_non_null(ibv_alloc_shpd(other, 1, &shpd));
	assert_non_null(ibv_alloc_shpd(pd, 2, &shpd));
	other = own(host, KIND_PD, ibv_share_pd(host->context, &shpd, 2));
	assert_checked(host, other, pd, ibv_dealloc_pd(other));
}

static void write_with(struct pair *p, uint32_t rkey)
{
	struct work work = work_for(&p->a, IBV_WR_RDMA_WRITE, 64);

	aim_at(&work, p->b.addr, rkey);
	carry_out(&p->a, &work);
}

static void deregistration_checks_it(struct pair *p)
{
	assert_checked(p->a.host, p->a.region.mr, p->b.region.mr, ibv_dereg_mr(p->a.region.mr));
	write_with(p, p->b.region.rkey);
}

static struct ibv_mr *register_relaxed(struct end *end)
{
	struct ibv_mr *mr = ibv_reg_mr_relaxed(end->host->pd, end->bytes, end->size, FULL_ACCESS);

	assert_non_null(mr);
	return mr;
}

static void relaxed_commands_check_it(struct pair *p)
{
	struct ibv_mr *mr = register_relaxed(&p->b), *other = register_relaxed(&p->b);
	struct host *host = p->a.host;
	struct ibv_pd *other_pd = add_pd(host);
	uint32_t rkey = other->rkey;

	assert_checked(host, mr, other, ibv_dereg_mr_relaxed(mr));
	assert_int_equal(ibv_flush_relaxed_mr(host->pd), 0);
	write_with(p, mr->rkey);
	write_with(p, rkey);

	/* This device leaves a key alone until the flush, so a working key shows that none ran. */
	assert_int_equal(ibv_dereg_mr_relaxed(other), 0);
	assert_checked(host, other_pd, host->pd, ibv_flush_relaxed_mr(other_pd));
	write_with(p, rkey);
	assert_int_equal(ibv_dereg_mr_relaxed(mr), 0);
}

static void cq_commands_check_it(struct pair *p)
{
	struct host *host = p->a.host;
	struct ibv_cq *cq = own(host, KIND_CQ, ibv_create_cq(host->context, 1, NULL, NULL, 0));
	struct ibv_cq *other = own(host, KIND_CQ, ibv_create_cq(host->context, 1, NULL, NULL, 0));

	assert_checked(host, cq, other, ibv_destroy_cq(cq));
	assert_checked(host, cq, p->a.send_cq, ibv_resize_cq(cq, 4000));
	assert_int_equal(cq->cqe, 1);
	transfer(&p->a, IBV_WR_SEND, 64);
}

static void srq_commands_check_it(struct pair *p)
{
	struct host *host = p->a.host;
	struct ibv_srq_init_attr init = { .attr = { 8, 1, 0 } };
	struct ibv_srq *srq = own(host, KIND_SRQ, ibv_create_srq(host->pd, &init));
	struct ibv_srq *other = own(host, KIND_SRQ, ibv_create_srq(host->pd, &init));
	struct ibv_srq_attr attr = { .srq_limit = 3 };

	assert_checked(host, srq, other, ibv_modify_srq(srq, &attr, IBV_SRQ_LIMIT));
	assert_checked(host, srq, other, ibv_query_srq(srq, &attr));
	assert_checked(host, srq, other, ibv_destroy_srq(srq));
	assert_int_equal(attr.max_wr, 0);
	assert_int_equal(ibv_query_srq(other, &attr), 0);
	assert_int_equal(attr.srq_limit, 0);
}

static void check_qp_commands(struct host *host, struct ibv_qp *qp, struct ibv_qp *other)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RESET };
	struct ib_uverbs_ex_modify_qp_resp reply;
	struct ibv_modify_qp_ex request;
	struct ibv_qp_init_attr init;

	assert_checked(host, qp, other, ibv_modify_qp(qp, &attr, IBV_QP_STATE));
	assert_checked(host, qp, other,
		       ibv_cmd_modify_qp_ex(qp, &attr, IBV_QP_STATE, &request, sizeof(request),
					    &reply, sizeof(reply)));
	assert_checked(host, qp, other, ibv_query_qp(qp, &attr, IBV_QP_STATE, &init));
	assert_checked(host, qp, other, ibv_destroy_qp(qp));
}

static void qp_commands_check_it(struct pair *p)
{
	check_qp_commands(p->a.host, p->a.qp, p->b.qp);
	transfer(&p->a, IBV_WR_SEND, 64);
	transfer(&p->b, IBV_WR_SEND, 64);
}

static void two_handles_of_one_xrc_qp_are_told_apart(struct pair *p)
{
	struct host *host = p->a.host;
	struct ibv_xrcd_init_attr domain = { IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, -1,
					     O_CREAT };
	struct ibv_xrcd *xrcd = ibv_open_xrcd(host->context, &domain);
	struct ibv_qp_init_attr_ex init = { .qp_type = IBV_QPT_XRC_RECV,
					    .comp_mask = IBV_QP_INIT_ATTR_XRCD,
					    .xrcd = xrcd };
	struct ibv_qp_open_attr opening = { .comp_mask = IBV_QP_OPEN_ATTR_NUM |
							 IBV_QP_OPEN_ATTR_XRCD |
							 IBV_QP_OPEN_ATTR_TYPE,
					    .xrcd = xrcd,
					    .qp_type = IBV_QPT_XRC_RECV };
	struct ibv_qp *made, *opened;

	assert_non_null(xrcd);
	made = ibv_create_qp_ex(host->context, &init);
	assert_non_null(made);
	opening.qp_num = made->qp_num;
	opened = ibv_open_qp(host->context, &opening);
	assert_non_null(opened);
	check_qp_commands(host, made, opened);
	check_qp_commands(host, opened, made);
	assert_int_equal(ibv_destroy_qp(made), 0);
	assert_int_equal(ibv_destroy_qp(opened), 0);
	assert_int_equal(ibv_close_xrcd(xrcd), 0);
}

static void multicast_commands_check_it(struct pair *p)
{
	struct ibv_qp *qp = p->a.qp, *other = p->b.qp;
	struct host *host = p->a.host;

	assert_checked(host, qp, other, ibv_attach_mcast(qp, &group, GROUP_LID));
	assert_refused(host, ibv_detach_mcast(other, &group, GROUP_LID), EINVAL, DEVICE,
		       "not attached");
	assert_int_equal(ibv_attach_mcast(other, &group, GROUP_LID), 0);
	assert_checked(host, qp, other, ibv_detach_mcast(qp, &group, GROUP_LID));
	assert_int_equal(ibv_detach_mcast(other, &group, GROUP_LID), 0);
}

/* A new object gets the handle of the last one to go. */
static void stale_object_cannot_destroy_the_heir_of_its_handle(struct pair *p)
{
	struct {
		uint32_t handle, padding;
		uint64_t user_handle;
	} dealloc = { .user_handle = 0x1111 };
	struct {
		uint32_t handle, padding, number, reserved;
	} first, second;
	uint64_t alloc[] = { 0, 0x1111 };
	struct host *host = p->a.host;

	assert_int_equal(ASK(host->context, IB_USER_VERBS_CMD_ALLOC_PD, alloc, first), 0);
	assert_int_not_equal(first.number, 0);
	dealloc.handle = first.handle;
	assert_int_equal(TELL(host->context, IB_USER_VERBS_CMD_DEALLOC_PD, dealloc), 0);
	assert_refused(host, TELL(host->context, IB_USER_VERBS_CMD_DEALLOC_PD, dealloc), ENOENT,
		       DEVICE, "no PD with handle");

	alloc[1] = 0x2222;
	assert_int_equal(ASK(host->context, IB_USER_VERBS_CMD_ALLOC_PD, alloc, second), 0);
	assert_int_equal(second.handle, first.handle);
	assert_refused(host, TELL(host->context, IB_USER_VERBS_CMD_DEALLOC_PD, dealloc), EINVAL,
		       DEVICE, "0x1111.*0x2222");
	assert_refused(host, TELL(host->context, IB_USER_VERBS_CMD_DEALLOC_PD, dealloc.handle),
		       ENOSPC, DEVICE, "4 bytes of request; it needs 16");
	dealloc.user_handle = 0x2222;
	assert_int_equal(TELL(host->context, IB_USER_VERBS_CMD_DEALLOC_PD, dealloc), 0);
}

static const struct test tests[] = {
	TEST(pd_commands_check_it, ONCE),
	TEST(deregistration_checks_it, ONCE),
	TEST(relaxed_commands_check_it, ONCE),
	TEST(cq_commands_check_it, ONCE),
	TEST(srq_commands_check_it, ONCE),
	TEST(qp_commands_check_it, ANY_QP | LOOPBACK),
	TEST(two_handles_of_one_xrc_qp_are_told_apart, ONCE),
	TEST(multicast_commands_check_it, UD | LOOPBACK),
	TEST(stale_object_cannot_destroy_the_heir_of_its_handle, ONCE),
};

int main(int argc, char **argv)
{
	return run_suite(tests, ARRAY_SIZE(tests), argc, argv);
}
