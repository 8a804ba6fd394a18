/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Memory regions. */
#include <unistd.h>

#include "softhca/driver/command.h"
#include "softhca/driver/mapping.h"
#include "softhca/driver/objects.h"
#include "softhca/engine/region.h"

#define CHANGES_MEMORY (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)
#define KNOWN_ACCESS (((IBV_ACCESS_HUGETLB << 1) - 1) | IB_UVERBS_ACCESS_OPTIONAL_RANGE)

struct mr_object {
	struct object object;
	struct key key;
	struct pd_object *pd;
};

static void destroy_mr(struct context *context, struct object *object)
{
	struct mr_object *mr = (struct mr_object *)object;

	key_withdraw(context->file.engine, &mr->key);
	mr->pd->object.users--;
}

const struct object_kind mr_kind = { "memory region", sizeof(struct mr_object), destroy_mr,
				     "memory windows" };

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

static int check_range(const struct ib_uverbs_reg_mr *request)
{
	if (!request->length)
		return refuse(EINVAL, "length is 0; a region needs at least one byte");
	if ((request->start ^ request->hca_va) % getpagesize())
		return refuse(EINVAL,
			      "iova %#llx and addr %#llx differ in their offset within a page",
			      request->hca_va, request->start);
	return mapping_check("the region", request->start, request->length,
			     request->access_flags & (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND));
}

int command_reg_mr(struct context *context, struct command *command)
{
	const struct ib_uverbs_reg_mr *request = command->request;
	struct ib_uverbs_reg_mr_resp *reply = command->reply;
	struct pd_object *pd;
	struct mr_object *mr;
	int err = object_find(context, &pd_kind, request->pd_handle, &pd);

	if (!err)
		err = check_access(request->access_flags);
	if (!err)
		err = check_range(request);
	if (!err)
		err = object_create(context, &mr_kind, command->user_handle, &mr);
	if (err)
		return err;
	mr->key.region = (struct region){ pd->number, request->access_flags, request->hca_va,
					  request->length, request->start, 0 };
	err = key_issue(context->file.engine, &mr->key);
	if (err) {
		object_free(context, &mr->object);
		return err;
	}
	mr->pd = pd;
	pd->object.users++;
	reply->mr_handle = mr->object.handle;
	reply->lkey = reply->rkey = mr->key.value;
	return 0;
}
