/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Fuzzes the connection manager: its commands on two channels, and the letters that it gets. */
#include <netinet/in.h>

#include "softhca/cm/id.h"
#include "softhca/driver/cm_node.h"
#include "tests/robustness/fuzz/node.h"

#define COMMAND_OF(name) RDMA_USER_CM_CMD_##name
#define RESPONSE_OF(type) offsetof(struct rdma_ucm_##type, response)

enum action {
	COMMAND,     /* with the length in its header put right */
	RAW_COMMAND, /* less the argument's last bytes */
	LETTER,	     /* to the id whose handle is the argument, if there is one */
	WAIT,
	DEATH,
	REOPEN,
	ACTIONS
};

static const struct settings two_devices = { .devices = 2 };
static int channels[2];
static struct rdma_ucm_event_resp last_reply;

void fuzz_begin(uint8_t ethernet)
{
	const struct settings *settings;
	const char *root;

	require(!process_prepare(&settings, &root));
	isolation_begin(ethernet & 1);
	for (int i = 0; i < 2; i++)
		channels[i] = without_blocking(cm_node_open(&two_devices));
}

void fuzz_end(void)
{
	for (int i = 0; i < 2; i++)
		verbena_backend_1.close(channels[i]);
	isolation_end();
}

/* Where the request has an address, or -1. */
static int address_in(uint32_t command)
{
	switch (command) {
	case COMMAND_OF(CREATE_ID):
		return RESPONSE_OF(create_id);
	case COMMAND_OF(DESTROY_ID):
	case COMMAND_OF(LEAVE_MCAST):
	case COMMAND_OF(QUERY_ROUTE):
	case COMMAND_OF(QUERY):
	case COMMAND_OF(INIT_QP_ATTR):
	case COMMAND_OF(GET_EVENT):
	case COMMAND_OF(MIGRATE_ID):
	case COMMAND_OF(JOIN_IP_MCAST):
	case COMMAND_OF(JOIN_MCAST):
	case COMMAND_OF(SET_OPTION):
		return 0;
	default:
		return -1;
	}
}

/* A reply and an option each get just the room that the command claims. An option follows it. */
static int run_command(struct step *step, size_t length, bool mend)
{
	struct rdma_ucm_cmd_hdr *header = (void *)step->bytes;
	struct rdma_ucm_set_option *option = (void *)(header + 1);
	bool sets_option = header->cmd == COMMAND_OF(SET_OPTION);
	int at = address_in(header->cmd), err;
	uint64_t *address = (uint64_t *)(void *)(header + 1) + max(at, 0) / 8;
	size_t room = header->out;
	void *memory;

	if (mend)
		header->in = length - sizeof(*header);
	if (sets_option)
		room = option->optlen %= MOST_STEP_BYTES / 2;
	memory = malloc(room);
	if (sets_option)
		memcpy(memory, option + 1, room);
	if (at >= 0 && *address)
		*address = ptr_to_u64(memory);
	err = write_command(channels[step->target % 2], step->bytes, length);
	memcpy(&last_reply, memory, min(room, sizeof(last_reply)));
	free(memory);
	return err;
}

static void hear_from_peer(struct step *step)
{
	struct engine *engine = engine_of(channels[0]);
	struct mailbox *mailbox = engine->mailbox;
	struct message *message = (void *)step->bytes;
	const struct id *id;

	engine_enter(engine);
	id = sparse_get(&container_of(mailbox, struct cm, mailbox)->handles, step->argument);
	if (step->action % ACTIONS == DEATH) {
		mailbox->member_gone(mailbox, step->target % 2);
	} else {
		message->to = id ? id->communication_id : message->to;
		mailbox->receive(mailbox, step->target % 2, message, step->size);
	}
	engine_leave(engine);
}

