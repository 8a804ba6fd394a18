/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The query for a device's attributes. */
#include "libibverbs/cmd/command.h"

static void unpack_base(struct ibv_device_attr *attr,
			const struct ib_uverbs_query_device_resp *reply)
{
	/* fw_ver is left to the provider, since each vendor has its own format. */
	attr->node_guid = reply->node_guid;
	attr->sys_image_guid = reply->sys_image_guid;
	attr->max_mr_size = reply->max_mr_size;
	attr->page_size_cap = reply->page_size_cap;
	attr->vendor_id = reply->vendor_id;
	attr->vendor_part_id = reply->vendor_part_id;
	attr->hw_ver = reply->hw_ver;
	attr->max_qp = reply->max_qp;
	attr->max_qp_wr = reply->max_qp_wr;
	attr->device_cap_flags = reply->device_cap_flags;
	attr->max_sge = reply->max_sge;
	attr->max_sge_rd = reply->max_sge_rd;
	attr->max_cq = reply->max_cq;
	attr->max_cqe = reply->max_cqe;
	attr->max_mr = reply->max_mr;
	attr->max_pd = reply->max_pd;
	attr->max_qp_rd_atom = reply->max_qp_rd_atom;
	attr->max_ee_rd_atom = reply->max_ee_rd_atom;
	attr->max_res_rd_atom = reply->max_res_rd_atom;
	attr->max_qp_init_rd_atom = reply->max_qp_init_rd_atom;
	attr->max_ee_init_rd_atom = reply->max_ee_init_rd_atom;
	attr->atomic_cap = reply->atomic_cap;
	attr->max_ee = reply->max_ee;
	attr->max_rdd = reply->max_rdd;
	attr->max_mw = reply->max_mw;
	attr->max_raw_ipv6_qp = reply->max_raw_ipv6_qp;
	attr->max_raw_ethy_qp = reply->max_raw_ethy_qp;
	attr->max_mcast_grp = reply->max_mcast_grp;
	attr->max_mcast_qp_attach = reply->max_mcast_qp_attach;
	attr->max_total_mcast_qp_attach = reply->max_total_mcast_qp_attach;
	attr->max_ah = reply->max_ah;
	attr->max_fmr = reply->max_fmr;
	attr->max_map_per_fmr = reply->max_map_per_fmr;
	attr->max_srq = reply->max_srq;
	attr->max_srq_wr = reply->max_srq_wr;
	attr->max_srq_sge = reply->max_srq_sge;
	attr->max_pkeys = reply->max_pkeys;
	attr->local_ca_ack_delay = reply->local_ca_ack_delay;
	attr->phys_port_cnt = reply->phys_port_cnt;
}

/* What an older kernel left out of the reply is still zero, which says "not supported". */
static void unpack_extended(struct ibv_device_attr_ex *attr,
			    const struct ib_uverbs_ex_query_device_resp *reply)
{
	attr->odp_caps.general_caps = reply->odp_caps.general_caps;
	attr->odp_caps.per_transport_caps.rc_odp_caps =
		reply->odp_caps.per_transport_caps.rc_odp_caps;
	attr->odp_caps.per_transport_caps.uc_odp_caps =
		reply->odp_caps.per_transport_caps.uc_odp_caps;
	attr->odp_caps.per_transport_caps.ud_odp_caps =
		reply->odp_caps.per_transport_caps.ud_odp_caps;
	attr->xrc_odp_caps = reply->xrc_odp_caps;
	attr->completion_timestamp_mask = reply->timestamp_mask;
	attr->hca_core_clock = reply->hca_core_clock;
	attr->device_cap_flags_ex = reply->device_cap_flags_ex;
	attr->rss_caps.supported_qpts = reply->rss_caps.supported_qpts;
	attr->rss_caps.max_rwq_indirection_tables = reply->rss_caps.max_rwq_indirection_tables;
	attr->rss_caps.max_rwq_indirection_table_size =
		reply->rss_caps.max_rwq_indirection_table_size;
	attr->max_wq_type_rq = reply->max_wq_type_rq;
	attr->raw_packet_caps = reply->raw_packet_caps;
	attr->tm_caps.max_rndv_hdr_size = reply->tm_caps.max_rndv_hdr_size;
	attr->tm_caps.max_num_tags = reply->tm_caps.max_num_tags;
	attr->tm_caps.flags = reply->tm_caps.flags;
	attr->tm_caps.max_ops = reply->tm_caps.max_ops;
	attr->tm_caps.max_sge = reply->tm_caps.max_sge;
	attr->cq_mod_caps.max_cq_count = reply->cq_moderation_caps.max_cq_moderation_count;
	attr->cq_mod_caps.max_cq_period = reply->cq_moderation_caps.max_cq_moderation_period;
	attr->max_dm_size = reply->max_dm_size;
}

