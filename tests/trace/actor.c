/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* usage: actor ROLE [ARGUMENT]. Does things whose trace the tests know in advance. */
#include <fcntl.h>
#include <infiniband/verbena.h>
#include <infiniband/verbs.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/base.h"

#define CALLS 500
#define WORKERS 3

static struct ibv_context *context;

static void require(bool condition, const char *what)
{
	if (condition)
		return;
	fprintf(stderr, "actor: %s: %m: %s\n", what, verbena_why());
	exit(1);
}

static void open_device(void)
{
	const char *name = getenv("VERBENA_TEST_DEVICE");
	struct ibv_device **list = ibv_get_device_list(NULL), **device = list;

	require(list, "list");
	while (*device && name && strcmp((*device)->name, name) != 0)
		device++;
	context = *device ? ibv_open_device(*device) : NULL;
	require(context, "open");
	ibv_free_device_list(list);
}

static void *make_calls(void *unused)
{
	struct ibv_port_attr port;

	for (int i = 0; i < CALLS; i++)
		require(!ibv_query_port(context, 1, &port), "query");
	return NULL;
}

/* The children come first, as a fork beside running threads is not safe under ASan. */
static void be_many(void)
{
	pthread_t threads[WORKERS];
	int status;

	for (int i = 0; i < WORKERS; i++) {
		if (!fork()) {
			open_device();
			make_calls(NULL);
			_exit(0);
		}
	}
	open_device();
	for (int i = 0; i < WORKERS; i++)
		require(!pthread_create(&threads[i], NULL, make_calls, NULL), "thread");
	for (int i = 0; i < WORKERS; i++)
		require(!pthread_join(threads[i], NULL) && wait(&status) > 0 && !status, "wait");
}

static void poll_in_vain(void)
{
	struct ibv_comp_channel *channel = ibv_create_comp_channel(context);
	struct ibv_cq *cq = ibv_create_cq(context, 1, NULL, NULL, 0);
	struct ibv_wc wc;
	void *unused;

	require(channel && cq && !fcntl(channel->fd, F_SETFL, O_NONBLOCK), "CQ");
	for (int i = 0; i < CALLS; i++) {
		require(!ibv_poll_cq(cq, 1, &wc), "poll");
		require(ibv_get_cq_event(channel, &cq, &unused) && errno == EAGAIN, "event");
	}
	usleep(1050000);
	require(!ibv_poll_cq(cq, 1, &wc), "poll");
	require(!ibv_destroy_cq(cq) && !ibv_destroy_comp_channel(channel), "destroy");
}

/* The program must see each failure as it would with no layer. */
static void fail_and_flush(void)
{
	struct ibv_pd *pd = ibv_alloc_pd(context);
	struct ibv_cq *cq = ibv_create_cq(context, 63, NULL, NULL, 0);
	struct ibv_qp_init_attr init = {
		.send_cq = cq, .recv_cq = cq, .cap = { 1, 32, 1, 1, 0 }, .qp_type = IBV_QPT_UD
	};
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT, .port_num = 1, .qkey = 7 };
	struct ibv_qp *qp = ibv_create_qp(pd, &init);
	struct ibv_recv_wr list[21] = { [20].num_sge = 1000 }, *bad_wr;
	struct ibv_wc wc;

	require(qp, "QP");
	require(!ibv_create_cq(context, INT32_MAX, NULL, NULL, 0) && errno == EINVAL, "huge CQ");
	printf("%s\n", verbena_why());
	require(!ibv_modify_qp(qp, &attr,
			       IBV_QP_STATE | IBV_QP_PORT | IBV_QP_QKEY | IBV_QP_PKEY_INDEX),
		"INIT");
	for (size_t i = 0; i < ARRAY_SIZE(list); i++) {
		list[i].wr_id = UINT64_MAX - i;
		list[i].next = i + 1 < ARRAY_SIZE(list) ? &list[i + 1] : NULL;
	}
	require(ibv_post_recv(qp, list, &bad_wr) && bad_wr->num_sge, "post");
	attr.qp_state = IBV_QPS_ERR;
	require(!ibv_modify_qp(qp, &attr, IBV_QP_STATE), "ERR");
	for (size_t found = 0; found < ARRAY_SIZE(list) - 1;)
		found += ibv_poll_cq(cq, 1, &wc);
	require(!ibv_destroy_qp(qp) && !ibv_destroy_cq(cq) && !ibv_dealloc_pd(pd), "destroy");
}

static void interleave_batches(void)
{
	struct ibv_cq *cq = ibv_create_cq(context, 1, NULL, NULL, 0);
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { 1, 1, 1, 1, 0 },
		.qp_type = IBV_QPT_RC,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = ibv_alloc_pd(context),
		.send_ops_flags = IBV_QP_EX_WITH_SEND,
	};
	struct ibv_qp *qps[] = { ibv_create_qp_ex(context, &attr),
				 ibv_create_qp_ex(context, &attr) };

	require(qps[0] && qps[1], "QPs");
	for (size_t i = 0; i < ARRAY_SIZE(qps); i++)
		ibv_wr_start(ibv_qp_to_qp_ex(qps[i]));
	for (size_t i = 0; i < ARRAY_SIZE(qps); i++)
		ibv_wr_abort(ibv_qp_to_qp_ex(qps[i]));
	require(!ibv_destroy_qp(qps[0]) && !ibv_destroy_qp(qps[1]) && !ibv_destroy_cq(cq) &&
			!ibv_dealloc_pd(attr.pd),
		"destroy");
}

static __attribute__((noreturn)) void hang(void)
{
	struct ibv_async_event event;

	for (;;)
		ibv_get_async_event(context, &event);
}

static __attribute__((noreturn)) void call_for_ever(void)
{
	puts("running");
	fflush(stdout);
	for (;;)
		make_calls(NULL);
}

int main(int argc, char **argv)
{
	const char *role = argc > 1 ? argv[1] : "";

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (argc > 2)
		prctl(PR_SET_NAME, argv[2]);
	if (!strcmp(role, "many")) {
		ibv_free_device_list(ibv_get_device_list(NULL));
		be_many();
	} else {
		open_device();
	}
	if (!strcmp(role, "calls"))
		make_calls(NULL);
	else if (!strcmp(role, "polls"))
		poll_in_vain();
	else if (!strcmp(role, "failures"))
		fail_and_flush();
	else if (!strcmp(role, "batches"))
		interleave_batches();
	else if (!strcmp(role, "hang"))
		hang();
	else if (!strcmp(role, "endless"))
		call_for_ever();
	return ibv_close_device(context);
}
