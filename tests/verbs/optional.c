/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Multicast, imports and other calls that a device may lack, and must then say so. */
#include <fcntl.h>
#include <netinet/in.h>
#include <unistd.h>

#include "tests/verbs/fixture/fixture.h"

enum {
	GROUP_LID = 0xc001,
	GROUP_QPN = 0xffffff
};

/* On RoCE this is 239.1.2.3, in the IPv4 form that goes with the GID under test. */
static union ibv_gid group_gid(const struct host *host)
{
	static const union ibv_gid ipv4 = { { [10] = 0xff, 0xff, 239, 1, 2, 3 } };
	static const union ibv_gid native = { { 0xff, 0x12, [13] = 1, 2, 3 } };

	return memcmp(host->gid.raw, ipv4.raw, 12) ? native : ipv4;
}

static void join(struct end *end)
{
	union ibv_gid gid = group_gid(end->host);

	displace_reason(end->host);
	skip_if_unsupported(end->host, ibv_attach_mcast(end->qp, &gid, GROUP_LID),
			    "multicast|mcast");
}

/*
 * Attaching a QP does not make its host a member: librdmacm does that. On RoCE a socket can, for as
 * long as it is open. Returns the socket.
 */
static int join_host(const struct host *host)
{
	union ibv_gid gid = group_gid(host);
	struct ibv_gid_entry source;
	struct ipv6_mreq v6 = { 0 };
	struct ip_mreqn v4 = { 0 };
	bool is_v4 = !gid.raw[0];
	int fd = socket(is_v4 ? AF_INET : AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	assert_return_code(fd, errno);
	assert_int_equal(ibv_query_gid_ex(host->context, PORT, host->gid_index, &source, 0), 0);
	v4.imr_ifindex = (int)source.ndev_ifindex;
	v6.ipv6mr_interface = source.ndev_ifindex;
	memcpy(&v4.imr_multiaddr, gid.raw + 12, sizeof(v4.imr_multiaddr));
	memcpy(&v6.ipv6mr_multiaddr, gid.raw, sizeof(v6.ipv6mr_multiaddr));
	assert_return_code(is_v4 ? setsockopt(fd, IPPROTO_IP, IP_ADD_MEMBERSHIP, &v4, sizeof(v4)) :
				   setsockopt(fd, IPPROTO_IPV6, IPV6_JOIN_GROUP, &v6, sizeof(v6)),
			   errno);
	return fd;
}

static int leave(struct end *end)
{
	union ibv_gid gid = group_gid(end->host);

	return ibv_detach_mcast(end->qp, &gid, GROUP_LID);
}

static void send_to_group(struct end *from, uint32_t length)
{
	struct ibv_ah_attr path = path_to(from->host, from->host);
	struct work work = work_for(from, IBV_WR_SEND, length);

	path.is_global = 1;
	path.grh.dgid = group_gid(from->host);
	path.dlid = GROUP_LID;
	work.wr.wr.ud.ah = add_ah(from->host, &path);
	work.wr.wr.ud.remote_qpn = GROUP_QPN;
	post(from, &work);
	assert_completion(from, IBV_WC_SUCCESS);
}

static void assert_heard(struct end *member, const struct end *from, uint32_t length)
{
	struct ibv_wc wc = assert_receive(member, IBV_WC_SUCCESS);

	assert_int_equal(wc.byte_len, GRH_SIZE + length);
	assert_int_equal(wc.src_qp, from->qpn);
	assert_true(wc.wc_flags & IBV_WC_GRH);
	accept_bytes(member, 0, GRH_SIZE);
	assert_copied(member, GRH_SIZE, from, 0, length);
}

static void multicast_reaches_each_member_once_until_it_leaves(struct pair *p)
{
	struct end *other = add_end(p, p->a.host);
	int membership = -1;

	connect_ends(other, other);
	join(&p->a);
	join(other);
	if (p->a.host->port.link_layer == IBV_LINK_LAYER_ETHERNET)
		membership = join_host(p->a.host);
	for (int i = 0; i < 2; i++) {
		post_receive(&p->a, 0, 100);
		post_receive(other, 0, 100);
	}
	send_to_group(&p->b, 50);
	assert_heard(&p->a, &p->b, 50);
	assert_heard(other, &p->b, 50);
	assert_int_equal(leave(other), 0);
	send_to_group(&p->b, 60);
	assert_heard(&p->a, &p->b, 60);
	assert_idle(other);
	assert_int_equal(leave(&p->a), 0);
	if (membership >= 0)
		close(membership);
}

static void member_of_a_group_is_busy(struct pair *p)
{
	join(&p->a);
	assert_refused(p->a.host, destroy(p->a.host, p->a.qp), EBUSY, DEVICE, "multicast|group");
	transfer(&p->a, IBV_WR_SEND, 100);
	assert_int_equal(leave(&p->a), 0);
	assert_refused(p->a.host, leave(&p->a), EINVAL, DEVICE, "not attached");
}

static struct ibv_context *import_context(struct host *host)
{
	int fd = fcntl(host->context->cmd_fd, F_DUPFD_CLOEXEC, 0), error;
	struct ibv_context *context;

	assert_return_code(fd, errno);
	displace_reason(host);
	context = ibv_import_device(fd);
	error = context ? 0 : errno;
	if (error)
		close(fd);
	skip_if_lacking(host, error, "import");
	return context;
}

static void imported_objects_are_the_same_objects(struct pair *p)
{
	struct ibv_context *context = import_context(p->a.host);
	struct ibv_pd *pd = ibv_import_pd(context, p->a.host->pd->handle);
	struct ibv_mr *mr;

	assert_non_null(pd);
	mr = ibv_import_mr(pd, p->a.region.mr->handle);
	assert_non_null(mr);
	assert_int_equal(mr->lkey, p->a.region.lkey);
	assert_int_equal(mr->rkey, p->a.region.rkey);
	assert_int_equal(mr->length, p->a.size);
	ibv_unimport_mr(mr);
	ibv_unimport_pd(pd);
	assert_int_equal(ibv_close_device(context), 0);
	transfer(&p->a, IBV_WR_SEND, 100);
}

static void importing_what_is_no_device_is_refused(struct pair *p)
{
	int fd = open("/dev/null", O_RDWR | O_CLOEXEC);

	assert_return_code(fd, errno);
	assert_not_made(p->a.host, ibv_import_device(fd), ENODEV, LIBRARY, "cmd_fd");
	assert_return_code(close(fd), errno);
}

static void skip_if_present(bool present)
{
	if (present)
		skip_because("the device has this");
}

static void device_without_windows_says_so(struct pair *p)
{
	struct host *host = p->a.host;

	skip_if_present(host->device.max_mw ||
			host->device.device_cap_flags & IBV_DEVICE_MEM_WINDOW);
	assert_not_made(host, ibv_alloc_mw(host->pd, IBV_MW_TYPE_1), EOPNOTSUPP, PROVIDER,
			"window|mw");
}

static void device_without_multicast_says_so(struct pair *p)
{
	union ibv_gid gid = group_gid(p->a.host);

	skip_if_present(p->a.host->device.max_mcast_grp);
	assert_refused(p->a.host, ibv_attach_mcast(p->a.qp, &gid, GROUP_LID), EOPNOTSUPP, DEVICE,
		       "multicast|mcast");
	transfer(&p->a, IBV_WR_SEND, 100);
}

static void device_without_xrc_says_so(struct pair *p)
{
	struct ibv_xrcd_init_attr init = {
		.comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
		.fd = -1,
		.oflags = O_CREAT,
	};

	skip_if_present(p->a.host->device.device_cap_flags & IBV_DEVICE_XRC);
	assert_not_made(p->a.host, ibv_open_xrcd(p->a.host->context, &init), EOPNOTSUPP, LIBRARY,
			"xrc");
}

static void device_without_flow_steering_says_so(struct pair *p)
{
	struct ibv_flow_attr flow = { .size = sizeof(flow), .port = PORT };

	skip_if_present(p->a.host->device.device_cap_flags & IBV_DEVICE_MANAGED_FLOW_STEERING);
	assert_not_made(p->a.host, ibv_create_flow(p->a.qp, &flow), EOPNOTSUPP, LIBRARY, "flow");
}

static void device_without_work_queues_says_so(struct pair *p)
{
	struct ibv_wq_init_attr init = {
		.wq_type = IBV_WQT_RQ,
		.max_wr = 1,
		.max_sge = 1,
		.pd = p->a.host->pd,
		.cq = p->a.recv_cq,
	};

	skip_if_present(query_ex(p->a.host).max_wq_type_rq);
	assert_not_made(p->a.host, ibv_create_wq(p->a.host->context, &init), EOPNOTSUPP, PROVIDER,
			"wq|work queue");
}

static void device_without_memory_of_its_own_says_so(struct pair *p)
{
	struct ibv_alloc_dm_attr init = { .length = 64 };

	skip_if_present(query_ex(p->a.host).max_dm_size);
	assert_not_made(p->a.host, ibv_alloc_dm(p->a.host->context, &init), EOPNOTSUPP, LIBRARY,
			"dm|memory");
}

static void device_without_paging_on_demand_says_so(struct pair *p)
{
	skip_if_present(query_ex(p->a.host).odp_caps.general_caps & IBV_ODP_SUPPORT);
	assert_not_made(p->a.host, ibv_reg_mr(p->a.host->pd, p->a.bytes, 64, IBV_ACCESS_ON_DEMAND),
			EOPNOTSUPP, DEVICE, "demand");
}

static void connection_options_work_or_are_said_to_be_missing(struct pair *p)
{
	struct ibv_ece ece = { 0 };

	displace_reason(p->a.host);
	skip_if_lacking(p->a.host, ibv_query_ece(p->a.qp, &ece), "ece");
	assert_int_equal(ibv_set_ece(p->a.qp, &ece), 0);
}

static const struct test tests[] = {
	TEST(multicast_reaches_each_member_once_until_it_leaves, UD),
	TEST(member_of_a_group_is_busy, UD | LOOPBACK),
	TEST(imported_objects_are_the_same_objects, ONCE),
	TEST(importing_what_is_no_device_is_refused, ONCE),
	TEST(device_without_windows_says_so, ONCE),
	TEST(device_without_multicast_says_so, UD | LOOPBACK),
	TEST(device_without_xrc_says_so, ONCE),
	TEST(device_without_flow_steering_says_so, UD | LOOPBACK),
	TEST(device_without_work_queues_says_so, ONCE),
	TEST(device_without_memory_of_its_own_says_so, ONCE),
	TEST(device_without_paging_on_demand_says_so, ONCE),
	TEST(connection_options_work_or_are_said_to_be_missing, ONCE, .unconnected = true),
};

int main(int argc, char **argv)
{
	return run_suite(tests, ARRAY_SIZE(tests), argc, argv);
}
