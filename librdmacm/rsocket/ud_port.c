/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The UD queue pair that serves one local address of a datagram socket. */
#include <sched.h>
#include <stdlib.h>
#include <sys/epoll.h>

#include "librdmacm/rsocket/datagram.h"
#include "librdmacm/rsocket/wait.h"

#define GRH_SIZE sizeof(struct ibv_grh)
#define BUFFER_SIZE align_up(GRH_SIZE + MAX_UD_MESSAGE, CACHE_LINE)
#define BATCH 16
#define FLUSH_NS (100 * NS_PER_MS)

static uint8_t *buffer_at(const struct ud_port *port, uint64_t index)
{
	return (uint8_t *)port->memory.base + index * BUFFER_SIZE;
}

static int post_receive(struct ud_port *port, uint64_t index)
{
	struct ibv_sge part = { ptr_to_u64(buffer_at(port, index)), GRH_SIZE + MAX_UD_MESSAGE,
				port->memory.mr->lkey };
	struct ibv_recv_wr request = { .wr_id = index, .sg_list = &part, .num_sge = 1 }, *bad;

	return ibv_post_recv(port->id->qp, &request, &bad);
}

static bool create_queues(struct ud_port *port, const struct sock_options *options, int most)
{
	uint32_t receives = min(options->receive_queue, most);
	struct ibv_qp_init_attr attributes = { .qp_type = IBV_QPT_UD, .sq_sig_all = 1 };
	struct rdma_cm_id *id = port->id;

	port->slots = min(min(options->send_queue, most), options->send_buffer / MAX_UD_MESSAGE);
	port->free_slots = port->slots;
	port->send_cq = verbena_own(ibv_create_cq(id->verbs, (int)port->slots, NULL, NULL, 0));
	if (!port->send_cq || alarm_cq_create(&port->alarm, id->verbs, receives))
		return false;
	attributes.send_cq = port->send_cq;
	attributes.recv_cq = port->alarm.cq;
	attributes.cap = (struct ibv_qp_cap){ port->slots, receives, 1, 1, options->inline_size };
	if (sock_create_qp(id, &attributes) ||
	    region_create(&port->memory, id->pd, (port->slots + receives) * BUFFER_SIZE,
			  IBV_ACCESS_LOCAL_WRITE))
		return false;
	port->inline_size = attributes.cap.max_inline_data;
	for (uint32_t i = 0; i < receives; i++)
		if (post_receive(port, port->slots + i))
			return false;
	return true;
}

static bool attach_device(struct sock *sock, struct ud_port *port)
{
	struct epoll_event readable = { .events = EPOLLIN };
	union ip_address any_port = port->address;
	int most;

	any_port.v4.sin_port = 0;
	if (verbena_own(rdma_create_id(NULL, &port->id, NULL, RDMA_PS_UDP)) ||
	    rdma_bind_addr(port->id, &any_port.any) || !port->id->verbs)
		return false;
	most = sock_max_queue_size(port->id->verbs);
	return most > 0 && create_queues(port, &sock->options, most) &&
	       !epoll_ctl(sock->datagrams->epoll, EPOLL_CTL_ADD, port->alarm.channel->fd,
			  &readable);
}

static void detach_device(struct ud_port *port)
{
	if (!port->id)
		return;
	if (port->id->qp)
		rdma_destroy_qp(port->id);
	region_destroy(&port->memory);
	alarm_cq_destroy(&port->alarm);
	if (port->send_cq)
		ibv_destroy_cq(port->send_cq);
	rdma_destroy_id(port->id);
	port->id = NULL;
}

struct ud_port *ud_port_get(struct sock *sock, const union ip_address *address)
{
	struct ud_port *port;

