/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the software device does to the process that hosts it: its thread, signals and fork. */
#include <dirent.h>
#include <stdatomic.h>

#include "tests/softhca/support.h"

static int count_entries(const char *path)
{
	DIR *folder = opendir(path);
	int count = 0;

	assert_non_null(folder);
	while (readdir(folder))
		count++;
	closedir(folder);
	return count;
}

static struct ibv_context *open_first_device(void)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	struct ibv_context *context = list && *list ? ibv_open_device(*list) : NULL;

	if (list)
		ibv_free_device_list(list);
	return context;
}

static int open_and_close_often(struct pair *p)
{
	int threads = 0, descriptors = 0;

	for (int i = 0; i < 50; i++) {
		struct ibv_context *first = open_first_device(), *second = open_first_device();
		uint64_t start = now_us();

		/* Closing a context destroys what it holds. */
		if (!first || !second || !ibv_alloc_pd(first))
			return 1;
		threads = i ? threads : count_entries("/proc/self/task") - 1;
		if (count_entries("/proc/self/task") != threads + 1 || ibv_close_device(first) ||
		    ibv_close_device(second))
			return 2;
		while (count_entries("/proc/self/task") != threads)
			if (!keep_waiting(start, PATIENCE_MS))
				return 3;
		descriptors = i ? descriptors : count_entries("/proc/self/fd");
		if (count_entries("/proc/self/fd") != descriptors)
			return 4;
	}
	return 0;
}

static void one_thread_serves_all_contexts_and_ends_with_the_last(struct pair *p)
{
	assert_child_succeeds(p, open_and_close_often, _exit);
}

static int close_with_a_region_that_is_older_than_its_pd(struct pair *p)
{
	static char bytes[8];
	struct ibv_context *context = open_first_device();
	struct ibv_pd *pd = context ? ibv_alloc_pd(context) : NULL;
	struct ibv_mr *mr = pd ? ibv_reg_mr(pd, bytes, sizeof(bytes), 0) : NULL;

	pd = mr ? ibv_alloc_pd(context) : NULL;
	return !pd || ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_PD, pd, NULL, 0, 0) ||
	       ibv_close_device(context);
}

/* The wrong order shows under AddressSanitizer. */
static void closing_ends_a_region_before_the_pd_that_it_moved_to(struct pair *p)
{
	assert_child_succeeds(p, close_with_a_region_that_is_older_than_its_pd, _exit);
}

static int use_what_was_inherited(struct pair *p)
{
	struct ibv_wc wc;

	if (ibv_alloc_pd(p->a.host->context) || errno != EACCES || !strstr(verbena_why(), "fork"))
		return 1;
	if (ibv_destroy_qp(p->a.qp) != EACCES)
		return 2;
	return ibv_poll_cq(p->a.send_cq, 1, &wc) || ibv_close_device(p->a.host->context);
}

static void child_cannot_use_or_harm_what_it_inherited(struct pair *p)
{
	assert_child_succeeds(p, use_what_was_inherited, _exit);
	transfer(&p->a, IBV_WR_RDMA_WRITE, 64);
	transfer(&p->b, IBV_WR_SEND, 64);
}

static int open_and_exec(struct pair *p)
{
	return !open_first_device() || execlp("true", "true", NULL);
}

static void child_that_opens_the_device_and_execs_harms_nothing(struct pair *p)
{
	assert_child_succeeds(p, open_and_exec, _exit);
	transfer(&p->b, IBV_WR_RDMA_WRITE, 64);
	transfer(&p->a, IBV_WR_SEND, 64);
}

static void exit_at_once(int status, void *unused)
{
	_exit(status);
}

static int open_and_end_the_main_thread(struct pair *p)
{
	if (!open_first_device())
		return 1;
	/* The parent's exit handlers are not ours to run. */
	on_exit(exit_at_once, NULL);
	pthread_exit(NULL);
}

static void process_ends_with_its_last_own_thread(struct pair *p)
{
	assert_child_succeeds(p, open_and_end_the_main_thread, _exit);
}

static int print_with_no_standard_descriptors(struct pair *p)
{
	static const char noise[64] = "output";

	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		close(fd);
	if (!ibv_get_device_list(NULL) || !open_first_device())
		return 1;
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (pwrite(fd, noise, sizeof(noise), 0) < 0 && errno != EBADF && errno != ESPIPE)
			return 2;
	return 0;
}

static void output_of_a_daemon_does_not_land_in_the_fabric(struct pair *p)
{
	assert_child_succeeds(p, print_with_no_standard_descriptors, _exit);
	add_host(p, true, NULL);
}

static int fork_a_sleeper(void *pid)
{
	*(pid_t *)pid = fork();
	if (*(pid_t *)pid)
		return *(pid_t *)pid < 0;
	sleep(60);
	_exit(0);
}

static void child_does_not_keep_its_dead_parent_alive(struct pair *p)
{
	pid_t sleeper = 0;

	connect_impatiently(p);
	assert_int_equal(CALL(p->b.host, fork_a_sleeper, sleeper), 0);
	kill_host(p->b.host);
	post_op(&p->a, IBV_WR_SEND, 8);
	assert_completion(&p->a, IBV_WC_RETRY_EXC_ERR);
	assert_return_code(kill(sleeper, SIGKILL), errno);
	assert_reason(p->a.host, DEVICE, "has ended|no living process");
}

