/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Reads a fabric's processes, their counters, and what they own. */
#include "tools/fabric/snapshot.h"

#include <stdlib.h>
#include <string.h>

#include "softhca/fabric/table.h"
#include "tools/text.h"
#include "tools/verbena.h"
#include "util/reason.h"

const char *life_name(enum life life)
{
	static const char *const names[] = {
		[ABSENT] = "absent",
		[RUNNING] = "running",
		[STOPPED] = "stopped",
		[DEAD] = "dead",
	};

	return names[life];
}

struct line printable_name(const struct process *process)
{
	struct line name = *process->name.text ? process->name : (struct line){ "-" };

	make_printable(name.text);
	return name;
}

struct figure printable_pid(const struct process *process)
{
	struct figure pid = { "-" };

	if (process && process->pid)
		snprintf(pid.text, sizeof(pid.text), "%d", process->pid);
	return pid;
}

static int check_count(const struct state *state, const char *what, uint32_t count, uint32_t limit)
{
	if (count > limit)
		return refuse(EPROTO, "%s is damaged: it has room for %u %s, but counts %u",
			      state->path, limit, what, count);
	return 0;
}

static int check_counts(const struct state *state)
{
	const struct fabric_header *header = &state->header;
	int err = check_count(state, "processes", header->members_ready, FABRIC_MEMBERS);

	for (enum table_kind kind = 0; kind < TABLE_KINDS && !err; kind++)
		err = check_count(state, table_shapes[kind].name, header->entries_ready[kind],
				  table_shapes[kind].size);
	return err ? err : check_count(state, "commons", header->commons_ready, FABRIC_COMMONS);
}

static bool is_stopped(pid_t pid)
{
	struct line status = read_line("/proc/%d/stat", pid);
	/* The state follows the name, which can hold anything. */
	const char *end = strrchr(status.text, ')');

	return end && end[1] && (end[2] == 'T' || end[2] == 't');
}

/* The slot's lock says who lives, and gives its PID as our namespace knows it. */
static void identify(struct process *process, const struct state *state, unsigned int slot,
		     const struct member *member)
{
	if (!state_slot_holder(state, slot, &process->pid)) {
		process->life = DEAD;
		process->pid = max(member->pid, 0);
		return;
	}
	process->life = is_stopped(process->pid) ? STOPPED : RUNNING;
	process->name = read_line("/proc/%d/comm", process->pid);
}

static int read_member(struct snapshot *snapshot, const struct state *state, unsigned int slot)
{
	struct process *process = &snapshot->processes[slot];
	struct member member;
	int err = state_read(state, &member, sizeof(member),
			     offsetof(struct fabric_shared, members) + slot * sizeof(member));

	if (err)
		return err;
	for (enum counter i = 0; i < COUNTERS; i++) {
		uint64_t count = member.counters.counts[i];

		snapshot->counts[i] += count;
		process->counts[i] = count - min(count, member.counts_at_join[i]);
	}
	for (unsigned int device = 0; device < MAX_DEVICES; device++)
		for (enum port_counter i = 0; i < PORT_COUNTERS; i++)
			snapshot->ports[device][i] += member.counters.ports[device][i];
	process->incarnation = member.incarnation;
	process->allows_direct = member.allows_direct;
	if (process->incarnation & 1)
		identify(process, state, slot, &member);
	return 0;
}

/* Counts each process's entries, and clears those of a process that joined after we looked. */
static int count_owners(struct snapshot *snapshot, enum table_kind kind, uint16_t *owners,
			uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		if (owners[i] > FABRIC_MEMBERS)
			return refuse(EPROTO,
				      "%s is damaged: one of its %s belongs to slot %u of %u",
				      snapshot->path, table_shapes[kind].name, owners[i] - 1,
				      FABRIC_MEMBERS);
		if (owners[i] && owners[i] <= snapshot->slots &&
		    snapshot->processes[owners[i] - 1].life != ABSENT)
			snapshot->processes[owners[i] - 1].objects[kind]++;
		else
			owners[i] = 0;
	}
	return 0;
}

int snapshot_visit_records(struct snapshot *snapshot, const struct state *state,
			   enum table_kind kind, const uint16_t *owners, record_visitor *visit)
{
	size_t start = offsetof(struct fabric_shared, records) +
		       table_shapes[kind].first * sizeof(struct table_record);
	uint32_t ready = state->header.entries_ready[kind];
	struct table_record batch[READ_BATCH];

	for (uint32_t first = 0; first < ready; first += READ_BATCH) {
		uint32_t count = min(ready - first, READ_BATCH);
		int err = state_read(state, batch, count * sizeof(*batch),
				     start + first * sizeof(*batch));

		if (err)
			return err;
		for (uint32_t i = 0; i < count; i++)
			if (owners[first + i])
				visit(snapshot, &batch[i],
				      &snapshot->processes[owners[first + i] - 1]);
	}
	return 0;
}

static int read_table(struct snapshot *snapshot, const struct state *state, enum table_kind kind)
{
	uint32_t count = state->header.entries_ready[kind];
	uint16_t *owners = allocate(count, sizeof(*owners));
	int err = state_read(state, owners, count * sizeof(*owners),
			     offsetof(struct fabric_shared, owners) +
				     table_shapes[kind].first * sizeof(*owners));

	if (!err)
		err = count_owners(snapshot, kind, owners, count);
	if (!err && kind == TABLE_QP)
		err = snapshot_read_qps(snapshot, state, owners);
	if (!err && kind == TABLE_BINDING)
		err = snapshot_read_ids(snapshot, state, owners);
	free(owners);
	return err;
}

static int read_state(struct snapshot *snapshot, const struct state *state)
{
	int err = check_counts(state);

	if (err)
		return err;
	snapshot->slots = state->header.members_ready;
	snapshot->processes = allocate(snapshot->slots, sizeof(*snapshot->processes));
	for (unsigned int slot = 0; slot < snapshot->slots && !err; slot++)
		err = read_member(snapshot, state, slot);
	for (enum table_kind kind = 0; kind < TABLE_KINDS && !err; kind++)
		err = read_table(snapshot, state, kind);
	return err;
}

int snapshot_take(struct snapshot *snapshot, const char *directory, const char *name)
{
	struct state state;
	int err = state_open(&state, directory, name);

	if (err)
		return err;
	*snapshot = (struct snapshot){ .inode = state.inode, .in_use = state.in_use };
	snprintf(snapshot->name, sizeof(snapshot->name), "%s", name);
	memcpy(snapshot->path, state.path, strlen(state.path) + 1);
	err = read_state(snapshot, &state);
	state_close(&state);
	if (err)
		snapshot_free(snapshot);
	return err;
}

void snapshot_free(struct snapshot *snapshot)
{
	free(snapshot->processes);
	free(snapshot->qps);
	free(snapshot->ids);
}
