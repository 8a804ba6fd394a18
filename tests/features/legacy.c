/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * XRC through the calls of OFED 1.x alone. The fixture gives processes, memory, CQs and checks; its
 * own QPs stay in RESET.
 */
#define VERBENA_LEGACY_XRC
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/verbs/fixture/fixture.h"

#define DOMAIN_FILE "legacy-domain"

/* A process that receives. Its functions run there, and give 0 or an errno. */
struct receiver {
	struct end *end;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_xrc_domain *domain;
	struct ibv_srq *srq;
	uint32_t srqn, qpn;
	struct ibv_qp_attr attr;
};

static int open_receiver(void *args)
{
	struct receiver *r = args;
	struct ibv_srq_init_attr init = { .attr = { .max_wr = 4, .max_sge = 1 } };
	int fd = open(DOMAIN_FILE, O_RDONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);

	r->domain = ibv_open_xrc_domain(r->pd->context, fd, O_CREAT);
	close(fd);
	r->srq = r->domain ? ibv_create_xrc_srq(r->pd, r->domain, r->cq, &init) : NULL;
	if (!r->srq)
		return errno;
	r->srqn = r->srq->xrc_srq_num;
	return r->domain->context == r->pd->context && r->srq->xrc_domain == r->domain &&
			       r->srq->xrc_cq == r->cq ?
		       0 :
		       EBADMSG;
}

static int create_qp(void *args)
{
	struct receiver *r = args;
	struct ibv_qp_init_attr init;

	/* Nothing else of it may be read. */
	memset(&init, 0xff, sizeof(init));
	init.xrc_domain = r->domain;
	return ibv_create_xrc_rcv_qp(&init, &r->qpn);
}

static int bring_to_rtr(void *args)
{
	struct receiver *r = args;
	int error = 0;

	for (r->attr.qp_state = IBV_QPS_INIT; !error && r->attr.qp_state <= IBV_QPS_RTR;
	     r->attr.qp_state++)
		error = ibv_modify_xrc_rcv_qp(r->domain, r->qpn, &r->attr,
					      required_mask(IBV_QPT_RC, r->attr.qp_state));
	return error;
}

static int query(void *args)
{
	struct receiver *r = args;
	struct ibv_qp_init_attr init;

	return ibv_query_xrc_rcv_qp(r->domain, r->qpn, &r->attr, IBV_QP_STATE | IBV_QP_DEST_QPN,
				    &init);
}

static int register_qp(void *args)
{
	struct receiver *r = args;

	return ibv_reg_xrc_rcv_qp(r->domain, r->qpn);
}

static int unregister_qp(void *args)
{
	struct receiver *r = args;

	return ibv_unreg_xrc_rcv_qp(r->domain, r->qpn);
}

static int close_receiver(void *args)
{
	struct receiver *r = args;
	int error = ibv_destroy_srq(r->srq);

	return error ? error : ibv_close_xrc_domain(r->domain);
}

static int await_establishment(void *args)
{
	struct receiver *r = args;
	struct ibv_async_event event;

	if (!is_readable(r->pd->context->async_fd, PATIENCE_MS))
		return ETIMEDOUT;
	if (ibv_get_async_event(r->pd->context, &event))
		return errno;
	ibv_ack_async_event(&event);
	return event.event_type == (IBV_EVENT_COMM_EST | IBV_XRC_QP_EVENT_FLAG) &&
			       event.element.xrc_qp_num == r->qpn ?
		       0 :
		       EBADMSG;
}

#define TRY(r, function) CALL((r)->end->host, function, *(r))
#define DO(r, function) assert_int_equal(TRY(r, function), 0)

static struct receiver add_receiver(struct pair *p, struct host *host)
{
	struct end *end = add_end(p, host);
	struct receiver r = { .end = end, .pd = host->pd, .cq = end->recv_cq };

	DO(&r, open_receiver);
	end->srq = r.srq;
	return r;
}

/* Gives end a a send QP, connected to a receive QP that @creator makes. */
static void connect_to(struct pair *p, struct receiver *creator, struct ibv_xrc_domain *domain)
{
	struct ibv_qp_init_attr init = {
		.send_cq = p->a.send_cq,
		.recv_cq = p->a.recv_cq,
		.cap = { .max_send_wr = 4, .max_send_sge = 1 },
		.qp_type = IBV_QPT_XRC,
		.xrc_domain = domain,
	};

	p->a.qp = own(p->a.host, KIND_QP, ibv_create_qp(p->a.host->pd, &init));
	assert_ptr_equal(init.xrc_domain, domain);
	p->a.qpn = p->a.qp->qp_num;
	DO(creator, create_qp);
	creator->end->receive_qpn = creator->qpn;
	introduce(&p->a, creator->end);
	creator->attr = creator->end->attr;
	DO(creator, bring_to_rtr);

	/* With the attributes of an RC QP, as such programs do. */
	p->a.attr.timeout = 8;
	p->a.attr.retry_cnt = 1;
	bring_to(&p->a, IBV_QPS_RTS);
}

