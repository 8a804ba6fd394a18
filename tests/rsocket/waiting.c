/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Waiting: mixed descriptors, several threads on one socket, signals, and random traffic. */
#include <signal.h>
#include <stdatomic.h>

#include "tests/rsocket/fixture.h"

static void poll_and_select_mix_both_kinds(void **state)
{
	struct pair *p = *state;
	struct pollfd entries[3] = { { p->server, POLLIN, 0 },
				     { 0, POLLIN, 0 },
				     { -1, POLLIN, 0 } };
	struct timeval timeout = { 0, 10000 };
	fd_set readable;
	int ends[2];

	assert_int_equal(pipe(ends), 0);
	entries[1].fd = ends[0];
	assert_int_equal(rpoll(entries, 3, 10), 0);
	assert_int_equal(write(ends[1], "x", 1), 1);
	FD_ZERO(&readable);
	FD_SET(p->server, &readable);
	FD_SET(ends[0], &readable);
	assert_int_equal(rselect(FD_SETSIZE, &readable, NULL, NULL, NULL), 1);
	assert_true(FD_ISSET(ends[0], &readable) && !FD_ISSET(p->server, &readable));
	send_text(p->client, "x");
	await_events(p->server, POLLIN);
	assert_int_equal(rpoll(entries, 3, -1), 2);
	close(ends[0]);
	close(ends[1]);
	assert_refused(rselect(FD_SETSIZE, &readable, NULL, NULL, NULL), EBADF, "not open");
	FD_ZERO(&readable);
	FD_SET(p->client, &readable);
	assert_int_equal(rselect(FD_SETSIZE, &readable, NULL, NULL, &timeout), 0);
	assert_int_equal(timeout.tv_usec, 0);
}

static void *wait_in_set(void *set)
{
	struct epoll_event event;

	return repoll_wait(*(int *)set, &event, 1, PATIENCE_MS) == 1 ? event.data.ptr : NULL;
}

static void an_epoll_set_follows_its_changes(void **state)
{
	struct pair *p = *state;
	struct epoll_event event = { EPOLLIN | EPOLLONESHOT, { .ptr = p } }, got[2];
	int set = repoll_create(0), ends[2];
	pthread_t thread;
	void *data;

	pthread_create(&thread, NULL, wait_in_set, &set);
	usleep(20000);
	assert_int_equal(repoll_ctl(set, EPOLL_CTL_ADD, p->server, &event), 0);
	assert_refused(repoll_ctl(set, EPOLL_CTL_ADD, p->server, &event), EEXIST, "already");
	send_text(p->client, "x");
	pthread_join(thread, &data);
	assert_ptr_equal(data, p);
	assert_int_equal(repoll_wait(set, got, 2, 0), 0);

	event.events = EPOLLIN | EPOLLOUT;
	assert_int_equal(pipe(ends), 0);
	assert_int_equal(repoll_ctl(set, EPOLL_CTL_MOD, p->server, &event), 0);
	assert_int_equal(repoll_ctl(set, EPOLL_CTL_ADD, ends[1], &event), 0);
	assert_int_equal(repoll_wait(set, got, 2, -1), 2);
	rclose(p->server);
	p->server = -1;
	assert_int_equal(repoll_wait(set, got, 2, -1), 1);
	assert_int_equal(got[0].events, EPOLLOUT);
	assert_int_equal(rclose(set) | close(ends[0]) | close(ends[1]), 0);
}

struct reader {
	pthread_t thread;
	int fd;
	atomic_bool done;
	ssize_t result;
	int error;
};

static void *read_a_byte(void *argument)
{
	struct reader *reader = argument;

	reader->result = rread(reader->fd, &(char){ 0 }, 1);
	reader->error = errno;
	reader->done = true;
	return NULL;
}

static void start_reader(struct reader *reader, int fd)
{
	*reader = (struct reader){ .fd = fd };
	pthread_create(&reader->thread, NULL, read_a_byte, reader);
	usleep(20000);
}

static void closing_wakes_a_reader(void **state)
{
	struct pair *p = *state;
	struct reader reader;

	start_reader(&reader, p->server);
	assert_int_equal(rclose(p->server), 0);
	p->server = -1;
	pthread_join(reader.thread, NULL);
	assert_true(reader.result == 0 || reader.error == EBADF || reader.error == ECONNRESET);
}

static void a_cancelled_reader_leaves_the_socket_usable(void **state)
{
	struct pair *p = *state;
	struct reader reader;
	void *result;

	start_reader(&reader, p->server);
	pthread_cancel(reader.thread);
	pthread_join(reader.thread, &result);
	assert_ptr_equal(result, PTHREAD_CANCELED);
	send_text(p->client, "after");
	expect_text(p->server, "after");
}

static void do_nothing(int signal)
{
}

