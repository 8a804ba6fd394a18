/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Which member of an asynchronous event's element is set. */
#ifndef LIBIBVERBS_EVENT_H
#define LIBIBVERBS_EVENT_H

#include <infiniband/verbs.h>

enum event_subject {
	EVENT_OF_CQ,
	EVENT_OF_QP,
	EVENT_OF_SRQ,
	EVENT_OF_WQ,
	EVENT_OF_PORT, /* or of the whole device, or in the form of legacy XRC */
};

enum event_subject event_subject_of(enum ibv_event_type type);

#endif
