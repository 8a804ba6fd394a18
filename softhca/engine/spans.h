/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A work request's memory, with its keys checked, and copies between it and a payload. */
#ifndef SOFTHCA_ENGINE_SPANS_H
#define SOFTHCA_ENGINE_SPANS_H

#include <string.h>

#include "softhca/fabric/link.h"

/* A WQE has at most 63 segments, its control segment among them; one more allows for a split. */
#define MAX_SPANS 64

struct spans {
	int count;
	/* A bit for each span in another process, which has a key, and an iova for its start. */
	uint64_t foreign;
	struct iovec span[MAX_SPANS];
	uint32_t key[MAX_SPANS];
};

enum copy_result {
	COPY_DONE,
	COPY_LATER,
	COPY_FAULT,
};

static inline void spans_clear(struct spans *spans)
{
	spans->count = 0;
	spans->foreign = 0;
}

static inline bool spans_is_foreign(const struct spans *spans, int index)
{
	return spans->foreign >> index & 1;
}

static inline void spans_add(struct spans *spans, const void *start, size_t length)
{
	if (length)
		spans->span[spans->count++] = (struct iovec){ (void *)start, length };
}

COLD void spans_add_foreign(struct spans *spans, uint32_t key, uint64_t iova, size_t length);
size_t spans_length(const struct spans *spans);

/* Keeps @length bytes from @offset on. */
NOINLINE void spans_cut(struct spans *spans, size_t offset, size_t length);

static inline size_t last_word_size(uint64_t end)
{
	return (end - 1) % sizeof(uint64_t) + 1;
}

/*
 * Programs watch the end of a buffer to see a write arrive, but one string copy stores in any
 * order. This makes the last word, as aligned at @end, a copy of its own.
 */
void spans_split_last_word(struct spans *spans, uint64_t end);

/* The commonest small messages are not worth a call. */
static inline void copy_bytes(void *to, const void *from, size_t length)
{
	const size_t word = sizeof(uint64_t);

	if (length - word > word) {
		memcpy(to, from, length);
		return;
	}
	memcpy(to, from, word);
	memcpy((char *)to + length - word, (const char *)from + length - word, word);
}

/* For no foreign span. A guarded copy is a system call, and fails where a plain one would fault. */
static inline bool spans_gather(const struct spans *spans, const struct link *link,
				unsigned char *payload, size_t length, bool guarded)
{
	if (guarded && length)
		return link_copy_in(link, payload, spans->span, spans->count, length);
	for (int i = 0; i < spans->count; payload += spans->span[i++].iov_len)
		copy_bytes(payload, spans->span[i].iov_base, spans->span[i].iov_len);
	return true;
}

NOINLINE bool spans_scatter_guarded(const struct spans *spans, const struct link *link,
				    const unsigned char *payload, size_t length);

static inline bool spans_scatter(const struct spans *spans, const struct link *link,
				 const unsigned char *payload, size_t length, bool guarded)
{
	if (guarded && length)
		return spans_scatter_guarded(spans, link, payload, length);
	for (int i = 0; i < spans->count; payload += spans->span[i++].iov_len)
		copy_bytes(spans->span[i].iov_base, payload, spans->span[i].iov_len);
	return true;
}

#endif
