/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The device list, queries, and the descriptors that an open device holds. */
#include <endian.h>

#include "tests/descriptors.h"
#include "tests/verbs/fixture/fixture.h"

static struct ibv_device *find(struct ibv_device **list, const char *name)
{
	for (; *list; list++)
		if (!strcmp(ibv_get_device_name(*list), name))
			return *list;
	fail_because("%s is not in the list", name);
}

static void list_ends_with_null_and_names_each_device_once(struct pair *p)
{
	int count = -1;
	struct ibv_device **list = ibv_get_device_list(&count);

	assert_non_null(list);
	assert_true(count >= 1);
	assert_null(list[count]);
	for (int i = 0; i < count; i++)
		assert_ptr_equal(find(list, list[i]->name), list[i]);
	assert_ptr_equal(find(list, p->a.host->name), p->a.host->context->device);
	ibv_free_device_list(list);
}

static void device_knows_what_it_is(struct pair *p)
{
	struct ibv_device *device = p->a.host->context->device;

	assert_int_equal(device->node_type, IBV_NODE_CA);
	assert_int_equal(device->transport_type, IBV_TRANSPORT_IB);
	assert_int_not_equal(ibv_get_device_guid(device), 0);
	assert_int_equal(ibv_get_device_guid(device), p->a.host->device.node_guid);
}

static void every_process_sees_the_same_device(struct pair *p)
{
	assert_int_equal(p->a.host->device.node_guid, p->b.host->device.node_guid);
	assert_int_equal(p->a.host->port.lid, p->b.host->port.lid);
	assert_memory_equal(&p->a.host->gid, &p->b.host->gid, sizeof(union ibv_gid));
}

static void extended_query_agrees_with_the_plain_one(struct pair *p)
{
	struct ibv_query_device_ex_input input = { .comp_mask = 1 };
	struct ibv_device_attr_ex attr;

	assert_int_equal(ibv_query_device_ex(p->a.host->context, NULL, &attr), 0);
	assert_string_equal(attr.orig_attr.fw_ver, p->a.host->device.fw_ver);
	assert_memory_equal(&attr.orig_attr.node_guid, &p->a.host->device.node_guid,
			    offsetof(struct ibv_device_attr, phys_port_cnt) -
				    offsetof(struct ibv_device_attr, node_guid));
	assert_int_equal(attr.phys_port_cnt_ex, p->a.host->device.phys_port_cnt);
	assert_int_equal(ibv_query_device_ex(p->a.host->context, &input, &attr), EINVAL);
}

static void software_device_reports_a_connectx3(struct pair *p)
{
	const struct ibv_device_attr *device = &p->a.host->device;
	const struct ibv_port_attr *port = &p->a.host->port;

	if (!is_software_device(p->a.host))
		skip_because("this is a kernel device");
	assert_int_equal(device->vendor_id, 0x02c9);
	assert_int_equal(device->vendor_part_id, 4099);
	assert_int_equal(device->max_qp_wr, 16351);
	assert_int_equal(device->max_sge, 32);
	assert_int_equal(device->max_sge_rd, 30);
	assert_int_equal(device->max_cqe, 4194303);
	assert_int_equal(device->max_srq_wr, 16383);
	assert_int_equal(device->max_srq_sge, 31);
	assert_int_equal(device->max_qp_rd_atom, 16);
	assert_int_equal(device->max_qp_init_rd_atom, 128);
	assert_int_equal(device->atomic_cap, IBV_ATOMIC_HCA);
	assert_int_equal(port->active_mtu, IBV_MTU_4096);
	assert_int_equal(port->max_msg_sz, 1 << 30);
	assert_int_equal(port->gid_tbl_len, 128);
	assert_int_equal(port->pkey_tbl_len, port->link_layer == IBV_LINK_LAYER_ETHERNET ? 1 : 128);
}

static void port_is_up_and_has_an_address(struct pair *p)
{
	enum {
		LINK_UP = 5
	};
	const struct ibv_port_attr *port = &p->a.host->port;

	assert_int_equal(port->state, IBV_PORT_ACTIVE);
	assert_int_equal(port->phys_state, LINK_UP);
	assert_in_range(port->active_mtu, IBV_MTU_256, port->max_mtu);
	if (port->link_layer == IBV_LINK_LAYER_ETHERNET)
		assert_true(port->flags & IBV_QPF_GRH_REQUIRED || !port->lid);
	else
		assert_in_range(port->lid, 1, 0xbfff);
	assert_int_not_equal(p->a.host->gid.global.interface_id, 0);
}

static void port_that_does_not_exist_is_refused(struct pair *p)
{
	struct host *host = p->a.host;
	uint8_t ports[] = { 0, host->device.phys_port_cnt + 1 };
	struct ibv_port_attr attr;
	union ibv_gid gid;
	__be16 pkey;

	for (size_t i = 0; i < ARRAY_SIZE(ports); i++) {
		assert_refused(host, ibv_query_port(host->context, ports[i], &attr), EINVAL, DEVICE,
			       "port");
		assert_int_equal(ibv_query_gid(host->context, ports[i], 0, &gid), -1);
		assert_reason(host, LIBRARY, "port");
		displace_reason(host);
		assert_int_equal(ibv_query_pkey(host->context, ports[i], 0, &pkey), -1);
		assert_reason(host, LIBRARY, "port");
	}
}

