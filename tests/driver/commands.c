/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the driver answers to requests that the library would not send, and its rarer paths. */
#include <signal.h>
#include <sys/mman.h>

#include "tests/driver/raw.h"
#include "tests/driver/scarcity.h"

#define POOL 4096
#define EVENT_SOURCES 40

static int reregister(struct host *host, const struct ib_uverbs_rereg_mr *request)
{
	struct ib_uverbs_rereg_mr_resp reply;

	return ASK(host->context, IB_USER_VERBS_CMD_REREG_MR, *request, reply);
}

static void refused_reregistration_leaves_the_region_as_it_was(struct pair *p)
{
	struct host *host = p->a.host;
	struct ib_uverbs_rereg_mr request = { .mr_handle = p->b.region.mr->handle,
					      .pd_handle = add_pd(host)->handle,
					      .access_flags = IBV_ACCESS_REMOTE_WRITE,
					      .length = 1 };

	assert_refused(host, reregister(host, &request), EINVAL, DEVICE, "flags is 0");
	request.flags = 8;
	assert_refused(host, reregister(host, &request), EOPNOTSUPP, DEVICE, "flags is 0x8");
	request.flags = IBV_REREG_MR_CHANGE_PD | IBV_REREG_MR_CHANGE_ACCESS;
	assert_refused(host, reregister(host, &request), EINVAL, DEVICE, "LOCAL_WRITE");
	request.flags = IBV_REREG_MR_CHANGE_PD | IBV_REREG_MR_CHANGE_TRANSLATION;
	assert_refused(host, reregister(host, &request), EFAULT, DEVICE, "not mapped");
	transfer(&p->a, IBV_WR_RDMA_WRITE, 64);
}

static void read_only_pages_cannot_be_reregistered_for_writing(struct pair *p)
{
	static const char text[] = "read only";
	struct host *host = p->a.host;
	struct ibv_mr *mr = own(host, KIND_MR, ibv_reg_mr(host->pd, (void *)text, sizeof(text), 0));
	struct ib_uverbs_rereg_mr request = { .mr_handle = mr->handle,
					      .flags = IBV_REREG_MR_CHANGE_ACCESS,
					      .access_flags = IBV_ACCESS_LOCAL_WRITE };

	assert_refused(host, reregister(host, &request), EPERM, DEVICE, "not writable");
	request.access_flags = IBV_ACCESS_REMOTE_READ;
	assert_int_equal(reregister(host, &request), 0);
}

static void unknown_types_are_refused(struct pair *p)
{
	struct host *host = p->a.host;
	struct ib_uverbs_alloc_mw window = { .pd_handle = host->pd->handle, .mw_type = 3 };
	struct ib_uverbs_open_qp opening = { .pd_handle = host->pd->handle, .qp_type = IBV_QPT_RC };
	struct ib_uverbs_create_qp raw_packets = { .qp_type = IBV_QPT_RAW_PACKET };
	uint64_t reply[16];

	assert_refused(host, ASK(host->context, IB_USER_VERBS_CMD_ALLOC_MW, window, reply), EINVAL,
		       DEVICE, "type is 3");
	assert_refused(host, ASK(host->context, IB_USER_VERBS_CMD_OPEN_QP, opening, reply), EINVAL,
		       DEVICE, "qp_type is 2");
	opening.qp_type = IBV_QPT_XRC_RECV;
	assert_refused(host, ASK(host->context, IB_USER_VERBS_CMD_OPEN_QP, opening, reply), EINVAL,
		       DEVICE, "PD, not .* XRC domain");
	assert_refused(host, ASK(host->context, IB_USER_VERBS_CMD_CREATE_QP, raw_packets, reply),
		       EOPNOTSUPP, DEVICE, "qp_type is 8");
}

static void only_the_extended_dialect_has_its_additions(struct pair *p)
{
	struct ib_uverbs_create_cq bufferless = { .cqe = 1, .comp_channel = -1 };
	struct host *host = p->a.host;
	uint64_t flush[] = { host->pd->handle, ptr_to_u64(host->pd) }, reply[3];

	if (the_backend()->is_extended()) {
		assert_int_equal(TELL(host->context, EXTENDED_CMD_FLUSH_RELAXED_MR, flush), 0);
		assert_refused(host,
			       ASK(host->context, IB_USER_VERBS_CMD_CREATE_CQ, bufferless, reply),
			       ENOSPC, DEVICE, "driver reply; it needs 64");
		return;
	}
	for (uint32_t code = EXTENDED_CMD_ALLOC_SHPD; code <= EXTENDED_CMD_FLUSH_RELAXED_MR; code++)
		assert_refused(host, TELL(host->context, code, flush), EOPNOTSUPP, DEVICE,
			       "needs the extended dialect");
	assert_refused(host, ASK(host->context, IB_USER_VERBS_CMD_CREATE_CQ, bufferless, reply),
		       ENOSPC, DEVICE, "driver request; it needs 16");
}

static int cycle_relaxed(struct ibv_pd *pd, struct end *end)
{
	struct ibv_mr *mr = ibv_reg_mr_relaxed(pd, end->bytes, 1, 0);

	return mr ? ibv_dereg_mr_relaxed(mr) : errno;
}

static void full_pool_of_relaxed_regions_asks_for_a_flush(struct pair *p)
{
	struct host *host = p->a.host;
	struct ibv_pd *other = add_pd(host);

	if (!the_backend()->is_extended())
		skip_because("in the mainline dialect the library keeps the pool");
	for (int i = 0; i < POOL; i++)
		assert_int_equal(cycle_relaxed(host->pd, &p->a), 0);
	assert_refused(host, cycle_relaxed(host->pd, &p->a), EAGAIN, DEVICE,
		       "4096 .*ibv_flush_relaxed_mr");
	assert_int_equal(cycle_relaxed(other, &p->a), 0);
	assert_int_equal(ibv_flush_relaxed_mr(host->pd), 0);
	assert_int_equal(cycle_relaxed(host->pd, &p->a), 0);
}

