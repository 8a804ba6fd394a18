/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* An id's options. */
#include <string.h>

#include "softhca/cm/bindings.h"
#include "softhca/cm/commands.h"
#include "softhca/cm/events.h"
#include "softhca/cm/route.h"

#define USABLE_PATH (IB_PATH_GMP | IB_PATH_PRIMARY | IB_PATH_BIDIRECTIONAL)

static const size_t option_sizes[] = {
	[RDMA_OPTION_ID_TOS] = sizeof(uint8_t),
	[RDMA_OPTION_ID_REUSEADDR] = sizeof(int),
	[RDMA_OPTION_ID_AFONLY] = sizeof(int),
	[RDMA_OPTION_ID_ACK_TIMEOUT] = sizeof(uint8_t),
};

static int set_reuse_address(struct id *id, bool reuse)
{
	int err = id_require(id, reuse ? ~STATE(LISTENING) : STATE(IDLE), "change REUSEADDR");

	if (err)
		return err;
	id->reuse_address = reuse;
	binding_update(id);
	return 0;
}

static int set_family_only(struct id *id, bool only)
{
	int err = id_require(id, STATE(IDLE) | STATE(BOUND), "change AFONLY");

	if (err)
		return err;
	id->family_only = only;
	id->family_only_set = true;
	binding_update(id);
	return 0;
}

static int set_ack_timeout(struct id *id, uint8_t timeout)
{
	if (id->qp_type != IBV_QPT_RC && id->qp_type != IBV_QPT_XRC_SEND)
		return refuse(EINVAL, "the id's QP type is %d; only RC and XRC have an ACK timeout",
			      id->qp_type);
	id->ack_timeout = timeout;
	id->ack_timeout_set = true;
	return 0;
}

static int set_id_option(struct id *id, uint32_t name, const uint8_t *value, size_t size)
{
	int number = 0;

	if (name >= ARRAY_SIZE(option_sizes))
		return refuse(ENOSYS, "level RDMA_OPTION_ID has no option %u", name);
	if (size != option_sizes[name])
		return refuse(EINVAL, "optlen is %zu; this option takes %zu", size,
			      option_sizes[name]);
	memcpy(&number, value, size);
	if (name == RDMA_OPTION_ID_REUSEADDR)
		return set_reuse_address(id, number);
	if (name == RDMA_OPTION_ID_AFONLY)
		return set_family_only(id, number);
	if (name == RDMA_OPTION_ID_ACK_TIMEOUT)
		return set_ack_timeout(id, *value);
	id->route.traffic_class = *value;
	return 0;
}

static int set_path(struct id *id, const struct ib_path_rec_data *paths, size_t size)
{
	const struct ib_path_rec_data *end = paths + size / sizeof(*paths);
	struct ibv_path_record record;
	int err = id_require(id, STATE(ADDR_RESOLVED), "set a path");

	if (err)
		return err;
	while (paths < end && paths->flags != USABLE_PATH)
		paths++;
	if (size % sizeof(*paths))
		return refuse(EINVAL, "optlen is %zu; a path has %zu bytes", size, sizeof(*paths));
	if (paths == end)
		return refuse(EINVAL,
			      "none of the %zu paths has flags %#x: GMP, primary, bidirectional",
			      size / sizeof(*paths), USABLE_PATH);
	memcpy(&record, paths->path_rec, sizeof(record));
	err = route_from_wire_record(id, &record);
	if (err)
		return err;
	id_enter(id, ID_ROUTE_RESOLVED);
	event_post_plain(id, CM_ROUTE_RESOLVED, 0);
	return 0;
}

int cm_set_option(struct cm_call *call)
{
	const struct rdma_ucm_set_option *request = call->request;
	const void *value = u64_to_ptr(request->optval);

	if (!value)
		return refuse(EFAULT, "optval is NULL");
	if (request->level == RDMA_OPTION_ID)
		return set_id_option(call->id, request->optname, value, request->optlen);
	if (request->level == RDMA_OPTION_IB && request->optname == RDMA_OPTION_IB_PATH)
		return set_path(call->id, value, request->optlen);
	return refuse(ENOSYS, "there is no option %u at level %u", request->optname,
		      request->level);
}
