/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Which limit an object that could not be made ran into. */
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "layers/check/check.h"

#define KIB 1024
/* Of the sizes that drivers give a CQE and a WQE, the commonest. */
#define ENTRY_BYTES 64

static bool query_device(const struct verbena_call *call, struct ibv_device_attr *attr)
{
	return !context_of(call->context)
			->bare->query_device_ex(call->context, NULL, (void *)attr, sizeof(*attr));
}

static uint64_t status_field(const char *field, int base)
{
	FILE *file = fopen("/proc/self/status", "re");
	uint64_t value = 0;
	char line[256];

	if (!file)
		return 0;
	while (fgets(line, sizeof(line), file))
		if (!strncmp(line, field, strlen(field)))
			value = strtoull(line + strlen(field), NULL, base);
	fclose(file);
	return value;
}

/* Only a kernel's devices pin memory, and those are the ones that give no reasons. */
static bool say_locked_memory(struct text *text, const struct verbena_call *call, uint64_t bytes,
			      const char *what)
{
	uint64_t page = sysconf(_SC_PAGESIZE), pinned;
	struct rlimit limit;

	if ((call->err != -ENOMEM && call->err != -EPERM) ||
	    !context_of(call->context)->backend->bare_errors || getrlimit(RLIMIT_MEMLOCK, &limit) ||
	    limit.rlim_cur == RLIM_INFINITY || status_field("CapEff:", 16) >> CAP_IPC_LOCK & 1)
		return false;
	pinned = status_field("VmPin:", 10) * KIB;
	/* A range may touch two pages that it does not fill. */
	if ((call->err == -EPERM && limit.rlim_cur) ||
	    (bytes < limit.rlim_cur && pinned + bytes + 2 * page <= limit.rlim_cur))
		return false;
	return say(
		text,
		"%s %" PRIu64 " bytes (%" PRIu64 " KiB) of locked memory, %" PRIu64
		" KiB are pinned already, and RLIMIT_MEMLOCK is %" PRIu64 " bytes (%" PRIu64
		" KiB); raise it with ulimit -l, limits.conf or the container's --ulimit memlock",
		what, bytes, div_round_up(bytes, KIB), pinned / KIB, (uint64_t)limit.rlim_cur,
		(uint64_t)limit.rlim_cur / KIB);
}

static bool say_too_large(struct text *text, const char *field, uint32_t value, uint32_t limit)
{
	return value > limit &&
	       say(text, "%s is %u, and this device allows %u; ask for no more than that", field,
		   value, limit);
}

static bool is_about_size(const struct verbena_call *call)
{
	return call->err == -EINVAL || call->err == -ENOMEM;
}

bool diagnose_registration(struct text *text, const struct verbena_call *call)
{
	const struct registration *asked = call->detail;

	if (call->err == -EINVAL && !(asked->access & IBV_ACCESS_LOCAL_WRITE) &&
	    asked->access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC))
		return say(text, "access allows remote writes or atomics, but not local writes; "
				 "add IBV_ACCESS_LOCAL_WRITE");
	return say_locked_memory(text, call, asked->length, "the region needs");
}

bool diagnose_cq_size(struct text *text, const struct verbena_call *call)
{
	int cqe = ((const struct cq_creation *)call->detail)->cqe;
	struct ibv_device_attr device;
	char what[64];

	if (call->err == -EINVAL && cqe < 1)
		return say(text, "cqe is %d; ask for at least 1", cqe);
	if (is_about_size(call) && query_device(call, &device) &&
	    say_too_large(text, "cqe", cqe, device.max_cqe))
		return true;
	snprintf(what, sizeof(what), "a CQ of %d entries needs about", cqe);
	return say_locked_memory(text, call, pow2_up((uint64_t)cqe + 1) * ENTRY_BYTES, what);
}

bool diagnose_srq_creation(struct text *text, const struct verbena_call *call)
{
	const struct ibv_srq_attr *asked = &((const struct srq_creation *)call->detail)->asked;
	struct ibv_device_attr device;

	if (is_about_size(call) && query_device(call, &device) &&
	    (say_too_large(text, "max_wr", asked->max_wr, device.max_srq_wr) ||
	     say_too_large(text, "max_sge", asked->max_sge, device.max_srq_sge)))
		return true;
	return say_locked_memory(text, call, pow2_up(asked->max_wr) * ENTRY_BYTES,
				 "the SRQ needs about");
}

