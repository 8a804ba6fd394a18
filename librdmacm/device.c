/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The process's open devices. A context outlives the last id on it, because programs go on using
 * what they created there. It is closed only some time after its device has been removed.
 */
#include "librdmacm/device.h"

#include <fcntl.h>
#include <rdma/rdma_cma.h>
#include <stdlib.h>

#include "libibverbs/boundary.h"
#include "libibverbs/extensions.h"
#include "libibverbs/layer/call.h"
#include "util/cancel.h"
#include "util/pages.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct list_node devices = LIST_INITIALIZER(devices);

static void before_fork(void)
{
	pthread_mutex_lock(&mutex);
}

static void after_fork_in_parent(void)
{
	pthread_mutex_unlock(&mutex);
}

/* The child opens its own. The extra references keep it from destroying its parent's objects. */
static void after_fork_in_child(void)
{
	list_for_each(struct cm_device, device, &devices, entry) {
		device->gone = true;
		device->ids++;
	}
	pthread_mutex_unlock(&mutex);
}

/*
 * The last handler to be registered is the first to run before a fork, so this one must follow
 * those of libibverbs and the backend, whose locks nest inside ours. Listing devices registers
 * them.
 */
static void watch_forks(void)
{
	struct ibv_device **list = ibv_get_device_list(NULL);

	if (list)
		ibv_free_device_list(list);
	pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

static int lock_devices(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, watch_forks);
	return lock_uncancellable(&mutex);
}

static int read_limits(struct cm_device *device)
{
	struct ibv_device_attr attr;
	int error = ibv_query_device(device->verbs, &attr);

	if (error)
		return -error;
	device->max_responder_resources = min(attr.max_qp_rd_atom, UINT8_MAX);
	device->max_initiator_depth = min(attr.max_qp_init_rd_atom, UINT8_MAX);
	return 0;
}

static void close_device(struct cm_device *device)
{
	list_remove(&device->entry);
	if (device->verbs)
		ibv_close_device(device->verbs);
	free(device);
}

/* Gives the open device for @ibv, or NULL with errno. */
static struct cm_device *open_device(struct ibv_device *ibv)
{
	struct cm_device *device;
	int err;

	list_for_each(struct cm_device, known, &devices, entry)
		if (!known->gone && known->verbs->device == ibv)
			return known;

	device = alloc_own_pages(sizeof(*device));
	if (!device)
		return as_null(refuse(ENOMEM, "no memory to open %s", ibv->name));
	list_append(&devices, &device->entry);
	device->verbs = ibv_open_device(ibv);
	err = device->verbs ? read_limits(device) : -errno;
	if (err) {
		close_device(device);
		return as_null(err);
	}
	return device;
}

static bool is_listed(struct ibv_device **list, const struct ibv_device *ibv)
{
	while (*list && *list != ibv)
		list++;
	return *list;
}

/* Lists the devices of the moment, and retires those that have left. */
static struct ibv_device **survey(int *count)
{
	struct ibv_device **list = ibv_get_device_list(count);

	if (!list)
		return NULL;
	list_for_each_safe(struct cm_device, device, &devices, entry) {
		if (is_listed(list, device->verbs->device))
			continue;
		device->gone = true;
		if (!device->ids && !device->listings && !device->pd && !device->xrcd)
			close_device(device);
	}
	return list;
}

/* GUIDs can repeat, among virtual functions for one, but older kernels report no index. */
static bool is_named(struct ibv_device *ibv, __be64 guid, int index)
{
	int own_index = ibv_get_device_index(ibv);

	if (index != CM_NO_DEVICE_INDEX && own_index != CM_NO_DEVICE_INDEX)
		return own_index == index;
	return ibv_get_device_guid(ibv) == guid;
}

static int find_device(__be64 guid, int index, struct cm_device **device)
{
	struct ibv_device **list, **ibv;
	int err;

	list_for_each(struct cm_device, known, &devices, entry) {
		if (!known->gone && is_named(known->verbs->device, guid, index)) {
			*device = known;
			return 0;
		}
	}

	list = survey(NULL);
	if (!list)
		return -ENODEV;
	for (ibv = list; *ibv && !is_named(*ibv, guid, index); ibv++)
		;
	if (*ibv) {
		*device = open_device(*ibv);
		err = *device ? 0 : -errno;
	} else {
		err = refuse(ENODEV, "the device with GUID %016llx has no provider or no node here",
			     (unsigned long long)be64toh(guid));
	}
	ibv_free_device_list(list);
	return err;
}

