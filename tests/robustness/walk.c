/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A random walk over the verbs. A model of each end says how every step must turn out, and the
 * fixture's copy of the regions says what every byte must be.
 *
 * VERBENA_TEST_STEPS  of each walk; default: 500
 * VERBENA_TEST_SEED   default: 1
 */
#include "tests/robustness/setting.h"
#include "tests/softhca/support.h"

#define KEYS 4
#define RECEIVES 8
#define UD_MOST 4096
#define REMOTE (FULL_ACCESS & ~IBV_ACCESS_LOCAL_WRITE)

struct key {
	struct region region;
	size_t offset, length;
	int access;
	bool alive, in_other_pd;
};

/* Some bytes of an end, under a key that may not cover them. */
struct buffer {
	uint32_t key;
	size_t offset;
	uint32_t length;
};

struct model {
	struct end *end;
	struct model *peer;
	struct ibv_pd *other_pd;
	enum ibv_qp_state state;
	int access;
	struct key keys[KEYS];
	struct buffer receives[RECEIVES];
	unsigned int receive_count;
};

struct request {
	enum ibv_wr_opcode opcode;
	struct buffer local, remote;
};

/* With no error at either end, a request is still either carried out or dropped. */
struct outcome {
	enum ibv_wc_status status, receive_status;
	bool dropped, fails_responder;
};

static uint64_t dice;
static unsigned int carried_out, refused;

static size_t below(size_t limit)
{
	return next_random(&dice) % limit;
}

static bool allows(const struct model *model, struct buffer buffer, int access)
{
	for (const struct key *key = model->keys; key < model->keys + KEYS; key++)
		if (key->alive && key->region.lkey == buffer.key)
			return !key->in_other_pd && (key->access & access) == access &&
			       buffer.offset >= key->offset &&
			       buffer.offset + buffer.length <= key->offset + key->length;
	return false;
}

static int remote_access(enum ibv_wr_opcode opcode)
{
	if (is_one_of(opcode, ATOMICS))
		return IBV_ACCESS_REMOTE_ATOMIC;
	return opcode == IBV_WR_RDMA_READ ? IBV_ACCESS_REMOTE_READ : IBV_ACCESS_REMOTE_WRITE;
}

static struct outcome predict_send(const struct model *to, uint32_t length)
{
	struct buffer used = to->receives[0];
	uint32_t needed = length + header_size(to->end);

	if (!to->receive_count)
		return (struct outcome){ .status = IBV_WC_RNR_RETRY_EXC_ERR };
	used.length = min(used.length, needed);
	if (!allows(to, used, IBV_ACCESS_LOCAL_WRITE))
		return (struct outcome){ IBV_WC_REM_OP_ERR, IBV_WC_LOC_PROT_ERR, false, true };
	if (used.length < needed)
		return (struct outcome){ IBV_WC_REM_INV_REQ_ERR, IBV_WC_LOC_LEN_ERR, false, true };
	return (struct outcome){ 0 };
}

/* As if the transport were reliable. */
static struct outcome predict_responder(const struct model *to, const struct request *request)
{
	int access = remote_access(request->opcode);
	bool immediate = request->opcode == IBV_WR_RDMA_WRITE_WITH_IMM;

	if (to->state == IBV_QPS_ERR)
		return (struct outcome){ .status = IBV_WC_RETRY_EXC_ERR };
	if (is_one_of(request->opcode, SENDS))
		return predict_send(to, request->local.length);
	if (!(to->access & access) ||
	    (is_one_of(request->opcode, ATOMICS) && request->remote.offset % 8))
		return (struct outcome){ .status = IBV_WC_REM_INV_REQ_ERR,
					 .fails_responder = true };
	if (!allows(to, request->remote, access))
		return (struct outcome){ IBV_WC_REM_ACCESS_ERR,
					 immediate ? IBV_WC_LOC_ACCESS_ERR : IBV_WC_SUCCESS, false,
					 true };
	return (struct outcome){ 0 };
}

static struct outcome predict(const struct model *from, const struct request *request)
{
	bool writes_here = is_one_of(request->opcode, READ | ATOMICS);
	struct outcome outcome;

	if (from->state != IBV_QPS_RTS)
		return (struct outcome){ .status = IBV_WC_WR_FLUSH_ERR };
	if (!allows(from, request->local, writes_here ? IBV_ACCESS_LOCAL_WRITE : 0))
		return (struct outcome){ .status = IBV_WC_LOC_PROT_ERR };
	if (from->end->type == IBV_QPT_UD && request->local.length > UD_MOST)
		return (struct outcome){ .status = IBV_WC_LOC_LEN_ERR };
	outcome = predict_responder(from->peer, request);
	if (from->end->type == IBV_QPT_RC || !outcome.status)
		return outcome;
	/* The others never hear of a refusal, and only a bad receive fails their responder. */
	if (!is_one_of(request->opcode, SENDS))
		return (struct outcome){ .dropped = true };
	return (struct outcome){ IBV_WC_SUCCESS, outcome.receive_status, true,
				 outcome.fails_responder };
}

