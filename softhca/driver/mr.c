/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Memory regions, ordinary and relaxed, and memory windows. */
#include <inttypes.h>
#include <unistd.h>

#include "softhca/driver/command.h"
#include "softhca/driver/identity.h"
#include "softhca/driver/mapping.h"
#include "softhca/driver/objects.h"
#include "softhca/engine/region.h"

#define CHANGES_MEMORY (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)
#define KNOWN_ACCESS (((IBV_ACCESS_HUGETLB << 1) - 1) | IB_UVERBS_ACCESS_OPTIONAL_RANGE)
#define NEEDS_WRITABLE_PAGES (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND)

/* A region or a window. */
struct key_object {
	struct object object;
	struct key key;
	struct pd_object *pd;
};

static void destroy_key(struct context *context, struct object *object)
{
	struct key_object *owner = (struct key_object *)object;

	key_withdraw(context->file.engine, &owner->key);
	owner->pd->object.users--;
}

const struct object_kind mr_kind = { "memory region", sizeof(struct key_object), destroy_key,
				     NULL };
const struct object_kind relaxed_mr_kind = { "relaxed memory region", sizeof(struct key_object),
					     destroy_key, NULL };
const struct object_kind mw_kind = { "memory window", sizeof(struct key_object), destroy_key,
				     NULL };

static int create_key(struct context *context, const struct object_kind *kind, uint64_t user_handle,
		      struct pd_object *pd, const struct key *key, struct key_object **created)
{
	struct key_object *owner;
	int err = object_create(context, kind, user_handle, &owner);

	if (err)
		return err;
	owner->key = *key;
	owner->key.region.pd = pd->pd.number;
	err = key_issue(context->file.engine, &owner->key);
	if (err) {
		object_free(context, &owner->object);
		return err;
	}
	owner->pd = pd;
	pd->object.users++;
	*created = owner;
	return 0;
}

static int check_access(uint32_t access)
{
	if (access & ~KNOWN_ACCESS)
		return refuse(EINVAL, "access is %#x, which has the unknown bits %#x", access,
			      (uint32_t)(access & ~KNOWN_ACCESS));
	if (access & CHANGES_MEMORY && !(access & IBV_ACCESS_LOCAL_WRITE))
		return refuse(
			EINVAL,
			"access is %#x; remote writes and atomics need IBV_ACCESS_LOCAL_WRITE too",
			access);
	if (access & IBV_ACCESS_ON_DEMAND)
		return refuse(EOPNOTSUPP,
			      "access has IBV_ACCESS_ON_DEMAND, which a ConnectX-3 lacks");
	return 0;
}

static int check_range(const struct region *region)
{
	if (!region->length)
		return refuse(EINVAL, "length is 0; a region needs at least one byte");
	if ((region->address ^ region->iova) % getpagesize())
		return refuse(EINVAL,
			      "iova %#" PRIx64 " and addr %#" PRIx64
			      " differ in their offset within a page",
			      region->iova, region->address);
	return mapping_check("the region", region->address, region->length,
			     region->access & NEEDS_WRITABLE_PAGES);
}

/* The optional flags are hints, of which the device takes none. */
static uint32_t access_to_keep(uint32_t access)
{
	return access & ~IB_UVERBS_ACCESS_OPTIONAL_RANGE;
}

static int register_region(struct context *context, const struct object_kind *kind,
			   struct pd_object *pd, struct command *command)
{
	const struct ib_uverbs_reg_mr *request = command->request;
	struct key key = { .kind = KEY_REGION,
			   .region = { .access = access_to_keep(request->access_flags),
				       .iova = request->hca_va,
				       .length = request->length,
				       .address = request->start } };
	struct key_object *mr;
	int err = check_access(request->access_flags);

	if (!err)
		err = check_range(&key.region);
	if (err)
		return err;
	if (kind == &relaxed_mr_kind)
		key.region.length =
			align_up(request->start + request->length, getpagesize()) - request->start;
	err = create_key(context, kind, command->user_handle, pd, &key, &mr);
	if (!err)
		*(struct ib_uverbs_reg_mr_resp *)command->reply = (struct ib_uverbs_reg_mr_resp){
			.mr_handle = mr->object.handle, .lkey = mr->key.value, .rkey = mr->key.value
		};
	return err;
}

int command_reg_mr(struct context *context, struct command *command)
{
	const struct ib_uverbs_reg_mr *request = command->request;
	struct pd_object *pd;
	int err = object_find(context, &pd_kind, request->pd_handle, &pd);

	return err ? err : register_region(context, &mr_kind, pd, command);
}

static int check_no_windows(const struct key_object *mr)
{
	if (mr->key.windows)
		return refuse(EBUSY, "the memory region still has %u memory windows bound to it",
			      mr->key.windows);
	return 0;
}

