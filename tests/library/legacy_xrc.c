/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the legacy XRC calls ask of a provider, and the form of their events. */
#include <fcntl.h>
#include <stdlib.h>

#include "libibverbs/legacy_xrc.h"
#include "tests/library/mock.h"
#include "tests/library/scarcity.h"

#define QPN 0x48

static struct ibv_context *context;
static struct ibv_xrc_domain *domain;

/* A device with room for one receive QP. */
static struct {
	int handles;
	struct ibv_qp *newest;
	struct ibv_qp_init_attr sender;
	enum ibv_qp_state state;
	int destroy_error;
} device;

static struct ibv_xrcd *open_xrcd(struct ibv_context *on, struct ibv_xrcd_init_attr *attr)
{
	struct ibv_xrcd *xrcd = calloc(1, sizeof(*xrcd));

	if (xrcd)
		xrcd->context = on;
	return xrcd;
}

static int close_xrcd(struct ibv_xrcd *xrcd)
{
	free(xrcd);
	return 0;
}

static struct ibv_qp *new_handle(void *qp_context)
{
	struct ibv_qp *qp = calloc(1, sizeof(*qp));

	if (!qp)
		return NULL;
	*qp = (struct ibv_qp){ .context = context, .qp_context = qp_context, .qp_num = QPN };
	device.handles++;
	device.newest = qp;
	return qp;
}

static struct ibv_qp *create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	device.sender = *attr;
	attr->cap.max_send_wr *= 2;
	return new_handle(attr->qp_context);
}

static struct ibv_qp *create_qp_ex(struct ibv_context *on, struct ibv_qp_init_attr_ex *attr)
{
	assert_int_equal(attr->qp_type, IBV_QPT_XRC_RECV);
	assert_int_equal(attr->comp_mask, IBV_QP_INIT_ATTR_XRCD);
	assert_ptr_equal(attr->xrcd, domain);
	return new_handle(attr->qp_context);
}

static struct ibv_qp *open_qp(struct ibv_context *on, struct ibv_qp_open_attr *attr)
{
	return attr->qp_num == QPN ? new_handle(attr->qp_context) : verbena_fail(EINVAL);
}

static int modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	device.state = attr->qp_state;
	return 0;
}

static int query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
		    struct ibv_qp_init_attr *init)
{
	attr->qp_state = device.state;
	init->qp_context = qp->qp_context;
	return 0;
}

static int destroy_qp(struct ibv_qp *qp)
{
	if (device.destroy_error)
		return device.destroy_error;
	device.handles--;
	free(qp);
	return 0;
}

static int set_up(void **state)
{
	static const struct verbs_context_ops ops = {
		.open_xrcd = open_xrcd,
		.close_xrcd = close_xrcd,
		.create_qp = create_qp,
		.create_qp_ex = create_qp_ex,
		.open_qp = open_qp,
		.modify_qp = modify_qp,
		.query_qp = query_qp,
		.destroy_qp = destroy_qp,
	};

	mock_open(state);
	context = *state;
	verbs_set_ops(verbs_context_of(context), &ops);
	memset(&device, 0, sizeof(device));
	domain = ibv_open_xrc_domain(context, -1, O_CREAT);
	return !domain;
}

/* Registrations are the library's objects, and go with the context. */
static int tear_down(void **state)
{
	assert_int_equal(ibv_close_xrc_domain(domain), 0);
	mock_close(state);
	return device.handles;
}

static int create_receiver(uint32_t *qpn)
{
	struct legacy_qp_init_attr attr;

	memset(&attr, 0xee, sizeof(attr));
	attr.xrc_domain = (struct ibv_xrcd *)domain;
	return ibv_create_xrc_rcv_qp(&attr.common, qpn);
}

static void a_sender_has_no_receive_side(void **state)
{
	struct ibv_pd pd = { .context = context };
	struct ibv_cq cq;
	struct ibv_qp_init_attr attr = {
		&cq, &cq, &cq, NULL, { 4, 5, 1, 2, 3 }, LEGACY_QPT_XRC, 1
	};
	struct ibv_qp *qp = ibv_create_qp(&pd, &attr);

	assert_int_equal(device.sender.qp_type, IBV_QPT_XRC_SEND);
	assert_null(device.sender.recv_cq);
	assert_memory_equal(&attr.cap, (&(struct ibv_qp_cap){ 8, 0, 1, 0, 3 }), sizeof(attr.cap));
	assert_int_equal(attr.qp_type, LEGACY_QPT_XRC);
	assert_ptr_equal(qp->qp_context, &cq);
	assert_int_equal(ibv_destroy_qp(qp), 0);
}

static void a_domain_holds_one_handle_however_often_it_registers(void **state)
{
	struct ibv_xrc_domain *second = ibv_open_xrc_domain(context, 0, 0);
	uint32_t qpn;

	assert_int_equal(create_receiver(&qpn), 0);
	assert_int_equal(qpn, QPN);
	assert_int_equal(ibv_reg_xrc_rcv_qp(domain, QPN), 0);
	assert_int_equal(ibv_reg_xrc_rcv_qp(second, QPN), 0);
	assert_int_equal(device.handles, 2);
	assert_int_equal(ibv_unreg_xrc_rcv_qp(second, QPN), 0);
	assert_refused(ibv_unreg_xrc_rcv_qp(second, QPN), EINVAL, "not registered with QP 0x48");
	assert_int_equal(ibv_close_xrc_domain(second), 0);
	assert_int_equal(device.handles, 1);
}

