/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Memory regions by key, and what is wrong with a request's use of one. */
#include <stdlib.h>
#include <unistd.h>

#include "layers/check/check.h"
#include "libibverbs/extensions.h"

static void add_region(struct context *context, struct ibv_mr *mr, const struct registration *asked)
{
	struct region *region = object_add(KIND_MR, sizeof(*region), context, mr);

	if (!region)
		return;
	object_name(&region->object, "0x%x (%" PRIu64 " byte%s at 0x%" PRIx64 ")", mr->lkey,
		    asked->length, plural(asked->length), asked->start);
	region->object.uses[0] = region->pd = asked->pd;
	region->pd_handle = asked->pd->handle;
	region->start = asked->start;
	region->length = asked->length;
	if (asked->access & VERBENA_ACCESS_RELAXED)
		region->length = align_up(asked->start + asked->length, sysconf(_SC_PAGESIZE)) -
				 asked->start;
	region->access = asked->access;
	region->lkey = mr->lkey;
	region->rkey = mr->rkey;
	layer_map_put(&context->lkeys, (uintptr_t)mr->lkey + 1, region);
	layer_map_put(&context->rkeys, (uintptr_t)mr->rkey + 1, region);
}

void registration_done(struct verbena_call *call)
{
	struct registration null = { call->object, 0, UINT64_MAX, IBV_ACCESS_LOCAL_WRITE };

	add_region(context_of(call->context), call->result, call->detail ? call->detail : &null);
}

void reregistration_done(struct verbena_call *call)
{
	struct object *old = find(call->object);

	if (!old)
		return;
	object_remove(old);
	add_region(context_of(call->context), call->object, call->detail);
}

/* The last few stay known by their keys, which is also what lets a post look at one unlocked. */
void region_retire(struct region *region)
{
	struct context *context = region->object.context;
	unsigned int epoch = ++context->epoch;
	struct region **place = &context->stale[epoch % ARRAY_SIZE(context->stale)];

	region->gone_at = epoch ? epoch : 1;
	if (*place) {
		layer_map_remove_value(&context->lkeys, (uintptr_t)(*place)->lkey + 1, *place);
		layer_map_remove_value(&context->rkeys, (uintptr_t)(*place)->rkey + 1, *place);
		free(*place);
	}
	*place = region;
}

struct use {
	const char *key_name;
	uint32_t key;
	uint64_t addr, length;
	unsigned int access;
	struct ibv_pd *pd;
};

static const char *access_name(unsigned int access)
{
	if (access == IBV_ACCESS_LOCAL_WRITE)
		return "IBV_ACCESS_LOCAL_WRITE";
	if (access == IBV_ACCESS_REMOTE_WRITE)
		return "IBV_ACCESS_REMOTE_WRITE";
	return access == IBV_ACCESS_REMOTE_READ ? "IBV_ACCESS_REMOTE_READ" :
						  "IBV_ACCESS_REMOTE_ATOMIC";
}

/* A parent domain has its PD's handle, and a shared PD has many instances. */
static bool is_on_another_pd(const struct region *region, struct ibv_pd *pd)
{
	return region->pd != pd && region->pd_handle != pd->handle && !verbena_pd_is_shared(pd);
}

static bool say_out_of_bounds(struct text *text, const struct region *region, const struct use *use)
{
	bool is_before = use->addr < region->start;

	return say(
		text,
		"the %" PRIu64 " bytes at 0x%" PRIx64 " with %s 0x%x are out of bounds, %s %" PRIu64
		" bytes %s of %s; correct the address or the length, or register more",
		use->length, use->addr, use->key_name, use->key, is_before ? "starting" : "ending",
		is_before ? region->start - use->addr :
			    use->addr - region->start + use->length - region->length,
		is_before ? "before the start" : "past the end", region->object.name);
}

static bool say_fault(struct text *text, const struct region *region, const struct use *use)
{
	const char *name = region->object.name;

	if (region->gone_at)
		return say(text,
			   "%s 0x%x is stale, as %s has been deregistered; use the key of a "
			   "region that stays registered until the request completes",
			   use->key_name, use->key, name);
	if (is_on_another_pd(region, use->pd))
		return say(text,
			   "%s 0x%x is that of %s on another PD, 0x%x, while the queue is on PD "
			   "0x%x; register the memory on the queue's PD",
			   use->key_name, use->key, name, region->pd_handle, use->pd->handle);
	if (use->access & ~region->access)
		return say(text,
			   "%s 0x%x is that of %s, which lacks %s; register it with that flag",
			   use->key_name, use->key, name, access_name(use->access));
	return !region_covers(region, use->addr, use->length) &&
	       say_out_of_bounds(text, region, use);
}

