/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Getting an id's request to whoever listens at its destination. */
#ifndef SOFTHCA_CM_REQUEST_H
#define SOFTHCA_CM_REQUEST_H

#include "softhca/cm/id.h"

/* Sends it, or keeps it for request_retry(). Either way the id then waits for a reply. */
int request_send(struct id *id, struct message *request);
/* For an id that has a held request. Sends it, keeps it, or has it rejected. */
void request_retry(struct id *id, uint64_t now);

#endif