/* phys_port_cnt stops at 255. Discovery may know better. */
static uint32_t count_ports(struct ibv_context *context, uint8_t reported)
{
	const struct verbs_sysfs_dev *sysfs = verbs_device_of(context->device)->sysfs;

	return sysfs && sysfs->num_ports ? sysfs->num_ports : reported;
}

/* Gives the result the shape of an extended reply that ends early. */
static int query_plain(struct ibv_context *context, struct ib_uverbs_ex_query_device_resp *reply,
		       struct provider_buffer provider)
{
	struct ib_uverbs_query_device request = { 0 };
	struct command command = {
		.number = IB_USER_VERBS_CMD_QUERY_DEVICE,
		.request = SPAN(request),
		.reply = SPAN(reply->base),
	};
	int err = cmd_execute(context, &command);

	if (err)
		return err;
	reply->response_length = sizeof(reply->base);
	if (provider.core.size)
		memcpy(provider.core.bytes, reply, provider.core.size);
	return 0;
}

static int query_extended(struct ibv_context *context, struct ib_uverbs_ex_query_device_resp *reply,
			  struct provider_buffer provider)
{
	struct ib_uverbs_ex_query_device request = { 0 };
	struct command command = {
		.number = EX_COMMAND(QUERY_DEVICE),
		.request = SPAN(request),
		.reply = SPAN(*reply),
		.provider_reply = provider,
	};

	if (cmd_state_of(context)->uverbs_abi < UVERBS_ABI_NEWEST)
		return -EOPNOTSUPP;
	return cmd_execute(context, &command);
}

/* Kernels from before extended commands take the flag for part of a bad command number. */
static bool lacks_extended_query(int err)
{
	return err == -EOPNOTSUPP || err == -ENOSYS || err == -EINVAL;
}

static int check_query(const struct ibv_query_device_ex_input *input, size_t attr_size)
{
	if (attr_size < sizeof(struct ibv_device_attr))
		return refuse(EINVAL, "attr_size is %zu; the least is %zu", attr_size,
			      sizeof(struct ibv_device_attr));
	return input ? check_bits(EINVAL, "the input's comp_mask", input->comp_mask, 0) : 0;
}

int ibv_cmd_query_device_any(struct ibv_context *context,
			     const struct ibv_query_device_ex_input *input,
			     struct ibv_device_attr_ex *attr, size_t attr_size,
			     struct ib_uverbs_ex_query_device_resp *resp, size_t *resp_size)
{
	struct provider_buffer provider = PROVIDER_REPLY(resp, resp ? *resp_size : 0);
	struct ib_uverbs_ex_query_device_resp reply = { 0 };
	struct ibv_device_attr_ex all;
	int err = check_query(input, attr_size);

	if (err)
		return as_errno(err);
	if (resp)
		memset(resp, 0, *resp_size);

	err = attr_size > sizeof(all.orig_attr) ? query_extended(context, &reply, provider) :
						  -EOPNOTSUPP;
	if (lacks_extended_query(err))
		err = query_plain(context, &reply, provider);
	if (err)
		return as_errno(err);
	if (resp)
		*resp_size = min(*resp_size, reply.response_length);

	memset(&all, 0, sizeof(all));
	unpack_base(&all.orig_attr, &reply.base);
	unpack_extended(&all, &reply);
	all.phys_port_cnt_ex = count_ports(context, reply.base.phys_port_cnt);

	/* The caller's struct may be from an earlier release than ours, or a later one. */
	memset(attr, 0, attr_size);
	memcpy(attr, &all, min(attr_size, sizeof(all)));
	return 0;
}
