/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Binding and connecting a stream, and the connection manager's events for it. */
#include "librdmacm/rsocket/connection.h"

#include "librdmacm/explain.h"
#include "librdmacm/rsocket/service.h"
#include "librdmacm/rsocket/stream.h"

#define RESOLVE_TIMEOUT_MS 2000
#define RETRY_LIMIT 7

static int set_id_option(struct sock *sock, int name, void *value, size_t size)
{
	if (rdma_set_option(sock->id, RDMA_OPTION_ID, name, value, size))
		return rdma_call_failed("rdma_set_option", errno);
	return 0;
}

static void destroy_id(struct sock *sock)
{
	stream_destroy(sock);
	if (sock->id)
		rdma_destroy_id(sock->id);
	sock->id = NULL;
}

static int bind_id(struct sock *sock, union ip_address address)
{
	struct sock_options *options = &sock->options;
	int ret = 0;

	if (options->reuse_address)
		ret = set_id_option(sock, RDMA_OPTION_ID_REUSEADDR, &options->reuse_address,
				    sizeof(int));
	if (!ret && ip_is_v6(&address))
		ret = set_id_option(sock, RDMA_OPTION_ID_AFONLY, &options->v6_only, sizeof(int));
	if (!ret && rdma_bind_addr(sock->id, &address.any))
		ret = rdma_call_failed("rdma_bind_addr", errno);
	return ret;
}

int connection_bind(struct sock *sock, const union ip_address *address)
{
	int ret;

	if (sock->id)
		return refuse(EINVAL, "the socket already has an address");
	ret = service_create_id(sock);
	if (!ret)
		ret = bind_id(sock, *address);
	if (ret) {
		destroy_id(sock);
		return ret;
	}
	sock->bound = *address;
	ip_copy(&sock->local, rdma_get_local_addr(sock->id));
	return 0;
}

static int stream_bind(struct sock *sock, const union ip_address *address)
{
	int ret;

	service_lock_for(sock);
	ret = connection_bind(sock, address);
	service_unlock();
	return ret;
}

void connection_note_addresses(struct sock *sock)
{
	ip_copy(&sock->local, rdma_get_local_addr(sock->id));
	ip_copy(&sock->peer, rdma_get_peer_addr(sock->id));
}

struct rdma_conn_param connection_parameters(const struct sock *sock,
					     const uint8_t hello[HELLO_SIZE])
{
	/* We read nothing, but an iWARP device may open a connection with a read of its own. */
	uint8_t reads = sock->stream->link.iwarp;

	return (struct rdma_conn_param){ .private_data = hello,
					 .private_data_len = HELLO_SIZE,
					 .responder_resources = reads,
					 .initiator_depth = reads,
					 .flow_control = 1,
					 .retry_count = RETRY_LIMIT,
					 .rnr_retry_count = RETRY_LIMIT };
}

static int find_route(struct sock *sock)
{
	uint8_t tos = sock->options.tos;
	int ret = tos ? set_id_option(sock, RDMA_OPTION_ID_TOS, &tos, sizeof(tos)) : 0;

	if (ret)
		return ret;
	connection_note_addresses(sock);
	if (sock->route)
		ret = rdma_set_option(sock->id, RDMA_OPTION_IB, RDMA_OPTION_IB_PATH, sock->route,
				      sock->route_size);
	else
		ret = rdma_resolve_route(sock->id, RESOLVE_TIMEOUT_MS);
	return ret ? rdma_call_failed("finding a route", errno) : 0;
}

static int send_request(struct sock *sock)
{
	struct rdma_conn_param parameters;
	uint8_t hello[HELLO_SIZE];
	int ret = stream_create(sock, hello);

	if (ret)
		return ret;
	parameters = connection_parameters(sock, hello);
	return rdma_connect(sock->id, &parameters) ? rdma_call_failed("rdma_connect", errno) : 0;
}

static int establish(struct sock *sock, const struct rdma_conn_param *reply)
{
	struct hello peer;

	/* The passive side had its hello with the request. */
	if (!sock->listener) {
		int ret = wire_get_hello(&peer, reply->private_data, reply->private_data_len);

		if (ret) {
			rdma_disconnect(sock->id);
			return ret;
		}
		stream_meet_peer(sock->stream, &peer);
		connection_note_addresses(sock);
	}
	sock->state = SOCK_CONNECTED;
	stream_progress(sock);
	service_limit_silence(sock);
	service_schedule_probe(sock);
	sock_wake(sock);
	return 0;
}

static bool is_shortage(int status)
{
	return status == -ENOMEM || status == -EMFILE || status == -ENFILE;
}

static int errno_of(const struct rdma_cm_event *event)
{
	switch (event->event) {
	case RDMA_CM_EVENT_REJECTED:
		return ECONNREFUSED;
	case RDMA_CM_EVENT_ADDR_ERROR:
	case RDMA_CM_EVENT_ROUTE_ERROR:
		if (is_shortage(event->status))
			return -event->status;
		return event->status == -ENODEV ? ENETUNREACH : EHOSTUNREACH;
	case RDMA_CM_EVENT_UNREACHABLE:
		return is_shortage(event->status) ? -event->status : ETIMEDOUT;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		return ENETDOWN;
	default:
		return event->status < 0 ? -event->status : ECONNRESET;
	}
}

