/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The lines for calls that fail: changes to QPs, limits, posts and destruction. */
#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libibverbs/extensions.h"
#include "libibverbs/layer.h"
#include "tests/check/lines.h"

static void refused_move(struct end *end, enum ibv_qp_state to, int mask)
{
	end->attr.qp_state = to;
	assert_int_equal(modify_qp(end, &end->attr, mask), EINVAL);
}

static void missing_attribute_is_named(struct pair *p)
{
	bring_to(&p->a, IBV_QPS_INIT);
	refused_move(&p->a, IBV_QPS_RTR, required_mask(p->type, IBV_QPS_RTR) & ~IBV_QP_RQ_PSN);
	expect_line("^ibv_modify_qp on QP %#x failed with EINVAL: moving an? [RU]C QP from INIT to "
		    "RTR needs IBV_QP_RQ_PSN, missing from attr_mask; add",
		    p->a.qpn);
}

static void forbidden_attribute_is_named(struct pair *p)
{
	refused_move(&p->a, IBV_QPS_INIT, required_mask(p->type, IBV_QPS_INIT) | IBV_QP_SQ_PSN);
	expect_line("QP %#x .* from RESET to INIT does not take IBV_QP_SQ_PSN; remove", p->a.qpn);
}

static void skipped_state_is_named(struct pair *p)
{
	bring_to(&p->a, IBV_QPS_INIT);
	refused_move(&p->a, IBV_QPS_RTS, required_mask(p->type, IBV_QPS_RTS));
	expect_line("QP %#x .* cannot go from INIT to RTS; .* move it to RTR first", p->a.qpn);
}

static void forgotten_state_bit_is_named(struct pair *p)
{
	bring_to(&p->a, IBV_QPS_RTR);
	p->a.attr.qp_state = IBV_QPS_RTS;
	if (!modify_qp(&p->a, &p->a.attr, required_mask(p->type, IBV_QPS_RTS) & ~IBV_QP_STATE) &&
	    !is_software_device(p->a.host))
		skip_because("this kernel's rxe takes any mask that lacks IBV_QP_STATE");
	expect_line("qp_state is RTS, but attr_mask lacks IBV_QP_STATE, .* stay in RTR; add it");
}

static void mtu_in_bytes_is_named(struct pair *p)
{
	bring_to(&p->a, IBV_QPS_INIT);
	p->a.attr.path_mtu = 1000;
	refused_move(&p->a, IBV_QPS_RTR, required_mask(p->type, IBV_QPS_RTR));
	expect_line("path_mtu is 1000, which is no enum ibv_mtu; use one such as IBV_MTU_1024");
}

static void error_state_is_seen_without_being_told(struct pair *p)
{
	bring_to(&p->a, IBV_QPS_ERR);
	refused_move(&p->a, IBV_QPS_RTS, IBV_QP_STATE);
	expect_line("cannot go from ERR to RTS; move it to RESET");
}

static void ethernet_needs_a_grh(struct pair *p)
{
	if (p->a.host->port.link_layer != IBV_LINK_LAYER_ETHERNET)
		skip_because("the port is not Ethernet");
	bring_to(&p->a, IBV_QPS_INIT);
	p->a.attr.ah_attr.is_global = 0;
	refused_move(&p->a, IBV_QPS_RTR, required_mask(p->type, IBV_QPS_RTR));
	expect_line(
		"^ibv_modify_qp .*: ah_attr.is_global is 0, but port 1 is Ethernet .* GRH; set");
	assert_null(ibv_create_ah(p->a.host->pd, &p->a.attr.ah_attr));
	expect_line("^ibv_create_ah on PD .*: is_global is 0, but port 1 is Ethernet");
}

static struct ibv_qp *create_qp(struct end *end, struct ibv_qp_cap cap)
{
	struct ibv_qp_init_attr attr = {
		.send_cq = end->send_cq,
		.recv_cq = end->recv_cq,
		.cap = cap,
		.qp_type = IBV_QPT_RC,
	};

