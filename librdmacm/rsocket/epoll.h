/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The sets of repoll_create(). */
#ifndef LIBRDMACM_RSOCKET_EPOLL_H
#define LIBRDMACM_RSOCKET_EPOLL_H

#include <stdbool.h>

/* Frees what we keep for the set @fd, and returns whether there was one. */
bool epoll_set_forget(int fd);

#endif
