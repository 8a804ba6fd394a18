/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The letters that connection managers exchange. Each stands for the InfiniBand CM message. */
#ifndef SOFTHCA_CM_MESSAGE_H
#define SOFTHCA_CM_MESSAGE_H

#include <rdma/rdma_user_cm.h>

#include "softhca/cm/address.h"

/* Bytes of private data. A request to an IP address spends some on the addresses. */
#define PRIVATE_REQ 92
#define PRIVATE_REP 196
#define PRIVATE_REJ 148
#define PRIVATE_SIDR_REQ 216
#define PRIVATE_SIDR_REP 136
#define PRIVATE_IP_HEADER 36

#define NUMBER_MASK 0xffffff /* of a QPN or a PSN */

#define REJECT_TIMEOUT 4
#define REJECT_INVALID_SERVICE 8
#define REJECT_CONSUMER 28
#define REJECT_VENDOR_OPTION 35
#define SIDR_UNSUPPORTED 1
#define SIDR_REJECTED 2

/* For UD, the first three are the SIDR request and its two kinds of reply. */
enum message_kind {
	MESSAGE_REQ,
	MESSAGE_REP,
	MESSAGE_REJ,
	MESSAGE_RTU,
	MESSAGE_DREQ,
	MESSAGE_DREP
};

/* What one side says about its QP. The two depths are from the sender's point of view. */
struct offer {
	uint32_t qpn;
	uint32_t psn;
	uint32_t qkey;
	uint8_t responder_resources;
	uint8_t initiator_depth;
	uint8_t flow_control;
	uint8_t retry_count;
	uint8_t rnr_retry_count;
	uint8_t srq;
	struct rdma_ucm_ece ece;
};

struct route {
	uint8_t mtu;
	uint8_t sl;
	uint8_t traffic_class;
};

struct message {
	uint64_t from; /* communication ids */
	uint64_t to;   /* 0 while the other side's is not known; in a request, the listener's */
	uint8_t kind;
	uint8_t reason; /* of a rejection */
	struct offer offer;
	uint8_t private_data[PRIVATE_SIDR_REQ];

	/* Only in a request. */
	uint8_t qp_type;
	uint8_t from_port; /* as port_id() gives it */
	uint8_t to_device;
	struct route route;
	union address source;
	union address destination;
};

#endif
