/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* An open device, and the objects that it holds by handle. */
#ifndef SOFTHCA_DRIVER_CONTEXT_H
#define SOFTHCA_DRIVER_CONTEXT_H

#include "libibverbs/layer.h"
#include "softhca/driver/events.h"

struct context;
struct object;

struct object_kind {
	const char *name;
	void (*destroy)(struct context *context, struct object *object);
};

struct object {
	const struct object_kind *kind;
	struct list_node node;
	uint32_t handle;
	uint32_t users; /* other objects */
};

struct context {
	struct file file;
	struct verbena_layer layer;
	unsigned int device;
	unsigned int cqe_size;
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

/* A zeroed object of @size bytes that begins with a struct object, and has a handle. */
int object_create(struct context *context, const struct object_kind *kind, size_t size,
		  void *object);
/* Undoes object_create(). */
void object_free(struct context *context, struct object *object);
/* @object receives a pointer to the struct that begins with the struct object. */
int object_find(struct context *context, const struct object_kind *kind, uint32_t handle,
		void *object);
/* Gives -EBUSY, with @users in the reason, while other objects use it. */
int object_check_unused(const struct object *object, const char *users);
void object_destroy(struct context *context, struct object *object);

#endif
