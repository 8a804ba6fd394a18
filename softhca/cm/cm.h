/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The connection manager of one process: what rdma_ucm, rdma_cm and ib_cm do in the kernel.
 *
 * It never waits. The caller holds one lock around these calls and those of the mailbox.
 */
#ifndef SOFTHCA_CM_CM_H
#define SOFTHCA_CM_CM_H

#include "softhca/fabric/fabric.h"
#include "softhca/fabric/mailbox.h"
#include "util/list.h"

/* From cm_command(): wait for the channel to have an event, and repeat the command. */
#define CM_NO_EVENT 1

struct cm_channel {
	struct cm *cm;
	int fd;
	struct list_node events;
	void (*count_event)(struct cm_channel *channel, bool added);
};

/* The manager is known to its caller by its mailbox. */
int cm_create(struct fabric *fabric, unsigned int devices, struct mailbox **mailbox);

void cm_channel_open(struct cm_channel *channel, struct mailbox *mailbox, int fd,
		     void (*count_event)(struct cm_channel *channel, bool added));
/* Destroys the channel's ids. */
void cm_channel_close(struct cm_channel *channel);
/* Runs one rdma_ucm command. One that fails has changed nothing. */
int cm_command(struct cm_channel *channel, const void *bytes, size_t length);

#endif