static void a_failed_unregistration_can_be_repeated(void **state)
{
	assert_int_equal(ibv_reg_xrc_rcv_qp(domain, QPN), 0);
	device.destroy_error = EIO;
	assert_refused(ibv_unreg_xrc_rcv_qp(domain, QPN), EIO, "destroy_qp");
	device.destroy_error = 0;
	assert_int_equal(ibv_unreg_xrc_rcv_qp(domain, QPN), 0);
}

static void a_qp_is_changed_and_read_without_registering(void **state)
{
	struct legacy_qp_init_attr init = { .xrc_domain = u64_to_ptr(1) };
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT }, seen;

	assert_int_equal(ibv_modify_xrc_rcv_qp(domain, QPN, &attr, IBV_QP_STATE), 0);
	assert_int_equal(ibv_query_xrc_rcv_qp(domain, QPN, &seen, IBV_QP_STATE, &init.common), 0);
	assert_int_equal(seen.qp_state, IBV_QPS_INIT);
	assert_int_equal(init.common.qp_type, LEGACY_QPT_XRC);
	assert_null(init.common.qp_context);
	assert_ptr_equal(init.xrc_domain, u64_to_ptr(1));
	assert_int_equal(device.handles, 0);
	assert_refused(ibv_modify_xrc_rcv_qp(domain, 5, &attr, 0), EINVAL, "open_qp");
}

static void a_receive_qp_s_event_has_the_flag_and_the_number(void **state)
{
	struct ibv_async_event event;
	uint32_t qpn;

	assert_int_equal(create_receiver(&qpn), 0);
	mock_raise_event(IBV_EVENT_COMM_EST, ptr_to_u64(device.newest));
	assert_int_equal(ibv_get_async_event(context, &event), 0);
	assert_int_equal(event.event_type, IBV_EVENT_COMM_EST | 0x80000000);
	assert_int_equal(event.element.port_num, QPN); /* xrc_qp_num lies there too */
	assert_string_equal(ibv_event_type_str(event.event_type), "communication established");
	ibv_ack_async_event(&event);
	assert_int_equal(device.newest->events_completed, 1);
	assert_int_equal(ibv_unreg_xrc_rcv_qp(domain, qpn), 0);
	ibv_ack_async_event(&event);
}

static void another_handle_for_that_qp_keeps_today_s_events(void **state)
{
	struct ibv_qp *qp = new_handle(NULL);
	struct ibv_async_event event;

	assert_int_equal(ibv_reg_xrc_rcv_qp(domain, QPN), 0);
	mock_raise_event(IBV_EVENT_COMM_EST, ptr_to_u64(qp));
	assert_int_equal(ibv_get_async_event(context, &event), 0);
	assert_int_equal(event.event_type, IBV_EVENT_COMM_EST);
	assert_ptr_equal(event.element.qp, qp);
	assert_int_equal(qp->events_completed, 0);
	assert_int_equal(ibv_destroy_qp(qp), 0);
}

static void missing_arguments_are_refused(void **state)
{
	struct legacy_qp_init_attr init = { 0 };
	struct ibv_pd pd = { .context = context };
	struct ibv_srq_init_attr srq = { 0 };
	struct ibv_qp_attr attr = { 0 };
	uint32_t qpn;

	assert_fails(ibv_open_xrc_domain(context, -1, 0), NULL, EINVAL, "needs O_CREAT");
	assert_fails(ibv_create_xrc_srq(&pd, NULL, NULL, &srq), NULL, EINVAL, "domain is NULL");
	assert_fails(ibv_create_xrc_srq(&pd, domain, NULL, &srq), NULL, EINVAL, "cq is NULL");
	assert_refused(ibv_create_xrc_rcv_qp(&init.common, &qpn), EINVAL, "domain is NULL");
	assert_refused(ibv_modify_xrc_rcv_qp(NULL, QPN, &attr, 0), EINVAL, "domain is NULL");
	assert_refused(ibv_unreg_xrc_rcv_qp(NULL, QPN), EINVAL, "domain is NULL");
	assert_refused(ibv_close_xrc_domain(NULL), EINVAL, "domain is NULL");
}

static bool create_and_join(void)
{
	struct ibv_xrc_domain *second = ibv_open_xrc_domain(context, 0, 0);
	uint32_t qpn;
	bool created = second && create_receiver(&qpn) == 0;
	bool joined = created && ibv_reg_xrc_rcv_qp(second, qpn) == 0;

	assert_int_equal(joined ? ibv_unreg_xrc_rcv_qp(second, qpn) : 0, 0);
	assert_int_equal(created ? ibv_unreg_xrc_rcv_qp(domain, qpn) : 0, 0);
	assert_int_equal(second ? ibv_close_xrc_domain(second) : 0, 0);
	return joined;
}

static void no_failed_allocation_leaks(void **state)
{
	assert_survives_scarcity(create_and_join);
}

#define xrc_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		xrc_test(a_sender_has_no_receive_side),
		xrc_test(a_domain_holds_one_handle_however_often_it_registers),
		xrc_test(a_failed_unregistration_can_be_repeated),
		xrc_test(a_qp_is_changed_and_read_without_registering),
		xrc_test(a_receive_qp_s_event_has_the_flag_and_the_number),
		xrc_test(another_handle_for_that_qp_keeps_today_s_events),
		xrc_test(missing_arguments_are_refused),
		xrc_test(no_failed_allocation_leaks),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
