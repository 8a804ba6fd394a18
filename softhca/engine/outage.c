/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Taking a port down, and bringing it back. */
#include "softhca/engine/outage.h"

#include "softhca/engine/qp.h"

void outage_set(struct engine *engine, unsigned int device, bool down)
{
	if (engine->port_is_down[device] == down)
		return;
	/* What was sent before now meets the port as it was. */
	engine_catch_up(engine);
	engine->port_is_down[device] = down;
	list_for_each(struct qp, qp, &engine->all_qps, node)
		qp_follow_port(qp);
	list_for_each(struct qp, qp, &engine->stand_ins, node)
		qp_check_cut_off(qp);
}
