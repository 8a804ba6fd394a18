/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Opening, importing and closing contexts. */
#include "libibverbs/context.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "libibverbs/boundary.h"
#include "libibverbs/device.h"
#include "libibverbs/discover.h"
#include "libibverbs/layer/host.h"
#include "libibverbs/ops.h"

struct cmd_state *cmd_state_of(struct ibv_context *context)
{
	return &private_of(context)->cmd;
}

static void close_if_open(const struct verbena_backend *backend, int fd)
{
	if (fd >= 0)
		backend->close(fd);
}

void *_verbs_init_and_alloc_context(struct ibv_device *device, int cmd_fd, size_t alloc_size,
				    struct verbs_context *context_offset, uint32_t driver_id)
{
	const struct verbena_backend *backend;
	struct verbs_ex_private *priv;
	struct verbs_context *vctx;
	char *memory;
	int err;

	err = verbena_get_backend(&backend);
	if (err)
		return as_null(err);
	memory = calloc(1, alloc_size);
	priv = calloc(1, sizeof(*priv));
	if (!memory || !priv) {
		free(memory);
		free(priv);
		close_if_open(backend, cmd_fd);
		return as_null(refuse(ENOMEM, "no memory for a context on %s", device->name));
	}
	priv->layers.for_headers.set_why = verbena_set_why;
	priv->backend = backend;
	priv->cmd.uverbs_abi = discovered_uverbs_abi();
	priv->cmd.driver_id = driver_id;
	priv->opener = getpid();
	pd_notebook_init(&priv->pds);
	xrc_registry_init(&priv->xrc);

	vctx = (void *)(memory + (uintptr_t)context_offset);
	vctx->priv = priv;
	vctx->_ABI_placeholder3 = VERBENA_CONTEXT_MARK;
	vctx->sz = sizeof(*vctx);
	vctx->context.device = device;
	vctx->context.cmd_fd = cmd_fd;
	vctx->context.async_fd = -1;
	vctx->context.abi_compat = __VERBS_ABI_IS_EXTENDED;
	pthread_mutex_init(&vctx->context.mutex, NULL);
	ops_init(vctx);
	return memory;
}

void verbs_uninit_context(struct verbs_context *context)
{
	int saved_errno = errno; /* providers call this on their way out of a failure */

	close_if_open(context->priv->backend, context->context.async_fd);
	close_if_open(context->priv->backend, context->context.cmd_fd);
	pthread_mutex_destroy(&context->context.mutex);
	free(context->priv);
	errno = saved_errno;
}

static int close_context(struct ibv_context *context)
{
	struct ibv_device *device = context->device;
	struct verbs_ex_private *priv = private_of(context);
	/* What the library holds for the program is not a forked child's to destroy. */
	bool own = priv->opener == getpid();

	xrc_registry_close(&priv->xrc, own);
	pd_notebook_close(&priv->pds, own);
	layers_detach(context);
	call_free_context(context);
	device_release(device);
	return 0;
}

static int attach_backend(struct ibv_context *context)
{
	const struct verbena_backend *backend = private_of(context)->backend;
	int err = context->async_fd < 0 ? cmd_alloc_async_fd(context) : 0;

	return !err && backend->attach ? backend->attach(context) : err;
}

/* The steps after the provider's. A device without sysfs, such as one on VFIO, has no backend. */
static struct ibv_context *finish_opening(struct verbs_context *vctx)
{
	struct ibv_context *context = &vctx->context;
	int err;

	device_hold(context->device);
	err = verbs_device_of(context->device)->sysfs ? attach_backend(context) : 0;
	if (!err)
		err = layers_attach(context);
	if (err) {
		close_context(context);
		return as_null(err);
	}
	return context;
}

static int begin_opening(struct verbena_call *call, struct ibv_device *device)
{
	int err = verbena_layers_load();

	*call = (struct verbena_call)VERBENA_CALL(open_device, NULL, device);
	return err ? err : verbena_call_begin(call);
}

static struct ibv_context *end_opening(struct verbena_call *call, struct ibv_context *context)
{
	call->context = context;
	call->result = context;
	verbena_call_end(call, context ? 0 : -errno);
	return context;
}

static int open_node(const struct verbs_sysfs_dev *sysfs)
{
	const struct verbena_backend *backend;
	int err = verbena_get_backend(&backend);

	return err ? err : backend->open(sysfs->sysfs_name, sysfs->sysfs_cdev);
}

static struct ibv_context *open_context(struct ibv_device *device, void *private_data)
{
	struct verbs_device *vdev = verbs_device_of(device);
	struct verbs_context *vctx;
	struct provider_call call;
	int cmd_fd = -1;

