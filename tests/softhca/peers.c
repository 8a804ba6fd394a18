/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Peers that are slow, stopped, dead or replaced. */
#include <sys/stat.h>

#include "tests/softhca/support.h"
#include "util/sanitizer.h"

/* A child that is forked while this process's engine has its thread. */
static struct host *add_late_host(struct pair *p)
{
	if (UNDER_TSAN)
		skip_because(
			"TSan allows no new thread in the child of a process that has several");
	return add_host(p, true, NULL);
}

static void request_to_a_dead_peer_exceeds_its_retries(struct pair *p)
{
	connect_impatiently(p);
	transfer(&p->a, p->opcode, 64);
	kill_host(p->b.host);
	post_op(&p->a, p->opcode, 64);
	assert_completion(&p->a, IBV_WC_RETRY_EXC_ERR);
	assert_reason(p->a.host, DEVICE, "no answer from QP .*process");
	assert_state(&p->a, IBV_QPS_ERR);
}

static void requests_in_flight_to_a_dying_peer_complete_once_each(struct pair *p)
{
	connect_impatiently(p);
	stop_host(p->b.host);
	/* More than the link has cells for. */
	for (int i = 0; i < 300; i++)
		post_op(&p->a, IBV_WR_SEND, 8);
	kill_host(p->b.host);
	assert_completion(&p->a, IBV_WC_RETRY_EXC_ERR);
	assert_completions(&p->a, 299, IBV_WC_WR_FLUSH_ERR);
}

static void unreliable_requests_to_a_dead_peer_succeed(struct pair *p)
{
	kill_host(p->b.host);
	post_op(&p->a, IBV_WR_SEND, 8);
	assert_completion(&p->a, IBV_WC_SUCCESS);
}

static void peer_that_pauses_is_not_taken_for_lost(struct pair *p)
{
	struct work work;

	connect_impatiently(p);
	work = work_for(&p->a, IBV_WR_SEND, 64);
	post_receive(&p->b, 0, 64);
	stop_host(p->b.host);
	post(&p->a, &work);
	usleep(300 * 1000);
	assert_idle(&p->a);
	continue_host(p->b.host);
	assert_done(&p->a, &work, 0);
}

/* The first QP fills the link. Of those that then find no room, one has no timeout. */
static void peer_that_stays_stopped_is_lost_in_the_end(struct pair *p)
{
	struct end *hasty = add_end(p, p->a.host), *patient = add_end(p, p->a.host);
	struct end *targets[] = { add_end(p, p->b.host), add_end(p, p->b.host) };
	uint64_t start = now_us();

	connect_impatiently(p);
	introduce(hasty, targets[0]);
	introduce(patient, targets[1]);
	hasty->attr.timeout = 8;
	patient->attr.timeout = 0;
	bring_to(hasty, IBV_QPS_RTS);
	bring_to(patient, IBV_QPS_RTS);
	bring_to(targets[1], IBV_QPS_RTS);
	post_receive(targets[1], 0, 0);
	stop_host(p->b.host);
	for (int i = 0; i < 256; i++)
		post_op(&p->a, IBV_WR_SEND, 8);
	post_op(hasty, IBV_WR_SEND, 0);
	post_op(patient, IBV_WR_SEND, 0);
	usleep(4 * 1000 * 1000);
	assert_completion(&p->a, IBV_WC_RETRY_EXC_ERR);
	assert_reason(p->a.host, DEVICE, "process is stopped");
	assert_true(now_us() - start >= UINT64_C(5000000));
	assert_completions(&p->a, 255, IBV_WC_WR_FLUSH_ERR);
	assert_completion(hasty, IBV_WC_RETRY_EXC_ERR);
	continue_host(p->b.host);
	assert_completion(patient, IBV_WC_SUCCESS);
	assert_receive(targets[1], IBV_WC_SUCCESS);
}

