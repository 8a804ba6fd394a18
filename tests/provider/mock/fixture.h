/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Queues on the mock, seen from the card's side. Nothing here comes from a provider's headers:
 * expected values are literal, and a distribution's provider must produce them too.
 */
#ifndef TESTS_PROVIDER_FIXTURE_H
#define TESTS_PROVIDER_FIXTURE_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "tests/provider/mock/driver.h"

struct ring {
	uint8_t *base;
	uint32_t count;
	uint32_t stride;
	uint8_t *record;
};

struct cq {
	struct ibv_cq *ibv;
	struct ring ring;
	uint32_t produced;
};

struct qp {
	struct ibv_qp *ibv;
	struct ibv_qp_cap cap;
	struct ring sq;
	struct ring rq;
};

struct srq {
	struct ibv_srq *ibv;
	struct ring ring;
};

/* One test's objects, which its teardown destroys. */
struct card {
	struct verbs_device *device;
	struct ibv_context *context;
	uint8_t *uar;
	uint8_t *blueflame;
	uint8_t *clock;
	struct ibv_pd *pd;
	struct cq cq; /* of 64 entries */
	struct srq srq;
	struct qp qps[4];
	unsigned int qp_count;
};

extern struct card card;

struct cqe {
	uint32_t qpn;
	uint32_t immediate;
	uint32_t source;
	uint32_t sl_lid;
	uint32_t status;
	uint32_t length;
	uint16_t index;
	uint16_t clock_low;
	uint8_t vendor_error;
	uint8_t syndrome;
	uint8_t opcode; /* with the is-send bit */
};

enum {
	CQE_SENT = 0x4a,
	CQE_RECEIVED = 0x01,
	CQE_SEND_FAILED = 0x5e,
	CQE_RECEIVE_FAILED = 0x1e,
};

/* Tests in `own` are of what a distribution's provider does otherwise, or not at all. */
struct suite {
	const struct CMUnitTest *common;
	size_t common_count;
	const struct CMUnitTest *own;
	size_t own_count;
};

#define SUITE(name, common, own) \
	const struct suite name = { common, ARRAY_SIZE(common), own, ARRAY_SIZE(own) }
#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

extern const struct suite context_suite, sizing_suite, send_suite, doorbell_suite, receive_suite,
	completion_suite, extended_suite, cleaning_suite, address_suite, thread_suite,
	dialect_suite, resize_suite, xrc_suite, window_suite, batch_suite, raw_suite, direct_suite,
	scarcity_suite;
extern bool provider_is_ours;
extern bool starts_extended; /* the dialect in which each test finds the card */
extern void *provider_library;

int set_up(void **state);
int tear_down(void **state);

/* For a test that changes what the mock says. try_open() leaves the card closed if it fails. */
void close_card(void);
bool try_open(void);
void reopen(void);
struct verbs_context *open_second_context(void);

/* Makes the newest CQ, which has 64 entries, the card's. */
void adopt_cq(struct ibv_cq *cq);

struct ibv_qp_init_attr qp_attributes(enum ibv_qp_type type, struct ibv_qp_cap cap);
struct qp *create_qp(struct ibv_qp_init_attr attr); /* in RESET */
struct ibv_qp_init_attr_ex qp_attributes_ex(enum ibv_qp_type type, struct ibv_qp_cap cap);
struct ibv_qp_init_attr_ex rss_attributes(struct ibv_rwq_ind_table *table);
struct ibv_srq_init_attr_ex xrc_srq_attributes(uint32_t max_wr);
struct qp *create_qp_ex(struct ibv_qp_init_attr_ex attr);
struct qp *ready_qp(enum ibv_qp_type type, struct ibv_qp_cap cap);
struct qp *srq_qp(void);
void move_qp(struct qp *qp, enum ibv_qp_state state);
void destroy_qp(struct qp *qp);
struct srq *create_srq(uint32_t max_wr, uint32_t max_sge);

int try_send(struct qp *qp, struct ibv_send_wr wr);
void post_send(struct qp *qp, struct ibv_send_wr wr);
int try_receive(struct qp *qp, uint64_t wr_id); /* to its SRQ, if it has one */

void produce(struct cqe cqe);
void switch_ring(uint8_t *base, uint32_t count);
struct ibv_wc poll_one(void);
void assert_cq_empty(void);

uint8_t *slot(const struct ring *ring, uint32_t index);
uint32_t word_at(const void *address);
void assert_reason(const char *part);
void skip_when_sanitized(const char *reason);

/* Compares memory with a list of big-endian words. */
#define assert_words(address, ...)                                                            \
	do {                                                                                  \
		const uint32_t expected_[] = { __VA_ARGS__ };                                 \
		compare_words(address, expected_, ARRAY_SIZE(expected_), __FILE__, __LINE__); \
	} while (0)
void compare_words(const void *address, const uint32_t *expected, size_t count, const char *file,
		   int line);

#define assert_refused(pointer, error, reason)  \
	do {                                    \
		assert_null(pointer);           \
		assert_int_equal(errno, error); \
		assert_reason(reason);          \
	} while (0)

#endif
