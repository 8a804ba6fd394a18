/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* no_copies deny|kill COMMAND...: runs it as in a container that forbids process_vm_writev. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/base.h"

static int forbid(uint32_t answer)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, answer),
	};

	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	       prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		     &(struct sock_fprog){ ARRAY_SIZE(rules), rules });
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	if (!forbid(!strcmp(argv[1], "kill") ? SECCOMP_RET_KILL_PROCESS :
					       SECCOMP_RET_ERRNO | EPERM))
		execvp(argv[2], argv + 2);
	perror("no_copies");
	return 127;
}
