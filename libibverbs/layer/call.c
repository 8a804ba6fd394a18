/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Tells the started plug-ins of a call: from the top down before it, and back up after it. */
#include <errno.h>
#include <stdatomic.h>

#include "libibverbs/layer/host.h"
#include "util/reason.h"

const struct verbena_plugin *_Atomic layer_plugins[VERBENA_LAYER_SLOTS];

/* clang-format off */
#define CAN_FAIL_ERRNO true
#define CAN_FAIL_POINTER true
#define CAN_FAIL_ZERO false
#define CAN_FAIL_VOID false
#define LIBRARY_CALL(name, can_fail) { "ibv_" #name, can_fail },
#define OPERATION(name, missing, ...) { "ibv_" #name, CAN_FAIL_##missing },

static const struct {
	const char *name;
	bool can_fail;
} calls[VERBENA_CALLS] = {
	VERBS_CONTEXT_OPS(OPERATION, OPERATION)
	VERBENA_LIBRARY_CALLS(LIBRARY_CALL)
};
/* clang-format on */

const char *verbena_call_name(enum verbena_call_id id)
{
	bool of_librdmacm = id >= VERBENA_CALL_rdma_create_event_channel;

	return calls[id].name + (of_librdmacm ? strlen("ibv_") : 0);
}

bool verbena_call_can_fail(enum verbena_call_id id)
{
	return calls[id].can_fail;
}

unsigned int *verbena_call_purpose(void)
{
	static __thread unsigned int purpose;

	return &purpose;
}

int verbena_call_begin(struct verbena_call *call)
{
	int saved_errno = errno;
	int err = 0;

	call->reasons = verbena_why_count();
	call->reached = 0;
	for (int slot = VERBENA_LAYER_SLOTS - 1; slot > VERBENA_LAYER_DEVICE && !err; slot--) {
		/* Pairs with the store in load.c. */
		const struct verbena_plugin *plugin =
			atomic_load_explicit(&layer_plugins[slot], memory_order_acquire);

		if (!plugin)
			continue;
		call->reached |= 1U << slot;
		err = plugin->before(call);
		if (!calls[call->id].can_fail)
			err = 0;
	}
	errno = saved_errno;
	return err;
}

int verbena_call_end(struct verbena_call *call, int err)
{
	int saved_errno = errno;

	call->err = err;
	for (unsigned int left = call->reached; left; left &= left - 1)
		layer_plugins[__builtin_ctz(left)]->after(call);
	errno = saved_errno;
	return err;
}

int announce_refusal(struct verbena_call *call, int err)
{
	int injected = verbena_call_begin(call);

	call->reasons--;
	return verbena_call_end(call, injected ?: err);
}

static void unlock_mutex(void *mutex)
{
	pthread_mutex_unlock(mutex);
}

static int wait_for_acks(const struct verbena_ack_wait *wait)
{
	pthread_mutex_lock(wait->mutex);
	pthread_cleanup_push(unlock_mutex, wait->mutex);
	while (verbena_acks_missing(wait) > 0)
		pthread_cond_wait(wait->cond, wait->mutex);
	pthread_cleanup_pop(true);
	return 0;
}

void verbena_await_acks(struct verbena_ack_wait *wait)
{
	struct verbena_call call = { .id = VERBENA_CALL_await_acks, .object = wait };
	bool missing;

	pthread_mutex_lock(wait->mutex);
	missing = verbena_acks_missing(wait) > 0;
	pthread_mutex_unlock(wait->mutex);
	if (missing)
		verbena_announce(&call, wait_for_acks(wait));
}
