/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What ucmatose, udaddy and mckey share: several links on one event channel, each of which carries
 * the same number of equal messages. A step that fails explains itself and exits.
 */
#ifndef EXAMPLES_CM_TEAM_H
#define EXAMPLES_CM_TEAM_H

#include "examples/cm/link.h"

struct team {
	/* NULL in a server. */
	const char *remote_host;
	const char *local_host;
	unsigned int port;
	struct rdma_addrinfo hints;
	unsigned int link_count;
	unsigned int message_count;
	unsigned int message_size;
	unsigned int tos;
	unsigned int ack_timeout;

	struct rdma_event_channel *channel;
	struct rdma_cm_id *listener;
	struct link *links;
};

#define TEAM_DEFAULTS                                                            \
	.link_count = 1, .message_count = 10, .message_size = 100, .tos = UNSET, \
	.ack_timeout = UNSET

/* clang-format off */
#define TEAM_CHOICES(team) \
	{ 'b', "bind", "the local address", "ADDRESS", .text = &(team)->local_host }, \
	{ 'c', "connections", "how many QPs", "N", .number = { &(team)->link_count, 1, 1 << 20 } }, \
	{ 'C', "count", "messages per QP", "N", .number = { &(team)->message_count, 0, 1 << 24 } }, \
	{ 'S', "size", "message size", "BYTES", .number = { &(team)->message_size, 0, 1 << 30 } }

#define PEER_CHOICES(team, format) \
	{ 's', "server", "be a client of this server", "HOST", .text = &(team)->remote_host }, \
	{ 'f', "format", "of addresses: name, ip, ipv6 or gid", "NAME", .text = (format) }, \
	{ 't', "tos", "type of service", "N", .number = { &(team)->tos, 0, 255 } }
/* clang-format on */

#define for_each_link(link, team) \
	for (struct link *link = (team)->links; link < (team)->links + (team)->link_count; link++)

/* @text is udp, ipoib, or the number of either. */
enum rdma_port_space datagram_port_space(const char *text);

void team_create(struct team *team);
/* Destroys it, and reports success. */
int team_finish(struct team *team);

/* With every receive posted. */
void team_create_queues(const struct team *team, struct link *link);

/* Either gives every link its id, its queues and its peer. */
void team_connect(struct team *team);
void team_accept(struct team *team);

/* Posts the messages of every link. */
void team_send(struct team *team);
void team_await_sends(struct team *team);
void team_await_receives(struct team *team);

#endif
