/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* udaddy: finds a server's datagram QPs by its address, and sends messages both ways. */
#include <stdio.h>

#include "examples/cm/team.h"

/* A request does not name the client's QP, so the server learns it from what arrives. */
static void address_reply(struct link *link)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;
	int error = ibv_query_qp(link->qp, &attr, IBV_QP_QKEY, &init);

	if (error)
		die_why(error, "Couldn't query QP");
	link->destination.qkey = attr.qkey;
	link->destination.qp_num = link->last_receive.src_qp;
	link->ah = ibv_create_ah_from_wc(link->id->pd, &link->last_receive, link->buffer,
					 link->id->port_num);
	if (!link->ah)
		die_why(errno, "Couldn't create AH for the reply");
}

static void run_server(struct team *team)
{
	puts("udaddy: starting server");
	team_accept(team);
	if (!team->message_count)
		return;
	puts("receiving data transfers");
	team_await_receives(team);
	puts("sending replies");
	for_each_link(link, team)
		address_reply(link);
	team_send(team);
	team_await_sends(team);
	puts("data transfers complete");
}

static void run_client(struct team *team)
{
	puts("udaddy: starting client");
	puts("udaddy: connecting");
	team_connect(team);
	if (!team->message_count)
		return;
	puts("initiating data transfers");
	team_send(team);
	team_await_sends(team);
	puts("receiving data transfers");
	team_await_receives(team);
	puts("data transfers complete");
}

int main(int argc, char **argv)
{
	const char *summary = "Finds a server's datagram QPs, and sends messages both ways.";
	const char *format = "name", *space = "udp";
	struct team team = { TEAM_DEFAULTS, .port = 7174 };
	const struct choice choices[] = {
		PEER_CHOICES(&team, &format),
		TEAM_CHOICES(&team),
		{ 'P', "port-space", "udp or ipoib", "NAME", .text = &space },
		{ 'p', "space", "the same as -P", "NAME", .text = &space },
		{ 0 },
	};

	parse_command_line(&(struct command_line){ summary, .choices = choices }, argc, argv);
	team.hints.ai_port_space = datagram_port_space(space);
	set_address_format(&team.hints, format);

	team_create(&team);
	if (team.remote_host)
		run_client(&team);
	else
		run_server(&team);
	return team_finish(&team);
}
