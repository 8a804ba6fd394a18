/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What an asynchronous event is about, and how an event of either kind is acknowledged. */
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

static inline enum event_subject event_subject_of(enum ibv_event_type type)
{
	switch (type) {
	case IBV_EVENT_CQ_ERR:
		return EVENT_OF_CQ;
	case IBV_EVENT_QP_FATAL:
	case IBV_EVENT_QP_REQ_ERR:
	case IBV_EVENT_QP_ACCESS_ERR:
	case IBV_EVENT_COMM_EST:
	case IBV_EVENT_SQ_DRAINED:
	case IBV_EVENT_PATH_MIG:
	case IBV_EVENT_PATH_MIG_ERR:
	case IBV_EVENT_QP_LAST_WQE_REACHED:
		return EVENT_OF_QP;
	case IBV_EVENT_SRQ_ERR:
	case IBV_EVENT_SRQ_LIMIT_REACHED:
		return EVENT_OF_SRQ;
	case IBV_EVENT_WQ_FATAL:
		return EVENT_OF_WQ;
	default:
		return EVENT_OF_PORT;
	}
}

/* Wakes a destroy call that waits for the count, in verbena_await_acks(). */
static inline void count_acks(pthread_mutex_t *mutex, pthread_cond_t *cond, uint32_t *completed,
			      unsigned int count)
{
	pthread_mutex_lock(mutex);
	*completed += count;
	pthread_cond_signal(cond);
	pthread_mutex_unlock(mutex);
}

#endif
