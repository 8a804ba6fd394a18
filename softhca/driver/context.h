/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* An open device, and the objects that it holds by handle. */
#ifndef SOFTHCA_DRIVER_CONTEXT_H
#define SOFTHCA_DRIVER_CONTEXT_H

#include "libibverbs/layer.h"
#include "softhca/driver/events.h"
#include "softhca/driver/heap.h"

struct context;
struct object;

struct object_kind {
	const char *name;
	size_t size; /* of the struct that begins with the struct object */
	void (*destroy)(struct context *context, struct object *object);
	const char *users; /* what they can be */
};

struct object {
	const struct object_kind *kind;
	struct list_node node;
	uint64_t user_handle;
	uint32_t handle;
	uint32_t users; /* other objects */
};

struct context {
	struct file file;
	struct verbena_layer layer;
	unsigned int device;
	const struct settings *settings;
	struct heap heap;
	void *clock_page;
	struct event_queue *async_events; /* from GET_CONTEXT on */
	uint32_t cq_count;

	struct list_node objects; /* oldest first, so each comes after those that it uses */
	uint32_t first_free_handle;
	struct sparse handles;
};

/* Gives the command descriptor. */
int context_open(unsigned int device, const struct settings *settings);
/* NULL if the file is of another kind. */
struct context *context_of_file(struct file *file);

static inline const struct ports *context_ports(const struct context *context)
{
	return &context->file.engine->fabric->ports;
}

/* @object receives a pointer to the kind's struct, which is zeroed but has a handle. */
int object_create(struct context *context, const struct object_kind *kind, uint64_t user_handle,
		  void *object);
/* Takes away the handle. The rest is the caller's to free. */
void object_unlist(struct context *context, struct object *object);
/* Undoes object_create(). */
void object_free(struct context *context, struct object *object);
/* @object receives a pointer to the struct that begins with the struct object. */
int object_find(struct context *context, const struct object_kind *kind, uint32_t handle,
		void *object);
/* Gives -EBUSY while other objects use it. */
int object_destroy(struct context *context, struct object *object);

#endif
