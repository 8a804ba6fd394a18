/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The table of remedies. */
#include "layers/check/remedy.h"

#include <string.h>

/* The first row that fits wins. A remedy is read at either end, so none says "the peer's QP". */
const struct remedy remedies[] = {
	{ "rnr_retry is 7", "post receives there before sending" },
	{ "rnr_retry", "post receives there before sending, or raise rnr_retry (7 is endless)" },
	{ "no receive posted", "post receives before anything is sent to it" },
	{ "PSN", "make sq_psn equal to the peer's rq_psn" },
	{ "Q_Key", "make the sender's remote_qkey equal to the receiver's qkey" },
	{ "pkey_index", "set pkey_index to 0" },
	{ "no such QP", "correct dest_qp_num, and keep the peer's QP until this one is done" },
	{ "no living process", "correct the QP number, or keep the peer alive" },
	{ "connected to QP", "correct dest_qp_num on the side that has it wrong" },
	{ "VERBENA_LINK", "give both sides the same --link" },
	{ "connected to", "correct ah_attr in the receiving QP" },
	{ "in the error state", REMEDY_FOR_ERROR_STATE },
	{ " state", REMEDY_FOR_EARLY_STATE },
	{ "stopped", "let the peer run, or raise timeout" },
	{ "process has ended",
	  "keep the peer alive until its requests are done, or expect this error" },
	{ "no longer mapped", "keep the memory mapped while it is registered" },
	{ "the message needs", "post a larger receive" },
	{ "the message has", "shorten it, or split it" },
	{ "an atomic", "give an atomic 8 bytes, at an address that is a multiple of 8" },
	{ "max_dest_rd_atomic", "raise it in the QP that is the target" },
	{ "qp_access_flags", "add the flag to those of the QP that is the target" },
	{ "another transport", "connect QPs of the same type" },
	{ "path_mtu", "give both QPs the same path_mtu" },
	{ "remote_srqn",
	  "use the number that ibv_get_srq_num gives for an SRQ in the receiver's domain" },
	{ "to invalidate", "invalidate only a window of type 2, on the QP that bound it" },
	{ "names a memory window",
	  "wait for the bind to complete, and use the QP that it was posted on" },
	{ "registered without", "register the region with that flag" },
	{ "bound without", "bind the window with that flag" },
	{ "not all within", "correct the window's address or length, or register more" },
	{ "its region's", "correct the address or the length, or register more" },
	{ "belongs to PD", "use one PD for the QP and all that its requests name" },
	{ "names no",
	  "the key is stale or wrong, so use that of a region that is still registered" },
	{ "overran", "make the CQ larger, or poll it sooner" },
	{ "needs a GRH", "set is_global in the address" },
	{ "GID", "correct ah_attr.grh.dgid" },
	{ "LID", "correct ah_attr.dlid" },
	{ NULL, NULL },
};

const char *remedy_for(const char *reason)
{
	/* What comes before this names the address, whatever the cause is. */
	const char *cause = strstr(reason, "retries: ") ?: reason;
	const struct remedy *row = remedies;

	while (row->words && !strstr(cause, row->words))
		row++;
	return row->text;
}
