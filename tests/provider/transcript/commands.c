/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Learns where the queues are from the commands that create them. */
#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>

#include "libibverbs/driver.h"
#include "tests/provider/transcript/transcript.h"

#define IN_LIBRARY(name) ((__typeof__(name) *)dlvsym(RTLD_NEXT, #name, "IBVERBS_PRIVATE_34"))

struct mlx4_ib_alloc_ucontext_resp context_reply;
struct mlx4_ib_create_cq cq_request;
struct mlx4_ib_create_srq srq_request;
struct mlx4_ib_create_qp qp_request;

static void print_provider(const void *code)
{
	Dl_info library;
	char path[PATH_MAX];

	require(dladdr(code, &library) && realpath(library.dli_fname, path), "find the provider");
	printf("provider %s\n", path);
}

/* The program exports these, so a provider's calls pass through them. */
int ibv_cmd_get_context(struct verbs_context *context, struct ibv_get_context *cmd, size_t cmd_size,
			struct ib_uverbs_get_context_resp *resp, size_t resp_size)
{
	int error = IN_LIBRARY(ibv_cmd_get_context)(context, cmd, cmd_size, resp, resp_size);

	print_provider(__builtin_return_address(0));
	memcpy(&context_reply, resp->driver_data, sizeof(context_reply));
	return error;
}

int ibv_cmd_create_cq(struct ibv_context *context, int cqe, struct ibv_comp_channel *channel,
		      int comp_vector, struct ibv_cq *cq, struct ibv_create_cq *cmd,
		      size_t cmd_size, struct ib_uverbs_create_cq_resp *resp, size_t resp_size)
{
	memcpy(&cq_request, cmd + 1, sizeof(cq_request));
	note("create cq %d sizes %zu %zu", cqe, cmd_size, resp_size);
	return IN_LIBRARY(ibv_cmd_create_cq)(context, cqe, channel, comp_vector, cq, cmd, cmd_size,
					     resp, resp_size);
}

int ibv_cmd_create_srq(struct ibv_pd *pd, struct ibv_srq *srq, struct ibv_srq_init_attr *attr,
		       struct ibv_create_srq *cmd, size_t cmd_size,
		       struct ib_uverbs_create_srq_resp *resp, size_t resp_size)
{
	memcpy(&srq_request, cmd + 1, sizeof(srq_request));
	note("create srq %u %u sizes %zu %zu", attr->attr.max_wr, attr->attr.max_sge,
	     cmd_size - sizeof(*cmd), resp_size);
	return IN_LIBRARY(ibv_cmd_create_srq)(pd, srq, attr, cmd, cmd_size, resp, resp_size);
}

int ibv_cmd_create_srq_ex(struct ibv_context *context, struct verbs_srq *srq,
			  struct ibv_srq_init_attr_ex *attr_ex, struct ibv_create_xsrq *cmd,
			  size_t cmd_size, struct ib_uverbs_create_srq_resp *resp, size_t resp_size)
{
	memcpy(&srq_request, cmd + 1, sizeof(srq_request));
	note("create srq %u %u sizes %zu %zu", attr_ex->attr.max_wr, attr_ex->attr.max_sge,
	     cmd_size - sizeof(*cmd), resp_size);
	return IN_LIBRARY(ibv_cmd_create_srq_ex)(context, srq, attr_ex, cmd, cmd_size, resp,
						 resp_size);
}

int ibv_cmd_create_qp_ex(struct ibv_context *context, struct verbs_qp *qp,
			 struct ibv_qp_init_attr_ex *attr_ex, struct ibv_create_qp *cmd,
			 size_t cmd_size, struct ib_uverbs_create_qp_resp *resp, size_t resp_size)
{
	/* The driver reads none of an XRC receive QP's data, and providers leave it as it is. */
	qp_request = (struct mlx4_ib_create_qp){ 0 };
	if (attr_ex->qp_type != IBV_QPT_XRC_RECV)
		memcpy(&qp_request, cmd + 1, sizeof(qp_request));
	note("create qp type %d srq %d log %u %u prefetch %u sizes %zu %zu", attr_ex->qp_type,
	     !!attr_ex->srq, qp_request.log_sq_bb_count, qp_request.log_sq_stride,
	     qp_request.sq_no_prefetch, cmd_size, resp_size);
	return IN_LIBRARY(ibv_cmd_create_qp_ex)(context, qp, attr_ex, cmd, cmd_size, resp,
						resp_size);
}

int ibv_cmd_resize_cq(struct ibv_cq *cq, int cqe, struct ibv_resize_cq *cmd, size_t cmd_size,
		      struct ib_uverbs_resize_cq_resp *resp, size_t resp_size)
{
	memcpy(&cq_request.buf_addr, cmd + 1, sizeof(cq_request.buf_addr));
	note("resize cq %d sizes %zu %zu", cqe, cmd_size, resp_size);
	return IN_LIBRARY(ibv_cmd_resize_cq)(cq, cqe, cmd, cmd_size, resp, resp_size);
}
