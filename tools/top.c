/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* verbena top: the rates between one snapshot of each fabric and the next. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "tools/fabric/snapshot.h"
#include "tools/screen.h"
#include "tools/verbena.h"
#include "util/number.h"

#define LEAST_INTERVAL 0.01
#define MOST_INTERVAL 86400.0

struct plan {
	const char *fabric;
	uint64_t interval_ns;
	unsigned long long frames; /* 0 for no end */
};

struct row {
	const struct process *process;
	double rates[COUNTERS];
};

/* @before is NULL for what is new. Counts that went back belong to a new fabric of the name. */
static void find_rates(double rates[COUNTERS], const uint64_t *now, const uint64_t *before,
		       double seconds)
{
	for (enum counter i = 0; i < COUNTERS; i++)
		rates[i] = (double)(now[i] - (before && before[i] <= now[i] ? before[i] : 0)) /
			   seconds;
}

static const uint64_t *earlier_counts(const struct snapshot *before, unsigned int slot,
				      const struct process *process)
{
	if (!before || slot >= before->slots ||
	    before->processes[slot].incarnation != process->incarnation)
		return NULL;
	return before->processes[slot].counts;
}

static double activity(const struct row *row)
{
	double sum = 0;

	for (enum counter i = 0; i < COUNTERS; i++)
		sum += row->rates[i];
	return sum;
}

static int busiest_first(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	if (activity(a) != activity(b))
		return activity(a) < activity(b) ? 1 : -1;
	return a->process->pid - b->process->pid;
}

static void print_rates(FILE *out, const double rates[COUNTERS], const uint64_t counts[COUNTERS])
{
	static const enum counter shown[] = { COUNT_REQUESTS,  COUNT_BYTES,   COUNT_RECEIVES,
					      COUNT_RNR_WAITS, COUNT_RETRIES, COUNT_DROPS,
					      COUNT_ERRORS };

	for (size_t i = 0; i < ARRAY_SIZE(shown); i++)
		fprintf(out, " %6s", in_thousands(rates[shown[i]]).text);
	fprintf(out, " %5s", in_thousands((double)counts[COUNT_ERRORS]).text);
}

static void print_rows(FILE *out, const struct snapshot *now, const struct snapshot *before,
		       double seconds)
{
	struct row *rows = allocate(now->slots, sizeof(*rows));
	size_t count = 0;

	for (unsigned int slot = 0; slot < now->slots; slot++) {
		const struct process *process = &now->processes[slot];

		if (process->life == ABSENT)
			continue;
		rows[count].process = process;
		find_rates(rows[count++].rates, process->counts,
			   earlier_counts(before, slot, process), seconds);
	}
	qsort(rows, count, sizeof(*rows), busiest_first);
	for (size_t i = 0; i < count; i++) {
		const struct process *process = rows[i].process;

		fprintf(out, "%7s", printable_pid(process).text);
		print_rates(out, rows[i].rates, process->counts);
		fprintf(out, " %4u ", process->waiting_qps);
		if (process->life != RUNNING)
			fprintf(out, "(%s) ", life_name(process->life));
		fprintf(out, "%s\n", printable_name(process).text);
	}
	free(rows);
}

static void print_fabric(FILE *out, const struct snapshot *now, const struct snapshot *before,
			 double seconds)
{
	double rates[COUNTERS];

	fprintf(out, "Fabric %s: %zu QPs, over %.2f s\n", now->name, now->qp_count, seconds);
	fputs("    PID  REQ/s BYTE/s RECV/s  RNR/s RTRY/s DROP/s  ERR/s  ERRS WAIT COMMAND\n", out);
	find_rates(rates, now->counts, before ? before->counts : NULL, seconds);
	fprintf(out, "%7s", "total");
	print_rates(out, rates, now->counts);
	fputc('\n', out);
	print_rows(out, now, before, seconds);
}