static struct work send_for(struct pair *p, const struct receiver *r)
{
	struct work work;

	p->a.peer = r->end;
	r->end->receive_qpn = r->qpn;
	work = work_for(&p->a, IBV_WR_SEND, 5000);
	work.wr.xrc_remote_srq_num = r->srqn;
	return work;
}

static void send_to(struct pair *p, const struct receiver *r)
{
	struct work work = send_for(p, r);

	carry_out(&p->a, &work);
}

/* The sender has a domain too, and an SRQ to show whether the receive QP is still there. */
struct world {
	struct receiver sender, creator, other;
};

static struct world set_up(struct pair *p)
{
	struct world w = { add_receiver(p, p->a.host), add_receiver(p, p->spares[0]),
			   add_receiver(p, p->spares[1]) };

	assert_return_code(unlink(DOMAIN_FILE), errno);
	connect_to(p, &w.creator, w.sender.domain);
	w.sender.qpn = w.other.qpn = w.creator.qpn;
	DO(&w.other, register_qp);
	for (int i = 0; i < 6; i++)
		send_to(p, i % 2 ? &w.creator : &w.other);
	DO(&w.creator, await_establishment);
	DO(&w.other, await_establishment);
	return w;
}

static void assert_gone(struct pair *p, struct receiver *r)
{
	struct work work = send_for(p, r);

	post_receive(r->end, 0, 5000);
	post(&p->a, &work);
	assert_completion(&p->a, IBV_WC_RETRY_EXC_ERR);
	assert_refused(r->end->host, TRY(r, register_qp), EINVAL, DEVICE, "qp");
	assert_int_equal(TRY(r, query), EINVAL);
	DO(r, close_receiver);
}

static void receive_qp_goes_when_the_last_process_unregisters(struct pair *p)
{
	struct world w = set_up(p);

	DO(&w.creator, unregister_qp);
	assert_refused(w.creator.end->host, TRY(&w.creator, unregister_qp), EINVAL, LIBRARY,
		       "regist");
	send_to(p, &w.creator);
	DO(&w.creator, close_receiver);
	send_to(p, &w.other);
	DO(&w.other, query);
	assert_int_equal(w.other.attr.qp_state, IBV_QPS_RTR);
	assert_int_equal(w.other.attr.dest_qp_num, p->a.qpn);

	/* A process is registered or not: there is no count. */
	DO(&w.other, register_qp);
	DO(&w.other, unregister_qp);
	DO(&w.other, close_receiver);
	assert_gone(p, &w.sender);
}

static void receive_qp_outlives_its_creator_and_goes_when_the_last_process_is_killed(struct pair *p)
{
	struct world w = set_up(p);

	kill_host(w.creator.end->host);
	send_to(p, &w.other);
	send_to(p, &w.sender);
	kill_host(w.other.end->host);
	assert_gone(p, &w.sender);
}

static void receive_qp_goes_when_the_last_process_exits(struct pair *p)
{
	struct world w = set_up(p);

	end_host(w.creator.end->host);
	send_to(p, &w.other);
	end_host(w.other.end->host);
	assert_gone(p, &w.sender);
}

static void domain_is_busy_while_its_process_is_registered(struct pair *p)
{
	struct ibv_xrc_domain *domain = ibv_open_xrc_domain(p->a.host->context, -1, O_CREAT);
	struct receiver r = { .domain = domain };

	assert_non_null(domain);
	assert_int_equal(create_qp(&r), 0);
	assert_refused(p->a.host, ibv_close_xrc_domain(domain), EBUSY, LIBRARY, ".");
	assert_int_equal(query(&r), 0);
	assert_int_equal(unregister_qp(&r), 0);
	assert_int_equal(ibv_close_xrc_domain(domain), 0);
}

static void private_domain_needs_o_creat(struct pair *p)
{
	struct host *host = p->a.host;

	assert_not_made(host, ibv_open_xrc_domain(host->context, -1, 0), EINVAL, LIBRARY,
			"O_CREAT");
}

#define APART ONCE, .unconnected = true, .spares = 2

static const struct test tests[] = {
	TEST(receive_qp_goes_when_the_last_process_unregisters, APART),
	TEST(receive_qp_outlives_its_creator_and_goes_when_the_last_process_is_killed, APART),
	TEST(receive_qp_goes_when_the_last_process_exits, APART),
	TEST(domain_is_busy_while_its_process_is_registered, ONCE),
	TEST(private_domain_needs_o_creat, ONCE),
};

int main(int argc, char **argv)
{
	return run_suite(tests, ARRAY_SIZE(tests), argc, argv);
}
