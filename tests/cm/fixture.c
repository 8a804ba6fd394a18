/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The fixture of the connection manager's tests. */
#include "tests/cm/fixture.h"

#include <arpa/inet.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

struct target target;
struct rdma_event_channel *client_channel, *server_channel;

static struct rdma_cm_id *kept[4096];
static size_t kept_count;
static char stale_reason[256];

void check_success(int result, const char *call, const char *file, int line)
{
	if (!result)
		return;
	print_error("%s gave %d, %s: %s\n", call, result, strerror(errno), verbena_why());
	_fail(file, line);
}

void forget_reason(void)
{
	rdma_ack_cm_event(NULL);
	snprintf(stale_reason, sizeof(stale_reason), "%s", verbena_why());
}

void check_refusal(int result, int error, const char *words, const char *file, int line)
{
	const char *reason = verbena_why();

	if (result == -1 && errno == error && strcmp(reason, stale_reason) != 0 &&
	    strstr(reason, words))
		return;
	print_error("got %d, errno %d, \"%s\"; expected -1, errno %d, \"%s\"\n", result, errno,
		    reason, error, words);
	_fail(file, line);
}

union address address_of(const char *host, __be16 port)
{
	union address v4 = { .in = { .sin_family = AF_INET, .sin_port = port } };
	union address v6 = { .in6 = { .sin6_family = AF_INET6, .sin6_port = port } };

	if (inet_pton(AF_INET, host, &v4.in.sin_addr) == 1)
		return v4;
	assert_int_equal(inet_pton(AF_INET6, host, &v6.in6.sin6_addr), 1);
	return v6;
}

union address address_here(__be16 port)
{
	return address_of(target.address, port);
}

struct rdma_cm_id *keep(struct rdma_cm_id *id)
{
	assert_true(kept_count < ARRAY_SIZE(kept));
	kept[kept_count++] = id;
	return id;
}

void destroy(struct rdma_cm_id *id)
{
	for (size_t i = kept_count; i--;)
		if (kept[i] == id) {
			kept[i] = kept[--kept_count];
			break;
		}
	rdma_destroy_qp(id);
	rdma_destroy_srq(id);
	must(rdma_destroy_id(id));
}

int set_up(void **state)
{
	client_channel = rdma_create_event_channel();
	server_channel = rdma_create_event_channel();
	must(!client_channel || !server_channel);
	return 0;
}

int tear_down(void **state)
{
	while (kept_count)
		destroy(kept[kept_count - 1]);
	rdma_destroy_event_channel(client_channel);
	rdma_destroy_event_channel(server_channel);
	return 0;
}

int find_target(void **state)
{
	const char *address = getenv("VERBENA_TEST_ADDRESS");
	struct ibv_port_attr port;
	struct rdma_cm_id *id;

	target.address = address ? address : "127.0.0.1";
	target.software = getenv("VERBENA_FABRIC");
	target.isolated = getenv("VERBENA_TEST_ISOLATED");
	set_up(state);
	id = new_bound_id(RDMA_PS_TCP);
	assert_non_null(id->verbs);
	must(ibv_query_port(id->verbs, id->port_num, &port));
	target.iwarp = id->verbs->device->transport_type == IBV_TRANSPORT_IWARP;
	target.infiniband = port.link_layer == IBV_LINK_LAYER_INFINIBAND;
	return tear_down(state);
}

struct rdma_cm_id *new_id(struct rdma_event_channel *channel, enum rdma_port_space ps)
{
	struct rdma_cm_id *id;

	must(rdma_create_id(channel, &id, NULL, ps));
	return keep(id);
}

struct rdma_cm_id *new_bound_id(enum rdma_port_space ps)
{
	struct rdma_cm_id *id = new_id(server_channel, ps);
	union address here = address_here(0);

	must(rdma_bind_addr(id, &here.any));
	return id;
}

struct rdma_cm_id *new_listener(enum rdma_port_space ps)
{
	struct rdma_cm_id *id = new_bound_id(ps);

	must(rdma_listen(id, 0));
	return id;
}

void resolve(struct rdma_cm_id *id, __be16 port)
{
	union address there = address_here(port);

	must(rdma_resolve_addr(id, NULL, &there.any, TIMEOUT_MS));
	expect(client_channel, ADDR_RESOLVED);
	must(rdma_resolve_route(id, TIMEOUT_MS));
	expect(client_channel, ROUTE_RESOLVED);
}

struct rdma_cm_id *new_client(enum rdma_port_space ps, __be16 port)
{
	struct rdma_cm_id *id = new_id(client_channel, ps);

	resolve(id, port);
	return id;
}

bool has_event(struct rdma_event_channel *channel, int wait_ms)
{
	return poll(&(struct pollfd){ .fd = channel->fd, .events = POLLIN }, 1, wait_ms) == 1;
}