int fuzz_step(struct step *step)
{
	replace_tokens(step, channels, 2);
	switch (step->action % ACTIONS) {
	case COMMAND:
		return run_command(step, step->size, true);
	case RAW_COMMAND:
		return run_command(step, step->size - min(step->argument % 4U, step->size), false);
	case WAIT:
		isolation_tick(engine_of(channels[0]), step->argument * SECOND);
		break;
	case REOPEN:
		verbena_backend_1.close(channels[step->target % 2]);
		channels[step->target % 2] = without_blocking(cm_node_open(&two_devices));
		break;
	default:
		hear_from_peer(step);
	}
	return 0;
}

/* The seeds. Channel 0 has the server and channel 1 the client. */

/* Gives the reply's first word. */
static uint32_t ask(int channel, uint32_t command, const void *request, size_t size)
{
	uint32_t bytes[MOST_STEP_BYTES / 4], word;
	const struct rdma_ucm_cmd_hdr header = { command, size, 512 };

	memcpy(bytes, &header, sizeof(header));
	memcpy(&bytes[2], request, size);
	seed_step(COMMAND, channel, 0, bytes, sizeof(header) + size);
	memcpy(&word, &last_reply, sizeof(word));
	return word;
}

#define ASK(channel, name, type, ...)                                            \
	ask(channel, COMMAND_OF(name), &(struct rdma_ucm_##type){ __VA_ARGS__ }, \
	    sizeof(struct rdma_ucm_##type))

/* Gives the event's id. */
static uint32_t expect(int channel, enum cm_event_type type)
{
	ASK(channel, GET_EVENT, get_event, 1);
	require(last_reply.event == type);
	return last_reply.id;
}

static struct sockaddr_in6 loopback(int family)
{
	const struct sockaddr_in v4 = { AF_INET, htons(7174), { htonl(INADDR_LOOPBACK) }, { 0 } };
	struct sockaddr_in6 address = { AF_INET6, htons(7174), 0, IN6ADDR_LOOPBACK_INIT, 0 };

	if (family == AF_INET)
		memcpy(&address, &v4, sizeof(v4));
	return address;
}

static uint32_t create_id(int channel, uint16_t space)
{
	return ASK(channel, CREATE_ID, create_id, .uid = 1, .response = 1, .ps = space);
}

static void set_option(int channel, uint32_t id, uint32_t name, uint32_t size)
{
	const struct {
		struct rdma_ucm_set_option request;
		uint32_t value;
	} option = { { 1, id, RDMA_OPTION_ID, name, size }, 1 };

	ask(channel, COMMAND_OF(SET_OPTION), &option, sizeof(option));
}

/* Gives the client's id. */
static uint32_t resolve_address(uint16_t space)
{
	uint32_t client = create_id(1, space);

	ASK(1, RESOLVE_IP, resolve_ip, .timeout_ms = 1, .dst_addr = loopback(AF_INET),
	    .id = client);
	expect(1, CM_ADDR_RESOLVED);
	set_option(1, client, RDMA_OPTION_ID_TOS, 1);
	return client;
}

static uint32_t resolve(uint16_t space)
{
	uint32_t client = resolve_address(space);

	ASK(1, RESOLVE_ROUTE, resolve_route, .timeout_ms = 1, .id = client);
	expect(1, CM_ROUTE_RESOLVED);
	return client;
}

static uint32_t listen_in(uint16_t space)
{
	uint32_t listener = create_id(0, space);

	ASK(0, BIND_IP, bind_ip, .addr = loopback(AF_INET), .id = listener);
	ASK(0, LISTEN, listen, .id = listener, .backlog = 1);
	return listener;
}

static void seed_connection(uint16_t space, bool accepted)
{
	const struct rdma_ucm_conn_param offer = { .qp_num = 2, .private_data_len = 8, .valid = 1 };
	uint32_t listener, client, server;

	seed_begin(0);
	listener = listen_in(space);
	client = resolve(space);
	ASK(1, CONNECT, connect, .conn_param = offer, .id = client);
	server = expect(0, CM_CONNECT_REQUEST);
	ASK(0, QUERY_ROUTE, query, .response = 1, .id = server);
	for (uint32_t option = 0; option <= RDMA_USER_CM_QUERY_GID; option++)
		ASK(1, QUERY, query, .response = 1, .id = client, .option = option);
	ASK(0, INIT_QP_ATTR, init_qp_attr, .response = 1, .id = server, .qp_state = IBV_QPS_RTR);
	if (accepted)
		ASK(0, ACCEPT, accept, .uid = 2, .conn_param = offer, .id = server);
	else
		ASK(0, REJECT, reject, .id = server, .private_data_len = 4);
	if (accepted && space == RDMA_PS_TCP) {
		expect(1, CM_CONNECT_RESPONSE);
		ASK(1, ACCEPT, accept, .id = client);
		expect(0, CM_ESTABLISHED);
		ASK(1, DISCONNECT, disconnect, .id = client);
		ASK(0, DISCONNECT, disconnect, .id = server);
	}
	seed_step(WAIT, 0, 100, NULL, 0);
	ASK(0, MIGRATE_ID, migrate_id, .response = 1, .id = client, .fd = TOKEN_FD + 1);
	ASK(0, DESTROY_ID, destroy_id, .response = 1, .id = listener);
	seed_end();
}

static void seed_group(void)
{
	struct rdma_ucm_join_mcast join = { .response = 1,
					    .addr_size = sizeof(struct sockaddr_in) };
	const struct sockaddr_in group = { AF_INET, 0, { htonl(0xef000001) }, { 0 } };
	uint32_t membership;

	seed_begin(0);
	join.id = resolve_address(RDMA_PS_UDP);
	memcpy(&join.addr, &group, sizeof(group));
	membership = ask(1, COMMAND_OF(JOIN_MCAST), &join, sizeof(join));
	expect(1, CM_MULTICAST_JOIN);
	ASK(1, LEAVE_MCAST, destroy_id, .response = 1, .id = membership);
	seed_end();
}

/* The forms that take any family of address. */
static void seed_addresses(void)
{
	struct rdma_ucm_bind bind = { .addr_size = sizeof(struct sockaddr_in6) };
	struct rdma_ucm_resolve_addr resolution = { .timeout_ms = 1,
						    .dst_size = sizeof(struct sockaddr_in6) };
	const struct sockaddr_in6 address = loopback(AF_INET6);

	seed_begin(0);
	bind.id = create_id(0, RDMA_PS_TCP);
	bind.addr.ss_family = AF_INET6;
	set_option(0, bind.id, RDMA_OPTION_ID_REUSEADDR, 4);
	ask(0, COMMAND_OF(BIND), &bind, sizeof(bind));
	resolution.id = create_id(1, RDMA_PS_IB);
	memcpy(&resolution.dst_addr, &address, sizeof(address));
	ask(1, COMMAND_OF(RESOLVE_ADDR), &resolution, sizeof(resolution));
	seed_end();
}

static void seed_letters(void)
{
	struct message letter = { .from = 9, .kind = MESSAGE_REQ, .qp_type = IBV_QPT_RC };
	const struct sockaddr_in6 address = loopback(AF_INET);
	uint32_t server;

	memcpy(&letter.source, &address, sizeof(address));
	letter.destination = letter.source;
	seed_begin(0);
	seed_step(LETTER, 0, (int)listen_in(RDMA_PS_TCP), &letter, sizeof(letter));
	server = expect(0, CM_CONNECT_REQUEST);
	ASK(0, ACCEPT, accept, .uid = 2, .conn_param.valid = 1, .id = server);
	letter.kind = MESSAGE_RTU;
	seed_step(LETTER, 0, (int)server, &letter, sizeof(letter));
	seed_step(DEATH, 0, 0, NULL, 0);
	seed_end();
}

void fuzz_write_seeds(void)
{
	for (int accepted = 0; accepted < 2; accepted++) {
		seed_connection(RDMA_PS_TCP, accepted);
		seed_connection(RDMA_PS_UDP, accepted);
	}
	seed_group();
	seed_addresses();
	seed_letters();
}
