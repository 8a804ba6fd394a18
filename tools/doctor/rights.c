/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Examines what this process may do, by trying: lock memory, and copy to and from another. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/doctor/doctor.h"

/* Below this, MPI libraries and storage targets commonly run out. */
#define AMPLE_LOCKED_MEMORY (UINT64_C(1) << 30)

/* Root in a container often has no CAP_IPC_LOCK that counts. This mapping gets no pages. */
static bool can_lock(size_t length)
{
	void *start = mmap(NULL, length, PROT_NONE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_LOCKED, -1, 0);

	return start != MAP_FAILED && !munmap(start, length);
}

void examine_locked_memory(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_MEMLOCK, &limit))
		die("cannot read the locked-memory limit: %s", strerror(errno));
	if (limit.rlim_cur == RLIM_INFINITY) {
		finding(FINE, "locked memory is unlimited");
	} else if (limit.rlim_cur >= AMPLE_LOCKED_MEMORY) {
		finding(FINE, "locked memory is limited to %s", in_bytes(limit.rlim_cur).text);
	} else if (can_lock(limit.rlim_cur + getpagesize())) {
		finding(FINE, "CAP_IPC_LOCK lifts the locked-memory limit of %s",
			in_bytes(limit.rlim_cur).text);
	} else {
		finding(WARNING,
			"locked memory is limited to %s; beyond that, regions and queues get ENOMEM",
			in_bytes(limit.rlim_cur).text);
		if (limit.rlim_max > limit.rlim_cur)
			advice("ulimit -l hard raises it to %s",
			       limit.rlim_max == RLIM_INFINITY ? "unlimited" :
								 in_bytes(limit.rlim_max).text);
		if (limit.rlim_max != RLIM_INFINITY)
			advice("raise memlock in /etc/security/limits.conf, LimitMEMLOCK for a "
			       "service, or docker run --ulimit memlock=-1");
	}
}

/* Gives an errno. @target is a fork of the same process, so it has the word at the same place. */
static int copy_both_ways(pid_t target)
{
	static long word;
	const struct iovec range = { &word, sizeof(word) };

	if (process_vm_readv(target, &range, 1, &range, 1, 0) < 0 ||
	    process_vm_writev(target, &range, 1, &range, 1, 0) < 0)
		return errno;
	return 0;
}

/* Between siblings, as in a job: Yama lets a parent reach its child. Gives a wait status. */
static int try_direct_copies(void)
{
	pid_t target = start_child(), copier;
	int status;

	if (!target) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		pause();
		_exit(EXIT_SUCCESS);
	}
	copier = start_child();
	if (!copier) {
		setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
		_exit(copy_both_ways(target));
	}
	status = await_child(copier);
	kill(target, SIGKILL);
	await_child(target);
	return status;
}

static void advise_direct_copies(void)
{
	struct line scope = read_line("/proc/sys/kernel/yama/ptrace_scope");

	if (*scope.text && strcmp(scope.text, "0") != 0)
		advice("Yama's ptrace_scope is %s; as root: sysctl kernel.yama.ptrace_scope=0",
		       scope.text);
	if (prctl(PR_GET_SECCOMP))
		advice("a seccomp filter is in force; allow process_vm_readv and process_vm_writev, "
		       "as docker run --cap-add SYS_PTRACE does");
}

void examine_direct_copies(void)
{
	const char *choice = get_variable("VERBENA_DIRECT");
	int status;

	if (choice && !strcmp(choice, "0")) {
		finding(NOTE, "direct copies are turned off by VERBENA_DIRECT=0");
		return;
	}
	status = try_direct_copies();
	if (WIFSIGNALED(status)) {
		finding(WARNING, "a direct copy kills the process that tries it: %s",
			strsignal(WTERMSIG(status)));
		advice("use verbena run --no-direct");
	} else if (WEXITSTATUS(status)) {
		finding(WARNING,
			"direct copies are not allowed (%s), so large reads and writes are slower",
			strerror(WEXITSTATUS(status)));
		advise_direct_copies();
	} else {
		finding(FINE, "direct copies between processes are allowed");
	}
}
