/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Several threads that share a context, its QPs and its CQs. */
#include <pthread.h>
#include <stdatomic.h>

#include "tests/verbs/fixture/fixture.h"

enum {
	THREADS = 4,
	EACH = 1500,
	TOTAL = THREADS * EACH,
	WINDOW = 32
};

/* cmocka's assertions belong to the main thread, so workers return a complaint or NULL. */
struct worker {
	struct crew *crew;
	int index;
	const char *complaint;
	pthread_t thread;
};

struct crew {
	struct pair *pair;
	const char *(*job)(struct crew *crew, int index);
	struct end *ends[THREADS];
	atomic_bool failed;
	atomic_int in_flight[THREADS], sent, received;
	atomic_char times_sent[TOTAL], times_received[TOTAL];
};

static void *work_as(void *args)
{
	struct worker *worker = args;

	worker->complaint = worker->crew->job(worker->crew, worker->index);
	if (worker->complaint)
		worker->crew->failed = true;
	return NULL;
}

static void run_crew(struct crew *crew)
{
	struct worker workers[THREADS];

	for (int i = 0; i < THREADS; i++) {
		workers[i] = (struct worker){ .crew = crew, .index = i };
		assert_int_equal(pthread_create(&workers[i].thread, NULL, work_as, &workers[i]), 0);
	}
	for (int i = 0; i < THREADS; i++)
		assert_int_equal(pthread_join(workers[i].thread, NULL), 0);
	for (int i = 0; i < THREADS; i++)
		if (workers[i].complaint)
			fail_because("thread %d: %s", i, workers[i].complaint);
}

/* Request @id carries its number as an immediate, or adds 1 to the target's first word. */
static int post_numbered(struct crew *crew, int index, int id)
{
	struct pair *p = crew->pair;
	struct end *from = crew->ends[index];
	struct ibv_sge sge = sge_at(&p->a, (size_t)id * 8, 8);
	struct ibv_send_wr *bad, wr = {
		.wr_id = id,
		.sg_list = &sge,
		.num_sge = p->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD,
		.opcode = p->opcode,
		.send_flags = IBV_SEND_SIGNALED,
		.imm_data = id,
		.wr.atomic = { .remote_addr = p->b.addr,
			       .compare_add = 1,
			       .rkey = p->b.region.rkey },
	};

	return ibv_post_send(from->qp, &wr, &bad);
}

static int post_empty_receive(const struct end *end)
{
	struct ibv_recv_wr wr = { 0 }, *bad;

	return end->srq ? ibv_post_srq_recv(end->srq, &wr, &bad) :
			  ibv_post_recv(end->qp, &wr, &bad);
}

/* Each returns how many completions it took, or -1. */
static int reap_sends(struct crew *crew)
{
	struct ibv_wc wc[3];
	int count = ibv_poll_cq(crew->pair->a.send_cq, ARRAY_SIZE(wc), wc);

	for (int i = 0; i < count; i++) {
		if (wc[i].status || wc[i].wr_id >= TOTAL || crew->times_sent[wc[i].wr_id]++)
			return -1;
		crew->in_flight[wc[i].wr_id / EACH]--;
		crew->sent++;
	}
	return count;
}

static int reap_receives(struct crew *crew)
{
	struct ibv_wc wc[3];
	int count = ibv_poll_cq(crew->pair->b.recv_cq, ARRAY_SIZE(wc), wc);

	for (int i = 0; i < count; i++) {
		if (wc[i].status || wc[i].imm_data >= TOTAL ||
		    crew->times_received[wc[i].imm_data]++ || post_empty_receive(&crew->pair->b))
			return -1;
		crew->received++;
	}
	return count;
}

static const char *post_and_poll(struct crew *crew, int index)
{
	int receives = crew->pair->opcode == IBV_WR_SEND_WITH_IMM ? TOTAL : 0;
	uint64_t idle_since = now_us();
	int posted = 0;

	while ((crew->sent < TOTAL || crew->received < receives) && !crew->failed) {
		int sent = reap_sends(crew), received = receives ? reap_receives(crew) : 0;

		if (sent < 0 || received < 0)
			return "a completion failed, or came twice";
		if (posted < EACH && crew->in_flight[index] < WINDOW) {
			crew->in_flight[index]++;
			if (post_numbered(crew, index, index * EACH + posted++))
				return "a post failed";
		} else if (!sent && !received) {
			if (!keep_waiting(idle_since, 3 * PATIENCE_MS))
				return "a completion was lost";
			continue;
		}
		idle_since = now_us();
	}
	return NULL;
}

static void share(struct pair *p, bool one_qp)
{
	struct crew crew = { .pair = p, .job = post_and_poll };

	for (int i = 0; i < THREADS; i++) {
		crew.ends[i] = one_qp ? &p->a : add_sibling(p, &p->a, SHARE_CQS);
		if (!one_qp)
			connect_ends(crew.ends[i], add_sibling(p, &p->b, SHARE_CQS | SHARE_SRQ));
	}
	for (int i = 0; i < THREADS * WINDOW; i++)
		post_receive(&p->b, 0, 0);
	store_word(&p->b, 0, 0);
	run_crew(&crew);
	assert_int_equal(crew.sent, TOTAL);
	if (p->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		assert_word(&p->b, 0, TOTAL);
		accept_bytes(&p->a, 0, TOTAL * 8);
	} else {
		assert_int_equal(crew.received, TOTAL);
	}
}

