/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* rdma_getaddrinfo() and its asynchronous form. Only numeric hosts, so no name server is asked. */
#include <infiniband/ib.h>
#include <netdb.h>

#include "tests/cm/fixture.h"

static void assert_address(const struct sockaddr *addr, socklen_t size, const char *host, int port)
{
	union address expected = address_of(host, htobe16(port));

	assert_int_equal(size, strchr(host, ':') ? sizeof(expected.in6) : sizeof(expected.in));
	assert_memory_equal(addr, &expected, size);
}

static void a_host_is_the_destination_of_an_rc_connection(void **state)
{
	struct rdma_addrinfo *info;

	must(rdma_getaddrinfo("::1", "7471", NULL, &info));
	assert_int_equal(info->ai_family, AF_INET6);
	assert_int_equal(info->ai_qp_type, IBV_QPT_RC);
	assert_int_equal(info->ai_port_space, RDMA_PS_TCP);
	assert_address(info->ai_dst_addr, info->ai_dst_len, "::1", 7471);
	assert_null(info->ai_src_addr);
	assert_null(info->ai_next);
	rdma_freeaddrinfo(info);
}

static void a_passive_service_is_a_wildcard_source(void **state)
{
	struct rdma_addrinfo hints = { .ai_flags = RAI_PASSIVE | RAI_FAMILY, .ai_family = AF_INET };
	struct rdma_addrinfo *info;

	must(rdma_getaddrinfo(NULL, "7471", &hints, &info));
	assert_true(info->ai_flags & RAI_PASSIVE);
	assert_address(info->ai_src_addr, info->ai_src_len, "0.0.0.0", 7471);
	assert_null(info->ai_dst_addr);
	rdma_freeaddrinfo(info);
}

static void a_passive_service_of_no_family_is_both_wildcards(void **state)
{
	struct rdma_addrinfo hints = { .ai_flags = RAI_PASSIVE }, *info;

	must(rdma_getaddrinfo(NULL, "7471", &hints, &info));
	assert_int_equal(info->ai_flags, RAI_PASSIVE);
	assert_address(info->ai_src_addr, info->ai_src_len, "0.0.0.0", 7471);
	assert_address(info->ai_next->ai_src_addr, info->ai_next->ai_src_len, "::", 7471);
	assert_null(info->ai_next->ai_next);
	rdma_freeaddrinfo(info);
}

static void port_space_and_qp_type_follow_from_each_other(void **state)
{
	static const int rows[][4] = {
		{ RDMA_PS_UDP, 0, RDMA_PS_UDP, IBV_QPT_UD },
		{ RDMA_PS_IPOIB, 0, RDMA_PS_IPOIB, IBV_QPT_UD },
		{ 0, IBV_QPT_UD, RDMA_PS_UDP, IBV_QPT_UD },
		{ RDMA_PS_IB, 0, RDMA_PS_IB, IBV_QPT_RC },
		{ RDMA_PS_IB, IBV_QPT_XRC_SEND, RDMA_PS_IB, IBV_QPT_XRC_SEND },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct rdma_addrinfo hints = { .ai_port_space = rows[i][0],
					       .ai_qp_type = rows[i][1] };
		struct rdma_addrinfo *info;

		must(rdma_getaddrinfo("127.0.0.1", "1", &hints, &info));
		assert_int_equal(info->ai_port_space, rows[i][2]);
		assert_int_equal(info->ai_qp_type, rows[i][3]);
		rdma_freeaddrinfo(info);
	}
}

static void addresses_in_the_hints_are_copied(void **state)
{
	union address source = address_of("127.0.0.2", 0);
	struct rdma_addrinfo hints = { .ai_src_addr = &source.any,
				       .ai_src_len = sizeof(source.in) };
	struct rdma_addrinfo *info;

	must(rdma_getaddrinfo("127.0.0.1", "1", &hints, &info));
	assert_ptr_not_equal(info->ai_src_addr, &source);
	assert_address(info->ai_src_addr, info->ai_src_len, "127.0.0.2", 0);
	assert_address(info->ai_dst_addr, info->ai_dst_len, "127.0.0.1", 1);
	rdma_freeaddrinfo(info);
}

