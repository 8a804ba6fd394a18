/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Who has which port, across the fabric. */
#ifndef SOFTHCA_CM_BINDINGS_H
#define SOFTHCA_CM_BINDINGS_H

#include "softhca/cm/id.h"

/* Takes the port of @address in the id's space. For port 0 it picks one, and stores it there. */
int binding_take(struct id *id, union address *address);
/* Publishes a change of the id's options. */
void binding_update(const struct id *id);
/* Gives the port to this id alone, and shows it to those that connect. */
int binding_listen(struct id *id);
void binding_release(struct id *id);
/* Finds who listens at the id's destination. */
bool binding_find_listener(const struct id *id, unsigned int *slot, uint64_t *communication_id);

#endif