struct seen next_event(struct rdma_event_channel *channel, enum rdma_cm_event_type type,
		       const char *file, int line)
{
	struct rdma_cm_event *event;
	struct seen seen = { 0 };

	do {
		if (!has_event(channel, TIMEOUT_MS)) {
			print_error("no %s came\n", rdma_event_str(type));
			_fail(file, line);
		}
		must(rdma_get_cm_event(channel, &event));
		seen.event = *event;
		if (event->event != RDMA_CM_EVENT_USER && event->param.conn.private_data_len)
			memcpy(seen.data, event->param.conn.private_data,
			       event->param.conn.private_data_len);
		must(rdma_ack_cm_event(event));
	} while (seen.event.event == RDMA_CM_EVENT_TIMEWAIT_EXIT);

	if (seen.event.event == RDMA_CM_EVENT_CONNECT_REQUEST)
		keep(seen.event.id);
	if (seen.event.event != type) {
		print_error("got %s, status %d; expected %s\n", rdma_event_str(seen.event.event),
			    seen.event.status, rdma_event_str(type));
		_fail(file, line);
	}
	return seen;
}

struct ibv_qp_init_attr qp_attributes(enum ibv_qp_type type)
{
	return (struct ibv_qp_init_attr){ .cap = { DEPTH, DEPTH, 1, 1, 0 },
					  .qp_type = type,
					  .sq_sig_all = true };
}

void add_qp(struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr attr = qp_attributes(id->qp_type);

	must(rdma_create_qp(id, NULL, &attr));
}

struct ibv_qp_attr query_qp(struct ibv_qp *qp)
{
	struct ibv_qp_init_attr init_attr;
	struct ibv_qp_attr attr = { 0 };

	must(ibv_query_qp(qp, &attr,
			  IBV_QP_STATE | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MAX_QP_RD_ATOMIC |
				  IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
				  IBV_QP_QKEY | IBV_QP_AV,
			  &init_attr));
	return attr;
}

struct pair prepare_pair(enum rdma_port_space ps)
{
	struct pair pair = { .listener = new_listener(ps) };

	pair.client = new_client(ps, rdma_get_src_port(pair.listener));
	add_qp(pair.client);
	return pair;
}

void request(struct pair *pair, struct rdma_conn_param *param)
{
	must(rdma_connect(pair->client, param));
	pair->request = expect(server_channel, CONNECT_REQUEST);
	pair->server = pair->request.event.id;
}

void accept_request(struct pair *pair, struct rdma_conn_param *param)
{
	if (!pair->server->qp)
		add_qp(pair->server);
	must(rdma_accept(pair->server, param));
	pair->established = expect(client_channel, ESTABLISHED);
	if (pair->server->qp_type != IBV_QPT_UD)
		expect(server_channel, ESTABLISHED);
}

struct pair connected_pair(void)
{
	struct pair pair = prepare_pair(RDMA_PS_TCP);

	request(&pair, NULL);
	accept_request(&pair, NULL);
	return pair;
}

const uint8_t *pattern(void)
{
	static uint8_t bytes[256];

	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = i % 255 + 1;
	return bytes;
}

void assert_carries_a_message(struct rdma_cm_id *from, struct rdma_cm_id *to)
{
	char sent[32] = "sent over the connection", received[32] = "";
	struct ibv_mr *out = rdma_reg_msgs(from, sent, sizeof(sent));
	struct ibv_mr *in = rdma_reg_msgs(to, received, sizeof(received));
	struct ibv_wc wc = { 0 };

	must(!out || !in);
	must(rdma_post_recv(to, received, received, sizeof(received), in));
	must(rdma_post_send(from, sent, sent, sizeof(sent), out, 0));
	assert_int_equal(rdma_get_recv_comp(to, &wc), 1);
	assert_int_equal(wc.status, IBV_WC_SUCCESS);
	assert_int_equal(wc.wr_id, ptr_to_u64(received));
	assert_string_equal(received, sent);
	assert_int_equal(rdma_get_send_comp(from, &wc), 1);
	assert_int_equal(wc.status, IBV_WC_SUCCESS);
	assert_int_equal(wc.wr_id, ptr_to_u64(sent));
	must(rdma_dereg_mr(in));
	must(rdma_dereg_mr(out));
}

pid_t in_child(void (*job)(void *argument), void *argument)
{
	pid_t child;

#ifdef __SANITIZE_THREAD__
	skip_unless(false, "ThreadSanitizer does not let a child start threads");
#endif
	fflush(NULL);
	child = fork();
	assert_int_not_equal(child, -1);
	if (child)
		return child;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	setenv("CMOCKA_TEST_ABORT", "1", true);
	kept_count = 0;
	set_up(NULL);
	job(argument);
	tear_down(NULL);
	_exit(0);
}

void assert_child_succeeds(pid_t child)
{
	int status;

	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}
