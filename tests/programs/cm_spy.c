/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Preloaded into a program, notes its calls to librdmacm in the file that CM_SPY names.
 *
 * That shows when a server listens, and what became of options that leave no trace in the output.
 */
#include <dlfcn.h>
#include <netdb.h>
#include <rdma/rdma_cma.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "util/base.h"

#define REAL(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

/* Notes the call if it succeeded, and passes its result on. */
static PRINTF_LIKE(2, 3) int note(int result, const char *format, ...)
{
	FILE *file = result ? NULL : fopen(getenv("CM_SPY"), "ae");
	va_list args;

	if (!file)
		return result;
	va_start(args, format);
	vfprintf(file, format, args);
	va_end(args);
	fclose(file);
	return result;
}

int rdma_listen(struct rdma_cm_id *id, int backlog)
{
	return note(REAL(rdma_listen)(id, backlog), "listen family %d space %#x\n",
		    rdma_get_local_addr(id)->sa_family, id->ps);
}

int rdma_resolve_addr(struct rdma_cm_id *id, struct sockaddr *src_addr, struct sockaddr *dst_addr,
		      int timeout_ms)
{
	return note(REAL(rdma_resolve_addr)(id, src_addr, dst_addr, timeout_ms),
		    "resolve timeout %d\n", timeout_ms);
}

int rdma_accept(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
	char host[NI_MAXHOST] = "";

	getnameinfo(rdma_get_peer_addr(id), sizeof(struct sockaddr_storage), host, sizeof(host),
		    NULL, 0, NI_NUMERICHOST);
	/* Beforehand: once the client has its answer, the test may end this server at any moment.
	 */
	note(0, "accept %s with %s QP\n", host, id->qp ? "the id's" : "its own");
	return REAL(rdma_accept)(id, conn_param);
}

int rdma_establish(struct rdma_cm_id *id)
{
	return note(REAL(rdma_establish)(id), "establish\n");
}

int rdma_migrate_id(struct rdma_cm_id *id, struct rdma_event_channel *channel)
{
	return note(REAL(rdma_migrate_id)(id, channel), "migrate\n");
}

int rdma_set_option(struct rdma_cm_id *id, int level, int optname, void *optval, size_t optlen)
{
	return note(REAL(rdma_set_option)(id, level, optname, optval, optlen), "option %d is %u\n",
		    optname, *(uint8_t *)optval);
}

int rdma_join_multicast_ex(struct rdma_cm_id *id, struct rdma_cm_join_mc_attr_ex *mc_join_attr,
			   void *context)
{
	return note(REAL(rdma_join_multicast_ex)(id, mc_join_attr, context), "join flags %u\n",
		    mc_join_attr->join_flags);
}