	return ibv_create_qp(end->host->pd, &attr);
}

static void expect_too_large(struct pair *p, struct ibv_qp_cap cap, const char *field, int limit)
{
	assert_null(create_qp(&p->a, cap));
	expect_line("^ibv_create_qp on PD .*: cap.%s is 10000000, and this device allows %d;",
		    field, limit);
}

static void each_capability_has_its_value_and_limit(struct pair *p)
{
	const struct ibv_device_attr *device = &p->a.host->device;
	const uint32_t huge = 10000000;
	uint32_t most = 0;
	struct ibv_qp *qp;

	expect_too_large(p, (struct ibv_qp_cap){ huge, 1, 1, 1, 0 }, "max_send_wr",
			 device->max_qp_wr);
	expect_too_large(p, (struct ibv_qp_cap){ 1, huge, 1, 1, 0 }, "max_recv_wr",
			 device->max_qp_wr);
	expect_too_large(p, (struct ibv_qp_cap){ 1, 1, huge, 1, 0 }, "max_send_sge",
			 device->max_sge);
	expect_too_large(p, (struct ibv_qp_cap){ 1, 1, 1, huge, 0 }, "max_recv_sge",
			 device->max_sge);

	/* No query gives this limit. Devices have it at a multiple of 4. */
	for (uint32_t step = 256; step >= 4; step /= 4)
		while ((qp = create_qp(&p->b, (struct ibv_qp_cap){ 1, 1, 1, 1, most + step }))) {
			assert_int_equal(ibv_destroy_qp(qp), 0);
			most += step;
		}
	/* On the CQ of a search it would be taken for a part of that. */
	assert_null(create_qp(&p->a, (struct ibv_qp_cap){ 1, 1, 1, 1, most + 4 }));
	expect_line("cap.max_inline_data is %u, and this device allows %u;", most + 4, most);
	allow_lines("cap.max_inline_data is");
}

static void oversized_cq_has_its_limit(struct pair *p)
{
	int limit = p->a.host->device.max_cqe;

	assert_null(ibv_create_cq(p->a.host->context, limit + 1, NULL, NULL, 0));
	expect_line("^ibv_create_cq .*: cqe is %d, and this device allows %d;", limit + 1, limit);
}

/* The peer has no receive, so not even rxe frees a slot. */
static void fill_send_queue(struct pair *p, unsigned int flags)
{
	struct work work = work_for(&p->a, IBV_WR_SEND, 8);
	int error;

	work.wr.send_flags = flags;
	while (!(error = try_post(&p->a, &work)))
		assert_true(p->a.sends_posted < 100);
	assert_int_equal(error, ENOMEM);
	allow_lines(" is waiting: ");
}

static void full_send_queue_is_told_apart(struct pair *p)
{
	fill_send_queue(p, IBV_SEND_SIGNALED);
	expect_line("^ibv_post_send on QP %#x failed with ENOMEM: .* the send queue is full, as "
		    "max_send_wr is %u .*; poll",
		    p->a.qpn, p->a.cap.max_send_wr);
}

static void never_signalling_is_told_apart(struct pair *p)
{
	fill_send_queue(p, 0);
	expect_line("^ibv_post_send on QP %#x failed with ENOMEM: .* none of its %u requests was "
		    "signalled.*IBV_SEND_SIGNALED",
		    p->a.qpn, p->a.cap.max_send_wr);
}

static void long_list_is_told_apart(struct pair *p)
{
	struct work work = work_for(&p->a, IBV_WR_SEND, 8);

	work.wr.num_sge = (int)p->a.cap.max_send_sge + 1;
	assert_int_not_equal(try_post(&p->a, &work), 0);
	expect_line(
		"^ibv_post_send on QP %#x .* too many SGEs, as num_sge is %d and max_send_sge is %u",
		p->a.qpn, work.wr.num_sge, p->a.cap.max_send_sge);
	assert_int_not_equal(try_post_scatter(&p->a, work.sge, (int)p->a.cap.max_recv_sge + 1), 0);
	expect_line("^ibv_post_recv on QP %#x .* too many SGEs, .* max_recv_sge is %u", p->a.qpn,
		    p->a.cap.max_recv_sge);
}

