/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* cmtime: takes many connections through each step of their life together, and times the steps. */
#include <math.h>
#include <stdio.h>

#include "examples/cm/address.h"
#include "examples/cm/event.h"

#define NO_EVENT (-1)

struct connection {
	struct rdma_cm_id *id;
	double step_began_us;
	unsigned int retries_left;
};

struct step {
	const char *name;
	const char *announcement;
	/* Returns as the calls of librdmacm do. */
	int (*begin)(struct connection *connection);
	/* The event that ends it. */
	int event;
	bool retried;
	double total_us, most_us, least_us;
};

static const struct rdma_addrinfo hints = { .ai_port_space = RDMA_PS_TCP };
static struct place server = { .port = 7471 };
static const char *local_host;
static unsigned int count = 100, retries = 2, timeout_ms = RESOLVE_TIMEOUT_MS;

static struct rdma_event_channel *channel;
static struct rdma_addrinfo *local, *remote;

static int create_qp_on(struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr init = {
		.cap = { .max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1 },
		.qp_type = IBV_QPT_RC,
	};

	return rdma_create_qp(id, NULL, &init);
}

static int destroy_with_qp(struct rdma_cm_id *id)
{
	if (id->qp)
		rdma_destroy_qp(id);
	return rdma_destroy_id(id);
}

static int create(struct connection *c)
{
	return rdma_create_id(channel, &c->id, c, RDMA_PS_TCP);
}

static int bind_address(struct connection *c)
{
	return rdma_bind_addr(c->id, local->ai_src_addr);
}

static int resolve_address(struct connection *c)
{
	return rdma_resolve_addr(c->id, NULL, remote->ai_dst_addr, (int)timeout_ms);
}

static int resolve_route(struct connection *c)
{
	return rdma_resolve_route(c->id, (int)timeout_ms);
}

static int create_qp(struct connection *c)
{
	return create_qp_on(c->id);
}

static int connect_qp(struct connection *c)
{
	return rdma_connect(c->id, NULL);
}

static int disconnect(struct connection *c)
{
	return rdma_disconnect(c->id);
}

static int destroy(struct connection *c)
{
	return destroy_with_qp(c->id);
}

static struct step steps[] = {
	{ "create id", "creating id", create, .event = NO_EVENT },
	{ "bind addr", "binding source address", bind_address, .event = NO_EVENT },
	{ "resolve addr", "resolving address", resolve_address, RDMA_CM_EVENT_ADDR_RESOLVED,
	  .retried = true },
	{ "resolve route", "resolving route", resolve_route, RDMA_CM_EVENT_ROUTE_RESOLVED,
	  .retried = true },
	{ "create qp", "creating qp", create_qp, .event = NO_EVENT },
	{ "connect", "connecting", connect_qp, .event = RDMA_CM_EVENT_ESTABLISHED },
	{ "disconnect", "disconnecting", disconnect, .event = RDMA_CM_EVENT_DISCONNECTED },
	{ "destroy", "destroying id", destroy, .event = NO_EVENT },
};

static bool is_taken(const struct step *step)
{
	return step->begin != bind_address || local;
}

static double now_us(void)
{
	return seconds_now() * 1e6;
}

static void begin_step(const struct step *step, struct connection *c)
{
	if (step->begin(c))
		die_why(errno, "Failed while %s", step->announcement);
}

static void end_step(struct step *step, const struct connection *c)
{
	double took = now_us() - c->step_began_us;

	step->most_us = max(step->most_us, took);
	step->least_us = min(step->least_us, took);
}

/* Waits until one more connection has got through @step. */
static void await_step(struct step *step)
{
	struct rdma_cm_event event;

	while ((int)(event = next_event(channel)).event != step->event) {
		struct connection *c = event.id->context;

		if (event.event == RDMA_CM_EVENT_DISCONNECTED)
			die("The server disconnected too early");
		if (!is_failure(&event))
			continue;
		explain_event(&event);
		if (!step->retried || !c->retries_left--)
			die("Failed while %s", step->announcement);
		begin_step(step, c);
	}
	end_step(step, event.id->context);
}

static void take_step(struct step *step, struct connection *connections)
{
	double began;

	puts(step->announcement);
	step->least_us = INFINITY;
	began = now_us();
	for (struct connection *c = connections; c < connections + count; c++) {
		c->retries_left = retries;
		c->step_began_us = now_us();
		begin_step(step, c);
		if (step->event == NO_EVENT)
			end_step(step, c);
	}
	for (unsigned int i = 0; step->event != NO_EVENT && i < count; i++)
		await_step(step);
	step->total_us = now_us() - began;
}

static void run_client(void)
{
	struct connection *connections = allocate_array(count, sizeof(*connections));

	local = look_up_source(local_host, hints);
	remote = look_up_remote(server, hints);
	for (struct step *step = steps; step < steps + ARRAY_SIZE(steps); step++)
		if (is_taken(step))
			take_step(step, connections);

	printf("%-15s%11s%11s%11s%11s\n", "step", "total ms", "max ms", "min us", "us / conn");
	for (const struct step *step = steps; step < steps + ARRAY_SIZE(steps); step++)
		if (is_taken(step))
			printf("%-13s: %11.2f%11.2f%11.2f%11.2f\n", step->name,
			       step->total_us / 1e3, step->most_us / 1e3, step->least_us,
			       step->total_us / count);
	rdma_freeaddrinfo(remote);
	rdma_freeaddrinfo(local);
	free(connections);
}

static _Noreturn void run_server(void)
{
	struct rdma_cm_id *listener = create_id(channel, RDMA_PS_TCP, NULL);

	listen_at(listener, (struct place){ local_host, server.port }, hints);
	for (;;) {
		struct rdma_cm_event event = next_event(channel);

		if (event.event == RDMA_CM_EVENT_CONNECT_REQUEST) {
			if (!create_qp_on(event.id) && !rdma_accept(event.id, NULL))
				continue;
			warn_why(errno, "Couldn't accept");
			rdma_reject(event.id, NULL, 0);
			destroy_with_qp(event.id);
		} else if (event.event == RDMA_CM_EVENT_DISCONNECTED) {
			rdma_disconnect(event.id);
			destroy_with_qp(event.id);
		} else if (is_failure(&event)) {
			explain_event(&event);
			if (event.id == listener)
				exit(EXIT_FAILURE);
			destroy_with_qp(event.id);
		}
	}
}

int main(int argc, char **argv)
{
	const char *summary = "Times each step in the life of a connection.";
	const struct choice choices[] = {
		{ 's', "server", "be a client of this server", "HOST", .text = &server.host },
		{ 'b', "bind", "the local address", "ADDRESS", .text = &local_host },
		{ 'p', "port", "the server's port", "N", .number = { &server.port, 1, 65535 } },
		{ 'c', "connections", "how many at once", "N", .number = { &count, 1, 1 << 20 } },
		{ 'r', "retries", "of each resolution", "N", .number = { &retries, 0, INT_MAX } },
		{ 't', "timeout", "of each resolution", "MS",
		  .number = { &timeout_ms, 1, INT_MAX } },
		{ 0 },
	};

	parse_command_line(&(struct command_line){ summary, .choices = choices }, argc, argv);
	raise_descriptor_limit();
	channel = create_event_channel();
	if (!server.host)
		run_server();
	run_client();
	rdma_destroy_event_channel(channel);
	return 0;
}