static void take_receive(struct model *model)
{
	model->receive_count--;
	memmove(model->receives, model->receives + 1, model->receive_count * sizeof(struct buffer));
}

static void enter_error(struct model *model)
{
	model->state = IBV_QPS_ERR;
	for (; model->receive_count; take_receive(model))
		assert_receive(model->end, IBV_WC_WR_FLUSH_ERR);
}

/* Mostly good. Otherwise under any key that there is or was, at any place. */
static struct buffer choose_buffer(const struct model *model, uint32_t length, size_t alignment)
{
	const struct key *key = &model->keys[below(6) ? 0 : below(KEYS)];
	size_t offset = below(model->end->size - length + 1);

	if (length <= key->length && below(4))
		offset = key->offset +
			 (below(2) ? below(key->length - length + 1) : key->length - length);
	return (struct buffer){ key->region.lkey,
				below(16) ? offset / alignment * alignment : offset, length };
}

static uint32_t choose_length(const struct end *end)
{
	static const uint32_t limits[] = { 16, 100, UD_MOST, UD_MOST + 200, 70 * KIB };

	return 1 + below(limits[below(ARRAY_SIZE(limits) - (end->type == IBV_QPT_UD))]);
}

static struct ibv_sge sge_of(const struct end *end, struct buffer buffer)
{
	return (struct ibv_sge){ end->addr + buffer.offset, buffer.length, buffer.key };
}

static void post_some_receive(struct model *model)
{
	uint32_t length = below(8) ? 70 * KIB + GRH_SIZE : choose_length(model->end);
	struct buffer buffer = choose_buffer(model, length, 1);
	struct ibv_sge sge = sge_of(model->end, buffer);

	if (model->receive_count == RECEIVES)
		return;
	post_scatter(model->end, &sge, 1);
	model->receives[model->receive_count++] = buffer;
	if (model->state == IBV_QPS_ERR)
		enter_error(model);
}

static struct request choose_request(struct model *from)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_SEND,
		IBV_WR_SEND_WITH_IMM,
		IBV_WR_RDMA_WRITE,
		IBV_WR_RDMA_WRITE_WITH_IMM,
		IBV_WR_RDMA_READ,
		IBV_WR_ATOMIC_CMP_AND_SWP,
		IBV_WR_ATOMIC_FETCH_AND_ADD,
	};
	enum ibv_qp_type type = from->end->type;
	enum ibv_wr_opcode opcode = opcodes[below(type == IBV_QPT_RC ? 7 :
						  type == IBV_QPT_UC ? 4 :
								       2)];
	uint32_t length = is_one_of(opcode, ATOMICS) ? 8 : choose_length(from->end);

	return (struct request){ opcode, choose_buffer(from, length, 1),
				 choose_buffer(from->peer, length, 8) };
}

static void check_refusal_of(struct model *from, const struct outcome *outcome)
{
	struct model *to = from->peer;

	assert_completion(from->end, outcome->status);
	if (outcome->receive_status) {
		assert_receive(to->end, outcome->receive_status);
		take_receive(to);
	}
	if (outcome->fails_responder)
		enter_error(to);
	if (outcome->status && from->end->type == IBV_QPT_RC)
		enter_error(from);
	else if (outcome->status && from->state == IBV_QPS_RTS)
		from->state = IBV_QPS_SQE;
	refused++;
}

static void post_some_request(struct model *from)
{
	const struct request request = choose_request(from);
	struct work work = work_for(from->end, request.opcode, 0);
	struct model *to = from->peer;
	struct outcome outcome;

	/* The device chooses how much of a write lands before its immediate finds no receive. */
	if (!to->receive_count && is_one_of(request.opcode, below(8) ? TAKES_RECEIVE : WRITE_IMM))
		post_some_receive(to);
	outcome = predict(from, &request);
	work.sge[0] = sge_of(from->end, request.local);
	if (!is_one_of(request.opcode, SENDS))
		aim_at(&work, to->end->addr + request.remote.offset, request.remote.key);
	scramble(from->end, request.local.offset, request.local.length);
	post(from->end, &work);
	if (outcome.status || outcome.dropped) {
		check_refusal_of(from, &outcome);
	} else {
		assert_done(from->end, &work, to->receives[0].offset);
		if (is_one_of(request.opcode, TAKES_RECEIVE))
			take_receive(to);
		carried_out++;
	}
	/* A query also makes the responder catch up with whatever it has to drop. */
	assert_state(to->end, to->state);
}