struct waiter {
	pthread_t thread;
	struct ibv_comp_channel *channel;
	atomic_bool returned;
	int error;
};

static void *wait_for_event(void *data)
{
	struct waiter *waiter = data;
	struct ibv_cq *cq;
	void *context;

	waiter->error = ibv_get_cq_event(waiter->channel, &cq, &context) ? errno : 0;
	if (!waiter->error)
		ibv_ack_cq_events(cq, 1);
	waiter->returned = true;
	return NULL;
}

static void start_waiter(struct waiter *waiter, struct end *end)
{
	*waiter = (struct waiter){ .channel = end->channel };
	assert_int_equal(pthread_create(&waiter->thread, NULL, wait_for_event, waiter), 0);
	settle();
}

static void wake_with_a_message(struct pair *p, struct waiter *waiter)
{
	assert_int_equal(ibv_req_notify_cq(p->a.recv_cq, 0), 0);
	transfer(&p->b, IBV_WR_SEND, 8);
	pthread_join(waiter->thread, NULL);
	assert_int_equal(waiter->error, 0);
}

/* The first waiter sleeps on the fabric and the second on the channel. */
static void waiting_threads_can_be_cancelled(struct pair *p)
{
	struct waiter waiters[3];
	void *result;

	start_waiter(&waiters[0], &p->a);
	start_waiter(&waiters[1], &p->a);
	for (int i = 0; i < 2; i++) {
		assert_int_equal(pthread_cancel(waiters[i].thread), 0);
		pthread_join(waiters[i].thread, &result);
		assert_ptr_equal(result, PTHREAD_CANCELED);
	}
	start_waiter(&waiters[2], &p->a);
	wake_with_a_message(p, &waiters[2]);
}

static void do_nothing(int signal)
{
}

static void signal_ends_a_wait_unless_its_handler_restarts_calls(struct pair *p)
{
	struct sigaction action = { .sa_handler = do_nothing };
	struct waiter waiter;

	assert_return_code(sigaction(SIGUSR1, &action, NULL), errno);
	start_waiter(&waiter, &p->a);
	for (uint64_t start = now_us(); !waiter.returned; pthread_kill(waiter.thread, SIGUSR1))
		assert_true(keep_waiting(start, PATIENCE_MS));
	pthread_join(waiter.thread, NULL);
	assert_int_equal(waiter.error, EINTR);

	action.sa_flags = SA_RESTART;
	assert_return_code(sigaction(SIGUSR1, &action, NULL), errno);
	start_waiter(&waiter, &p->a);
	for (int i = 0; i < 100; i++)
		assert_int_equal(pthread_kill(waiter.thread, SIGUSR1), 0);
	settle();
	assert_false(waiter.returned);
	wake_with_a_message(p, &waiter);
}

static void engine_thread_takes_no_signals(struct pair *p)
{
	sigset_t usr2, old;
	int taken;

	sigemptyset(&usr2);
	sigaddset(&usr2, SIGUSR2);
	pthread_sigmask(SIG_BLOCK, &usr2, &old);
	/* Any thread that had it unblocked would end the process. */
	assert_return_code(kill(getpid(), SIGUSR2), errno);
	settle();
	assert_int_equal(sigwait(&usr2, &taken), 0);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
}

/* The target is seen polling, so nobody rings it; the sender then makes no call either. */
static void target_that_stops_polling_is_still_served(struct pair *p)
{
	struct work work = work_for(&p->b, IBV_WR_RDMA_WRITE_WITH_IMM, 64);

	for (int round = 0; round < 5; round++) {
		for (int i = 0; i < 200; i++)
			transfer(&p->b, IBV_WR_SEND, 8);
		scramble(&p->b, 0, 64);
		post_receive(&p->a, 0, 0);
		expect_bytes(&p->a, 0, p->b.expected, 64);
		post(&p->b, &work);
		await_bytes(&p->a, 0, 64);
		assert_done(&p->b, &work, 0);
	}
}

static const struct test tests[] = {
	TEST(one_thread_serves_all_contexts_and_ends_with_the_last, ONCE),
	TEST(closing_ends_a_region_before_the_pd_that_it_moved_to, ONCE),
	TEST(child_cannot_use_or_harm_what_it_inherited, RC),
	TEST(child_that_opens_the_device_and_execs_harms_nothing, RC),
	TEST(process_ends_with_its_last_own_thread, ONCE),
	TEST(output_of_a_daemon_does_not_land_in_the_fabric, ONCE),
	TEST(child_does_not_keep_its_dead_parent_alive, RC | PROCESSES, .unconnected = true),
	TEST(waiting_threads_can_be_cancelled, RC, .channel = true),
	TEST(signal_ends_a_wait_unless_its_handler_restarts_calls, RC | PROCESSES, .channel = true),
	TEST(engine_thread_takes_no_signals, ONCE),
	TEST(target_that_stops_polling_is_still_served, RC | PROCESSES),
};

int main(int argc, char **argv)
{
	return run_suite(tests, ARRAY_SIZE(tests), argc, argv);
}
