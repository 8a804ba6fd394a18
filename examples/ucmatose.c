/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* ucmatose: makes several connections, sends messages both ways on each, and disconnects. */
#include <stdio.h>
#include <strings.h>

#include "examples/cm/team.h"

static void migrate(struct team *team)
{
	struct rdma_event_channel *channel = create_event_channel();

	puts("migrating to new event channel");
	if (team->listener && rdma_migrate_id(team->listener, channel))
		die_why(errno, "Couldn't migrate the listener");
	for_each_link(link, team)
		if (rdma_migrate_id(link->id, channel))
			die_why(errno, "Couldn't migrate a connection");
	rdma_destroy_event_channel(team->channel);
	team->channel = channel;
}

static void await_disconnects(struct team *team)
{
	for_each_link(link, team) {
		require(link_await_event(link, RDMA_CM_EVENT_DISCONNECTED), link);
		/* The side that did not begin has to answer. */
		rdma_disconnect(link->id);
	}
}

static void run_server(struct team *team, bool migrates)
{
	puts("cmatose: starting server");
	team_accept(team);
	if (team->message_count) {
		puts("initiating data transfers");
		team_send(team);
		puts("completing sends");
		team_await_sends(team);
		puts("receiving data transfers");
		team_await_receives(team);
		puts("data transfers complete");
	}
	if (migrates)
		migrate(team);
	puts("cmatose: disconnecting");
	for_each_link(link, team)
		rdma_disconnect(link->id);
	await_disconnects(team);
	puts("disconnected");
}

static void run_client(struct team *team, bool migrates)
{
	puts("cmatose: starting client");
	puts("cmatose: connecting");
	team_connect(team);
	if (team->message_count) {
		puts("receiving data transfers");
		team_await_receives(team);
		puts("sending replies");
		team_send(team);
		/* The server leaves once it has the replies, which may overtake the last ACK. */
		for_each_link(link, team)
			require(link_await_sends(link) || !link->failed, link);
		puts("data transfers complete");
	}
	if (migrates)
		migrate(team);
	await_disconnects(team);
}

static enum rdma_port_space connected_port_space(const char *text)
{
	if (!strcasecmp(text, "tcp"))
		return RDMA_PS_TCP;
	if (!strcasecmp(text, "ib"))
		return RDMA_PS_IB;
	die("--port-space is '%s'; use tcp or ib", text);
}

int main(int argc, char **argv)
{
	const char *summary = "Connects several QPs, and sends messages both ways on each.";
	const char *format = "name", *space = "tcp";
	struct team team = { TEAM_DEFAULTS, .port = 7471 };
	bool migrates = false;
	const struct choice choices[] = {
		PEER_CHOICES(&team, &format),
		TEAM_CHOICES(&team),
		{ 'p', "port", "the server's port", "N", .number = { &team.port, 1, 65535 } },
		{ 'P', "port-space", "tcp or ib", "NAME", .text = &space },
		{ 'a', "ack-timeout", "4.096 us times 2 to this power", "N",
		  .number = { &team.ack_timeout, 0, 31 } },
		{ 'm', "migrate", "move to a new event channel before the end", .flag = &migrates },
		{ 0 },
	};

	parse_command_line(&(struct command_line){ summary, .choices = choices }, argc, argv);
	team.hints.ai_port_space = connected_port_space(space);
	set_address_format(&team.hints, format);

	team_create(&team);
	if (team.remote_host)
		run_client(&team, migrates);
	else
		run_server(&team, migrates);
	return team_finish(&team);
}
