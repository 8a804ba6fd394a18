/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Failures that the program has not seen: a completion that it does not poll, and silent drops. */
#include "layers/check/check.h"

#define FAILED "%s has failed, and no completion that says so has been polled: "

int ask_device(const struct qp *qp, struct verbena_qp_trouble *trouble)
{
	const struct context *context = qp->object.context;

	*trouble = (struct verbena_qp_trouble){ 0 };
	if (!context->backend->find_trouble)
		return -EOPNOTSUPP;
	return context->backend->find_trouble(context->verbs->cmd_fd, qp->number, trouble);
}

static void say_destination(struct text *text, struct qp *qp)
{
	const struct request *last;
	uint64_t ah;

	if (qp->type != IBV_QPT_UD) {
		say(text, "QP 0x%x at ", qp->attr.dest_qp_num);
		say_destination_address(text, &qp->attr.ah_attr);
		return;
	}
	spin_lock(qp->sends.lock);
	last = queue_at(&qp->sends, qp->sends.head - 1);
	say(text, "QP 0x%x by ", last->rkey);
	ah = last->remote_addr;
	spin_unlock(qp->sends.lock);
	say(text, "%s", name_of(u64_to_ptr(ah), "an address handle"));
}

/* A correct program may lose some messages, so drops count only if nothing else has happened. */
static bool say_device_trouble(struct text *text, struct qp *qp,
			       const struct verbena_qp_trouble *trouble)
{
	const char *name = qp->object.name;

	if (trouble->failure[0]) {
		/* If the program did not ask for that move, an injected fault did. */
		if (strstr(trouble->failure, "ibv_modify_qp"))
			return false;
		say(text, FAILED, name);
		return say_with_remedy(text, trouble->failure);
	}
	if (trouble->all_lost[0] && qp->sends.lock) {
		say(text, "every message from %s has been lost: the last was for ", name);
		say_destination(text, qp);
		say(text, ", and ");
		return say_with_remedy(text, trouble->all_lost);
	}
	if (!trouble->first_drop[0] || qp->has_received)
		return false;
	say(text, "%s has completed no receive, and has dropped a message from QP 0x%x: ", name,
	    trouble->dropped_from);
	return say_with_remedy(text, trouble->first_drop);
}

/* The first of its sends in which the checker can find a fault. */
static bool say_faulty_send(struct text *text, struct qp *qp)
{
	const struct context *context = qp->object.context;
	const struct qp *peer = qp->type == IBV_QPT_UD ? NULL : local_peer(qp);
	union request_copy copy;

	for (uint32_t skip = 0; queue_copy(&qp->sends, skip, &copy); skip++) {
		struct text cause = { 0 };

		if (say_local_fault(&cause, context, qp->pd, &copy.request, false) ||
		    (peer && say_remote_fault(&cause, peer, &copy.request))) {
			say(text, "for ");
			say_request(text, &copy.request);
			return say(text, ", %s", cause.chars);
		}
	}
	return false;
}

/* On iWARP the kernel moves a QP to the error state at every disconnection. */
static bool say_error_state(struct text *text, struct qp *qp)
{
	enum ibv_qp_state state;

	if (qp->verbs->context->device->transport_type != IBV_TRANSPORT_IB || !qp->sends.lock)
		return false;
	state = qp_state(qp);
	if (state != IBV_QPS_ERR && state != IBV_QPS_SQE)
		return false;
	say(text, FAILED, qp->object.name);
	return say_faulty_send(text, qp) ||
	       say(text, "the device does not say why; poll its CQs, and read asynchronous events");
}

int say_unseen(struct text *text, struct qp *qp)
{
	struct verbena_qp_trouble trouble;
	int err;

	if (qp->quiet || qp->called_unseen || qp->object.context->inherited)
		return 0;
	err = ask_device(qp, &trouble);
	if (err == -EOPNOTSUPP)
		return say_error_state(text, qp);
	return err ? err : say_device_trouble(text, qp, &trouble);
}

bool report_unseen(struct qp *qp)
{
	struct text text = { 0 };
	int found = say_unseen(&text, qp);

	if (found > 0) {
		qp->called_unseen = true;
		report_text(&text);
	}
	return found != -EBUSY;
}
