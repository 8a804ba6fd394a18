/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Seeded nonsense for each thing that the device parses: commands, WQEs and cells. */
#include <fcntl.h>
#include <rdma/mlx4-abi.h>
#include <rdma/rdma_user_cm.h>

#include "libibverbs/backend.h"
#include "softhca/engine/packet.h"
#include "tests/softhca/support.h"
#include "util/reason.h"

#define SEND_SLOTS 64
#define SEND_STRIDE 256
#define OWNER 0x80

static const struct verbena_backend *backend;

/* Small numbers are the handles, states and sizes that get past the first check. */
static void fill_plausibly(uint64_t *seed, void *bytes, size_t length)
{
	for (size_t at = 0; at + sizeof(uint32_t) <= length; at += sizeof(uint32_t)) {
		uint64_t dice = next_random(seed);
		uint32_t word = dice % 4 < 2 ? 0 : dice % 16 < 15 ? (dice >> 8) % 9 : dice >> 32;

		memcpy((char *)bytes + at, &word, sizeof(word));
	}
}

static int write_checked(int fd, const void *command, size_t length)
{
	unsigned int reasons = verbena_why_count();
	int err = backend->write(fd, command, length);

	assert_true(err <= 0);
	assert_true(!err || verbena_why_count() != reasons);
	return err;
}

static int write_random_verb(int fd, uint64_t *seed)
{
	static uint64_t reply[512];
	uint64_t command[32], address = ptr_to_u64(reply);
	bool extended = next_random(seed) % 4 == 0;
	size_t length =
		next_random(seed) % 8 ? 8 * (next_random(seed) % 32) : next_random(seed) % 256;
	struct ib_uverbs_cmd_hdr header = { next_random(seed) % 60, length / 4,
					    next_random(seed) % 128 };
	struct ib_uverbs_ex_cmd_hdr extension = { address, 0, next_random(seed) % 16, 0 };
	uint32_t number = header.command;

	fill_plausibly(seed, command, sizeof(command));
	if (extended) {
		header.command |= IB_USER_VERBS_CMD_FLAG_EXTENDED;
		extension.provider_in_words = next_random(seed) % 4;
		header.in_words = length / 8 - 3 - extension.provider_in_words;
		memcpy(&command[1], &extension, sizeof(extension));
	} else if (number != IB_USER_VERBS_CMD_DEALLOC_PD) {
		command[1] = address;
	}
	memcpy(command, &header, sizeof(header));
	if (write_checked(fd, command, length))
		return 0;
	if (number == IB_USER_VERBS_CMD_GET_CONTEXT ||
	    number == IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL)
		backend->close((int)reply[0]);
	return 1;
}

static void random_verbs_commands_succeed_or_give_a_reason(struct pair *p)
{
	int fd = backend->open("uverbs0", 0), accepted = 0;
	uint64_t seed = 1;

	assert_true(fd >= 0);
	for (int i = 0; i < 50000; i++)
		accepted += write_random_verb(fd, &seed);
	assert_in_range(accepted, 500, 25000);
	backend->close(fd);
	transfer(&p->a, IBV_WR_SEND, 64);
}

static int write_random_cm_command(int fd, uint64_t *seed)
{
	static uint64_t reply[128], option[16];
	uint64_t command[48];
	struct rdma_ucm_cmd_hdr header = { next_random(seed) % 25,
					   next_random(seed) % sizeof(command),
					   next_random(seed) % sizeof(reply) };

	fill_plausibly(seed, command, sizeof(command));
	memcpy(command, &header, sizeof(header));
	switch (header.cmd) {
	case RDMA_USER_CM_CMD_CREATE_ID:
		command[2] = ptr_to_u64(reply);
		command[3] = next_random(seed) % 2 ? RDMA_PS_TCP : RDMA_PS_UDP;
		break;
	case RDMA_USER_CM_CMD_SET_OPTION:
		command[1] = ptr_to_u64(option);
		command[3] &= UINT64_C(0x7fffffffff);
		break;
	case RDMA_USER_CM_CMD_DESTROY_ID:
	case RDMA_USER_CM_CMD_QUERY_ROUTE:
	case RDMA_USER_CM_CMD_QUERY:
	case RDMA_USER_CM_CMD_INIT_QP_ATTR:
	case RDMA_USER_CM_CMD_GET_EVENT:
	case RDMA_USER_CM_CMD_MIGRATE_ID:
		command[1] = ptr_to_u64(reply);
		break;
	default:
		break;
	}
	return !write_checked(fd, command, sizeof(command));
}