static void stopped_peer_holds_up_nobody_else(struct pair *p)
{
	struct end *near = add_end(p, p->a.host), *far = add_end(p, add_late_host(p));

	stop_host(p->b.host);
	for (int i = 0; i < 300; i++)
		post_op(&p->a, IBV_WR_SEND, 8);
	connect_ends(near, far);
	transfer(near, IBV_WR_SEND, 64);
	transfer(far, IBV_WR_ATOMIC_FETCH_AND_ADD, 8);
	bring_to(&p->a, IBV_QPS_RESET);
	continue_host(p->b.host);
}

static void datagrams_for_a_stopped_peer_are_dropped_in_the_end(struct pair *p)
{
	stop_host(p->b.host);
	for (int i = 0; i < 300; i++)
		post_op(&p->a, IBV_WR_SEND, 8);
	assert_completions(&p->a, 300, IBV_WC_SUCCESS);
	continue_host(p->b.host);
}

/* This is what shows that direct copies happen, and that --no-direct stops them. */
static void only_a_direct_copy_needs_nothing_of_its_target(struct pair *p)
{
	struct work work = work_for(&p->a, p->opcode, 4 * KIB);

	transfer(&p->a, IBV_WR_SEND, 0);
	scramble(&p->a, 0, 4 * KIB);
	stop_host(p->b.host);
	post(&p->a, &work);
	if (!direct_is_allowed(&p->b)) {
		assert_idle(&p->a);
		continue_host(p->b.host);
	}
	assert_done(&p->a, &work, 0);
	continue_host(p->b.host);
}

/* Or it could fall between the read and the write of the next atomic, and be undone. */
static void write_to_a_word_that_atomics_use_is_left_to_its_target(struct pair *p)
{
	struct work work = work_for(&p->a, IBV_WR_RDMA_WRITE, sizeof(uint64_t));

	transfer(&p->a, IBV_WR_ATOMIC_FETCH_AND_ADD, sizeof(uint64_t));
	stop_host(p->b.host);
	post(&p->a, &work);
	assert_idle(&p->a);
	continue_host(p->b.host);
	assert_done(&p->a, &work, 0);
}

/* End a is seen polling, so it is not rung and the messages pile up. */
static void command_comes_after_all_that_was_sent_before_it(struct pair *p)
{
	for (int round = 0; round < 3; round++) {
		for (int i = 0; i < 100; i++)
			transfer(&p->b, IBV_WR_SEND, 0);
		post_receives(&p->a, 200, 0);
		for (int i = 0; i < 200; i++)
			post_op(&p->b, IBV_WR_SEND, 0);
		bring_to(&p->a, IBV_QPS_ERR);
		assert_receives(&p->a, 200, IBV_WC_SUCCESS);
		assert_completions(&p->b, 200, IBV_WC_SUCCESS);
		reconnect(p);
	}
}

static void datagram_outlives_its_sender(struct pair *p)
{
	struct end *sender = add_end(p, add_late_host(p));

	introduce(sender, &p->b);
	bring_to(sender, IBV_QPS_RTS);
	post_receive(&p->b, 0, 64);
	stop_host(p->b.host);
	post_op(sender, IBV_WR_SEND, 64);
	assert_completion(sender, IBV_WC_SUCCESS);
	kill_host(sender->host);
	/* A newcomer clears the dead one's slot, and must not take it. */
	add_late_host(p);
	continue_host(p->b.host);
	assert_receive(&p->b, IBV_WC_SUCCESS);
	assert_copied(&p->b, GRH_SIZE, sender, 0, 64);
}

static void *die_on_completion(void *cq)
{
	struct ibv_wc wc;

	while (!ibv_poll_cq(cq, 1, &wc))
		;
	kill(getpid(), SIGKILL);
	return NULL;
}

static int start_dying_on_completion(void *cq)
{
	pthread_t thread;

	return pthread_create(&thread, NULL, die_on_completion, *(struct ibv_cq **)cq);
}

static void receiver_that_dies_at_once_does_not_fail_the_send(struct pair *p)
{
	connect_impatiently(p);
	post_receive(&p->b, 0, 64);
	assert_int_equal(CALL(p->b.host, start_dying_on_completion, p->b.recv_cq), 0);
	post_op(&p->a, IBV_WR_SEND, 64);
	assert_completion(&p->a, IBV_WC_SUCCESS);
	kill_host(p->b.host);
	assert_copied(&p->b, 0, &p->a, 0, 64);
}

