/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The names of constants, as a program's source has them. */
#include <string.h>

#include "layers/check/report.h"

#define NAME_OF(names, index, unknown) \
	((index) < ARRAY_SIZE(names) && (names)[index] ? (names)[index] : (unknown))

const char *state_name(unsigned int state)
{
	static const char *const names[] = { "RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR" };

	return NAME_OF(names, state, "a state that does not exist");
}

const char *opcode_name(unsigned int opcode)
{
	static const char *const names[] = {
		[IBV_WR_RDMA_WRITE] = "RDMA write",
		[IBV_WR_RDMA_WRITE_WITH_IMM] = "RDMA write with immediate",
		[IBV_WR_SEND] = "send",
		[IBV_WR_SEND_WITH_IMM] = "send with immediate",
		[IBV_WR_RDMA_READ] = "RDMA read",
		[IBV_WR_ATOMIC_CMP_AND_SWP] = "compare-and-swap",
		[IBV_WR_ATOMIC_FETCH_AND_ADD] = "fetch-and-add",
		[IBV_WR_LOCAL_INV] = "invalidation",
		[IBV_WR_BIND_MW] = "window bind",
		[IBV_WR_SEND_WITH_INV] = "send with invalidate",
		[IBV_WR_TSO] = "TSO send",
		[IBV_WR_ATOMIC_WRITE] = "atomic write",
	};

	return NAME_OF(names, opcode, "request");
}

const char *type_name(unsigned int type)
{
	static const char *const names[] = {
		[IBV_QPT_RC] = "an RC",
		[IBV_QPT_UC] = "a UC",
		[IBV_QPT_UD] = "a UD",
		[IBV_QPT_RAW_PACKET] = "a raw packet",
		[IBV_QPT_XRC_SEND] = "an XRC send",
		[IBV_QPT_XRC_RECV] = "an XRC receive",
	};

	return NAME_OF(names, type, NULL);
}

const char *status_name(unsigned int status)
{
#define NAME(suffix) [IBV_WC_##suffix] = "IBV_WC_" #suffix
	static const char *const names[] = {
		NAME(LOC_LEN_ERR),    NAME(LOC_QP_OP_ERR),   NAME(LOC_PROT_ERR),
		NAME(WR_FLUSH_ERR),   NAME(MW_BIND_ERR),     NAME(BAD_RESP_ERR),
		NAME(LOC_ACCESS_ERR), NAME(REM_INV_REQ_ERR), NAME(REM_ACCESS_ERR),
		NAME(REM_OP_ERR),     NAME(RETRY_EXC_ERR),   NAME(RNR_RETRY_EXC_ERR),
		NAME(REM_ABORT_ERR),  NAME(FATAL_ERR),	     NAME(RESP_TIMEOUT_ERR),
		NAME(GENERAL_ERR),    NAME(TM_ERR),
	};
#undef NAME

	return NAME_OF(names, status, ibv_wc_status_str(status));
}

const char *error_name(int error)
{
	const char *name = strerrorname_np(error);

	return name ? name : "an unknown error";
}
