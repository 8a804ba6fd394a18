/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The path between an id's two devices, in the forms that replies have. */
#include "softhca/cm/route.h"

#include <string.h>

#include "softhca/fabric/port.h"

#define EXACTLY 2
#define SELECTOR_SHIFT 6
#define REVERSIBLE 0x80

bool route_is_known(const struct id *id)
{
	return id->state >= ID_ROUTE_RESOLVED;
}

struct ib_uverbs_ah_attr route_address_vector(const struct id *id)
{
	return (struct ib_uverbs_ah_attr){
		.dlid = lid_of_device(id->remote_device),
		.sl = id->route.sl,
		.static_rate = IBV_RATE_56_GBPS,
		.port_num = PORT_NUMBER,
	};
}

static void put_gid(uint8_t *to, int device)
{
	union ibv_gid gid = port_gid(device);

	if (device != NO_DEVICE)
		memcpy(to, &gid, sizeof(gid));
}

struct ib_user_path_rec route_user_record(const struct id *id)
{
	struct ib_user_path_rec record = { 0 };

	if (route_is_known(id))
		record = (struct ib_user_path_rec){
			.dlid = htobe16(lid_of_device(id->remote_device)),
			.slid = htobe16(lid_of_device(id->device)),
			.reversible = 1,
			.mtu = id->route.mtu,
			.traffic_class = id->route.traffic_class,
			.sl = id->route.sl,
			.mtu_selector = EXACTLY,
			.rate_selector = EXACTLY,
			.rate = IBV_RATE_56_GBPS,
			.packet_life_time_selector = EXACTLY,
			.packet_life_time = ROUTE_PACKET_LIFETIME,
		};
	record.pkey = htobe16(PORT_DEFAULT_PKEY);
	put_gid(record.sgid, id->device);
	put_gid(record.dgid, id->remote_device);
	return record;
}

struct ibv_path_record route_wire_record(const struct id *id)
{
	return (struct ibv_path_record){
		.service_id = htobe64(address_service_id(&id->destination, id->port_space)),
		.dgid = port_gid(id->remote_device),
		.sgid = port_gid(id->device),
		.dlid = htobe16(lid_of_device(id->remote_device)),
		.slid = htobe16(lid_of_device(id->device)),
		.tclass = id->route.traffic_class,
		.reversible_numpath = REVERSIBLE,
		.pkey = htobe16(PORT_DEFAULT_PKEY),
		.qosclass_sl = htobe16(id->route.sl),
		.mtu = EXACTLY << SELECTOR_SHIFT | id->route.mtu,
		.rate = EXACTLY << SELECTOR_SHIFT | IBV_RATE_56_GBPS,
		.packetlifetime = EXACTLY << SELECTOR_SHIFT | ROUTE_PACKET_LIFETIME,
	};
}

int route_from_wire_record(struct id *id, const struct ibv_path_record *record)
{
	unsigned int mtu = record->mtu % (1 << SELECTOR_SHIFT);
	unsigned int device = device_of_lid(be16toh(record->dlid));

	if (mtu < IBV_MTU_256 || mtu > PORT_MTU)
		return refuse(EINVAL, "the path's mtu is %u; this device allows %d to %d", mtu,
			      IBV_MTU_256, PORT_MTU);
	if (device >= MAX_DEVICES)
		return refuse(EINVAL, "the path's dlid is %u, which no port has",
			      be16toh(record->dlid));
	id->remote_device = (int)device;
	id->route = (struct route){ mtu, be16toh(record->qosclass_sl) & 0xf, record->tclass };
	return 0;
}
