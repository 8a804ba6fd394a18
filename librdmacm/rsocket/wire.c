/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Builds and checks the hello of a stream and the headers of a datagram. */
#include <byteswap.h>
#include <endian.h>
#include <string.h>

#include "librdmacm/rsocket/wire.h"
#include "util/reason.h"

#define HELLO_VERSION 1
#define HELLO_BIG_ENDIAN 1
#define HELLO_HAS_IOMAP 2
#define HOST_ORDER_FLAG (BYTE_ORDER == BIG_ENDIAN ? HELLO_BIG_ENDIAN : 0)

/* Above this, the I/O map's size is counted in larger units. */
#define IOMAP_SCALED 0x80
#define IOMAP_UNIT 256

#define UDP_TAG 0x55555555
#define UDP_DATA 0
#define UDP_ANSWER 7
#define MAX_QPN 0xffffff

struct wire_window {
	__be64 address;
	__be32 key;
	__be32 length;
};

struct wire_hello {
	uint8_t version;
	uint8_t flags;
	__be16 credits;
	uint8_t reserved[3];
	uint8_t iomap_size;
	struct wire_window table;
	struct wire_window first_half;
};

struct wire_udp {
	__be32 tag;
	uint8_t ip_version;
	uint8_t operation;
	uint8_t size;
	uint8_t reserved;
	__be32 qpn;
	union {
		struct in_addr v4;
		struct in6_addr v6;
	};
};

struct wire_ud {
	uint8_t ip_version;
	uint8_t size;
	__be16 port;
	union {
		struct in_addr v4;
		__be32 flow_label;
	};
	struct in6_addr v6;
};

#define UDP_V4_SIZE (offsetof(struct wire_udp, v4) + sizeof(struct in_addr))
#define UD_V4_SIZE offsetof(struct wire_ud, v6)

_Static_assert(sizeof(struct wire_hello) == HELLO_SIZE, "wire layout");
_Static_assert(sizeof(struct wire_udp) == MAX_UDP_HEADER && UDP_V4_SIZE == 16, "wire layout");
_Static_assert(sizeof(struct wire_ud) == MAX_UD_HEADER && UD_V4_SIZE == 8, "wire layout");

static struct wire_window put_window(struct window window)
{
	return (struct wire_window){ htobe64(window.address), htobe32(window.key),
				     htobe32(window.length) };
}

static struct window get_window(struct wire_window window)
{
	return (struct window){ be64toh(window.address), be32toh(window.key),
				be32toh(window.length) };
}

struct window wire_swap_window(struct window window)
{
	return (struct window){ bswap_64(window.address), bswap_32(window.key),
				bswap_32(window.length) };
}

unsigned int wire_round_iomap_size(unsigned int size)
{
	return size <= IOMAP_SCALED ? size : align_up(size, IOMAP_UNIT);
}

void wire_put_hello(uint8_t bytes[HELLO_SIZE], const struct hello *hello)
{
	unsigned int size = hello->iomap_size;
	struct wire_hello wire = {
		.version = HELLO_VERSION,
		.flags = HOST_ORDER_FLAG | (size ? HELLO_HAS_IOMAP : 0),
		.credits = htobe16(hello->credits),
		.iomap_size = size <= IOMAP_SCALED ? size : IOMAP_SCALED + size / IOMAP_UNIT,
		.table = put_window(hello->table),
		.first_half = put_window(hello->first_half),
	};

	memcpy(bytes, &wire, sizeof(wire));
}

static unsigned int get_iomap_size(const struct wire_hello *wire)
{
	if (!(wire->flags & HELLO_HAS_IOMAP))
		return 0;
	if (wire->iomap_size <= IOMAP_SCALED)
		return wire->iomap_size;
	return (wire->iomap_size - IOMAP_SCALED) * IOMAP_UNIT;
}

