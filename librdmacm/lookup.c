/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Address lookups that end in an event: by the host's resolver, or by the subnet administrator. */
#include <infiniband/ib.h>
#include <stdlib.h>

#include "librdmacm/addrinfo.h"
#include "librdmacm/calls.h"
#include "librdmacm/id.h"
#include "util/number.h"
#include "util/thread.h"

#define MOST_SERVICE_RECORDS 64

/* A resolver cannot be interrupted, so a lookup may outlive its id. */
struct cm_lookup {
	atomic_uint references; /* the id's, and the thread's */
	pthread_mutex_t mutex;	/* taken before the id's */
	struct cm_id *id;	/* NULL once the id is being destroyed */

	char *node;
	char *service;
	struct rdma_addrinfo *hints;

	/* Under the id's mutex. */
	bool finished; /* its event has been read */
	struct rdma_addrinfo *results;
};

static void release(struct cm_lookup *lookup)
{
	if (!lookup || atomic_fetch_sub(&lookup->references, 1) != 1)
		return;
	rdma_freeaddrinfo(lookup->results);
	rdma_freeaddrinfo(lookup->hints);
	free(lookup->service);
	free(lookup->node);
	pthread_mutex_destroy(&lookup->mutex);
	free(lookup);
}

static struct cm_lookup *new_lookup(struct cm_id *id, const char *node, const char *service,
				    const struct rdma_addrinfo *hints)
{
	struct cm_lookup *lookup = calloc(1, sizeof(*lookup));

	if (!lookup)
		return NULL;
	lookup->references = 1;
	pthread_mutex_init(&lookup->mutex, NULL);
	lookup->id = id;
	lookup->node = node ? strdup(node) : NULL;
	lookup->service = service ? strdup(service) : NULL;
	lookup->hints = cm_addrinfo_new(hints);
	if (!node == !lookup->node && !service == !lookup->service && lookup->hints &&
	    !cm_addrinfo_inherit(lookup->hints, hints))
		return lookup;
	release(lookup);
	return NULL;
}

void cm_lookup_abandon(struct cm_id *id)
{
	struct cm_lookup *lookup;

	cm_lock(id);
	lookup = id->lookup;
	id->lookup = NULL;
	cm_unlock(id);
	if (!lookup)
		return;
	pthread_mutex_lock(&lookup->mutex);
	lookup->id = NULL;
	pthread_mutex_unlock(&lookup->mutex);
	release(lookup);
}

static int ask_resolver(const struct cm_lookup *lookup, struct rdma_addrinfo **results)
{
	return rdma_getaddrinfo(lookup->node, lookup->service, lookup->hints, results) ? -errno : 0;
}

static void resolver_thread(void *argument)
{
	struct cm_lookup *lookup = argument;
	struct rdma_addrinfo *results = NULL;
	int status = ask_resolver(lookup, &results);

	pthread_mutex_lock(&lookup->mutex);
	if (lookup->id) {
		cm_lock(lookup->id);
		lookup->results = results;
		cm_write_event(lookup->id, RDMA_CM_EVENT_INTERNAL, status, 0);
		cm_unlock(lookup->id);
	} else {
		rdma_freeaddrinfo(results);
	}
	pthread_mutex_unlock(&lookup->mutex);
	release(lookup);
}

static int start_resolver(struct cm_lookup *lookup)
{
	struct thread_job job = { "verbena-lookup", .run = resolver_thread, .data = lookup };
	int err = cm_check_event_writing(lookup->id);

	if (err)
		return err;
	lookup->references++;
	err = thread_start(job, NULL);
	if (err)
		lookup->references--;
	return err;
}

static int start_service_query(struct cm_lookup *lookup)
{
	struct ucm_resolve_ib_service request = { .id = lookup->id->handle };
	const char *service = lookup->service;
	unsigned long long number;

	if (lookup->node || !service)
		return refuse(EINVAL, "node is %s and service is %s; RAI_SA takes a service alone",
			      lookup->node ? "set" : "NULL", service ? "set" : "NULL");
	if (parse_number(service, 0, 0, UINT64_MAX, &number)) {
		request.flags = UCM_SERVICE_BY_ID;
		request.service_id = number;
	} else if (strlen(service) < sizeof(request.service_name)) {
		request.flags = UCM_SERVICE_BY_NAME;
		memcpy(request.service_name, service, strlen(service) + 1);
	} else {
		return refuse(EINVAL, "the service's name has %zu bytes; the limit is %zu",
			      strlen(service), sizeof(request.service_name) - 1);
	}
	return cm_command(lookup->id, UCM_CMD_RESOLVE_IB_SERVICE, &request);
}

