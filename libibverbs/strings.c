/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Names of the enumerators. Scripts match on them, so they are spelled as they always were. */
#include <infiniband/verbs.h>
#include <infiniband/verbs/legacy_xrc.h>

#include "util/base.h"

struct name {
	int value;
	const char *text;
};

static const char *name_in(const struct name *names, size_t count, int value)
{
	for (size_t i = 0; i < count; i++)
		if (names[i].value == value)
			return names[i].text;
	return "unknown";
}

const char *ibv_node_type_str(enum ibv_node_type node_type)
{
	static const struct name names[] = {
		{ IBV_NODE_CA, "InfiniBand channel adapter" },
		{ IBV_NODE_SWITCH, "InfiniBand switch" },
		{ IBV_NODE_ROUTER, "InfiniBand router" },
		{ IBV_NODE_RNIC, "iWARP NIC" },
		{ IBV_NODE_USNIC, "usNIC" },
		{ IBV_NODE_USNIC_UDP, "usNIC UDP" },
		{ IBV_NODE_UNSPECIFIED, "unspecified" },
	};

	return name_in(names, ARRAY_SIZE(names), node_type);
}

const char *ibv_port_state_str(enum ibv_port_state port_state)
{
	static const struct name names[] = {
		{ IBV_PORT_NOP, "no state change (NOP)" },
		{ IBV_PORT_DOWN, "down" },
		{ IBV_PORT_INIT, "init" },
		{ IBV_PORT_ARMED, "armed" },
		{ IBV_PORT_ACTIVE, "active" },
		{ IBV_PORT_ACTIVE_DEFER, "active defer" },
	};

	return name_in(names, ARRAY_SIZE(names), port_state);
}

const char *ibv_event_type_str(enum ibv_event_type event)
{
	static const struct name names[] = {
		{ IBV_EVENT_CQ_ERR, "CQ error" },
		{ IBV_EVENT_QP_FATAL, "local work queue catastrophic error" },
		{ IBV_EVENT_QP_REQ_ERR, "invalid request local work queue error" },
		{ IBV_EVENT_QP_ACCESS_ERR, "local access violation work queue error" },
		{ IBV_EVENT_COMM_EST, "communication established" },
		{ IBV_EVENT_SQ_DRAINED, "send queue drained" },
		{ IBV_EVENT_PATH_MIG, "path migrated" },
		{ IBV_EVENT_PATH_MIG_ERR, "path migration request error" },
		{ IBV_EVENT_DEVICE_FATAL, "local catastrophic error" },
		{ IBV_EVENT_PORT_ACTIVE, "port active" },
		{ IBV_EVENT_PORT_ERR, "port error" },
		{ IBV_EVENT_LID_CHANGE, "LID change" },
		{ IBV_EVENT_PKEY_CHANGE, "P_Key change" },
		{ IBV_EVENT_SM_CHANGE, "SM change" },
		{ IBV_EVENT_SRQ_ERR, "SRQ catastrophic error" },
		{ IBV_EVENT_SRQ_LIMIT_REACHED, "SRQ limit reached" },
		{ IBV_EVENT_QP_LAST_WQE_REACHED, "last WQE reached" },
		{ IBV_EVENT_CLIENT_REREGISTER, "client reregistration" },
		{ IBV_EVENT_GID_CHANGE, "GID table change" },
		{ IBV_EVENT_WQ_FATAL, "WQ fatal" },
		{ IBV_EVENT_DEVICE_SPEED_CHANGE, "device speed change" },
	};

	return name_in(names, ARRAY_SIZE(names), (int)(event & ~IBV_XRC_QP_EVENT_FLAG));
}

const char *ibv_wc_status_str(enum ibv_wc_status status)
{
	static const struct name names[] = {
		{ IBV_WC_SUCCESS, "success" },
		{ IBV_WC_LOC_LEN_ERR, "local length error" },
		{ IBV_WC_LOC_QP_OP_ERR, "local QP operation error" },
		{ IBV_WC_LOC_EEC_OP_ERR, "local EE context operation error" },
		{ IBV_WC_LOC_PROT_ERR, "local protection error" },
		{ IBV_WC_WR_FLUSH_ERR, "Work Request Flushed Error" },
		{ IBV_WC_MW_BIND_ERR, "memory management operation error" },
		{ IBV_WC_BAD_RESP_ERR, "bad response error" },
		{ IBV_WC_LOC_ACCESS_ERR, "local access error" },
		{ IBV_WC_REM_INV_REQ_ERR, "remote invalid request error" },
		{ IBV_WC_REM_ACCESS_ERR, "remote access error" },
		{ IBV_WC_REM_OP_ERR, "remote operation error" },
		{ IBV_WC_RETRY_EXC_ERR, "transport retry counter exceeded" },
		{ IBV_WC_RNR_RETRY_EXC_ERR, "RNR retry counter exceeded" },
		{ IBV_WC_LOC_RDD_VIOL_ERR, "local RDD violation error" },
		{ IBV_WC_REM_INV_RD_REQ_ERR, "remote invalid RD request" },
		{ IBV_WC_REM_ABORT_ERR, "aborted error" },
		{ IBV_WC_INV_EECN_ERR, "invalid EE context number" },
		{ IBV_WC_INV_EEC_STATE_ERR, "invalid EE context state" },
		{ IBV_WC_FATAL_ERR, "fatal error" },
		{ IBV_WC_RESP_TIMEOUT_ERR, "response timeout error" },
		{ IBV_WC_GENERAL_ERR, "general error" },
		{ IBV_WC_TM_ERR, "TM error" },
		{ IBV_WC_TM_RNDV_INCOMPLETE, "TM software rendezvous" },
	};

	return name_in(names, ARRAY_SIZE(names), status);
}
