/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Names the command that the kernel refused, and what is known to cause its errno. */
#include <rdma/ib_user_verbs.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "libibverbs/cmd/explain.h"
#include "libibverbs/extended_abi.h"
#include "util/reason.h"

#define PLAIN(name) [IB_USER_VERBS_CMD_##name] = #name
#define EX_ONLY(name) [IB_USER_VERBS_EX_CMD_##name] = #name
#define DIALECT(name) [EXTENDED_CMD_##name] = #name

static const char *const names[IB_USER_VERBS_CMD_COMMAND_MASK + 1] = {
	PLAIN(GET_CONTEXT),
	PLAIN(QUERY_DEVICE),
	PLAIN(QUERY_PORT),
	PLAIN(ALLOC_PD),
	PLAIN(DEALLOC_PD),
	PLAIN(CREATE_AH),
	PLAIN(DESTROY_AH),
	PLAIN(REG_MR),
	PLAIN(REREG_MR),
	PLAIN(DEREG_MR),
	PLAIN(ALLOC_MW),
	PLAIN(DEALLOC_MW),
	PLAIN(CREATE_COMP_CHANNEL),
	PLAIN(CREATE_CQ),
	PLAIN(RESIZE_CQ),
	PLAIN(DESTROY_CQ),
	PLAIN(POLL_CQ),
	PLAIN(REQ_NOTIFY_CQ),
	PLAIN(CREATE_QP),
	PLAIN(QUERY_QP),
	PLAIN(MODIFY_QP),
	PLAIN(DESTROY_QP),
	PLAIN(POST_SEND),
	PLAIN(POST_RECV),
	PLAIN(ATTACH_MCAST),
	PLAIN(DETACH_MCAST),
	PLAIN(CREATE_SRQ),
	PLAIN(MODIFY_SRQ),
	PLAIN(QUERY_SRQ),
	PLAIN(DESTROY_SRQ),
	PLAIN(POST_SRQ_RECV),
	PLAIN(OPEN_XRCD),
	PLAIN(CLOSE_XRCD),
	PLAIN(CREATE_XSRQ),
	PLAIN(OPEN_QP),
	DIALECT(ALLOC_SHPD),
	DIALECT(SHARE_PD),
	DIALECT(REG_MR_RELAXED),
	DIALECT(DEREG_MR_RELAXED),
	EX_ONLY(CREATE_FLOW),
	EX_ONLY(DESTROY_FLOW),
	EX_ONLY(CREATE_WQ),
	EX_ONLY(MODIFY_WQ),
	EX_ONLY(DESTROY_WQ),
	EX_ONLY(CREATE_RWQ_IND_TBL),
	EX_ONLY(DESTROY_RWQ_IND_TBL),
	EX_ONLY(MODIFY_CQ),
};

const char *command_name(uint32_t number)
{
	/* Only the flag tells this from CREATE_FLOW. */
	if (number == EXTENDED_CMD_FLUSH_RELAXED_MR)
		return "FLUSH_RELAXED_MR";
	return names[number & IB_USER_VERBS_CMD_COMMAND_MASK];
}

