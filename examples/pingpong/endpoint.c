/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Opens the device and what the QPs stand on, and takes it all down again. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "examples/pingpong/pingpong.h"

static void query_port(struct pingpong *pp)
{
	const struct options *opt = &pp->opt;
	int error = ibv_query_port(pp->context, opt->ib_port, &pp->port);

	if (error)
		die_why(error, "Couldn't get port info");
	if (pp->qp_type == IBV_QPT_UD && opt->size > mtu_bytes(pp->port.active_mtu))
		die("Requested size larger than port MTU (%u)", mtu_bytes(pp->port.active_mtu));
	if (opt->size > pp->port.max_msg_sz)
		die("--size is %u; this port allows %u", opt->size, pp->port.max_msg_sz);
	if (pp->port.link_layer == IBV_LINK_LAYER_ETHERNET && opt->gid_index < 0)
		die("Port %u is Ethernet, which has no LIDs: choose a GID with -g", opt->ib_port);
	if (pp->port.link_layer != IBV_LINK_LAYER_ETHERNET && !pp->port.lid)
		die("Couldn't get local LID: no subnet manager has set up port %u", opt->ib_port);
}

void open_port(struct pingpong *pp, enum ibv_qp_type qp_type)
{
	int error;

	/* Whoever reads our output through a pipe sees the local address while we wait. */
	setlinebuf(stdout);
	pp->qp_type = qp_type;
	pp->context = open_device(pp->opt.device);
	error = ibv_query_device_ex(pp->context, NULL, &pp->device);
	if (error)
		die_why(error, "Couldn't query the device");
	query_port(pp);
}

void open_endpoint(struct pingpong *pp, enum ibv_qp_type qp_type)
{
	open_port(pp, qp_type);
	pp->pd = ibv_alloc_pd(pp->context);
	if (!pp->pd)
		die_why(errno, "Couldn't allocate PD");
	create_buffer(pp);
	create_cq(pp);
}

static void print_results(const struct pingpong *pp)
{
	uint64_t bytes = (uint64_t)pp->opt.size * pp->opt.iters * 2;
	double microseconds = pp->seconds * 1e6;

	printf("%" PRIu64 " bytes in %.2f seconds = %.2f Mbit/sec\n", bytes, pp->seconds,
	       (double)bytes * 8 / microseconds);
	printf("%u iters in %.2f seconds = %.2f usec/iter\n", pp->opt.iters, pp->seconds,
	       microseconds / pp->opt.iters);
	print_intervals(&pp->intervals);
}

void check_release(int error, const char *object)
{
	if (error)
		die_why(error, "Couldn't destroy %s", object);
}

/* An object goes before those that it uses. */
void close_endpoint(struct pingpong *pp)
{
	for (unsigned int i = 0; i < pp->opt.num_qp; i++)
		check_release(ibv_destroy_qp(pp->lanes[i].qp), "QP");
	if (pp->srq)
		check_release(ibv_destroy_srq(pp->srq), "SRQ");
	if (pp->domain)
		check_release(ibv_close_xrcd(pp->domain), "XRC domain");
	if (pp->ah)
		check_release(ibv_destroy_ah(pp->ah), "AH");
	check_release(ibv_destroy_cq(pp->cq), "CQ");
	if (pp->channel)
		check_release(ibv_destroy_comp_channel(pp->channel), "completion channel");
	if (pp->buffer.mr)
		check_release(ibv_dereg_mr(pp->buffer.mr), "MR");
	if (pp->buffer.dm)
		check_release(ibv_free_dm(pp->buffer.dm), "device memory");
	free(pp->buffer.host);
	check_release(ibv_dealloc_pd(pp->pd), "PD");
	check_release(ibv_close_device(pp->context) ? errno : 0, "context");
}

int finish(struct pingpong *pp)
{
	print_results(pp);
	close_endpoint(pp);
	if (!pp->invalid)
		return EXIT_SUCCESS;
	fprintf(stderr, "%u of %u messages were invalid\n", pp->invalid, pp->received);
	return EXIT_FAILURE;
}
