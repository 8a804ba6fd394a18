/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Copies that another member can call off, even while the copier is stopped.
 *
 * The copier opens its window, then checks its right, then makes a system call that reads the range
 * from the window. The other withdraws the right, then empties the range. So a call that has not
 * begun moves nothing, and only one that is under way has to be waited for.
 */
#ifndef SOFTHCA_FABRIC_WINDOW_H
#define SOFTHCA_FABRIC_WINDOW_H

#include "softhca/fabric/link.h"

/* Numbers that no key or QP has. */
#define WINDOW_NONE 0
#define WINDOW_ANY 1 /* as the key to revoke */

/* Whether the kernel lets us into the peer's memory, and its PID is the peer's. */
bool window_probe(const struct link *link);

void window_open(struct fabric *fabric, uint64_t address, size_t length, uint32_t key,
		 uint32_t qpn);
void window_close(struct fabric *fabric);
/* Before closing: whether a copy that moved nothing may have been called off. */
bool window_was_revoked(const struct fabric *fabric);
/* These give the number of bytes moved, or a negative errno. */
ssize_t window_write(const struct link *link, const struct iovec *from, int count);
ssize_t window_read(const struct link *link, const struct iovec *to, int count);

/* Call after withdrawing a key or QP. On return no other member is using it or can begin to. */
void window_revoke(struct fabric *fabric, uint32_t key, uint32_t qpn);
/* The same for whatever one member is doing. */
void window_revoke_member(struct fabric *fabric, unsigned int slot);

#endif
