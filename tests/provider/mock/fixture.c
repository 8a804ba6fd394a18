/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Opens the provider on the mock, makes queues, and plays the card's part in them. */
#include <endian.h>
#include <infiniband/verbena.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/provider/mock/fixture.h"
#include "tests/provider/mock/supply.h"
#include "util/reason.h"
#include "util/sanitizer.h"

/* The registers, and then room for the queues that the mock allocates. */
#define FILE_SIZE ((size_t)1 << 30)

struct card card;

static size_t page_size(void)
{
	return sysconf(_SC_PAGESIZE);
}

static int map_registers(void)
{
	int fd = memfd_create("registers", MFD_CLOEXEC);

	assert_return_code(ftruncate(fd, FILE_SIZE), errno);
	card.uar = mmap(NULL, FILE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	assert_ptr_not_equal(card.uar, MAP_FAILED);
	card.blueflame = card.uar + page_size();
	card.clock = card.uar + 3 * page_size() + MOCK_CLOCK_OFFSET % page_size();
	mock.file = card.uar;
	mock.file_used = 4 * page_size();
	mock.next_record = 0;
	return fd;
}

void adopt_cq(struct ibv_cq *cq)
{
	bool large = mock.abi_version == 4 && mock.context_reply.dev_caps;

	card.cq.ibv = cq;
	assert_non_null(card.cq.ibv);
	card.cq.ring = (struct ring){ u64_to_ptr(mock.cq.buf_addr), 64,
				      large ? mock.context_reply.cqe_size : 32,
				      u64_to_ptr(mock.cq.db_addr) };
}

bool try_open(void)
{
	struct verbs_sysfs_dev sysfs = { .abi_ver = mock.abi_version };
	struct verbs_context *context;

	card.device = driver->alloc_device(&sysfs);
	assert_non_null(card.device);
	card.device->ops = driver;
	context = driver->alloc_context(&card.device->device, map_registers(), NULL);
	if (!context)
		return false;
	card.context = &context->context;
	card.pd = provider.alloc_pd(card.context);
	assert_non_null(card.pd);
	adopt_cq(provider.create_cq(card.context, 63, NULL, 0));
	return true;
}

struct verbs_context *open_second_context(void)
{
	return driver->alloc_context(&card.device->device, dup(card.context->cmd_fd), NULL);
}

void close_card(void)
{
	for (unsigned int i = 0; i < card.qp_count; i++)
		if (card.qps[i].ibv)
			destroy_qp(&card.qps[i]);
	if (card.srq.ibv)
		assert_int_equal(provider.destroy_srq(card.srq.ibv), 0);
	if (card.context) {
		assert_int_equal(provider.destroy_cq(card.cq.ibv), 0);
		assert_int_equal(provider.dealloc_pd(card.pd), 0);
		provider.free_context(card.context);
	}
	driver->uninit_device(card.device);
	munmap(card.uar, FILE_SIZE);
	memset(&card, 0, sizeof(card));
}

void reopen(void)
{
	close_card();
	assert_true(try_open());
}

int set_up(void **state)
{
	mock_reset();
	mock.extended = starts_extended;
	mock.switch_ring = switch_ring;
	supply.no_mappings = false;
	return try_open() ? 0 : -1;
}

int tear_down(void **state)
{
	close_card();
	assert_int_equal(mock.live_objects, 0);
	assert_int_equal(mock.unforked_bytes, 0);
	return 0;
}

struct ibv_qp_init_attr qp_attributes(enum ibv_qp_type type, struct ibv_qp_cap cap)
{
	return (struct ibv_qp_init_attr){
		.send_cq = card.cq.ibv, .recv_cq = card.cq.ibv, .cap = cap, .qp_type = type
	};
}

struct ibv_qp_init_attr_ex qp_attributes_ex(enum ibv_qp_type type, struct ibv_qp_cap cap)
{
	return (struct ibv_qp_init_attr_ex){ .send_cq = card.cq.ibv,
					     .recv_cq = card.cq.ibv,
					     .cap = cap,
					     .qp_type = type,
					     .comp_mask = IBV_QP_INIT_ATTR_PD,
					     .pd = card.pd };
}

struct ibv_qp_init_attr_ex rss_attributes(struct ibv_rwq_ind_table *table)
{
	static uint8_t key[40] = { 1, 2, 3, [39] = 40 };

	return (struct ibv_qp_init_attr_ex){
		.qp_type = IBV_QPT_RAW_PACKET,
		.comp_mask =
			IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_IND_TABLE | IBV_QP_INIT_ATTR_RX_HASH,
		.pd = card.pd,
		.rwq_ind_tbl = table,
		.rx_hash_conf = { IBV_RX_HASH_FUNC_TOEPLITZ, sizeof(key), key,
				  IBV_RX_HASH_SRC_IPV4 | IBV_RX_HASH_DST_IPV4 },
	};
}

struct ibv_srq_init_attr_ex xrc_srq_attributes(uint32_t max_wr)
{
	static struct verbs_xrcd domain;

	return (struct ibv_srq_init_attr_ex){
		.attr = { .max_wr = max_wr, .max_sge = 1 },
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
			     IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
		.srq_type = IBV_SRQT_XRC,
		.pd = card.pd,
		.xrcd = &domain.xrcd,
		.cq = card.cq.ibv,
	};
}

/* Finds the rings as the driver does. */
static void locate_rings(struct qp *qp)
{
	uint8_t *buffer = u64_to_ptr(mock.qp.buf_addr);

	qp->sq = (struct ring){ buffer, 1U << mock.qp.log_sq_bb_count, 1U << mock.qp.log_sq_stride,
				NULL };
	qp->rq = (struct ring){ buffer, mock.qp_cap.max_recv_wr, 16 * mock.qp_cap.max_recv_sge,
				u64_to_ptr(mock.qp.db_addr) };
	if (qp->rq.stride > qp->sq.stride)
		qp->sq.base += (size_t)qp->rq.count * qp->rq.stride;
	else
		qp->rq.base += (size_t)qp->sq.count * qp->sq.stride;
}

static struct qp *adopt_qp(struct ibv_qp *created, const struct ibv_qp_cap *cap)
{
	struct qp *qp = card.qps;

	while (qp->ibv)
		qp++;
	assert_in_range(qp - card.qps, 0, ARRAY_SIZE(card.qps) - 1);
	card.qp_count = max(card.qp_count, qp - card.qps + 1);
	qp->ibv = created;
	assert_non_null(qp->ibv);
	qp->cap = *cap;
	locate_rings(qp);
	return qp;
}

struct qp *create_qp(struct ibv_qp_init_attr attr)
{
	return adopt_qp(provider.create_qp(card.pd, &attr), &attr.cap);
}

struct qp *create_qp_ex(struct ibv_qp_init_attr_ex attr)
{
	return adopt_qp(provider.create_qp_ex(card.context, &attr), &attr.cap);
}

void move_qp(struct qp *qp, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = { .qp_state = state, .port_num = 1 };
	int mask = IBV_QP_STATE | (state == IBV_QPS_INIT ? IBV_QP_PORT : 0);

	assert_int_equal(provider.modify_qp(qp->ibv, &attr, mask), 0);
	qp->ibv->state = state;
}

struct qp *ready_qp(enum ibv_qp_type type, struct ibv_qp_cap cap)
{
	struct qp *qp = create_qp(qp_attributes(type, cap));

	move_qp(qp, IBV_QPS_INIT);
	return qp;
}

struct qp *srq_qp(void)
{
	struct ibv_qp_init_attr attr = qp_attributes(IBV_QPT_RC, (struct ibv_qp_cap){ 0 });
	struct qp *qp;

	attr.srq = card.srq.ibv;
	qp = create_qp(attr);
	move_qp(qp, IBV_QPS_INIT);
	return qp;
}

void destroy_qp(struct qp *qp)
{
	assert_int_equal(provider.destroy_qp(qp->ibv), 0);
	qp->ibv = NULL;
}

struct srq *create_srq(uint32_t max_wr, uint32_t max_sge)
{
	struct ibv_srq_init_attr attr = { .attr = { .max_wr = max_wr, .max_sge = max_sge } };

	card.srq.ibv = provider.create_srq(card.pd, &attr);
	assert_non_null(card.srq.ibv);
	card.srq.ring =
		(struct ring){ u64_to_ptr(mock.srq.buf_addr), attr.attr.max_wr + 1,
			       max(32, pow2_up(16 + 16 * max_sge)), u64_to_ptr(mock.srq.db_addr) };
	return &card.srq;
}

int try_send(struct qp *qp, struct ibv_send_wr wr)
{
	struct ibv_send_wr *bad = NULL;
	int error = provider.post_send(qp->ibv, &wr, &bad);

	if (error && !wr.next)
		assert_ptr_equal(bad, &wr);
	return error;
}

void post_send(struct qp *qp, struct ibv_send_wr wr)
{
	assert_int_equal(try_send(qp, wr), 0);
}

int try_receive(struct qp *qp, uint64_t wr_id)
{
	struct ibv_sge sge = { .addr = wr_id, .length = 64, .lkey = 7 };
	struct ibv_recv_wr wr = { .wr_id = wr_id, .sg_list = &sge, .num_sge = 1 }, *bad = NULL;
	int error = qp->ibv->srq ? provider.post_srq_recv(qp->ibv->srq, &wr, &bad) :
				   provider.post_recv(qp->ibv, &wr, &bad);

	if (error)
		assert_ptr_equal(bad, &wr);
	return error;
}

void produce(struct cqe cqe)
{
	const struct ring *ring = &card.cq.ring;
	uint32_t index = card.cq.produced++;
	uint8_t *entry = slot(ring, index) + ring->stride - 32;
	uint32_t tail = (uint32_t)cqe.index << 16 | cqe.vendor_error << 8 | cqe.syndrome;
	const uint32_t words[] = { htobe32(cqe.qpn),	htobe32(cqe.immediate), htobe32(cqe.source),
				   htobe32(cqe.sl_lid), htobe32(cqe.status),	htobe32(cqe.length),
				   htobe32(tail) };

	memcpy(entry, words, sizeof(words));
	entry[29] = cqe.clock_low >> 8;
	entry[30] = cqe.clock_low & 0xff;
	tsan_hand_over(&entry[31]);
	__atomic_store_n(&entry[31], cqe.opcode | (index / ring->count & 1) << 7, __ATOMIC_RELEASE);
}

/* The marker names a QP that exists, as nothing says that it does not. */
void switch_ring(uint8_t *base, uint32_t count)
{
	struct ring *ring = &card.cq.ring;

	produce((struct cqe){ .qpn = MOCK_FIRST_QPN, .opcode = 0x16 });
	ring->base = base;
	ring->count = count;
	for (uint32_t index = card.cq.produced; index != card.cq.produced + count; index++)
		__atomic_store_n(slot(ring, index) + ring->stride - 1, index / count & 1 ? 0 : 0x80,
				 __ATOMIC_RELAXED);
}

struct ibv_wc poll_one(void)
{
	struct ibv_wc wc = { 0 };

	assert_int_equal(provider.poll_cq(card.cq.ibv, 1, &wc), 1);
	return wc;
}

void assert_cq_empty(void)
{
	struct ibv_wc wc;

	assert_int_equal(provider.poll_cq(card.cq.ibv, 1, &wc), 0);
}

uint8_t *slot(const struct ring *ring, uint32_t index)
{
	return ring->base + (size_t)(index % ring->count) * ring->stride;
}

uint32_t word_at(const void *address)
{
	uint32_t word = __atomic_load_n((const uint32_t *)address, __ATOMIC_ACQUIRE);

	tsan_take_over(address);
	return be32toh(word);
}

void compare_words(const void *address, const uint32_t *expected, size_t count, const char *file,
		   int line)
{
	for (size_t i = 0; i < count; i++) {
		uint32_t seen = word_at((const uint32_t *)address + i);

		if (seen != expected[i])
			fail_msg("%s:%d: word %zu is %#010x, not %#010x", file, line, i, seen,
				 expected[i]);
	}
}

void assert_reason(const char *part)
{
	if (provider_is_ours && !strstr(verbena_why(), part))
		fail_msg("the reason \"%s\" lacks \"%s\"", verbena_why(), part);
	/* So that the next refusal cannot pass on this one's reason. */
	verbena_set_why("stale");
}

void skip_when_sanitized(const char *reason)
{
	if (!strcmp(getenv("SANITIZERS") ?: "no", "no"))
		return;
	print_message("# %s\n", reason);
	skip();
}
