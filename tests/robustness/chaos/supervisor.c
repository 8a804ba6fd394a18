/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The supervisor, which never opens the device.
 *
 * VERBENA_TEST_ROUNDS  how many rounds; default: 8
 * VERBENA_TEST_SEED    chooses the victims and the requests, though not the timing; default: 1
 */
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "softhca/fabric/layout.h"
#include "tests/robustness/chaos/chaos.h"
#include "tests/robustness/setting.h"

#define HANG_US (60 * 1000000ULL)
#define ROUNDS_PER_NOTE 25
#define LATEST_BLOW_US 1500

enum fate {
	KILLED,
	STOPPED,
	STOPPED_AND_KILLED,
	FATES
};

struct board *board;
struct area *areas;
int area_file;

static int role = NOBODY;
static uint64_t dice;

void abandon(const char *format, ...)
{
	va_list arguments;

	printf(role == NOBODY ? "not ok - round %u: " : "# round %u: ", board->round);
	if (role != NOBODY)
		printf("worker %d, with %d killed: ", role, board->killed);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	printf("\n");
	fflush(stdout);
	_exit(EXIT_FAILURE);
}

static void start_worker(int index)
{
	pid_t pid;

	sem_init(&board->places[index].has_order, true, 0);
	fflush(stdout);
	pid = fork();
	if (pid < 0)
		abandon("cannot fork: %m");
	if (!pid) {
		role = index;
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		work_as(index);
	}
	board->places[index].pid = pid;
}

static void strike(int index, int signal)
{
	struct place *place = &board->places[index];
	int status;

	if (kill(place->pid, signal) || waitpid(place->pid, &status, WUNTRACED) != place->pid ||
	    (signal == SIGKILL ? !WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL :
				 !WIFSTOPPED(status)))
		abandon("worker %d had ended by itself", index);
	if (signal == SIGKILL)
		place->pid = 0;
}

/* One turn of a wait that began at @start. */
static void watch_workers(uint64_t start, const char *what)
{
	struct timespec soon;
	int status;
	pid_t pid = waitpid(-1, &status, WNOHANG);

	if (pid > 0)
		abandon("process %d ended with status %#x", pid, status);
	if (now_us() - start > HANG_US)
		abandon("a minute has passed, and still not all the workers have %s", what);
	clock_gettime(CLOCK_REALTIME, &soon);
	soon.tv_nsec = min(soon.tv_nsec + 500000, 999999999);
	sem_timedwait(&board->obeyed, &soon);
}

#define await(condition, what)                         \
	for (uint64_t began = now_us(); !(condition);) \
	watch_workers(began, what)

static void give_order(enum order order, int index)
{
	board->order = order;
	board->places[index].obeyed = false;
	sem_post(&board->places[index].has_order);
}

static void order_all(enum order order)
{
	for (int i = 0; i < WORKERS; i++)
		if (board->places[i].pid)
			give_order(order, i);
}

static void await_obedience(const char *what)
{
	for (int i = 0; i < WORKERS; i++)
		await(!board->places[i].pid || board->places[i].obeyed, what);
}

/* Now and then a first one dies while it joins, or makes its objects. */
static void replace_worker(int index)
{
	if (board->round && next_random(&dice) % 4 == 0) {
		start_worker(index);
		give_order(ORDER_RESET, index);
		usleep(next_random(&dice) % (4 * LATEST_BLOW_US));
		strike(index, SIGKILL);
	}
	start_worker(index);
	give_order(ORDER_RESET, index);
	await(board->places[index].obeyed, "started");
}

/* Each survivor goes on, and with each other one unless it may be waiting for the victim's keys. */
static void await_progress(int victim, bool with_all)
{
	unsigned int turns[WORKERS], successes[WORKERS][WORKERS];

	for (int i = 0; i < WORKERS; i++) {
		turns[i] = board->places[i].turns;
		for (int peer = 0; peer < WORKERS; peer++)
			successes[i][peer] = board->places[i].successes[peer];
	}
	for (int i = 0; i < WORKERS; i++) {
		const struct place *place = &board->places[i];

		if (i == victim)
			continue;
		await(place->turns - turns[i] > 2, "come back from the library");
		for (int peer = 0; peer < WORKERS && with_all; peer++)
			await(peer == i || peer == victim ||
				      place->successes[peer] != successes[i][peer],
			      "gone on with each other");
	}
}

static void check_counters(void)
{
	for (int owner = 0; owner < WORKERS; owner++) {
		unsigned int posted = 0, done = 0;

		for (int i = 0; i < WORKERS; i++) {
			posted += atomic_exchange(&board->places[i].adds_posted[owner], 0);
			done += atomic_exchange(&board->places[i].adds_done[owner], 0);
		}
		if (areas[owner].counter < done || areas[owner].counter > posted)
			abandon("%u additions were posted and %u succeeded, but the word is %u",
				posted, done, (unsigned int)areas[owner].counter);
		areas[owner].counter = 0;
	}
}

