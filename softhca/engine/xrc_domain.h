/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* XRC domains, which processes share by the inode of a file. */
#ifndef SOFTHCA_ENGINE_XRC_DOMAIN_H
#define SOFTHCA_ENGINE_XRC_DOMAIN_H

#include "softhca/engine/engine.h"

/* One opening of a domain. */
struct xrc_domain {
	uint32_t number; /* the same in every process */
	int pin;	 /* keeps the inode's number from going to another file, or -1 */
};

/* @fd is -1 for a private domain. @flags may have O_CREAT and O_EXCL. Errors are the kernel's. */
int xrc_domain_open(struct engine *engine, struct xrc_domain *domain, unsigned int device, int fd,
		    int flags);
void xrc_domain_close(struct engine *engine, struct xrc_domain *domain);

#endif
