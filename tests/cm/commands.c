/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * usage: commands [--eager]
 *
 * Watches the commands that reach the software device: when the default PD is allocated, and what
 * a device with few reads is asked for. --eager is for a provider that cannot defer a PD.
 */
#include <dlfcn.h>
#include <rdma/ib_user_verbs.h>
#include <stdatomic.h>

#include "libibverbs/backend.h"
#include "tests/cm/fixture.h"
#include "util/ucm.h"

enum {
	THREADS = 16,
	SMALL_LIMIT = 4,
	MOST_DESCRIPTORS = 1024
};

static const struct verbena_backend *device;
static struct verbena_backend watcher;
static atomic_bool is_uverbs[MOST_DESCRIPTORS];
static atomic_int allocated, deallocated, failures_due;
static bool few_reads;

static int watch_open(const char *node, dev_t number)
{
	int fd = device->open(node, number);

	if (fd >= 0)
		is_uverbs[fd] = !strncmp(node, "uverbs", strlen("uverbs"));
	return fd;
}

/* Migrates between the reading of the next event and the library's work on it. */
static struct rdma_cm_id *migrant;
static pthread_t migrator;
static atomic_bool migration_due, migrated;

static void *migrate_to_client_channel(void *id)
{
	return rdma_migrate_id(id, client_channel) ? NULL : id;
}

static int watch_cm_write(int fd, const void *command, size_t length)
{
	const struct rdma_ucm_cmd_hdr *header = command;
	int result = device->write(fd, command, length);

	if (header->cmd == RDMA_USER_CM_CMD_MIGRATE_ID)
		migrated = true;
	if (header->cmd == RDMA_USER_CM_CMD_GET_EVENT && atomic_exchange(&migration_due, false)) {
		migrated = false;
		must(pthread_create(&migrator, NULL, migrate_to_client_channel, migrant));
		while (!migrated)
			usleep(1000);
	}
	return result;
}

static int watch_write(int fd, const void *command, size_t length)
{
	struct {
		struct ib_uverbs_cmd_hdr header;
		uint64_t response;
	} start = { 0 };
	uint32_t number;
	int err;

	if (!is_uverbs[fd])
		return watch_cm_write(fd, command, length);
	memcpy(&start, command, min(length, sizeof(start)));
	number = start.header.command & IB_USER_VERBS_CMD_COMMAND_MASK;
	if (number == IB_USER_VERBS_CMD_ALLOC_PD && failures_due) {
		failures_due--;
		return -ENOMEM;
	}
	if (number == IB_USER_VERBS_CMD_ALLOC_PD)
		usleep(2000); /* for the other threads of a race to arrive */
	err = device->write(fd, command, length);
	allocated += !err && number == IB_USER_VERBS_CMD_ALLOC_PD;
	deallocated += !err && number == IB_USER_VERBS_CMD_DEALLOC_PD;
	if (!err && few_reads && number == IB_USER_VERBS_CMD_QUERY_DEVICE) {
		struct ib_uverbs_query_device_resp *reply = u64_to_ptr(start.response);

		reply->max_qp_rd_atom = SMALL_LIMIT;
	}
	return err;
}

static void start_watching(void)
{
	int (*get)(const struct verbena_backend **) = dlsym(RTLD_NEXT, "verbena_get_backend");

	must(get(&device));
	watcher = *device;
	watcher.open = watch_open;
	watcher.write = watch_write;
}

/* Takes the place of the library's. */
int verbena_get_backend(const struct verbena_backend **backend)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, start_watching);
	*backend = &watcher;
	return 0;
}

#define assert_pds(allocations, deallocations)                \
	do {                                                  \
		assert_int_equal(allocated, allocations);     \
		assert_int_equal(deallocated, deallocations); \
	} while (0)

static int set_up_counting(void **state)
{
	allocated = deallocated = 0;
	return set_up(state);
}

static void binding_resolving_and_a_request_allocate_nothing(void **state)
{
	struct pair pair = { .listener = new_listener(RDMA_PS_TCP) };

	pair.client = new_client(RDMA_PS_TCP, rdma_get_src_port(pair.listener));
	request(&pair, NULL);
	assert_ptr_equal(pair.listener->pd->context, pair.listener->verbs);
	assert_ptr_equal(pair.client->pd, pair.listener->pd);
	assert_ptr_equal(pair.server->pd, pair.listener->pd);
	destroy(pair.server);
	destroy(pair.client);
	destroy(pair.listener);
	assert_pds(0, 0);
}