static void signals_interrupt_unless_they_restart(void **state)
{
	struct sigaction action = { .sa_handler = do_nothing, .sa_flags = SA_RESTART };
	struct pair *p = *state;
	struct reader reader;

	sigaction(SIGUSR1, &action, NULL);
	start_reader(&reader, p->server);
	pthread_kill(reader.thread, SIGUSR1);
	usleep(20000);
	assert_false(reader.done);
	action.sa_flags = 0;
	sigaction(SIGUSR1, &action, NULL);
	for (; !reader.done; usleep(1000))
		pthread_kill(reader.thread, SIGUSR1);
	pthread_join(reader.thread, NULL);
	assert_int_equal(reader.error, EINTR);
	signal(SIGUSR1, SIG_DFL);
}

/* One direction of a connection. Both of its threads derive each byte from its position. */
struct flow {
	int from, to;
	uint64_t seed;
	unsigned int writes, completed, largest;
	uint64_t sent, received;
	bool corrupt;
};

static uint8_t byte_at(uint64_t position)
{
	return (position * 0x9e3779b97f4a7c15) >> 56;
}

static size_t random_size(uint64_t *seed, unsigned int largest)
{
	return 1 + next_random(seed) % (next_random(seed) % 16 ? 40 : largest);
}

/* Picks between blocking in the call, and blocking in rpoll() first. */
static int random_flags(uint64_t *seed, int fd, short event)
{
	if (next_random(seed) % 2)
		return 0;
	rpoll(&(struct pollfd){ fd, event, 0 }, 1, -1);
	return MSG_DONTWAIT;
}

static void *produce(void *argument)
{
	struct flow *flow = argument;
	uint8_t *bytes = malloc(flow->largest);
	uint64_t seed = flow->seed;

	for (unsigned int n = 0; bytes && n < flow->writes; n++) {
		size_t size = random_size(&seed, flow->largest);
		ssize_t sent;

		for (size_t i = 0; i < size; i++)
			bytes[i] = byte_at(flow->sent + i);
		sent = rsend(flow->from, bytes, size, random_flags(&seed, flow->from, POLLOUT));
		if (sent <= 0)
			break;
		flow->sent += sent;
		flow->completed++;
	}
	rshutdown(flow->from, SHUT_WR);
	free(bytes);
	return NULL;
}

static void *consume(void *argument)
{
	static const int ways[] = { 0, 0, MSG_WAITALL, MSG_PEEK };
	struct flow *flow = argument;
	uint8_t *bytes = malloc(flow->largest);
	uint64_t seed = ~flow->seed;
	ssize_t got = !!bytes;

	while (got > 0) {
		int flags = ways[next_random(&seed) % 4];

		flags |= random_flags(&seed, flow->to, POLLIN);
		got = rrecv(flow->to, bytes, random_size(&seed, flow->largest), flags);
		for (ssize_t i = 0; i < got; i++)
			flow->corrupt |= bytes[i] != byte_at(flow->received + i);
		flow->corrupt |= got < 0;
		if (got > 0 && !(flags & MSG_PEEK))
			flow->received += got;
	}
	free(bytes);
	return NULL;
}

/* Four threads, two on each socket: a lost wake-up stops them for good. */
static void run_both_ways(struct pair p, unsigned int writes, unsigned int largest)
{
	struct flow flows[2] = { { .from = p.client, .to = p.server, .seed = 1 },
				 { .from = p.server, .to = p.client, .seed = 2 } };
	pthread_t threads[4];

	for (int i = 0; i < 2; i++) {
		flows[i].writes = on_software_device() ? writes : writes / 50;
		flows[i].largest = largest;
		pthread_create(&threads[i], NULL, produce, &flows[i]);
		pthread_create(&threads[2 + i], NULL, consume, &flows[i]);
	}
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
	for (int i = 0; i < 2; i++) {
		assert_int_equal(flows[i].completed, flows[i].writes);
		assert_int_equal(flows[i].received, flows[i].sent);
		assert_false(flows[i].corrupt);
	}
	close_pair(p);
}

static void random_traffic_survives_small_queues(void **state)
{
	run_both_ways(connect_pair(make_small), 5000, 20000);
}

static void random_traffic_survives_large_messages(void **state)
{
	run_both_ways(connect_pair(NULL), 1000, 300000);
}

static void random_traffic_wraps_the_16_bit_counts(void **state)
{
	run_both_ways(connect_pair(NULL), 70000, 500);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		pair_test(poll_and_select_mix_both_kinds),
		pair_test(an_epoll_set_follows_its_changes),
		pair_test(closing_wakes_a_reader),
		pair_test(a_cancelled_reader_leaves_the_socket_usable),
		pair_test(signals_interrupt_unless_they_restart),
		cmocka_unit_test(random_traffic_survives_small_queues),
		cmocka_unit_test(random_traffic_survives_large_messages),
		cmocka_unit_test(random_traffic_wraps_the_16_bit_counts),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