static void random_connection_commands_succeed_or_give_a_reason(struct pair *p)
{
	int fd = backend->open("rdma_cm", 0), accepted = 0;
	uint64_t seed = 2;

	assert_true(fd >= 0);
	assert_return_code(fcntl(fd, F_SETFL, O_NONBLOCK), errno);
	for (int i = 0; i < 30000; i++)
		accepted += write_random_cm_command(fd, &seed);
	assert_in_range(accepted, 1000, 25000);
	backend->close(fd);
}

/* A QP whose rings the test owns, so that the library never hears of its requests. */
struct bare {
	struct ibv_qp qp;
	struct ibv_cq cq;
	struct {
		uint8_t send[SEND_SLOTS][SEND_STRIDE];
		uint8_t receive[4 * KIB];
		uint8_t cqes[2 * SEND_SLOTS][64];
		uint32_t records[3];
	} * rings;
};

static void create_bare(struct host *host, struct bare *bare, enum ibv_qp_type type)
{
	struct ibv_qp_init_attr init = { .send_cq = &bare->cq,
					 .recv_cq = &bare->cq,
					 .qp_type = type,
					 .cap = { 1, 1, 1, 1, 0 } };
	uint64_t request[32], reply[8];
	struct mlx4_ib_create_cq *cq = (void *)((char *)request + sizeof(struct ibv_create_cq));
	struct mlx4_ib_create_qp *qp = (void *)((char *)request + sizeof(struct ibv_create_qp));

	bare->rings = mmap(NULL, sizeof(*bare->rings), PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	assert_true(bare->rings != MAP_FAILED);
	*cq = (struct mlx4_ib_create_cq){ ptr_to_u64(bare->rings->cqes),
					  ptr_to_u64(bare->rings->records) };
	assert_int_equal(ibv_cmd_create_cq(host->context, 2 * SEND_SLOTS - 1, NULL, 0, &bare->cq,
					   (void *)request, (char *)(cq + 1) - (char *)request,
					   (void *)reply, sizeof(reply)),
			 0);
	verbs_init_cq(&bare->cq, host->context, NULL, NULL);
	*qp = (struct mlx4_ib_create_qp){ .buf_addr = ptr_to_u64(bare->rings),
					  .db_addr = ptr_to_u64(&bare->rings->records[2]),
					  .log_sq_bb_count = log2_up(SEND_SLOTS),
					  .log_sq_stride = log2_up(SEND_STRIDE) };
	assert_int_equal(ibv_cmd_create_qp(host->pd, &bare->qp, &init, (void *)request,
					   (char *)(qp + 1) - (char *)request, (void *)reply,
					   sizeof(reply)),
			 0);
}

static void move_bare(struct bare *bare, struct ibv_qp_attr attr, enum ibv_qp_state state)
{
	struct ibv_modify_qp command;

	attr.qp_state = state;
	assert_int_equal(ibv_cmd_modify_qp(&bare->qp, &attr, required_mask(bare->qp.qp_type, state),
					   &command, sizeof(command)),
			 0);
}

static void destroy_bare(struct bare *bare)
{
	assert_int_equal(ibv_cmd_destroy_qp(&bare->qp), 0);
	assert_int_equal(ibv_cmd_destroy_cq(&bare->cq), 0);
	munmap(bare->rings, sizeof(*bare->rings));
}

/* Leaves it in RTR, connected to itself, with nothing posted. */
static void open_bare(struct pair *p, struct bare *bare)
{
	create_bare(p->a.host, bare, p->type);
	for (int slot = 0; slot < SEND_SLOTS; slot++)
		bare->rings->send[slot][0] = OWNER;
	p->a.attr.dest_qp_num = bare->qp.qp_num;
	p->a.attr.rq_psn = p->a.attr.sq_psn;
	p->a.attr.rnr_retry = 0;
	move_bare(bare, p->a.attr, IBV_QPS_INIT);
	move_bare(bare, p->a.attr, IBV_QPS_RTR);
}

/* Gives the last byte of CQE @index, with no call into the library. */
static uint8_t await_cqe(const struct bare *bare, int index)
{
	const uint8_t *last = &bare->rings->cqes[index][63];

	for (uint64_t start = now_us(); __atomic_load_n(last, __ATOMIC_ACQUIRE) & OWNER;)
		assert_true(keep_waiting(start, PATIENCE_MS));
	return *last;
}

static void request_that_is_posted_behind_the_librarys_back_is_found(struct pair *p)
{
	uint32_t *wqe;
	struct bare bare;

	open_bare(p, &bare);
	move_bare(&bare, p->a.attr, IBV_QPS_RTS);
	/* A signalled write of 4 inline bytes. */
	wqe = (uint32_t *)(void *)bare.rings->send[0];
	wqe[1] = htobe32(3);
	wqe[2] = htobe32(0xc);
	wqe[4] = htobe32(p->a.addr >> 32);
	wqe[5] = htobe32(p->a.addr);
	wqe[6] = htobe32(p->a.region.rkey);
	wqe[8] = htobe32(0x80000004);
	memcpy(&wqe[9], "ring", 4);
	__atomic_store_n(&wqe[0], htobe32(0x08), __ATOMIC_RELEASE);
	assert_int_equal(await_cqe(&bare, 0), 0x40 | 0x08);
	expect_bytes(&p->a, 0, "ring", 4);
	destroy_bare(&bare);
}

static void write_random_wqe(uint8_t *wqe, uint64_t *seed, const struct end *end)
{
	static const uint8_t opcodes[] = { 0x08, 0x09, 0x0a, 0x0b, 0x10, 0x11, 0x12, 0x01, 0x1f };
	uint32_t *words = (uint32_t *)(void *)wqe;

	/* Each segment is much like an address, a pointer or inline data, in or near the region. */
	for (int at = 4; at < SEND_STRIDE / 4; at += 4) {
		uint64_t dice = next_random(seed),
			 address = end->addr + (dice >> 8) % (end->size + 64);
		uint32_t length = (dice >> 40) % (dice & 16 ? 9 : 300);
		const uint32_t forms[][4] = {
			{ address >> 32, address, end->region.rkey, 0 },
			{ length, end->region.lkey, address >> 32, address },
			{ 0x80000000 | length, dice, dice, dice },
			{ dice >> 32, dice, dice >> 16, dice >> 24 },
		};
		unsigned int form = dice % 8 ? at == 4 ? 0 : 1 + (dice >> 5) % 2 : (dice >> 5) % 4;

		for (int i = 0; i < 4; i++)
			words[at + i] = htobe32(forms[form][i]);
	}
	words[0] = htobe32(opcodes[next_random(seed) % ARRAY_SIZE(opcodes)]);
	words[1] = htobe32(next_random(seed) % (next_random(seed) % 4 ? 5 : 128));
	words[2] = htobe32(0xc);
}

static void random_wqes_complete_in_order_and_stay_within_their_keys(struct pair *p)
{
	int succeeded = 0;
	uint64_t seed = 3;

	ignore_events(p->a.host);
	for (int round = 0; round < 2000; round++) {
		struct ibv_async_event event;
		struct bare bare;

		open_bare(p, &bare);
		for (int slot = 0; slot < 4; slot++)
			write_random_wqe(bare.rings->send[slot], &seed, &p->a);
		move_bare(&bare, p->a.attr, IBV_QPS_RTS);
		for (int slot = 0; slot < 4; slot++) {
			succeeded += await_cqe(&bare, slot) != (0x40 | 0x1e);
			assert_int_equal(bare.rings->cqes[slot][32 + 25], slot);
		}
		destroy_bare(&bare);
		assert_false(next_event(p->a.host, 0, &event));
	}
	assert_in_range(succeeded, 20, 6000);
	/* The fixture checks the pages on either side. */
	accept_bytes(&p->a, 0, p->a.size);
}

static struct packet random_packet(uint64_t *seed, const struct pair *p, uint32_t length)
{
	struct packet packet = {
		.operation = next_random(seed) % 7,
		.flags = next_random(seed) % 2 ? PACKET_FIRST | PACKET_RESTART : next_random(seed),
		.transport = p->type,
		.sl_mtu = p->a.attr.path_mtu,
		.source_qpn = p->b.qpn,
		.dest_qpn = p->a.qpn,
		.psn = p->a.attr.rq_psn,
		.remaining = length,
		.key = p->type == IBV_QPT_UD ? QKEY : p->a.region.rkey,
		.address = p->a.addr + next_random(seed) % (p->a.size + 64),
	};

	if (next_random(seed) % 2)
		((uint8_t *)&packet)[next_random(seed) % sizeof(packet)] = next_random(seed);
	return packet;
}

/* Forges the cells of the only other member, which has slot 0 or 1 and sends nothing itself. */
static void random_cells_are_answered_and_stay_within_their_keys(struct pair *p)
{
	size_t size = FIRST_LINK_OFFSET + 2 * LINK_SPAN;
	int fd = open(state_path(), O_RDWR | O_CLOEXEC), done = 0;
	struct fabric_shared *shared = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	struct link_shared *link = (void *)((char *)shared + FIRST_LINK_OFFSET + LINK_SPAN);
	uint64_t seed = 4;
	int own;

	assert_true(shared != MAP_FAILED);
	own = shared->members[1].pid == getpid();
	assert_int_equal(shared->members[!own].pid, p->b.host->pid);
	ignore_events(p->a.host);
	/* A first message makes the link. */
	connect_pair(p);
	transfer(&p->a, IBV_WR_SEND, 0);
	for (uint32_t number = 0; number < 3000; number++) {
		struct channel *channel = &link->channels[!own];
		struct cell *cell = &channel->cells[number % LINK_CELLS];
		struct packet packet;
		uint32_t length;

		bring_to(&p->a, IBV_QPS_RESET);
		bring_to(&p->a, IBV_QPS_RTR);
		post_receive(&p->a, 0, next_random(&seed) % KIB);
		length = next_random(&seed) % (number % 8 ? 200 : 1U << CELL_LENGTH_BITS);
		cell->extent =
			next_random(&seed) % (number % 16 ? 8 : 65536) << CELL_LENGTH_BITS | length;
		cell->answered = next_random(&seed);
		packet = random_packet(&seed, p, length);
		memcpy(cell->header, &packet, sizeof(packet));
		cell->sequence = number + 1;
		shared->members[own].news.word[0] = 1U << !own;
		shared->members[own].has_news = 1;
		/* Any command makes the engine look. */
		query_qp(&p->a);
		assert_int_equal(channel->answered, number + 1);
		done += cell->header[offsetof(struct packet, verdict)] == VERDICT_DONE;
	}
	assert_in_range(done, 30, 2900);
	bring_to(&p->a, IBV_QPS_RESET);
	accept_bytes(&p->a, 0, p->a.size);
	/* The descriptor stays open: closing it would drop this process's locks on the fabric. */
	munmap(shared, size);
}

static const struct test tests[] = {
	TEST(random_verbs_commands_succeed_or_give_a_reason, ONCE),
	TEST(random_connection_commands_succeed_or_give_a_reason, ONCE),
	TEST(request_that_is_posted_behind_the_librarys_back_is_found, ONCE),
	TEST(random_wqes_complete_in_order_and_stay_within_their_keys, CONNECTED | LOOPBACK),
	TEST(random_cells_are_answered_and_stay_within_their_keys, ANY_QP | PROCESSES,
	     .unconnected = true),
};

int main(int argc, char **argv)
{
	if (verbena_get_backend(&backend))
		return EXIT_FAILURE;
	return run_suite(tests, ARRAY_SIZE(tests), argc, argv);
}
