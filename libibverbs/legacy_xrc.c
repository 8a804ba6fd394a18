/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The XRC calls of OFED 1.x, on top of today's. A registration with a receive QP is a handle for
 * it, from ibv_create_qp_ex() or ibv_open_qp(), which the program knows only by number.
 */
#include "libibverbs/legacy_xrc.h"

#include <fcntl.h>
#include <stdlib.h>

#include "libibverbs/boundary.h"
#include "libibverbs/context.h"
#include "libibverbs/layer/call.h"
#include "libibverbs/ops.h"
#include "util/cancel.h"

/* Where <infiniband/verbs.h> tells legacy programs to look. */
_Static_assert(offsetof(struct legacy_qp_init_attr, xrc_domain) == 64, "legacy layout");
_Static_assert(offsetof(struct verbs_srq, xrcd) == 96 + sizeof(pthread_mutex_t), "legacy layout");
_Static_assert(offsetof(struct verbs_srq, cq) == 104 + sizeof(pthread_mutex_t), "legacy layout");
_Static_assert(offsetof(struct verbs_srq, srq_num) == 112 + sizeof(pthread_mutex_t),
	       "legacy layout");

struct registration {
	struct list_node entry;
	struct ibv_xrcd *xrcd;
	struct ibv_qp *qp; /* its qp_context is the registry */
};

static struct ibv_xrcd *xrcd_of(struct ibv_xrc_domain *d)
{
	return (struct ibv_xrcd *)d;
}

static struct xrc_registry *registry_of(const struct ibv_xrcd *xrcd)
{
	return &private_of(xrcd->context)->xrc;
}

static int no_domain(enum verbena_call_id call)
{
	return announce_bare_refusal(call, refuse(EINVAL, "the XRC domain is NULL"));
}

struct ibv_xrc_domain *ibv_open_xrc_domain(struct ibv_context *context, int fd, int oflag)
{
	struct ibv_xrcd_init_attr attr = {
		.comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
		.fd = fd,
		.oflags = oflag,
	};

	if (fd == -1 && !(oflag & O_CREAT))
		return as_null(announce_bare_refusal(
			VERBENA_CALL_open_xrc_domain,
			refuse(EINVAL, "oflag is %#x; an fd of -1 needs O_CREAT", oflag)));
	return (struct ibv_xrc_domain *)call_open_xrcd(context, &attr);
}

int ibv_close_xrc_domain(struct ibv_xrc_domain *d)
{
	return d ? call_close_xrcd(xrcd_of(d)) : as_errno(no_domain(VERBENA_CALL_close_xrc_domain));
}

struct ibv_srq *ibv_create_xrc_srq(struct ibv_pd *pd, struct ibv_xrc_domain *d, struct ibv_cq *cq,
				   struct ibv_srq_init_attr *attr)
{
	struct ibv_srq_init_attr_ex ex = {
		.srq_context = attr->srq_context,
		.attr = attr->attr,
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
			     IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
		.srq_type = IBV_SRQT_XRC,
		.pd = pd,
		.xrcd = xrcd_of(d),
		.cq = cq,
	};
	struct ibv_srq *srq;

	if (!d)
		return as_null(no_domain(VERBENA_CALL_create_xrc_srq));
	if (!cq)
		return as_null(announce_bare_refusal(
			VERBENA_CALL_create_xrc_srq,
			refuse(EINVAL, "cq is NULL, but an XRC SRQ completes on its own CQ")));
	srq = call_create_srq_ex(pd->context, &ex);
	if (srq)
		attr->attr = ex.attr;
	return srq;
}

/* The sender is in no domain, and has no receive side whatever old programs ask for. */
struct ibv_qp *xrc_create_send_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	struct ibv_qp_init_attr sender = {
		.qp_context = attr->qp_context,
		.send_cq = attr->send_cq,
		.cap.max_send_wr = attr->cap.max_send_wr,
		.cap.max_send_sge = attr->cap.max_send_sge,
		.cap.max_inline_data = attr->cap.max_inline_data,
		.qp_type = IBV_QPT_XRC_SEND,
		.sq_sig_all = attr->sq_sig_all,
	};
	struct ibv_qp *qp = call_create_qp(pd, &sender);

	if (qp)
		attr->cap = sender.cap;
	return qp;
}

