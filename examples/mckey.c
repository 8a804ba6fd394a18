/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* mckey: joins a multicast group, and sends to it or receives from it. */
#include <arpa/inet.h>
#include <stdio.h>
#include <unistd.h>

#include "examples/cm/team.h"

static struct team team = { TEAM_DEFAULTS };
static const char *address, *mgid, *space = "udp";
static bool sender, send_only, no_loopback;

static struct rdma_addrinfo *look_up_group(void)
{
	struct rdma_addrinfo hints = team.hints;

	/* The kernel derives the group's GID from an IP address, and takes a GID as it is. */
	if (mgid)
		set_address_format(&hints, "gid");
	return look_up_remote((struct place){ mgid ? mgid : address, 0 }, hints);
}

static void join(struct link *link, const struct rdma_addrinfo *local,
		 const struct rdma_addrinfo *group)
{
	struct rdma_cm_join_mc_attr_ex attr = {
		.comp_mask = RDMA_CM_JOIN_MC_ATTR_ADDRESS | RDMA_CM_JOIN_MC_ATTR_JOIN_FLAGS,
		.join_flags = send_only ? RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER :
					  RDMA_MC_JOIN_FLAG_FULLMEMBER,
		.addr = group->ai_dst_addr,
	};
	const struct ibv_ah_attr *path = &link->destination.ah_attr;
	char gid[INET6_ADDRSTRLEN];

	link->id = create_id(team.channel, team.hints.ai_port_space, link);
	if (local)
		bind_id(link->id, local);
	/* Unless the local address has chosen the device, the route to the group does. */
	if (!link->id->verbs)
		require(link_resolve_address(link, NULL, group), link);
	link->create_flags = no_loopback ? IBV_QP_CREATE_BLOCK_SELF_MCAST_LB : 0;
	team_create_queues(&team, link);

	if (rdma_join_multicast_ex(link->id, &attr, NULL))
		die_why(errno, "Couldn't join the group");
	require(link_await_event(link, RDMA_CM_EVENT_MULTICAST_JOIN), link);
	printf("mckey: joined dgid: %s mlid 0x%x sl %d\n",
	       inet_ntop(AF_INET6, path->grh.dgid.raw, gid, sizeof(gid)), path->dlid, path->sl);
}

static void transfer(void)
{
	if (sender) {
		/* A join is answered before the switches forward to the group. */
		sleep(1);
		puts("initiating data transfers");
		team_send(&team);
		team_await_sends(&team);
	} else {
		puts("receiving data transfers");
		team_await_receives(&team);
	}
	puts("data transfers complete");
}

static void parse_options(int argc, char **argv)
{
	const char *summary = "Joins a multicast group, and sends to it or receives from it.";
	const struct choice choices[] = {
		{ 'm', "group", "the group's IP address", "ADDRESS", .text = &address },
		{ 'M', "mgid", "or its GID, which needs -b", "GID", .text = &mgid },
		{ 's', "sender", "send instead of receiving", .flag = &sender },
		TEAM_CHOICES(&team),
		{ 'p', "port-space", "udp or ipoib", "NAME", .text = &space },
		{ 'o', "send-only", "join as a member that only sends", .flag = &send_only },
		{ 'l', "no-loopback", "a QP does not get its own messages", .flag = &no_loopback },
		{ 0 },
	};

	parse_command_line(&(struct command_line){ summary, .choices = choices }, argc, argv);
	if (!address == !mgid)
		die("Give either --group or --mgid");
	if (mgid && !team.local_host)
		die("--mgid needs --bind");
	if (send_only && !sender)
		die("--send-only needs --sender");
	team.hints.ai_port_space = datagram_port_space(space);
}

int main(int argc, char **argv)
{
	struct rdma_addrinfo *local, *group;

	parse_options(argc, argv);
	team_create(&team);
	printf("mckey: starting %s\n", sender ? "client" : "server");
	local = look_up_source(team.local_host, team.hints);
	group = look_up_group();

	puts("mckey: joining");
	for_each_link(link, &team)
		join(link, local, group);
	if (team.message_count)
		transfer();
	for_each_link(link, &team)
		if (rdma_leave_multicast(link->id, group->ai_dst_addr))
			die_why(errno, "Couldn't leave the group");

	rdma_freeaddrinfo(group);
	rdma_freeaddrinfo(local);
	return team_finish(&team);
}