int command_dereg_mr(struct context *context, struct command *command)
{
	int err = check_no_windows(command->subject);

	return err ? err : object_destroy(context, command->subject);
}

static int change_region(const struct ib_uverbs_rereg_mr *request, struct region *region)
{
	bool was_writable = region->access & NEEDS_WRITABLE_PAGES;

	if (request->flags & IBV_REREG_MR_CHANGE_ACCESS) {
		int err = check_access(request->access_flags);

		if (err)
			return err;
		region->access = access_to_keep(request->access_flags);
	}
	if (request->flags & IBV_REREG_MR_CHANGE_TRANSLATION) {
		region->iova = request->hca_va;
		region->length = request->length;
		region->address = request->start;
		return check_range(region);
	}
	/* A card's driver says so about pages that it has pinned for reading only. */
	if (!was_writable && region->access & NEEDS_WRITABLE_PAGES && check_range(region))
		return -EPERM;
	return 0;
}

/* As on a card, the keys stay the same. Unlike there, a failure leaves the region as it was. */
int command_rereg_mr(struct context *context, struct command *command)
{
	const struct ib_uverbs_rereg_mr *request = command->request;
	struct ib_uverbs_rereg_mr_resp *reply = command->reply;
	struct key_object *mr = command->subject;
	struct region region = mr->key.region;
	struct pd_object *pd = mr->pd;
	int err;

	if (!request->flags || request->flags & ~IBV_REREG_MR_FLAGS_SUPPORTED)
		return refuse(request->flags ? EOPNOTSUPP : EINVAL,
			      "flags is %#x; it takes one or more of the bits %#x", request->flags,
			      IBV_REREG_MR_FLAGS_SUPPORTED);
	err = check_no_windows(mr);
	if (!err && request->flags & IBV_REREG_MR_CHANGE_PD)
		err = object_find(context, &pd_kind, request->pd_handle, &pd);
	if (!err)
		err = change_region(request, &region);
	if (err)
		return err;
	region.pd = pd->pd.number;
	key_change(context->file.engine, &mr->key, mr->key.value, &region);
	mr->pd->object.users--;
	mr->pd = pd;
	pd->object.users++;
	/* Closing ends the newest objects first, and the region must go before its PD. */
	list_remove(&mr->object.node);
	list_append(&context->objects, &mr->object.node);
	reply->lkey = reply->rkey = mr->key.value;
	return 0;
}

int command_reg_mr_relaxed(struct context *context, struct command *command)
{
	const struct ib_uverbs_reg_mr *request = command->request;
	struct pd_object *pd;
	int err = object_find(context, &pd_kind, request->pd_handle, &pd);

	if (err)
		return err;
	if (pd->unflushed_count >= MAX_UNFLUSHED_REGIONS)
		return refuse(
			EAGAIN,
			"%u relaxed regions of the PD await ibv_flush_relaxed_mr; its pool holds %d",
			pd->unflushed_count, MAX_UNFLUSHED_REGIONS);
	return register_region(context, &relaxed_mr_kind, pd, command);
}

/* Only the handle goes. Withdrawing the key, which can wait for other processes, is put off. */
int command_dereg_mr_relaxed(struct context *context, struct command *command)
{
	struct key_object *mr = command->subject;
	int err = check_no_windows(mr);

	if (err)
		return err;
	object_unlist(context, &mr->object);
	list_append(&mr->pd->unflushed, &mr->object.node);
	mr->pd->unflushed_count++;
	mr->pd->object.users--;
	/* A flush through another instance of the domain could not reach this list. */
	if (mr->pd->pd.shared)
		relaxed_regions_flush(context, mr->pd);
	return 0;
}

void relaxed_regions_flush(struct context *context, struct pd_object *pd)
{
	list_for_each_safe(struct key_object, mr, &pd->unflushed, object.node) {
		key_withdraw(context->file.engine, &mr->key);
		free(mr);
	}
	list_init(&pd->unflushed);
	pd->unflushed_count = 0;
}

int command_flush_relaxed_mr(struct context *context, struct command *command)
{
	relaxed_regions_flush(context, command->subject);
	return 0;
}

int command_alloc_mw(struct context *context, struct command *command)
{
	const struct ib_uverbs_alloc_mw *request = command->request;
	const struct key key = { .kind = request->mw_type };
	struct key_object *mw;
	struct pd_object *pd;
	int err = object_find(context, &pd_kind, request->pd_handle, &pd);

	if (err)
		return err;
	if (key.kind != KEY_WINDOW_1 && key.kind != KEY_WINDOW_2)
		return refuse(EINVAL, "the window's type is %u; it can be 1 or 2",
			      request->mw_type);
	err = create_key(context, &mw_kind, 0, pd, &key, &mw);
	if (!err)
		*(struct ib_uverbs_alloc_mw_resp *)command->reply =
			(struct ib_uverbs_alloc_mw_resp){ mw->object.handle, mw->key.value };
	return err;
}
