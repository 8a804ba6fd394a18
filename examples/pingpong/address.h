/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What a peer must know to reach a QP, and its form on the TCP connection. */
#ifndef EXAMPLES_PINGPONG_ADDRESS_H
#define EXAMPLES_PINGPONG_ADDRESS_H

#include <infiniband/verbs.h>
#include <stdbool.h>

/* LID, QPN, PSN and GID, in hexadecimal, and a NUL. */
#define ADDRESS_SIZE sizeof("llll:qqqqqq:pppppp:gggggggggggggggggggggggggggggggg")
/* LID, receive QPN, send QPN, PSN, SRQ number and GID. */
#define XRC_ADDRESS_SIZE (ADDRESS_SIZE + 2 * (sizeof("qqqqqq:") - 1))

struct address {
	uint32_t lid;
	uint32_t qpn;
	uint32_t psn;
	/* For XRC, where @qpn is the receive QP's. */
	uint32_t send_qpn;
	uint32_t srqn;
	/* All zero when the LID is enough. */
	union ibv_gid gid;
};

static inline bool has_gid(const struct address *address)
{
	return address->gid.global.subnet_prefix || address->gid.global.interface_id;
}

void format_address(const struct address *address, char text[ADDRESS_SIZE]);
void format_xrc_address(const struct address *address, char text[XRC_ADDRESS_SIZE]);

/* @text need not be a string. On failure @address is as it was. */
bool parse_address(const char text[ADDRESS_SIZE], struct address *address);
bool parse_xrc_address(const char text[XRC_ADDRESS_SIZE], struct address *address);

#endif