static void long_inline_data_is_told_apart(struct pair *p)
{
	struct work work = work_for(&p->a, IBV_WR_SEND, 4000);

	work.wr.send_flags |= IBV_SEND_INLINE;
	assert_int_not_equal(try_post(&p->a, &work), 0);
	expect_line(
		"^ibv_post_send .* send of 4000 bytes .* too much inline data, as max_inline_data "
		"is %u;",
		p->a.cap.max_inline_data);
}

static void fill_receives(struct pair *p, const char *call, const char *limit)
{
	struct ibv_sge sge = sge_at(&p->a, 0, 8);

	while (!try_post_scatter(&p->a, &sge, 1))
		assert_true(p->a.receives_posted < 100);
	expect_line("^%s on .* is full, as %s is %u ", call, limit, p->a.cap.max_recv_wr);
}

static void full_receive_queue_has_its_depth(struct pair *p)
{
	fill_receives(p, "ibv_post_recv", "max_recv_wr");
}

static void filled_srq_has_its_depth(struct pair *p)
{
	fill_receives(p, "ibv_post_srq_recv", "max_wr");
}

static void built_request_is_explained_too(struct pair *p)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(p->a.qp);

	ibv_wr_start(qp);
	qp->wr_id = 0x77;
	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_send(qp);
	ibv_wr_set_inline_data(qp, p->a.bytes, 4000);
	assert_int_not_equal(ibv_wr_complete(qp), 0);
	expect_line("^ibv_wr_complete on QP %#x .* 4000 bytes \\(wr_id 0x77\\), too much inline",
		    p->a.qpn);
}

static void limit_locked_memory(struct pair *p, rlim_t bytes)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	if (is_software_device(p->a.host))
		skip_because("the software device locks no memory");
	assert_return_code(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ bytes, bytes }), errno);
	assert_return_code(syscall(SYS_capset, &header, none), errno);
}

static void region_over_the_locked_limit_has_both_sizes(struct pair *p)
{
	limit_locked_memory(p, 64 * KIB);
	assert_null(ibv_reg_mr(p->a.host->pd, p->a.bytes, 128 * KIB, IBV_ACCESS_LOCAL_WRITE));
	assert_int_equal(errno, ENOMEM);
	expect_line("^ibv_reg_mr .* ENOMEM: the region needs 131072 bytes .* [1-9][0-9]* KiB are "
		    "pinned already, and RLIMIT_MEMLOCK is 65536 bytes .*ulimit -l");
}

static struct ibv_cq *fail_to_pin(struct ibv_context *context, int cqe,
				  struct ibv_comp_channel *channel, int vector)
{
	errno = ENOMEM;
	return NULL;
}

/* rxe's CQs are the kernel's memory, so this stands in for a driver that pins the program's. */
static void cq_over_the_locked_limit_has_both_sizes(struct pair *p)
{
	struct ibv_context *context = p->a.host->context;

	limit_locked_memory(p, 64 * KIB);
	verbena_layer_of(context, VERBENA_LAYER_CHECK)->below.create_cq = fail_to_pin;
	assert_null(ibv_create_cq(context, 4000, NULL, NULL, 0));
	expect_line("^ibv_create_cq .* ENOMEM: a CQ of 4000 entries needs about 262144 bytes .* "
		    "RLIMIT_MEMLOCK is 65536 bytes");
}

static __typeof__(((struct verbs_context_ops *)NULL)->reg_mr) real_reg_mr;
static int refusals;

static struct ibv_mr *reg_mr_short_of_room(struct ibv_pd *pd, void *addr, size_t length,
					   uint64_t iova, int access)
{
	if (refusals-- <= 0)
		return real_reg_mr(pd, addr, length, iova, access);
	errno = ENOMEM;
	return NULL;
}