static void a_program_with_its_own_pd_pays_for_no_other(void **state)
{
	struct ibv_qp_init_attr first = qp_attributes(IBV_QPT_RC), second = first;
	struct pair pair = { .listener = new_listener(RDMA_PS_TCP) };
	struct ibv_pd *own = ibv_alloc_pd(pair.listener->verbs);

	pair.client = new_client(RDMA_PS_TCP, rdma_get_src_port(pair.listener));
	must(rdma_create_qp(pair.client, own, &first));
	request(&pair, NULL);
	must(rdma_create_qp(pair.server, own, &second));
	accept_request(&pair, NULL);
	assert_ptr_equal(pair.client->pd, own);
	assert_ptr_not_equal(pair.listener->pd, own);
	assert_carries_a_message(pair.client, pair.server);
	destroy(pair.server);
	destroy(pair.client);
	destroy(pair.listener);
	assert_pds(1, 0);
	must(ibv_dealloc_pd(own));
}

/* Each of these creates something on the id's PD and destroys it, or gives -1. */
static int use_for_region(struct rdma_cm_id *id)
{
	char buffer[8];
	struct ibv_mr *mr = rdma_reg_msgs(id, buffer, sizeof(buffer));

	return mr ? rdma_dereg_mr(mr) : -1;
}

static int use_for_address_handle(struct rdma_cm_id *id)
{
	struct ibv_ah *ah =
		ibv_create_ah(id->pd, &(struct ibv_ah_attr){ .dlid = 1, .port_num = 1 });

	return ah ? ibv_destroy_ah(ah) : -1;
}

static int use_for_srq(struct rdma_cm_id *id)
{
	struct ibv_srq_init_attr attr = { .attr = { .max_wr = DEPTH, .max_sge = 1 } };
	struct ibv_srq *srq = ibv_create_srq(id->pd, &attr);

	return srq ? ibv_destroy_srq(srq) : -1;
}

static int use_for_qp(struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr attr = qp_attributes(IBV_QPT_RC);

	if (rdma_create_qp(id, NULL, &attr))
		return -1;
	rdma_destroy_qp(id);
	return 0;
}

static int (*const uses[])(struct rdma_cm_id *id) = { use_for_region, use_for_address_handle,
						      use_for_srq, use_for_qp };

static void any_first_use_allocates_once(void **state)
{
	for (int i = 0; i < (int)ARRAY_SIZE(uses); i++) {
		struct rdma_cm_id *id = new_bound_id(RDMA_PS_TCP);

		must(uses[i](id));
		assert_pds(i + 1, i);
		for (size_t later = 0; later < ARRAY_SIZE(uses); later++)
			must(uses[later](id));
		destroy(id);
		assert_pds(i + 1, i + 1);
	}
}

static void a_failed_allocation_fails_the_call_and_is_tried_again(void **state)
{
	struct rdma_cm_id *id = new_bound_id(RDMA_PS_TCP);

	failures_due = ARRAY_SIZE(uses);
	for (size_t i = 0; i < ARRAY_SIZE(uses); i++) {
		assert_int_equal(uses[i](id), -1);
		assert_int_equal(errno, ENOMEM);
	}
	assert_pds(0, 0);
	must(use_for_qp(id));
	assert_pds(1, 0);
}

static void only_the_last_id_releases_the_pd(void **state)
{
	struct rdma_cm_id *first = new_bound_id(RDMA_PS_TCP), *last = new_bound_id(RDMA_PS_TCP);

	must(use_for_qp(first));
	destroy(first);
	must(use_for_qp(last));
	assert_pds(1, 0);
	destroy(last);
	assert_pds(1, 1);
}

static void a_region_that_outlives_the_last_id_keeps_the_pd_for_the_next(void **state)
{
	struct rdma_cm_id *id = new_bound_id(RDMA_PS_TCP);
	char buffer[8];
	struct ibv_mr *mr = rdma_reg_msgs(id, buffer, sizeof(buffer));

	destroy(id);
	id = new_bound_id(RDMA_PS_TCP);
	assert_ptr_equal(id->pd, mr->pd);
	must(rdma_dereg_mr(mr));
	destroy(id);
	assert_pds(1, 1);
}

static pthread_barrier_t start_line;

static void *race(void *id)
{
	pthread_barrier_wait(&start_line);
	return use_for_qp(id) ? NULL : id;
}

