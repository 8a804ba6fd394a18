/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Lists of addresses, as rdma_getaddrinfo() gives them. */
#ifndef LIBRDMACM_ADDRINFO_H
#define LIBRDMACM_ADDRINFO_H

#include <rdma/rdma_cma.h>

/* An entry without addresses. A QP type or port space that @hints lacks follows from the other. */
struct rdma_addrinfo *cm_addrinfo_new(const struct rdma_addrinfo *hints);

/* Copies the address. */
int cm_addrinfo_set_destination(struct rdma_addrinfo *info, const void *addr, socklen_t size);

/* Fills the ends that are still empty from @hints. */
int cm_addrinfo_inherit(struct rdma_addrinfo *info, const struct rdma_addrinfo *hints);

#endif
