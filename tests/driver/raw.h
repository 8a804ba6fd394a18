/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Commands written byte by byte from the dialect's description, with no help from the library. */
#ifndef TESTS_DRIVER_RAW_H
#define TESTS_DRIVER_RAW_H

#include <rdma/ib_user_verbs.h>
#include <rdma/mlx4-abi.h>
#include <string.h>

#include "libibverbs/backend.h"
#include "libibverbs/extended_abi.h"
#include "tests/verbs/fixture/fixture.h"

static inline const struct verbena_backend *the_backend(void)
{
	const struct verbena_backend *backend;

	assert_int_equal(verbena_get_backend(&backend), 0);
	return backend;
}

/* If there is a @reply, its address replaces the request's first word. Gives a positive errno. */
static inline int write_raw(struct ibv_context *context, uint32_t code, const void *request,
			    size_t size, void *reply, size_t reply_size)
{
	struct ib_uverbs_cmd_hdr header = { code, (sizeof(header) + size) / 4, reply_size / 4 };
	uint64_t bytes[32];

	memcpy(bytes, &header, sizeof(header));
	memcpy(&bytes[1], request, size);
	if (reply)
		bytes[1] = ptr_to_u64(reply);
	return -the_backend()->write(context->cmd_fd, bytes, sizeof(header) + size);
}

#define ASK(context, code, request, reply) \
	write_raw(context, code, &(request), sizeof(request), &(reply), sizeof(reply))
#define TELL(context, code, request) write_raw(context, code, &(request), sizeof(request), NULL, 0)

#endif
