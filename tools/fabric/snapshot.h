/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What a fabric held when it was read. Its members went on meanwhile, so the parts need not agree
 * with each other, but every index in here is in range and every name is one of ours.
 */
#ifndef TOOLS_FABRIC_SNAPSHOT_H
#define TOOLS_FABRIC_SNAPSHOT_H

#include <netinet/in.h>

#include "tools/fabric/state.h"
#include "tools/files.h"
#include "tools/text.h"

/* How many records are read at once. */
#define READ_BATCH 128

enum life {
	ABSENT, /* the slot is free */
	RUNNING,
	STOPPED,
	DEAD, /* and not yet cleared away */
};

struct process {
	enum life life;
	uint32_t incarnation;
	pid_t pid;	  /* 0 if it is outside our PID namespace */
	struct line name; /* any bytes; empty if unknown */
	bool allows_direct;
	uint32_t objects[TABLE_KINDS];
	uint32_t waiting_qps;
	uint64_t counts[COUNTERS];
};

struct qp_view {
	uint32_t number;
	uint32_t peer_number;	     /* 0 if it is not connected */
	const struct process *owner; /* NULL for an XRC receive QP, which has none */
	const struct qp_view *peer;  /* NULL if there is no such QP */
	const char *type;
	const char *state;
	const char *waits_for; /* or NULL */
	uint8_t port;	       /* see port_id() */
};

/* An id of the connection manager that is bound to a port. */
struct id_view {
	const struct process *owner;
	const char *space;
	char address[INET6_ADDRSTRLEN];
	uint16_t port;
	bool listens;
};

struct snapshot {
	char name[FABRIC_NAME_MAX + 1];
	char path[FABRIC_PATH_SIZE];
	ino_t inode; /* tells it from an earlier fabric of that name */
	bool in_use;
	struct process *processes; /* by slot */
	unsigned int slots;
	struct qp_view *qps; /* by number */
	size_t qp_count;
	struct id_view *ids; /* the listeners first, then by port */
	size_t id_count;
	/* These include the processes that have gone. */
	uint64_t counts[COUNTERS];
	uint64_t ports[MAX_DEVICES][PORT_COUNTERS];
};

/* One user's fabrics, and why some of them could not be read. */
struct census {
	struct snapshot *fabrics;
	size_t count;
	char **refusals;
	size_t refusal_count;
};

/* Fails as state_open() does. */
int snapshot_take(struct snapshot *snapshot, const char *directory, const char *name);
void snapshot_free(struct snapshot *snapshot);

/* Parts of snapshot_take(), once the processes are known. @owners is that of the table read. */
typedef void record_visitor(struct snapshot *snapshot, const struct table_record *record,
			    struct process *owner);
int snapshot_visit_records(struct snapshot *snapshot, const struct state *state,
			   enum table_kind kind, const uint16_t *owners, record_visitor *visit);
int snapshot_read_ids(struct snapshot *snapshot, const struct state *state, const uint16_t *owners);
int snapshot_read_qps(struct snapshot *snapshot, const struct state *state, const uint16_t *owners);

/* The value of --fabric or else of VERBENA_FABRIC, or NULL for all. Dies if it is no name. */
const char *choose_fabric(const char *option);
void census_take(struct census *census, const char *chosen);
/* Prints the refusals on stderr, and gives the exit status. */
int census_complain(const struct census *census);
void census_free(struct census *census);
void print_no_fabric(FILE *out, const char *chosen);

static inline bool port_was_used(const struct snapshot *snapshot, unsigned int device)
{
	return snapshot->ports[device][PORT_SENT_PACKETS] ||
	       snapshot->ports[device][PORT_RECEIVED_PACKETS];
}

const char *life_name(enum life life);
/* "-" for a process that we cannot name. */
struct line printable_name(const struct process *process);
struct figure printable_pid(const struct process *process);

#endif
