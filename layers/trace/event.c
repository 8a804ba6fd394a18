/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Writes events, and introduces each process and thread before its first. */
#include "layers/trace/event.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "layers/trace/file.h"
#include "util/cancel.h"
#include "util/reason.h"

#define LONGEST_COMMAND 512

/* Each is 0 until it has been introduced. They guard no data, so they pair with nothing. */
static atomic_int pid;
/* A child may lack the page of these, so the fork handler leaves them alone: see pages.h. */
static __thread int tid, pid_of_tid;

static uint64_t read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * TRACE_SECOND + now.tv_nsec;
}

uint64_t trace_now(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

/* Times are in microseconds. */
static void write_event(enum phase phase, const char *category, const char *name, uint64_t start,
			const struct json *args)
{
	char record[TRACE_BLOCK], extra[48] = "";
	int length;

	if (phase == PHASE_WHOLE) {
		uint64_t duration = trace_now() - start;

		snprintf(extra, sizeof(extra), ",\"dur\":%" PRIu64 ".%03" PRIu64, duration / 1000,
			 duration % 1000);
	}
	length = snprintf(record, sizeof(record),
			  ",{\"ph\":\"%c\",\"cat\":\"%s\",\"name\":\"%s\",\"pid\":%d,\"tid\":%d,"
			  "\"ts\":%" PRIu64 ".%03" PRIu64 "%s,\"args\":{%s}}\n",
			  phase, category, name, (int)pid, tid, start / 1000, start % 1000,
			  phase == PHASE_INSTANT ? ",\"s\":\"t\"" : extra, args->text);
	if (length > 0 && (size_t)length < sizeof(record))
		trace_file_add(record, length);
}

static void write_name(const char *kind, const char *name)
{
	struct json args;

	json_start(&args);
	json_text(&args, "name", name);
	write_event(PHASE_METADATA, "__metadata", kind, 0, &args);
}

static void add_command(struct json *args)
{
	char command[LONGEST_COMMAND + 1] = "";
	int fd = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
	ssize_t length;

	if (fd < 0)
		return;
	length = read(fd, command, LONGEST_COMMAND);
	close(fd);
	for (ssize_t i = 0; i < length - 1; i++)
		if (!command[i])
			command[i] = ' ';
	json_text(args, "command", command);
}

static void introduce_process(uint64_t start)
{
	char host[HOST_NAME_MAX + 1] = "";
	struct json args;

	write_name("process_name", program_invocation_short_name);
	gethostname(host, sizeof(host) - 1);
	json_start(&args);
	json_text(&args, "host", host);
	json_number(&args, "parent", getppid());
	json_number(&args, "unix_time_us",
		    (int64_t)(read_clock(CLOCK_REALTIME) - (trace_now() - start)) / 1000);
	add_command(&args);
	write_event(PHASE_INSTANT, "process", "process", start, &args);
}

static COLD void introduce(uint64_t start)
{
	int saved_errno = errno;
	int cancel_state = forbid_cancel();
	char name[16] = "";

	tid = gettid();
	pid_of_tid = getpid();
	if (!atomic_exchange(&pid, pid_of_tid))
		introduce_process(start);
	prctl(PR_GET_NAME, name);
	write_name("thread_name", name);
	restore_cancel(cancel_state);
	errno = saved_errno;
}

void trace_event(enum phase phase, const char *category, const char *name, uint64_t start,
		 const struct json *args)
{
	if (unlikely(!tid || pid_of_tid != pid))
		introduce(start);
	write_event(phase, category, name, start, args);
}

static void after_fork_in_child(void)
{
	pid = 0;
}

int trace_start(const char *path)
{
	int err = trace_file_open(path);

	if (!err && pthread_atfork(NULL, NULL, after_fork_in_child))
		return refuse(ENOMEM, "no memory for the trace layer's fork handler");
	return err;
}
