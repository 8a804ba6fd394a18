/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the software device says that it is, and the limits that it holds callers to. */
#ifndef SOFTHCA_DRIVER_IDENTITY_H
#define SOFTHCA_DRIVER_IDENTITY_H

#include "softhca/fabric/port.h"

/* A ConnectX-3, so that programs pick their usual settings. Only the board id gives it away. */
#define DEVICE_NAME_FORMAT "mlx4_%u"
#define NODE_NAME_PREFIX "uverbs"
#define CM_NODE_NAME "rdma_cm"
#define BOARD_ID "VERBENA_SOFT"
#define VENDOR_OUI 0x02c9
#define PCI_VENDOR 0x15b3
#define PCI_DEVICE 4099
#define HARDWARE_VERSION 1
#define FIRMWARE_MAJOR 2
#define FIRMWARE_MINOR 42
#define FIRMWARE_BUILD 5000
#define SUBNET_MANAGER_LID 1
#define CLOCK_OFFSET 0x40 /* in its page */

#define MAX_QUEUE_ENTRIES 16384
#define MAX_QP_WR 16351
#define MAX_SGE 32
#define MAX_SGE_RD 30
#define MAX_SRQ_SGE 31
#define MAX_CQ 65408
#define MAX_CQE 4194303
#define MAX_RESPONDER_READS 16
#define MAX_INITIATOR_READS 128
#define COMPLETION_VECTORS 4
#define MAX_UNFLUSHED_REGIONS 4096 /* for each PD */

static inline unsigned int pkey_count(const struct ports *ports)
{
	return ports->ethernet ? 1 : PORT_PKEYS;
}

#endif
