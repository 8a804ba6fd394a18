/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A worker's requests, and the checks on each completion. */
#include <unistd.h>

#include "tests/robustness/chaos/worker.h"

#define UD_MOST 4096
#define SPINS_BEFORE_SLEEPING 40
/* The device gives up on a peer that has been silent for five seconds, even on a busy machine. */
#define SILENCE_US 5000000

/* A wr_id. */
struct tag {
	uint8_t is_receive, transport, peer, slot;
	uint32_t number;
};

/* An immediate. */
struct label {
	uint32_t start : 12, sender : 4, number : 16;
};

static uint64_t id_of(struct tag tag)
{
	uint64_t id;

	memcpy(&id, &tag, sizeof(id));
	return id;
}

/* Each start has one length, so that a receiver knows it. */
static uint32_t length_at(uint16_t start, enum transport transport)
{
	uint64_t dice = start, roll = next_random(&dice);

	if (start % 4 || transport == BY_UD)
		return 1 + roll % (start % 2 ? 80 : UD_MOST);
	return start % 128 ? 1 + roll % (70 * KIB) : SLOT_SIZE - roll % (50 * KIB);
}

/* Where @bytes of a worker's area are in that worker. */
static struct ibv_sge sge_of(int owner, const void *bytes, uint32_t length)
{
	const struct place *place = &board->places[owner];

	return (struct ibv_sge){ place->address + ((const char *)bytes - (char *)&areas[owner]),
				 length, place->key };
}

static void check_bytes(const uint8_t *bytes, uint16_t start, enum transport transport,
			const char *what)
{
	uint32_t length = length_at(start, transport), at = 0;
	const uint8_t *pattern = areas[0].pattern + start;

	if (!memcmp(bytes, pattern, length))
		return;
	while (at < length && bytes[at] == pattern[at])
		at++;
	abandon("%s of %u bytes by transport %d is wrong from byte %u", what, length, transport,
		at);
}

void fill_inbox(struct worker *self, enum transport transport, int peer)
{
	struct inbox *inbox = &self->inboxes[transport][peer];

	for (int slot = 0; slot < DEPTH && !inbox->closed; slot++) {
		struct ibv_sge sge = sge_of(
			self->index, areas[self->index].receives[transport][peer][slot], SLOT_SIZE);
		struct ibv_recv_wr *bad,
			wr = { id_of((struct tag){ true, transport, peer, slot, 0 }), NULL, &sge,
			       1 };

		if (inbox->pending[slot])
			continue;
		inbox->pending[slot] = true;
		if (inbox->srq ? ibv_post_srq_recv(inbox->srq, &wr, &bad) :
				 ibv_post_recv(inbox->qp, &wr, &bad))
			abandon("a receive was not posted: %s", verbena_why());
	}
}

/* Only a death excuses an error: the peer's, or that of a worker whose memory may be in use. */
static void check_failure(const struct ibv_wc *wc, struct tag tag)
{
	int killed = board->killed;

	board->failures++;
	if (now_us() - board->began_us > SILENCE_US)
		return;
	if (killed == NOBODY || tag.transport == BY_UD ||
	    (killed != tag.peer && !(board->borrowing && tag.transport == BY_RC)))
		abandon("%s by transport %d for worker %d failed with \"%s\": %s",
			tag.is_receive ? "a receive" : "a request", tag.transport, tag.peer,
			ibv_wc_status_str(wc->status), verbena_why());
}

static void check_message(struct worker *self, const struct ibv_wc *wc, struct tag tag)
{
	const uint8_t *bytes = areas[self->index].receives[tag.transport][tag.peer][tag.slot];
	uint32_t header = tag.transport == BY_UD ? GRH_SIZE : 0;
	struct label label;

	memcpy(&label, &wc->imm_data, sizeof(label));
	if (wc->byte_len != header + length_at(label.start, tag.transport))
		abandon("a message by transport %d has %u bytes", tag.transport, wc->byte_len);
	check_bytes(bytes + header, label.start, tag.transport, "a message");
	/* A dead sender's last XRC messages can be taken after the reset. */
	if (tag.transport == BY_UD || (tag.transport == BY_XRC && board->order != ORDER_RUN))
		return;
	if (label.number != self->next_message[tag.transport][label.sender]++)
		abandon("a message by transport %d was lost or came twice", tag.transport);
}

