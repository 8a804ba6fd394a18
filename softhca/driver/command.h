/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A uverbs command, taken apart, and the functions that carry each one out. */
#ifndef SOFTHCA_DRIVER_COMMAND_H
#define SOFTHCA_DRIVER_COMMAND_H

#include <rdma/ib_user_verbs.h>

#include "softhca/driver/context.h"

struct command {
	const struct rule *rule;

	/* Aligned copies that are padded with zeros, so a handler can use its whole structs. */
	const void *request;
	const void *driver_request;
	void *reply;
	void *driver_reply;
	/* How much the caller has sent, and will get. */
	size_t driver_request_size;
	size_t reply_size;
	size_t driver_reply_size;

	void *subject;	      /* the object that the rule names, with its user_handle checked */
	uint64_t user_handle; /* the one at the request's end, or 0 */
	bool allocates;	      /* the driver is to provide the queue's memory */
};

/* Under the engine's lock. A command that fails has changed nothing. */
int command_run(struct context *context, const void *bytes, size_t length);
/* Done before the handler is called, unless the rule says may_lack_queue. */
int command_check_driver_parts(const struct command *command);

typedef int command_handler(struct context *context, struct command *command);

command_handler command_get_context;
command_handler command_destroy; /* for an object with no events */
command_handler command_query_device, command_query_device_ex, command_query_port;
command_handler command_alloc_pd, command_alloc_shpd, command_share_pd;
command_handler command_reg_mr, command_rereg_mr, command_dereg_mr, command_alloc_mw;
command_handler command_reg_mr_relaxed, command_dereg_mr_relaxed, command_flush_relaxed_mr;
command_handler command_create_comp_channel;
command_handler command_create_cq, command_create_cq_ex, command_destroy_cq;
command_handler command_resize_cq, command_modify_cq;
command_handler command_create_qp, command_create_qp_ex, command_destroy_qp;
command_handler command_modify_qp, command_modify_qp_ex, command_query_qp;
command_handler command_attach_mcast, command_detach_mcast;
command_handler command_create_srq, command_create_xsrq, command_destroy_srq;
command_handler command_modify_srq, command_query_srq;
command_handler command_open_xrcd, command_open_qp;

#endif
