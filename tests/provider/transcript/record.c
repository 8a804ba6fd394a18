/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The transcript's lines, and the random numbers behind them. */
#include <infiniband/verbena.h>
#include <stdarg.h>
#include <stdlib.h>

#include "tests/provider/transcript/transcript.h"

enum {
	LINE = 16,
	ETHERNET_FIELDS = 56, /* a UD WQE's VLAN and MAC, which end its first block */
	SEND_DOORBELL = 0x14,
};

FILE *transcript;
static unsigned short random_state[3];

void note(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vfprintf(transcript, format, args);
	va_end(args);
	fputc('\n', transcript);
}

void give_up(const char *what)
{
	fprintf(stderr, "after %lu requests, cannot %s: %m; last reason: %s\n", world.requests,
		what, verbena_why());
	exit(1);
}

void seed_random(uint64_t seed)
{
	memcpy(random_state, &seed, sizeof(random_state));
}

uint32_t pick(uint32_t least, uint32_t most)
{
	/* From the generator's high bits, which are its best. */
	return least + ((uint32_t)jrand48(random_state) * ((uint64_t)most - least + 1) >> 32);
}

bool one_in(uint32_t n)
{
	return pick(1, n) == 1;
}

void watch(struct area *area, const char *name, uint64_t address, size_t size)
{
	*area = (struct area){ .base = u64_to_ptr(address),
			       .size = size,
			       .shadow = calloc(1, size) };
	require(area->shadow, "allocate a shadow");
	snprintf(area->name, sizeof(area->name), "%s", name);
	note_changes(area);
}

void unwatch(struct area *area)
{
	note_changes(area);
	free(area->shadow);
	*area = (struct area){ 0 };
}

/*
 * The only bytes left out of the comparison. An InfiniBand port ignores them, and a distribution's
 * provider fills them from uninitialised memory.
 */
static bool is_ignored(const struct area *area, size_t offset)
{
	size_t in_wqe = area->datagram_stride ? offset % area->datagram_stride : 0;

	return in_wqe >= ETHERNET_FIELDS && in_wqe < 64;
}

static void note_line(struct area *area, size_t start, size_t length)
{
	char text[2 * LINE + 1] = "";
	bool changed = false;

	for (size_t i = 0; i < length; i++) {
		uint8_t byte = is_ignored(area, start + i) ? 0 : area->base[start + i];

		changed |= byte != (is_ignored(area, start + i) ? 0 : area->shadow[start + i]);
		text[2 * i] = "0123456789abcdef"[byte >> 4];
		text[2 * i + 1] = "0123456789abcdef"[byte & 15];
	}
	memcpy(area->shadow + start, area->base + start, length);
	if (changed)
		note("%s+%zx %s", area->name, start, text);
}

void note_changes(struct area *area)
{
	const size_t stretch = 512;

	for (size_t from = 0; from < area->size; from += stretch) {
		size_t to = min(from + stretch, area->size);

		if (!memcmp(area->base + from, area->shadow + from, to - from))
			continue;
		for (size_t start = from; start < to; start += LINE)
			if (memcmp(area->base + start, area->shadow + start, min(LINE, to - start)))
				note_line(area, start, min(LINE, to - start));
	}
}

static void clear(struct area *area, size_t offset, size_t length)
{
	memset(area->base + offset, 0, length);
	memset(area->shadow + offset, 0, length);
}

/* Clears what a send writes afterwards, so that writing the same again shows too. */
void note_registers(bool datagram)
{
	world.blueflame.datagram_stride = datagram ? world.blueflame.size / 2 : 0;
	note_changes(&world.uar);
	note_changes(&world.blueflame);
	clear(&world.uar, SEND_DOORBELL, sizeof(uint32_t));
	clear(&world.blueflame, 0, world.blueflame.size);
}

/* Only the fields that the verbs define for its status and opcode. */
void note_completion(const struct ibv_wc *wc)
{
	bool has_length = wc->opcode != IBV_WC_SEND && wc->opcode != IBV_WC_RDMA_WRITE &&
			  wc->opcode != IBV_WC_BIND_MW && wc->opcode != IBV_WC_LOCAL_INV;

	fprintf(transcript, "wc qp %x id %lx status %d", wc->qp_num, wc->wr_id, wc->status);
	if (wc->status) {
		note(" vendor %x", wc->vendor_err);
		return;
	}
	fprintf(transcript, " opcode %d flags %x length %u", wc->opcode, wc->wc_flags,
		has_length ? wc->byte_len : 0);
	if (wc->opcode & IBV_WC_RECV)
		fprintf(transcript, " imm %x source %x pkey %x slid %x sl %x bits %x",
			wc->wc_flags & (IBV_WC_WITH_IMM | IBV_WC_WITH_INV) ? wc->imm_data : 0,
			wc->src_qp, wc->pkey_index, wc->slid, wc->sl, wc->dlid_path_bits);
	fputc('\n', transcript);
}