static bool writes_locally(const struct request *request)
{
	return request->opcode == OPCODE_RECEIVE || request->opcode == IBV_WR_RDMA_READ ||
	       is_atomic(request->opcode);
}

/* Keys can come from elsewhere, so an unknown one counts only if the device has found a fault. */
bool say_local_fault(struct text *text, const struct context *context, struct ibv_pd *pd,
		     const struct request *request, bool keys_must_be_known)
{
	unsigned int access = writes_locally(request) ? IBV_ACCESS_LOCAL_WRITE : 0;

	for (int i = 0; pd && !(request->flags & IBV_SEND_INLINE) && i < request->kept; i++) {
		const struct ibv_sge *sge = &request->sge[i];
		const struct region *region = region_of(&context->lkeys, sge->lkey);
		struct use use = { "lkey", sge->lkey, sge->addr, sge->length, access, pd };

		/* A shared PD's key may be another process's, even if it was once ours. */
		if (!sge->length || ((!region || region->gone_at) && verbena_pd_is_shared(pd)))
			continue;
		if (region && say_fault(text, region, &use))
			return true;
		if (!region && keys_must_be_known)
			return say(text,
				   "lkey 0x%x in sg_list[%d] names no region of this context; use "
				   "the lkey that ibv_reg_mr gave for that memory",
				   sge->lkey, i);
	}
	return false;
}

/* 0 for a request that names no remote memory. */
static unsigned int remote_access(const struct request *request)
{
	if (is_atomic(request->opcode))
		return IBV_ACCESS_REMOTE_ATOMIC;
	if (request->opcode == IBV_WR_RDMA_READ)
		return IBV_ACCESS_REMOTE_READ;
	if (request->opcode == IBV_WR_RDMA_WRITE || request->opcode == IBV_WR_RDMA_WRITE_WITH_IMM)
		return IBV_ACCESS_REMOTE_WRITE;
	return 0;
}

bool say_remote_fault(struct text *text, const struct qp *peer, const struct request *request)
{
	const struct region *region = region_of(&peer->object.context->rkeys, request->rkey);
	unsigned int access = remote_access(request);
	struct use use = {
		"rkey", request->rkey, request->remote_addr, request->length, access, peer->pd,
	};

	if (!access || !peer->pd)
		return false;
	/* rxe gives the rkey 0 to every region without remote access. */
	if (region && (use.key || region_covers(region, use.addr, 1)) &&
	    say_fault(text, region, &use))
		return true;
	return !(peer->attr.qp_access_flags & access) &&
	       say(text,
		   "the qp_access_flags of the peer, %s, lack %s; add it when moving that QP to "
		   "INIT",
		   peer->object.name, access_name(access));
}

static bool request_uses(const struct request *request, const struct region *region)
{
	for (int i = 0; !(request->flags & IBV_SEND_INLINE) && i < request->kept; i++)
		if (request->sge[i].lkey == region->lkey && request->sge[i].length)
			return true;
	return false;
}

/*
 * Finds the oldest request that uses the region. *@awaited says whether a completion is to come for
 * it; if not, the program may know from the peer that it is done.
 */
static bool find_user(struct queue *queue, const struct region *region, union request_copy *user,
		      bool *awaited)
{
	bool found = false;

	if (!queue->lock)
		return false;
	*awaited = false;
	spin_lock(queue->lock);
	queue_for_each(request, queue) {
		if (!found && request_uses(request, region)) {
			request_copy(user, request);
			found = true;
		}
		if (found &&
		    (request->flags & IBV_SEND_SIGNALED || request->opcode == OPCODE_RECEIVE))
			*awaited = true;
	}
	spin_unlock(queue->lock);
	return found;
}

/* A QP in the error state touches no memory. */
static bool report_user(struct qp *qp, struct queue *queue, const struct region *region,
			const char *call)
{
	struct text text = { 0 };
	union request_copy user;
	char reason[256];
	bool awaited;

	if (!find_user(queue, region, &user, &awaited) || qp_state(qp) == IBV_QPS_ERR ||
	    (!awaited && !device_says_waiting(qp, reason, sizeof(reason))))
		return false;
	say(&text, "%s on %s, which a posted request still uses: ", call, region->object.name);
	say_request(&text, &user.request);
	say(&text,
	    " on %s has not been polled; wait for its completion, or first destroy the QP or "
	    "move it to ERR",
	    queue == &qp->sends || !qp->srq ? qp->object.name : qp->srq->object.name);
	report_text(&text);
	return true;
}

void check_deregistration(const struct region *region, const char *call)
{
	for_each_object(struct qp, qp, KIND_QP)
		if (qp->object.context == region->object.context &&
		    (report_user(qp, &qp->sends, region, call) ||
		     report_user(qp, receive_queue(qp), region, call)))
			return;
}