static bool runs_sleep(pid_t pid)
{
	char path[64], name[16] = "";
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/comm", pid);
	file = fopen(path, "re");
	assert_non_null(file);
	assert_non_null(fgets(name, sizeof(name), file));
	fclose(file);
	return !strcmp(name, "sleep\n");
}

static void exec_on_signal(int signal)
{
	execl("/bin/sleep", "sleep", "60", NULL);
}

static int arrange_exec(void *unused)
{
	return signal(SIGUSR1, exec_on_signal) == SIG_ERR;
}

static void peer_that_execs_is_gone_though_its_pid_lives(struct pair *p)
{
	uint64_t start = now_us();

	connect_impatiently(p);
	transfer(&p->a, IBV_WR_RDMA_WRITE, 64);
	assert_int_equal(CALL(p->b.host, arrange_exec, start), 0);
	assert_return_code(kill(p->b.host->pid, SIGUSR1), errno);
	while (!runs_sleep(p->b.host->pid))
		assert_true(keep_waiting(start, PATIENCE_MS));
	post_op(&p->a, IBV_WR_RDMA_WRITE, 64);
	assert_completion(&p->a, IBV_WC_RETRY_EXC_ERR);
	kill_host(p->b.host);
}

static blkcnt_t fabric_blocks(void)
{
	struct stat status;

	assert_return_code(stat(state_path(), &status), errno);
	return status.st_blocks;
}

static void kill_a_busy_peer(struct pair *p)
{
	struct end *near = add_end(p, p->a.host), *far = add_end(p, add_late_host(p));

	connect_ends(near, far);
	transfer(near, IBV_WR_SEND, 300 * KIB);
	transfer(far, IBV_WR_SEND, 300 * KIB);
	kill_host(far->host);
}

static void what_the_dead_leave_is_reclaimed(struct pair *p)
{
	/* A link that has carried such messages has over 500 KiB. */
	blkcnt_t allowed = fabric_blocks() + 64 * KIB / 512;
	uint64_t start;

	for (int i = 0; i < 12; i++)
		kill_a_busy_peer(p);
	for (start = now_us(); fabric_blocks() > allowed;)
		assert_true(keep_waiting(start, PATIENCE_MS));
}

static const struct test tests[] = {
	TEST(request_to_a_dead_peer_exceeds_its_retries, RC | PROCESSES,
	     .opcodes = SEND | WRITE | READ | ADD, .unconnected = true),
	TEST(requests_in_flight_to_a_dying_peer_complete_once_each, RC | PROCESSES, .depth = 300,
	     .unconnected = true),
	TEST(unreliable_requests_to_a_dead_peer_succeed, UC | UD | PROCESSES),
	TEST(peer_that_pauses_is_not_taken_for_lost, RC | PROCESSES, .unconnected = true),
	TEST(peer_that_stays_stopped_is_lost_in_the_end, RC | PROCESSES, .depth = 256,
	     .unconnected = true),
	TEST(stopped_peer_holds_up_nobody_else, RC | PROCESSES, .depth = 300),
	TEST(datagrams_for_a_stopped_peer_are_dropped_in_the_end, UD | PROCESSES, .depth = 300),
	TEST(only_a_direct_copy_needs_nothing_of_its_target, RC | PROCESSES,
	     .opcodes = WRITE | READ),
	TEST(write_to_a_word_that_atomics_use_is_left_to_its_target, RC | PROCESSES),
	TEST(command_comes_after_all_that_was_sent_before_it, UC | PROCESSES, .depth = 200),
	TEST(datagram_outlives_its_sender, UD | PROCESSES),
	TEST(receiver_that_dies_at_once_does_not_fail_the_send, RC | PROCESSES,
	     .unconnected = true),
	TEST(peer_that_execs_is_gone_though_its_pid_lives, RC | PROCESSES, .unconnected = true),
	TEST(what_the_dead_leave_is_reclaimed, RC | PROCESSES, .size = 300 * KIB),
};

int main(int argc, char **argv)
{
	return run_suite(tests, ARRAY_SIZE(tests), argc, argv);
}
