/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Memory regions, and their protection against fork(). */
#ifndef INFINIBAND_VERBS_MR_H
#define INFINIBAND_VERBS_MR_H

#include <infiniband/verbs/pd.h>

#ifdef __cplusplus
extern "C" {
#endif

enum ibv_access_flags {
	IBV_ACCESS_LOCAL_WRITE = 1 << 0,
	IBV_ACCESS_REMOTE_WRITE = 1 << 1,
	IBV_ACCESS_REMOTE_READ = 1 << 2,
	IBV_ACCESS_REMOTE_ATOMIC = 1 << 3,
	IBV_ACCESS_MW_BIND = 1 << 4,
	IBV_ACCESS_ZERO_BASED = 1 << 5,
	IBV_ACCESS_ON_DEMAND = 1 << 6,
	IBV_ACCESS_HUGETLB = 1 << 7,
	IBV_ACCESS_FLUSH_GLOBAL = 1 << 8,
	IBV_ACCESS_FLUSH_PERSISTENT = 1 << 9,
	IBV_ACCESS_RELAXED_ORDERING = 1 << 20,
};

/* Access bits in this range are hints, dropped where the kernel does not know them. */
#define IBV_ACCESS_OPTIONAL_FIRST (1 << 20)
#define IBV_ACCESS_OPTIONAL_RANGE (((1 << 30) - 1) & ~(IBV_ACCESS_OPTIONAL_FIRST - 1))

struct ibv_mr {
	struct ibv_context *context;
	struct ibv_pd *pd;
	void *addr;
	size_t length;
	uint32_t handle;
	uint32_t lkey;
	uint32_t rkey;
};

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access);

/* Work requests reach the region's first byte at @iova. */
struct ibv_mr *ibv_reg_mr_iova(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
			       int access);
struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
				unsigned int access);

/* Where the flags allow it the macros use the older exports, which more libraries have. */
#define VERBENA_ACCESS_IS_PLAIN(access) \
	(__builtin_constant_p(access) && !((access)&IBV_ACCESS_OPTIONAL_RANGE))

static inline __attribute__((__always_inline__)) struct ibv_mr *
verbena_reg_mr(struct ibv_pd *pd, void *addr, size_t length, unsigned int access, int plain)
{
	if (plain)
		return ibv_reg_mr(pd, addr, length, (int)access);
	return ibv_reg_mr_iova2(pd, addr, length, (uintptr_t)addr, access);
}

static inline __attribute__((__always_inline__)) struct ibv_mr *
verbena_reg_mr_iova(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
		    unsigned int access, int plain)
{
	if (plain)
		return ibv_reg_mr_iova(pd, addr, length, iova, (int)access);
	return ibv_reg_mr_iova2(pd, addr, length, iova, access);
}

#define ibv_reg_mr(pd, addr, length, access) \
	verbena_reg_mr(pd, addr, length, access, VERBENA_ACCESS_IS_PLAIN(access))
#define ibv_reg_mr_iova(pd, addr, length, iova, access) \
	verbena_reg_mr_iova(pd, addr, length, iova, access, VERBENA_ACCESS_IS_PLAIN(access))

struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova,
				 int fd, int access);
int ibv_dereg_mr(struct ibv_mr *mr);

/*
 * A relaxed region reaches to the end of its last page, and its keys may outlast deregistration
 * until the PD is flushed. Registration may fail with EAGAIN until then. This has nothing to do
 * with IBV_ACCESS_RELAXED_ORDERING.
 */
struct ibv_mr *ibv_reg_mr_relaxed(struct ibv_pd *pd, void *addr, size_t length, int access);
int ibv_dereg_mr_relaxed(struct ibv_mr *mr);
int ibv_flush_relaxed_mr(struct ibv_pd *pd);

/* A region that discards what is written to it and reads as zeros. */
static inline struct ibv_mr *ibv_alloc_null_mr(struct ibv_pd *pd)
{
	struct verbs_context *vctx = verbs_get_ctx_op(pd->context, alloc_null_mr);

	if (!vctx)
		return (struct ibv_mr *)verbena_fail(EOPNOTSUPP);
	return vctx->alloc_null_mr(pd);
}

/* A local view of a region that was made on the same command descriptor, and its release. */
struct ibv_mr *ibv_import_mr(struct ibv_pd *pd, uint32_t mr_handle);
void ibv_unimport_mr(struct ibv_mr *mr);

enum ibv_rereg_mr_flags {
	IBV_REREG_MR_CHANGE_TRANSLATION = 1 << 0,
	IBV_REREG_MR_CHANGE_PD = 1 << 1,
	IBV_REREG_MR_CHANGE_ACCESS = 1 << 2,
	IBV_REREG_MR_FLAGS_SUPPORTED = 7,
};

