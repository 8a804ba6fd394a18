/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A socket's options, which an accepted socket inherits from its listener. */
#ifndef LIBRDMACM_RSOCKET_OPTIONS_H
#define LIBRDMACM_RSOCKET_OPTIONS_H

#include <stdint.h>
#include <sys/socket.h>

/* Of a send queue, the slots that data leaves free for credits and control messages. */
#define CONTROL_SLOTS 4
#define MIN_QUEUE_SIZE (4 * CONTROL_SLOTS)

struct sock_options {
	int send_buffer, receive_buffer;
	int send_queue, receive_queue;
	int inline_size;
	int iomap_size;
	int reuse_address, v6_only, tos;
	int keep_alive, keep_idle;
	/* Kept only to be read back: nothing is ever delayed, urgent or retried by us. */
	int no_delay, oob_inline, keep_interval, keep_count;
	struct linger linger;
	struct timeval send_timeout, receive_timeout;
};

const struct sock_options *sock_default_options(void);

/* How long to poll before sleeping. */
uint64_t sock_spin_ns(void);

#endif