	if (vdev->sysfs) {
		cmd_fd = open_node(vdev->sysfs);
		if (cmd_fd < 0)
			return as_null(cmd_fd);
	}
	call = provider_call_begin(device, "alloc_context");
	vctx = provider_call_end_pointer(&call,
					 vdev->ops->alloc_context(device, cmd_fd, private_data));
	return vctx ? finish_opening(vctx) : NULL;
}

struct ibv_context *verbs_open_device(struct ibv_device *device, void *private_data)
{
	struct verbena_call call;
	int err = begin_opening(&call, device);

	return end_opening(&call, err ? as_null(err) : open_context(device, private_data));
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	int err;

	if (device)
		return verbs_open_device(device, NULL);
	err = refuse(EINVAL, "device is NULL; the device list may be empty");
	return as_null(VERBENA_REFUSED(open_device, NULL, NULL, err));
}

static struct ibv_context *import_context(struct verbs_device *vdev, int cmd_fd)
{
	struct verbs_context *vctx;
	struct provider_call call;

	if (!vdev->ops->import_context)
		return as_null(refuse(EOPNOTSUPP, "%s: the provider %s cannot import a context",
				      vdev->device.name, vdev->ops->name));
	call = provider_call_begin(&vdev->device, "import_context");
	vctx = provider_call_end_pointer(&call, vdev->ops->import_context(&vdev->device, cmd_fd));
	if (!vctx)
		return NULL;
	vctx->priv->cmd.imported = true;
	return finish_opening(vctx);
}

static struct ibv_context *import_on(struct verbs_device *vdev, int cmd_fd)
{
	struct verbena_call call;
	int err = begin_opening(&call, &vdev->device);

	return end_opening(&call, err ? as_null(err) : import_context(vdev, cmd_fd));
}

static struct ibv_context *import_refused(int err)
{
	return as_null(VERBENA_REFUSED(import_device, NULL, NULL, err));
}

static struct ibv_context *import_among(struct ibv_device **list, int cmd_fd, dev_t number)
{
	for (; *list; list++)
		if (verbs_device_of(*list)->sysfs->sysfs_cdev == number)
			return import_on(verbs_device_of(*list), cmd_fd);
	return import_refused(refuse(ENODEV,
				     "cmd_fd %d is device %u:%u, which is not in the device list",
				     cmd_fd, major(number), minor(number)));
}

static int device_number_of(int cmd_fd, dev_t *number)
{
	const struct verbena_backend *backend;
	struct stat status;
	int err = verbena_get_backend(&backend);

	if (err)
		return err;
	if (fstat(cmd_fd, &status))
		return refuse(EINVAL, "cmd_fd %d is not open", cmd_fd);
	*number = status.st_rdev;
	if (S_ISCHR(status.st_mode))
		return 0;
	if (!backend->importable)
		return refuse(EOPNOTSUPP, "only a context on a kernel device can be imported");
	return refuse(EINVAL, "cmd_fd %d is not an open uverbs device", cmd_fd);
}

struct ibv_context *ibv_import_device(int cmd_fd)
{
	struct ibv_context *context;
	struct ibv_device **list;
	dev_t number = 0;
	int err = verbena_layers_load();

	if (!err)
		err = device_number_of(cmd_fd, &number);
	if (err)
		return import_refused(err);
	list = ibv_get_device_list(NULL);
	if (!list)
		return as_null(-ENODEV);
	context = import_among(list, cmd_fd, number);
	ibv_free_device_list(list);
	return context;
}

int ibv_close_device(struct ibv_context *context)
{
	struct verbena_call call = VERBENA_CALL(close_device, context, context);

	return verbena_announce(&call, close_context(context));
}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *device_attr)
{
	/* The extended struct begins with this one, and the size says where to stop. */
	return call_query_device_ex(context, NULL, (struct ibv_device_attr_ex *)device_attr,
				    sizeof(*device_attr));
}

int context_read_event(struct ibv_context *context, int fd, void *event, size_t length)
{
	unsigned int reasons = verbena_why_count();
	int err = private_of(context)->backend->read_event(fd, event, length);

	if (err >= 0)
		return 0;
	if (reasons != verbena_why_count())
		return err;
	if (err == -EAGAIN)
		return refuse(EAGAIN, "no event is waiting, and descriptor %d is O_NONBLOCK", fd);
	return refuse(-err, "cannot read an event from descriptor %d: %s", fd, strerror(-err));
}
