/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The steps of a pingpong, in the order in which a program takes them. A step that fails explains
 * itself and exits.
 *
 * The client sends a message, the server sends the same bytes back, and the client sends the next.
 * That happens on one lane, a QP at each end, or with an SRQ on several at once.
 */
#ifndef EXAMPLES_PINGPONG_PINGPONG_H
#define EXAMPLES_PINGPONG_PINGPONG_H

#include "examples/common.h"
#include "examples/pingpong/address.h"

#define COMMON_OPTIONS "pdisrnlegc"
#define MAX_LANES 256
#define QKEY 0x11111111

enum {
	RECEIVE_ID = 1,
	SEND_ID = 2
};

struct options {
	/* NULL in the server. */
	const char *server;
	const char *device;
	unsigned int tcp_port;
	unsigned int ib_port;
	unsigned int size;
	unsigned int mtu;
	unsigned int num_qp;
	unsigned int rx_depth;
	unsigned int iters;
	unsigned int sl;
	/* Negative: no GID. */
	int gid_index;
	bool shared_receives;
	/* -c and -n are the XRC version's: clients, and round trips with each. */
	bool many_clients;
	bool events;
	bool check;
	bool odp;
	bool implicit_odp;
	bool prefetch;
	bool timestamps;
	bool device_memory;
	bool new_send;
};

struct lane {
	struct ibv_qp *qp;
	struct address local;
	struct address remote;
	bool send_inline;
	bool sending;
	bool our_turn;
};

/* One registered block: room for a GRH on UD, the message that comes in, the one that goes out. */
struct buffer {
	uint8_t *host;
	size_t length;
	/* With device memory, @host is only a copy for filling and checking. */
	struct ibv_dm *dm;
	struct ibv_mr *mr;
	size_t in_offset;
	/* The same as @in_offset, except in a client that compares the two messages. */
	size_t out_offset;
};

/* The device's clock cycles from one receive completion to the next. */
struct intervals {
	uint64_t mask;
	uint64_t previous;
	uint64_t least;
	uint64_t most;
	uint64_t sum;
	unsigned int stamps;
};

struct pingpong {
	struct options opt;
	enum ibv_qp_type qp_type;
	struct ibv_context *context;
	struct ibv_device_attr_ex device;
	struct ibv_port_attr port;
	struct ibv_pd *pd;
	struct buffer buffer;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	struct ibv_cq_ex *timestamp_cq;
	struct intervals intervals;
	struct ibv_xrcd *domain;
	struct ibv_srq *srq;
	struct ibv_ah *ah;
	struct lane lanes[MAX_LANES];
	unsigned int sends_posted;
	unsigned int sends_done;
	unsigned int received;
	unsigned int invalid;
	double seconds;
};

/* Makes a lane's QP ready to send, once lane->remote is known. */
typedef void connect_fn(struct pingpong *pp, struct lane *lane);

/* options.c. @opt comes with the defaults, and @letters are the options that the program takes. */
extern const struct options default_options;
void parse_options(struct options *opt, const char *letters, int argc, char **argv);

/*
 * endpoint.c. An endpoint is an open port with a PD, a buffer and a CQ. finish() prints the
 * results, closes the endpoint and gives the exit status.
 */
void open_port(struct pingpong *pp, enum ibv_qp_type qp_type);
void open_endpoint(struct pingpong *pp, enum ibv_qp_type qp_type);
void check_release(int error, const char *object);
void close_endpoint(struct pingpong *pp);
int finish(struct pingpong *pp);

/* qp.c. New QPs are in INIT, with their receives posted. */
void create_qps(struct pingpong *pp);
void init_qp(struct pingpong *pp, struct ibv_qp *qp);
void modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask);
struct ibv_ah_attr path_to(const struct pingpong *pp, const struct address *remote);
void connect_qp(struct pingpong *pp, struct lane *lane);

/* tcp.c. @what names the data in a message about a failure. */
int call_server(const char *host, unsigned int port);
int listen_on(unsigned int port, unsigned int clients);
int accept_client(int listener);
void send_all(int fd, const void *data, size_t length, const char *what);
void receive_all(int fd, void *data, size_t length, const char *what);

/* exchange.c. @addresses go each way, of which the lanes' are the first. */
void meet_peer(struct pingpong *pp, unsigned int addresses, connect_fn *connect_lane);

/* bounce.c */
void post_receive(struct pingpong *pp);
void post_send(struct pingpong *pp, struct lane *lane);
void bounce(struct pingpong *pp);

/* buffer.c */
void create_buffer(struct pingpong *pp);
struct ibv_sge buffer_sge(const struct buffer *buffer, size_t offset, size_t length);
void buffer_to_device(struct buffer *buffer, size_t offset, size_t length);
void buffer_from_device(struct buffer *buffer, size_t offset, size_t length);

/* message.c */
void write_message(struct pingpong *pp, unsigned int number);
void check_message(struct pingpong *pp, uint32_t byte_len);

/* cq.c. next_completion() waits for one, and only returns one that succeeded. */
void create_cq(struct pingpong *pp);
void next_completion(struct pingpong *pp, struct ibv_wc *wc);
void print_intervals(const struct intervals *intervals);

#endif
