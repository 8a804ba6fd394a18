/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Events that the program, or the library itself, puts on an id's channel. */
#include "librdmacm/calls.h"
#include "librdmacm/id.h"

/* No id has this handle, so a backend that knows the command answers ENOENT. */
int cm_check_event_writing(const struct cm_id *id)
{
	struct ucm_write_cm_event request = { .id = UINT32_MAX, .event = RDMA_CM_EVENT_USER };
	int err = cm_command(id, UCM_CMD_WRITE_CM_EVENT, &request);

	if (err == -EINVAL || err == -ENOSYS)
		return refuse(EOPNOTSUPP, "writing an event to a channel needs Linux 6.18");
	return err == -ENOENT ? 0 : err;
}

int cm_write_event(struct cm_id *id, enum rdma_cm_event_type type, int status, uint64_t arg)
{
	struct ucm_write_cm_event request = { .id = id->handle, .event = type, .status = status };
	int err;

	if (id->unaccepted)
		return refuse(EINVAL, "a passive id gets no events until it has accepted");
	request.param.arg = arg;
	err = cm_command(id, UCM_CMD_WRITE_CM_EVENT, &request);
	if ((err == -EINVAL || err == -ENOSYS) && cm_check_event_writing(id) == -EOPNOTSUPP)
		return -EOPNOTSUPP;
	return err;
}

int cm_write_user_event(struct cm_id *id, enum rdma_cm_event_type event, int status, uint64_t arg)
{
	int err;

	if (event != RDMA_CM_EVENT_USER)
		return refuse(EINVAL, "event is %d; only RDMA_CM_EVENT_USER is written", event);
	cm_lock(id);
	err = cm_write_event(id, event, status, arg);
	cm_unlock(id);
	return err;
}
