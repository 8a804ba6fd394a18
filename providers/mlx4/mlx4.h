/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The provider's contexts, PDs and address handles.
 *
 * A function that is an entry of the operations table reports failure as provider ABI 34 does, with
 * a positive errno or with NULL and errno. All others return a negative errno.
 */
#ifndef MLX4_MLX4_H
#define MLX4_MLX4_H

#include <rdma/mlx4-abi.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "libibverbs/driver.h"
#include "providers/mlx4/hardware.h"
#include "providers/mlx4/lock.h"
#include "providers/mlx4/memory.h"
#include "providers/mlx4/table.h"
#include "util/reason.h"

/* A core reply followed by the driver's. The core's flexible array rules out a plain struct. */
#define MLX4_REPLY(core_name, driver_type)                         \
	union {                                                    \
		struct core_name core;                             \
		struct {                                           \
			char core_bytes[sizeof(struct core_name)]; \
			driver_type driver;                        \
		};                                                 \
	}

struct mlx4_device {
	struct verbs_device verbs;
	uint32_t abi_version;
};

/* The write-combining register through which a short WQE reaches the card without a DMA read. */
struct mlx4_blueflame {
	struct mlx4_lock lock;
	uint32_t half_size; /* 0 if there is no register */
	uint32_t offset;    /* of the half to use next */
	char *page;
};

struct mlx4_limits {
	uint32_t qp_wr;
	uint32_t sge;
	uint32_t srq_wr;
	uint32_t srq_sge;
	uint32_t ports;
	uint32_t inline_receive;
};

/* What is fixed about a port while its device is registered. */
enum mlx4_port_trait {
	MLX4_PORT_KNOWN = 1 << 0,
	MLX4_PORT_ETHERNET = 1 << 1,
	MLX4_PORT_IP_BASED_GIDS = 1 << 2,
};

struct mlx4_context {
	struct verbs_context verbs;
	size_t page_size;
	char *uar;
	struct mlx4_table qps; /* and work queues */
	struct mlx4_table xrc_srqs;
	uint32_t cqe_size;
	bool ud_checksums;
	bool raw_checksums;
	_Atomic uint8_t log_wq_range;
	struct mlx4_limits max;
	char *clock_page; /* or NULL */
	size_t clock_offset;
	struct mlx4_allocator allocator;
	uint8_t port_traits[UINT8_MAX + 1];
	struct mlx4_blueflame blueflame; /* last, away from what polling threads read */
};

struct mlx4_pd {
	struct ibv_pd ibv;
	uint32_t pdn;
	atomic_bool in_driver; /* pdn and ibv.handle are valid */
	pthread_mutex_t mutex; /* held while making it so */
};

struct mlx4_ah {
	struct ibv_ah ibv;
	struct mlx4_wqe_datagram_seg segment; /* complete but for the QPN and Q_Key */
};

static inline struct mlx4_context *mlx4_context_of(struct ibv_context *context)
{
	return container_of(context, struct mlx4_context, verbs.context);
}

static inline struct mlx4_pd *mlx4_pd_of(struct ibv_pd *pd)
{
	return container_of(pd, struct mlx4_pd, ibv);
}

static inline struct mlx4_ah *mlx4_ah_of(struct ibv_ah *ah)
{
	return container_of(ah, struct mlx4_ah, ibv);
}

/* How an operation that returns a pointer reports the negative errno @err. */
static inline void *mlx4_fail(int err)
{
	errno = -err;
	return NULL;
}

/* Ends an operation that has sent the create command for @object, with the positive @error. */
static inline void *mlx4_created(void *object, int error)
{
	if (!error)
		return object;
	free(object);
	return mlx4_fail(-error);
}

/* Likewise for the destroy command. */
static inline int mlx4_destroyed(void *object, int error)
{
	if (!error)
		free(object);
	return error;
}

/* device.c */
extern const struct verbs_device_ops mlx4_device_ops;

/* context.c */
struct verbs_context *mlx4_alloc_context(struct ibv_device *device, int cmd_fd, void *private_data);

/* query.c */
int mlx4_read_limits(struct mlx4_context *context, int64_t *clock_offset);
int mlx4_port_traits(struct mlx4_context *context, uint8_t port_num);
int mlx4_query_device_ex(struct ibv_context *context, const struct ibv_query_device_ex_input *input,
			 struct ibv_device_attr_ex *attr, size_t attr_size);
int mlx4_query_port(struct ibv_context *context, uint8_t port_num, struct ibv_port_attr *attr);
int mlx4_query_rt_values(struct ibv_context *context, struct ibv_values_ex *values);

/* pd.c */
struct ibv_pd *mlx4_alloc_pd(struct ibv_context *context);
struct ibv_pd *mlx4_defer_pd(struct ibv_context *context);
int mlx4_use_pd(struct ibv_pd *pd); /* before anything is created on it */
struct ibv_pd *mlx4_share_pd(struct ibv_context *context, uint32_t shpd_handle, uint64_t share_key);
int mlx4_dealloc_pd(struct ibv_pd *pd);
struct ibv_xrcd *mlx4_open_xrcd(struct ibv_context *context, struct ibv_xrcd_init_attr *attr);
int mlx4_close_xrcd(struct ibv_xrcd *xrcd);

/* mr.c */
struct ibv_mr *mlx4_reg_mr(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova, int access);
int mlx4_rereg_mr(struct verbs_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length,
		  int access);
int mlx4_dereg_mr(struct verbs_mr *mr);
struct ibv_mw *mlx4_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type);
int mlx4_dealloc_mw(struct ibv_mw *mw);
int mlx4_bind_mw(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind);

/* ah.c */
struct ibv_ah *mlx4_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr);
int mlx4_destroy_ah(struct ibv_ah *ah);

#endif