static int add_service(struct rdma_addrinfo **entry, const struct rdma_addrinfo *hints,
		       const struct ucm_service_record *record)
{
	struct sockaddr_ib addr = {
		.sib_family = AF_IB,
		.sib_pkey = record->pkey,
		.sib_sid = record->id,
		.sib_sid_mask = UINT64_MAX,
	};
	int err;

	*entry = cm_addrinfo_new(hints);
	if (!*entry)
		return -ENOMEM;
	(*entry)->ai_family = AF_IB;
	memcpy(&addr.sib_addr, record->gid, sizeof(addr.sib_addr));
	err = cm_addrinfo_set_destination(*entry, &addr, sizeof(addr));
	return err ? err : cm_addrinfo_inherit(*entry, hints);
}

static int fetch_services(struct cm_id *id, struct cm_lookup *lookup)
{
	struct rdma_ucm_query request = { .id = id->handle, .option = UCM_QUERY_IB_SERVICE };
	struct {
		__u32 count;
		__u32 reserved;
		struct ucm_service_record records[MOST_SERVICE_RECORDS];
	} reply = { 0 };
	struct rdma_addrinfo **tail = &lookup->results;
	int err = cm_query(id, RDMA_USER_CM_CMD_QUERY, &request, &reply);

	for (size_t i = 0; !err && i < min(reply.count, ARRAY_SIZE(reply.records)); i++) {
		err = add_service(tail, lookup->hints, &reply.records[i]);
		if (!err)
			tail = &(*tail)->ai_next;
	}
	return err;
}

void cm_lookup_finish_event(struct cm_id *id, struct rdma_cm_event *event)
{
	struct cm_lookup *lookup = id->lookup;

	if (lookup && event->event == RDMA_CM_EVENT_ADDRINFO_RESOLVED)
		event->status = fetch_services(id, lookup);
	if (event->event != RDMA_CM_EVENT_ADDRINFO_ERROR)
		event->event = event->status ? RDMA_CM_EVENT_ADDRINFO_ERROR :
					       RDMA_CM_EVENT_ADDRINFO_RESOLVED;
	if (!lookup)
		return;
	lookup->finished = true;
	if (event->event == RDMA_CM_EVENT_ADDRINFO_ERROR) {
		rdma_freeaddrinfo(lookup->results);
		lookup->results = NULL;
	}
}

/* A synchronous id has no use for a thread, and so works on any kernel. */
static int resolve_in_place(struct cm_id *id, struct cm_lookup *lookup)
{
	struct cm_event *event = calloc(1, sizeof(*event));

	if (!event)
		return refuse(ENOMEM, "no memory for an event");
	event->rdma.id = &id->rdma;
	event->rdma.event = RDMA_CM_EVENT_INTERNAL;
	event->rdma.status = ask_resolver(lookup, &lookup->results);
	cm_lookup_finish_event(id, &event->rdma);
	id->rdma.event = &event->rdma;
	return event->rdma.status;
}

static int check_request(const struct cm_id *id, const char *node, const char *service, int flags)
{
	if (flags & RAI_SA && flags & RAI_DNS)
		return refuse(EINVAL, "ai_flags has both RAI_SA and RAI_DNS");
	if (!node && !service)
		return refuse(EINVAL, "node and service are both NULL");
	if (id->unaccepted)
		return refuse(EINVAL, "a passive id gets no events until it has accepted");
	if (id->lookup && !id->lookup->finished)
		return refuse(EBUSY, "the id's last lookup has not had its event");
	return 0;
}

static int start(struct cm_id *id, struct cm_lookup *lookup)
{
	int err = lookup->hints->ai_flags & RAI_SA ? start_service_query(lookup) :
						     start_resolver(lookup);

	lookup->finished = err;
	return err;
}

int cm_resolve_addrinfo(struct cm_id *id, const char *node, const char *service,
			const struct rdma_addrinfo *hints)
{
	const struct rdma_addrinfo of_the_id = { .ai_port_space = id->rdma.ps,
						 .ai_qp_type = id->rdma.qp_type };
	struct cm_lookup *lookup;
	int err;

	if (!hints)
		hints = &of_the_id;
	cm_lock(id);
	err = check_request(id, node, service, hints->ai_flags);
	cm_unlock(id);
	if (err)
		return err;
	lookup = new_lookup(id, node, service, hints);
	if (!lookup)
		return refuse(ENOMEM, "no memory for a lookup");
	cm_lookup_abandon(id);
	cm_drop_event(id);

	cm_lock(id);
	id->lookup = lookup;
	if (!id->synchronous || hints->ai_flags & RAI_SA)
		return cm_unlock_and_await(id, start(id, lookup));
	err = resolve_in_place(id, lookup);
	lookup->finished = true;
	cm_unlock(id);
	return err;
}

int cm_query_addrinfo(struct cm_id *id, struct rdma_addrinfo **info)
{
	int err = 0;

	if (!info)
		return refuse(EINVAL, "info is NULL");
	cm_lock(id);
	if (id->lookup && id->lookup->finished && id->lookup->results) {
		*info = id->lookup->results;
		id->lookup->results = NULL;
	} else {
		err = refuse(ENOENT,
			     "the id has no addresses from an ADDRINFO_RESOLVED to hand over");
	}
	cm_unlock(id);
	return err;
}
