/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* verbena ls: tables of each fabric's processes, QPs, listeners and ports. */
#include <inttypes.h>

#include "tools/fabric/snapshot.h"
#include "tools/json.h"
#include "tools/verbena.h"

static void print_counts(const uint64_t counts[COUNTERS])
{
	printf(" %10" PRIu64 " %10s %10" PRIu64 " %6" PRIu64 " %7" PRIu64 " %6" PRIu64 " %6" PRIu64,
	       counts[COUNT_REQUESTS], in_bytes(counts[COUNT_BYTES]).text, counts[COUNT_RECEIVES],
	       counts[COUNT_RNR_WAITS], counts[COUNT_RETRIES], counts[COUNT_ERRORS],
	       counts[COUNT_DROPS]);
}

static void print_processes(const struct snapshot *fabric)
{
	printf("%8s %-7s %5s %5s %10s %10s %10s %6s %7s %6s %6s  %s\n", "PID", "STATE", "QPS",
	       "KEYS", "REQUESTS", "DATA", "RECEIVES", "RNR", "RETRIES", "ERRORS", "DROPS",
	       "COMMAND");
	for (unsigned int slot = 0; slot < fabric->slots; slot++) {
		const struct process *process = &fabric->processes[slot];

		if (process->life == ABSENT)
			continue;
		printf("%8s %-7s %5u %5u", printable_pid(process).text, life_name(process->life),
		       process->objects[TABLE_QP], process->objects[TABLE_KEY]);
		print_counts(process->counts);
		printf("  %s\n", printable_name(process).text);
	}
	printf("%8s %19s", "total", "");
	print_counts(fabric->counts);
	putchar('\n');
}

static void print_peer(const struct qp_view *qp)
{
	if (!qp->peer_number)
		puts("-");
	else if (!qp->peer)
		printf("%#x, which does not exist\n", qp->peer_number);
	else if (!qp->peer->owner)
		printf("%#x, %s\n", qp->peer_number, qp->peer->state);
	else if (qp->peer->owner->life == RUNNING)
		printf("%#x of %s, %s\n", qp->peer_number, printable_pid(qp->peer->owner).text,
		       qp->peer->state);
	else
		printf("%#x of %s, which is %s\n", qp->peer_number,
		       printable_pid(qp->peer->owner).text, life_name(qp->peer->owner->life));
}

static void print_qps(const struct snapshot *fabric)
{
	if (fabric->qp_count)
		printf("\n%8s %8s %-6s %-4s %-8s %-5s %-9s %s\n", "QPN", "PID", "DEVICE", "LINK",
		       "TYPE", "STATE", "WAITS-FOR", "PEER");
	for (size_t i = 0; i < fabric->qp_count; i++) {
		const struct qp_view *qp = &fabric->qps[i];

		printf("%#8x %8s mlx4_%u %-4s %-8s %-5s %-9s ", qp->number,
		       printable_pid(qp->owner).text, device_of_port(qp->port),
		       port_is_ethernet(qp->port) ? "roce" : "ib", qp->type, qp->state,
		       qp->waits_for ? qp->waits_for : "-");
		print_peer(qp);
	}
}

static void print_listeners(const struct snapshot *fabric)
{
	for (size_t i = 0; i < fabric->id_count && fabric->ids[i].listens; i++) {
		const struct id_view *id = &fabric->ids[i];

		if (!i)
			printf("\n%8s %8s %-7s %s\n", "LISTENS", "PID", "SPACE", "ADDRESS");
		printf("%8u %8s %-7s %s\n", id->port, printable_pid(id->owner).text, id->space,
		       id->address);
	}
}

static void print_ports(const struct snapshot *fabric)
{
	bool any = false;

	for (unsigned int device = 0; device < MAX_DEVICES; device++) {
		const uint64_t *counts = fabric->ports[device];

		if (!port_was_used(fabric, device))
			continue;
		if (!any)
			printf("\n%8s %10s %12s %10s %12s\n", "DEVICE", "SENT", "PACKETS",
			       "RECEIVED", "PACKETS");
		any = true;
		printf("  mlx4_%u %10s %12" PRIu64 " %10s %12" PRIu64 "\n", device,
		       in_bytes(counts[PORT_SENT_BYTES]).text, counts[PORT_SENT_PACKETS],
		       in_bytes(counts[PORT_RECEIVED_BYTES]).text, counts[PORT_RECEIVED_PACKETS]);
	}
}

static void print_tables(const struct census *census, const char *chosen)
{
	if (!census->count && !census->refusal_count)
		print_no_fabric(stdout, chosen);
	for (size_t i = 0; i < census->count; i++) {
		const struct snapshot *fabric = &census->fabrics[i];

		printf("%sFabric %s%s\n", i ? "\n" : "", fabric->name,
		       fabric->in_use ? "" : ", which no process uses now");
		print_processes(fabric);
		print_qps(fabric);
		print_listeners(fabric);
		print_ports(fabric);
	}
}

static int list(int argc, char **argv)
{
	enum {
		FABRIC = FIRST_LONG_OPTION,
		JSON
	};
	static const struct option options[] = {
		{ "help", no_argument, NULL, 'h' },
		{ "fabric", required_argument, NULL, FABRIC },
		{ "json", no_argument, NULL, JSON },
		{ 0 },
	};
	const char *chosen = NULL;
	struct census census;
	bool json = false;
	int option, status;

	while ((option = next_option(&ls_subcommand, argc, argv, options)) != -1) {
		if (option == JSON)
			json = true;
		else
			chosen = optarg;
	}
	if (optind < argc)
		die("ls takes no argument such as '%s'; choose a fabric with --fabric",
		    argv[optind]);
	chosen = choose_fabric(chosen);
	census_take(&census, chosen);
	if (json)
		print_json(&census);
	else
		print_tables(&census, chosen);
	finish_output();
	status = census_complain(&census);
	census_free(&census);
	return status;
}

const struct subcommand ls_subcommand = {
	.name = "ls",
	.arguments = "[--fabric NAME] [--json]",
	.help = "Lists the processes, QPs, listeners and counters of the software device's fabrics.\n"
		"\n"
		"  --fabric NAME  only this one (default: VERBENA_FABRIC, or else all of yours)\n"
		"  --json         as JSON\n",
	.main = list,
};
