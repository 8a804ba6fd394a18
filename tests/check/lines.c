/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Captures the standard error of each test's process, and matches its lines. */
#include "tests/check/lines.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define PREFIX "verbena: "
#define MAX_LINES 64

static char captured[64 * KIB];
static bool taken[MAX_LINES];
static const char *allowed;
static off_t start;
static void (*body)(struct pair *p);

/* Gives the number of complete lines since the test began. */
static size_t read_lines(char *lines[MAX_LINES])
{
	ssize_t size = pread(STDERR_FILENO, captured, sizeof(captured) - 1, start);
	size_t count = 0;

	assert_return_code(size, errno);
	captured[size] = '\0';
	for (char *rest = captured, *end; (end = strchr(rest, '\n')); rest = end + 1) {
		assert_true(count < MAX_LINES);
		*end = '\0';
		lines[count++] = rest;
	}
	return count;
}

static bool take_line(const char *pattern)
{
	char *lines[MAX_LINES];
	size_t count = read_lines(lines), i;
	regex_t regex;

	assert_int_equal(regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB), 0);
	for (i = 0; i < count; i++)
		if (!taken[i] && !strncmp(lines[i], PREFIX, strlen(PREFIX)) &&
		    !regexec(&regex, lines[i] + strlen(PREFIX), 0, NULL, 0))
			break;
	regfree(&regex);
	return i < count && (taken[i] = true);
}

PRINTF_LIKE(2, 0) static void await_line(struct ibv_cq *cq, const char *format, va_list args)
{
	uint64_t began = now_us();
	char pattern[512];
	struct ibv_wc wc;

	vsnprintf(pattern, sizeof(pattern), format, args);
	while (!take_line(pattern)) {
		if (cq)
			assert_int_equal(ibv_poll_cq(cq, 1, &wc), 0);
		if (now_us() - began > PATIENCE_MS * UINT64_C(1000))
			fail_because("no line matches \"%s\"", pattern);
		settle();
	}
}

void expect_line(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	await_line(NULL, format, args);
	va_end(args);
}

void expect_line_polling(struct ibv_cq *cq, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	await_line(cq, format, args);
	va_end(args);
}

void allow_lines(const char *pattern)
{
	allowed = pattern;
}

void expect_no_line(void)
{
	char *lines[MAX_LINES];
	size_t count = read_lines(lines);

	/* Lines that come meanwhile are past the count. */
	while (allowed && take_line(allowed))
		continue;
	/* A test that has made its mistake may be slow to poll the other end, or never do so. */
	while (memchr(taken, true, sizeof(taken)) &&
	       take_line("has failed, and no completion that"))
		continue;
	read_lines(lines);
	/* The leak checker remarks on the threads that a forked child lacks. */
	for (size_t i = 0; i < count; i++)
		if (!taken[i] && !strstr(lines[i], "was not suspended"))
			fail_because("unexpected: %s", lines[i]);
}

size_t count_lines(void)
{
	char *lines[MAX_LINES];

	return read_lines(lines);
}

void await_failure(struct end *end, bool of_receive)
{
	struct ibv_cq *cq = of_receive ? end->recv_cq : end->send_cq;
	struct ibv_wc wc;

	assert_int_equal(poll_for(end->host, cq, &wc, 1, PATIENCE_MS), 1);
	assert_int_not_equal(wc.status, IBV_WC_SUCCESS);
}

void await_error_state(struct end *end)
{
	for (uint64_t began = now_us(); query_qp(end).qp_state != IBV_QPS_ERR;)
		assert_true(keep_waiting(began, PATIENCE_MS));
}

void need_software_device(const struct pair *p)
{
	if (!is_software_device(p->a.host))
		skip_because("only the software device knows this cause");
}

/* So that the fixture finds nothing left over. */
static void tidy(struct end *end)
{
	struct ibv_wc wc[MAX_BATCH];

	ignore_events(end->host);
	modify_qp(end, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_RESET }, IBV_QP_STATE);
	while (poll_for(end->host, end->send_cq, wc, MAX_BATCH, 0) +
	       poll_for(end->host, end->recv_cq, wc, MAX_BATCH, 0))
		continue;
}

static void run_body(struct pair *p)
{
	body(p);
	expect_no_line();
	for (struct end *end = p->ends; end; end = end->next)
		if (!end->host->dead)
			tidy(end);
	for (struct end *end = p->ends; end; end = end->next)
		accept_bytes(end, 0, end->size);
	memset(taken, 0, sizeof(taken));
	start = lseek(STDERR_FILENO, 0, SEEK_END);
}

static bool is_chosen(const char *name, int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		if (!fnmatch(argv[i], name, 0))
			return true;
	return argc == 1;
}

static void show(int capture)
{
	FILE *file = fdopen(capture, "r");
	char line[1024];

	rewind(file);
	while (fgets(line, sizeof(line), file))
		printf("# %s", line);
	fclose(file);
}

static bool run_alone(struct test test, char *program)
{
	int capture = memfd_create("stderr", MFD_CLOEXEC);
	int status = -1;
	pid_t pid;

	if (capture < 0 || fcntl(capture, F_SETFL, O_APPEND))
		abort();
	fflush(NULL);
	pid = fork();
	if (!pid) {
		dup2(capture, STDERR_FILENO);
		body = test.run;
		test.run = run_body;
		exit(run_suite(&test, 1, 1, (char *[]){ program, NULL }));
	}
	waitpid(pid, &status, 0);
	show(capture);
	return !status;
}

int run_checked(const struct test *tests, size_t count, int argc, char **argv)
{
	bool passed = true;

	/* Loading the providers once saves much time in an emulated guest. */
	ibv_free_device_list(ibv_get_device_list(NULL));
	for (size_t i = 0; i < count; i++)
		if (is_chosen(tests[i].name, argc, argv))
			passed &= run_alone(tests[i], argv[0]);
	return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
