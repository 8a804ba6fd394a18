/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Steps that several groups of feature tests take. */
#include "tests/features/features.h"

void be_impatient(struct end *end)
{
	end->attr.timeout = 8; /* 1 ms */
	end->attr.retry_cnt = 1;
}

void assert_reaches(struct end *from, enum ibv_wr_opcode opcode, uint64_t addr, uint32_t rkey,
		    uint32_t length)
{
	struct work work = work_for(from, opcode, length);

	aim_at(&work, addr, rkey);
	carry_out(from, &work);
}

void assert_fails(struct end *from, struct work *work, enum ibv_wc_status status)
{
	ignore_events(from->peer->host);
	scramble(from, 0, length_of(work));
	post(from, work);
	assert_completion(from, status);
}

void connect_again(struct end *end)
{
	struct end *both[] = { end, end->peer };

	for (size_t i = 0; i < ARRAY_SIZE(both); i++)
		bring_to(both[i], IBV_QPS_RESET);
	for (size_t i = 0; i < ARRAY_SIZE(both); i++)
		bring_to(both[i], IBV_QPS_RTS);
}

void assert_barred(struct end *from, enum ibv_wr_opcode opcode, uint64_t addr, uint32_t rkey,
		   uint32_t length)
{
	struct work work = work_for(from, opcode, length);

	aim_at(&work, addr, rkey);
	assert_fails(from, &work, IBV_WC_REM_ACCESS_ERR);
	connect_again(from);
}

struct ibv_mw *add_window(struct host *host, enum ibv_mw_type type)
{
	return own(host, KIND_MW, ibv_alloc_mw(host->pd, type));
}

uint32_t bind_window(struct end *end, struct ibv_mw *mw, struct ibv_mw_bind_info info,
		     enum ibv_wc_status status)
{
	struct ibv_mw_bind bind = { send_id(end->sends_posted), IBV_SEND_SIGNALED, info };
	struct work work = { .wr = { .opcode = IBV_WR_BIND_MW, .send_flags = IBV_SEND_SIGNALED } };

	if (mw->type == IBV_MW_TYPE_1) {
		assert_int_equal(ibv_bind_mw(end->qp, mw, &bind), 0);
		end->sends_posted++;
	} else {
		work.wr.bind_mw.mw = mw;
		work.wr.bind_mw.rkey = ibv_inc_rkey(mw->rkey);
		work.wr.bind_mw.bind_info = info;
		post(end, &work);
		mw->rkey = work.wr.bind_mw.rkey;
	}
	assert_completion(end, status);
	return mw->rkey;
}

struct end *add_target(struct pair *p, struct host *host)
{
	struct end *target = add_end(p, host);

	assert_int_equal(destroy(host, target->receive_qp), 0);
	target->receive_qp = NULL;
	target->receive_qpn = p->b.receive_qpn;
	return target;
}

struct work work_to(struct pair *p, struct end *target, enum ibv_wr_opcode opcode, uint32_t length)
{
	p->a.peer = target;
	return work_for(&p->a, opcode, length);
}

void transfer_to(struct pair *p, struct end *target, enum ibv_wr_opcode opcode, uint32_t length)
{
	struct work work = work_to(p, target, opcode, length);

	carry_out(&p->a, &work);
}
