/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Three software devices on one fabric. */
#include <fcntl.h>

#include "tests/features/features.h"

static struct end *add_end_on(struct pair *p, const char *device)
{
	return add_end(p, add_host(p, p->topology == PROCESSES, device));
}

static void each_device_has_its_own_identity(struct pair *p)
{
	const struct host *hosts[] = { p->a.host, add_host(p, false, "mlx4_1"),
				       add_host(p, false, "mlx4_2") };
	int count;

	ibv_free_device_list(ibv_get_device_list(&count));
	assert_int_equal(count, ARRAY_SIZE(hosts));
	for (size_t i = 0; i < ARRAY_SIZE(hosts); i++) {
		const struct host *next = hosts[(i + 1) % ARRAY_SIZE(hosts)];

		assert_int_not_equal(hosts[i]->device.node_guid, next->device.node_guid);
		assert_memory_not_equal(&hosts[i]->gid, &next->gid, sizeof(next->gid));
		assert_int_equal(hosts[i]->port.lid,
				 hosts[i]->port.link_layer == IBV_LINK_LAYER_ETHERNET ? 0 : i + 1);
	}
}

static void requests_pass_between_devices(struct pair *p)
{
	struct end *other = add_end_on(p, "mlx4_2");

	connect_ends(&p->a, other);
	transfer(&p->a, p->opcode, 3000);
	transfer(other, p->opcode, 3000);
}

static void qp_does_not_answer_at_another_devices_address(struct pair *p)
{
	struct end *other = add_end_on(p, "mlx4_1");
	struct work work;

	introduce(&p->a, other);
	be_impatient(&p->a);
	p->a.attr.ah_attr = path_to(p->a.host, add_host(p, false, "mlx4_2"));
	bring_to(&p->a, IBV_QPS_RTS);
	bring_to(other, IBV_QPS_RTS);
	post_receive(other, 0, 100);
	work = work_for(&p->a, p->opcode, 100);
	assert_fails(&p->a, &work, IBV_WC_RETRY_EXC_ERR);
}

static void one_file_names_another_domain_on_each_device(struct pair *p)
{
	struct host *host = add_host(p, false, "mlx4_1");
	struct ibv_qp *qp;
	struct work work;

	assert_int_equal(open_domain(host, p->domain_file, O_CREAT | O_EXCL, &host->domain), 0);
	assert_int_equal(open_receive_qp(host, host->domain, p->b.receive_qpn, &qp), EINVAL);
	ignore_events(p->b.host);
	work = work_to(p, add_target(p, host), IBV_WR_RDMA_WRITE, 100);
	assert_fails(&p->a, &work, IBV_WC_REM_INV_REQ_ERR);
}

static const struct test tests[] = {
	TEST(each_device_has_its_own_identity, ONCE),
	TEST(requests_pass_between_devices, ANY_QP | XRC | CONTEXTS | PROCESSES,
	     .opcodes = SEND | WRITE | READ | ADD, .unconnected = true),
	TEST(qp_does_not_answer_at_another_devices_address, RELIABLE | PROCESSES,
	     .opcodes = SEND | WRITE, .unconnected = true),
	TEST(one_file_names_another_domain_on_each_device, XRC | PROCESSES),
};

const struct group device_group = GROUP("devices", tests);
