/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the IBVERBS_1.0 entry points share. */
#ifndef LIBIBVERBS_COMPAT_EXPORT_H
#define LIBIBVERBS_COMPAT_EXPORT_H

#include <stdlib.h>

#include "libibverbs/boundary.h"
#include "libibverbs/compat/abi.h"

/* Begins the definition of old_NAME, which old binaries know as ibv_NAME@IBVERBS_1.0. */
#define EXPORT_1_0(result, name, ...)                                \
	__asm__(".symver old_" #name ", ibv_" #name "@IBVERBS_1.0"); \
	result old_##name(__VA_ARGS__);                              \
	result old_##name(__VA_ARGS__)

extern const struct ibv_context_ops_1_0 data_path_1_0;

static inline void *new_wrapper(size_t size)
{
	void *wrapper = calloc(1, size);

	return wrapper ? wrapper : as_null(refuse(ENOMEM, "no memory for a version 1.0 object"));
}

/* For when the real object could not be made. */
static inline void *discard_wrapper(void *wrapper)
{
	int error = errno;

	free(wrapper);
	return as_null(-error);
}

/* Passes on the result of destroying the real object. */
static inline int free_wrapper_unless(int error, void *wrapper)
{
	if (!error)
		free(wrapper);
	return error;
}

#endif
