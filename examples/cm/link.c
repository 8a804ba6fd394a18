/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Sets a link up, follows its events, and takes it down. */
#include "examples/cm/link.h"

static void note_event(const struct rdma_cm_event *event)
{
	struct link *link = event->id->context;

	if (is_failure(event)) {
		explain_event(event);
		/* A listener has no link, and nothing to go on with. */
		if (!link)
			exit(EXIT_FAILURE);
		link->failed = true;
	} else if (link) {
		link->events |= 1u << event->event;
		if (event->id->qp_type == IBV_QPT_UD && event->param.ud.qp_num)
			link->destination = event->param.ud;
	}
}

void dispatch_event(struct rdma_event_channel *channel)
{
	struct rdma_cm_event event = next_event(channel);

	if (event.event == RDMA_CM_EVENT_CONNECT_REQUEST)
		turn_away(event.id);
	else
		note_event(&event);
}

static bool await_any(struct link *link, unsigned int events)
{
	while (!(link->events & events)) {
		if (link->failed || link_has_seen(link, RDMA_CM_EVENT_DISCONNECTED))
			return false;
		dispatch_event(link->id->channel);
	}
	return true;
}

bool link_await_event(struct link *link, enum rdma_cm_event_type type)
{
	return await_any(link, 1u << type);
}

void require(bool done, const struct link *link)
{
	if (!done && !link->failed)
		die("The peer disconnected too early");
	if (!done)
		exit(EXIT_FAILURE);
}

bool link_resolve_address(struct link *link, const struct rdma_addrinfo *local,
			  const struct rdma_addrinfo *remote)
{
	if (rdma_resolve_addr(link->id, (local ? local : remote)->ai_src_addr, remote->ai_dst_addr,
			      RESOLVE_TIMEOUT_MS))
		die_why(errno, "Couldn't resolve the address");
	return link_await_event(link, RDMA_CM_EVENT_ADDR_RESOLVED);
}

bool link_resolve_route(struct link *link)
{
	if (rdma_resolve_route(link->id, RESOLVE_TIMEOUT_MS))
		die_why(errno, "Couldn't resolve the route");
	return link_await_event(link, RDMA_CM_EVENT_ROUTE_RESOLVED);
}

struct rdma_cm_id *next_request(struct rdma_cm_id *listener)
{
	struct rdma_cm_event event;

	while ((event = next_event(listener->channel)).event != RDMA_CM_EVENT_CONNECT_REQUEST)
		note_event(&event);
	return event.id;
}

void link_adopt(struct link *link, struct rdma_cm_id *id)
{
	link->id = id;
	id->context = link;
}

/* What the library does by itself for a QP from rdma_create_qp(). */
static bool move_own_qp(struct link *link, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = { .qp_state = state };
	int mask, error;

	error = rdma_init_qp_attr(link->id, &attr, &mask) ? errno :
							    ibv_modify_qp(link->qp, &attr, mask);
	if (error) {
		warn_why(error, "Couldn't move the QP to state %d", state);
		link->failed = true;
	}
	return !error;
}

/* INIT comes again because the access rights are known only once the peer has spoken. */
static bool start_own_qp(struct link *link)
{
	return move_own_qp(link, IBV_QPS_INIT) && move_own_qp(link, IBV_QPS_RTR) &&
	       move_own_qp(link, IBV_QPS_RTS);
}

static void create_qp(struct link *link, unsigned int depth)
{
	struct ibv_qp_init_attr_ex init = {
		.send_cq = link->cq,
		.recv_cq = link->cq,
		.cap = { depth, depth, .max_send_sge = 1, .max_recv_sge = 1 },
		.qp_type = link->id->qp_type,
		.sq_sig_all = true,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = link->id->pd,
		.create_flags = link->create_flags,
	};

	if (link->create_flags)
		init.comp_mask |= IBV_QP_INIT_ATTR_CREATE_FLAGS;
	if (link->own_qp)
		link->qp = ibv_create_qp_ex(link->id->verbs, &init);
	else if (!rdma_create_qp_ex(link->id, &init))
		link->qp = link->id->qp;
	if (!link->qp)
		die_why(errno, "Couldn't create QP");
	if (link->own_qp)
		move_own_qp(link, IBV_QPS_INIT);
}

void link_create_queues(struct link *link, unsigned int depth, size_t size, unsigned int access)
{
	link->completions = ibv_create_comp_channel(link->id->verbs);
	if (!link->completions)
		die_why(errno, "Couldn't create completion channel");
	link->cq = ibv_create_cq(link->id->verbs, (int)(2 * depth), NULL, link->completions, 0);
	if (!link->cq)
		die_why(errno, "Couldn't create CQ");
	create_qp(link, depth);

	link->buffer = allocate_array(1, size);
	link->mr = ibv_reg_mr(link->id->pd, link->buffer, size, IBV_ACCESS_LOCAL_WRITE | access);
	if (!link->mr)
		die_why(errno, "Couldn't register MR");
}

static struct rdma_conn_param offer(const struct link *link)
{
	return (struct rdma_conn_param){
		.responder_resources = 1,
		.initiator_depth = 1,
		.retry_count = 7,
		.rnr_retry_count = 7, /* for ever */
		.qp_num = link->qp->qp_num,
	};
}

void link_connect(struct link *link, const struct rdma_addrinfo *remote)
{
	struct rdma_conn_param param = offer(link);

	/* With GIDs for addresses, the request's header is for the program to supply. */
	param.private_data = remote->ai_connect;
	param.private_data_len = (uint8_t)remote->ai_connect_len;
	if (rdma_connect(link->id, &param))
		die_why(errno, "Couldn't connect");
}

void link_accept(struct link *link)
{
	struct rdma_conn_param param = offer(link);

	/* As many reads as the client asked for, which may be none. */
	param.responder_resources = RDMA_MAX_RESP_RES;
	param.initiator_depth = RDMA_MAX_INIT_DEPTH;
	if (link->own_qp && !start_own_qp(link))
		return;
	if (rdma_accept(link->id, &param)) {
		warn_why(errno, "Couldn't accept");
		link->failed = true;
	}
}

bool link_await_established(struct link *link)
{
	if (!await_any(link,
		       1u << RDMA_CM_EVENT_ESTABLISHED | 1u << RDMA_CM_EVENT_CONNECT_RESPONSE))
		return false;
	if (!link_has_seen(link, RDMA_CM_EVENT_CONNECT_RESPONSE))
		return true;

	/* Only a client with its own QP sees the response, and has the last word. */
	if (!start_own_qp(link))
		return false;
	if (rdma_establish(link->id))
		die_why(errno, "Couldn't establish the connection");
	return true;
}

void link_destroy(struct link *link)
{
	/* It fails, harmlessly, if there never was a connection. */
	if (link->id->qp_type == IBV_QPT_RC)
		rdma_disconnect(link->id);
	if (link->own_qp)
		ibv_destroy_qp(link->qp);
	else
		rdma_destroy_qp(link->id);
	if (link->ah)
		ibv_destroy_ah(link->ah);
	ibv_dereg_mr(link->mr);
	free(link->buffer);
	ibv_destroy_cq(link->cq);
	ibv_destroy_comp_channel(link->completions);
	rdma_destroy_id(link->id);
}
