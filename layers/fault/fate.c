/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Decides what becomes of each request, and keeps the books that its completion is read by. */
#include <stdlib.h>
#include <string.h>

#include "layers/fault/qp.h"

#define MULTICAST_QPN 0xffffff
#define UNUSED_QPN 0xfffffe
#define USE_OWN_QKEY 0x80000000U
#define TIMEOUT_UNIT_NS UINT64_C(4096)

struct dropped_send {
	struct list_node entry;
	uint64_t number; /* among the QP's signalled writes, from 1 */
};

static bool is_write(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_RDMA_WRITE || opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

static bool is_send(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_IMM ||
	       opcode == IBV_WR_SEND_WITH_INV;
}

static bool is_reliable(const struct fault_qp *qp)
{
	return qp->type == IBV_QPT_RC || qp->type == IBV_QPT_XRC_SEND;
}

/* 0 for a request that the transport lacks, which must stay as it is for the device to refuse. */
static unsigned int traffic_of(const struct fault_qp *qp, enum ibv_wr_opcode opcode)
{
	unsigned int transport = qp->type == IBV_QPT_UD ? FAULT_UD :
				 qp->type == IBV_QPT_UC ? FAULT_UC :
							  0;

	if (is_send(opcode) || (opcode == IBV_WR_TSO && qp->type != IBV_QPT_UC))
		return FAULT_SEND | transport;
	if (is_write(opcode) && qp->type != IBV_QPT_UD)
		return FAULT_SEND | FAULT_WRITE | transport;
	if (opcode == IBV_WR_RDMA_READ && is_reliable(qp))
		return FAULT_SEND | FAULT_READ;
	if ((opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD ||
	     opcode == IBV_WR_ATOMIC_WRITE) &&
	    is_reliable(qp))
		return FAULT_SEND | FAULT_ATOMIC;
	return 0;
}

static struct verdict error_of(unsigned int rule)
{
	return (struct verdict){ FATE_FAILED, rule_at(rule)->error ?: IBV_WC_GENERAL_ERR, rule };
}

/* A card would go on trying, and succeed if the port came back in time. Drops the lock. */
static rule_set outlast_port(struct fault_qp *qp, int *cancel_state)
{
	uint64_t patience = (TIMEOUT_UNIT_NS << (qp->timeout & 31)) * (qp->retries + 1);
	uint64_t deadline = qp->timeout ? fault_now() + patience : UINT64_MAX;
	rule_set downers;

	while ((downers = state_downers(qp->context->rules, qp->port))) {
		uint64_t up = state_next_up(qp->context->rules, qp->port);

		if (up >= deadline)
			break;
		fault_unlock(*cancel_state);
		fault_sleep_until(up);
		*cancel_state = fault_lock();
		state_run_timers();
	}
	return downers;
}

static struct verdict judge(struct fault_qp *qp, unsigned int traffic, rule_set acting,
			    int *cancel_state)
{
	rule_set errors = acting & rules.of_action[FAULT_ERROR];
	bool down = state_downers(qp->context->rules, qp->port);
	bool can_fail = traffic && !qp->broken && !qp->failing;
	rule_set downers;

	if (errors && can_fail)
		return error_of(first_rule(errors));
	if ((traffic & (FAULT_UD | FAULT_UC)) && (down || (acting & rules.of_action[FAULT_DROP])))
		return (struct verdict){ .fate = FATE_DROPPED };
	downers = down && can_fail && is_reliable(qp) ? outlast_port(qp, cancel_state) : 0;
	if (downers && !qp->broken)
		return (struct verdict){ FATE_FAILED, IBV_WC_RETRY_EXC_ERR, first_rule(downers) };
	return (struct verdict){ .fate = FATE_SENT };
}

static int book_write(struct fault_qp *qp, const struct request *request, enum fate fate)
{
	struct dropped_send *dropped;

	if (qp->type != IBV_QPT_UC || !(qp->signals_all || (request->flags & IBV_SEND_SIGNALED)))
		return 0;
	if (is_write(request->opcode)) {
		qp->writes_posted++;
	} else if (fate == FATE_DROPPED) {
		dropped = malloc(sizeof(*dropped));
		if (!dropped)
			return refuse(ENOMEM, "no memory to note a dropped message");
		dropped->number = ++qp->writes_posted;
		list_append(&qp->dropped_sends, &dropped->entry);
	}
	return 0;
}

static int make_room(struct draws *draws)
{
	size_t room = max(2 * draws->room, 4);
	struct draw *list = reallocarray(draws->list, room, sizeof(*list));

	if (!list)
		return refuse(ENOMEM, "no memory to follow a batch of %zu requests", room);
	draws->list = list;
	draws->room = room;
	return 0;
}

/* Counts the request, unless an earlier attempt has. NULL for lack of memory. */
static const struct draw *draw_for(struct fault_qp *qp, unsigned int traffic)
{
	struct draws *draws = &qp->draws;
	struct draw *draw;

	if (draws->used == draws->room && make_room(draws))
		return NULL;
	draw = &draws->list[draws->used++];
	if (draws->used > draws->count || draw->traffic != traffic) {
		draw->traffic = traffic;
		draw->acting = rules_count(rules_of_traffic(qp->context->rules, traffic));
	}
	draws->count = max(draws->count, draws->used);
	return draw;
}

int fate_decide(struct fault_qp *qp, const struct request *request)
{
	const struct draw *draw = draw_for(qp, traffic_of(qp, request->opcode));
	struct verdict verdict;
	int cancel_state, err;

	if (!draw)
		return -ENOMEM;
	cancel_state = fault_lock();
	verdict = judge(qp, draw->traffic, draw->acting, &cancel_state);
	err = book_write(qp, request, verdict.fate);
	if (verdict.fate == FATE_FAILED) {
		qp->failing = true;
		qp->failing_wr_id = request->wr_id;
		qp->cause = verdict;
	}
	fault_unlock(cancel_state);
	return err ? err : (int)verdict.fate;
}

struct bookmark fate_bookmark(struct fault_qp *qp)
{
	int cancel_state = fault_lock();
	struct bookmark mark = { qp->writes_posted, qp->failing };

	fault_unlock(cancel_state);
	return mark;
}

static void forget_sends_after(struct fault_qp *qp, uint64_t number)
{
	list_for_each_safe(struct dropped_send, dropped, &qp->dropped_sends, entry) {
		if (dropped->number > number) {
			list_remove(&dropped->entry);
			free(dropped);
		}
	}
	qp->writes_posted = min(qp->writes_posted, number);
}

void fate_accept(struct fault_qp *qp)
{
	struct draws *draws = &qp->draws;

	draws->count -= draws->used;
	if (draws->count)
		memmove(draws->list, draws->list + draws->used,
			draws->count * sizeof(*draws->list));
	draws->used = 0;
}

void fate_take_back(struct fault_qp *qp, struct bookmark mark)
{
	int cancel_state = fault_lock();

	qp->draws.used = 0;
	forget_sends_after(qp, mark.writes_posted);
	qp->failing &= mark.failing;
	fault_unlock(cancel_state);
}

void fate_forget_writes(struct fault_qp *qp)
{
	forget_sends_after(qp, 0);
	qp->writes_done = 0;
}

/* A group's address has no number to spoil, but each member drops a wrong Q_Key. */
void fate_misaddress(struct fault_qp *qp, uint32_t *remote_qpn, uint32_t *remote_qkey)
{
	int cancel_state = fault_lock();
	uint32_t qkey = *remote_qkey & USE_OWN_QKEY ? qp->qkey : *remote_qkey;

	fault_unlock(cancel_state);
	*remote_qkey = ~qkey & ~USE_OWN_QKEY;
	if (*remote_qpn != MULTICAST_QPN)
		*remote_qpn = UNUSED_QPN;
}

/* Some devices call the request that they failed a flush, like those after it. */
static void complete_error(struct fault_qp *qp, struct ibv_cq *cq, struct ibv_wc *wc)
{
	bool is_flush = wc->status == IBV_WC_WR_FLUSH_ERR;

	if (qp->failing && cq == qp->send_cq && wc->wr_id == qp->failing_wr_id) {
		qp->failing = false;
		if (!is_flush || !qp->broken) {
			wc->status = qp->cause.status;
			qp->injected = true;
			qp->broken = true;
		}
	} else if (!is_flush) {
		qp->injected = false;
		qp->broken = true;
	}
}

static void complete_write(struct fault_qp *qp, struct ibv_wc *wc)
{
	struct dropped_send *dropped = list_first(&qp->dropped_sends, struct dropped_send, entry);

	qp->writes_done++;
	if (!dropped || dropped->number != qp->writes_done)
		return;
	wc->opcode = IBV_WC_SEND;
	list_remove(&dropped->entry);
	free(dropped);
}

/* A receive has happened by the time that it is seen, so its QP is failed afterwards. */
static void complete_receive(struct fault_qp *qp, struct ibv_wc *wc)
{
	rule_set acting = rules_count(rules_of_traffic(qp->context->rules, FAULT_RECV));

	if (!acting || qp->failing)
		return;
	qp->cause = error_of(first_rule(acting));
	qp->injected = true;
	qp->flushing = true;
	wc->status = qp->cause.status;
	qp_force_error(qp);
}

static void explain(const struct fault_qp *qp, const struct ibv_wc *wc)
{
	enum fault_action action = rule_at(qp->cause.rule)->action;
	const char *cause = action == FAULT_PORT_DOWN ? "the port is down" :
			    action == FAULT_FATAL     ? "the device has had a fatal error" :
			    action == FAULT_REMOVE    ? "the device has been removed" :
							ibv_wc_status_str(qp->cause.status);

	verbena_set_why(INJECTED "QP %#x %s: %s", qp->cause.rule + 1, wc->qp_num,
			wc->status == IBV_WC_WR_FLUSH_ERR ? "flushed the request" : "failed",
			cause);
}

bool fate_complete(struct ibv_cq *cq, struct ibv_wc *wc)
{
	int cancel_state = fault_lock();
	struct fault_qp *qp = fault_qp_of(cq->context, wc->qp_num);
	bool injected;

	if (qp && wc->status)
		complete_error(qp, cq, wc);
	else if (qp && qp->flushing)
		wc->status = IBV_WC_WR_FLUSH_ERR;
	else if (qp && (wc->opcode & IBV_WC_RECV))
		complete_receive(qp, wc);
	else if (qp && wc->opcode == IBV_WC_RDMA_WRITE && qp->type == IBV_QPT_UC)
		complete_write(qp, wc);
	injected = qp && wc->status && (qp->injected || (qp->failing && !qp->broken));
	if (injected)
		explain(qp, wc);
	fault_unlock(cancel_state);
	rules_delay(rules_count(
		rules_of_traffic(fault_context_of(cq->context)->rules, FAULT_COMPLETION)));
	return injected;
}
