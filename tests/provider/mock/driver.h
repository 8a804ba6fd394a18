/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A driver and card that do nothing by themselves, for tests of what a provider writes and reads.
 *
 * The test program exports the library calls that an mlx4 provider makes, and so takes their place.
 */
#ifndef TESTS_PROVIDER_MOCK_H
#define TESTS_PROVIDER_MOCK_H

#include <rdma/mlx4-abi.h>

#include "libibverbs/driver.h"

#define MOCK_PDN 0x1234
#define MOCK_CQN 0x85
#define MOCK_FIRST_QPN 0x40a
#define MOCK_CLOCK_OFFSET 0x70020

struct mock {
	/* What the driver says. mock_reset() makes it a ConnectX-3 with an InfiniBand port. */
	uint32_t abi_version;
	struct mlx4_ib_alloc_ucontext_resp context_reply;
	uint32_t device_cap_flags;
	bool has_clock;
	uint8_t link_layer;
	uint32_t port_cap_flags;
	union ibv_gid gid;
	uint16_t neighbour_vlan;
	uint32_t next_qpn;
	int fail_next; /* the errno of the next command */
	void (*while_destroying)(
		void); /* runs once, where a QP's destroy waits for acknowledgements */

	/* What it was told. */
	size_t context_reply_size;
	int cqe;
	uint64_t wc_flags;
	struct mlx4_ib_create_cq cq;
	struct mlx4_ib_create_qp qp;
	struct ibv_qp_cap qp_cap; /* as replied */
	uint32_t create_flags;
	struct mlx4_ib_create_srq srq;
	unsigned int live_objects;
	long unforked_bytes;
};

extern struct mock mock;
extern const uint8_t mock_neighbour_mac[6];

/* What the provider registered, and the operations that it set on the newest context. */
extern const struct verbs_device_ops *driver;
extern struct verbs_context_ops provider;

void mock_reset(void);

#endif