static void finish_receive(struct worker *self, const struct ibv_wc *wc, struct tag tag)
{
	struct inbox *inbox = &self->inboxes[tag.transport][tag.peer];

	if (!inbox->pending[tag.slot])
		abandon("a receive by transport %d completed twice", tag.transport);
	inbox->pending[tag.slot] = false;
	if (!wc->status) {
		check_message(self, wc, tag);
	} else if (wc->status != IBV_WC_WR_FLUSH_ERR || (!inbox->closed && !inbox->srq)) {
		/* An SRQ flushes the receive of a message whose sender died in the middle. */
		check_failure(wc, tag);
		inbox->closed = true;
	}
	fill_inbox(self, tag.transport, tag.peer);
}

static uint8_t *landing(const struct worker *self, int owner, struct tag tag)
{
	return areas[owner].landings[self->index][tag.transport][tag.peer][tag.slot];
}

static void check_result(struct worker *self, struct lane *lane, struct tag tag)
{
	const struct request *request = &lane->requests[tag.slot];
	uint64_t count;

	if (request->opcode == IBV_WR_RDMA_WRITE)
		check_bytes(landing(self, request->owner, tag), request->start, tag.transport,
			    "a write");
	if (request->opcode == IBV_WR_RDMA_READ)
		check_bytes(landing(self, request->lender, tag), request->start, tag.transport,
			    "a read");
	if (request->opcode != IBV_WR_ATOMIC_FETCH_AND_ADD)
		return;
	memcpy(&count, landing(self, request->lender, tag), sizeof(count));
	if (count < lane->next_count[request->owner] || count >= areas[request->owner].counter)
		abandon("an atomic gave a value that its word cannot have had");
	lane->next_count[request->owner] = count + 1;
	self->place->adds_done[request->owner]++;
}

static void finish_request(struct worker *self, const struct ibv_wc *wc, struct tag tag)
{
	struct lane *lane = &self->lanes[tag.transport][tag.peer];

	if (lane->completed == lane->posted || tag.number != lane->completed++)
		abandon("request %u by transport %d completed twice or out of turn", tag.number,
			tag.transport);
	if (wc->status) {
		check_failure(wc, tag);
		lane->failed = true;
		return;
	}
	if (lane->failed)
		abandon("a request succeeded after one that had failed");
	check_result(self, lane, tag);
	self->place->successes[tag.peer]++;
}

bool take_completions(struct worker *self)
{
	struct ibv_wc wc[8];
	int count = ibv_poll_cq(self->cq, ARRAY_SIZE(wc), wc);

	if (count < 0)
		abandon("a poll failed: %s", verbena_why());
	for (int i = 0; i < count; i++) {
		struct tag tag;

		memcpy(&tag, &wc[i].wr_id, sizeof(tag));
		if (tag.is_receive)
			finish_receive(self, &wc[i], tag);
		else
			finish_request(self, &wc[i], tag);
	}
	board->completions += count;
	return count;
}

/* @usual, unless this is a request that borrows. */
static int choose_owner(struct worker *self, struct tag tag, int usual)
{
	uint64_t roll = next_random(&self->dice);

	return board->borrowing && tag.transport == BY_RC && roll % 3 == 0 ?
		       (int)(roll / 3 % WORKERS) :
		       usual;
}

static void aim(struct worker *self, struct tag tag, const struct request *request,
		struct ibv_send_wr *wr)
{
	const struct area *area = &areas[request->owner];
	uint32_t length = length_at(request->start, tag.transport);
	int lender = request->lender;
	struct ibv_sge remote;