static const struct snapshot *find_earlier(const struct census *before, const struct snapshot *now)
{
	for (size_t i = 0; i < before->count; i++)
		if (!strcmp(before->fabrics[i].name, now->name) &&
		    before->fabrics[i].inode == now->inode)
			return &before->fabrics[i];
	return NULL;
}

static void show_frame(const struct plan *plan, const struct census *now,
		       const struct census *before, double seconds)
{
	size_t length;
	char *frame;
	FILE *out = open_memstream(&frame, &length);

	if (!out)
		die("out of memory");
	for (size_t i = 0; i < now->refusal_count; i++)
		fprintf(out, "%s\n", now->refusals[i]);
	if (!now->count)
		print_no_fabric(out, plan->fabric);
	for (size_t i = 0; i < now->count; i++)
		print_fabric(out, &now->fabrics[i], find_earlier(before, &now->fabrics[i]),
			     seconds);
	if (fclose(out))
		die("out of memory");
	screen_show(frame);
	free(frame);
}

/* One fabric that is refused does not end the view of the others. */
static bool is_hopeless(const struct census *census)
{
	return census->refusal_count && !census->count;
}

static int watch(const struct plan *plan)
{
	uint64_t then = clock_now();
	struct census now, before;
	int status;

	screen_open();
	census_take(&now, plan->fabric);
	for (unsigned long long frame = 0; !plan->frames || frame < plan->frames; frame++) {
		uint64_t time;

		if (is_hopeless(&now) || !screen_wait(then + plan->interval_ns))
			break;
		before = now;
		time = clock_now();
		census_take(&now, plan->fabric);
		if (!is_hopeless(&now))
			show_frame(plan, &now, &before, (double)(time - then) / SECOND);
		census_free(&before);
		then = time;
	}
	status = census_complain(&now);
	census_free(&now);
	return status;
}

static uint64_t read_interval(const char *text)
{
	char *end;
	double seconds = strtod(text, &end);

	/* strtod() would take blanks, signs, "nan" and hexadecimal too. */
	if (*end || text[strspn(text, "0123456789.")] || seconds < LEAST_INTERVAL ||
	    seconds > MOST_INTERVAL)
		die("--interval is '%s'; use a number of seconds from %g to %g", text,
		    LEAST_INTERVAL, MOST_INTERVAL);
	return (uint64_t)(seconds * SECOND);
}

static int top(int argc, char **argv)
{
	static const struct option options[] = {
		{ "help", no_argument, NULL, 'h' },
		{ "fabric", required_argument, NULL, FIRST_LONG_OPTION },
		{ "interval", required_argument, NULL, 'd' },
		{ "count", required_argument, NULL, 'n' },
		{ 0 },
	};
	struct plan plan = { .interval_ns = SECOND };
	int option;

	while ((option = next_option(&top_subcommand, argc, argv, options)) != -1) {
		if (option == 'd')
			plan.interval_ns = read_interval(optarg);
		else if (option != 'n')
			plan.fabric = optarg;
		else if (!parse_number(optarg, 10, 1, ULLONG_MAX, &plan.frames))
			die("--count is '%s'; use a whole number from 1", optarg);
	}
	if (optind < argc)
		die("top takes no argument such as '%s'; choose a fabric with --fabric",
		    argv[optind]);
	plan.fabric = choose_fabric(plan.fabric);
	return watch(&plan);
}

const struct subcommand top_subcommand = {
	.name = "top",
	.arguments = "[--fabric NAME] [--interval SECONDS] [--count N]",
	.letters = "d:n:",
	.help = "Shows each process's rates, RNR waits and errors on the software device, until the\n"
		"key q. Without a terminal it prints one frame after another.\n"
		"\n"
		"  --fabric NAME           only this one (default: VERBENA_FABRIC, or else all of yours)\n"
		"  -d, --interval SECONDS  between frames, from 0.01 (default: 1)\n"
		"  -n, --count N           end after N frames\n",
	.main = top,
};
