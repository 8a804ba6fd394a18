/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Converts between callers' socket addresses and ours. */
#include <string.h>

#include "librdmacm/rsocket/sockaddr.h"
#include "util/reason.h"

/* Where an IPv4 address lies in ::ffff:a.b.c.d. */
#define MAPPED_AT 12

bool ip_is_wildcard(const union ip_address *address)
{
	if (ip_is_v6(address))
		return IN6_IS_ADDR_UNSPECIFIED(&address->v6.sin6_addr);
	return !address->v4.sin_addr.s_addr;
}

int ip_compare(const void *one, const void *other)
{
	return memcmp(one, other, offsetof(struct sockaddr_in6, sin6_scope_id));
}

void ip_copy(union ip_address *to, const struct sockaddr *from)
{
	union ip_address given = { .any = *from };

	if (ip_is_v6(&given))
		memcpy(&given, from, sizeof(given.v6));
	memset(to, 0, sizeof(*to));
	to->v4.sin_family = AF_INET;
	to->v4.sin_port = given.v4.sin_port;
	if (!ip_is_v6(&given)) {
		to->v4.sin_addr = given.v4.sin_addr;
	} else if (IN6_IS_ADDR_V4MAPPED(&given.v6.sin6_addr)) {
		memcpy(&to->v4.sin_addr, given.v6.sin6_addr.s6_addr + MAPPED_AT,
		       sizeof(to->v4.sin_addr));
	} else {
		to->v6.sin6_family = AF_INET6;
		to->v6.sin6_addr = given.v6.sin6_addr;
		if (IN6_IS_ADDR_LINKLOCAL(&given.v6.sin6_addr))
			to->v6.sin6_scope_id = given.v6.sin6_scope_id;
	}
}

int ip_import(union ip_address *to, int family, const struct sockaddr *from, socklen_t length)
{
	size_t least = family == AF_INET6 ? sizeof(to->v6) : sizeof(to->v4);

	if (!from)
		return refuse(EFAULT, "the address is NULL");
	if (length >= sizeof(from->sa_family) && from->sa_family != family)
		return refuse(EAFNOSUPPORT, "the address has family %u; the socket has %d",
			      from->sa_family, family);
	if (length < least)
		return refuse(EINVAL, "the address has %u bytes; its family needs %zu", length,
			      least);
	ip_copy(to, from);
	return 0;
}

int ip_export(const union ip_address *from, int family, struct sockaddr *to, socklen_t *length)
{
	union ip_address shown = *from;

	if (!to || !length)
		return refuse(EFAULT, "the address or its length is NULL");
	if (family == AF_INET6 && !ip_is_v6(from)) {
		shown.v6 = (struct sockaddr_in6){ .sin6_family = AF_INET6,
						  .sin6_port = from->v4.sin_port };
		memset(shown.v6.sin6_addr.s6_addr + MAPPED_AT - 2, 0xff, 2);
		memcpy(shown.v6.sin6_addr.s6_addr + MAPPED_AT, &from->v4.sin_addr,
		       sizeof(from->v4.sin_addr));
	}
	memcpy(to, &shown, min(*length, ip_length(&shown)));
	*length = ip_length(&shown);
	return 0;
}