static struct ibv_mr *register_behind_a_relaxed_region(struct pair *p, int attempts_refused)
{
	struct ibv_pd *pd = p->a.host->pd;

	assert_int_equal(ibv_dereg_mr_relaxed(ibv_reg_mr_relaxed(pd, p->a.bytes, 8, 0)), 0);
	refusals = attempts_refused;
	return ibv_reg_mr(pd, p->a.bytes, 8, 0);
}

static void registration_that_a_flush_rescues_draws_no_line(struct pair *p)
{
	struct ibv_context *context = p->a.host->context;
	struct verbs_context_ops *below = &verbena_layer_of(context, VERBENA_LAYER_CHECK)->below;

	if (verbena_is_extended(context))
		skip_because("in the extended dialect the driver does the flushing");
	real_reg_mr = below->reg_mr;
	below->reg_mr = reg_mr_short_of_room;
	own(p->a.host, KIND_MR, register_behind_a_relaxed_region(p, 1));
	expect_no_line();
	assert_null(register_behind_a_relaxed_region(p, 2));
	expect_line("^ibv_reg_mr on PD .* failed with ENOMEM");
}

static void busy_objects_name_their_users(struct pair *p)
{
	assert_int_equal(ibv_dealloc_pd(p->a.host->pd), EBUSY);
	expect_line("^ibv_dealloc_pd on PD .* EBUSY: it is still used by QP %#x, QP %#x, MR %#x "
		    "\\(32768 bytes",
		    p->a.qpn, p->b.qpn, p->a.region.lkey);
	assert_int_equal(ibv_destroy_cq(p->b.recv_cq), EBUSY);
	expect_line(
		"^ibv_destroy_cq on CQ 0x%x failed with EBUSY: it is still used by QP %#x; destroy",
		p->b.recv_cq->handle, p->b.qpn);
	assert_int_equal(ibv_destroy_comp_channel(p->a.channel), EBUSY);
	expect_line(
		"^ibv_destroy_comp_channel on completion channel \\(fd %d\\) .* used by CQ 0x%x, "
		"CQ 0x%x;",
		p->a.channel->fd, p->a.send_cq->handle, p->a.recv_cq->handle);
}

static const struct test tests[] = {
	TEST(missing_attribute_is_named, CONNECTED | LOOPBACK, .unconnected = true),
	TEST(forbidden_attribute_is_named, RC | UD | LOOPBACK, .unconnected = true),
	TEST(skipped_state_is_named, ONCE, .unconnected = true),
	TEST(forgotten_state_bit_is_named, ONCE, .unconnected = true),
	TEST(mtu_in_bytes_is_named, ONCE, .unconnected = true),
	TEST(error_state_is_seen_without_being_told, ONCE),
	TEST(ethernet_needs_a_grh, ONCE, .unconnected = true),
	TEST(each_capability_has_its_value_and_limit, ONCE),
	TEST(oversized_cq_has_its_limit, ONCE),
	TEST(full_send_queue_is_told_apart, ONCE, .depth = EXACT_DEPTH),
	TEST(never_signalling_is_told_apart, ONCE, .depth = EXACT_DEPTH),
	TEST(long_list_is_told_apart, ONCE),
	TEST(long_inline_data_is_told_apart, ONCE),
	TEST(full_receive_queue_has_its_depth, ONCE, .depth = EXACT_DEPTH),
	TEST(filled_srq_has_its_depth, ONCE, .depth = EXACT_DEPTH, .srq = true),
	TEST(built_request_is_explained_too, ONCE, .send_ops = IBV_QP_EX_WITH_SEND),
	TEST(region_over_the_locked_limit_has_both_sizes, ONCE, .size = 128 * KIB),
	TEST(cq_over_the_locked_limit_has_both_sizes, ONCE),
	TEST(registration_that_a_flush_rescues_draws_no_line, ONCE),
	TEST(busy_objects_name_their_users, ONCE, .channel = true),
};

int main(int argc, char **argv)
{
	return run_checked(tests, ARRAY_SIZE(tests), argc, argv);
}
