/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Gives the connection manager descriptors, the engine's lock, and a carrier for its letters. */
#include "softhca/driver/cm_node.h"

#include "softhca/cm/cm.h"
#include "softhca/driver/beacon.h"
#include "softhca/engine/mail.h"

/* A letter to this very process may be answered by another. */
#define LOOPBACK_PASSES 2

struct cm_file {
	struct beacon beacon;
	struct cm_channel channel;
};

static struct cm_file *cm_file_of(struct file *file)
{
	return container_of(file, struct cm_file, beacon.file);
}

static void count_event(struct cm_channel *channel, bool added)
{
	struct beacon *beacon = &container_of(channel, struct cm_file, channel)->beacon;

	if (added)
		beacon_raise(beacon);
	else
		beacon_lower(beacon);
}

static int run_command(struct cm_file *file, const void *bytes, size_t length)
{
	struct engine *engine = file->beacon.file.engine;
	int err, cancel_state = forbid_cancel();

	engine_catch_up(engine);
	err = cm_command(&file->channel, bytes, length);
	for (int i = 0; i < LOOPBACK_PASSES && engine->loopback; i++)
		peer_progress(engine->loopback);
	restore_cancel(cancel_state);
	return err;
}

static int write_command(struct file *file, const void *bytes, size_t length)
{
	struct cm_file *cm_file = cm_file_of(file);
	int err;

	engine_enter(file->engine);
	do
		err = run_command(cm_file, bytes, length);
	while (err == CM_NO_EVENT && !(err = beacon_await(&cm_file->beacon, false)));
	engine_leave(file->engine);
	return err;
}

static void close_channel(struct file *file)
{
	if (cm_file_of(file)->channel.cm)
		cm_channel_close(&cm_file_of(file)->channel);
}

static void free_channel(struct file *file)
{
	free(cm_file_of(file));
}

static const struct file_kind cm_file_kind = {
	.write = write_command,
	.close = close_channel,
	.free = free_channel,
};

static int open_channel(struct cm_file *file, unsigned int devices)
{
	struct engine *engine = file->beacon.file.engine;
	struct mailbox *mailbox;
	int err = 0;

	engine_enter(engine);
	if (!engine->mailbox) {
		err = cm_create(engine->fabric, devices, &mailbox);
		if (!err)
			mail_serve(engine, mailbox);
	}
	if (!err)
		cm_channel_open(&file->channel, engine->mailbox, file->beacon.file.fd, count_event);
	engine_leave(engine);
	return err;
}

int cm_node_open(const struct settings *settings)
{
	struct cm_file *file = calloc(1, sizeof(*file));
	int err;

	if (!file)
		return refuse(ENOMEM, "no memory for an event channel");
	err = beacon_install(&file->beacon, &cm_file_kind);
	if (err) {
		free(file);
		return err;
	}
	err = open_channel(file, settings->devices);
	if (!err)
		return file->beacon.file.fd;
	file_close(file->beacon.file.fd);
	return err;
}
