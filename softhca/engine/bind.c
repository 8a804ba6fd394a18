/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Binding and invalidating memory windows. Type 2 is 2B: tied to a QP and to its PD. */
#include "softhca/engine/bind.h"

#include <inttypes.h>

#define CHANGES_MEMORY (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)
#define KEY_TAG_MASK 0xffU

#define reject(qp, ...) (qp_blame(qp, __VA_ARGS__), SYNDROME_BIND)

struct binding {
	enum key_kind kind;
	bool zero_based;
	uint32_t rkey;
	uint32_t lkey;
	uint32_t access;
	uint64_t iova;
	uint64_t length;
};

static struct binding decode(const struct bind_segment *segment)
{
	uint32_t access = be32toh(segment->access), kind = be32toh(segment->kind);

	return (struct binding){
		.kind = kind & BIND_TYPE_2 ? KEY_WINDOW_2 : KEY_WINDOW_1,
		.zero_based = kind & BIND_ZERO_BASED,
		.rkey = be32toh(segment->rkey),
		.lkey = be32toh(segment->lkey),
		.access = (access & BIND_READ ? IBV_ACCESS_REMOTE_READ : 0) |
			  (access & BIND_WRITE ? IBV_ACCESS_REMOTE_WRITE : 0) |
			  (access & BIND_ATOMIC ? IBV_ACCESS_REMOTE_ATOMIC : 0),
		.iova = be64toh(segment->address),
		.length = be64toh(segment->length),
	};
}

static enum syndrome check_window(struct qp *qp, const struct binding *bind,
				  const struct key *window)
{
	if (!window || window->kind == KEY_REGION || (window->value ^ bind->rkey) & ~KEY_TAG_MASK)
		return reject(qp, "rkey %#x is not one that a window of this process can have",
			      bind->rkey);
	if (window->kind != bind->kind)
		return reject(qp, "the window of rkey %#x has type %d, and the bind type %d",
			      bind->rkey, window->kind, bind->kind);
	if (window->region.pd != qp->pd)
		return reject(qp, "the window of rkey %#x belongs to PD %u, not to PD %u",
			      bind->rkey, window->region.pd, qp->pd);
	if (bind->kind == KEY_WINDOW_1 && bind->zero_based)
		return reject(qp, "a window of type 1 cannot be zero-based");
	if (bind->kind == KEY_WINDOW_2 && window->bound_to)
		return reject(qp, "the window is still bound, as rkey %#x; invalidate it first",
			      window->value);
	if (bind->kind == KEY_WINDOW_2 && !bind->length)
		return reject(qp, "a window of type 2 cannot be bound to 0 bytes");
	return SYNDROME_NONE;
}

static enum syndrome check_region(struct qp *qp, const struct binding *bind, const struct key *key)
{
	if (!key || key->kind != KEY_REGION)
		return reject(qp, "lkey %#x names no region of this process", bind->lkey);
	if (key->region.pd != qp->pd)
		return reject(qp, "lkey %#x belongs to PD %u, not to PD %u", bind->lkey,
			      key->region.pd, qp->pd);
	if (!(key->region.access & IBV_ACCESS_MW_BIND))
		return reject(qp, "lkey %#x was registered without IBV_ACCESS_MW_BIND", bind->lkey);
	if (bind->access & CHANGES_MEMORY && !(key->region.access & IBV_ACCESS_LOCAL_WRITE))
		return reject(qp, "lkey %#x needs IBV_ACCESS_LOCAL_WRITE for a window that writes",
			      bind->lkey);
	if (!region_contains(&key->region, bind->iova, bind->length))
		return reject(qp, "%" PRIu64 " bytes at %#" PRIx64 " are not all within lkey %#x",
			      bind->length, bind->iova, bind->lkey);
	return SYNDROME_NONE;
}

enum syndrome bind_window(struct qp *qp, const struct bind_segment *segment)
{
	const struct binding bind = decode(segment);
	struct key *window = sparse_get(&qp->engine->regions, key_index(bind.rkey));
	struct key *key = key_find(qp->engine, bind.lkey);
	enum syndrome syndrome = check_window(qp, &bind, window);

	if (!syndrome && bind.length)
		syndrome = check_region(qp, &bind, key);
	if (syndrome)
		return syndrome;
	if (!bind.length) {
		key_unbind(qp->engine, window, bind.rkey);
		return SYNDROME_NONE;
	}
	key_change(qp->engine, window, bind.rkey,
		   &(struct region){ .pd = qp->pd,
				     .access = bind.access,
				     .iova = bind.zero_based ? 0 : bind.iova,
				     .length = bind.length,
				     .address = region_address(&key->region, bind.iova),
				     .qpn = bind.kind == KEY_WINDOW_2 ? qp->number : 0 });
	window->bound_to = key;
	key->windows++;
	return SYNDROME_NONE;
}

const char *invalidation_fault(const struct qp *qp, uint32_t value, bool remote)
{
	const struct key *key = key_find(qp->engine, value);

	if (!key)
		return "names no window of the QP's process";
	if (key->kind != KEY_WINDOW_2)
		return "is not that of a window of type 2";
	if (key->region.pd != qp->pd)
		return "belongs to another PD";
	if (remote && key->bound_to && key->region.qpn != qp->number)
		return "was bound through another QP";
	return NULL;
}

void invalidate_window(struct engine *engine, uint32_t key)
{
	key_unbind(engine, key_find(engine, key), key);
}

enum syndrome invalidate_locally(struct qp *qp, const struct invalidate_segment *segment)
{
	uint32_t key = be32toh(segment->key);
	const char *fault = invalidation_fault(qp, key, false);

	if (fault)
		return reject(qp, "the key to invalidate, %#x, %s", key, fault);
	invalidate_window(qp->engine, key);
	return SYNDROME_NONE;
}
