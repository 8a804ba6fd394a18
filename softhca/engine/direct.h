/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Reads and writes that the requester carries out itself, in the other process's memory. */
#ifndef SOFTHCA_ENGINE_DIRECT_H
#define SOFTHCA_ENGINE_DIRECT_H

#include "softhca/engine/peer.h"
#include "softhca/engine/region.h"
#include "softhca/engine/request.h"

/* Bounds the time for which the lock is held, and for which a deregistration has to wait. */
#define DIRECT_MAX_COPY (1024 * 1024)

bool direct_is_allowed(struct peer *peer);

/*
 * Moves the next @length bytes of @request. False if anything at all stands in the way; the piece
 * then goes to the responder, which alone gives errors.
 */
bool direct_copy(struct qp *qp, const struct request *request, uint32_t length);
/* The same for bytes of a shared PD that @owner has registered. */
bool direct_use_key(struct peer *owner, const struct key_use *use, void *bytes, bool writes);

#endif