int wire_get_hello(struct hello *hello, const void *bytes, size_t size)
{
	struct wire_hello wire;

	if (size < sizeof(wire))
		return refuse(EPROTO, "the peer's private data has %zu bytes; an rsocket sends %d",
			      size, HELLO_SIZE);
	memcpy(&wire, bytes, sizeof(wire));
	if (wire.version != HELLO_VERSION)
		return refuse(EPROTO, "the peer's rsocket version is %u; ours is %d", wire.version,
			      HELLO_VERSION);
	if (be32toh(wire.table.length) != TABLE_WINDOWS)
		return refuse(EPROTO, "the peer's table has %u windows; it must have %d",
			      be32toh(wire.table.length), TABLE_WINDOWS);
	if (!wire.credits || !wire.first_half.length)
		return refuse(EPROTO, "the peer offers %u credits and %u bytes; neither may be 0",
			      be16toh(wire.credits), be32toh(wire.first_half.length));
	*hello = (struct hello){
		.swapped = (wire.flags & HELLO_BIG_ENDIAN) != HOST_ORDER_FLAG,
		.credits = be16toh(wire.credits),
		.iomap_size = get_iomap_size(&wire),
		.table = get_window(wire.table),
		.first_half = get_window(wire.first_half),
	};
	return 0;
}

/* Whether a header's own account of its size suits its IP version and the bytes that came. */
static bool is_whole(uint8_t ip_version, size_t stated, size_t v4_size, size_t v6_size, size_t size)
{
	return stated <= size &&
	       ((ip_version == 4 && stated == v4_size) || (ip_version == 6 && stated == v6_size));
}

static void put_ip(struct in_addr *v4, struct in6_addr *v6, const union ip_address *source)
{
	if (ip_is_v6(source))
		*v6 = source->v6.sin6_addr;
	else
		*v4 = source->v4.sin_addr;
}

size_t wire_put_udp(uint8_t bytes[MAX_UDP_HEADER], const struct udp_header *header,
		    const union ip_address *source)
{
	struct wire_udp wire = {
		.tag = htobe32(UDP_TAG),
		.ip_version = ip_is_v6(source) ? 6 : 4,
		.operation = header->has_data ? UDP_DATA : UDP_ANSWER,
		.size = ip_is_v6(source) ? sizeof(wire) : UDP_V4_SIZE,
		.qpn = htobe32(header->qpn),
	};

	put_ip(&wire.v4, &wire.v6, source);
	memcpy(bytes, &wire, wire.size);
	return wire.size;
}

size_t wire_get_udp(struct udp_header *header, const uint8_t *bytes, size_t size)
{
	struct wire_udp wire = { 0 };

	memcpy(&wire, bytes, min(size, sizeof(wire)));
	if (be32toh(wire.tag) != UDP_TAG || be32toh(wire.qpn) > MAX_QPN ||
	    (wire.operation != UDP_DATA && wire.operation != UDP_ANSWER) ||
	    !is_whole(wire.ip_version, wire.size, UDP_V4_SIZE, sizeof(wire), size))
		return 0;
	header->has_data = wire.operation == UDP_DATA;
	header->qpn = be32toh(wire.qpn);
	return wire.size;
}

size_t wire_put_ud(uint8_t bytes[MAX_UD_HEADER], const union ip_address *source)
{
	struct wire_ud wire = {
		.ip_version = ip_is_v6(source) ? 6 : 4,
		.size = ip_is_v6(source) ? sizeof(wire) : UD_V4_SIZE,
		.port = source->v4.sin_port,
	};

	put_ip(&wire.v4, &wire.v6, source);
	memcpy(bytes, &wire, wire.size);
	return wire.size;
}

size_t wire_get_ud(union ip_address *source, const uint8_t *bytes, size_t size)
{
	struct wire_ud wire = { 0 };

	memcpy(&wire, bytes, min(size, sizeof(wire)));
	if (!is_whole(wire.ip_version, wire.size, UD_V4_SIZE, sizeof(wire), size))
		return 0;
	memset(source, 0, sizeof(*source));
	source->any.sa_family = wire.ip_version == 6 ? AF_INET6 : AF_INET;
	source->v4.sin_port = wire.port;
	if (ip_is_v6(source))
		source->v6.sin6_addr = wire.v6;
	else
		source->v4.sin_addr = wire.v4;
	return wire.size;
}
