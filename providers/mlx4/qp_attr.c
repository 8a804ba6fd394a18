/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Reads and checks the attributes with which a QP is created. */
#include "providers/mlx4/queues.h"

#define HASHING (IBV_QP_INIT_ATTR_IND_TABLE | IBV_QP_INIT_ATTR_RX_HASH)
/* Programs that fill one struct for every type of QP set a domain or a TSO header on any. */
#define SUPPORTED_ATTRIBUTES                                                           \
	(IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_XRCD | IBV_QP_INIT_ATTR_CREATE_FLAGS | \
	 IBV_QP_INIT_ATTR_MAX_TSO_HEADER | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS | HASHING)

struct ibv_qp_init_attr_ex mlx4_widen_qp_attr(const struct ibv_qp_init_attr *attr,
					      uint32_t comp_mask)
{
	struct ibv_qp_init_attr_ex copy = { .comp_mask = comp_mask };

	/* Not the whole struct: comp_mask lies in the shorter one's padding. */
	memcpy(&copy, attr, offsetof(struct ibv_qp_init_attr_ex, comp_mask));
	return copy;
}

/* A program built against older headers has a shorter struct: read only what it says is there. */
struct ibv_qp_init_attr_ex mlx4_copy_qp_attr(const struct ibv_qp_init_attr_ex *attr)
{
	struct ibv_qp_init_attr_ex copy =
		mlx4_widen_qp_attr((const struct ibv_qp_init_attr *)attr, attr->comp_mask);

	if (attr->comp_mask & IBV_QP_INIT_ATTR_PD)
		copy.pd = attr->pd;
	if (attr->comp_mask & IBV_QP_INIT_ATTR_XRCD)
		copy.xrcd = attr->xrcd;
	if (attr->comp_mask & IBV_QP_INIT_ATTR_CREATE_FLAGS)
		copy.create_flags = attr->create_flags;
	if (attr->comp_mask & IBV_QP_INIT_ATTR_IND_TABLE)
		copy.rwq_ind_tbl = attr->rwq_ind_tbl;
	if (attr->comp_mask & IBV_QP_INIT_ATTR_RX_HASH)
		copy.rx_hash_conf = attr->rx_hash_conf;
	if (attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)
		copy.send_ops_flags = attr->send_ops_flags;
	if (!copy.create_flags)
		copy.comp_mask &= ~IBV_QP_INIT_ATTR_CREATE_FLAGS;
	return copy;
}

static int check_hashing(const struct ibv_qp_init_attr_ex *attr)
{
	const struct ibv_rx_hash_conf *hash = &attr->rx_hash_conf;
	const size_t key_length = sizeof(((struct mlx4_ib_create_qp_rss *)NULL)->rx_hash_key);

	if ((attr->comp_mask & HASHING) != HASHING || !attr->rwq_ind_tbl)
		return refuse(EINVAL,
			      "an RSS QP needs rwq_ind_tbl and rx_hash_conf: comp_mask is %#x",
			      attr->comp_mask);
	if (attr->qp_type != IBV_QPT_RAW_PACKET)
		return refuse(EINVAL, "qp_type is %d; an RSS QP is a raw packet one (%d)",
			      attr->qp_type, IBV_QPT_RAW_PACKET);
	if (hash->rx_hash_key_len != key_length || !hash->rx_hash_key)
		return refuse(EOPNOTSUPP, "rx_hash_key has %u bytes; this device takes %zu",
			      hash->rx_hash_key ? hash->rx_hash_key_len : 0, key_length);
	return 0;
}

static int check_type(enum ibv_qp_type type)
{
	if (type == IBV_QPT_RC || type == IBV_QPT_UC || type == IBV_QPT_UD ||
	    type == IBV_QPT_RAW_PACKET || type == IBV_QPT_XRC_SEND || type == IBV_QPT_XRC_RECV)
		return 0;
	return refuse(EINVAL, "qp_type is %d; the mlx4 provider has RC, UC, UD, raw packet and XRC",
		      type);
}

static int check_parts(const struct ibv_qp_init_attr_ex *attr)
{
	if (attr->qp_type == IBV_QPT_XRC_RECV && !(attr->comp_mask & HASHING))
		return attr->xrcd ? 0 :
				    refuse(EINVAL, "the QP has no XRC domain: comp_mask is %#x",
					   attr->comp_mask);
	if (!attr->pd)
		return refuse(EINVAL, "the QP has no PD: comp_mask is %#x", attr->comp_mask);
	if (attr->comp_mask & HASHING)
		return check_hashing(attr);
	if (!attr->send_cq || (!attr->recv_cq && attr->qp_type != IBV_QPT_XRC_SEND))
		return refuse(EINVAL, "%s is NULL; a QP of type %d needs it",
			      attr->send_cq ? "recv_cq" : "send_cq", attr->qp_type);
	return 0;
}

int mlx4_check_qp_attr(const struct ibv_qp_init_attr_ex *attr)
{
	uint64_t operations = attr->rwq_ind_tbl ? 0 : mlx4_send_operations(attr->qp_type);
	int err = check_type(attr->qp_type);

	if (err)
		return err;
	if (attr->comp_mask & ~SUPPORTED_ATTRIBUTES)
		return refuse(EOPNOTSUPP, "comp_mask is %#x; the mlx4 provider supports %#x",
			      attr->comp_mask, SUPPORTED_ATTRIBUTES);
	/* One struct may serve for both ends of an XRC connection. */
	if (attr->send_ops_flags & ~operations && attr->qp_type != IBV_QPT_XRC_RECV)
		return refuse(EOPNOTSUPP,
			      "send_ops_flags is %#lx; this QP of type %d supports %#lx",
			      attr->send_ops_flags, attr->qp_type, operations);
	return check_parts(attr);
}
