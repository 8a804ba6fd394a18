/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* XRC domains: which file names which, who makes one, and how long it lasts. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/features/features.h"

enum {
	RACERS = 1 + MAX_SPARES,
	RACES = 100
};

struct file_args {
	char path[64];
	int fd;
};

static int do_open_file(void *args)
{
	struct file_args *call = args;

	call->fd = open(call->path, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
	return call->fd;
}

static int do_close_file(void *args)
{
	return close(((struct file_args *)args)->fd);
}

/* The descriptor is closed at once: the domain must not need it. */
static int open_at(struct host *host, const char *path, int oflags, struct ibv_xrcd **domain)
{
	struct file_args call = { 0 };
	int error;

	snprintf(call.path, sizeof(call.path), "%s", path);
	assert_true(CALL(host, do_open_file, call) >= 0);
	error = open_domain(host, call.fd, oflags, domain);
	assert_int_equal(CALL(host, do_close_file, call), 0);
	return error;
}

/* Gives the spare host an end in the domain of @path. */
static struct end *add_end_at(struct pair *p, const char *path)
{
	assert_int_equal(open_at(p->spares[0], path, O_CREAT, &p->spares[0]->domain), 0);
	return add_end(p, p->spares[0]);
}

/* A receive QP can be opened only through its own domain. */
static void assert_same_domain(struct host *host, struct ibv_xrcd *domain, const struct end *end,
			       bool same)
{
	struct ibv_qp *qp;

	assert_int_equal(open_receive_qp(host, domain, end->receive_qpn, &qp), same ? 0 : EINVAL);
}

static void device_says_that_it_has_xrc(struct pair *p)
{
	assert_true(p->a.host->device.device_cap_flags & IBV_DEVICE_XRC);
	assert_ptr_equal(p->a.host->domain->context, p->a.host->context);
	assert_true(p->a.receive_qpn & 1 << 23);
	assert_false(p->a.qpn & 1 << 23);
	assert_int_not_equal(p->a.srqn, p->b.srqn);
}

static void domain_belongs_to_the_inode_and_not_the_name(struct pair *p)
{
	struct end *end = add_end_at(p, "first");
	struct ibv_xrcd *domain;

	assert_return_code(rename("first", "second"), errno);
	assert_int_equal(open_at(p->a.host, "second", 0, &domain), 0);
	assert_same_domain(p->a.host, domain, end, true);
	assert_int_equal(open_at(p->a.host, "first", O_CREAT | O_EXCL, &domain), 0);
	assert_same_domain(p->a.host, domain, end, false);
	assert_false(unlink("first") || unlink("second"));
}

/* Most file systems give a new file the number of the one just removed, unless that is held. */
static void new_file_does_not_inherit_the_domain_of_a_removed_one(struct pair *p)
{
	struct ibv_xrcd *domain;

	for (int i = 0; i < 8; i++) {
		assert_int_equal(
			open_at(i % 2 ? p->a.host : p->b.host, "file", O_CREAT | O_EXCL, &domain),
			0);
		assert_return_code(unlink("file"), errno);
	}
}

/* Closing any descriptor of a file drops the process's record locks on it. */
static void domain_leaves_the_callers_locks_on_its_file_alone(struct pair *p)
{
	struct flock lock = { .l_type = F_WRLCK };
	int fd = open("locked", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	struct ibv_xrcd *domain;

	assert_return_code(fcntl(fd, F_SETLK, &lock), errno);
	assert_int_equal(open_domain(p->a.host, fd, O_CREAT, &domain), 0);
	assert_int_equal(destroy(p->a.host, domain), 0);
	assert_return_code(fcntl(fd, F_OFD_GETLK, &lock), errno);
	assert_false(close(fd) || unlink("locked"));
	assert_int_equal(lock.l_type, F_WRLCK);
}

static void flags_say_whether_a_domain_must_exist(struct pair *p)
{
	struct host *host = p->a.host;
	struct ibv_xrcd *domain;

	assert_refused(host, open_at(host, "file", 0, &domain), EAGAIN, DEVICE, "O_CREAT");
	assert_int_equal(open_at(p->b.host, "file", O_CREAT | O_EXCL, &domain), 0);
	assert_refused(host, open_at(host, "file", O_CREAT | O_EXCL, &domain), EINVAL, DEVICE,
		       "O_EXCL");
	assert_int_equal(open_at(host, "file", O_CREAT, &domain), 0);
	assert_int_equal(open_at(host, "file", 0, &domain), 0);
	assert_return_code(unlink("file"), errno);
}

static void descriptor_must_be_open(struct pair *p)
{
	struct host *host = p->a.host;
	struct ibv_xrcd *domain;

	assert_refused(host, open_domain(host, 1 << 20, O_CREAT, &domain), EBADF, DEVICE,
		       "fd|descr");
}

static void domain_without_a_file_is_private(struct pair *p)
{
	struct host *host = p->spares[0];
	struct ibv_xrcd *second;
	struct end *end;

	assert_int_equal(open_domain(host, -1, O_CREAT, &host->domain), 0);
	assert_int_equal(open_domain(host, -1, O_CREAT | O_EXCL, &second), 0);
	end = add_end(p, host);
	assert_same_domain(host, host->domain, end, true);
	assert_same_domain(host, second, end, false);
	connect_ends(end, end);
	transfer(end, IBV_WR_SEND, 100);
}

static void domain_ends_when_its_last_user_closes_it_or_is_killed(struct pair *p)
{
	struct ibv_xrcd *first, *second, *again;

	assert_int_equal(open_at(p->spares[0], "file", O_CREAT, &first), 0);
	assert_int_equal(open_at(p->b.host, "file", 0, &second), 0);
	kill_host(p->spares[0]);
	assert_int_equal(open_at(p->a.host, "file", O_CREAT | O_EXCL, &again), EINVAL);
	assert_int_equal(destroy(p->b.host, second), 0);
	assert_int_equal(open_at(p->a.host, "file", 0, &again), EAGAIN);

	assert_int_equal(open_at(p->b.host, "file", O_CREAT | O_EXCL, &second), 0);
	kill_host(p->b.host);
	assert_int_equal(open_at(p->a.host, "file", O_CREAT | O_EXCL, &again), 0);
	assert_return_code(unlink("file"), errno);
}

static void domain_in_use_is_busy(struct pair *p)
{
	struct host *host = p->a.host;

	assert_int_equal(destroy(host, p->a.receive_qp), 0);
	assert_refused(host, destroy(host, host->domain), EBUSY, DEVICE, "srq|use");
	assert_refused(host, destroy(host, p->a.recv_cq), EBUSY, DEVICE, ".");
	assert_int_equal(destroy(p->b.host, p->b.srq), 0);
	assert_refused(p->b.host, destroy(p->b.host, p->b.host->domain), EBUSY, DEVICE, "qp|use");
	assert_int_equal(destroy(host, p->a.srq), 0);
	assert_int_equal(destroy(host, host->domain), 0);
}

struct racer {
	pthread_barrier_t *start;
	struct host *host;
	struct ibv_xrcd_init_attr init;
	struct ibv_context *context;
	struct ibv_xrcd *domain;
	int error;
};

static int do_race(void *args)
{
	struct racer *racer = args;

	racer->domain = ibv_open_xrcd(racer->context, &racer->init);
	racer->error = racer->domain ? 0 : errno;
	return 0;
}

static void *race(void *args)
{
	struct racer *racer = args;

	pthread_barrier_wait(racer->start);
	CALL(racer->host, do_race, *racer);
	return NULL;
}

static void run_race(struct racer racers[RACERS])
{
	pthread_t threads[RACERS];
	pthread_barrier_t start;

	pthread_barrier_init(&start, NULL, RACERS);
	for (int i = 0; i < RACERS; i++) {
		racers[i].start = &start;
		assert_int_equal(pthread_create(&threads[i], NULL, race, &racers[i]), 0);
	}
	for (int i = 0; i < RACERS; i++)
		pthread_join(threads[i], NULL);
	pthread_barrier_destroy(&start);
	for (int i = 0; i < RACERS; i++)
		if (racers[i].domain)
			own(racers[i].host, KIND_DOMAIN, racers[i].domain);
}

/* Four processes open one file's domain at once, over and over. */
static void race_repeatedly(struct pair *p, int oflags, void (*check)(struct racer *racers))
{
	struct racer racers[RACERS];

	for (int i = 0; i < RACERS; i++) {
		struct host *host = i ? p->spares[i - 1] : p->b.host;
		struct file_args file = { .path = "race" };

		racers[i] = (struct racer){ .host = host, .context = host->context };
		racers[i].init =
			(struct ibv_xrcd_init_attr){ IBV_XRCD_INIT_ATTR_FD |
							     IBV_XRCD_INIT_ATTR_OFLAGS,
						     CALL(host, do_open_file, file), oflags };
	}
	assert_return_code(unlink("race"), errno);
	for (int round = 0; round < RACES; round++) {
		run_race(racers);
		check(racers);
		for (int i = 0; i < RACERS; i++)
			if (racers[i].domain)
				assert_int_equal(destroy(racers[i].host, racers[i].domain), 0);
	}
}

static void assert_one_winner(struct racer *racers)
{
	int winners = 0;

	for (int i = 0; i < RACERS; i++) {
		assert_int_equal(racers[i].error, racers[i].domain ? 0 : EINVAL);
		winners += !!racers[i].domain;
	}
	assert_int_equal(winners, 1);
}

static void exactly_one_of_several_exclusive_creators_wins(struct pair *p)
{
	race_repeatedly(p, O_CREAT | O_EXCL, assert_one_winner);
}

static void assert_one_domain(struct racer *racers)
{
	struct ibv_qp *made, *opened;
	uint32_t qpn;

	for (int i = 0; i < RACERS; i++)
		assert_int_equal(racers[i].error, 0);
	made = add_receive_qp(racers->host, racers->domain, &qpn);
	for (int i = 1; i < RACERS; i++) {
		assert_int_equal(open_receive_qp(racers[i].host, racers[i].domain, qpn, &opened),
				 0);
		assert_int_equal(destroy(racers[i].host, opened), 0);
	}
	assert_int_equal(destroy(racers->host, made), 0);
}

static void creators_that_race_get_the_same_domain(struct pair *p)
{
	race_repeatedly(p, O_CREAT, assert_one_domain);
}

#define APART XRC | PROCESSES, .unconnected = true

static const struct test tests[] = {
	TEST(device_says_that_it_has_xrc, APART),
	TEST(domain_belongs_to_the_inode_and_not_the_name, APART, .spares = 1),
	TEST(new_file_does_not_inherit_the_domain_of_a_removed_one, APART),
	TEST(domain_leaves_the_callers_locks_on_its_file_alone, APART),
	TEST(flags_say_whether_a_domain_must_exist, APART),
	TEST(descriptor_must_be_open, APART),
	TEST(domain_without_a_file_is_private, APART, .spares = 1),
	TEST(domain_ends_when_its_last_user_closes_it_or_is_killed, APART, .spares = 1),
	TEST(domain_in_use_is_busy, APART),
	TEST(exactly_one_of_several_exclusive_creators_wins, APART, .spares = MAX_SPARES),
	TEST(creators_that_race_get_the_same_domain, APART, .spares = MAX_SPARES),
};

const struct group domain_group = GROUP("domains", tests);