static void sixteen_threads_race_to_the_first_qp(void **state)
{
	must(pthread_barrier_init(&start_line, NULL, THREADS));
	for (int round = 1; round <= 10; round++) {
		struct rdma_cm_id *ids[THREADS];
		pthread_t threads[THREADS];
		void *results[THREADS];

		for (int i = 0; i < THREADS; i++) {
			ids[i] = new_bound_id(RDMA_PS_TCP);
			must(pthread_create(&threads[i], NULL, race, ids[i]));
		}
		for (int i = 0; i < THREADS; i++)
			must(pthread_join(threads[i], &results[i]));
		assert_memory_equal(results, ids, sizeof(ids));
		for (int i = 0; i < THREADS; i++)
			destroy(ids[i]);
		assert_pds(round, round);
	}
}

static void ask_for_sixteen_reads(void *port)
{
	struct rdma_conn_param param = { .initiator_depth = 16 };
	struct rdma_cm_id *id;

	few_reads = false;
	id = new_client(RDMA_PS_TCP, *(__be16 *)port);
	add_qp(id);
	must(rdma_connect(id, &param));
	expect(client_channel, ESTABLISHED);
	assert_int_equal(query_qp(id->qp).max_rd_atomic, SMALL_LIMIT);
}

static void a_device_with_fewer_reads_than_requested_connects(void **state)
{
	__be16 port = rdma_get_src_port(new_listener(RDMA_PS_TCP));
	pid_t child = in_child(ask_for_sixteen_reads, &port);
	struct seen seen = expect(server_channel, CONNECT_REQUEST);
	struct rdma_conn_param as_asked = { .responder_resources = 16 };

	assert_int_equal(seen.event.param.conn.responder_resources, 16);
	add_qp(seen.event.id);
	assert_refused(rdma_accept(seen.event.id, &as_asked), EINVAL, "16; this device allows 4");
	must(rdma_accept(seen.event.id, NULL));
	expect(server_channel, ESTABLISHED);
	assert_int_equal(query_qp(seen.event.id->qp).max_dest_rd_atomic, SMALL_LIMIT);
	assert_child_succeeds(child);
}

static void a_request_follows_a_listener_that_migrates_as_it_is_read(void **state)
{
	struct pair pair = prepare_pair(RDMA_PS_TCP);
	void *moved;

	must(rdma_connect(pair.client, NULL));
	assert_true(has_event(server_channel, TIMEOUT_MS));
	migrant = pair.listener;
	migration_due = true;
	pair.server = expect(server_channel, CONNECT_REQUEST).event.id;
	must(pthread_join(migrator, &moved));
	assert_ptr_equal(moved, pair.listener);
	assert_ptr_equal(pair.server->channel, client_channel);
	must(rdma_reject(pair.server, NULL, 0));
	expect(client_channel, REJECTED);
}

static void another_provider_allocates_at_binding(void **state)
{
	struct rdma_cm_id *first = new_bound_id(RDMA_PS_TCP), *last = new_bound_id(RDMA_PS_TCP);

	assert_pds(1, 0);
	must(use_for_qp(first));
	destroy(first);
	assert_pds(1, 0);
	destroy(last);
	assert_pds(1, 1);
}

#define COUNTED(name) cmocka_unit_test_setup_teardown(name, set_up_counting, tear_down)

int main(int argc, char **argv)
{
	const struct CMUnitTest lazy[] = {
		COUNTED(binding_resolving_and_a_request_allocate_nothing),
		COUNTED(a_program_with_its_own_pd_pays_for_no_other),
		COUNTED(any_first_use_allocates_once),
		COUNTED(a_failed_allocation_fails_the_call_and_is_tried_again),
		COUNTED(only_the_last_id_releases_the_pd),
		COUNTED(a_region_that_outlives_the_last_id_keeps_the_pd_for_the_next),
		COUNTED(sixteen_threads_race_to_the_first_qp),
		COUNTED(a_device_with_fewer_reads_than_requested_connects),
		TEST(a_request_follows_a_listener_that_migrates_as_it_is_read),
	};
	const struct CMUnitTest eager[] = {
		COUNTED(another_provider_allocates_at_binding),
		COUNTED(only_the_last_id_releases_the_pd),
	};

	few_reads = true;
	return argc > 1 && !strcmp(argv[1], "--eager") ? RUN_TESTS(eager) : RUN_TESTS(lazy);
}
