/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* IP addresses as rsockets keep them: an IPv4 one is never in its mapped IPv6 form. */
#ifndef LIBRDMACM_RSOCKET_SOCKADDR_H
#define LIBRDMACM_RSOCKET_SOCKADDR_H

#include <netinet/in.h>
#include <stdbool.h>

/* Unused bytes are zero, so that memcmp() orders them. The port is at one place in both. */
union ip_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

static inline bool ip_is_v6(const union ip_address *address)
{
	return address->any.sa_family == AF_INET6;
}

static inline socklen_t ip_length(const union ip_address *address)
{
	return ip_is_v6(address) ? sizeof(address->v6) : sizeof(address->v4);
}

bool ip_is_wildcard(const union ip_address *address);

/* Orders two of them. The scope is left out, since it does not travel with a datagram. */
int ip_compare(const void *one, const void *other);

/* @from is a whole IPv4 or IPv6 address. */
void ip_copy(union ip_address *to, const struct sockaddr *from);

/* To and from the caller of a socket of @family. */
int ip_import(union ip_address *to, int family, const struct sockaddr *from, socklen_t length);
int ip_export(const union ip_address *from, int family, struct sockaddr *to, socklen_t *length);

#endif
