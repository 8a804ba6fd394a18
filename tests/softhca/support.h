/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the software device's own tests add to the fixture. */
#ifndef TESTS_SOFTHCA_SUPPORT_H
#define TESTS_SOFTHCA_SUPPORT_H

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libibverbs/driver.h"
#include "tests/programs/random.h"
#include "tests/verbs/fixture/fixture.h"

/* By the option, and by Yama and seccomp. */
static inline bool direct_is_allowed(const struct end *target)
{
	const char *setting = getenv("VERBENA_DIRECT");
	char byte;
	const struct iovec local = { &byte, 1 }, remote = { u64_to_ptr(target->addr), 1 };

	return (!setting || strcmp(setting, "0") != 0) &&
	       syscall(SYS_process_vm_readv, target->host->pid, &local, 1L, &remote, 1L, 0L) == 1;
}

/* Retries run out within milliseconds, if they run at all. */
static inline void connect_impatiently(struct pair *p)
{
	p->a.attr.timeout = 8;
	p->a.attr.retry_cnt = 1;
	connect_pair(p);
}

/* The file that the members of this test's fabric share. */
static inline const char *state_path(void)
{
	static char path[512];

	snprintf(path, sizeof(path), "%s/../verbena-state", ibv_get_sysfs_path());
	return path;
}

#endif