/* The CQ holds 15, so the completions of each round wrap at another place. */
static void resize_that_runs_out_of_memory_loses_no_completion(struct pair *p)
{
	const char *failed = "";
	int refusals = 0;

	for (unsigned int nth = 1; failed; nth++) {
		int error;

		for (int i = 0; i < 11; i++)
			post_op(&p->a, IBV_WR_RDMA_WRITE, 0);
		fail_nth_request(nth);
		error = ibv_resize_cq(p->a.send_cq, 128 << nth);
		failed = stop_failing();
		assert_true(!error || (error == ENOMEM && failed));
		refusals += !!error;
		assert_completions(&p->a, 11, IBV_WC_SUCCESS);
		transfer(&p->a, IBV_WR_RDMA_WRITE, 64);
		assert_int_equal(ibv_resize_cq(p->a.send_cq, 15), 0);
	}
	assert_true(refusals > 0);
}

/* A QP with an SRQ gives an event each time that it enters the error state. */
static void raise_event(struct end *end)
{
	bring_to(end, IBV_QPS_RESET);
	bring_to(end, IBV_QPS_INIT);
	bring_to(end, IBV_QPS_ERR);
}

static void destruction_withdraws_only_that_objects_events(struct pair *p)
{
	struct end *ends[EVENT_SOURCES];

	for (int i = 0; i < EVENT_SOURCES; i++) {
		ends[i] = add_sibling(p, &p->a, SHARE_CQS | SHARE_SRQ);
		introduce(ends[i], ends[i]);
	}
	for (int i = 0; i < 2 * EVENT_SOURCES; i++)
		raise_event(ends[i % EVENT_SOURCES]);
	for (int i = 0; i < EVENT_SOURCES; i += 2)
		assert_int_equal(destroy(p->a.host, ends[i]->qp), 0);
	for (int i = 1; i < 2 * EVENT_SOURCES; i += 2)
		assert_event(p->a.host, IBV_EVENT_QP_LAST_WQE_REACHED, ends[i % EVENT_SOURCES]->qp);
	assert_false(is_readable(p->a.host->context->async_fd, 0));
}

static void held_back_send_is_explained(struct pair *p)
{
	struct work work = work_for(&p->a, IBV_WR_SEND, 8);
	int fd = p->a.host->context->cmd_fd;
	char text[256];

	assert_false(the_backend()->why_waiting(fd, p->a.qpn, text, sizeof(text)));
	post(&p->a, &work);
	for (uint64_t start = now_us();
	     !the_backend()->why_waiting(fd, p->a.qpn, text, sizeof(text));)
		assert_true(keep_waiting(start, PATIENCE_MS));
	assert_non_null(strstr(text, "receive"));
	post_receive(&p->b, 0, 8);
	assert_done(&p->a, &work, 0);
	assert_false(the_backend()->why_waiting(fd, p->a.qpn, text, sizeof(text)));
}

static struct {
	const struct end *end;
	volatile bool asked, waits;
	volatile int err;
} inside;

static void ask_and_mend_the_page(int signal)
{
	struct verbena_qp_trouble trouble = { 0 };
	int fd = inside.end->host->context->cmd_fd;
	char text[256];

	inside.waits = the_backend()->why_waiting(fd, inside.end->qpn, text, sizeof(text));
	inside.err = the_backend()->find_trouble(fd, inside.end->qpn, &trouble);
	inside.asked = true;
	mprotect(u64_to_ptr(inside.end->addr), 1, PROT_READ | PROT_WRITE);
}

/* The checker asks these while it holds a lock that exit() needs, perhaps in a signal's handler. */
static void questions_give_up_while_a_handler_is_inside_the_device(struct pair *p)
{
	struct sigaction action = { .sa_handler = ask_and_mend_the_page }, old;
	struct work work;

	inside.end = &p->a;
	assert_int_equal(mprotect(u64_to_ptr(p->a.addr), 1, PROT_NONE), 0);
	assert_int_equal(sigaction(SIGSEGV, &action, &old), 0);
	for (;;) {
		work = work_for(&p->a, IBV_WR_SEND, 8);
		post(&p->a, &work);
		if (inside.asked)
			break;
		/* The engine's thread saw the request first, and its copies do not fault. */
		assert_completion(&p->a, IBV_WC_LOC_PROT_ERR);
		reconnect(p);
	}
	assert_int_equal(sigaction(SIGSEGV, &old, NULL), 0);
	assert_false(inside.waits);
	assert_int_equal(inside.err, -EBUSY);
	post_receive(&p->b, 0, 8);
	assert_done(&p->a, &work, 0);
}

static const struct test tests[] = {
	TEST(refused_reregistration_leaves_the_region_as_it_was, ONCE),
	TEST(read_only_pages_cannot_be_reregistered_for_writing, ONCE),
	TEST(unknown_types_are_refused, ONCE),
	TEST(only_the_extended_dialect_has_its_additions, ONCE),
	TEST(full_pool_of_relaxed_regions_asks_for_a_flush, ONCE),
	TEST(resize_that_runs_out_of_memory_loses_no_completion, ONCE, .cqe = 15),
	TEST(destruction_withdraws_only_that_objects_events, ONCE, .srq = true),
	TEST(held_back_send_is_explained, ONCE),
	TEST(questions_give_up_while_a_handler_is_inside_the_device, ONCE),
};

int main(int argc, char **argv)
{
	return run_suite(tests, ARRAY_SIZE(tests), argc, argv);
}
