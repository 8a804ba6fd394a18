/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The software device's limits on ids: each is reached, and the next refused until one goes. */
#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>

#include "libibverbs/driver.h"
#include "softhca/fabric/table.h"
#include "tests/cm/fixture.h"

enum {
	PUBLISHED_ENTRIES = 65472,
	FIRST_EPHEMERAL_PORT = 32768,
	EPHEMERAL_PORTS = 28232,
	FIRST_UNPRIVILEGED_PORT = 1024,
	PORTS_PER_SPACE = 40000,
};

static struct fabric_shared *fabric;
static struct rdma_cm_id *ids[PUBLISHED_ENTRIES];
static unsigned int id_count;

/* The descriptor stays open: closing it would drop this process's locks on the fabric. */
static int map_fabric(void **state)
{
	char path[PATH_MAX];

	must(find_target(state));
	snprintf(path, sizeof(path), "%s/../verbena-state", ibv_get_sysfs_path());
	fabric = mmap(NULL, sizeof(*fabric), PROT_READ | PROT_WRITE, MAP_SHARED,
		      open(path, O_RDWR | O_CLOEXEC), 0);
	return fabric == MAP_FAILED;
}

/* Gives the last @count multicast attachments to this process, the only member. */
static void stand_in_for_attachments(uint32_t count)
{
	fabric->header.entries_ready[TABLE_GROUP] = TABLE_GROUP_SIZE;
	for (uint32_t i = TABLE_GROUP_SIZE - count; i < TABLE_GROUP_SIZE; i++)
		fabric->owners[TABLE_GROUP_FIRST + i] = 1;
}

static int destroy_all(void **state)
{
	while (id_count)
		must(rdma_destroy_id(ids[--id_count]));
	return tear_down(state);
}

static void bind_another(enum rdma_port_space ps, uint16_t port)
{
	union address any = address_of("0.0.0.0", htobe16(port));

	must(rdma_create_id(server_channel, &ids[id_count], NULL, ps));
	must(rdma_bind_addr(ids[id_count++], &any.any));
}

static void destroy_another(void)
{
	must(rdma_destroy_id(ids[--id_count]));
}

static void bound_ids_reach_their_limit(void **state)
{
	struct pair pair = connected_pair();
	struct rdma_cm_id *extra = new_id(client_channel, RDMA_PS_TCP);
	union address here = address_here(0),
		      there = address_here(rdma_get_src_port(pair.listener));
	/* The listener and the client have one each. An accepted id needs none. */
	unsigned int room = PUBLISHED_ENTRIES - 2;

	for (unsigned int i = 0; i < room; i++)
		bind_another(i < PORTS_PER_SPACE ? RDMA_PS_UDP : RDMA_PS_IB,
			     FIRST_UNPRIVILEGED_PORT + i % PORTS_PER_SPACE);
	assert_refused(rdma_bind_addr(extra, &here.any), ENOMEM, "65472 bound ids");
	assert_refused(rdma_listen(extra, 1), ENOMEM, "65472 bound ids");
	assert_refused(rdma_resolve_addr(extra, NULL, &there.any, TIMEOUT_MS), ENOMEM,
		       "65472 bound ids");
	assert_carries_a_message(pair.client, pair.server);

	destroy_another();
	resolve(pair.client = extra, rdma_get_src_port(pair.listener));
	add_qp(pair.client);
	request(&pair, NULL);
	accept_request(&pair, NULL);
	assert_carries_a_message(pair.client, pair.server);
}

static void ephemeral_ports_run_out(void **state)
{
	struct rdma_cm_id *extra = new_id(server_channel, RDMA_PS_TCP);
	union address here = address_here(0);
	__be16 freed;

	bind_another(RDMA_PS_TCP, FIRST_EPHEMERAL_PORT);
	for (unsigned int i = 1; i < EPHEMERAL_PORTS; i++)
		bind_another(RDMA_PS_TCP, 0);
	assert_refused(rdma_bind_addr(extra, &here.any), EADDRNOTAVAIL, "28232 ephemeral ports");
	new_bound_id(RDMA_PS_UDP);

	freed = rdma_get_src_port(ids[id_count - 1]);
	destroy_another();
	must(rdma_bind_addr(extra, &here.any));
	assert_int_equal(rdma_get_src_port(extra), freed);
}

static struct rdma_cm_id *join(union address *group)
{
	struct rdma_cm_id *id = new_bound_id(RDMA_PS_UDP);

	add_qp(id);
	must(rdma_join_multicast(id, &group->any, NULL));
	return id;
}

static void a_join_beyond_the_attachments_ends_in_an_error(void **state)
{
	union address group = address_of("239.1.2.3", 0);
	struct rdma_cm_id *last, *extra;

	stand_in_for_attachments(PUBLISHED_ENTRIES - 1);
	last = join(&group);
	expect(server_channel, MULTICAST_JOIN);
	extra = join(&group);
	assert_int_equal(expect(server_channel, MULTICAST_ERROR).event.status, -ENOMEM);
	assert_non_null(strstr(verbena_why(), "65472 multicast attachments"));

	must(rdma_leave_multicast(last, &group.any) || rdma_leave_multicast(extra, &group.any));
	must(rdma_join_multicast(extra, &group.any, NULL));
	expect(server_channel, MULTICAST_JOIN);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(ephemeral_ports_run_out, set_up, destroy_all),
		cmocka_unit_test_setup_teardown(bound_ids_reach_their_limit, set_up, destroy_all),
		cmocka_unit_test_setup_teardown(a_join_beyond_the_attachments_ends_in_an_error,
						set_up, destroy_all),
	};

	return cmocka_run_group_tests(tests, map_fabric, NULL);
}
