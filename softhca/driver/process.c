/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the driver keeps for the whole process, and what becomes of it at fork and exit. */
#include "softhca/driver/process.h"

#include <unistd.h>

#include "softhca/driver/sysfs.h"

static struct {
	pthread_mutex_t lock; /* may be taken under the engine's */
	bool has_settings;
	bool is_prepared;
	struct settings settings;
	char sysfs_root[PATH_MAX];
	struct fabric fabric;
	struct engine *engine;
	unsigned int engine_users;
	struct sparse files;
} process = { .lock = PTHREAD_MUTEX_INITIALIZER };

static void lock_process(void)
{
	pthread_mutex_lock(&process.lock);
}

static void unlock_process(void)
{
	pthread_mutex_unlock(&process.lock);
}

/* The inherited files keep pointing to the old engine, which refuses them. */
static void start_afresh_in_child(void)
{
	if (process.engine)
		engine_disown(process.engine);
	if (process.fabric.shared)
		fabric_forget(&process.fabric);
	process.engine = NULL;
	process.engine_users = 0;
	process.is_prepared = false;
	unlock_process();
}

static __attribute__((constructor)) void watch_for_forks(void)
{
	pthread_atfork(lock_process, unlock_process, start_afresh_in_child);
}

/* Other threads may still be using the device, so nothing is freed but names. */
static __attribute__((destructor)) void abandon_fabric(void)
{
	if (process.fabric.shared)
		fabric_abandon(&process.fabric);
}

static int prepare(void)
{
	const struct settings *settings = &process.settings;
	int err = process.has_settings ? 0 : settings_read(&process.settings);

	if (err || process.is_prepared)
		return err;
	process.has_settings = true;
	if (!process.fabric.shared)
		err = fabric_attach(&process.fabric, settings->directory, settings->fabric);
	if (!err)
		err = ports_init(&process.fabric.ports, settings->ethernet);
	if (!err)
		err = sysfs_provide(&process.fabric, settings->devices, process.sysfs_root,
				    sizeof(process.sysfs_root));
	process.is_prepared = !err;
	return err;
}

int process_prepare(const struct settings **settings, const char **sysfs_root)
{
	int err;

	lock_process();
	err = prepare();
	unlock_process();
	*settings = &process.settings;
	*sysfs_root = process.sysfs_root;
	return err;
}

const struct settings *process_settings(void)
{
	return &process.settings;
}

static void drop_engine(void)
{
	if (--process.engine_users)
		return;
	engine_stop(process.engine);
	process.engine = NULL;
}

static int install(struct file *file)
{
	int err = 0;

	if (!process.engine)
		err = engine_start(&process.fabric, process.settings.direct, &process.engine);
	if (err)
		return err;
	process.engine_users++;
	file->engine = process.engine;
	err = sparse_set(&process.files, file->fd, file);
	if (err)
		drop_engine();
	return err;
}

int file_install(struct file *file, const struct file_kind *kind, int fd)
{
	int err;

	*file = (struct file){ .kind = kind, .fd = fd, .references = 1 };
	lock_process();
	err = install(file);
	unlock_process();
	if (err)
		close(fd);
	return err;
}

int refuse_inherited(void)
{
	return refuse(EACCES, "this context was opened before fork; a child must open its own");
}

int file_get(int fd, struct file **found)
{
	struct file *file;
	int err = 0;

	lock_process();
	file = sparse_get(&process.files, fd);
	if (!file)
		err = refuse(EBADF, "descriptor %d is not one of the software device's", fd);
	else if (file->engine->forked)
		err = refuse_inherited();
	else
		file->references++;
	unlock_process();
	*found = file;
	return err;
}

void file_hold(struct file *file)
{
	lock_process();
	file->references++;
	unlock_process();
}

void file_put(struct file *file)
{
	lock_process();
	if (!--file->references) {
		file->kind->free(file);
		drop_engine();
	}
	unlock_process();
}

void file_close(int fd)
{
	struct file *file;

	lock_process();
	file = sparse_get(&process.files, fd);
	/* What a child inherited is left as it is, since the lock that guards it is lost. */
	if (file && !file->engine->forked)
		sparse_clear(&process.files, fd);
	unlock_process();
	if (file && engine_enter(file->engine)) {
		file->kind->close(file);
		engine_leave(file->engine);
		file_put(file);
	}
	close(fd);
}
