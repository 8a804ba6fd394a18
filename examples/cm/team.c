/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Sets up several links at once, and moves their messages. */
#include <endian.h>
#include <stdio.h>
#include <strings.h>

#include "examples/cm/team.h"
#include "util/number.h"

enum rdma_port_space datagram_port_space(const char *text)
{
	unsigned long long number = 0;

	parse_number(text, 0, 0, UINT16_MAX, &number);
	if (number == RDMA_PS_UDP || !strcasecmp(text, "udp"))
		return RDMA_PS_UDP;
	if (number == RDMA_PS_IPOIB || !strcasecmp(text, "ipoib"))
		return RDMA_PS_IPOIB;
	die("--port-space is '%s'; use udp (%#x) or ipoib (%#x)", text, RDMA_PS_UDP, RDMA_PS_IPOIB);
}

void team_create(struct team *team)
{
	setlinebuf(stdout);
	raise_descriptor_limit();
	team->links = allocate_array(team->link_count, sizeof(*team->links));
	team->channel = create_event_channel();
}

int team_finish(struct team *team)
{
	for_each_link(link, team)
		link_destroy(link);
	if (team->listener)
		rdma_destroy_id(team->listener);
	rdma_destroy_event_channel(team->channel);
	free(team->links);
	puts("test complete\nreturn status 0");
	return EXIT_SUCCESS;
}

static bool is_datagram(const struct link *link)
{
	return link->id->qp_type == IBV_QPT_UD;
}

/* A datagram arrives behind room for a global route header, whether or not it had one. */
static size_t receive_size(const struct team *team, const struct link *link)
{
	return team->message_size + (is_datagram(link) ? sizeof(struct ibv_grh) : 0);
}

static void check_mtu(const struct team *team, const struct rdma_cm_id *id)
{
	struct ibv_port_attr port;
	int error = ibv_query_port(id->verbs, id->port_num, &port);

	if (error)
		die_why(error, "Couldn't get port info");
	if (team->message_size > mtu_bytes(port.active_mtu))
		die("--size is %u; a datagram must fit the port's MTU of %u", team->message_size,
		    mtu_bytes(port.active_mtu));
}

/* Nobody reads the messages, so all receives share the buffer's start, and all sends the rest. */
void team_create_queues(const struct team *team, struct link *link)
{
	size_t size = receive_size(team, link);

	if (is_datagram(link))
		check_mtu(team, link->id);
	link_create_queues(link, max(team->message_count, 1), max(2 * size, 1), 0);
	for (unsigned int i = 0; i < team->message_count; i++)
		link_post_receive(link, link->buffer, size);
}

static void set_option(struct rdma_cm_id *id, int option, const char *name, unsigned int value)
{
	uint8_t byte = (uint8_t)value;

	if (value != UNSET && rdma_set_option(id, RDMA_OPTION_ID, option, &byte, sizeof(byte)))
		die_why(errno, "Couldn't set the %s", name);
}

static void connect_link(struct team *team, struct link *link, const struct rdma_addrinfo *local,
			 const struct rdma_addrinfo *remote)
{
	link->id = create_id(team->channel, team->hints.ai_port_space, link);
	require(link_resolve_address(link, local, remote), link);
	/* The type of service selects the route. */
	set_option(link->id, RDMA_OPTION_ID_TOS, "type of service", team->tos);
	set_option(link->id, RDMA_OPTION_ID_ACK_TIMEOUT, "ACK timeout", team->ack_timeout);
	require(link_resolve_route(link), link);
	team_create_queues(team, link);
	link_connect(link, remote);
	require(link_await_established(link), link);
}

void team_connect(struct team *team)
{
	struct rdma_addrinfo *local = look_up_source(team->local_host, team->hints), *remote;

	remote = look_up_remote((struct place){ team->remote_host, team->port }, team->hints);
	for_each_link(link, team)
		connect_link(team, link, local, remote);
	rdma_freeaddrinfo(remote);
	rdma_freeaddrinfo(local);
}

void team_accept(struct team *team)
{
	team->listener = create_id(team->channel, team->hints.ai_port_space, NULL);
	set_option(team->listener, RDMA_OPTION_ID_TOS, "type of service", team->tos);
	listen_at(team->listener, (struct place){ team->local_host, team->port }, team->hints);
	for_each_link(link, team) {
		link_adopt(link, next_request(team->listener));
		set_option(link->id, RDMA_OPTION_ID_ACK_TIMEOUT, "ACK timeout", team->ack_timeout);
		team_create_queues(team, link);
		link_accept(link);
		require(!link->failed, link);
	}
	/* Answering a datagram client is the end of it: there is no connection to establish. */
	for_each_link(link, team)
		require(is_datagram(link) || link_await_established(link), link);
}

static struct ibv_send_wr datagram_request(struct link *link)
{
	if (!link->ah)
		link->ah = ibv_create_ah(link->id->pd, &link->destination.ah_attr);
	if (!link->ah)
		die_why(errno, "Couldn't create AH");
	/* rdma-core's udaddy replies to the QP that the immediate names. */
	return (struct ibv_send_wr){
		.opcode = IBV_WR_SEND_WITH_IMM,
		.imm_data = htobe32(link->qp->qp_num),
		.wr.ud = { link->ah, link->destination.qp_num, link->destination.qkey },
	};
}

void team_send(struct team *team)
{
	for_each_link(link, team) {
		char *message = (char *)link->buffer + receive_size(team, link);
		struct ibv_send_wr wr = { .opcode = IBV_WR_SEND };

		if (is_datagram(link))
			wr = datagram_request(link);
		for (unsigned int i = 0; i < team->message_count; i++)
			link_post_send(link, wr, message, team->message_size);
	}
}

void team_await_sends(struct team *team)
{
	for_each_link(link, team)
		require(link_await_sends(link), link);
}

void team_await_receives(struct team *team)
{
	for_each_link(link, team) {
		size_t missing;

		require(link_await_receives(link, 0), link);
		missing = receive_size(team, link) - link->last_receive.byte_len;
		if (missing)
			die("The peer's messages have %zu bytes, not %u",
			    team->message_size - missing, team->message_size);
	}
}