static int add_id(struct cm_device *device)
{
	if (!device->pd)
		device->pd = verbena_own(verbena_alloc_pd_lazily(device->verbs));
	if (!device->pd)
		return -errno;
	device->ids++;
	return 0;
}

int cm_device_get(__be64 guid, int index, struct cm_device **device)
{
	int cancel_state = lock_devices();
	struct cm_device *found = NULL;
	int err = find_device(guid, index, &found);

	if (found)
		err = add_id(found);
	unlock_uncancellable(&mutex, cancel_state);
	if (!err)
		*device = found;
	return err;
}

/* One that the program still has objects on stays, and serves the device's next id. */
static void release_defaults(struct cm_device *device)
{
	if (device->xrcd && !verbena_attempt(ibv_close_xrcd(device->xrcd)))
		device->xrcd = NULL;
	if (!verbena_attempt(ibv_dealloc_pd(device->pd)))
		device->pd = NULL;
}

void cm_device_put(struct cm_device *device)
{
	int cancel_state = lock_devices();

	if (!--device->ids)
		release_defaults(device);
	unlock_uncancellable(&mutex, cancel_state);
}

int cm_device_default_xrcd(struct cm_device *device, struct ibv_xrcd **xrcd)
{
	struct ibv_xrcd_init_attr attr = {
		.comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
		.fd = -1,
		.oflags = O_CREAT,
	};
	int cancel_state = lock_devices();
	int err;

	if (!device->xrcd)
		device->xrcd = verbena_own(ibv_open_xrcd(device->verbs, &attr));
	err = device->xrcd ? 0 : -errno;
	*xrcd = device->xrcd;
	unlock_uncancellable(&mutex, cancel_state);
	return err;
}

void cm_device_mark_gone(struct cm_device *device)
{
	int cancel_state = lock_devices();

	device->gone = true;
	unlock_uncancellable(&mutex, cancel_state);
}

/* A device that cannot be opened is left out, so that it does not hide the others. */
static int list_contexts(struct ibv_device **list, struct ibv_context **contexts)
{
	int count = 0;

	if (!*list)
		return refuse(ENODEV, "there is no RDMA device");
	for (; *list; list++) {
		struct cm_device *device = open_device(*list);

		if (device) {
			device->listings++;
			contexts[count++] = device->verbs;
		}
	}
	return count ? count : -ENODEV;
}

static int get_devices(struct ibv_context ***contexts)
{
	int count;
	struct ibv_device **list = survey(&count);

	if (!list)
		return -ENODEV;
	*contexts = calloc(count + 1, sizeof(struct ibv_context *));
	count = *contexts ? list_contexts(list, *contexts) :
			    refuse(ENOMEM, "no memory for a list of %d devices", count);
	ibv_free_device_list(list);
	return count;
}

struct ibv_context **rdma_get_devices(int *num_devices)
{
	struct verbena_call call = VERBENA_CALL(rdma_get_devices, NULL, NULL);
	struct ibv_context **contexts = NULL;
	int cancel_state, count;

	verbena_layers_load();
	count = verbena_call_begin(&call);
	if (!count) {
		cancel_state = lock_devices();
		count = get_devices(&contexts);
		unlock_uncancellable(&mutex, cancel_state);
	}
	verbena_call_end(&call, min(count, 0));
	if (num_devices)
		*num_devices = max(count, 0);
	if (count < 0) {
		free(contexts);
		return as_null(count);
	}
	return contexts;
}

void rdma_free_devices(struct ibv_context **list)
{
	int cancel_state = lock_devices();

	for (struct ibv_context **context = list; context && *context; context++)
		list_for_each(struct cm_device, device, &devices, entry)
			if (device->verbs == *context)
				device->listings--;
	unlock_uncancellable(&mutex, cancel_state);
	free(list);
}
