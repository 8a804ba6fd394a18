/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What /proc says about a thread. */
#ifndef SOFTHCA_FABRIC_PROC_H
#define SOFTHCA_FABRIC_PROC_H

#include <stdbool.h>
#include <sys/types.h>

struct thread_status {
	char state;
	unsigned long long start_time;
};

/* A cancellation point. False if /proc does not show the thread. */
bool proc_thread_status(pid_t pid, pid_t thread, struct thread_status *status);

#endif
