/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The software device's side of the backend interface. A system call cannot be cancelled half-way,
 * so neither can these, except while they wait for an event.
 */
#include "libibverbs/backend.h"

#include <stdio.h>
#include <string.h>

#include "softhca/driver/cm_node.h"
#include "softhca/driver/identity.h"
#include "softhca/driver/layer.h"
#include "softhca/engine/outage.h"
#include "softhca/engine/qp.h"
#include "util/number.h"

static int soft_sysfs_root(const char **path)
{
	const struct settings *settings;
	int state = forbid_cancel();
	int err = process_prepare(&settings, path);

	restore_cancel(state);
	return err;
}

static int open_node(const char *node)
{
	size_t prefix = strlen(NODE_NAME_PREFIX);
	const struct settings *settings;
	unsigned long long device;
	const char *root;
	int err = process_prepare(&settings, &root);

	if (err)
		return err;
	if (!strcmp(node, CM_NODE_NAME))
		return cm_node_open(settings);
	if (strncmp(node, NODE_NAME_PREFIX, prefix) != 0 ||
	    !parse_number(node + prefix, 10, 0, settings->devices - 1, &device))
		return refuse(ENOENT, "the software device has no node %s", node);
	return context_open(device, settings);
}

static int soft_open(const char *node, dev_t number)
{
	int state = forbid_cancel();
	int fd = open_node(node);

	restore_cancel(state);
	return fd;
}

static void soft_close(int fd)
{
	int state = forbid_cancel();

	file_close(fd);
	restore_cancel(state);
}

static void put_file(void *file)
{
	int state = forbid_cancel();

	file_put(file);
	restore_cancel(state);
}

static int write_to(struct file *file, const void *command, size_t length)
{
	if (!file->kind->write)
		return refuse(EINVAL, "descriptor %d takes no commands", file->fd);
	return file->kind->write(file, command, length);
}

static int soft_write(int fd, const void *command, size_t length)
{
	struct file *file;
	int err = file_get(fd, &file);

	if (err)
		return err;
	pthread_cleanup_push(put_file, file);
	err = write_to(file, command, length);
	pthread_cleanup_pop(1);
	return err;
}

static int soft_ioctl(int fd, struct ib_uverbs_ioctl_hdr *method)
{
	return refuse(ENOTTY, "the software device has no ioctl methods");
}

static int read_from(struct file *file, void *event, size_t length)
{
	if (!file->kind->read_event)
		return refuse(EINVAL, "descriptor %d gives no events", file->fd);
	return file->kind->read_event(file, event, length);
}

static int soft_read_event(int fd, void *event, size_t length)
{
	struct file *file;
	int err;

	pthread_testcancel();
	err = file_get(fd, &file);
	if (err)
		return err;
	pthread_cleanup_push(put_file, file);
	err = read_from(file, event, length);
	pthread_cleanup_pop(1);
	return err;
}

static int soft_attach(struct ibv_context *context)
{
	struct file *file;
	int err = file_get(context->cmd_fd, &file);

	if (err)
		return err;
	layer_attach(context_of_file(file), context);
	put_file(file);
	return 0;
}

/* Nothing is pinned: keys stand for addresses, whichever pages are behind them. */
static bool soft_copies_on_fork(void)
{
	return true;
}

static bool soft_is_extended(void)
{
	return process_settings()->extended;
}

static bool enter_within_a_second(struct engine *engine)
{
	return !engine->forked && lock_wait_until(&engine->lock, clock_now() + SECOND);
}

static bool soft_why_waiting(int fd, unsigned int qpn, char *text, size_t size)
{
	bool waits = false;
	struct file *file;

	if (file_get(fd, &file))
		return false;
	if (enter_within_a_second(file->engine)) {
		const struct qp *qp = qp_find(file->engine, qpn);

		waits = qp && qp_explain_wait(qp, text, size);
		engine_leave(file->engine);
	}
	put_file(file);
	return waits;
}

static void read_trouble(const struct qp *qp, struct verbena_qp_trouble *trouble)
{
	if ((qp->state == IBV_QPS_ERR || qp->state == IBV_QPS_SQE) && qp->reason)
		snprintf(trouble->failure, VERBENA_TROUBLE_SIZE, "%s", qp->reason);
	if (qp->lost_cause && qp->lost == qp->sq.done.index)
		snprintf(trouble->all_lost, VERBENA_TROUBLE_SIZE, "%s", qp->lost_cause);
	if (qp->dropped_cause)
		snprintf(trouble->first_drop, VERBENA_TROUBLE_SIZE, "%s", qp->dropped_cause);
	trouble->dropped_from = qp->dropped_from;
}

static int soft_find_trouble(int fd, unsigned int qpn, struct verbena_qp_trouble *trouble)
{
	struct file *file;
	int err = file_get(fd, &file);

	if (err)
		return err;
	if (enter_within_a_second(file->engine)) {
		const struct qp *qp = qp_find(file->engine, qpn);

		if (qp)
			read_trouble(qp, trouble);
		engine_leave(file->engine);
	} else {
		err = refuse(EBUSY, "a call has been inside the device for a second");
	}
	put_file(file);
	return err;
}

static void soft_cut_port(int fd, unsigned int port, bool down)
{
	struct file *file;

	if (port != PORT_NUMBER || file_get(fd, &file))
		return;
	if (engine_enter(file->engine)) {
		outage_set(file->engine, context_of_file(file)->device, down);
		engine_leave(file->engine);
	}
	put_file(file);
}

__attribute__((visibility("default"))) const struct verbena_backend verbena_backend_1 = {
	.sysfs_root = soft_sysfs_root,
	.open = soft_open,
	.close = soft_close,
	.write = soft_write,
	.ioctl = soft_ioctl,
	.read_event = soft_read_event,
	.attach = soft_attach,
	.copies_on_fork = soft_copies_on_fork,
	.is_extended = soft_is_extended,
	.why_waiting = soft_why_waiting,
	.find_trouble = soft_find_trouble,
	.cut_port = soft_cut_port,
};
