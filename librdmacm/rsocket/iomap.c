/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* riomap(), riounmap() and riowrite(): writing straight into the peer's buffers. */
#include <byteswap.h>
#include <stdlib.h>

#include "librdmacm/rsocket/stream.h"

struct iomap_slot {
	struct ibv_mr *mr; /* NULL if the slot is free */
	uint64_t offset;
	bool unpublished;
};

/* riowrite() copies through the send ring, so a source needs no registration. */
struct read_only_mapping {
	struct list_node node;
	void *buffer;
	size_t size;
};

int iomap_init(struct iomap *iomap, unsigned int size)
{
	list_init(&iomap->read_only);
	if (!size)
		return 0;
	iomap->theirs = calloc(size, sizeof(*iomap->theirs));
	if (!iomap->theirs)
		return refuse(ENOMEM, "no memory for an I/O map of %u entries", size);
	iomap->their_count = size;
	return 0;
}

void iomap_destroy(struct iomap *iomap)
{
	list_for_each_safe(struct read_only_mapping, mapping, &iomap->read_only, node)
		free(mapping);
	for (unsigned int i = 0; i < iomap->slot_count; i++)
		if (iomap->slots[i].mr)
			ibv_dereg_mr(iomap->slots[i].mr);
	free(iomap->slots);
	free(iomap->theirs);
}

int iomap_learn(struct iomap *iomap, const struct window_table *table, uint32_t index)
{
	if (index >= iomap->their_count)
		return refuse(EPROTO, "the peer wrote I/O map entry %u; there are %u", index,
			      iomap->their_count);
	iomap->theirs[index] = table->iomap[index];
	return 0;
}

/* A free slot goes out as an empty window, so that a late riowrite() fails at its caller. */
static void publish_slot(struct sock *sock, unsigned int index)
{
	struct stream *stream = sock->stream;
	struct iomap_slot *slot = &stream->iomap.slots[index];
	struct iomap_entry entry = { 0 };
	struct link_write write = {
		.address = stream->peer.table.address + sizeof(struct window_table) +
			   index * sizeof(entry),
		.key = stream->peer.table.key,
		.payload = &entry,
		.length = sizeof(entry),
		.has_message = true,
		.message = MESSAGE(MESSAGE_IOMAP, index),
	};

	if (slot->mr) {
		entry.offset = stream->peer.swapped ? bswap_64(slot->offset) : slot->offset;
		entry.window = stream_window_for_peer(
			stream, (struct window){ ptr_to_u64(slot->mr->addr), slot->mr->rkey,
						 (uint32_t)slot->mr->length });
	}
	slot->unpublished = false;
	stream->iomap.unpublished--;
	stream->sent++;
	stream_post(sock, &write);
}

void iomap_publish(struct sock *sock)
{
	struct stream *stream = sock->stream;

	for (unsigned int i = 0; i < stream->iomap.slot_count && stream->iomap.unpublished; i++) {
		if (!stream_has_credit(stream) || stream->link.free_slots <= CONTROL_SLOTS ||
		    stream->broken || stream->heard == FAREWELL_DISCONNECT ||
		    stream->said == FAREWELL_DISCONNECT)
			return;
		if (stream->iomap.slots[i].unpublished)
			publish_slot(sock, i);
	}
}

static void set_slot(struct sock *sock, struct iomap_slot *slot, struct ibv_mr *mr, uint64_t offset)
{
	sock->stream->iomap.unpublished += !slot->unpublished;
	*slot = (struct iomap_slot){ mr, offset, true };
	stream_progress(sock);
}

static int find_free_slot(struct stream *stream, uint64_t offset, size_t size)
{
	struct iomap *iomap = &stream->iomap;
	int found = -1;

	if (!stream->peer.iomap_size)
		return refuse(ENOMEM, "the peer's RDMA_IOMAPSIZE is 0");
	if (!iomap->slots) {
		iomap->slots = calloc(stream->peer.iomap_size, sizeof(*iomap->slots));
		if (!iomap->slots)
			return refuse(ENOMEM, "no memory for the I/O map");
		iomap->slot_count = stream->peer.iomap_size;
	}
	for (int i = (int)iomap->slot_count - 1; i >= 0; i--) {
		const struct iomap_slot *slot = &iomap->slots[i];

		if (!slot->mr)
			found = i;
		else if (offset < slot->offset + slot->mr->length && slot->offset < offset + size)
			return refuse(EINVAL, "offset %lu overlaps the mapping at %lu", offset,
				      slot->offset);
	}
	if (found < 0)
		return refuse(ENOMEM, "no I/O map entry is free; the peer's RDMA_IOMAPSIZE is %u",
			      iomap->slot_count);
	return found;
}

static int map_writable(struct sock *sock, void *buffer, size_t size, uint64_t offset)
{
	int index = find_free_slot(sock->stream, offset, size);
	struct ibv_mr *mr;

	if (index < 0)
		return index;
	mr = verbena_own(ibv_reg_mr(sock->id->pd, buffer, size,
				    IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE));
	if (!mr)
		return rdma_call_failed("ibv_reg_mr", errno);
	set_slot(sock, &sock->stream->iomap.slots[index], mr, offset);
	return 0;
}

