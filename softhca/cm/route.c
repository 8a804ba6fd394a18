/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The path between an id's two devices, in the forms that replies have. */
#include "softhca/cm/route.h"

#include <string.h>

#include "softhca/fabric/port.h"

#define EXACTLY 2
#define SELECTOR_SHIFT 6
#define REVERSIBLE 0x80
#define HOP_LIMIT 64 /* what the kernel takes from an IP route */

bool route_is_known(const struct id *id)
{
	return id->state >= ID_ROUTE_RESOLVED;
}

static unsigned int index_of(const struct id *id, const union address *address)
{
	struct host host = address_host(address);
	union ibv_gid gid = host_gid(&host);

	return port_index_of_address(&id->cm->fabric->ports, &gid);
}

/*
 * An address can be local and yet in no table, as 127.0.0.2 is. Then both ends use their ports' own
 * GIDs, so that the two are of one IP version.
 */
static bool goes_by_address(const struct id *id)
{
	return index_of(id, &id->source) &&
	       (id->remote_device == NO_DEVICE || address_is_multicast(&id->destination) ||
		index_of(id, &id->destination));
}

uint8_t route_source_index(const struct id *id)
{
	return goes_by_address(id) ? index_of(id, &id->source) : 0;
}

static union ibv_gid gid_of_end(const struct id *id, const union address *address, int device)
{
	struct host host = address_host(address);
	union ibv_gid gid = { 0 };

	if (device != NO_DEVICE && goes_by_address(id))
		return host_gid(&host);
	if (device != NO_DEVICE)
		port_gid_at(&id->cm->fabric->ports, device, 0, &gid);
	return gid;
}

union ibv_gid route_source_gid(const struct id *id)
{
	return gid_of_end(id, &id->source, id->device);
}

union ibv_gid route_destination_gid(const struct id *id)
{
	return gid_of_end(id, &id->destination, id->remote_device);
}

static uint16_t lid_of(const struct id *id, int device)
{
	return id_is_on_ethernet(id) ? 0 : lid_of_device(device);
}

/* Ethernet has no rate but the port's. */
static uint8_t rate_of(const struct id *id)
{
	return id_is_on_ethernet(id) ? IBV_RATE_MAX : IBV_RATE_56_GBPS;
}

static uint8_t hop_limit_of(const struct id *id)
{
	if (!id_is_on_ethernet(id))
		return 0;
	return id->source.any.sa_family == AF_IB ? 1 : HOP_LIMIT;
}

struct ib_uverbs_ah_attr route_address_vector(const struct id *id)
{
	union ibv_gid destination = route_destination_gid(id);
	struct ib_uverbs_ah_attr vector = {
		.dlid = lid_of(id, id->remote_device),
		.sl = id->route.sl,
		.static_rate = rate_of(id),
		.port_num = PORT_NUMBER,
	};

	if (!id_is_on_ethernet(id))
		return vector;
	vector.is_global = 1;
	vector.grh.sgid_index = route_source_index(id);
	vector.grh.hop_limit = hop_limit_of(id);
	vector.grh.traffic_class = id->route.traffic_class;
	memcpy(vector.grh.dgid, &destination, sizeof(destination));
	return vector;
}

struct ib_user_path_rec route_user_record(const struct id *id)
{
	union ibv_gid source = route_source_gid(id), destination = route_destination_gid(id);
	struct ib_user_path_rec record = { 0 };

	if (route_is_known(id))
		record = (struct ib_user_path_rec){
			.dlid = htobe16(lid_of(id, id->remote_device)),
			.slid = htobe16(lid_of(id, id->device)),
			.hop_limit = hop_limit_of(id),
			.reversible = 1,
			.mtu = id->route.mtu,
			.traffic_class = id->route.traffic_class,
			.sl = id->route.sl,
			.mtu_selector = EXACTLY,
			.rate_selector = EXACTLY,
			.rate = rate_of(id),
			.packet_life_time_selector = EXACTLY,
			.packet_life_time = ROUTE_PACKET_LIFETIME,
		};
	record.pkey = htobe16(PORT_DEFAULT_PKEY);
	memcpy(record.sgid, &source, sizeof(source));
	memcpy(record.dgid, &destination, sizeof(destination));
	return record;
}

struct ibv_path_record route_wire_record(const struct id *id)
{
	return (struct ibv_path_record){
		.service_id = htobe64(address_service_id(&id->destination, id->port_space)),
		.dgid = route_destination_gid(id),
		.sgid = route_source_gid(id),
		.dlid = htobe16(lid_of(id, id->remote_device)),
		.slid = htobe16(lid_of(id, id->device)),
		.flowlabel_hoplimit = htobe32(hop_limit_of(id)),
		.tclass = id->route.traffic_class,
		.reversible_numpath = REVERSIBLE,
		.pkey = htobe16(PORT_DEFAULT_PKEY),
		.qosclass_sl = htobe16(id->route.sl),
		.mtu = EXACTLY << SELECTOR_SHIFT | id->route.mtu,
		.rate = EXACTLY << SELECTOR_SHIFT | rate_of(id),
		.packetlifetime = EXACTLY << SELECTOR_SHIFT | ROUTE_PACKET_LIFETIME,
	};
}

int route_from_wire_record(struct id *id, const struct ibv_path_record *record)
{
	unsigned int mtu = record->mtu % (1 << SELECTOR_SHIFT);
	unsigned int device = id_is_on_ethernet(id) ?
				      device_of_gid(&id->cm->fabric->ports, &record->dgid) :
				      device_of_lid(be16toh(record->dlid));

	if (mtu < IBV_MTU_256 || mtu > PORT_MTU)
		return refuse(EINVAL, "the path's mtu is %u; this device allows %d to %d", mtu,
			      IBV_MTU_256, PORT_MTU);
	if (device >= MAX_DEVICES && id_is_on_ethernet(id))
		return refuse(EINVAL, "the path's dgid is %s, which no port has",
			      inet_ntop(AF_INET6, &record->dgid, (char[INET6_ADDRSTRLEN]){ 0 },
					INET6_ADDRSTRLEN));
	if (device >= MAX_DEVICES)
		return refuse(EINVAL, "the path's dlid is %u, which no port has",
			      be16toh(record->dlid));
	id->remote_device = (int)device;
	id->route = (struct route){ mtu, be16toh(record->qosclass_sl) & 0xf, record->tclass };
	return 0;
}
