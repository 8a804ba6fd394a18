/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Cutting lists of spans. */
#include "softhca/engine/spans.h"

#include "util/memcheck.h"

void spans_cut(struct spans *spans, size_t offset, size_t length)
{
	int count = spans->count;

	spans->count = 0;
	for (int i = 0; i < count && length; i++) {
		struct iovec span = spans->span[i];
		size_t skipped = min(offset, span.iov_len);
		size_t kept = min(length, span.iov_len - skipped);

		spans_add(spans, (char *)span.iov_base + skipped, kept);
		offset -= skipped;
		length -= kept;
	}
}

void spans_split_last_word(struct spans *spans, uint64_t end)
{
	struct iovec *last = &spans->span[spans->count - 1];
	size_t tail = (end - 1) % sizeof(uint64_t) + 1;

	if (last->iov_len <= tail)
		return;
	last->iov_len -= tail;
	spans_add(spans, (char *)last->iov_base + last->iov_len, tail);
}

bool spans_scatter_guarded(const struct spans *spans, const struct link *link,
			   const unsigned char *payload, size_t length)
{
	if (!link_copy_out(link, payload, spans->span, spans->count, length))
		return false;
	for (int i = 0; i < spans->count; i++)
		memcheck_defined(spans->span[i].iov_base, spans->span[i].iov_len);
	return true;
}
