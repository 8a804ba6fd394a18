/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The vocabulary of fault specifications. A name may be added, but never removed. */
#include "layers/fault/names.h"

#include <errno.h>
#include <infiniband/verbs.h>

#include "layers/fault/spec.h"

/* clang-format off */
#define CALL_NAME(name, kind) { #name, FAULT_CALL_##name },
const struct fault_name fault_call_names[] = {
	FAULT_CALLS(CALL_NAME)
	{ "any", FAULT_ANY_CALL },
	{ NULL, 0 },
};

#define FORM(name, call) { #name, FAULT_CALL_##call }
static const struct fault_name other_forms[] = {
	FORM(create_cq_ex, create_cq), FORM(create_qp_ex, create_qp),
	FORM(create_srq_ex, create_srq), FORM(query_device_ex, query_device),
	FORM(query_gid_ex, query_gid), FORM(query_rt_values_ex, query_rt_values),
	FORM(reg_mr_iova, reg_mr), FORM(reg_mr_iova2, reg_mr), FORM(start_poll, poll_cq),
	FORM(wr_complete, post_send), FORM(rdma_create_qp_ex, rdma_create_qp),
	FORM(rdma_create_srq_ex, rdma_create_srq), FORM(rdma_reject_ece, rdma_reject),
	FORM(rdma_join_multicast_ex, rdma_join_multicast),
	{ NULL, 0 },
};

#define E(name) { #name, name }
const struct fault_name fault_errno_names[] = {
	E(E2BIG), E(EACCES), E(EADDRINUSE), E(EADDRNOTAVAIL), E(EAFNOSUPPORT), E(EAGAIN),
	E(EALREADY), E(EBADF), E(EBUSY), E(ECANCELED), E(ECONNABORTED), E(ECONNREFUSED),
	E(ECONNRESET), E(EDQUOT), E(EEXIST), E(EFAULT), E(EHOSTDOWN), E(EHOSTUNREACH),
	E(EINPROGRESS), E(EINTR), E(EINVAL), E(EIO), E(EISCONN), E(EMFILE), E(EMSGSIZE),
	E(ENETDOWN), E(ENETRESET), E(ENETUNREACH), E(ENFILE), E(ENOBUFS), E(ENODATA), E(ENODEV),
	E(ENOENT), E(ENOLINK), E(ENOMEM), E(ENOSPC), E(ENOSYS), E(ENOTCONN), E(ENOTTY), E(ENXIO),
	E(EOPNOTSUPP), E(ENOTSUP), E(EOVERFLOW), E(EPERM), E(EPIPE), E(EPROTO),
	E(EPROTONOSUPPORT), E(ERANGE), E(EREMOTEIO), E(ETIMEDOUT), E(EWOULDBLOCK),
	{ NULL, 0 },
};

#define WC(name) { #name, IBV_WC_##name }
const struct fault_name fault_status_names[] = {
	WC(LOC_LEN_ERR), WC(LOC_QP_OP_ERR), WC(LOC_EEC_OP_ERR), WC(LOC_PROT_ERR), WC(WR_FLUSH_ERR),
	WC(MW_BIND_ERR), WC(BAD_RESP_ERR), WC(LOC_ACCESS_ERR), WC(REM_INV_REQ_ERR),
	WC(REM_ACCESS_ERR), WC(REM_OP_ERR), WC(RETRY_EXC_ERR), WC(RNR_RETRY_EXC_ERR),
	WC(LOC_RDD_VIOL_ERR), WC(REM_INV_RD_REQ_ERR), WC(REM_ABORT_ERR), WC(INV_EECN_ERR),
	WC(INV_EEC_STATE_ERR), WC(FATAL_ERR), WC(RESP_TIMEOUT_ERR), WC(GENERAL_ERR), WC(TM_ERR),
	{ NULL, 0 },
};

const struct fault_name fault_request_names[] = {
	{ "send", FAULT_SEND }, { "recv", FAULT_RECV }, { "receive", FAULT_RECV },
	{ "write", FAULT_WRITE }, { "read", FAULT_READ }, { "atomic", FAULT_ATOMIC },
	{ "completion", FAULT_SEND | FAULT_RECV }, { "any", FAULT_SEND | FAULT_RECV }, { NULL, 0 },
};

const struct fault_name fault_transport_names[] = {
	{ "ud", FAULT_UD }, { "uc", FAULT_UC }, { "any", FAULT_UD | FAULT_UC }, { NULL, 0 },
};

const struct fault_name fault_port_changes[] = {
	{ "down", FAULT_PORT_DOWN }, { "up", FAULT_PORT_UP }, { NULL, 0 },
};

const struct fault_name fault_device_changes[] = {
	{ "fatal", FAULT_FATAL }, { "removed", FAULT_REMOVE }, { "remove", FAULT_REMOVE },
	{ NULL, 0 },
};
/* clang-format on */

const char *fault_without_prefix(const char *word, const char *prefix)
{
	const char *rest = word;

	for (; *prefix; prefix++, rest++)
		if (fault_lower(*prefix) != fault_lower(*rest))
			return word;
	return rest;
}

bool fault_same_word(const char *a, const char *b)
{
	while (*a && fault_lower(*a) == fault_lower(*b)) {
		a++;
		b++;
	}
	return !*a && !*b;
}

int fault_name_value(const struct fault_name *names, const char *name)
{
	while (names->name && !fault_same_word(names->name, name))
		names++;
	return names->value;
}

const char *fault_value_name(const struct fault_name *names, int value)
{
	while (names->name && names->value != value)
		names++;
	return names->name;
}

enum fault_call fault_call_named(const char *name)
{
	const char *bare = fault_without_prefix(name, "ibv_");
	int call = fault_name_value(fault_call_names, bare);

	return call ? call : fault_name_value(other_forms, bare);
}

enum fault_call_kind fault_call_kind(enum fault_call call)
{
#define CALL_KIND(name, kind) [FAULT_CALL_##name] = FAULT_##kind,
	static const enum fault_call_kind kinds[FAULT_ANY_CALL + 1] = { FAULT_CALLS(CALL_KIND) };

	return kinds[call];
}

int fault_default_errno(enum fault_call call)
{
	enum fault_call_kind kind = fault_call_kind(call);

	return kind == FAULT_MAKES ? ENOMEM : kind == FAULT_RELEASES ? EBUSY : EIO;
}

bool fault_call_covers(enum fault_call named, enum fault_call call)
{
	enum fault_call_kind kind = fault_call_kind(call);

	return named == FAULT_ANY_CALL ? kind == FAULT_MAKES || kind == FAULT_USES : named == call;
}
