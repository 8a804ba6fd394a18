/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What the driver keeps for the whole process: its fabric, its engine, and the descriptors that
 * it has handed out. The engine runs for as long as any of those is in use.
 */
#ifndef SOFTHCA_DRIVER_PROCESS_H
#define SOFTHCA_DRIVER_PROCESS_H

#include "softhca/driver/settings.h"
#include "softhca/engine/engine.h"
#include "util/cancel.h"

struct file;

/* What the kernel's file_operations are to a device node. Only the last two are required. */
struct file_kind {
	int (*write)(struct file *file, const void *command, size_t length);
	int (*read_event)(struct file *file, void *event, size_t length);
	/* With the engine's lock, just before the descriptor closes. */
	void (*close)(struct file *file);
	void (*free)(struct file *file);
};

struct file {
	const struct file_kind *kind;
	struct engine *engine;
	int fd;
	unsigned int references;
};

/* Attaches to the fabric on first use. The results never change afterwards. */
int process_prepare(const struct settings **settings, const char **sysfs_root);
/* After process_prepare() has succeeded. */
const struct settings *process_settings(void);

/* Makes @fd stand for @file. On failure it closes @fd. */
int file_install(struct file *file, const struct file_kind *kind, int fd);
/* What a forked child gets for using its parent's files. */
int refuse_inherited(void);
/* Takes a reference. */
int file_get(int fd, struct file **file);
void file_hold(struct file *file);
/* Under the engine's lock, only while the caller has a reference to another file. */
void file_put(struct file *file);
void file_close(int fd);

#endif
