/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The completion queue, and waiting on it by polling or by events. */
#include <inttypes.h>
#include <stdio.h>

#include "examples/pingpong/pingpong.h"

static void arm(struct ibv_cq *cq)
{
	int error = ibv_req_notify_cq(cq, 0);

	if (error)
		die_why(error, "Couldn't request CQ notification");
}

static struct ibv_cq *create_timestamp_cq(struct pingpong *pp, int entries)
{
	struct ibv_cq_init_attr_ex init = {
		.cqe = entries,
		.channel = pp->channel,
		.wc_flags = IBV_WC_EX_WITH_BYTE_LEN | IBV_WC_EX_WITH_QP_NUM |
			    IBV_WC_EX_WITH_COMPLETION_TIMESTAMP,
	};

	pp->intervals.mask = pp->device.completion_timestamp_mask;
	pp->intervals.least = UINT64_MAX;
	if (!pp->intervals.mask)
		die("This device has no completion timestamps");
	pp->timestamp_cq = ibv_create_cq_ex(pp->context, &init);
	return pp->timestamp_cq ? ibv_cq_ex_to_cq(pp->timestamp_cq) : NULL;
}

void create_cq(struct pingpong *pp)
{
	/* Every receive, and one send for each QP. */
	int entries = (int)(pp->opt.rx_depth + pp->opt.num_qp);

	if (pp->opt.events) {
		pp->channel = ibv_create_comp_channel(pp->context);
		if (!pp->channel)
			die_why(errno, "Couldn't create completion channel");
	}
	if (pp->opt.timestamps)
		pp->cq = create_timestamp_cq(pp, entries);
	else
		pp->cq = ibv_create_cq(pp->context, entries, NULL, pp->channel, 0);
	if (!pp->cq)
		die_why(errno, "Couldn't create CQ");
	/* Before the peer can start: a completion that is already there raises no event. */
	if (pp->opt.events)
		arm(pp->cq);
}

static void note_timestamp(struct intervals *intervals, uint64_t now)
{
	/* The clock wraps at the mask. */
	uint64_t cycles = (now - intervals->previous) & intervals->mask;

	intervals->previous = now;
	if (!intervals->stamps++)
		return;
	intervals->least = min(intervals->least, cycles);
	intervals->most = max(intervals->most, cycles);
	intervals->sum += cycles;
}

void print_intervals(const struct intervals *intervals)
{
	if (intervals->stamps < 2)
		return;
	printf("Max receive completion clock cycles = %" PRIu64 "\n", intervals->most);
	printf("Min receive completion clock cycles = %" PRIu64 "\n", intervals->least);
	printf("Average receive completion clock cycles = %f\n",
	       (double)intervals->sum / (intervals->stamps - 1));
}

/* Returns as ibv_poll_cq() does for one entry. */
static int poll_with_timestamp(struct pingpong *pp, struct ibv_wc *wc)
{
	struct ibv_cq_ex *cq = pp->timestamp_cq;
	struct ibv_poll_cq_attr attr = { 0 };
	int error = ibv_start_poll(cq, &attr);

	if (error)
		return error == ENOENT ? 0 : -1;
	*wc = (struct ibv_wc){ .wr_id = cq->wr_id, .status = cq->status };
	if (cq->status == IBV_WC_SUCCESS) {
		wc->opcode = ibv_wc_read_opcode(cq);
		wc->byte_len = ibv_wc_read_byte_len(cq);
		wc->qp_num = ibv_wc_read_qp_num(cq);
	}
	if (wc->opcode == IBV_WC_RECV)
		note_timestamp(&pp->intervals, ibv_wc_read_completion_ts(cq));
	ibv_end_poll(cq);
	return 1;
}

static bool poll_once(struct pingpong *pp, struct ibv_wc *wc)
{
	int found = pp->timestamp_cq ? poll_with_timestamp(pp, wc) : ibv_poll_cq(pp->cq, 1, wc);

	if (found < 0)
		die_why(0, "Couldn't poll CQ");
	return found;
}

/* The caller polls after this, so what completed before the CQ was armed again is not missed. */
static void wait_for_event(struct ibv_comp_channel *channel)
{
	struct ibv_cq *cq;
	void *cq_context;

	if (ibv_get_cq_event(channel, &cq, &cq_context))
		die_why(errno, "Failed to get cq_event");
	ibv_ack_cq_events(cq, 1);
	arm(cq);
}

void next_completion(struct pingpong *pp, struct ibv_wc *wc)
{
	while (!poll_once(pp, wc))
		if (pp->channel)
			wait_for_event(pp->channel);
	if (wc->status != IBV_WC_SUCCESS)
		die_why(0, "Failed status %s (%d) for wr_id %d", ibv_wc_status_str(wc->status),
			wc->status, (int)wc->wr_id);
}
