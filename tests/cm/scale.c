/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Many connections, one after the other and all at once, between two processes. */
#include <ftw.h>
#include <malloc.h>
#include <sys/resource.h>

#include "tests/cm/fixture.h"
#include "tests/descriptors.h"

enum {
	WARM_UP = 500,
	CYCLES = 10000,
	AT_ONCE = 1000,
	DESCRIPTOR_LIMIT = 1024
};

/* Less than a leak of the smallest allocation, or of one table entry, in each cycle. */
enum {
	SLACK = CYCLES * 16
};

struct usage {
	size_t descriptors, heap, mapped, files, file_bytes;
};

static struct usage tally;

static int count_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	tally.files++;
	tally.file_bytes += status->st_blocks * 512;
	return 0;
}

static struct usage measure(void)
{
	FILE *statm = fopen("/proc/self/statm", "re");
	struct usage usage = { .heap = mallinfo2().uordblks };
	const char *folder = getenv("VERBENA_FABRIC_DIR");
	char pages[32];

	assert_non_null(fgets(pages, sizeof(pages), statm));
	fclose(statm);
	/* The heap is judged by what is in use, since it is trimmed only now and then. */
	usage.mapped = strtoul(pages, NULL, 10) * sysconf(_SC_PAGESIZE) - mallinfo2().arena;
	usage.descriptors = count_descriptors().open;
	tally = (struct usage){ 0 };
	must(folder && nftw(folder, count_entry, 4, FTW_PHYS));
	usage.files = tally.files;
	usage.file_bytes = tally.file_bytes;
	return usage;
}

static void assert_flat_since(struct usage before)
{
	struct usage after = measure();

	assert_int_equal(after.descriptors, before.descriptors);
	assert_int_equal(after.files, before.files);
	assert_in_range(after.file_bytes, 0, before.file_bytes + SLACK);
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
	assert_in_range(after.heap, 0, before.heap + SLACK);
	assert_in_range(after.mapped, 0, before.mapped + SLACK);
#endif
}

static void add_qp_on(struct rdma_cm_id *id, struct ibv_cq **cq)
{
	struct ibv_qp_init_attr attr = qp_attributes(IBV_QPT_RC);

	if (cq && !*cq)
		*cq = ibv_create_cq(id->verbs, DEPTH, NULL, NULL, 0);
	attr.send_cq = attr.recv_cq = cq ? *cq : NULL;
	must(rdma_create_qp(id, NULL, &attr));
}

static struct rdma_cm_id *connect_one(__be16 port, struct ibv_cq **cq)
{
	struct rdma_cm_id *id = new_client(RDMA_PS_TCP, port);

	add_qp_on(id, cq);
	must(rdma_connect(id, NULL));
	expect(client_channel, ESTABLISHED);
	return id;
}

static struct rdma_cm_id *accept_one(struct ibv_cq **cq)
{
	struct rdma_cm_id *id = expect(server_channel, CONNECT_REQUEST).event.id;

	add_qp_on(id, cq);
	must(rdma_accept(id, NULL));
	expect(server_channel, ESTABLISHED);
	return id;
}

static void client_cycles(__be16 port, int count)
{
	while (count--) {
		struct rdma_cm_id *id = connect_one(port, NULL);

		must(rdma_disconnect(id));
		expect(client_channel, DISCONNECTED);
		destroy(id);
	}
}

static void server_cycles(int count)
{
	while (count--) {
		struct rdma_cm_id *id = accept_one(NULL);

		expect(server_channel, DISCONNECTED);
		must(rdma_disconnect(id));
		destroy(id);
	}
}

/* A last cycle keeps each end there until the other has measured. */
static void cycle_as_client(void *port)
{
	struct usage before;

	client_cycles(*(__be16 *)port, WARM_UP);
	before = measure();
	client_cycles(*(__be16 *)port, CYCLES);
	assert_flat_since(before);
	client_cycles(*(__be16 *)port, 1);
}

static void ten_thousand_cycles_leave_everything_flat(void **state)
{
	__be16 port = rdma_get_src_port(new_listener(RDMA_PS_TCP));
	pid_t child = in_child(cycle_as_client, &port);
	struct usage before;

	server_cycles(WARM_UP);
	before = measure();
	server_cycles(CYCLES);
	assert_flat_since(before);
	server_cycles(1);
	assert_child_succeeds(child);
}

static void open_many(void *port)
{
	struct ibv_cq *cq = NULL;

	for (int i = 0; i < AT_ONCE; i++)
		connect_one(*(__be16 *)port, &cq);
	for (int i = 0; i < AT_ONCE; i++)
		must(rdma_disconnect(expect(client_channel, DISCONNECTED).event.id));
}

static void a_thousand_connections_fit_in_1024_descriptors(void **state)
{
	__be16 port = rdma_get_src_port(new_listener(RDMA_PS_TCP));
	struct rlimit limit = { DESCRIPTOR_LIMIT, DESCRIPTOR_LIMIT };
	struct rdma_cm_id *ids[AT_ONCE];
	struct ibv_cq *cq = NULL;
	pid_t child;

	must(setrlimit(RLIMIT_NOFILE, &limit));
	child = in_child(open_many, &port);
	for (int i = 0; i < AT_ONCE; i++)
		ids[i] = accept_one(&cq);
	for (int i = 0; i < AT_ONCE; i++)
		assert_int_equal(query_qp(ids[i]->qp).qp_state, IBV_QPS_RTS);
	for (int i = 0; i < AT_ONCE; i++)
		must(rdma_disconnect(ids[i]));
	for (int i = 0; i < AT_ONCE; i++)
		expect(server_channel, DISCONNECTED);
	for (int i = 0; i < AT_ONCE; i++)
		destroy(ids[i]);
	must(ibv_destroy_cq(cq));
	assert_child_succeeds(child);
}

int test_scale(void)
{
	const struct CMUnitTest tests[] = {
		TEST(ten_thousand_cycles_leave_everything_flat),
		TEST(a_thousand_connections_fit_in_1024_descriptors),
	};

	return RUN_TESTS(tests);
}