enum ibv_rereg_mr_err_code {
	IBV_REREG_MR_ERR_INPUT = -1,		   /* the old region stands */
	IBV_REREG_MR_ERR_DONT_FORK_NEW = -2,	   /* the old region stands */
	IBV_REREG_MR_ERR_DO_FORK_OLD = -3,	   /* the new region stands */
	IBV_REREG_MR_ERR_CMD = -4,		   /* only deregistration is left */
	IBV_REREG_MR_ERR_CMD_AND_DO_FORK_NEW = -5, /* likewise */
};

/* Gives 0, or one of the codes above with errno. */
int ibv_rereg_mr(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length,
		 int access);

#define ibv_advise_mr_advice ib_uverbs_advise_mr_advice
#define IBV_ADVISE_MR_ADVICE_PREFETCH IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH
#define IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_WRITE
#define IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT
#define IBV_ADVISE_MR_FLAG_FLUSH IB_UVERBS_ADVISE_MR_FLAG_FLUSH

static inline int ibv_advise_mr(struct ibv_pd *pd, enum ib_uverbs_advise_mr_advice advice,
				uint32_t flags, struct ibv_sge *sg_list, uint32_t num_sge)
{
	struct verbs_context *vctx = verbs_get_ctx_op(pd->context, advise_mr);

	return vctx ? vctx->advise_mr(pd, advice, flags, sg_list, num_sge) : EOPNOTSUPP;
}

/* A DMA handle carries PCIe processing hints for the regions that name it. */
enum ibv_tph_mem_type {
	IBV_TPH_MEM_TYPE_VM = 0,
	IBV_TPH_MEM_TYPE_PM = 1,
};

enum ibv_dmah_init_attr_mask {
	IBV_DMAH_INIT_ATTR_MASK_CPU_ID = 1 << 0,
	IBV_DMAH_INIT_ATTR_MASK_PH = 1 << 1,
	IBV_DMAH_INIT_ATTR_MASK_TPH_MEM_TYPE = 1 << 2,
};

struct ibv_dmah_init_attr {
	uint32_t comp_mask;
	uint32_t cpu_id;
	uint8_t ph;
	uint8_t tph_mem_type;
};

struct ibv_dmah {
	struct ibv_context *context;
};

struct ibv_dmah *ibv_alloc_dmah(struct ibv_context *context, struct ibv_dmah_init_attr *attr);
int ibv_dealloc_dmah(struct ibv_dmah *dmah);

/* Memory that the library allocates so that the PD's device can reach it. */
struct ibv_buf;

void *ibv_alloc_buf(struct ibv_pd *pd, size_t size, struct ibv_buf **buf);
void ibv_free_buf(struct ibv_buf *buf);
struct ibv_mr *ibv_reg_buf_mr(struct ibv_pd *pd, struct ibv_buf *buf, void *addr, size_t length,
			      int access);

/* Gives a descriptor, or -1 and errno. */
int ibv_export_buf_dmabuf_fd(struct ibv_buf *buf);

enum ibv_mr_init_attr_mask {
	IBV_REG_MR_MASK_IOVA = 1 << 0,
	IBV_REG_MR_MASK_ADDR = 1 << 1,
	IBV_REG_MR_MASK_FD = 1 << 2,
	IBV_REG_MR_MASK_FD_OFFSET = 1 << 3,
	IBV_REG_MR_MASK_DMAH = 1 << 4,
	IBV_REG_MR_MASK_BUF = 1 << 5,
};

struct ibv_mr_init_attr {
	size_t length;
	int access;
	uint64_t comp_mask;
	uint64_t iova;
	void *addr;
	int fd;
	uint64_t fd_offset;
	struct ibv_dmah *dmah;
	struct ibv_buf *buf;
};

struct ibv_fd_arr {
	int *arr;
	uint32_t count;
};

/* Registers either an address range or a dma-buf, as comp_mask says. */
struct ibv_mr *ibv_reg_mr_ex(struct ibv_pd *pd, struct ibv_mr_init_attr *mr_init_attr);

enum ibv_fork_status {
	IBV_FORK_DISABLED = 0,
	IBV_FORK_ENABLED = 1,
	IBV_FORK_UNNEEDED = 2, /* the kernel copies pinned pages at fork() */
};

/* Keeps registered pages out of children. Call it before the first registration. */
int ibv_fork_init(void);
enum ibv_fork_status ibv_is_fork_initialized(void);

#ifdef __cplusplus
}
#endif

#endif