static void a_gid_becomes_an_ib_address(void **state)
{
	struct rdma_addrinfo hints = { .ai_flags = RAI_FAMILY | RAI_NUMERICHOST,
				       .ai_family = AF_IB,
				       .ai_port_space = RDMA_PS_IB };
	struct rdma_addrinfo *info;
	struct sockaddr_ib ib;

	must(rdma_getaddrinfo("fe80::2:c903:0:1", "258", &hints, &info));
	assert_int_equal(info->ai_dst_len, sizeof(ib));
	memcpy(&ib, info->ai_dst_addr, sizeof(ib));
	assert_int_equal(ib.sib_family, AF_IB);
	assert_int_equal(be64toh(ib.sib_addr.sib_interface_id), 0x0002c90300000001);
	assert_int_equal(be64toh(ib.sib_sid), 0x013f0102);
	assert_int_equal(ib.sib_sid_mask, UINT64_MAX);
	rdma_freeaddrinfo(info);
}

static void failures_have_the_resolvers_codes(void **state)
{
	struct rdma_addrinfo hints = { .ai_flags = RAI_NUMERICHOST }, *info = NULL;

	assert_int_equal(rdma_getaddrinfo("no number", "1", &hints, &info), EAI_NONAME);
	assert_non_null(strstr(verbena_why(), "no number"));
	hints = (struct rdma_addrinfo){ .ai_flags = RAI_FAMILY, .ai_family = AF_UNIX };
	assert_int_equal(rdma_getaddrinfo("127.0.0.1", "1", &hints, &info), EAI_FAMILY);
	assert_refused(rdma_getaddrinfo(NULL, NULL, NULL, &info), EINVAL, "all NULL");
	assert_null(info);
}

static void assert_has_result(struct rdma_cm_id *id)
{
	struct rdma_addrinfo *info;

	must(rdma_query_addrinfo(id, &info));
	assert_address(info->ai_dst_addr, info->ai_dst_len, "127.0.0.1", 7471);
	rdma_freeaddrinfo(info);
}

static void a_lookup_on_an_id_ends_in_an_event(void **state)
{
	struct rdma_addrinfo hints = { .ai_flags = RAI_DNS | RAI_NUMERICHOST }, *info;
	struct rdma_cm_id *id = new_id(client_channel, RDMA_PS_TCP);
	int failed = rdma_resolve_addrinfo(id, "no number", "7471", &hints);

	skip_unless(target.software || !failed || errno != EOPNOTSUPP, verbena_why());
	must(failed);
	assert_refused(rdma_resolve_addrinfo(id, "127.0.0.1", "1", &hints), EBUSY, "last lookup");
	assert_int_equal(expect(client_channel, ADDRINFO_ERROR).event.status, -EADDRNOTAVAIL);
	assert_refused(rdma_query_addrinfo(id, &info), ENOENT, "no addresses");

	must(rdma_resolve_addrinfo(id, "127.0.0.1", "7471", &hints));
	expect(client_channel, ADDRINFO_RESOLVED);
	assert_has_result(id);

	must(rdma_resolve_addrinfo(id, "127.0.0.1", "7471", &hints));
	destroy(id);
	assert_false(has_event(client_channel, 20));
}

static void a_synchronous_lookup_needs_no_help_from_the_backend(void **state)
{
	struct rdma_addrinfo both = { .ai_flags = RAI_DNS | RAI_SA };
	struct rdma_cm_id *id = new_id(NULL, RDMA_PS_TCP);

	assert_refused(rdma_resolve_addrinfo(id, "127.0.0.1", "7471", &both), EINVAL, "both");
	must(rdma_resolve_addrinfo(id, "127.0.0.1", "7471", NULL));
	assert_int_equal(id->event->event, RDMA_CM_EVENT_ADDRINFO_RESOLVED);
	assert_has_result(id);
}

int test_lookups(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_host_is_the_destination_of_an_rc_connection),
		TEST(a_passive_service_is_a_wildcard_source),
		TEST(a_passive_service_of_no_family_is_both_wildcards),
		TEST(port_space_and_qp_type_follow_from_each_other),
		TEST(addresses_in_the_hints_are_copied),
		TEST(a_gid_becomes_an_ib_address),
		TEST(failures_have_the_resolvers_codes),
		TEST(a_lookup_on_an_id_ends_in_an_event),
		TEST(a_synchronous_lookup_needs_no_help_from_the_backend),
	};

	return RUN_TESTS(tests);
}