static int advance(struct sock *sock, const struct rdma_cm_event *event)
{
	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		return find_route(sock);
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		return send_request(sock);
	case RDMA_CM_EVENT_ESTABLISHED:
		return establish(sock, &event->param.conn);
	default:
		return cm_refuse_for_event(errno_of(event), event);
	}
}

static void lose_peer(struct sock *sock, const struct rdma_cm_event *event)
{
	struct ibv_qp_attr failed = { .qp_state = IBV_QPS_ERR };

	/* What came before the event, a farewell included, is in the CQ once the QP has stopped. */
	ibv_modify_qp(sock->id->qp, &failed, IBV_QP_STATE);
	stream_progress(sock);
	stream_break(sock, refuse(ECONNRESET, "the connection ended with %s, and no farewell",
				  rdma_event_str(event->event)));
}

static void fail(struct sock *sock, int error)
{
	sock->state = SOCK_FAILED;
	sock_set_error(sock, error);
}

/* Returns the listener that waited for this handshake to end, if it has. */
static struct sock *take_event(struct sock *sock, const struct rdma_cm_event *event)
{
	int ret;

	switch (sock->state) {
	case SOCK_CONNECTING:
		ret = advance(sock, event);
		if (ret)
			fail(sock, ret);
		return sock->state == SOCK_CONNECTING ? NULL : sock->listener;
	case SOCK_CONNECTED:
		lose_peer(sock, event);
		return NULL;
	case SOCK_IDLE:
	case SOCK_LISTENING:
		if (event->event == RDMA_CM_EVENT_DEVICE_REMOVAL)
			fail(sock, cm_refuse_for_event(ENETDOWN, event));
		return NULL;
	default:
		return NULL;
	}
}

void connection_handle_event(const struct rdma_cm_event *event, struct leftovers *left)
{
	struct sock *sock = event->id->context;
	struct sock *listener;
	bool connected;

	if (event->event == RDMA_CM_EVENT_ADDR_CHANGE)
		return;
	pthread_mutex_lock(&sock->lock);
	listener = sock->open ? take_event(sock, event) : NULL;
	connected = sock->state == SOCK_CONNECTED;
	pthread_mutex_unlock(&sock->lock);
	if (listener)
		listener_settle(listener, sock, connected, left);
}

/* An id serves one attempt. */
static int renew_id(struct sock *sock)
{
	union ip_address bound = sock->bound;

	destroy_id(sock);
	sock->state = SOCK_IDLE;
	return bound.any.sa_family ? connection_bind(sock, &bound) : 0;
}

static int start_connecting(struct sock *sock, union ip_address *peer)
{
	int ret = 0;

	if (sock->state == SOCK_CONNECTING)
		return refuse(EALREADY, "the socket is still connecting");
	if (sock->state == SOCK_CONNECTED || sock->state == SOCK_LISTENING)
		return refuse(EISCONN, "the socket is %s",
			      sock->state == SOCK_CONNECTED ? "connected" : "listening");
	if (sock->error)
		return sock_take_error(sock);
	if (sock->state == SOCK_FAILED)
		ret = renew_id(sock);
	if (!ret && !sock->id)
		ret = service_create_id(sock);
	if (ret)
		return ret;
	if (rdma_resolve_addr(sock->id, NULL, &peer->any, RESOLVE_TIMEOUT_MS))
		return rdma_call_failed("rdma_resolve_addr", errno);
	sock->state = SOCK_CONNECTING;
	return 0;
}

static int stream_connect(struct sock *sock, const struct sockaddr *address, socklen_t length)
{
	union ip_address peer;
	int ret = ip_import(&peer, sock->family, address, length);

	if (ret)
		return ret;
	service_lock_for(sock);
	ret = start_connecting(sock, &peer);
	service_unlock();
	if (ret)
		return ret;
	ret = sock_wait(sock, sock_is_settled, 0,
			sock_deadline(sock, 0, &sock->options.send_timeout));
	if (ret == -EAGAIN)
		return refuse(EINPROGRESS, "the socket is connecting");
	if (ret || sock->state == SOCK_CONNECTED)
		return ret;
	return sock->error ? sock_take_error(sock) :
			     refuse(ECONNABORTED, "another thread was told why connecting failed");
}

static int stream_arm(struct sock *sock)
{
	if (sock->state != SOCK_CONNECTED)
		return -1;
	alarm_cq_arm(&sock->stream->link.alarm);
	return sock->stream->link.alarm.channel->fd;
}

static void stream_disarm(struct sock *sock)
{
	if (!alarm_cq_disarm(&sock->stream->link.alarm))
		stream_break(sock, rdma_call_failed("ibv_get_cq_event", ECONNRESET));
}

static void stream_close(struct sock *sock)
{
	listener_discard_all(sock);
	service_lock();
	if (sock->state == SOCK_CONNECTED && !sock->stream->broken)
		rdma_disconnect(sock->id);
	destroy_id(sock);
	service_unlock();
}

const struct sock_ops stream_ops = {
	.progress = stream_progress,
	.events = stream_events,
	.arm = stream_arm,
	.disarm = stream_disarm,
	.bind = stream_bind,
	.connect = stream_connect,
	.send = stream_send,
	.receive = stream_receive,
	.destroy = stream_close,
};