static void threads_may_share_a_qp_and_its_cqs(struct pair *p)
{
	share(p, true);
}

static void threads_may_share_cqs_and_an_srq_between_their_qps(struct pair *p)
{
	share(p, false);
}

static const char *make_and_destroy(struct crew *crew, int index)
{
	struct end *a = &crew->pair->a;
	struct ibv_qp_init_attr init = {
		.send_cq = index % 2 ? a->send_cq : a->recv_cq,
		.recv_cq = index % 2 ? a->recv_cq : a->send_cq,
		.cap = { 1, 1, 1, 1, 0 },
		.qp_type = IBV_QPT_RC,
	};
	struct ibv_cq *cq = ibv_create_cq(a->host->context, 8, NULL, NULL, 0);
	struct ibv_mr *mr = ibv_reg_mr(a->host->pd, a->bytes, a->size, FULL_ACCESS);
	struct ibv_qp *qp = ibv_create_qp(a->host->pd, &init);

	if (!cq || !mr || !qp)
		return "an object was not made";
	if (ibv_destroy_qp(qp) || ibv_dereg_mr(mr) || ibv_destroy_cq(cq))
		return "an object was not destroyed";
	return NULL;
}

static const char *write_once(struct crew *crew, int index)
{
	struct end *a = &crew->pair->a;
	struct work work = work_for(a, IBV_WR_RDMA_WRITE, a->size);
	uint64_t start = now_us();
	struct ibv_wc wc;

	if (try_post(a, &work))
		return "a post failed";
	while (ibv_poll_cq(a->send_cq, 1, &wc) != 1)
		if (!keep_waiting(start, PATIENCE_MS))
			return "a completion was lost";
	return wc.status || wc.wr_id != work.wr.wr_id ? "a write failed" : NULL;
}

static const char *churn_or_write(struct crew *crew, int index)
{
	const char *complaint = NULL;

	for (int i = 0; i < (index ? 50 : 500) && !complaint; i++)
		complaint = index ? make_and_destroy(crew, index) : write_once(crew, index);
	return complaint;
}

/* Half of the QPs have their CQs the other way round, which tempts a deadlock. */
static void objects_may_come_and_go_beside_traffic(struct pair *p)
{
	struct crew crew = { .pair = p, .job = churn_or_write };

	run_crew(&crew);
	assert_copied(&p->b, 0, &p->a, 0, p->a.size);
}

static const char *open_and_close(struct crew *crew, int index)
{
	for (int i = 0; i < 10; i++) {
		struct ibv_device **list = ibv_get_device_list(NULL);
		struct ibv_context *context = ibv_open_device(crew->pair->a.host->context->device);
		struct ibv_port_attr port;

		if (!list || !list[0] || !context)
			return "the device was not listed and opened";
		ibv_free_device_list(list);
		if (ibv_query_port(context, PORT, &port) || ibv_close_device(context))
			return "the device was not queried and closed";
	}
	return NULL;
}

static void threads_may_list_and_open_devices_at_once(struct pair *p)
{
	struct crew crew = { .pair = p, .job = open_and_close };

	run_crew(&crew);
	transfer(&p->a, IBV_WR_SEND, 100);
}

static const char *fail_in_another_way(struct crew *crew, int index)
{
	union ibv_gid gid;

	return ibv_query_gid(crew->pair->a.host->context, PORT, -1, &gid) ? NULL : "no failure";
}

static void reason_belongs_to_its_thread(struct pair *p)
{
	struct crew crew = { .pair = p, .job = fail_in_another_way };

	assert_refused(p->a.host, destroy(p->a.host, p->a.channel), EBUSY, LIBRARY, "channel");
	run_crew(&crew);
	assert_reason(p->a.host, LIBRARY, "channel");
}

static const struct test tests[] = {
	TEST(threads_may_share_a_qp_and_its_cqs, RC | ONE_PROCESS, .opcodes = SEND_IMM,
	     .depth = THREADS * WINDOW),
	TEST(threads_may_share_a_qp_and_its_cqs, RC, .opcodes = ADD, .depth = THREADS * WINDOW,
	     .size = TOTAL * 8),
	TEST(threads_may_share_cqs_and_an_srq_between_their_qps, RC | ONE_PROCESS,
	     .opcodes = SEND_IMM | ADD, .depth = THREADS * WINDOW, .size = TOTAL * 8, .srq = true),
	TEST(objects_may_come_and_go_beside_traffic, RC, .size = 8 * KIB),
	TEST(threads_may_list_and_open_devices_at_once, ONCE),
	TEST(reason_belongs_to_its_thread, ONCE, .channel = true),
};

int main(int argc, char **argv)
{
	return run_suite(tests, ARRAY_SIZE(tests), argc, argv);
}
