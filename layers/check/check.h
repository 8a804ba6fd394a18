/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What the checker knows of a program's objects.
 *
 * One lock guards the lists of objects, the reports, and whatever has no other lock. The data path
 * takes it only to report. Under it come a CQ's spin lock, and then an SRQ's.
 */
#ifndef LAYERS_CHECK_CHECK_H
#define LAYERS_CHECK_CHECK_H

#include <infiniband/verbena.h>
#include <inttypes.h>
#include <string.h>

#include "layers/check/queue.h"
#include "layers/check/report.h"
#include "libibverbs/backend.h"
#include "libibverbs/layer/plugin.h"
#include "util/list.h"

#define GRH_BYTES 40
#define REMEMBERED_REGIONS 1024

struct context {
	struct verbena_layer layer;
	struct list_node node;
	struct ibv_context *verbs;
	const struct verbs_context_ops *bare;
	const struct verbena_backend *backend;
	pid_t opener;
	bool inherited; /* through fork() */

	struct layer_map lkeys, rkeys; /* to regions, the deregistered ones included */
	atomic_uint epoch;	       /* counts deregistrations, and orders nothing */
	struct region *stale[REMEMBERED_REGIONS];
};

/* In the order in which a program would destroy them. */
enum kind {
	KIND_FLOW,
	KIND_QP,
	KIND_WQ,
	KIND_SRQ,
	KIND_AH,
	KIND_MW,
	KIND_MR,
	KIND_DM,
	KIND_CQ,
	KIND_CHANNEL,
	KIND_XRCD,
	KIND_PD,
	KIND_ID,
	KIND_EVENT_CHANNEL,
	KINDS
};

struct object {
	struct list_node node;
	enum kind kind;
	void *address;		 /* of the program's object */
	struct context *context; /* NULL for librdmacm's */
	const void *uses[4];	 /* the addresses of the objects that it keeps busy */
	bool dying;		 /* a destroy call is under way, so the address is not to be used */
	bool is_librarys;	 /* and not the program's to destroy */
	char name[96];
};

struct region {
	struct object object;
	struct ibv_pd *pd;
	uint64_t start, length;
	uint32_t pd_handle, lkey, rkey, access;
	atomic_uint gone_at; /* the context's epoch after its deregistration, or 0 */
};

struct cq {
	struct object object;
	struct spin lock;     /* also for the queues that complete here */
	struct layer_map qps; /* by number, plus 1. A QP is not freed under the lock */
	uint32_t entries;     /* changed under both locks */
	uint64_t fed;	      /* the depths of the queues that feed it */
	uint64_t needed;      /* as much of that as it must be able to hold */
	bool called_small, called_overrun;
	/* The latest QPs to send here that were destroyed unused, each asking for more inline. */
	uint32_t trials, tried_inline;

	/* Hints, which order nothing. */
	atomic_uint run;      /* completions since it was last found empty */
	atomic_bool was_full; /* that was as many as it holds */
	atomic_bool drained;  /* found empty since the watcher looked */
	atomic_bool armed;
	atomic_uint unacknowledged; /* completion events */

	struct ibv_cq_ex below;
};

struct srq {
	struct object object;
	struct spin lock;
	struct queue queue;
	struct ibv_pd *pd;
	uint32_t asked_depth;
};

struct qp {
	struct object object;
	struct ibv_qp *verbs;
	struct ibv_pd *pd;
	uint32_t number;
	enum ibv_qp_type type;
	struct cq *send_cq, *recv_cq;
	struct srq *srq;
	struct queue sends, receives;
	uint32_t max_inline, asked_inline, asked_sends, needed_sends, asked_receives;
	uint8_t always; /* flags that every send has */

	struct ibv_qp_attr attr;	    /* as the program set them */
	atomic_bool unready;		    /* before RTS. A hint for the data path */
	atomic_bool has_sent, has_received; /* with success, since RESET. Likewise */
	bool quiet; /* the program knows of its error state, and of its flushes */
	bool called_unseen;

	/* For the watcher. */
	uint32_t seen_tail, still_ticks, stalled_ticks, troubled_ticks;
	bool called_stalled;

	/* The extended interface, whose provider lets one thread at a time build a batch. */
	struct ibv_qp_ex below;
	uint32_t batch_start, batch_end;
	unsigned int batch_reasons;
};

