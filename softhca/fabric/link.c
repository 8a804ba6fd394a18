/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A link's memory: where it lies in the shared file, when it gets pages, and who frees them. */
#include "softhca/fabric/link.h"

#include <sys/mman.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "softhca/fabric/storage.h"
#include "util/memcheck.h"

#define AMPLE_SPACE (256UL << 20)
#define GROWTH_RETRY 1024

/* A triangle, so that a few members need only a short file. */
static off_t offset_of_pair(unsigned int slot, unsigned int other_slot)
{
	size_t high = max(slot, other_slot), low = min(slot, other_slot);

	return (off_t)(FIRST_LINK_OFFSET + (high * (high + 1) / 2 + low) * LINK_SPAN);
}

static int reserve_channels(struct fabric *fabric, off_t offset, int count)
{
	for (int i = 0; i < count; i++) {
		int err = storage_reserve(fabric->fd, offset + i * (off_t)sizeof(struct channel),
					  offsetof(struct channel, bulk) + LINK_FIRST_BULK_SIZE);

		if (err)
			return err;
	}
	return 0;
}

int link_open(struct link *link, struct fabric *fabric, unsigned int slot)
{
	void *mapping;
	int err;

	*link = (struct link){
		.peer = fabric_member(fabric, slot),
		.received_at_refusal = -LINK_CELLS - 1,
		.bulk_size = LINK_FIRST_BULK_SIZE,
		.fabric = fabric,
		.offset = offset_of_pair(fabric->slot, slot),
		.slot = slot,
	};
	/* From here on the slot gets no new member. Pairs with take_slot() and clear_slot(). */
	member_set_add(&fabric->self->holds, slot);
	link->incarnation = atomic_load(&link->peer->incarnation);
	/* On the peer's behalf, so that it can read what we sent even after we have left. */
	member_set_add(&link->peer->holds, fabric->slot);

	err = reserve_channels(fabric, link->offset, slot == fabric->slot ? 1 : 2);
	if (!err)
		err = storage_map(fabric->fd, link->offset, LINK_SPAN, &mapping);
	if (err)
		return err;
	link->shared = mapping;
	link->out = &link->shared->channels[fabric->slot > slot];
	link->in = &link->shared->channels[slot > fabric->slot];
	return 0;
}

void link_close(struct link *link)
{
	munmap(link->shared, LINK_SPAN);
}

bool link_peer_gone(const struct link *link)
{
	return atomic_load(&link->peer->incarnation) != link->incarnation ||
	       !fabric_member_alive(link->fabric, link->slot);
}

void link_erase(struct fabric *fabric, unsigned int slot, unsigned int other_slot)
{
	storage_release(fabric->fd, offset_of_pair(slot, other_slot), LINK_SPAN);
}

void link_let_go(struct fabric *fabric, unsigned int slot)
{
	link_erase(fabric, fabric->slot, slot);
	member_set_remove(&fabric->self->holds, slot);
}

/* Only a matter of speed, so it leaves half of the file system to later links. */
static COLD bool grow_bulk(struct link *link)
{
	struct statfs space;

	if (link->bulk_size == LINK_BULK_SIZE || link->growth_refusals++ % GROWTH_RETRY)
		return false;
	if (!fstatfs(link->fabric->fd, &space) && space.f_bavail < space.f_blocks / 2 &&
	    space.f_bavail * space.f_bsize < AMPLE_SPACE)
		return false;
	if (storage_reserve(link->fabric->fd, link_offset_of(link, link->out->bulk),
			    LINK_BULK_SIZE))
		return false;
	link->bulk_size = LINK_BULK_SIZE;
	return true;
}

int link_find_bulk(struct link *link, uint32_t length)
{
	uint32_t start;

	/* An idle channel starts again where the caches are warm. */
	if (!link->bulk_users)
		link->bulk_head = link->bulk_tail = 0;
	start = link->bulk_head;
	length = align_up(length, CACHE_LINE);
	if (link->bulk_users && start <= link->bulk_tail) {
		if (start + length > link->bulk_tail)
			return -1;
	} else if (start + length > link->bulk_size) {
		if (length <= link->bulk_tail)
			start = 0;
		else if (!grow_bulk(link))
			return -1;
	}
	return (int)(start / CACHE_LINE);
}

/* Raw system calls, since preadv() and pwritev() are cancellation points. */
bool link_copy_out(const struct link *link, const void *payload, const struct iovec *spans,
		   int count, size_t length)
{
	return syscall(SYS_preadv, link->fabric->fd, spans, count, link_offset_of(link, payload),
		       0L) == (long)length;
}

bool link_copy_in(const struct link *link, void *payload, const struct iovec *spans, int count,
		  size_t length)
{
	long copied;

	memcheck_mute();
	copied = syscall(SYS_pwritev, link->fabric->fd, spans, count, link_offset_of(link, payload),
			 0L);
	memcheck_unmute();
	return copied == (long)length;
}
