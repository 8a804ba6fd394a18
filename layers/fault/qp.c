/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Follows QPs from creation to destruction. */
#include "layers/fault/qp.h"

#include <stdlib.h>

#include "libibverbs/boundary.h"

/* A QP that only receives may be shared among processes, and is nobody's to fail. */
static bool needs_following(const struct fault_context *context, enum ibv_qp_type type)
{
	rule_set relevant = rules.of_traffic | rules.of_state | rules.of_call[FAULT_CALL_post_send];

	return type != IBV_QPT_XRC_RECV && (context->rules & relevant);
}

static void free_qp(struct fault_qp *qp)
{
	fate_forget_writes(qp);
	pthread_mutex_destroy(&qp->posting);
	free(qp->draws.list);
	free(qp);
}

static int enrol(struct fault_qp *qp, uint32_t qp_num)
{
	int cancel_state = fault_lock();
	int err = layer_map_put(&qp->context->qps, (uintptr_t)qp_num + 1, qp);

	if (!err)
		list_append(&qp->context->qp_list, &qp->entry);
	fault_unlock(cancel_state);
	return err;
}

static struct ibv_qp *follow(struct fault_context *context, struct ibv_qp *verbs,
			     const struct ibv_qp_init_attr *attr)
{
	struct fault_qp *qp;
	int err;

	if (!verbs || !needs_following(context, attr->qp_type))
		return verbs;
	qp = calloc(1, sizeof(*qp));
	if (qp) {
		qp->context = context;
		qp->verbs = verbs;
		qp->type = attr->qp_type;
		qp->send_cq = attr->send_cq;
		qp->signals_all = attr->sq_sig_all;
		pthread_mutex_init(&qp->posting, NULL);
		list_init(&qp->dropped_sends);
	}
	err = qp ? enrol(qp, verbs->qp_num) : refuse(ENOMEM, "no memory to follow a QP");
	if (err) {
		context->layer.below.destroy_qp(verbs);
		free(qp);
		return as_null(err);
	}
	qp_ex_wrap(qp);
	return verbs;
}

/* A QP that is meant only for inline data must be able to take BAD_SGE. */
static void make_room_for_stand_in(struct ibv_qp_cap *cap)
{
	if (cap->max_send_wr && (rules.of_action[FAULT_ERROR] | rules.of_action[FAULT_PORT_DOWN]))
		cap->max_send_sge = max(cap->max_send_sge, 1);
}

static struct ibv_qp *create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	make_room_for_stand_in(&attr->cap);
	return follow(fault_context_of(pd->context), layer_every_op.create_qp(pd, attr), attr);
}

/* An extended QP needs the operations that stand in for its failed and dropped requests. */
static struct ibv_qp *create_qp_ex(struct ibv_context *verbs, struct ibv_qp_init_attr_ex *attr)
{
	struct fault_context *context = fault_context_of(verbs);
	uint64_t added = IBV_QP_EX_WITH_SEND;
	struct ibv_qp *qp;

	make_room_for_stand_in(&attr->cap);
	if (attr->qp_type == IBV_QPT_UC)
		added |= IBV_QP_EX_WITH_RDMA_WRITE;
	if ((attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) &&
	    needs_following(context, attr->qp_type)) {
		added &= ~attr->send_ops_flags;
		attr->send_ops_flags |= added;
		qp = layer_every_op.create_qp_ex(verbs, attr);
		attr->send_ops_flags &= ~added;
	} else {
		qp = layer_every_op.create_qp_ex(verbs, attr);
	}
	return follow(context, qp,
		      &(struct ibv_qp_init_attr){ .send_cq = attr->send_cq,
						  .qp_type = attr->qp_type,
						  .sq_sig_all = attr->sq_sig_all });
}

static void note_state(struct fault_qp *qp, enum ibv_qp_state state)
{
	if (state == IBV_QPS_ERR)
		qp->broken = true;
	if (state == IBV_QPS_RESET)
		qp->failing = false;
	if (state == IBV_QPS_RESET || (state == IBV_QPS_RTS && (qp->broken || qp->failing))) {
		qp->broken = false;
		qp->flushing = false;
		qp->injected = false;
		fate_forget_writes(qp);
	}
}

static int modify_qp(struct ibv_qp *verbs, struct ibv_qp_attr *attr, int mask)
{
	struct fault_qp *qp = fault_qp_of(verbs->context, verbs->qp_num);
	int result = layer_every_op.modify_qp(verbs, attr, mask);
	int cancel_state;

	if (result || !qp)
		return result;
	cancel_state = fault_lock();
	if (mask & IBV_QP_PORT)
		qp->port = attr->port_num;
	if (mask & IBV_QP_TIMEOUT)
		qp->timeout = attr->timeout;
	if (mask & IBV_QP_RETRY_CNT)
		qp->retries = attr->retry_cnt;
	if (mask & IBV_QP_QKEY)
		qp->qkey = attr->qkey;
	if (mask & IBV_QP_STATE)
		note_state(qp, attr->qp_state);
	fault_unlock(cancel_state);
	return 0;
}

static int destroy_qp(struct ibv_qp *verbs)
{
	uintptr_t key = (uintptr_t)verbs->qp_num + 1;
	struct fault_qp *qp = fault_qp_of(verbs->context, verbs->qp_num);
	int cancel_state, result;

	if (!qp)
		return layer_every_op.destroy_qp(verbs);
	cancel_state = fault_lock();
	qp->dying = true;
	fault_unlock(cancel_state);

	result = layer_every_op.destroy_qp(verbs);

	cancel_state = fault_lock();
	qp->dying = false;
	if (!result) {
		layer_map_remove_value(&qp->context->qps, key, qp);
		list_remove(&qp->entry);
		free_qp(qp);
	}
	fault_unlock(cancel_state);
	return result;
}

void qp_force_error(struct fault_qp *qp)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_ERR };

	/* It fails for a QP in RESET, which has nothing to flush. */
	if (!qp->dying)
		qp->context->layer.below.modify_qp(qp->verbs, &attr, IBV_QP_STATE);
	qp->broken = true;
}

void qp_fail_all(struct fault_context *context)
{
	list_for_each(struct fault_qp, qp, &context->qp_list, entry) {
		qp_force_error(qp);
		if (!qp->failing)
			qp->cause.rule = first_rule(state_killers(context->rules));
		qp->injected = true;
	}
}

void qp_forget_all(struct fault_context *context)
{
	list_for_each_safe(struct fault_qp, qp, &context->qp_list, entry)
		free_qp(qp);
	layer_map_free(&context->qps);
}

void qp_choose_ops(struct verbs_context_ops *ops)
{
	ops->create_qp = create_qp;
	ops->create_qp_ex = create_qp_ex;
	ops->modify_qp = modify_qp;
	ops->destroy_qp = destroy_qp;
}
