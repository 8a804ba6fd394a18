/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The JSON form of verbena ls. Scripts read it, so a name in it never changes its meaning. */
#include "tools/json.h"

#include <inttypes.h>

#include "tools/text.h"

#define JSON_VERSION 1

static const char *const counter_names[] = {
	[COUNT_REQUESTS] = "requests",	 [COUNT_BYTES] = "bytes",     [COUNT_RECEIVES] = "receives",
	[COUNT_RNR_WAITS] = "rnr_waits", [COUNT_RETRIES] = "retries", [COUNT_ERRORS] = "errors",
	[COUNT_DROPS] = "drops",
};
_Static_assert(ARRAY_SIZE(counter_names) == COUNTERS, "each counter has a name");

static const char *const port_counter_names[] = {
	[PORT_SENT_BYTES] = "sent_bytes",
	[PORT_SENT_PACKETS] = "sent_packets",
	[PORT_RECEIVED_BYTES] = "received_bytes",
	[PORT_RECEIVED_PACKETS] = "received_packets",
};
_Static_assert(ARRAY_SIZE(port_counter_names) == PORT_COUNTERS, "each counter has a name");

/* Starts an element of an array on a line of its own. */
static void begin_element(bool *any, int depth)
{
	printf("%s\n%*s", *any ? "," : "", 2 * depth, "");
	*any = true;
}

/* These print a member that is not the first. An empty text and a zero are null. */
static void print_text(const char *key, const char *text)
{
	printf(", \"%s\": ", key);
	if (text && *text)
		put_json_string(stdout, text);
	else
		fputs("null", stdout);
}

static void print_id(const char *key, uint32_t id)
{
	if (id)
		printf(", \"%s\": %u", key, id);
	else
		print_text(key, NULL);
}

static void print_counters(const char *const *names, const uint64_t *counts, size_t count)
{
	fputs(", \"counters\": {", stdout);
	for (size_t i = 0; i < count; i++)
		printf("%s\"%s\": %" PRIu64, i ? ", " : "", names[i], counts[i]);
	putchar('}');
}

static void print_process(const struct process *process)
{
	printf("{\"state\": \"%s\"", life_name(process->life));
	print_id("pid", process->pid);
	print_text("name", process->name.text);
	printf(", \"direct\": %s, \"qps\": %u, \"keys\": %u, \"pds\": %u, \"srqs\": %u",
	       process->allows_direct ? "true" : "false", process->objects[TABLE_QP],
	       process->objects[TABLE_KEY], process->objects[TABLE_PD],
	       process->objects[TABLE_SRQ]);
	print_counters(counter_names, process->counts, COUNTERS);
	putchar('}');
}

static void print_qp(const struct qp_view *qp)
{
	printf("{\"qpn\": %u", qp->number);
	print_id("pid", qp->owner ? qp->owner->pid : 0);
	printf(", \"device\": \"mlx4_%u\"", device_of_port(qp->port));
	print_text("link", port_is_ethernet(qp->port) ? "roce" : "ib");
	print_text("type", qp->type);
	print_text("state", qp->state);
	print_text("waits_for", qp->waits_for);
	print_id("peer_qpn", qp->peer_number);
	print_id("peer_pid", qp->peer && qp->peer->owner ? qp->peer->owner->pid : 0);
	print_text("peer_state", qp->peer ? qp->peer->state : NULL);
	putchar('}');
}

static void print_cm_ids(const struct snapshot *fabric)
{
	bool any = false;

	for (const struct id_view *id = fabric->ids; id < fabric->ids + fabric->id_count; id++) {
		begin_element(&any, 3);
		printf("{\"port\": %u, \"listening\": %s", id->port,
		       id->listens ? "true" : "false");
		print_id("pid", id->owner->pid);
		print_text("space", id->space);
		print_text("address", id->address);
		putchar('}');
	}
}

static void print_ports(const struct snapshot *fabric)
{
	bool any = false;

	for (unsigned int device = 0; device < MAX_DEVICES; device++) {
		if (!port_was_used(fabric, device))
			continue;
		begin_element(&any, 3);
		printf("{\"device\": \"mlx4_%u\"", device);
		print_counters(port_counter_names, fabric->ports[device], PORT_COUNTERS);
		putchar('}');
	}
}

static void print_fabric(const struct snapshot *fabric)
{
	bool any_process = false, any_qp = false;

	printf("{\"name\": \"%s\", \"in_use\": %s", fabric->name,
	       fabric->in_use ? "true" : "false");
	print_text("path", fabric->path);
	print_counters(counter_names, fabric->counts, COUNTERS);
	fputs(",\n    \"processes\": [", stdout);
	for (unsigned int slot = 0; slot < fabric->slots; slot++) {
		if (fabric->processes[slot].life == ABSENT)
			continue;
		begin_element(&any_process, 3);
		print_process(&fabric->processes[slot]);
	}
	fputs("],\n    \"qps\": [", stdout);
	for (size_t i = 0; i < fabric->qp_count; i++) {
		begin_element(&any_qp, 3);
		print_qp(&fabric->qps[i]);
	}
	fputs("],\n    \"cm_ids\": [", stdout);
	print_cm_ids(fabric);
	fputs("],\n    \"ports\": [", stdout);
	print_ports(fabric);
	fputs("]}", stdout);
}

void print_json(const struct census *census)
{
	bool any = false;

	printf("{\"version\": %d, \"fabrics\": [", JSON_VERSION);
	for (size_t i = 0; i < census->count; i++) {
		begin_element(&any, 1);
		print_fabric(&census->fabrics[i]);
	}
	puts("]}");
}
