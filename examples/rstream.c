/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* rstream: latency and bandwidth of a stream, over rsockets or, for comparison, over TCP. */
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "examples/rstream.h"

#define SYNC_SIZE 16

/* The sizes of "-S all" are the powers of two, from 128 with the halfway points between. */
#define FIRST_SIZE 64
#define HALFWAY_FROM 128
#define LAST_SIZE (6 << 20)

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

static const char *size_text(char text[static 24], unsigned long long size)
{
	unsigned int power = size >> 30 ? 3 : size >> 20 ? 2 : size >> 10 ? 1 : 0;
	unsigned long long whole = size >> 10 * power;
	unsigned int tenths = (size - (whole << 10 * power)) * 10 >> 10 * power;

	if (whole < 10 && tenths)
		snprintf(text, 24, "%u.%u%c", (unsigned int)whole, tenths % 10, " kmg"[power]);
	else
		snprintf(text, 24, "%llu%.*s", whole, !!power, &" kmg"[power]);
	return text;
}

static const char *count_text(char text[static 24], unsigned int count)
{
	const char *unit = " kmb";

	for (; count >= 1000; count /= 1000)
		unit++;
	snprintf(text, 24, "%u%.*s", count, *unit != ' ', unit);
	return text;
}

static double seconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void run(int fd, const struct test *test)
{
	unsigned long long transfers = 2ULL * test->transfers * test->iterations;
	unsigned long long bytes = transfers * test->size;
	char texts[4][24];
	double seconds;

	exchange(fd, SYNC_SIZE, 1);
	seconds = seconds_now();
	for (unsigned int i = 0; i < test->iterations; i++)
		exchange(fd, test->size, test->transfers);
	seconds = seconds_now() - seconds;
	printf("%-10s%-8s%-8s%-8s%-8s%8.2fs%10.2f%11.2f\n", test->name,
	       size_text(texts[0], test->size), count_text(texts[1], test->transfers),
	       count_text(texts[2], test->iterations), size_text(texts[3], bytes), seconds,
	       (double)bytes * 8 / seconds / 1e9, seconds * 1e6 / (double)transfers);
	fflush(stdout);
}

static unsigned int next_size(unsigned int size)
{
	if (size < HALFWAY_FROM)
		return 2 * size;
	return size & (size - 1) ? size / 3 * 4 : size / 2 * 3;
}

static unsigned int repetitions_for(unsigned int size)
{
	return size >= 1 << 20 ? 100 : size >= 1 << 16 ? 1000 : size >= 1 << 10 ? 10000 : 100000;
}

static void run_series(int fd, bool bandwidth)
{
	for (unsigned int size = FIRST_SIZE; size <= LAST_SIZE; size = next_size(size)) {
		struct test test = { .size = size, .transfers = 1, .iterations = 1 };
		char text[24];

		if (!options.all_sizes && size != 64 && size != 1 << 12 && size != 1 << 16 &&
		    size != 1 << 20)
			continue;
		snprintf(test.name, sizeof(test.name), "%s_%s", size_text(text, size),
			 bandwidth ? "bw" : "lat");
		*(bandwidth ? &test.transfers : &test.iterations) = repetitions_for(size);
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
	buffer = calloc(1, options.custom ? max(options.size, SYNC_SIZE) : LAST_SIZE);
	if (!buffer)
		die("Couldn't allocate the buffer");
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
