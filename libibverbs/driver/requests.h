/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The room that a provider leaves for each command's header and core request. It puts its driver
 * data straight after, and passes the whole with its size:
 *
 *	struct {
 *		struct ibv_create_cq core;
 *		struct mlx4_ib_create_cq driver;
 *	} request;
 *
 * Only the sizes matter, since the library builds the core request itself. Replies are laid out in
 * the same way, from the kernel's own structs.
 */
#ifndef LIBIBVERBS_DRIVER_REQUESTS_H
#define LIBIBVERBS_DRIVER_REQUESTS_H

#include <rdma/ib_user_verbs.h>

struct ex_hdr {
	struct ib_uverbs_cmd_hdr hdr;
	struct ib_uverbs_ex_cmd_hdr ex_hdr;
};

/* The payload is bytes because the kernel's structs end in flexible arrays, which do not nest. */
#define VERBS_REQUEST(name, header, payload, size)                                   \
	struct name {                                                                \
		struct header hdr;                                                   \
		_Alignas(struct payload) unsigned char core[sizeof(struct payload)]; \
	};                                                                           \
	_Static_assert(sizeof(struct name) == (size), "provider ABI 34")

VERBS_REQUEST(ibv_alloc_mw, ib_uverbs_cmd_hdr, ib_uverbs_alloc_mw, 24);
VERBS_REQUEST(ibv_alloc_pd, ib_uverbs_cmd_hdr, ib_uverbs_alloc_pd, 16);
VERBS_REQUEST(ibv_create_cq, ib_uverbs_cmd_hdr, ib_uverbs_create_cq, 40);
VERBS_REQUEST(ibv_create_qp, ib_uverbs_cmd_hdr, ib_uverbs_create_qp, 64);
VERBS_REQUEST(ibv_create_srq, ib_uverbs_cmd_hdr, ib_uverbs_create_srq, 40);
VERBS_REQUEST(ibv_create_xsrq, ib_uverbs_cmd_hdr, ib_uverbs_create_xsrq, 56);
VERBS_REQUEST(ibv_get_context, ib_uverbs_cmd_hdr, ib_uverbs_get_context, 16);
VERBS_REQUEST(ibv_modify_qp, ib_uverbs_cmd_hdr, ib_uverbs_modify_qp, 120);
VERBS_REQUEST(ibv_modify_srq, ib_uverbs_cmd_hdr, ib_uverbs_modify_srq, 24);
VERBS_REQUEST(ibv_open_qp, ib_uverbs_cmd_hdr, ib_uverbs_open_qp, 40);
VERBS_REQUEST(ibv_open_xrcd, ib_uverbs_cmd_hdr, ib_uverbs_open_xrcd, 24);
VERBS_REQUEST(ibv_query_port, ib_uverbs_cmd_hdr, ib_uverbs_query_port, 24);
VERBS_REQUEST(ibv_query_qp, ib_uverbs_cmd_hdr, ib_uverbs_query_qp, 24);
VERBS_REQUEST(ibv_query_srq, ib_uverbs_cmd_hdr, ib_uverbs_query_srq, 24);
VERBS_REQUEST(ibv_reg_mr, ib_uverbs_cmd_hdr, ib_uverbs_reg_mr, 48);
VERBS_REQUEST(ibv_rereg_mr, ib_uverbs_cmd_hdr, ib_uverbs_rereg_mr, 56);
VERBS_REQUEST(ibv_resize_cq, ib_uverbs_cmd_hdr, ib_uverbs_resize_cq, 24);
VERBS_REQUEST(ibv_create_cq_ex, ex_hdr, ib_uverbs_ex_create_cq, 56);
VERBS_REQUEST(ibv_create_qp_ex, ex_hdr, ib_uverbs_ex_create_qp, 88);
VERBS_REQUEST(ibv_create_wq, ex_hdr, ib_uverbs_ex_create_wq, 64);
VERBS_REQUEST(ibv_modify_cq, ex_hdr, ib_uverbs_ex_modify_cq, 40);
VERBS_REQUEST(ibv_modify_qp_ex, ex_hdr, ib_uverbs_ex_modify_qp, 144);
VERBS_REQUEST(ibv_modify_wq, ex_hdr, ib_uverbs_ex_modify_wq, 48);

#endif