	list_for_each(struct ud_port, known, &sock->datagrams->ports, node)
		if (!ip_compare(&known->address, address))
			return known;
	port = calloc(1, sizeof(*port));
	if (!port)
		return NULL;
	port->address = *address;
	if (!attach_device(sock, port))
		detach_device(port);
	list_append(&sock->datagrams->ports, &port->node);
	/* A sleeper has not armed this one, nor has a caller that is about to sleep. */
	if (port->id)
		alarm_cq_arm(&port->alarm);
	return port;
}

void ud_port_destroy(struct ud_port *port)
{
	detach_device(port);
	free(port);
}

void ud_port_disarm(struct sock *sock, struct ud_port *port)
{
	if (!port->id || alarm_cq_disarm(&port->alarm))
		return;
	port->failed = true;
	epoll_ctl(sock->datagrams->epoll, EPOLL_CTL_DEL, port->alarm.channel->fd, NULL);
}

static void take_arrival(struct sock *sock, struct ud_port *port, const struct ibv_wc *wc)
{
	const uint8_t *bytes = buffer_at(port, wc->wr_id) + GRH_SIZE;
	size_t size = wc->byte_len > GRH_SIZE ? wc->byte_len - GRH_SIZE : 0;
	union ip_address source;
	size_t header_size = wire_get_ud(&source, bytes, size);
	struct ud_peer *peer;

	if (!header_size || source.any.sa_family != port->address.any.sa_family)
		return;
	if (ip_is_v6(&source))
		source.v6.sin6_scope_id = port->address.v6.sin6_scope_id;
	peer = ud_peer_find(sock->datagrams, &source);
	if (peer && peer->qpn == wc->src_qp)
		peer->confirmed = clock_ns();
	datagram_deliver(sock, &source, bytes + header_size, size - header_size);
}

bool ud_port_receive(struct sock *sock, struct ud_port *port)
{
	struct ibv_wc completions[BATCH];
	int count = ibv_poll_cq(port->alarm.cq, BATCH, completions);

	for (int i = 0; i < count; i++) {
		if (completions[i].status == IBV_WC_SUCCESS)
			take_arrival(sock, port, &completions[i]);
		if (completions[i].status != IBV_WC_WR_FLUSH_ERR)
			post_receive(port, completions[i].wr_id);
		else
			port->failed = true;
	}
	return count == BATCH;
}

static void reap_sends(struct ud_port *port)
{
	struct ibv_wc completions[BATCH];
	int count = ibv_poll_cq(port->send_cq, BATCH, completions);

	for (int i = 0; i < count; i++) {
		port->free_slots++;
		port->failed |= completions[i].status != IBV_WC_SUCCESS;
	}
}

void ud_port_flush(struct ud_port *port)
{
	uint64_t deadline = clock_ns() + FLUSH_NS;

	while (port->id && port->free_slots < port->slots && clock_ns() < deadline) {
		reap_sends(port);
		sched_yield();
	}
}

bool ud_port_send(struct ud_port *port, const struct ud_peer *peer, struct cursor data)
{
	uint8_t *bytes = buffer_at(port, port->next_slot);
	struct ibv_sge part = { .addr = ptr_to_u64(bytes), .lkey = port->memory.mr->lkey };
	struct ibv_send_wr *bad, request = {
		.opcode = IBV_WR_SEND,
		.sg_list = &part,
		.num_sge = 1,
		.wr.ud = { peer->ah, peer->qpn, RDMA_UDP_QKEY },
	};
	size_t header_size;

	if (port->free_slots <= port->slots / 2)
		reap_sends(port);
	if (!port->free_slots || port->failed)
		return false;
	header_size = wire_put_ud(bytes, &port->address);
	if (header_size + data.left > peer->max_message)
		return false;
	part.length = header_size + data.left;
	cursor_gather(&data, bytes + header_size, data.left);
	request.send_flags = part.length <= port->inline_size ? IBV_SEND_INLINE : 0;
	if (ibv_post_send(port->id->qp, &request, &bad))
		return false;
	port->free_slots--;
	port->next_slot = (port->next_slot + 1) % port->slots;
	return true;
}