#define CAPABILITY(field)                                         \
	{                                                         \
		"cap." #field, offsetof(struct ibv_qp_cap, field) \
	}

/* The likeliest first. */
static const struct capability {
	const char *name;
	size_t offset;
} capabilities[] = {
	CAPABILITY(max_inline_data), CAPABILITY(max_send_sge), CAPABILITY(max_recv_sge),
	CAPABILITY(max_send_wr),     CAPABILITY(max_recv_wr),
};

static uint32_t *field_of(struct ibv_qp_cap *cap, const struct capability *capability)
{
	return (uint32_t *)(void *)((char *)cap + capability->offset);
}

static bool can_create(const struct qp_creation *creation, const struct capability *capability,
		       uint32_t value)
{
	const struct verbs_context_ops *bare = context_of(creation->pd->context)->bare;
	struct ibv_qp_init_attr attr = creation->asked;
	struct ibv_qp *qp;

	*field_of(&attr.cap, capability) = value;
	qp = bare->create_qp(creation->pd, &attr);
	if (qp)
		bare->destroy_qp(qp);
	return qp;
}

/* No query gives the limit for inline data, and the others may be lower than the device says. */
static bool say_limit_by_trial(struct text *text, const struct qp_creation *creation,
			       const struct capability *capability)
{
	struct ibv_qp_cap cap = creation->asked.cap;
	uint32_t asked = *field_of(&cap, capability), good = 1, bad = asked;

	if (asked <= good || !can_create(creation, capability, good) ||
	    can_create(creation, capability, asked))
		return false;
	while (bad - good > 1) {
		uint32_t middle = good + (bad - good) / 2;

		*(can_create(creation, capability, middle) ? &good : &bad) = middle;
	}
	return say_too_large(text, capability->name, asked, good);
}

static bool say_over_device_limit(struct text *text, const struct verbena_call *call,
				  const struct ibv_qp_init_attr *asked)
{
	const struct ibv_qp_cap *cap = &asked->cap;
	struct ibv_device_attr device;

	if (!query_device(call, &device))
		return false;
	if (say_too_large(text, "cap.max_send_wr", cap->max_send_wr, device.max_qp_wr) ||
	    say_too_large(text, "cap.max_send_sge", cap->max_send_sge, device.max_sge))
		return true;
	return !asked->srq &&
	       (say_too_large(text, "cap.max_recv_wr", cap->max_recv_wr, device.max_qp_wr) ||
		say_too_large(text, "cap.max_recv_sge", cap->max_recv_sge, device.max_sge));
}

/*
 * The trials have a CQ of their own. Destroying a QP takes its CQs' locks, and a thread amid an
 * extended poll holds such a lock while it may be waiting for ours.
 */
static bool say_any_limit_by_trial(struct text *text, struct qp_creation creation)
{
	struct ibv_context *context = creation.pd->context;
	const struct verbs_context_ops *bare = context_of(context)->bare;
	struct ibv_cq *cq = bare->create_cq(context, 1, NULL, 0);
	bool found = false;

	if (!cq)
		return false;
	verbs_init_cq(cq, context, NULL, NULL);
	creation.asked.send_cq = creation.asked.send_cq ? cq : NULL;
	creation.asked.recv_cq = creation.asked.recv_cq ? cq : NULL;
	for (size_t i = 0; !found && i < ARRAY_SIZE(capabilities); i++)
		found = say_limit_by_trial(text, &creation, &capabilities[i]);
	bare->destroy_cq(cq);
	return found;
}

bool diagnose_qp_creation(struct text *text, const struct verbena_call *call)
{
	const struct qp_creation *creation = call->detail;
	const struct ibv_qp_cap *cap = &creation->asked.cap;
	uint64_t entries = pow2_up(cap->max_send_wr) + pow2_up(cap->max_recv_wr);

	if (is_about_size(call) && say_over_device_limit(text, call, &creation->asked))
		return true;
	/* A trial that fails for lack of memory would be taken for a limit. */
	if (call->err == -EINVAL && creation->pd && say_any_limit_by_trial(text, *creation))
		return true;
	return say_locked_memory(text, call, entries * ENTRY_BYTES, "the QP needs about");
}