/* The first row that fits wins. One without a command fits them all. */
static const struct cause {
	const char *command;
	int error;
	const char *text;
} causes[] = {
	{ "GET_CONTEXT", EINVAL,
	  "the descriptor has a context already, or the provider does not suit the driver" },
	{ "QUERY_PORT", EINVAL, "the device has no such port" },
	{ "QUERY_GID_ENTRY", EINVAL, "the port or the index does not exist" },
	{ "QUERY_GID_ENTRY", ENODATA, "the entry is empty" },
	{ "QUERY_GID_TABLE", EINVAL, "the table has more entries than there is room for" },
	{ "DEALLOC_PD", EBUSY, "regions, windows, QPs, SRQs or address handles still use the PD" },
	{ "OPEN_XRCD", EBADF, "fd is not an open file" },
	{ "OPEN_XRCD", EAGAIN, "the file has no domain, and O_CREAT was not given" },
	{ "OPEN_XRCD", EINVAL, "the file has a domain already, and O_EXCL was given" },
	{ "CLOSE_XRCD", EBUSY, "QPs or SRQs still use the domain" },
	{ "REG_MR", EFAULT,
	  "part of the range is not mapped, or is read-only while access allows writing" },
	{ "REG_MR", EINVAL,
	  "remote write or atomic access lacks local write, a flag is unknown, the length is out of range, or iova and address differ within the page" },
	{ "REG_MR", EPERM, "RLIMIT_MEMLOCK is 0 and the process lacks CAP_IPC_LOCK" },
	{ "REREG_MR", EBUSY, "windows are bound to the region" },
	{ "REG_DMABUF_MR", EBADF, "fd is not an open file" },
	{ "DEREG_MR", EBUSY, "windows are bound to the region" },
	{ "FREE_DM", EBUSY, "regions still use the device memory" },
	{ "CREATE_CQ", EINVAL,
	  "cqe is not from 1 to max_cqe, or comp_vector is not below num_comp_vectors" },
	{ "RESIZE_CQ", EINVAL, "cqe is not from 1 to max_cqe, or is fewer than the CQ now holds" },
	{ "DESTROY_CQ", EBUSY, "QPs, SRQs or work queues still use the CQ" },
	{ "CREATE_SRQ", EINVAL, "max_wr or max_sge is outside the device's limits" },
	{ "MODIFY_SRQ", EINVAL, "srq_limit is above max_wr, or the device cannot resize an SRQ" },
	{ "DESTROY_SRQ", EBUSY, "QPs still use the SRQ" },
	{ "CREATE_QP", EINVAL,
	  "a capacity is above the device's limit, or the type does not suit the flags, CQs or SRQ" },
	{ "CREATE_QP", EPERM, "a raw packet QP needs CAP_NET_RAW" },
	{ "OPEN_QP", EINVAL, "the domain has no XRC receive QP of that number" },
	{ "MODIFY_QP", EINVAL,
	  "the transition is not allowed, the mask lacks an attribute that it needs or has one that it forbids, or a value is out of range (RoCE needs is_global)" },
	{ "MODIFY_QP", EPERM, "a Q_Key with its top bit set needs CAP_NET_RAW" },
	{ "DESTROY_QP", EBUSY, "the QP is still attached to multicast groups or flows" },
	{ "ATTACH_MCAST", EINVAL,
	  "the QP is not UD, or the GID or LID is not a multicast address" },
	{ "DETACH_MCAST", EINVAL, "the QP is not attached to that group" },
	{ "CREATE_AH", EINVAL,
	  "the port or sgid_index does not exist, or the port needs is_global" },
	{ "CREATE_FLOW", EPERM, "flow steering needs CAP_NET_RAW" },
	{ "CREATE_FLOW", EINVAL,
	  "the QP is neither UD nor raw packet, or the device refuses these specs" },
	{ "DESTROY_WQ", EBUSY, "an indirection table still uses the work queue" },
	{ "DESTROY_RWQ_IND_TBL", EBUSY, "QPs still use the table" },
	{ "DESTROY_COUNTERS", EBUSY, "flows still use the counters" },
	{ "DESTROY_FLOW_ACTION", EBUSY, "flows still use the action" },
	{ NULL, ENODATA, "the GID table's entry at sgid_index is empty" },
	{ NULL, ETIMEDOUT,
	  "the destination did not answer address resolution, or the device is stuck" },
	{ NULL, ENETUNREACH, "there is no route from the source GID to the destination" },
	{ NULL, EHOSTUNREACH, "there is no route from the source GID to the destination" },
	{ NULL, EOPNOTSUPP, "the driver lacks this command, or an option that was asked for" },
	{ NULL, ENOSYS, "the driver lacks this command" },
	{ NULL, ENOENT, "an object that it names has been destroyed, or is another context's" },
	{ NULL, EINVAL, "an argument is out of range, or an object is not this context's" },
	{ NULL, EBUSY, "another object or thread is using the object" },
	{ NULL, ENOMEM, "memory or the device's resources have run out" },
	{ NULL, EAGAIN, "the rdma cgroup's limit or the device's has been reached" },
	{ NULL, EMFILE, "the process has as many descriptors as RLIMIT_NOFILE allows" },
	{ NULL, EACCES,
	  "this kernel takes commands only from the process and credentials that opened the device" },
	{ NULL, EIO, "the device has been removed or reset" },
};

/* The commands for which drivers pin the caller's memory. */
static const char *const pinning[] = {
	"REG_MR",    "REREG_MR",   "CREATE_CQ",	  "RESIZE_CQ",
	"CREATE_QP", "CREATE_SRQ", "CREATE_XSRQ", "CREATE_WQ",
};

static const char *cause_of(const char *command, int error)
{
	for (const struct cause *row = causes; row < causes + ARRAY_SIZE(causes); row++)
		if (row->error == error && (!row->command || strcmp(row->command, command) == 0))
			return row->text;
	return NULL;
}

static bool pins_memory(const char *command)
{
	for (size_t i = 0; i < ARRAY_SIZE(pinning); i++)
		if (strcmp(pinning[i], command) == 0)
			return true;
	return false;
}

void explain_errno(const char *command, int error)
{
	const char *cause = cause_of(command, error);
	struct rlimit limit;
	char locked[96];

	if (error == ENOMEM && pins_memory(command) && getrlimit(RLIMIT_MEMLOCK, &limit) == 0 &&
	    limit.rlim_cur != RLIM_INFINITY) {
		(void)snprintf(
			locked, sizeof(locked),
			"pinned memory would pass RLIMIT_MEMLOCK, which is %llu KiB (ulimit -l)",
			(unsigned long long)limit.rlim_cur / 1024);
		cause = locked;
	}

	verbena_set_why("the kernel refused %s (%s)%s%s", command, strerror(error),
			cause ? "; usually " : "", cause ?: "");
}
