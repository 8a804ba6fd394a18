/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* An rdma_ucm command, taken apart, and the functions that carry each one out. */
#ifndef SOFTHCA_CM_COMMANDS_H
#define SOFTHCA_CM_COMMANDS_H

#include "softhca/cm/id.h"

/* The request and reply are aligned copies, padded with zeros. */
struct cm_call {
	struct cm_channel *channel;
	struct id *id; /* the one that the request names, if it names one of this channel's */
	const void *request;
	void *reply;
	size_t reply_room;
	size_t reply_size; /* if it is not the command's usual one */
};

typedef int cm_handler(struct cm_call *call);

cm_handler cm_bind_ip, cm_bind, cm_listen, cm_resolve_ip, cm_resolve_addr, cm_resolve_route;
cm_handler cm_connect, cm_accept, cm_reject, cm_disconnect, cm_notify;
cm_handler cm_query_route, cm_query, cm_init_qp_attr;
cm_handler cm_set_option;
cm_handler cm_join_ip, cm_join, cm_leave;

/* The Q_Key of an id's datagrams, unless one was agreed. */
uint32_t cm_qkey(const struct id *id);

#endif
