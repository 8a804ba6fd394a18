/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What rsockets say to each other. It is the protocol of rdma-core's, version 1. */
#ifndef LIBRDMACM_RSOCKET_WIRE_H
#define LIBRDMACM_RSOCKET_WIRE_H

#include <linux/types.h>
#include <stddef.h>
#include <stdint.h>

#include "librdmacm/rsocket/sockaddr.h"

/* A stream message is 32 bits: its kind in the top three, and a value. */
#define MESSAGE_KIND_SHIFT 29
#define MESSAGE_VALUE_MASK ((1U << MESSAGE_KIND_SHIFT) - 1)
#define MESSAGE(kind, value) ((uint32_t)(kind) << MESSAGE_KIND_SHIFT | (value))

enum message_kind {
	MESSAGE_DATA = 0,   /* value: the bytes written into the ring */
	MESSAGE_CREDIT = 4, /* value: the count of messages at which to stop; may bring a window */
	MESSAGE_IOMAP = 6,  /* value: the entry that was written */
	MESSAGE_CONTROL = 7,
};

enum {
	CONTROL_DISCONNECT = 0,
	CONTROL_SHUTDOWN = 2
};

#define MAX_DATA_MESSAGE 65536

/* Memory that the other end may write. One in a table has the byte order of the table's owner. */
struct window {
	uint64_t address;
	uint32_t key;
	uint32_t length;
};

struct iomap_entry {
	uint64_t offset;
	struct window window;
};

/* Each end has one, in which the other says where to write. The I/O map follows the windows. */
#define TABLE_WINDOWS 2
struct window_table {
	struct window windows[TABLE_WINDOWS];
	struct iomap_entry iomap[];
};

_Static_assert(sizeof(struct window) == 16, "wire layout");
_Static_assert(sizeof(struct iomap_entry) == 24, "wire layout");

/* The private data of a request or a reply. */
#define HELLO_SIZE 40
struct hello {
	bool swapped; /* its sender has the other byte order */
	uint16_t credits;
	unsigned int iomap_size;
	struct window table; /* the length counts windows */
	struct window first_half;
};

#define MAX_IOMAP_SIZE (127 * 256)

/* The least size that a hello can express and is at least @size. */
unsigned int wire_round_iomap_size(unsigned int size);
void wire_put_hello(uint8_t bytes[HELLO_SIZE], const struct hello *hello);
int wire_get_hello(struct hello *hello, const void *bytes, size_t size);
struct window wire_swap_window(struct window window);

/* A datagram has one header when it goes by UDP, and another between UD queue pairs. */
#define MAX_UDP_HEADER 28
#define MAX_UD_HEADER 24

struct udp_header {
	bool has_data; /* otherwise it only answers with the QPN */
	uint32_t qpn;  /* 0 if the sender has none */
};

/* These return the header's size. The parsers return 0 for what is not a header. */
size_t wire_put_udp(uint8_t bytes[MAX_UDP_HEADER], const struct udp_header *header,
		    const union ip_address *source);
size_t wire_get_udp(struct udp_header *header, const uint8_t *bytes, size_t size);
size_t wire_put_ud(uint8_t bytes[MAX_UD_HEADER], const union ip_address *source);
size_t wire_get_ud(union ip_address *source, const uint8_t *bytes, size_t size);

#endif
