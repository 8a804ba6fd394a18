/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* An open device, and the objects that it holds by handle. */
#include "softhca/driver/context.h"

#include <rdma/mlx4-abi.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "softhca/driver/command.h"
#include "softhca/driver/firmware.h"
#include "softhca/driver/identity.h"
#include "softhca/fabric/records.h"
#include "softhca/fabric/storage.h"

/* The UAR, BlueFlame, an unused page and the clock. */
#define REGISTER_PAGES 4
#define CLOCK_PAGE 3
#define BLUEFLAME_REGISTER_SIZE 512

int object_create(struct context *context, const struct object_kind *kind, uint64_t user_handle,
		  void *created)
{
	struct object *object = calloc(1, kind->size);
	int handle;

	if (!object)
		return refuse(ENOMEM, "no memory for another %s", kind->name);
	handle = sparse_add(&context->handles, &context->first_free_handle, object);
	if (handle < 0) {
		free(object);
		return handle;
	}
	object->kind = kind;
	object->user_handle = user_handle;
	object->handle = handle;
	list_append(&context->objects, &object->node);
	memcpy(created, &object, sizeof(void *));
	return 0;
}

void object_unlist(struct context *context, struct object *object)
{
	sparse_remove(&context->handles, &context->first_free_handle, object->handle);
	list_remove(&object->node);
}

void object_free(struct context *context, struct object *object)
{
	object_unlist(context, object);
	free(object);
}

int object_find(struct context *context, const struct object_kind *kind, uint32_t handle,
		void *found)
{
	struct object *object = sparse_get(&context->handles, handle);

	if (!object)
		return refuse(ENOENT, "this context has no %s with handle %u", kind->name, handle);
	if (object->kind != kind)
		return refuse(EINVAL, "handle %u is this context's %s, not its %s", handle,
			      object->kind->name, kind->name);
	memcpy(found, &object, sizeof(void *));
	return 0;
}

static void destroy(struct context *context, struct object *object)
{
	object->kind->destroy(context, object);
	object_free(context, object);
}

int object_destroy(struct context *context, struct object *object)
{
	if (object->users)
		return refuse(EBUSY, "the %s is still used by %u %s", object->kind->name,
			      object->users, object->kind->users);
	destroy(context, object);
	return 0;
}

int command_destroy(struct context *context, struct command *command)
{
	return object_destroy(context, command->subject);
}

int command_get_context(struct context *context, struct command *command)
{
	struct ib_uverbs_get_context_resp *reply = command->reply;
	struct mlx4_ib_alloc_ucontext_resp *driver_reply = command->driver_reply;
	int err = event_queue_create(EVENT_ASYNC, &context->async_events);

	if (err)
		return err;
	file_hold(&context->async_events->beacon.file);
	reply->async_fd = context->async_events->beacon.file.fd;
	reply->num_comp_vectors = COMPLETION_VECTORS;
	*driver_reply = (struct mlx4_ib_alloc_ucontext_resp){
		.dev_caps = context->settings->cqe_size > 32 ? MLX4_USER_DEV_CAP_LARGE_CQE : 0,
		.qp_tab_size = QP_INDICES,
		.bf_reg_size = BLUEFLAME_REGISTER_SIZE,
		.bf_regs_per_page = getpagesize() / BLUEFLAME_REGISTER_SIZE,
		.cqe_size = context->settings->cqe_size,
	};
	return 0;
}

static int write_command(struct file *file, const void *bytes, size_t length)
{
	int err, cancel_state = forbid_cancel();
	unsigned int delay;

	engine_enter(file->engine);
	engine_catch_up(file->engine);
	err = command_run(context_of_file(file), bytes, length);
	delay = firmware_take_delay();
	engine_leave(file->engine);
	if (delay)
		usleep(delay);
	restore_cancel(cancel_state);
	return err;
}

static void close_context(struct file *file)
{
	struct context *context = context_of_file(file);

	while (!list_empty(&context->objects))
		destroy(context, container_of(context->objects.prev, struct object, node));
	if (context->async_events)
		file_put(&context->async_events->beacon.file);
	context->async_events = NULL;
}

static void free_parts(struct context *context)
{
	munmap(context->clock_page, getpagesize());
	heap_destroy(&context->heap);
	sparse_free(&context->handles);
	free(context);
}

static void free_context(struct file *file)
{
	free_parts(context_of_file(file));
}

static const struct file_kind context_kind = {
	.write = write_command,
	.close = close_context,
	.free = free_context,
};

struct context *context_of_file(struct file *file)
{
	return file->kind == &context_kind ? container_of(file, struct context, file) : NULL;
}

/* Plain memory, so that the provider's mmaps of registers and queues work as they are. */
static int make_memory(struct context *context)
{
	size_t page = getpagesize();
	int fd = memfd_create("verbena-uar", MFD_CLOEXEC);
	int err;

	if (fd < 0)
		return refuse(errno, "cannot make a command descriptor: %m");
	err = heap_init(&context->heap, fd, REGISTER_PAGES * page);
	if (!err && storage_map(fd, (off_t)(CLOCK_PAGE * page), page, &context->clock_page))
		err = refuse(ENOMEM, "cannot map the device's clock: %m");
	if (err)
		close(fd);
	return err ? err : fd;
}

int context_open(unsigned int device, const struct settings *settings)
{
	struct context *context = calloc(1, sizeof(*context));
	int fd, err;

	if (!context)
		return refuse(ENOMEM, "no memory for a context");
	context->device = device;
	context->settings = settings;
	list_init(&context->objects);
	fd = make_memory(context);
	if (fd < 0) {
		free(context);
		return fd;
	}
	err = file_install(&context->file, &context_kind, fd);
	if (err)
		free_parts(context);
	return err ? err : fd;
}
