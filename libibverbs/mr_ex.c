/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The newer ways to get and register memory, built on the calls that every provider has. */
#include <infiniband/verbs.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "libibverbs/boundary.h"
#include "libibverbs/layer/call.h"

#define KNOWN_MASK ((uint64_t)(IBV_REG_MR_MASK_BUF << 1) - 1)

/* No provider of ABI 34 asks for special memory, so a buffer is pages of its own. */
struct ibv_buf {
	struct ibv_pd *pd;
	void *addr;
	size_t size;
};

static void *no_buffer(struct ibv_pd *pd, int err)
{
	return as_null(VERBENA_REFUSED(alloc_buf, pd->context, pd, err));
}

void *ibv_alloc_buf(struct ibv_pd *pd, size_t size, struct ibv_buf **buf)
{
	struct ibv_buf *created;
	void *addr;

	addr = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (addr == MAP_FAILED)
		return no_buffer(pd, refuse(errno, "cannot map a buffer of size %zu: %m", size));
	created = malloc(sizeof(*created));
	if (!created) {
		munmap(addr, size);
		return no_buffer(pd, refuse(ENOMEM, "no memory for a buffer's handle"));
	}
	*created = (struct ibv_buf){ pd, addr, size };
	*buf = created;
	return addr;
}

void ibv_free_buf(struct ibv_buf *buf)
{
	if (!buf)
		return;
	munmap(buf->addr, buf->size);
	free(buf);
}

static int check_within(const struct ibv_buf *buf, const struct ibv_pd *pd, const void *addr,
			size_t length)
{
	uint64_t offset;

	if (!buf || buf->pd != pd)
		return refuse(EINVAL, "buf was not allocated on this PD");
	offset = ptr_to_u64(addr) - ptr_to_u64(buf->addr);
	if (offset > buf->size || length > buf->size - offset)
		return refuse(EINVAL, "the range is %zu bytes at %p; buf is %zu bytes at %p",
			      length, addr, buf->size, buf->addr);
	return 0;
}

static int check_attr(const struct ibv_pd *pd, const struct ibv_mr_init_attr *attr)
{
	uint64_t mask = attr->comp_mask;

	if (mask & ~KNOWN_MASK)
		return refuse(EOPNOTSUPP,
			      "comp_mask is %#" PRIx64 "; only the bits %#" PRIx64 " are known",
			      mask, KNOWN_MASK);
	if (mask & IBV_REG_MR_MASK_DMAH)
		return refuse(EOPNOTSUPP, "no provider of ABI 34 has DMA handles");
	if (!(mask & IBV_REG_MR_MASK_ADDR) == !(mask & IBV_REG_MR_MASK_FD))
		return refuse(EINVAL, "comp_mask is %#" PRIx64 "; it needs ADDR or FD, not both",
			      mask);
	if (mask & (mask & IBV_REG_MR_MASK_FD ? IBV_REG_MR_MASK_BUF : IBV_REG_MR_MASK_FD_OFFSET))
		return refuse(EINVAL,
			      "comp_mask is %#" PRIx64 "; BUF goes with ADDR, FD_OFFSET with FD",
			      mask);
	if (mask & IBV_REG_MR_MASK_BUF)
		return check_within(attr->buf, pd, attr->addr, attr->length);
	return 0;
}

struct ibv_mr *ibv_reg_mr_ex(struct ibv_pd *pd, struct ibv_mr_init_attr *mr_init_attr)
{
	const struct ibv_mr_init_attr *attr = mr_init_attr;
	bool has_iova = attr->comp_mask & IBV_REG_MR_MASK_IOVA;
	int err = check_attr(pd, attr);
	uint64_t offset;

	if (err)
		return as_null(VERBENA_REFUSED(reg_mr, pd->context, pd, err));
	if (attr->comp_mask & IBV_REG_MR_MASK_ADDR)
		return ibv_reg_mr_iova2(pd, attr->addr, attr->length,
					has_iova ? attr->iova : ptr_to_u64(attr->addr),
					attr->access);
	offset = attr->comp_mask & IBV_REG_MR_MASK_FD_OFFSET ? attr->fd_offset : 0;
	return ibv_reg_dmabuf_mr(pd, offset, attr->length, has_iova ? attr->iova : offset, attr->fd,
				 attr->access);
}

struct ibv_mr *ibv_reg_buf_mr(struct ibv_pd *pd, struct ibv_buf *buf, void *addr, size_t length,
			      int access)
{
	struct ibv_mr_init_attr attr = {
		.comp_mask = IBV_REG_MR_MASK_ADDR | IBV_REG_MR_MASK_BUF,
		.buf = buf,
		.addr = addr,
		.length = length,
		.access = access,
	};

	return ibv_reg_mr_ex(pd, &attr);
}
