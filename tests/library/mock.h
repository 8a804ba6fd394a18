/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A backend and a provider inside the test program, for behaviour that no device shows on demand.
 * The provider has only the queries; a test adds operations with verbs_set_ops().
 */
#ifndef TESTS_LIBRARY_MOCK_H
#define TESTS_LIBRARY_MOCK_H

#include "libibverbs/backend.h"
#include "libibverbs/layer.h"
#include "tests/library/support.h"

#define MOCK_PORT "class/infiniband/mock0/ports/1"
#define MOCK_GIDS 6

extern struct verbena_backend mock_backend;
extern struct ibv_port_attr mock_port;
extern int mock_open_descriptors;

/* A fixture whose state is a context on mock0, with one Ethernet port and an empty GID table. */
int mock_open(void **state);
int mock_close(void **state);
#define mock_test(test) cmocka_unit_test_setup_teardown(test, mock_open, mock_close)

/* @address is as for inet_pton(); @type and @interface are as sysfs spells them, or NULL. */
union ibv_gid mock_set_gid(int index, const char *address, const char *type, const char *interface);
union ibv_gid gid_of(const char *address);

void mock_raise_event(enum ibv_event_type type, uint64_t element);

#endif
