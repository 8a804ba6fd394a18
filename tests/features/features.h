/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The groups of the feature tests, and what they share. */
#ifndef TESTS_FEATURES_FEATURES_H
#define TESTS_FEATURES_FEATURES_H

#include "tests/verbs/fixture/fixture.h"

struct group {
	const char *name;
	const struct test *tests;
	size_t count;
};

#define GROUP(name, tests)                     \
	{                                      \
		name, tests, ARRAY_SIZE(tests) \
	}

extern const struct group builder_group, cq_group, device_group, domain_group, holder_group,
	mainline_group, multicast_group, region_group, relaxed_group, roce_group,
	shared_handle_group, shared_pd_group, upset_group, window_group, xrc_group;

/* support.c */

/* Makes an end that is still in RESET give up on a silent peer within milliseconds. */
void be_impatient(struct end *end);
/* A request for the peer's memory by @addr and @rkey does all that it should. */
void assert_reaches(struct end *from, enum ibv_wr_opcode opcode, uint64_t addr, uint32_t rkey,
		    uint32_t length);
/* Posts @work with fresh bytes. It must fail with @status, which the peer may get events about. */
void assert_fails(struct end *from, struct work *work, enum ibv_wc_status status);
/* Such a request is a remote access error. Afterwards the two ends are connected again. */
void assert_barred(struct end *from, enum ibv_wr_opcode opcode, uint64_t addr, uint32_t rkey,
		   uint32_t length);
void connect_again(struct end *end);

/* These two are for end a's process. A binding gives the window's new key. */
struct ibv_mw *add_window(struct host *host, enum ibv_mw_type type);
uint32_t bind_window(struct end *end, struct ibv_mw *mw, struct ibv_mw_bind_info info,
		     enum ibv_wc_status status);

/* An SRQ on @host that end a reaches through end b's receive QP, which @host does not hold. */
struct end *add_target(struct pair *p, struct host *host);
/* A request of end a for the SRQ and the region of @target, which becomes its peer. */
struct work work_to(struct pair *p, struct end *target, enum ibv_wr_opcode opcode, uint32_t length);
void transfer_to(struct pair *p, struct end *target, enum ibv_wr_opcode opcode, uint32_t length);

/* shared_handles.c */

#define SHARE_KEY UINT64_C(0xfeedfacecafe0001)

/* These two give 0 or an errno. After share_pd() the host's new objects are on the shared PD. */
int alloc_shpd(struct host *host, struct ibv_shpd *shpd);
int share_pd(struct host *host, struct ibv_shpd shpd, uint64_t key);
/* Makes the host's PD shareable, under SHARE_KEY. */
struct ibv_shpd publish(struct host *host);
struct end *join_pd(struct pair *p, struct host *host, struct ibv_shpd shpd);
/* From here on the QP of each works on the memory, and by the keys, of the other. */
void trade_memory(struct end *one, struct end *other);
/* End a's peer: a QP in one process, on memory that end b's process registered. */
struct end *add_borrower(struct pair *p);

#endif