static void gid_past_the_table_is_refused(struct pair *p)
{
	struct host *host = p->a.host;
	struct ibv_gid_entry entry;
	union ibv_gid gid;

	assert_refused(host,
		       ibv_query_gid_ex(host->context, PORT, host->port.gid_tbl_len, &entry, 0),
		       EINVAL, LIBRARY, "gid");
	displace_reason(host);
	assert_int_equal(ibv_query_gid(host->context, PORT, host->port.gid_tbl_len, &gid), -1);
	assert_reason(host, LIBRARY, "gid");
	assert_int_equal(ibv_query_gid(host->context, PORT, -1, &gid), -1);
}

/* An InfiniBand port shows its subnet prefix even there, and Linux counts that as an entry. */
static void unused_gid_has_no_interface(struct pair *p)
{
	struct host *host = p->a.host;
	int last = host->port.gid_tbl_len - 1;
	struct ibv_gid_entry entry;
	union ibv_gid gid = host->gid;

	assert_int_equal(ibv_query_gid(host->context, PORT, last, &gid), 0);
	assert_int_equal(gid.global.interface_id, 0);
	assert_int_equal(ibv_query_gid_ex(host->context, PORT, last, &entry, 0),
			 gid.global.subnet_prefix ? 0 : ENODATA);
}

static void gid_table_agrees_with_single_queries(struct pair *p)
{
	struct host *host = p->a.host;
	struct ibv_gid_entry table[1024], entry;
	ssize_t count = ibv_query_gid_table(host->context, table, ARRAY_SIZE(table), 0);
	int ours = 0;

	assert_in_range(count, 1, ARRAY_SIZE(table));
	for (const struct ibv_gid_entry *row = table; row < table + count; row++) {
		assert_int_equal(
			ibv_query_gid_ex(host->context, row->port_num, row->gid_index, &entry, 0),
			0);
		assert_memory_equal(&entry, row, sizeof(entry));
		if (row->port_num != PORT || (int)row->gid_index != host->gid_index)
			continue;
		ours++;
		assert_memory_equal(&row->gid, &host->gid, sizeof(row->gid));
		assert_int_equal(row->gid_type == IBV_GID_TYPE_IB,
				 host->port.link_layer != IBV_LINK_LAYER_ETHERNET);
	}
	assert_int_equal(ours, 1);
	assert_int_equal(ibv_query_gid_table(host->context, table, count - 1, 0), -EINVAL);
}

static void default_partition_is_first(struct pair *p)
{
	struct host *host = p->a.host;
	__be16 pkey;

	assert_int_equal(ibv_query_pkey(host->context, PORT, 0, &pkey), 0);
	assert_int_equal(be16toh(pkey) & 0x7fff, 0x7fff);
	assert_int_equal(ibv_get_pkey_index(host->context, PORT, pkey), 0);
	assert_int_equal(ibv_get_pkey_index(host->context, PORT, htobe16(0x7abc)), -1);
	assert_int_equal(ibv_query_pkey(host->context, PORT, host->port.pkey_tbl_len - 1, &pkey),
			 0);
	displace_reason(host);
	assert_int_equal(ibv_query_pkey(host->context, PORT, host->port.pkey_tbl_len, &pkey), -1);
	assert_reason(host, LIBRARY, "p_?key");
}

static struct descriptors at_start;

static __attribute__((constructor)) void count_before_any_device(void)
{
	at_start = count_descriptors();
}

static void every_descriptor_is_closed_on_exec(struct pair *p)
{
	transfer(&p->a, IBV_WR_SEND, p->a.size);
	transfer(&p->b, IBV_WR_RDMA_READ, p->b.size);
	assert_true(count_descriptors().open >= at_start.open + 3);
	assert_int_equal(count_descriptors().inheritable, at_start.inheritable);
}

static void closing_gives_every_descriptor_back(struct pair *p)
{
	int before = count_descriptors().open;

	for (int i = 0; i < 10; i++) {
		struct ibv_context *context = ibv_open_device(p->a.host->context->device);
		struct ibv_comp_channel *channel;

		assert_non_null(context);
		channel = ibv_create_comp_channel(context);
		assert_non_null(channel);
		assert_int_equal(ibv_destroy_comp_channel(channel), 0);
		assert_int_equal(ibv_close_device(context), 0);
	}
	assert_int_equal(count_descriptors().open, before);
	transfer(&p->a, IBV_WR_SEND, 100);
}

static const struct test tests[] = {
	TEST(list_ends_with_null_and_names_each_device_once, ONCE),
	TEST(device_knows_what_it_is, ONCE),
	TEST(every_process_sees_the_same_device, RC | PROCESSES),
	TEST(extended_query_agrees_with_the_plain_one, ONCE),
	TEST(software_device_reports_a_connectx3, ONCE),
	TEST(port_is_up_and_has_an_address, ONCE),
	TEST(port_that_does_not_exist_is_refused, ONCE),
	TEST(gid_past_the_table_is_refused, ONCE),
	TEST(unused_gid_has_no_interface, ONCE),
	TEST(gid_table_agrees_with_single_queries, ONCE),
	TEST(default_partition_is_first, ONCE),
	TEST(every_descriptor_is_closed_on_exec, RC, .channel = true, .size = 100 * KIB),
	TEST(closing_gives_every_descriptor_back, ONCE),
};

int main(int argc, char **argv)
{
	return run_suite(tests, ARRAY_SIZE(tests), argc, argv);
}
