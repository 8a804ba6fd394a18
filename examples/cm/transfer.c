/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Posts a link's work, and sleeps until it completes or the peer leaves. */
#include <poll.h>

#include "examples/cm/link.h"

/* The opcode of a failed completion is undefined, so wr_id tells the queues apart. */
enum {
	SEND_QUEUE,
	RECEIVE_QUEUE
};

static void check_post(struct link *link, int error, const char *what)
{
	if (error && !link->failed) {
		warn_why(error, "Couldn't post %s", what);
		link->failed = true;
	}
}

void link_post_receive(struct link *link, void *data, size_t size)
{
	struct ibv_sge sge = { ptr_to_u64(data), (uint32_t)size, link->mr->lkey };
	struct ibv_recv_wr wr = { .wr_id = RECEIVE_QUEUE, .sg_list = &sge, .num_sge = size > 0 };
	struct ibv_recv_wr *refused;

	check_post(link, ibv_post_recv(link->qp, &wr, &refused), "receive");
	link->receives_pending++;
}

void link_post_send(struct link *link, struct ibv_send_wr wr, void *data, size_t size)
{
	struct ibv_sge sge = { ptr_to_u64(data), (uint32_t)size, link->mr->lkey };
	struct ibv_send_wr *refused;

	wr.wr_id = SEND_QUEUE;
	wr.sg_list = &sge;
	/* To some devices an entry of length 0 means 2 GiB. */
	wr.num_sge = size > 0;
	check_post(link, ibv_post_send(link->qp, &wr, &refused), "send");
	link->sends_pending++;
}

/* False if the CQ is empty. */
static bool take_completion(struct link *link)
{
	struct ibv_wc wc;
	int found = ibv_poll_cq(link->cq, 1, &wc);

	if (found < 0)
		die_why(0, "Couldn't poll CQ");
	if (!found)
		return false;

	if (wc.status == IBV_WC_WR_FLUSH_ERR) {
		link->flushed = true;
	} else if (wc.status != IBV_WC_SUCCESS) {
		warn_why(0, "A %s failed with status %s (%d)",
			 wc.wr_id == SEND_QUEUE ? "send request" : "receive",
			 ibv_wc_status_str(wc.status), wc.status);
		link->failed = true;
	} else if (wc.wr_id == SEND_QUEUE) {
		link->sends_pending--;
	} else {
		link->receives_pending--;
		link->last_receive = wc;
	}
	return true;
}

/* A dead peer completes no receive: it shows only as an event of the connection manager. */
static void sleep_on_both_channels(struct link *link)
{
	struct pollfd fds[] = {
		{ .fd = link->completions->fd, .events = POLLIN },
		{ .fd = link->id->channel->fd, .events = POLLIN },
	};
	struct ibv_cq *cq;
	void *cq_context;

	if (poll(fds, ARRAY_SIZE(fds), -1) < 0 && errno != EINTR)
		die("Couldn't wait for events: %s", strerror(errno));
	if (fds[0].revents) {
		if (ibv_get_cq_event(link->completions, &cq, &cq_context))
			die_why(errno, "Failed to get cq_event");
		ibv_ack_cq_events(cq, 1);
	}
	if (fds[1].revents)
		dispatch_event(link->id->channel);
}

static bool await(struct link *link, const unsigned int *pending, unsigned int most)
{
	bool armed = false;

	while (!link->failed && *pending > most) {
		if (take_completion(link))
			continue;
		if (link->flushed || link_has_seen(link, RDMA_CM_EVENT_DISCONNECTED))
			return false;
		/* Arming reports only later completions, so poll once more before sleeping. */
		if (armed)
			sleep_on_both_channels(link);
		else if (ibv_req_notify_cq(link->cq, 0))
			die_why(0, "Couldn't request CQ notification");
		armed = !armed;
	}
	return !link->failed;
}

bool link_await_receives(struct link *link, unsigned int pending)
{
	return await(link, &link->receives_pending, pending);
}

bool link_await_sends(struct link *link)
{
	return await(link, &link->sends_pending, 0);
}