static inline struct context *context_of(struct ibv_context *context)
{
	return container_of(verbena_layer_of(context, VERBENA_LAYER_CHECK), struct context, layer);
}

static inline const struct verbs_context_ops *below(struct ibv_context *context)
{
	return &context_of(context)->layer.below;
}

/* objects.c */

extern struct layer_map objects_by_address;
extern struct list_node objects[KINDS], contexts;

/* Both keep errno and the thread's reason. Calls made in between are the checker's own. */
void lock(void);
void unlock(void);
bool is_locked_here(void);

static inline void *find(const void *address)
{
	return layer_map_get(&objects_by_address, (uintptr_t)address);
}

/* Declares @entry, for each of this process's objects of the kind that is not being destroyed. */
#define for_each_object(type, entry, kind)                          \
	list_for_each(struct object, object_, &objects[kind], node) \
		for (type *entry = object_->dying ? NULL : (type *)object_; entry; entry = NULL)

/* These need the lock. A new object is all zeros past its head, or NULL for lack of memory. */
void *object_add(enum kind kind, size_t size, struct context *context, void *address);
PRINTF_LIKE(2, 3) void object_name(struct object *object, const char *format, ...);
void object_remove(struct object *object);
const char *name_of(const void *address, const char *otherwise);
bool say_users(struct text *text, const void *address);
void context_forget(struct context *context);

int objects_start(void);
void report_fork(const struct context *context, const char *call);

static inline void check_fork(const struct context *context, const char *call)
{
	if (unlikely(context->inherited))
		report_fork(context, call);
}

/* Whether the call's line about the fork has said it all. */
static inline bool fails_for_fork(const struct context *context, int err)
{
	return context && context->inherited && err == -EACCES;
}

/* The reason that a device or library gave between @reasons and the lock, or NULL. */
const char *fresh_reason(unsigned int reasons);

static inline bool is_injected(const char *reason)
{
	return reason && strstr(reason, "injected");
}

/* calls.c */

/* For a failure that the checker has no diagnosis of. */
void say_reason(struct text *text, const char *reason, int error);

/* The arguments of the calls that need them, as struct verbena_call's detail. */
struct qp_creation {
	struct ibv_pd *pd;
	struct ibv_xrcd *xrcd;
	struct ibv_qp_init_attr asked;
	const struct ibv_qp_cap *granted;
};

struct qp_change {
	const struct ibv_qp_attr *attr;
	unsigned int mask;
};

struct srq_creation {
	struct ibv_pd *pd;
	struct ibv_xrcd *xrcd;
	struct ibv_cq *cq;
	struct ibv_srq_attr asked;
	const struct ibv_srq_attr *granted;
};

struct cq_creation {
	int cqe;
	struct ibv_comp_channel *channel;
};

struct registration {
	struct ibv_pd *pd;
	uint64_t start, length;
	unsigned int access;
};

/*
 * For the rest: a *_done() follows a call that succeeded. A diagnose_*() or say_*() adds the cause
 * and the remedy to @text and gives true, or leaves it alone. All need the lock.
 */

/* wrappers.c */
void wrap_control_path(struct verbs_context_ops *ops);

/* cq.c */
void cq_creation_done(struct verbena_call *call);
void cq_resize_done(struct verbena_call *call);
void cq_check_size(struct cq *cq);
void report_overrun(struct cq *cq);
void look_for_overrun(struct cq *cq); /* takes the lock */

/* qp.c */
void qp_creation_done(struct verbena_call *call);
void srq_creation_done(struct verbena_call *call);
bool is_search_for_inline_limit(const struct verbena_call *call);
void qp_check_cqs(const struct qp *qp);
void qp_release(struct qp *qp);
void qp_clear(struct qp *qp);
enum ibv_qp_state qp_state(const struct qp *qp);
bool device_says_waiting(const struct qp *qp, char *reason, size_t size);

static inline struct queue *receive_queue(struct qp *qp)
{
	return qp->srq ? &qp->srq->queue : &qp->receives;
}

