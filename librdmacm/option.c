/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Options of an id. */
#include "librdmacm/calls.h"

static const struct option {
	int level;
	int number;
	const char *name;
	size_t size;
	bool is_array;
} options[] = {
	{ RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, "TOS", sizeof(uint8_t), false },
	{ RDMA_OPTION_ID, RDMA_OPTION_ID_REUSEADDR, "REUSEADDR", sizeof(int), false },
	{ RDMA_OPTION_ID, RDMA_OPTION_ID_AFONLY, "AFONLY", sizeof(int), false },
	{ RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, "ACK_TIMEOUT", sizeof(uint8_t), false },
	{ RDMA_OPTION_IB, RDMA_OPTION_IB_PATH, "PATH", sizeof(struct ibv_path_data), true },
};

/* An option that is not in the table is the backend's to judge, since a later one may have it. */
static int check_value(int level, int number, const void *value, size_t size)
{
	if (!value)
		return refuse(EINVAL, "optval is NULL");
	if (size > UINT32_MAX)
		return refuse(EINVAL, "optlen is %zu; a command carries at most %u", size,
			      UINT32_MAX);
	for (const struct option *option = options; option < options + ARRAY_SIZE(options);
	     option++) {
		if (option->level != level || option->number != number)
			continue;
		if (option->is_array ? !size || size % option->size : size != option->size)
			return refuse(EINVAL, "optlen is %zu; the option %s takes %s%zu", size,
				      option->name, option->is_array ? "a multiple of " : "",
				      option->size);
	}
	return 0;
}

int cm_set_option(struct cm_id *id, int level, int optname, void *optval, size_t optlen)
{
	struct rdma_ucm_set_option request = {
		.optval = ptr_to_u64(optval),
		.id = id->handle,
		.level = level,
		.optname = optname,
		.optlen = optlen,
	};
	int err = check_value(level, optname, optval, optlen);

	if (err)
		return err;
	cm_lock(id);
	err = cm_command(id, RDMA_USER_CM_CMD_SET_OPTION, &request);
	if (err == -ENOSYS)
		verbena_set_why("there is no option %d at level %d", optname, level);
	/* A path stands for a resolved route, and is announced as one. */
	if (level == RDMA_OPTION_IB && optname == RDMA_OPTION_IB_PATH)
		return cm_unlock_and_await(id, err);
	cm_unlock(id);
	return err;
}
