/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * ibv_shared_pd: why a database wants a shared PD.
 *
 * A database has one large cache and a process for each session. If each registered the cache, each
 * would wait for that when it starts, and the adapter would hold a page table for each. Here the
 * main process registers the cache once. Its workers join its PD, register nothing, and fill the
 * cache from storage through QPs of their own. The main process also plays the storage server.
 */
#include <stdio.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "examples/choices.h"
#include "examples/pingpong/pingpong.h"

/* All that a worker is told. Any channel will do that keeps the key from others. */
struct task {
	struct ibv_shpd shpd;
	uint64_t share_key;
	struct ibv_sge cache;
	uint64_t storage_addr;
	uint32_t storage_rkey;
	struct address storage;
};

static void read_into_cache(struct pingpong *pp, struct task *task)
{
	struct ibv_send_wr wr = {
		/* The lkey and the address are the main process's. */
		.sg_list = &task->cache,
		.num_sge = 1,
		.opcode = IBV_WR_RDMA_READ,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.rdma = { task->storage_addr, task->storage_rkey },
	}, *refused;
	int error = ibv_post_send(pp->lanes->qp, &wr, &refused);
	struct ibv_wc wc;

	if (error)
		die_why(error, "Couldn't post the read");
	next_completion(pp, &wc);
}

static _Noreturn void work(struct pingpong *pp, int socket)
{
	struct task task;
	char ready;

	/* Without a task, the main process has failed and said why. */
	if (recv(socket, &task, sizeof(task), MSG_WAITALL) != sizeof(task))
		exit(EXIT_FAILURE);
	pp->opt.num_qp = 1;
	open_port(pp, IBV_QPT_RC);
	pp->pd = ibv_share_pd(pp->context, &task.shpd, task.share_key);
	if (!pp->pd)
		die_why(errno, "Couldn't join the PD");
	create_cq(pp);
	create_qps(pp);
	pp->lanes->remote = task.storage;
	connect_qp(pp, pp->lanes);
	send_all(socket, &pp->lanes->local, sizeof(struct address), "the worker's address");
	receive_all(socket, &ready, sizeof(ready), "the signal to start");
	read_into_cache(pp, &task);
	close_endpoint(pp);
	exit(EXIT_SUCCESS);
}

/* Before the device is opened: a child must open it for itself. */
static void start_workers(struct pingpong *pp, int *sockets)
{
	for (unsigned int i = 0; i < pp->opt.num_qp; i++) {
		int ends[2];
		pid_t pid = socketpair(AF_UNIX, SOCK_STREAM, 0, ends) ? -1 : fork();

		if (pid < 0)
			die("Couldn't start a worker: %s", strerror(errno));
		sockets[i] = ends[0];
		if (!pid) {
			for (unsigned int older = 0; older <= i; older++)
				close(sockets[older]);
			work(pp, ends[1]);
		}
		close(ends[1]);
	}
}

static struct ibv_mr *register_memory(struct ibv_context *context, size_t size, int access)
{
	struct ibv_pd *pd = ibv_alloc_pd(context);
	struct ibv_mr *mr = pd ? ibv_reg_mr(pd, allocate_array(size, 1), size, access) : NULL;

	if (!mr)
		die_why(errno, "Couldn't register %zu bytes", size);
	return mr;
}

static void release_memory(struct ibv_mr *mr)
{
	void *memory = mr->addr;

	check_release(ibv_dereg_mr(mr), "MR");
	free(memory);
}

static void serve(struct pingpong *pp, struct lane *lane, int socket, const struct task *task)
{
	struct ibv_qp_attr readable = { .qp_state = IBV_QPS_INIT,
					.qp_access_flags = IBV_ACCESS_REMOTE_READ };

	send_all(socket, task, sizeof(*task), "the task");
	receive_all(socket, &lane->remote, sizeof(lane->remote), "the worker's address");
	modify_qp(lane->qp, &readable, IBV_QP_ACCESS_FLAGS);
	connect_qp(pp, lane);
	send_all(socket, "", 1, "the signal to start");
	close(socket);
}

static void run_workers(struct pingpong *pp, const int *sockets, struct ibv_mr *cache,
			struct ibv_mr *storage)
{
	struct task task = { .storage_rkey = storage->rkey };
	int status;

	if (getentropy(&task.share_key, sizeof(task.share_key)))
		die("Couldn't choose a key: %s", strerror(errno));
	if (!ibv_alloc_shpd(cache->pd, task.share_key, &task.shpd))
		die_why(errno, "Couldn't make the PD shareable");
	for (unsigned int i = 0; i < pp->opt.num_qp; i++) {
		size_t offset = (size_t)i * pp->opt.size;

		task.cache = (struct ibv_sge){ ptr_to_u64(cache->addr) + offset, pp->opt.size,
					       cache->lkey };
		task.storage_addr = ptr_to_u64(storage->addr) + offset;
		task.storage = pp->lanes[i].local;
		serve(pp, &pp->lanes[i], sockets[i], &task);
	}
	while (wait(&status) > 0)
		if (status)
			die("A worker failed");
}

static void parse(struct options *opt, int argc, char **argv)
{
	unsigned int gid_index = UNSET;
	const struct choice choices[] = {
		{ 'w', "workers", "processes", "N", .number = { &opt->num_qp, 1, MAX_LANES } },
		{ 's', "size", "what each reads", "BYTES", .number = { &opt->size, 1, INT_MAX } },
		{ 'd', "ib-dev", "the device (default: the first)", "NAME", .text = &opt->device },
		{ 'i', "ib-port", "the device's port", "N", .number = { &opt->ib_port, 1, 255 } },
		{ 'g', "gid-idx", "address by this GID, as RoCE requires", "N",
		  .number = { &gid_index, 0, 255 } },
		{ 0 },
	};
	const char *summary = "Worker processes fill a cache that only their parent registered.";

	parse_command_line(&(struct command_line){ summary, .choices = choices }, argc, argv);
	opt->gid_index = gid_index == UNSET ? -1 : (int)gid_index;
}

int main(int argc, char **argv)
{
	struct pingpong pp = {
		.opt = { .ib_port = 1, .size = 4 << 20, .mtu = 1024, .num_qp = 4, .events = true },
	};
	struct ibv_mr *cache, *storage;
	int sockets[MAX_LANES] = { 0 };
	struct ibv_pd *shared;
	size_t size;

	parse(&pp.opt, argc, argv);
	size = (size_t)pp.opt.size * pp.opt.num_qp;
	start_workers(&pp, sockets);
	open_port(&pp, IBV_QPT_RC);

	storage =
		register_memory(pp.context, size, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ);
	for (size_t at = 0; at < size; at++)
		((uint8_t *)storage->addr)[at] = 1 + at % 251;
	pp.pd = storage->pd;
	create_cq(&pp);
	create_qps(&pp);

	cache = register_memory(pp.context, size, IBV_ACCESS_LOCAL_WRITE);
	shared = cache->pd;
	printf("The main process registered a cache of %zu bytes, once.\n", size);
	run_workers(&pp, sockets, cache, storage);
	if (memcmp(cache->addr, storage->addr, size) != 0)
		die("The cache differs from the storage");
	printf("%u workers filled it through their own QPs, and registered nothing.\n",
	       pp.opt.num_qp);

	release_memory(cache);
	release_memory(storage);
	check_release(ibv_dealloc_pd(shared), "PD");
	close_endpoint(&pp);
	return EXIT_SUCCESS;
}
