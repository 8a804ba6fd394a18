/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The fault layer's state for a context, and what its files share. */
#ifndef LAYERS_FAULT_FAULT_H
#define LAYERS_FAULT_FAULT_H

#include "layers/fault/rules.h"
#include "libibverbs/layer/plugin.h"
#include "util/list.h"

struct fault_context {
	struct verbena_layer layer;
	struct ibv_context *verbs;
	rule_set rules;	      /* that apply to its device */
	struct layer_map qps; /* by number + 1 */
	struct layer_map cqs; /* the extended ones, by address */

	/* For state.c, under the lock. */
	const struct verbena_backend *backend;
	struct list_node entry;
	struct list_node qp_list;
	unsigned int generation;
	unsigned int ports;
	bool reported_down[FAULT_MAX_PORT + 1];
	bool reported_dead;
	int removal_fd; /* becomes readable when the device is removed; -1 if it never will be */
};

static inline struct fault_context *fault_context_of(struct ibv_context *context)
{
	return container_of(verbena_layer_of(context, VERBENA_LAYER_FAULT), struct fault_context,
			    layer);
}

/* plugin.c */

/* Counts a call and carries out the rules that act on it. 0, or the failure to give instead. */
int fault_call_happens(rule_set applying, enum fault_call call);

/* state.c */

/*
 * One lock for all that changes. The layers below are called with it only to fail a QP or to end a
 * connection, which take no lock that a provider holds while it calls back.
 */
int fault_lock(void);
void fault_unlock(int cancel_state);

/* Changes in a forked child, which must leave its parent's objects alone. */
extern unsigned int fault_generation;

int state_start(void);
int state_attach(struct fault_context *context);
void state_detach(struct fault_context *context);
void state_change(rule_set acting);

/* Locked. Each gives the rules among @applying that hold the device or the port in that state. */
rule_set state_killers(rule_set applying);
rule_set state_downers(rule_set applying, unsigned int port);
/* Locked. When a timer will next bring the port up, or UINT64_MAX. */
uint64_t state_next_up(rule_set applying, unsigned int port);
/* Locked. Carries out what is due now, as the timer would. */
void state_run_timers(void);

/* If the device is dead, records why and gives -@error, and else 0. */
int state_refuse_dead(rule_set applying, int error);
bool state_is_removed(rule_set applying);

/* cm.c */

const struct verbena_backend *cm_wrap_backend(const struct verbena_backend *below);
void cm_after(struct verbena_call *call);
void cm_report_removals(void); /* locked */

/* Each fills in its wrappers. */
void qp_choose_ops(struct verbs_context_ops *ops);
void post_choose_ops(struct verbs_context_ops *ops);
void cq_choose_ops(struct verbs_context_ops *ops);

/* qp.c */
void qp_fail_all(struct fault_context *context); /* locked */
void qp_forget_all(struct fault_context *context);

#endif
