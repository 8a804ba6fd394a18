/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* An engine's start and end, and what becomes of it in a forked child. */
#include "softhca/engine/peer.h"
#include "softhca/engine/thread.h"
#include "softhca/engine/xrc_receive.h"
#include "softhca/fabric/mailbox.h"
#include "util/memcheck.h"
#include "util/pages.h"

int engine_start(struct fabric *fabric, bool allow_direct, struct engine **started)
{
	struct engine *engine = alloc_own_pages(sizeof(*engine));
	int err;

	if (!engine)
		return refuse(ENOMEM, "no memory for the software device");
	list_init(&engine->active_peers);
	list_init(&engine->all_peers);
	list_init(&engine->all_qps);
	list_init(&engine->detours);
	list_init(&engine->detoured);
	list_init(&engine->xrc_targets);
	list_init(&engine->stand_ins);
	list_init(&engine->runnable);
	list_init(&engine->timers);
	engine->next_deadline = NEVER;
	engine->fabric = fabric;
	/* Memcheck would not see what a peer writes directly. */
	err = fabric_join(fabric, allow_direct && !memcheck_is_running());
	if (err)
		goto free_engine;
	/* Peers see epochs, and must not confuse them with those of a slot's last member. */
	engine->epochs = fabric->cookie;
	engine->counters = &fabric->self->counters;
	err = engine_thread_start(engine);
	if (err)
		goto leave_fabric;
	*started = engine;
	return 0;

leave_fabric:
	fabric_leave(fabric);
free_engine:
	free(engine);
	return err;
}

void engine_stop(struct engine *engine)
{
	engine_thread_stop(engine);
	if (engine->mailbox)
		engine->mailbox->free(engine->mailbox);
	stand_ins_free(engine);
	peers_free(engine);
	fabric_leave(engine->fabric);
	sparse_free(&engine->qps);
	sparse_free(&engine->regions);
	sparse_free(&engine->xrc_srqs);
	free(engine);
}

void engine_disown(struct engine *engine)
{
	engine->forked = true;
	/* Whether or not another thread had it, the lock is now taken for good. */
	lock_try(&engine->lock);
}
