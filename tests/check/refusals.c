/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The lines for calls that the checker has no diagnosis of: they carry the library's reason. */
#define VERBENA_LEGACY_XRC

#include <infiniband/verbena.h>
#include <netdb.h>
#include <rdma/rdma_cma.h>

#include "tests/check/lines.h"

static void expect_refusal(bool failed, const char *call, const char *words)
{
	if (!failed)
		fail_because("%s succeeded", call);
	expect_line("^%s( on .*)? failed with E[A-Z]+: .*%s", call, words);
}

static void any_other_failure_has_the_librarys_reason(struct pair *p)
{
	struct ibv_port_attr port;

	assert_int_equal(ibv_query_port(p->a.host->context, 99, &port), EINVAL);
	assert_int_equal(errno, EINVAL);
	assert_string_not_equal(verbena_why(), "");
	expect_line("^ibv_query_port on %s failed with EINVAL: .*port", p->a.host->name);
}

static void refusal_that_never_reaches_the_provider_has_a_line(struct pair *p)
{
	struct host *host = p->a.host;
	struct ibv_cq_init_attr_ex cq_attr = { .cqe = 1, .wc_flags = UINT64_C(1) << 40 };
	struct ibv_mr *relaxed = ibv_reg_mr_relaxed(host->pd, p->a.bytes, 8, 0);
	struct ibv_wc wc = { .wc_flags = IBV_WC_GRH };

	assert_int_equal(ibv_rereg_mr(p->a.region.mr, 8, NULL, NULL, 0, 0), IBV_REREG_MR_ERR_INPUT);
	expect_line("^ibv_rereg_mr on MR %#x .* EINVAL: flags is 0x8;", p->a.region.lkey);
	assert_null(ibv_create_cq_ex(host->context, &cq_attr));
	expect_line("^ibv_create_cq_ex .* EOPNOTSUPP: wc_flags is 0x10000000000;");
	assert_null(ibv_create_ah_from_wc(host->pd, &wc, NULL, PORT));
	expect_line("^ibv_create_ah on PD .* EINVAL: grh is NULL");
	assert_int_equal(ibv_dereg_mr(relaxed), EINVAL);
	expect_line("^ibv_dereg_mr on MR .* EINVAL: .* use ibv_dereg_mr_relaxed");
	assert_int_equal(ibv_dereg_mr_relaxed(relaxed), 0);
}

static void queries_of_a_port_have_lines(struct pair *p)
{
	struct ibv_context *context = p->a.host->context;
	struct ibv_gid_entry entry;
	uint64_t speed;

	expect_refusal(ibv_query_gid_ex(context, PORT, 0, &entry, 4), "ibv_query_gid_ex",
		       "flags is 0x4");
	expect_refusal(ibv_query_gid_table(context, &entry, 1, 4) < 0, "ibv_query_gid_table",
		       "flags is 0x4");
	expect_refusal(ibv_get_pkey_index(context, PORT, 0x1212) < 0, "ibv_get_pkey_index",
		       "0x1212");
	expect_refusal(ibv_query_port_speed(context, 300, &speed), "ibv_query_port", "300");
}

/* This is how a program finds the entries that are in use. */
static void empty_gid_entry_is_no_failure(struct pair *p)
{
	const struct host *host = p->a.host;
	struct ibv_gid_entry entry;

	if (host->port.link_layer != IBV_LINK_LAYER_ETHERNET)
		skip_because("the port is not Ethernet");
	assert_int_equal(
		ibv_query_gid_ex(host->context, PORT, host->port.gid_tbl_len - 1, &entry, 0),
		ENODATA);
}

static void calls_that_have_no_operation_have_lines(struct pair *p)
{
	struct ibv_context *context = p->a.host->context;
	struct ibv_wc wc = { .wc_flags = IBV_WC_GRH };
	struct ibv_ah_attr address;
	struct ibv_buf *buf;

	expect_refusal(!ibv_open_device(NULL), "ibv_open_device", "list may be empty");
	expect_refusal(!ibv_import_device(-1), "ibv_import_device", "cmd_fd -1");
	expect_refusal(!ibv_qp_to_qp_ex(p->a.qp), "ibv_qp_to_qp_ex", "SEND_OPS_FLAGS");
	expect_refusal(ibv_init_ah_from_wc(context, PORT, &wc, NULL, &address),
		       "ibv_init_ah_from_wc", "grh is NULL");
	expect_refusal(!ibv_alloc_buf(p->a.host->pd, 0, &buf), "ibv_alloc_buf", "size 0");
	expect_refusal(!ibv_reg_buf_mr(p->a.host->pd, NULL, NULL, 8, 0), "ibv_reg_mr", "buf");
	expect_refusal(!ibv_alloc_dmah(context, NULL), "ibv_alloc_dmah", "ABI 34");
	expect_refusal(!ibv_open_xrc_domain(context, -1, 0), "ibv_open_xrc_domain", "O_CREAT");
	expect_refusal(ibv_reg_xrc_rcv_qp(NULL, 1), "ibv_reg_xrc_rcv_qp", "domain is NULL");
}

static void calls_of_the_connection_manager_have_lines(struct pair *p)
{
	struct rdma_addrinfo *info, numeric = { .ai_flags = RAI_NUMERICHOST };
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTR };
	struct rdma_cm_id *id;
	int mask;

	expect_refusal(rdma_getaddrinfo("no.number", "7", &numeric, &info) == EAI_NONAME,
		       "rdma_getaddrinfo", "node no.number");
	assert_int_equal(rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP), 0);
	expect_refusal(rdma_notify(id, IBV_EVENT_COMM_EST), "rdma_notify", "id");
	expect_refusal(rdma_init_qp_attr(id, &attr, &mask), "rdma_init_qp_attr", ".");
	expect_refusal(rdma_set_local_ece(id, NULL), "rdma_set_local_ece", "NULL");
	expect_refusal(rdma_get_remote_ece(id, NULL), "rdma_get_remote_ece", "NULL");
	expect_refusal(rdma_resolve_addrinfo(id, NULL, NULL, NULL), "rdma_resolve_addrinfo",
		       "node");
	expect_refusal(rdma_query_addrinfo(id, &info), "rdma_query_addrinfo", "no addresses");
	expect_refusal(rdma_write_cm_event(id, RDMA_CM_EVENT_REJECTED, 0, 0), "rdma_write_cm_event",
		       "event is 8");
	assert_int_equal(rdma_destroy_id(id), 0);
}

static const struct test tests[] = {
	TEST(any_other_failure_has_the_librarys_reason, ONCE),
	TEST(refusal_that_never_reaches_the_provider_has_a_line, ONCE),
	TEST(queries_of_a_port_have_lines, ONCE),
	TEST(empty_gid_entry_is_no_failure, ONCE),
	TEST(calls_that_have_no_operation_have_lines, ONCE),
	TEST(calls_of_the_connection_manager_have_lines, ONCE),
};

int main(int argc, char **argv)
{
	return run_checked(tests, ARRAY_SIZE(tests), argc, argv);
}
