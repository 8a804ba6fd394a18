/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* rstream: latency and bandwidth of a stream, over rsockets or, for comparison, over TCP. */
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "examples/stream/rstream.h"

#define KIB 1024U
#define MIB (1024 * KIB)
#define SYNC_SIZE 16

/* The sizes of "-S all" are the powers of two, from 128 with the halfway points between. */
#define FIRST_SIZE 64
#define HALFWAY_FROM 128
#define LAST_SIZE (6 * MIB)

struct test {
	char name[32];
	unsigned int size, transfers, iterations;
};

static struct options options;
static uint8_t *buffer;

/* With "-T v", each direction carries the bytes 0, 1, 2... for as long as the program runs. */
static uint8_t next_sent, next_expected;

static void transfer(int fd, size_t size, bool sending)
{
	const struct socket_calls *calls = options.calls;

	for (size_t i = 0; sending && options.verify && i < size; i++)
		buffer[i] = next_sent++;
	for (size_t done = 0; done < size;) {
		ssize_t ret;

		if (options.mode == MODE_POLL)
			await(&options, fd, sending ? POLLOUT : POLLIN);
		ret = sending ? calls->send(fd, buffer + done, size - done, MSG_NOSIGNAL) :
				calls->recv(fd, buffer + done, size - done, 0);
		if (!ret)
			die("The peer closed the connection");
		if (ret < 0 && errno != EAGAIN)
			fail(&options, sending ? "rsend" : "rrecv");
		done += max(ret, 0);
	}
	for (size_t i = 0; !sending && options.verify && i < size; i++)
		if (buffer[i] != next_expected++)
			die("data verification failed byte %zu", i);
}

/* The client sends first. */
static void exchange(int fd, size_t size, unsigned int transfers)
{
	for (unsigned int i = 0; i < transfers; i++)
		transfer(fd, size, options.server);
	for (unsigned int i = 0; i < transfers; i++)
		transfer(fd, size, !options.server);
}

struct figure {
	char text[24];
};

/* In powers of 1,024, and with a tenth while there is a single digit: 64, 1.5k, 12m. */
static struct figure size_figure(unsigned long long size)
{
	static const char *const units[] = { "", "k", "m", "g" };
	unsigned long long unit = 1, whole, tenths;
	unsigned int power = 0;
	struct figure figure;

	for (; size / unit >= 1024 && power < ARRAY_SIZE(units) - 1; power++)
		unit *= 1024;
	whole = size / unit;
	tenths = size % unit * 10 / unit;
	if (whole < 10 && tenths)
		snprintf(figure.text, sizeof(figure.text), "%llu.%c%s", whole, (int)('0' + tenths),
			 units[power]);
	else
		snprintf(figure.text, sizeof(figure.text), "%llu%s", whole, units[power]);
	return figure;
}

/* In powers of 1,000. */
static struct figure count_figure(unsigned int count)
{
	static const char *const units[] = { "", "k", "m", "b" };
	unsigned int power = 0;
	struct figure figure;

	for (; count >= 1000; count /= 1000)
		power++;
	snprintf(figure.text, sizeof(figure.text), "%u%s", count, units[power]);
	return figure;
}

static void run(int fd, const struct test *test)
{
	unsigned long long transfers = 2ULL * test->transfers * test->iterations;
	unsigned long long bytes = transfers * test->size;
	double seconds;

	exchange(fd, SYNC_SIZE, 1);
	seconds = seconds_now();
	for (unsigned int i = 0; i < test->iterations; i++)
		exchange(fd, test->size, test->transfers);
	seconds = seconds_now() - seconds;
	printf("%-10s%-8s%-8s%-8s%-8s%8.2fs%10.2f%11.2f\n", test->name,
	       size_figure(test->size).text, count_figure(test->transfers).text,
	       count_figure(test->iterations).text, size_figure(bytes).text, seconds,
	       (double)bytes * 8 / seconds / 1e9, seconds * 1e6 / (double)transfers);
	fflush(stdout);
}

static unsigned int next_size(unsigned int size)
{
	if (size < HALFWAY_FROM)
		return 2 * size;
	return size & (size - 1) ? size / 3 * 4 : size / 2 * 3;
}

static bool is_in_short_series(unsigned int size)
{
	return size == 64 || size == 4 * KIB || size == 64 * KIB || size == MIB;
}

static unsigned int repetitions_for(unsigned int size)
{
	if (size >= 64 * KIB)
		return size >= MIB ? 100 : 1000;
	return size >= KIB ? 10000 : 100000;
}

static void run_series(int fd, bool bandwidth)
{
	for (unsigned int size = FIRST_SIZE; size <= LAST_SIZE; size = next_size(size)) {
		struct test test = { .size = size,
				     .transfers = bandwidth ? repetitions_for(size) : 1,
				     .iterations = bandwidth ? 1 : repetitions_for(size) };

		snprintf(test.name, sizeof(test.name), "%s_%s", size_figure(size).text,
			 bandwidth ? "bw" : "lat");
		if (options.all_sizes || is_in_short_series(size))
			run(fd, &test);
	}
}

static void await_child(pid_t child)
{
	int status;

	if (child < 0 || waitpid(child, &status, 0) < 0)
		die("fork: %m");
	if (status)
		exit(EXIT_FAILURE);
}

/* Each series has a connection of its own. */
static void run_connection(int listener, bool bandwidth)
{
	int fd = options.server ? connect_to_server(&options, bandwidth) :
				  accept_client(&options, listener);
	pid_t child = options.fork && !options.server ? fork() : 0;

	if (child) {
		await_child(child);
		options.calls->close(fd);
		return;
	}
	if (options.custom)
		run(fd, &(struct test){ "custom", options.size, options.transfers,
					options.iterations });
	else
		run_series(fd, bandwidth);
	options.calls->shutdown(fd, SHUT_RDWR);
	options.calls->close(fd);
	if (options.fork && !options.server)
		_exit(EXIT_SUCCESS);
}

int main(int argc, char **argv)
{
	int listener;

	parse_options(&options, argc, argv);
	buffer = allocate_array(1, options.custom ? max(options.size, SYNC_SIZE) : LAST_SIZE);
	listener = options.server ? -1 : listen_for_clients(&options);
	printf("%-10s%-8s%-8s%-8s%-8s%8s %10s%13s\n", "name", "bytes", "xfers", "iters", "total",
	       "time", "Gb/sec", "usec/xfer");
	fflush(stdout);
	run_connection(listener, false);
	if (!options.custom)
		run_connection(listener, true);
	if (listener >= 0)
		options.calls->close(listener);
	free(buffer);
	return EXIT_SUCCESS;
}
