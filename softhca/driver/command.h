/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A uverbs command, taken apart, and the functions that carry each one out. */
#ifndef SOFTHCA_DRIVER_COMMAND_H
#define SOFTHCA_DRIVER_COMMAND_H

#include <rdma/ib_user_verbs.h>

#include "softhca/driver/context.h"

/*
 * All four point to aligned copies that are padded with zeros, so a handler can use its whole
 * structs. The sizes say how much of each reply the caller will get.
 */
struct command {
	const void *request;
	const void *driver_request;
	void *reply;
	void *driver_reply;
	size_t reply_size;
	size_t driver_reply_size;
};

/* Under the engine's lock. A command that fails has changed nothing. */
int command_run(struct context *context, const void *bytes, size_t length);

typedef int command_handler(struct context *context, struct command *command);

command_handler command_get_context;
command_handler command_query_device, command_query_device_ex, command_query_port;
command_handler command_alloc_pd, command_dealloc_pd;
command_handler command_reg_mr, command_dereg_mr;
command_handler command_create_comp_channel;
command_handler command_create_cq, command_create_cq_ex, command_destroy_cq;
command_handler command_create_qp, command_create_qp_ex, command_destroy_qp;
command_handler command_modify_qp, command_modify_qp_ex, command_query_qp;
command_handler command_create_srq, command_create_xsrq, command_destroy_srq;
command_handler command_modify_srq, command_query_srq;

#endif
