/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * rping: bounces text off a server, which moves it by RDMA read and write.
 *
 * The client advertises its source, which the server reads. Then it advertises its sink, where the
 * server writes the text back. The server answers each advertisement once it has dealt with it.
 */
#include <endian.h>
#include <pthread.h>
#include <stdio.h>

#include "examples/cm/link.h"

struct advertisement {
	__be64 address;
	__be32 rkey;
	__be32 length;
};

_Static_assert(sizeof(struct advertisement) == 16, "the size of every message");

struct buffer {
	struct advertisement incoming;
	struct advertisement outgoing;
	/* The source, and behind it the client's sink. */
	char text[];
};

static const struct rdma_addrinfo hints = { .ai_port_space = RDMA_PS_TCP };

static struct {
	struct place server;
	const char *source;
	unsigned int size;
	unsigned int count;
	bool is_server, is_client, persistent, own_qp, verbose, validate, debug;
} opt = { .server.port = 7174, .size = 64 };

#define debug(...) ((void)(opt.debug && printf(__VA_ARGS__)))

static void expect_message(struct link *link)
{
	struct buffer *buffer = link->buffer;

	link_post_receive(link, &buffer->incoming, sizeof(buffer->incoming));
}

static void send_message(struct link *link)
{
	struct buffer *buffer = link->buffer;

	link_post_send(link, (struct ibv_send_wr){ .opcode = IBV_WR_SEND }, &buffer->outgoing,
		       sizeof(buffer->outgoing));
}

/* The peer says nothing more until it is answered, so the message stays intact that long. */
static bool await_message(struct link *link)
{
	if (!link_await_receives(link, 0))
		return false;
	if (link->last_receive.byte_len != sizeof(struct advertisement)) {
		fprintf(stderr, "A message of %u bytes is not from rping\n",
			link->last_receive.byte_len);
		link->failed = true;
		return false;
	}
	expect_message(link);
	return true;
}

static void create_queues(struct link *link)
{
	link->own_qp = opt.own_qp;
	/* The server needs remote writes too: that is how iWARP delivers what a read asked for. */
	link_create_queues(link, 2, sizeof(struct buffer) + 2 * (size_t)opt.size,
			   IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE);
	expect_message(link);
	debug("created QP %#x on %s\n", link->qp->qp_num,
	      ibv_get_device_name(link->id->verbs->device));
}

/* Reads or writes @size bytes where the last message says. */
static bool transfer(struct link *link, enum ibv_wr_opcode opcode, uint32_t size)
{
	struct buffer *buffer = link->buffer;
	struct ibv_send_wr wr = {
		.opcode = opcode,
		.wr.rdma = { be64toh(buffer->incoming.address), be32toh(buffer->incoming.rkey) },
	};

	debug("%s %u bytes at %#llx, rkey %#x\n",
	      opcode == IBV_WR_RDMA_READ ? "reading" : "writing", size,
	      (unsigned long long)wr.wr.rdma.remote_addr, wr.wr.rdma.rkey);
	link_post_send(link, wr, buffer->text, size);
	return link_await_sends(link);
}

/* The rest of a ping, once its first message is there. */
static bool answer_ping(struct link *link)
{
	struct buffer *buffer = link->buffer;
	uint32_t size = be32toh(buffer->incoming.length);

	if (size > opt.size) {
		fprintf(stderr, "The client's pings have %u bytes; our --size is %u\n", size,
			opt.size);
		return false;
	}
	if (!transfer(link, IBV_WR_RDMA_READ, size))
		return false;
	if (opt.verbose)
		printf("server ping data: %.*s\n", (int)size, buffer->text);
	send_message(link);

	if (!await_message(link) ||
	    !transfer(link, IBV_WR_RDMA_WRITE, min(size, be32toh(buffer->incoming.length))))
		return false;
	send_message(link);
	return true;
}

/* True if the client left between two pings. */
static bool serve(struct rdma_cm_id *id)
{
	struct rdma_event_channel *channel = id->channel;
	struct link link = { 0 };
	bool complete;

	link_adopt(&link, id);
	create_queues(&link);
	link_accept(&link);
	complete = link_await_established(&link);
	while (complete && await_message(&link))
		complete = answer_ping(&link);
	if (link.flushed || link_has_seen(&link, RDMA_CM_EVENT_DISCONNECTED))
		fprintf(stderr, "server DISCONNECT EVENT...%s\n", complete ? "" : " during a ping");
	link_destroy(&link);
	rdma_destroy_event_channel(channel);
	return complete && !link.failed;
}

static void *serve_in_thread(void *id)
{
	serve(id);
	return NULL;
}

/* With an event channel of its own, so that another thread can take it over. */
static struct rdma_cm_id *next_client(struct rdma_cm_id *listener)
{
	struct rdma_cm_id *id = next_request(listener);

