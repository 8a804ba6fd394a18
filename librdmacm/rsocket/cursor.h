/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A position in a caller's I/O vector. */
#ifndef LIBRDMACM_RSOCKET_CURSOR_H
#define LIBRDMACM_RSOCKET_CURSOR_H

#include <limits.h>
#include <string.h>
#include <sys/uio.h>

#include "util/reason.h"

struct cursor {
	const struct iovec *part;
	size_t offset; /* in that part */
	size_t left;   /* in the whole vector */
};

static inline int cursor_init(struct cursor *cursor, const struct iovec *vector, size_t count)
{
	*cursor = (struct cursor){ .part = vector };
	if (count > IOV_MAX)
		return refuse(EINVAL, "the vector has %zd parts; the limit is %d", (ssize_t)count,
			      IOV_MAX);
	if (count && !vector)
		return refuse(EFAULT, "the vector is NULL");
	for (size_t i = 0; i < count; i++) {
		if (vector[i].iov_len > SSIZE_MAX - cursor->left)
			return refuse(EINVAL,
				      "part %zu has %zu bytes, which takes the sum past %zd", i,
				      vector[i].iov_len, (ssize_t)SSIZE_MAX);
		if (vector[i].iov_len && !vector[i].iov_base)
			return refuse(EFAULT, "a buffer of %zu bytes is NULL", vector[i].iov_len);
		cursor->left += vector[i].iov_len;
	}
	return 0;
}

/* Steps over the next contiguous bytes, at most *size of them, and sets *size to their number. */
static inline void *cursor_step(struct cursor *cursor, size_t *size)
{
	char *start;

	for (; cursor->offset == cursor->part->iov_len; cursor->part++)
		cursor->offset = 0;
	start = (char *)cursor->part->iov_base + cursor->offset;
	*size = min(*size, cursor->part->iov_len - cursor->offset);
	cursor->offset += *size;
	cursor->left -= *size;
	return start;
}

/* In both of these, @size is at most cursor->left. */
static inline void cursor_gather(struct cursor *cursor, void *to, size_t size)
{
	for (size_t done = 0, step; done < size; done += step) {
		const void *from;

		step = size - done;
		from = cursor_step(cursor, &step);
		memcpy((char *)to + done, from, step);
	}
}

static inline void cursor_scatter(struct cursor *cursor, const void *from, size_t size)
{
	for (size_t done = 0, step; done < size; done += step) {
		void *to;

		step = size - done;
		to = cursor_step(cursor, &step);
		memcpy(to, (const char *)from + done, step);
	}
}

#endif
