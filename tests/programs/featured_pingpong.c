/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The RC pingpong, on a software device that is made to imitate on-demand paging, device memory and
 * timestamps. It prints a "feature: " line for each one that the pingpong makes use of.
 */
#include <dlfcn.h>
#include <stdio.h>

#include "examples/pingpong/pingpong.h"

#define CLOCK_MASK 0xff

static struct pingpong pp;
static struct verbs_context real;
static _Alignas(1 << 16) uint8_t device_memory[1 << 16];

static int query_device(struct ibv_context *context, const struct ibv_query_device_ex_input *input,
			struct ibv_device_attr_ex *attr, size_t size)
{
	int error = real.query_device_ex(context, input, attr, size);

	attr->odp_caps.general_caps = IBV_ODP_SUPPORT | IBV_ODP_SUPPORT_IMPLICIT;
	attr->odp_caps.per_transport_caps.rc_odp_caps = IBV_ODP_SUPPORT_SEND | IBV_ODP_SUPPORT_RECV;
	attr->max_dm_size = sizeof(device_memory);
	attr->completion_timestamp_mask = CLOCK_MASK;
	return error;
}

static struct ibv_mr *register_really(struct ibv_pd *pd, void *memory, size_t length, uint64_t iova)
{
	__typeof__(&ibv_reg_mr_iova2) next = dlsym(RTLD_NEXT, "ibv_reg_mr_iova2");

	return next(pd, memory, length, iova, IBV_ACCESS_LOCAL_WRITE);
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
				unsigned int access)
{
	if (access & IBV_ACCESS_ON_DEMAND)
		puts(!addr && length == SIZE_MAX ? "feature: implicit" : "feature: on demand");
	return register_really(pd, pp.buffer.host, pp.buffer.length, ptr_to_u64(pp.buffer.host));
}

struct ibv_mr *(ibv_reg_mr)(struct ibv_pd *pd, void *addr, size_t length, int access)
{
	return ibv_reg_mr_iova2(pd, addr, length, ptr_to_u64(addr), access);
}

static int advise_mr(struct ibv_pd *pd, enum ibv_advise_mr_advice advice, uint32_t flags,
		     struct ibv_sge *list, uint32_t count)
{
	if (count != 1 || list->lkey != pp.buffer.mr->lkey || list->length != pp.buffer.length)
		return EINVAL;
	puts("feature: prefetch");
	return 0;
}

static int copy_in(struct ibv_dm *dm, uint64_t offset, const void *from, size_t length)
{
	/* As on the cards that have device memory. */
	if ((offset | length) % 4)
		return EINVAL;
	memcpy(device_memory + offset, from, length);
	return 0;
}

static int copy_out(void *to, struct ibv_dm *dm, uint64_t offset, size_t length)
{
	memcpy(to, device_memory + offset, length);
	return 0;
}

static struct ibv_dm *alloc_dm(struct ibv_context *context, struct ibv_alloc_dm_attr *attr)
{
	static struct ibv_dm dm = { .memcpy_to_dm = copy_in, .memcpy_from_dm = copy_out };

	dm.context = context;
	return &dm;
}

static int free_dm(struct ibv_dm *dm)
{
	return 0;
}

static struct ibv_mr *reg_dm_mr(struct ibv_pd *pd, struct ibv_dm *dm, uint64_t offset,
				size_t length, unsigned int access)
{
	puts("feature: device memory");
	return register_really(pd, device_memory + offset, length, 0);
}

/* It advances by 50 and by 100 in turn, and wraps often. */
static uint64_t read_clock(struct ibv_cq_ex *cq)
{
	static uint64_t readings, clock;

	clock += readings++ % 2 ? 50 : 100;
	return clock & CLOCK_MASK;
}

static struct ibv_cq_ex *create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *init)
{
	struct ibv_cq_ex *cq;

	if (init->wc_flags & IBV_WC_EX_WITH_COMPLETION_TIMESTAMP)
		puts("feature: timestamps");
	init->wc_flags &= ~IBV_WC_EX_WITH_COMPLETION_TIMESTAMP;
	cq = real.create_cq_ex(context, init);
	if (cq)
		cq->read_completion_ts = read_clock;
	return cq;
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	__typeof__(&ibv_open_device) next = dlvsym(RTLD_NEXT, "ibv_open_device", "IBVERBS_1.1");
	struct ibv_context *context = next(device);
	struct verbs_context *verbs;

	if (!context)
		return NULL;
	verbs = verbs_get_ctx(context);
	real.query_device_ex = verbs->query_device_ex;
	real.create_cq_ex = verbs->create_cq_ex;
	verbs->query_device_ex = query_device;
	verbs->create_cq_ex = create_cq_ex;
	verbs->advise_mr = advise_mr;
	verbs->alloc_dm = alloc_dm;
	verbs->free_dm = free_dm;
	verbs->reg_dm_mr = reg_dm_mr;
	return context;
}

int main(int argc, char **argv)
{
	pp.opt = default_options;
	parse_options(&pp.opt, COMMON_OPTIONS "oOPtj", argc, argv);
	open_endpoint(&pp, IBV_QPT_RC);
	create_qps(&pp);
	meet_peer(&pp, 1, connect_qp);
	bounce(&pp);
	return finish(&pp);
}