	if (rdma_migrate_id(id, create_event_channel()))
		die_why(errno, "Couldn't give the connection its own channel");
	return id;
}

static bool run_server(struct rdma_event_channel *channel)
{
	struct rdma_cm_id *listener = create_id(channel, RDMA_PS_TCP, NULL), *id;

	listen_at(listener, opt.server, hints);
	debug("listening to port %u\n", opt.server.port);
	while (opt.persistent) {
		pthread_t thread;
		int error = pthread_create(&thread, NULL, serve_in_thread, next_client(listener));

		if (error)
			die("Couldn't start a thread: %s", strerror(error));
		pthread_detach(thread);
	}
	id = next_client(listener);
	rdma_destroy_id(listener);
	return serve(id);
}

/* Returns when the server has dealt with @text. */
static void advertise(struct link *link, const char *text)
{
	struct buffer *buffer = link->buffer;

	buffer->outgoing = (struct advertisement){
		.address = htobe64(ptr_to_u64(text)),
		.rkey = htobe32(link->mr->rkey),
		.length = htobe32(opt.size),
	};
	debug("advertising %u bytes at %p, rkey %#x\n", opt.size, text, link->mr->rkey);
	send_message(link);
	require(link_await_sends(link) && await_message(link), link);
}

/* A label, then the characters from A to z, starting one later each time. */
static void compose(char *text, unsigned int number)
{
	unsigned int start = (unsigned int)snprintf(text, opt.size, "rdma-ping-%u: ", number);

	for (unsigned int i = start; i < opt.size; i++)
		text[i] = (char)('A' + (number + i - start) % ('z' - 'A' + 1));
	text[opt.size - 1] = '\0';
}

static void ping(struct link *link, unsigned int number)
{
	char *source = ((struct buffer *)link->buffer)->text, *sink = source + opt.size;

	compose(source, number);
	advertise(link, source);
	advertise(link, sink);
	if (opt.validate && memcmp(source, sink, opt.size) != 0)
		die("data mismatch in ping %u", number);
	if (opt.verbose)
		printf("ping data: %.*s\n", (int)opt.size, sink);
}

static void run_client(struct rdma_event_channel *channel)
{
	struct rdma_addrinfo *local = look_up_source(opt.source, hints);
	struct rdma_addrinfo *remote = look_up_remote(opt.server, hints);
	struct link link = { .id = create_id(channel, RDMA_PS_TCP, &link) };

	require(link_resolve_address(&link, local, remote) && link_resolve_route(&link), &link);
	create_queues(&link);
	link_connect(&link, remote);
	require(link_await_established(&link), &link);
	for (unsigned int number = 0; !opt.count || number < opt.count; number++)
		ping(&link, number);
	link_destroy(&link);
	rdma_freeaddrinfo(remote);
	rdma_freeaddrinfo(local);
}

static const struct choice choices[] = {
	{ 's', "server", "be the server", .flag = &opt.is_server },
	{ 'c', "client", "be the client", .flag = &opt.is_client },
	{ 'a', "address", "the server's address; :: listens on IPv6", "HOST",
	  .text = &opt.server.host },
	{ 'p', "port", "its port", "N", .number = { &opt.server.port, 1, 65535 } },
	{ 'I', "source", "the client's address", "ADDRESS", .text = &opt.source },
	{ 'S', "size", "size of a ping; in the server, the largest", "BYTES",
	  .number = { &opt.size, 23, 65536 } },
	{ 'C', "count", "pings that the client sends; 0 has no end", "N",
	  .number = { &opt.count, 0, INT_MAX } },
	{ 'V', "validate", "the client checks what comes back", .flag = &opt.validate },
	{ 'v', "verbose", "print the text of each ping", .flag = &opt.verbose },
	{ 'd', "debug", "print each step", .flag = &opt.debug },
	{ 'P', "persistent", "serve any number of clients, for ever", .flag = &opt.persistent },
	{ 'q', "own-qp", "create and modify the QP without librdmacm", .flag = &opt.own_qp },
	{ 0 },
};

int main(int argc, char **argv)
{
	const char *summary = "Bounces text off a server, which moves it by RDMA read and write.";
	struct rdma_event_channel *channel;
	bool success = true;

	parse_command_line(&(struct command_line){ summary, .choices = choices }, argc, argv);
	if (opt.is_server == opt.is_client)
		die("Give either --server or --client");
	if (opt.is_client && !opt.server.host)
		die("--client needs --address");

	/* Either side may end only by a signal. */
	setlinebuf(stdout);
	channel = create_event_channel();
	if (opt.is_server)
		success = run_server(channel);
	else
		run_client(channel);
	rdma_destroy_event_channel(channel);
	return success ? EXIT_SUCCESS : EXIT_FAILURE;
}