static int map_read_only(struct iomap *iomap, void *buffer, size_t size)
{
	struct read_only_mapping *mapping = malloc(sizeof(*mapping));

	if (!mapping)
		return refuse(ENOMEM, "no memory for a mapping");
	*mapping = (struct read_only_mapping){ .buffer = buffer, .size = size };
	list_append(&iomap->read_only, &mapping->node);
	return 0;
}

static int check_connected_stream(const struct sock *sock)
{
	if (!sock_is_stream(sock))
		return refuse(EOPNOTSUPP, "a datagram socket has no I/O map");
	return sock->state == SOCK_CONNECTED ? 0 : refuse(ENOTCONN, "the socket has no peer");
}

static off_t map(struct sock *sock, void *buffer, size_t size, int protection, off_t offset)
{
	int ret = check_connected_stream(sock);

	if (ret)
		return ret;
	if (protection & ~(PROT_READ | PROT_WRITE))
		return refuse(EINVAL, "prot is %#x; only PROT_READ and PROT_WRITE are known",
			      protection);
	if (!size || size > UINT32_MAX)
		return refuse(EINVAL, "the length is %zu; it must be 1 to %u", size, UINT32_MAX);
	if (offset == -1)
		offset = (off_t)ptr_to_u64(buffer);
	if (offset < 0)
		return refuse(EINVAL, "the offset is %ld; it must be -1 or more", offset);
	ret = protection & PROT_WRITE ? map_writable(sock, buffer, size, offset) :
					map_read_only(&sock->stream->iomap, buffer, size);
	return ret ? ret : offset;
}

off_t riomap(int fd, void *buffer, size_t size, int protection, int flags, off_t offset)
{
	struct sock *sock;
	int ret = sock_enter(fd, &sock);

	return ret ? as_minus_one(ret) :
		     sock_leave(sock, map(sock, buffer, size, protection, offset));
}

static int unmap(struct sock *sock, void *buffer, size_t size)
{
	struct iomap *iomap;
	int ret = check_connected_stream(sock);

	if (ret)
		return ret;
	iomap = &sock->stream->iomap;
	for (unsigned int i = 0; i < iomap->slot_count; i++) {
		struct ibv_mr *mr = iomap->slots[i].mr;

		if (!mr || mr->addr != buffer || mr->length != size)
			continue;
		ret = ibv_dereg_mr(mr);
		if (ret)
			return rdma_call_failed("ibv_dereg_mr", ret);
		set_slot(sock, &iomap->slots[i], NULL, 0);
		return 0;
	}
	list_for_each(struct read_only_mapping, mapping, &iomap->read_only, node) {
		if (mapping->buffer == buffer && mapping->size == size) {
			list_remove(&mapping->node);
			free(mapping);
			return 0;
		}
	}
	return refuse(EINVAL, "there is no mapping of %zu bytes at %p", size, buffer);
}

int riounmap(int fd, void *buffer, size_t size)
{
	struct sock *sock;
	int ret = sock_enter(fd, &sock);

	return (int)(ret ? as_minus_one(ret) : sock_leave(sock, unmap(sock, buffer, size)));
}

static bool can_write(const struct sock *sock, size_t unused)
{
	return link_room(&sock->stream->link) || stream_sending_ended(sock);
}

/* Returns how much of @data one post took. */
static ssize_t write_part(struct sock *sock, struct cursor *data, uint64_t offset)
{
	const struct iomap *iomap = &sock->stream->iomap;
	uint32_t room = link_room(&sock->stream->link);

	for (unsigned int i = 0; i < iomap->their_count; i++) {
		const struct iomap_entry *entry = &iomap->theirs[i];
		uint64_t skip = offset - entry->offset;
		struct link_write write = { .address = entry->window.address + skip,
					    .key = entry->window.key,
					    .data = data };

		if (offset < entry->offset || skip >= entry->window.length)
			continue;
		write.length = min(min(data->left, entry->window.length - skip),
				   min(room, MAX_DATA_MESSAGE));
		if (stream_post(sock, &write))
			return write.length;
		return stream_await_sending(sock, can_write, AT_ONCE);
	}
	return refuse(EINVAL, "the peer has mapped nothing at offset %lu", offset);
}

static ssize_t write_mapped(struct sock *sock, struct iovec source, uint64_t offset, int flags)
{
	uint64_t deadline = sock_deadline(sock, flags, &sock->options.send_timeout);
	ssize_t ret = check_connected_stream(sock);
	ssize_t written = 0;
	struct cursor data;

	if (!ret)
		ret = cursor_init(&data, &source, 1);
	while (ret >= 0 && data.left) {
		ret = stream_await_sending(sock, can_write, deadline);
		if (!ret)
			ret = write_part(sock, &data, offset + written);
		written += max(ret, 0);
	}
	return written ? written : ret;
}

size_t riowrite(int fd, const void *buffer, size_t size, off_t offset, int flags)
{
	struct iovec source = { (void *)buffer, size };
	struct sock *sock;
	int ret = sock_enter(fd, &sock);

	return ret ? as_minus_one(ret) :
		     sock_leave(sock, write_mapped(sock, source, offset, flags));
}