static struct ibv_qp *create_receiver(struct ibv_xrcd *xrcd)
{
	struct ibv_qp_init_attr_ex attr = {
		.qp_context = registry_of(xrcd),
		.qp_type = IBV_QPT_XRC_RECV,
		.comp_mask = IBV_QP_INIT_ATTR_XRCD,
		.xrcd = xrcd,
	};

	return call_create_qp_ex(xrcd->context, &attr);
}

static struct ibv_qp *open_receiver(struct ibv_xrcd *xrcd, uint32_t qpn)
{
	struct ibv_qp_open_attr attr = {
		.comp_mask = IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD |
			     IBV_QP_OPEN_ATTR_CONTEXT | IBV_QP_OPEN_ATTR_TYPE,
		.qp_num = qpn,
		.xrcd = xrcd,
		.qp_context = registry_of(xrcd),
		.qp_type = IBV_QPT_XRC_RECV,
	};

	return call_open_qp(xrcd->context, &attr);
}

/* This and the next need the registry's mutex. */
static struct registration *find(struct ibv_xrcd *xrcd, uint32_t qpn)
{
	list_for_each(struct registration, known, &registry_of(xrcd)->registrations, entry)
		if (known->xrcd == xrcd && known->qp->qp_num == qpn)
			return known;
	return NULL;
}

static int add(struct ibv_xrcd *xrcd, bool create, uint32_t *qpn)
{
	struct registration *added;
	int err;

	if (!create && find(xrcd, *qpn))
		return 0;
	added = malloc(sizeof(*added));
	if (!added)
		return refuse(ENOMEM, "no memory to register with an XRC receive QP");
	added->xrcd = xrcd;
	added->qp = create ? create_receiver(xrcd) : open_receiver(xrcd, *qpn);
	if (!added->qp) {
		err = -errno;
		free(added);
		return err;
	}
	list_append(&registry_of(xrcd)->registrations, &added->entry);
	*qpn = added->qp->qp_num;
	return 0;
}

static int enrol(struct ibv_xrcd *xrcd, bool create, uint32_t *qpn)
{
	int cancel_state, err;

	if (!xrcd)
		return no_domain(create ? VERBENA_CALL_create_xrc_rcv_qp :
					  VERBENA_CALL_reg_xrc_rcv_qp);
	cancel_state = lock_uncancellable(&registry_of(xrcd)->mutex);
	err = add(xrcd, create, qpn);
	unlock_uncancellable(&registry_of(xrcd)->mutex, cancel_state);
	return err;
}

int ibv_create_xrc_rcv_qp(struct ibv_qp_init_attr *attr, uint32_t *qpn)
{
	return as_errno(enrol(legacy_domain_of(attr), true, qpn));
}

int ibv_reg_xrc_rcv_qp(struct ibv_xrc_domain *d, uint32_t qpn)
{
	return as_errno(enrol(xrcd_of(d), false, &qpn));
}

int ibv_unreg_xrc_rcv_qp(struct ibv_xrc_domain *d, uint32_t qpn)
{
	struct xrc_registry *registry;
	struct registration *known;
	int error;

	if (!d)
		return as_errno(no_domain(VERBENA_CALL_unreg_xrc_rcv_qp));
	registry = registry_of(xrcd_of(d));
	pthread_mutex_lock(&registry->mutex);
	known = find(xrcd_of(d), qpn);
	if (known)
		list_remove(&known->entry);
	pthread_mutex_unlock(&registry->mutex);
	if (!known)
		return as_errno(announce_bare_refusal(
			VERBENA_CALL_unreg_xrc_rcv_qp,
			refuse(EINVAL, "this domain is not registered with QP %#x", qpn)));

	/* Unlocked, since this waits for any thread that is converting one of the QP's events. */
	error = call_destroy_qp(known->qp);
	if (!error) {
		free(known);
		return 0;
	}
	pthread_mutex_lock(&registry->mutex);
	list_append(&registry->registrations, &known->entry);
	pthread_mutex_unlock(&registry->mutex);
	return error;
}