static void play_round(void)
{
	int victim = (int)(next_random(&dice) % WORKERS);
	enum fate fate = next_random(&dice) % FATES;

	for (int i = 0; i < WORKERS; i++)
		if (!board->places[i].pid)
			replace_worker(i);
	order_all(ORDER_CONNECT);
	await_obedience("connected");
	board->borrowing = board->round % 2;
	board->killed = NOBODY;
	board->drain = false;
	for (int i = 0; i < WORKERS; i++)
		board->places[i].drained = false;
	board->began_us = now_us();
	order_all(ORDER_RUN);
	await_progress(NOBODY, true);
	usleep(next_random(&dice) % LATEST_BLOW_US);
	if (fate != KILLED) {
		strike(victim, SIGSTOP);
		await_progress(victim, !board->borrowing);
	}
	if (fate == STOPPED) {
		kill(board->places[victim].pid, SIGCONT);
	} else {
		board->killed = victim;
		strike(victim, SIGKILL);
	}
	await_progress(board->killed, fate == KILLED && !board->borrowing);
	board->drain = true;
	for (int i = 0; i < WORKERS; i++)
		await(!board->places[i].pid || board->places[i].drained,
		      "seen all their requests complete");
	order_all(ORDER_RESET);
	await_obedience("reset their QPs");
	check_counters();
}

static bool is_worker(const struct member *member)
{
	for (int i = 0; i < WORKERS; i++)
		if (member->incarnation % 2 && member->pid == board->places[i].pid)
			return true;
	return false;
}

static bool has_only_workers(const struct fabric_shared *shared, const struct member_set *set)
{
	for (unsigned int slot = 0; slot < FABRIC_MEMBERS; slot++)
		if (set->word[slot / 64] >> slot % 64 & 1 && !is_worker(&shared->members[slot]))
			return false;
	return true;
}

/* No slot, link, table entry or common is a dead member's, and the file has not grown for them. */
static bool is_tidy(const struct fabric_shared *shared, int fd)
{
	static const uint32_t firsts[] = { 0,
					   TABLE_KEY_FIRST,
					   TABLE_PD_FIRST,
					   TABLE_SRQ_FIRST,
					   TABLE_BINDING_FIRST,
					   TABLE_GROUP_FIRST };
	size_t links = WORKERS * (WORKERS + 1) / 2;
	struct stat file;
	bool tidy = !fstat(fd, &file) &&
		    (size_t)file.st_blocks * 512 < links * sizeof(struct link_shared);

	for (const struct member *member = shared->members;
	     member < shared->members + shared->header.members_ready; member++)
		tidy &= (member->incarnation % 2 == 0 || is_worker(member)) &&
			has_only_workers(shared, &member->holds);
	for (size_t kind = 0; kind < ARRAY_SIZE(firsts); kind++) {
		for (uint32_t i = 0; i < shared->header.entries_ready[kind]; i++) {
			uint16_t owner = shared->owners[firsts[kind] + i];

			tidy &= !owner || is_worker(&shared->members[owner - 1]);
		}
	}
	for (uint32_t i = 0; i < shared->header.commons_ready; i++)
		tidy &= has_only_workers(shared, &shared->commons[i].holders);
	return tidy;
}

static void end_workers(void)
{
	const struct fabric_shared *shared;
	char path[PATH_MAX];
	int fd, status;

	snprintf(path, sizeof(path), "%s/%s/verbena-state", getenv("VERBENA_FABRIC_DIR"),
		 getenv("VERBENA_FABRIC"));
	fd = open(path, O_RDONLY | O_CLOEXEC);
	shared = mmap(NULL, sizeof(*shared), PROT_READ, MAP_SHARED, fd, 0);
	if (shared == MAP_FAILED)
		abandon("cannot map %s: %m", path);
	await(is_tidy(shared, fd), "cleared away what the dead have left");
	close(fd);
	order_all(ORDER_END);
	while (wait(&status) > 0)
		if (status)
			abandon("a worker ended with status %#x", status);
	*strrchr(path, '/') = '\0';
	if (!access(path, F_OK))
		abandon("%s is left behind", path);
}

static void lay_out_areas(void)
{
	area_file = memfd_create("areas", MFD_CLOEXEC);
	if (ftruncate(area_file, WORKERS * sizeof(*areas)))
		abandon("cannot make the workers' memory: %m");
	areas = mmap(NULL, WORKERS * sizeof(*areas), PROT_READ | PROT_WRITE, MAP_SHARED, area_file,
		     0);
	if (areas == MAP_FAILED)
		abandon("cannot map the workers' memory: %m");
	fill_random(&dice, areas[0].pattern, sizeof(areas[0].pattern));
	for (int i = 1; i < WORKERS; i++)
		memcpy(areas[i].pattern, areas[0].pattern, sizeof(areas[0].pattern));
}

int main(void)
{
	unsigned int rounds;

	board = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	if (board == MAP_FAILED || sem_init(&board->obeyed, true, 0))
		return EXIT_FAILURE;
	if (!getenv("VERBENA_FABRIC_DIR") || !getenv("VERBENA_FABRIC"))
		abandon("this needs VERBENA_FABRIC and VERBENA_FABRIC_DIR");
	rounds = setting("VERBENA_TEST_ROUNDS", 8);
	dice = board->seed = setting("VERBENA_TEST_SEED", 1);
	lay_out_areas();
	printf("1..2\n");
	for (; board->round < rounds; board->round++) {
		play_round();
		if (board->round % ROUNDS_PER_NOTE == ROUNDS_PER_NOTE - 1)
			printf("# %u rounds so far\n", board->round + 1);
	}
	printf("ok 1 - survivors complete every request once, with the right bytes\n");
	printf("# %u rounds, %llu completions, %llu of them errors\n", rounds, board->completions,
	       board->failures);
	end_workers();
	printf("ok 2 - nothing is left behind\n");
	return EXIT_SUCCESS;
}
