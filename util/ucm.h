/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The commands of the kernel's rdma_ucm, in a form that can stand beside <rdma/rdma_cma.h>. */
#ifndef UTIL_UCM_H
#define UTIL_UCM_H

#include <rdma/rdma_cma.h>

/* Both headers declare these enumerators, with the same values. */
#define RDMA_PS_IPOIB UCM_PS_IPOIB
#define RDMA_PS_IB UCM_PS_IB
#define RDMA_PS_TCP UCM_PS_TCP
#define RDMA_PS_UDP UCM_PS_UDP
#define RDMA_MC_JOIN_FLAG_FULLMEMBER UCM_JOIN_FULLMEMBER
#define RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER UCM_JOIN_SENDONLY_FULLMEMBER
#define RDMA_MC_JOIN_FLAG_RESERVED UCM_JOIN_RESERVED
#define RDMA_OPTION_ID UCM_OPTION_ID
#define RDMA_OPTION_IB UCM_OPTION_IB
#define RDMA_OPTION_ID_TOS UCM_OPTION_ID_TOS
#define RDMA_OPTION_ID_REUSEADDR UCM_OPTION_ID_REUSEADDR
#define RDMA_OPTION_ID_AFONLY UCM_OPTION_ID_AFONLY
#define RDMA_OPTION_ID_ACK_TIMEOUT UCM_OPTION_ID_ACK_TIMEOUT
#define RDMA_OPTION_IB_PATH UCM_OPTION_IB_PATH
#include <rdma/rdma_user_cm.h>
#undef RDMA_PS_IPOIB
#undef RDMA_PS_IB
#undef RDMA_PS_TCP
#undef RDMA_PS_UDP
#undef RDMA_MC_JOIN_FLAG_FULLMEMBER
#undef RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER
#undef RDMA_MC_JOIN_FLAG_RESERVED
#undef RDMA_OPTION_ID
#undef RDMA_OPTION_IB
#undef RDMA_OPTION_ID_TOS
#undef RDMA_OPTION_ID_REUSEADDR
#undef RDMA_OPTION_ID_AFONLY
#undef RDMA_OPTION_ID_ACK_TIMEOUT
#undef RDMA_OPTION_IB_PATH

/* What Linux 6.18 added, under names of our own so that older kernel headers will do. */
enum {
	UCM_CMD_RESOLVE_IB_SERVICE = 23,
	UCM_CMD_WRITE_CM_EVENT = 24,
	UCM_QUERY_IB_SERVICE = 3,
	UCM_SERVICE_BY_ID = 1 << 0,
	UCM_SERVICE_BY_NAME = 1 << 1,
};

struct ucm_resolve_ib_service {
	__u32 id;
	__u32 reserved;
	__aligned_u64 service_id;
	char service_name[64];
	__u32 flags;
	__u32 reserved2;
};

struct ucm_service_record {
	__be64 id;
	__u8 gid[16];
	__be16 pkey;
	__u8 reserved[2];
	__be32 lease;
	__u8 key[16];
	__u8 name[64];
	__u8 data[64];
};

struct ucm_write_cm_event {
	__u32 id;
	__u32 reserved;
	__u32 event;
	__u32 status;
	union {
		struct rdma_ucm_ud_param ud;
		__aligned_u64 arg; /* comes back in the first bytes of the event's param */
	} param;
};

_Static_assert(sizeof(struct ucm_resolve_ib_service) == 88, "kernel ABI");
_Static_assert(sizeof(struct ucm_service_record) == 176, "kernel ABI");
_Static_assert(sizeof(struct ucm_write_cm_event) == 320, "kernel ABI");

#endif
