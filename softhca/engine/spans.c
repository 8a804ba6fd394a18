/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Cutting lists of spans. */
#include "softhca/engine/spans.h"

#include "util/memcheck.h"

void spans_add_foreign(struct spans *spans, uint32_t key, uint64_t iova, size_t length)
{
	if (!length)
		return;
	spans->foreign |= UINT64_C(1) << spans->count;
	spans->key[spans->count] = key;
	spans_add(spans, u64_to_ptr(iova), length);
}

size_t spans_length(const struct spans *spans)
{
	size_t length = 0;

	for (int i = 0; i < spans->count; i++)
		length += spans->span[i].iov_len;
	return length;
}

/* Adds a part of what span @index was, when the foreign spans were @foreign. */
static void add_part(struct spans *spans, uint64_t foreign, int index, uint64_t start,
		     size_t length)
{
	if (unlikely(foreign >> index & 1))
		spans_add_foreign(spans, spans->key[index], start, length);
	else
		spans_add(spans, u64_to_ptr(start), length);
}

void spans_cut(struct spans *spans, size_t offset, size_t length)
{
	uint64_t foreign = spans->foreign;
	int count = spans->count;

	spans_clear(spans);
	for (int i = 0; i < count && length; i++) {
		struct iovec span = spans->span[i];
		size_t skipped = min(offset, span.iov_len);
		size_t kept = min(length, span.iov_len - skipped);

		add_part(spans, foreign, i, ptr_to_u64(span.iov_base) + skipped, kept);
		offset -= skipped;
		length -= kept;
	}
}

void spans_split_last_word(struct spans *spans, uint64_t end)
{
	struct iovec *last = &spans->span[spans->count - 1];
	size_t tail = last_word_size(end);

	if (last->iov_len <= tail)
		return;
	last->iov_len -= tail;
	add_part(spans, spans->foreign, spans->count - 1,
		 ptr_to_u64(last->iov_base) + last->iov_len, tail);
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