	*wr->sg_list = sge_of(lender, areas[lender].pattern + request->start, length);
	if (request->opcode == IBV_WR_RDMA_WRITE) {
		remote = sge_of(request->owner, landing(self, request->owner, tag), length);
	} else if (request->opcode == IBV_WR_RDMA_READ) {
		remote = sge_of(request->owner, area->pattern + request->start, length);
		*wr->sg_list = sge_of(lender, landing(self, lender, tag), length);
	} else if (request->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		remote = sge_of(request->owner, (const void *)&area->counter, 8);
		*wr->sg_list = sge_of(lender, landing(self, lender, tag), 8);
		wr->wr.atomic.remote_addr = remote.addr;
		wr->wr.atomic.rkey = remote.lkey;
		wr->wr.atomic.compare_add = 1;
		self->place->adds_posted[request->owner]++;
		return;
	} else {
		return;
	}
	wr->wr.rdma.remote_addr = remote.addr;
	wr->wr.rdma.rkey = remote.lkey;
}

static void post_request(struct worker *self, enum transport transport, int peer)
{
	static const enum ibv_wr_opcode opcodes[] = { IBV_WR_SEND_WITH_IMM, IBV_WR_RDMA_WRITE,
						      IBV_WR_RDMA_READ,
						      IBV_WR_ATOMIC_FETCH_AND_ADD };
	int side = transport == BY_UD ? self->index : peer;
	struct lane *lane = &self->lanes[transport][side];
	struct tag tag = { false, transport, side, lane->posted % DEPTH, lane->posted };
	struct request *request = &lane->requests[tag.slot];
	uint64_t roll = next_random(&self->dice);
	struct ibv_sge sge;
	struct ibv_send_wr *bad, wr = { .wr_id = id_of(tag), .sg_list = &sge, .num_sge = 1 };
	struct label label = { roll % STARTS, self->index, lane->messages };

	/* A direct copy needs a QP with nothing in flight, so half of the rounds go one by one. */
	if (lane->failed || lane->posted - lane->completed >= (board->round / 2 % 2 ? 1 : DEPTH))
		return;
	wr.opcode = opcodes[transport == BY_UD ? 0 : roll / STARTS % ARRAY_SIZE(opcodes)];
	request->opcode = wr.opcode;
	request->start = label.start;
	request->owner = choose_owner(self, tag, peer);
	request->lender = choose_owner(self, tag, self->index);
	lane->messages += wr.opcode == IBV_WR_SEND_WITH_IMM;
	memcpy(&wr.imm_data, &label, sizeof(label));
	wr.qp_type.xrc.remote_srqn = board->places[peer].srqn;
	aim(self, tag, request, &wr);
	if (transport == BY_UD) {
		wr.wr.ud.ah = self->ah;
		wr.wr.ud.remote_qpn = board->places[peer].ud_qpn;
		wr.wr.ud.remote_qkey = QKEY;
	}
	lane->posted++;
	if (ibv_post_send(lane->qp, &wr, &bad))
		abandon("a request was not posted: %s", verbena_why());
}

static bool has_requests(const struct worker *self)
{
	for (int transport = 0; transport < TRANSPORTS; transport++)
		for (int peer = 0; peer < WORKERS; peer++)
			if (self->lanes[transport][peer].posted !=
			    self->lanes[transport][peer].completed)
				return true;
	return false;
}

/* The others may need receives until they are done too, so it goes on until the next order. */
void run_traffic(struct worker *self)
{
	int orders = 0;

	for (unsigned int idle = 0; !orders; sem_getvalue(&self->place->has_order, &orders)) {
		uint64_t roll = next_random(&self->dice);

		if (!board->drain) {
			post_request(self, roll % 7 / 3,
				     (self->index + 1 + (int)(roll / 7 % (WORKERS - 1))) % WORKERS);
		} else if (!self->place->drained && !has_requests(self)) {
			self->place->drained = true;
			sem_post(&board->obeyed);
		}
		idle = take_completions(self) ? 0 : idle + 1;
		if (idle % SPINS_BEFORE_SLEEPING == SPINS_BEFORE_SLEEPING - 1)
			usleep(50);
		self->place->turns++;
	}
}
