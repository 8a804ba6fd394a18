/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Prints what ibv_query_device_ex() adds. */
#include <inttypes.h>
#include <stdio.h>

#include "examples/devinfo/devinfo.h"

static const struct name odp_caps[] = {
	{ IBV_ODP_SUPPORT, "ODP_SUPPORT" },
	{ IBV_ODP_SUPPORT_IMPLICIT, "ODP_SUPPORT_IMPLICIT" },
	{ OTHER, NULL },
};

static const struct name odp_operations[] = {
	{ IBV_ODP_SUPPORT_SEND, "SUPPORT_SEND" },
	{ IBV_ODP_SUPPORT_RECV, "SUPPORT_RECV" },
	{ IBV_ODP_SUPPORT_WRITE, "SUPPORT_WRITE" },
	{ IBV_ODP_SUPPORT_READ, "SUPPORT_READ" },
	{ IBV_ODP_SUPPORT_ATOMIC, "SUPPORT_ATOMIC" },
	{ IBV_ODP_SUPPORT_SRQ_RECV, "SUPPORT_SRQ" },
	{ OTHER, NULL },
};

static const struct name raw_packet_caps[] = {
	{ IBV_RAW_PACKET_CAP_CVLAN_STRIPPING, "C-VLAN stripping offload" },
	{ IBV_RAW_PACKET_CAP_SCATTER_FCS, "Scatter FCS offload" },
	{ IBV_RAW_PACKET_CAP_IP_CSUM, "IP csum offload" },
	{ IBV_RAW_PACKET_CAP_DELAY_DROP, "Delay drop" },
	{ OTHER, NULL },
};

static const struct name extended_caps[] = {
	{ IBV_DEVICE_RAW_SCATTER_FCS, "RAW_SCATTER_FCS" },
	{ IBV_DEVICE_PCI_WRITE_END_PADDING, "PCI_WRITE_END_PADDING" },
	{ OTHER, NULL },
};

static const struct name offload_qp_types[] = {
	{ 1 << IBV_QPT_RAW_PACKET, "SUPPORT_RAW_PACKET" },
	{ 1 << IBV_QPT_UD, "SUPPORT_UD" },
	{ OTHER, NULL },
};

static const struct name tag_matching_caps[] = {
	{ IBV_TM_CAP_RC, "IBV_TM_CAP_RC" },
	{ OTHER, NULL },
};

static void print_odp_operations(const char *transport, uint32_t operations)
{
	printf("\t%s_odp_caps:\n", transport);
	if (!operations)
		puts("\t\t\t\t\tNO SUPPORT");
	print_flags(odp_operations, operations);
}

static void print_odp(const struct ibv_device_attr_ex *attr)
{
	puts("\tgeneral_odp_caps:");
	print_flags(odp_caps, attr->odp_caps.general_caps);
	print_odp_operations("rc", attr->odp_caps.per_transport_caps.rc_odp_caps);
	print_odp_operations("uc", attr->odp_caps.per_transport_caps.uc_odp_caps);
	print_odp_operations("ud", attr->odp_caps.per_transport_caps.ud_odp_caps);
	print_odp_operations("xrc", attr->xrc_odp_caps);
}

static void print_clock(uint64_t timestamp_mask, uint64_t kilohertz)
{
	if (timestamp_mask)
		printf("\tcompletion timestamp_mask:\t\t\t0x%016" PRIx64 "\n", timestamp_mask);
	else
		puts("\tcompletion_timestamp_mask not supported");
	if (kilohertz)
		printf("\thca_core_clock:\t\t\t%" PRIu64 "kHZ\n", kilohertz);
	else
		puts("\tcore clock not supported");
}

static void print_caps(const struct ibv_device_attr_ex *attr)
{
	if (attr->raw_packet_caps)
		puts("\traw packet caps:");
	print_known_flags(raw_packet_caps, attr->raw_packet_caps);
	field(DEVICE, "device_cap_flags_ex", "0x%" PRIX64, attr->device_cap_flags_ex);
	/* The low half repeats device_cap_flags. */
	print_flags(extended_caps, attr->device_cap_flags_ex & ~(uint64_t)UINT32_MAX);
}

static void print_qp_types(uint32_t types)
{
	puts("\t\tsupported_qp:");
	print_flags(offload_qp_types, types);
}

static void print_tso(const struct ibv_tso_caps *tso)
{
	puts("\ttso_caps:");
	printf("\t\tmax_tso:\t\t\t%d\n", (int)tso->max_tso);
	if (tso->max_tso)
		print_qp_types(tso->supported_qpts);
}

static void print_rss(const struct ibv_rss_caps *rss)
{
	puts("\trss_caps:");
	printf("\t\tmax_rwq_indirection_tables:\t\t\t%u\n", rss->max_rwq_indirection_tables);
	printf("\t\tmax_rwq_indirection_table_size:\t\t\t%u\n",
	       rss->max_rwq_indirection_table_size);
	printf("\t\trx_hash_function:\t\t\t\t0x%x\n", rss->rx_hash_function);
	printf("\t\trx_hash_fields_mask:\t\t\t\t0x%" PRIX64 "\n", rss->rx_hash_fields_mask);
	if (rss->supported_qpts)
		print_qp_types(rss->supported_qpts);
}

static void print_pacing(const struct ibv_packet_pacing_caps *pacing)
{
	puts("\tpacket_pacing_caps:");
	printf("\t\tqp_rate_limit_min:\t%ukbps\n", pacing->qp_rate_limit_min);
	printf("\t\tqp_rate_limit_max:\t%ukbps\n", pacing->qp_rate_limit_max);
	if (pacing->qp_rate_limit_max)
		print_qp_types(pacing->supported_qpts);
}

static void print_tag_matching(const struct ibv_tm_caps *tm)
{
	if (!tm->max_num_tags) {
		puts("\ttag matching not supported");
		return;
	}
	field(DEVICE, "max_rndv_hdr_size", "%u", tm->max_rndv_hdr_size);
	field(DEVICE, "max_num_tags", "%u", tm->max_num_tags);
	field(DEVICE, "max_ops", "%u", tm->max_ops);
	field(DEVICE, "max_sge", "%u", tm->max_sge);
	puts("\tflags:");
	print_known_flags(tag_matching_caps, tm->flags);
}

static void print_moderation(const struct ibv_cq_moderation_caps *moderation)
{
	if (!moderation->max_cq_count || !moderation->max_cq_period)
		return;
	puts("\n\tcq moderation caps:");
	printf("\t\tmax_cq_count:\t%u\n", moderation->max_cq_count);
	printf("\t\tmax_cq_period:\t%u us\n\n", moderation->max_cq_period);
}

void print_extended(const struct ibv_device_attr_ex *attr)
{
	print_odp(attr);
	print_clock(attr->completion_timestamp_mask, attr->hca_core_clock);
	print_caps(attr);
	print_tso(&attr->tso_caps);
	print_rss(&attr->rss_caps);
	field(DEVICE, "max_wq_type_rq", "%u", attr->max_wq_type_rq);
	print_pacing(&attr->packet_pacing_caps);
	print_tag_matching(&attr->tm_caps);
	print_moderation(&attr->cq_mod_caps);
	if (attr->max_dm_size)
		printf("\tmaximum available device memory:\t%" PRIu64 "Bytes\n\n",
		       attr->max_dm_size);
}
