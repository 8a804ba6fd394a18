/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Builds and runs the kernel's core ioctl methods. */
#ifndef LIBIBVERBS_CMD_METHOD_H
#define LIBIBVERBS_CMD_METHOD_H

#include "libibverbs/cmd/command.h"

enum method_id {
	METHOD_INVOKE_WRITE,
	METHOD_GET_CONTEXT,
	METHOD_QUERY_CONTEXT,
	METHOD_ALLOC_ASYNC_FD,
	METHOD_QUERY_PORT,
	METHOD_QUERY_GID_ENTRY,
	METHOD_QUERY_GID_TABLE,
	METHOD_CREATE_CQ,
	METHOD_CREATE_QP,
	METHOD_CREATE_SRQ,
	METHOD_CREATE_WQ,
	METHOD_QUERY_MR,
	METHOD_ADVISE_MR,
	METHOD_REG_DMABUF_MR,
	METHOD_REG_DM_MR,
	METHOD_ALLOC_DM,
	METHOD_FREE_DM,
	METHOD_CREATE_COUNTERS,
	METHOD_READ_COUNTERS,
	METHOD_DESTROY_COUNTERS,
	METHOD_CREATE_ESP_ACTION,
	METHOD_MODIFY_ESP_ACTION,
	METHOD_DESTROY_FLOW_ACTION,
	METHOD_COUNT,
};

/* The core's and a driver's together. The kernel declares fewer than this for any one method. */
#define METHOD_MAX_ATTRS 64

struct method {
	enum method_id id;
	const char *name; /* for reasons */
	union {
		struct ibv_command_buffer head;
		char room[sizeof(struct ibv_command_buffer) +
			  METHOD_MAX_ATTRS * sizeof(struct ib_uverbs_attr)];
	};
};

/* @driver is a provider's chain of further attributes, or NULL. */
void method_start(struct method *method, enum method_id id, struct ibv_command_buffer *driver);

/*
 * Each of these adds a mandatory attribute. One that is too long for its 16-bit length makes the
 * method fail when it is run.
 */
struct ib_uverbs_attr *method_in(struct method *method, uint16_t id, struct span value);
void method_out(struct method *method, uint16_t id, struct span place);

/* An existing object, by handle or descriptor. */
void method_object(struct method *method, uint16_t id, int64_t handle);

/* An object to be made. The kernel stores its handle or descriptor in the result's data. */
const struct ib_uverbs_attr *method_new_object(struct method *method, uint16_t id);

/* The kernel wants constants and enumerators at this width, and other numbers at their own. */
static inline void method_u64(struct method *method, uint16_t id, uint64_t value)
{
	method_in(method, id, SPAN(value));
}

static inline void method_u32(struct method *method, uint16_t id, uint32_t value)
{
	method_in(method, id, SPAN(value));
}

void method_driver_data(struct method *method, const struct command *command);

/* Directs a new object's asynchronous events to @context, where that is not the default. */
void method_event_queue(struct method *method, uint16_t id, struct ibv_context *context);

/* For a method with no other form. If the kernel lacks it, the result is -EOPNOTSUPP. */
int method_run(struct ibv_context *context, struct method *method);

/* If the kernel lacks the method, remembers that and gives -EPROTONOSUPPORT, with no reason. */
int method_try(struct ibv_context *context, struct method *method);

/* Destroys an object that has no write() form. */
int method_destroy(struct ibv_context *context, enum method_id id, uint16_t attr, uint32_t handle);

#endif
