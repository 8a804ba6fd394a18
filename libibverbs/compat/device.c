/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* IBVERBS_1.0: devices, contexts, queries and asynchronous events. */
#include "libibverbs/compat/export.h"
#include "libibverbs/context.h"
#include "libibverbs/event.h"
#include "libibverbs/log.h"

/* The program gets the array. The devices follow it in the same allocation. */
struct device_list {
	struct ibv_device **real;
	struct ibv_device_1_0 *array[];
};

/* An open device outlives its list, so a context has a copy. */
struct context {
	union {
		struct ibv_context_1_0 old;
		struct ibv_context padding; /* for context_of_either_version() */
	};
	struct ibv_device_1_0 device;
};

EXPORT_1_0(struct ibv_device_1_0 **, get_device_list, int *num)
{
	struct ibv_device_1_0 *devices;
	struct device_list *list;
	struct ibv_device **real;
	int count;

	if (num)
		*num = 0;
	real = ibv_get_device_list(&count);
	if (!real)
		return NULL;
	list = new_wrapper(sizeof(*list) + (count + 1) * sizeof(void *) + count * sizeof(*devices));
	if (!list) {
		ibv_free_device_list(real);
		return as_null(-ENOMEM);
	}
	list->real = real;
	devices = (void *)&list->array[count + 1];
	for (int i = 0; i < count; i++) {
		devices[i].real = real[i];
		list->array[i] = &devices[i];
	}
	if (num)
		*num = count;
	return list->array;
}

EXPORT_1_0(void, free_device_list, struct ibv_device_1_0 **array)
{
	struct device_list *list = container_of(array, struct device_list, array);

	ibv_free_device_list(list->real);
	free(list);
}

EXPORT_1_0(const char *, get_device_name, struct ibv_device_1_0 *device)
{
	return ibv_get_device_name(device->real);
}

EXPORT_1_0(__be64, get_device_guid, struct ibv_device_1_0 *device)
{
	return ibv_get_device_guid(device->real);
}

EXPORT_1_0(struct ibv_context_1_0 *, open_device, struct ibv_device_1_0 *device)
{
	struct context *context = new_wrapper(sizeof(*context));
	struct ibv_context *real = context ? ibv_open_device(device->real) : NULL;

	if (!real)
		return discard_wrapper(context);
	context->device = *device;
	context->old.device = &context->device;
	context->old.ops = data_path_1_0;
	context->old.cmd_fd = real->cmd_fd;
	context->old.async_fd = real->async_fd;
	context->old.num_comp_vectors = real->num_comp_vectors;
	context->old.real = real;
	return &context->old;
}

EXPORT_1_0(int, close_device, struct ibv_context_1_0 *context)
{
	return free_wrapper_unless(ibv_close_device(context->real), context);
}

EXPORT_1_0(int, query_device, struct ibv_context_1_0 *context, struct ibv_device_attr *attr)
{
	return ibv_query_device(context->real, attr);
}

EXPORT_1_0(int, query_port, struct ibv_context_1_0 *context, uint8_t port_num,
	   struct _compat_ibv_port_attr *attr)
{
	return query_port_oldest(context->real, port_num, attr);
}

EXPORT_1_0(int, query_gid, struct ibv_context_1_0 *context, uint8_t port_num, int index,
	   union ibv_gid *gid)
{
	return ibv_query_gid(context->real, port_num, index, gid);
}

EXPORT_1_0(int, query_pkey, struct ibv_context_1_0 *context, uint8_t port_num, int index,
	   __be16 *pkey)
{
	return ibv_query_pkey(context->real, port_num, index, pkey);
}

EXPORT_1_0(int, get_async_event, struct ibv_context_1_0 *context, struct ibv_async_event *event)
{
	if (ibv_get_async_event(context->real, event))
		return -1;
	switch (event_subject_of(event->event_type)) {
	case EVENT_OF_CQ:
		event->element.cq = event->element.cq->cq_context;
		break;
	case EVENT_OF_QP:
		event->element.qp = event->element.qp->qp_context;
		break;
	case EVENT_OF_SRQ:
		event->element.srq = event->element.srq->srq_context;
		break;
	default:
		break;
	}
	return 0;
}

EXPORT_1_0(void, ack_async_event, struct ibv_async_event *event)
{
	struct ibv_async_event real = *event;

	switch (event_subject_of(event->event_type)) {
	case EVENT_OF_CQ:
		real.element.cq = ((struct ibv_cq_1_0 *)event->element.cq)->real;
		break;
	case EVENT_OF_QP:
		real.element.qp = ((struct ibv_qp_1_0 *)event->element.qp)->real;
		break;
	case EVENT_OF_SRQ:
		real.element.srq = ((struct ibv_srq_1_0 *)event->element.srq)->real;
		break;
	default:
		break;
	}
	ibv_ack_async_event(&real);
}

/* Providers from before the private ABIs call this. Programs that link one must still start. */
__asm__(".symver old_register_driver, ibv_register_driver@IBVERBS_1.1");
void old_register_driver(const char *name, struct ibv_device *(*init)(const char *, int));
void old_register_driver(const char *name, struct ibv_device *(*init)(const char *, int))
{
	log_warning("couldn't load driver '%s': it was built for libibverbs 1.1, not ABI 34", name);
}
