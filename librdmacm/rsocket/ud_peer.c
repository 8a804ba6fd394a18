/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What a datagram socket knows of each peer: the local address to use, its QPN, and the path. */
#include <endian.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

#include "librdmacm/rsocket/datagram.h"
#include "librdmacm/rsocket/wait.h"

/* Anyone can send from any number of addresses, so the least recently used are forgotten. */
#define MAX_PEERS 4096

/* UD says nothing when a peer has restarted with another QPN. After this, UDP asks again. */
#define QPN_LIFETIME_NS NS_PER_S

#define RESOLVE_TIMEOUT_MS 2000
#define DEFAULT_HOP_LIMIT 64

static void forget(struct datagrams *datagrams, struct ud_peer *peer)
{
	tdelete(peer, &datagrams->peer_tree, ip_compare);
	list_remove(&peer->node);
	datagrams->peer_count--;
	if (peer->ah)
		ibv_destroy_ah(peer->ah);
	free(peer);
}

void ud_peer_forget_all(struct datagrams *datagrams)
{
	list_for_each_safe(struct ud_peer, peer, &datagrams->peers, node)
		forget(datagrams, peer);
}

struct ud_peer *ud_peer_find(struct datagrams *datagrams, const union ip_address *address)
{
	struct ud_peer **found = tfind(address, &datagrams->peer_tree, ip_compare);

	if (!found)
		return NULL;
	list_remove(&(*found)->node);
	list_append(&datagrams->peers, &(*found)->node);
	return *found;
}

/* Connecting a UDP socket consults the routing table and sends nothing. */
static int route_source(const union ip_address *to, union ip_address *source)
{
	int probe = socket(to->any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	union ip_address found = { 0 };
	socklen_t length = sizeof(found);
	int ret = 0;

	if (probe < 0)
		return sock_call_failed("socket");
	if (connect(probe, &to->any, ip_length(to)) || getsockname(probe, &found.any, &length))
		ret = sock_call_failed("finding a route");
	close(probe);
	ip_copy(source, &found.any);
	return ret;
}

int ud_peer_get(struct sock *sock, const union ip_address *address, struct ud_peer **found)
{
	struct datagrams *datagrams = sock->datagrams;
	union ip_address source = sock->local;
	struct ud_peer *peer;
	struct ud_port *port;
	int ret;

	*found = ud_peer_find(datagrams, address);
	if (*found)
		return 0;
	ret = ip_is_wildcard(&source) ? route_source(address, &source) : 0;
	if (ret)
		return ret;
	source.v4.sin_port = sock->local.v4.sin_port;
	port = ud_port_get(sock, &source);
	peer = port ? malloc(sizeof(*peer)) : NULL;
	if (peer)
		*peer = (struct ud_peer){ .address = *address, .port = port };
	if (!peer || !tsearch(peer, &datagrams->peer_tree, ip_compare)) {
		free(peer);
		return refuse(ENOMEM, "no memory for another peer");
	}
	if (datagrams->peer_count++ == MAX_PEERS)
		forget(datagrams, list_first(&datagrams->peers, struct ud_peer, node));
	list_append(&datagrams->peers, &peer->node);
	*found = peer;
	return 0;
}

/* A RoCE port lists an address once for each version, and the connection manager prefers v2. */
static int find_gid_index(struct rdma_cm_id *id, const struct ibv_port_attr *port)
{
	const union ibv_gid *gid = &id->route.path_rec->sgid;
	struct ibv_gid_entry entry;
	int found = -1;

	for (int i = 0; i < min(port->gid_tbl_len, UINT8_MAX + 1); i++) {
		if (ibv_query_gid_ex(id->verbs, id->port_num, i, &entry, 0) ||
		    memcmp(entry.gid.raw, gid->raw, sizeof(gid->raw)) != 0)
			continue;
		if (entry.gid_type != IBV_GID_TYPE_ROCE_V1)
			return i;
		found = i;
	}
	return found;
}

static struct ibv_ah *create_ah(struct rdma_cm_id *id, struct ibv_pd *pd, uint32_t *mtu)
{
	const struct ibv_sa_path_rec *path = id->route.path_rec;
	struct ibv_ah_attr attributes = { .dlid = be16toh(path->dlid),
					  .sl = path->sl,
					  .static_rate = path->rate,
					  .port_num = id->port_num };
	struct ibv_port_attr port;

	if (ibv_query_port(id->verbs, id->port_num, &port))
		return NULL;
	*mtu = 128U << min(path->mtu, (uint8_t)port.active_mtu);
	attributes.src_path_bits = be16toh(path->slid) & ((1U << port.lmc) - 1);
	if (port.link_layer == IBV_LINK_LAYER_ETHERNET || (port.flags & IBV_QPF_GRH_REQUIRED) ||
	    path->hop_limit > 1) {
		int index = find_gid_index(id, &port);

		if (index < 0)
			return NULL;
		attributes.is_global = 1;
		attributes.grh = (struct ibv_global_route){
			.dgid = path->dgid,
			.flow_label = be32toh(path->flow_label),
			.sgid_index = index,
			.hop_limit = path->hop_limit ? path->hop_limit : DEFAULT_HOP_LIMIT,
			.traffic_class = path->traffic_class,
		};
	}
	return verbena_own(ibv_create_ah(pd, &attributes));
}

static void resolve(struct ud_peer *peer)
{
	union ip_address source = peer->port->address;
	struct rdma_cm_id *id;
	uint32_t mtu = 0;

	source.v4.sin_port = 0;
	if (verbena_own(rdma_create_id(NULL, &id, NULL, RDMA_PS_UDP)))
		return;
	if (!rdma_resolve_addr(id, &source.any, &peer->address.any, RESOLVE_TIMEOUT_MS) &&
	    !rdma_resolve_route(id, RESOLVE_TIMEOUT_MS) && id->route.num_paths &&
	    id->verbs == peer->port->id->verbs)
		peer->ah = create_ah(id, peer->port->id->pd, &mtu);
	peer->max_message = min(mtu, MAX_UD_MESSAGE);
	rdma_destroy_id(id);
}

bool ud_peer_is_reachable(struct ud_peer *peer)
{
	if (!peer->qpn || !peer->port->id || peer->unroutable ||
	    clock_ns() - peer->confirmed > QPN_LIFETIME_NS)
		return false;
	if (!peer->ah)
		resolve(peer);
	peer->unroutable = !peer->ah;
	return peer->ah;
}
