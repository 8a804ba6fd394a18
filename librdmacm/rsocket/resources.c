/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The verbs objects that streams and datagrams both need. */
#include <fcntl.h>
#include <infiniband/verbena.h>

#include "librdmacm/rsocket/resources.h"

int rdma_call_failed(const char *call, int error)
{
	return refuse(error > 0 ? error : EIO, "%s: %s", call, verbena_why());
}

int alarm_cq_create(struct alarm_cq *alarm, struct ibv_context *context, unsigned int size)
{
	alarm->channel = verbena_own(ibv_create_comp_channel(context));
	if (!alarm->channel)
		return rdma_call_failed("ibv_create_comp_channel", errno);
	if (fcntl(alarm->channel->fd, F_SETFL, O_NONBLOCK))
		return sock_call_failed("fcntl");
	alarm->cq = verbena_own(ibv_create_cq(context, (int)size, NULL, alarm->channel, 0));
	return alarm->cq ? 0 : rdma_call_failed("ibv_create_cq", errno);
}

void alarm_cq_destroy(struct alarm_cq *alarm)
{
	if (alarm->cq)
		ibv_destroy_cq(alarm->cq);
	if (alarm->channel)
		ibv_destroy_comp_channel(alarm->channel);
}

void alarm_cq_arm(struct alarm_cq *alarm)
{
	if (!alarm->armed)
		alarm->armed = !ibv_req_notify_cq(alarm->cq, 0);
}

bool alarm_cq_disarm(struct alarm_cq *alarm)
{
	struct ibv_cq *cq;
	void *context;

	/* Another thread that woke for the same event may have been first. */
	if (ibv_get_cq_event(alarm->channel, &cq, &context))
		return errno != EIO;
	ibv_ack_cq_events(cq, 1);
	alarm->armed = false;
	return true;
}

int region_create(struct region *region, struct ibv_pd *pd, size_t size, int access)
{
	void *base = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (base == MAP_FAILED)
		return sock_call_failed("mmap");
	region->base = base;
	region->size = size;
	/* Older kernels would leave the device with the child's copy of a page. */
	madvise(base, size, MADV_DONTFORK);
	region->mr = verbena_own(ibv_reg_mr(pd, base, size, access));
	return region->mr ? 0 : rdma_call_failed("ibv_reg_mr", errno);
}

void region_destroy(struct region *region)
{
	if (region->mr)
		ibv_dereg_mr(region->mr);
	if (region->base)
		munmap(region->base, region->size);
}

int sock_create_qp(struct rdma_cm_id *id, struct ibv_qp_init_attr *attributes)
{
	uint32_t *inline_size = &attributes->cap.max_inline_data;

	/* No query gives a device's limit on inline data. */
	while (verbena_call_for(VERBENA_OWN_OBJECT | (*inline_size ? VERBENA_ATTEMPT : 0),
				rdma_create_qp(id, NULL, attributes))) {
		if (errno != EINVAL || !*inline_size)
			return rdma_call_failed("rdma_create_qp", errno);
		*inline_size /= 2;
	}
	return 0;
}

int sock_max_queue_size(struct ibv_context *context)
{
	struct ibv_device_attr device;
	int error = ibv_query_device(context, &device);

	if (error)
		return rdma_call_failed("ibv_query_device", error);
	return min(device.max_qp_wr, device.max_cqe / 2);
}
