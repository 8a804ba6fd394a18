/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * XRC domains. Two processes that create one for the same file at once must agree, and neither may
 * wait for the other. So a new domain counts only once it has been swapped into last_named, which
 * fails if another has been since the search began. Whoever reads last_named confirms that domain,
 * in case its creator has been stopped.
 */
#include "softhca/engine/xrc_domain.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "softhca/fabric/common.h"

#define ONE_MORE_NAME (UINT64_C(1) << 32)

static void confirm(struct fabric *fabric, uint32_t id)
{
	uint32_t unconfirmed = ~id;

	if (common_lives(fabric, id, COMMON_XRC_DOMAIN))
		atomic_compare_exchange_strong(
			&((struct xrc_domain_record *)common_record(fabric, id))->confirmed,
			&unconfirmed, id);
}

static uint32_t search(const struct fabric *fabric, uint8_t port, const struct stat *file)
{
	for (uint32_t index = 0; index < commons_ready(fabric); index++) {
		uint32_t id = common_at(fabric, index, COMMON_XRC_DOMAIN);
		const struct xrc_domain_record *record = common_record(fabric, id);

		if (id && atomic_load(&record->confirmed) == id && record->port == port &&
		    record->file_system == file->st_dev && record->inode == file->st_ino &&
		    common_lives(fabric, id, COMMON_XRC_DOMAIN))
			return id;
	}
	return 0;
}

static int create_unconfirmed(struct fabric *fabric, uint8_t port, const struct stat *file,
			      uint32_t *id)
{
	struct xrc_domain_record *record;
	int err = common_create(fabric, id);

	if (err)
		return err;
	record = common_record(fabric, *id);
	atomic_store(&record->confirmed, ~*id);
	record->port = port;
	record->file_system = file->st_dev;
	record->inode = file->st_ino;
	common_publish(fabric, *id, COMMON_XRC_DOMAIN);
	return 0;
}

/* Gives -ENOENT, with no reason, if another process got in the way. */
static int try_to_open(struct fabric *fabric, uint8_t port, const struct stat *file, int flags,
		       uint32_t *id)
{
	_Atomic uint64_t *last_named = &fabric->shared->header.last_named;
	uint64_t last = atomic_load(last_named);
	int err;

	confirm(fabric, (uint32_t)last);
	*id = search(fabric, port, file);
	if (*id && flags & O_EXCL)
		return refuse(EINVAL, "the file has an XRC domain already, and oflags has O_EXCL");
	if (*id)
		return common_hold(fabric, *id, COMMON_XRC_DOMAIN);
	if (!(flags & O_CREAT))
		return refuse(EAGAIN, "the file has no XRC domain yet, and oflags lacks O_CREAT");
	err = create_unconfirmed(fabric, port, file, id);
	if (err)
		return err;
	if (!atomic_compare_exchange_strong(last_named, &last,
					    (last & ~(ONE_MORE_NAME - 1)) + ONE_MORE_NAME + *id)) {
		common_release(fabric, *id);
		return -ENOENT;
	}
	confirm(fabric, *id);
	return 0;
}

/* Not a dup(): closing that would drop the program's own locks on the file. */
static int pin_inode(int fd, int *pin)
{
	char path[sizeof("/proc/self/fd/2147483647")];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	*pin = open(path, O_PATH | O_CLOEXEC);
	/* Without /proc the domain works all the same, for as long as the file exists. */
	if (*pin < 0 && (errno == EMFILE || errno == ENFILE))
		return refuse(errno, "cannot hold the XRC domain's file: %m");
	return 0;
}

int xrc_domain_open(struct engine *engine, struct xrc_domain *domain, unsigned int device, int fd,
		    int flags)
{
	uint8_t port = port_id(&engine->fabric->ports, device);
	struct stat file = { 0 };
	int err;

	domain->pin = -1;
	if (fd == -1)
		return create_unconfirmed(engine->fabric, port, &file, &domain->number);
	if (fstat(fd, &file))
		return refuse(EBADF, "fd is %d, which is not open", fd);
	err = pin_inode(fd, &domain->pin);
	if (err)
		return err;
	do
		err = try_to_open(engine->fabric, port, &file, flags, &domain->number);
	while (err == -ENOENT);
	if (err && domain->pin >= 0)
		close(domain->pin);
	return err;
}

void xrc_domain_close(struct engine *engine, struct xrc_domain *domain)
{
	common_release(engine->fabric, domain->number);
	if (domain->pin >= 0)
		close(domain->pin);
}