static void register_key(struct model *model, struct key *key)
{
	size_t size = model->end->size, offset = below(size / 4);

	*key = (struct key){ .offset = offset,
			     .length = below(2) ? size - offset : 1 + below(size - offset),
			     .access = below(2) ? FULL_ACCESS : (int)below(FULL_ACCESS + 1),
			     .alive = true,
			     .in_other_pd = !below(6) };
	if (key->access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC))
		key->access |= IBV_ACCESS_LOCAL_WRITE;
	key->region =
		add_region_at(model->end, key->in_other_pd ? model->other_pd : model->end->host->pd,
			      offset, key->length, model->end->addr + offset, key->access);
}

/* The first key is the fixture's, and stays. */
static void change_some_key(struct model *model)
{
	struct key *key = &model->keys[1 + below(KEYS - 1)];

	if (!key->alive) {
		register_key(model, key);
		return;
	}
	if (key->in_other_pd)
		assert_int_equal(destroy(model->end->host, model->other_pd), EBUSY);
	assert_int_equal(destroy(model->end->host, key->region.mr), 0);
	key->alive = false;
}

static void change_access(struct model *model)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTS,
				    .qp_access_flags = below(3) ? REMOTE : below(16) & REMOTE };
	bool has_access = model->end->type != IBV_QPT_UD;
	int error =
		modify_qp(model->end, &attr, IBV_QP_STATE | (has_access ? IBV_QP_ACCESS_FLAGS : 0));

	assert_int_equal(error, model->state == IBV_QPS_ERR ? EINVAL : 0);
	if (error)
		return;
	model->state = IBV_QPS_RTS;
	model->access = (int)attr.qp_access_flags;
}

static void try_what_is_forbidden(struct model *model)
{
	struct ibv_qp_attr attr = model->end->attr;

	attr.qp_state = below(2) ? IBV_QPS_INIT : IBV_QPS_RTR;
	assert_int_equal(
		modify_qp(model->end, &attr, required_mask(model->end->type, attr.qp_state)),
		EINVAL);
	assert_int_equal(destroy(model->end->host, model->end->recv_cq), EBUSY);
}

static void start_again(struct pair *p, struct model *models)
{
	for (struct model *model = models; model < models + 2; model++) {
		bring_to(model->end, IBV_QPS_ERR);
		enter_error(model);
		bring_to(model->end, IBV_QPS_RESET);
		model->end->attr.timeout = 1;
		model->end->attr.retry_cnt = model->end->attr.rnr_retry = 0;
		model->end->attr.qp_access_flags = model->access = REMOTE;
		model->state = IBV_QPS_RTS;
	}
	p->a.attr.sq_psn = p->b.attr.rq_psn = 0xffffff - below(100);
	p->a.attr.path_mtu = p->b.attr.path_mtu = IBV_MTU_256 + below(5);
	for (int i = 0; i < 2; i++)
		bring_to(models[i].end, IBV_QPS_RTS);
}

static void take_step(struct pair *p, struct model *models)
{
	static void (*const steps[])(struct model * model) = {
		post_some_request, post_some_request, post_some_request,
		post_some_request, post_some_request, post_some_receive,
		change_some_key,   change_access,     try_what_is_forbidden,
	};
	struct model *model = &models[below(2)];

	if (!below(model->state == IBV_QPS_RTS && model->peer->state == IBV_QPS_RTS ? 100 : 2))
		start_again(p, models);
	steps[below(ARRAY_SIZE(steps))](model);
	assert_state(model->end, model->state);
}

static void every_step_turns_out_as_the_model_says(struct pair *p)
{
	struct model models[] = { { .end = &p->a, .peer = &models[1] },
				  { .end = &p->b, .peer = &models[0] } };
	unsigned int steps = setting("VERBENA_TEST_STEPS", 500);

	dice = setting("VERBENA_TEST_SEED", 1) * 1000ULL + p->type * 100ULL + p->topology;
	carried_out = refused = 0;
	for (struct model *model = models; model < models + 2; model++) {
		ignore_events(model->end->host);
		model->other_pd = add_pd(model->end->host);
		model->keys[0] = (struct key){ model->end->region, 0,	 model->end->size,
					       FULL_ACCESS,	   true, false };
		for (int i = 1; i < KEYS; i++)
			register_key(model, &model->keys[i]);
	}
	start_again(p, models);
	for (unsigned int step = 0; step < steps; step++) {
		take_step(p, models);
		assert_untouched(&p->a);
		assert_untouched(&p->b);
	}
	start_again(p, models);
	assert_true(carried_out >= steps / 10 && refused >= steps / 50);
}

static const struct test tests[] = {
	TEST(every_step_turns_out_as_the_model_says, ANY_QP | LOOPBACK | PROCESSES,
	     .size = 100 * KIB),
};

int main(int argc, char **argv)
{
	return run_suite(tests, ARRAY_SIZE(tests), argc, argv);
}