/* limits.c */
bool diagnose_qp_creation(struct text *text, const struct verbena_call *call);
bool diagnose_srq_creation(struct text *text, const struct verbena_call *call);
bool diagnose_cq_size(struct text *text, const struct verbena_call *call);
bool diagnose_registration(struct text *text, const struct verbena_call *call);

/* modify.c */
bool diagnose_qp_change(struct text *text, const struct verbena_call *call);
bool diagnose_address(struct text *text, const struct verbena_call *call);
void qp_change_done(struct verbena_call *call);

/* regions.c */
void registration_done(struct verbena_call *call);
void reregistration_done(struct verbena_call *call);
void check_deregistration(const struct region *region, const char *call);
void region_retire(struct region *region);
bool say_local_fault(struct text *text, const struct context *context, struct ibv_pd *pd,
		     const struct request *request, bool keys_must_be_known);
bool say_remote_fault(struct text *text, const struct qp *peer, const struct request *request);

static inline struct region *region_of(const struct layer_map *keys, uint32_t key)
{
	return layer_map_get(keys, (uintptr_t)key + 1);
}

static inline bool region_covers(const struct region *region, uint64_t addr, uint64_t length)
{
	return addr - region->start <= region->length &&
	       length <= region->length - (addr - region->start);
}

/* post.c */
void wrap_posts(struct verbs_context_ops *ops);
void say_request(struct text *text, const struct request *request);
bool say_wrong_opcode(struct text *text, const struct qp *qp, const struct request *request);
/* These take the lock. */
void check_sends(struct qp *qp);
void report_failed_post(const char *call, struct object *object, const struct request *request,
			int err, unsigned int reasons);

/* Needs the send queue's lock. The caller sets the rest. */
static inline struct request *send_begin(struct qp *qp, uint64_t wr_id, unsigned int opcode,
					 unsigned int flags)
{
	struct queue *queue = &qp->sends;
	struct request *request = queue_push(queue);

	request->wr_id = wr_id;
	request->opcode = min(opcode, OPCODE_RECEIVE - 1U);
	request->flags = (flags | qp->always) & (IBV_SEND_SIGNALED | IBV_SEND_INLINE);
	request->epoch = atomic_load_explicit(&qp->object.context->epoch, memory_order_relaxed);
	if (request->flags & IBV_SEND_SIGNALED) {
		queue->signalled++;
		queue->unsignalled = 0;
	} else {
		queue->unsignalled++;
	}
	return request;
}

/* Likewise: whether check_sends() would find anything. */
static inline bool sends_are_suspect(const struct qp *qp)
{
	return qp->sends.unsignalled > qp->sends.depth ||
	       qp->sends.signalled > qp->send_cq->entries ||
	       atomic_load_explicit(&qp->unready, memory_order_relaxed);
}

/* builder.c */
void wrap_builder(struct qp *qp);

/* poll.c */
void wrap_polls(struct verbs_context_ops *ops);
void wrap_extended_cq(struct cq *cq);

/* completion.c; it takes the lock. @request is NULL if none was found. */
void explain_completion(struct cq *cq, const struct ibv_wc *wc, const struct request *request,
			unsigned int reasons);

/* peer.c */
struct qp *local_peer(const struct qp *qp);
void say_destination_address(struct text *text, const struct ibv_ah_attr *path);
bool say_unreachable(struct text *text, const struct qp *qp, bool is_absent);
bool say_short_receive(struct text *text, struct qp *qp, const struct request *request);
bool say_no_receive(struct text *text, const struct qp *qp);

/* unseen.c */
/* -EOPNOTSUPP if the device cannot tell, and -EBUSY if it is stuck. */
int ask_device(const struct qp *qp, struct verbena_qp_trouble *trouble);
/* 1 if it has said something, 0, or -EBUSY likewise. */
int say_unseen(struct text *text, struct qp *qp);
bool report_unseen(struct qp *qp); /* false if the device is stuck */

/* events.c */
void cq_event_done(struct verbena_call *call);
void async_event_done(struct verbena_call *call);
bool cm_event_done(const struct verbena_call *call); /* whether it was a failure */
void check_cq_ack(const struct verbena_call *call);
void watch_ack_wait(const struct verbena_ack_wait *wait, enum verbena_call_id call,
		    const void *object);

/* watcher.c; both need the lock */
void watcher_start(void);
void watcher_forget(void);

#endif
