/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * One thread for all streams of a process. It does what the kernel does for TCP behind an
 * application's back: it completes connections, notices that peers are gone, and sends keep-alives.
 * It never touches data.
 */
#ifndef LIBRDMACM_RSOCKET_SERVICE_H
#define LIBRDMACM_RSOCKET_SERVICE_H

#include "librdmacm/rsocket/socket.h"

/* Keeps the thread from reading events, which changes ids. Take it before a socket's lock. */
void service_lock(void);
void service_unlock(void);

/* For a caller that holds @sock's lock, which is dropped meanwhile. */
void service_lock_for(struct sock *sock);

/* With the lock: gives @sock an id whose events the thread handles, starting it if need be. */
int service_create_id(struct sock *sock);

/* With @sock's lock, after it has connected or its keep-alive options have changed. */
void service_schedule_probe(struct sock *sock);

/* With @sock's lock, after it has connected: sets a limit to must_hear_first. */
void service_limit_silence(struct sock *sock);

/* In the child of a fork(). */
void service_forget(void);

#endif