/* A receive QP, held for one call. Any process in the domain may make it, registered or not. */
struct visit {
	struct xrc_registry *registry;
	struct ibv_qp *qp;
	bool opened;
	int cancel_state;
};

/* Keeps errno, and gives @error back. */
static int end_visit(const struct visit *visit, int error)
{
	int saved_errno = errno;

	pthread_mutex_unlock(&visit->registry->mutex);
	if (visit->opened && visit->qp)
		call_destroy_qp(visit->qp);
	restore_cancel(visit->cancel_state);
	errno = saved_errno;
	return error;
}

static int begin_visit(struct visit *visit, struct ibv_xrcd *xrcd, uint32_t qpn)
{
	const struct registration *known;

	visit->registry = registry_of(xrcd);
	visit->cancel_state = lock_uncancellable(&visit->registry->mutex);
	known = find(xrcd, qpn);
	visit->opened = !known;
	visit->qp = known ? known->qp : open_receiver(xrcd, qpn);
	return visit->qp ? 0 : end_visit(visit, errno ? -errno : -EINVAL);
}

int ibv_modify_xrc_rcv_qp(struct ibv_xrc_domain *d, uint32_t qpn, struct ibv_qp_attr *attr,
			  int mask)
{
	struct visit visit;
	int err;

	if (!d)
		return as_errno(no_domain(VERBENA_CALL_modify_xrc_rcv_qp));
	err = begin_visit(&visit, xrcd_of(d), qpn);
	return err ? as_errno(err) : end_visit(&visit, ibv_modify_qp(visit.qp, attr, mask));
}

int ibv_query_xrc_rcv_qp(struct ibv_xrc_domain *d, uint32_t qpn, struct ibv_qp_attr *attr, int mask,
			 struct ibv_qp_init_attr *init_attr)
{
	struct visit visit;
	int err, error;

	if (!d)
		return as_errno(no_domain(VERBENA_CALL_query_xrc_rcv_qp));
	err = begin_visit(&visit, xrcd_of(d), qpn);
	if (err)
		return as_errno(err);
	error = end_visit(&visit, ibv_query_qp(visit.qp, attr, mask, init_attr));
	if (!error) {
		init_attr->qp_context = NULL;
		init_attr->qp_type = LEGACY_QPT_XRC;
	}
	return error;
}

void xrc_convert_event(struct ibv_context *context, struct ibv_async_event *event)
{
	struct xrc_registry *registry = &private_of(context)->xrc;
	struct ibv_qp *qp = event->element.qp;
	uint32_t qpn;
	bool legacy;

	/* Another process can raise an event while this one is still filling in its handle. */
	pthread_mutex_lock(&registry->mutex);
	legacy = qp->qp_context == registry;
	qpn = qp->qp_num;
	pthread_mutex_unlock(&registry->mutex);
	if (!legacy)
		return;

	/* A number cannot dangle, so nothing has to wait for the program's acknowledgement. */
	ibv_ack_async_event(event);
	memset(&event->element, 0, sizeof(event->element));
	memcpy(&event->element, &qpn, sizeof(qpn));
	event->event_type |= IBV_XRC_QP_EVENT_FLAG;
}

void xrc_registry_init(struct xrc_registry *registry)
{
	pthread_mutex_init(&registry->mutex, NULL);
	list_init(&registry->registrations);
}

void xrc_registry_close(struct xrc_registry *registry, bool release)
{
	list_for_each_safe(struct registration, known, &registry->registrations, entry) {
		if (release)
			call_destroy_qp(known->qp);
		list_remove(&known->entry);
		free(known);
	}
}
