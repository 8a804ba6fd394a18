/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Whether a blocking call goes on after a signal. */
#ifndef UTIL_RESTART_H
#define UTIL_RESTART_H

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>

static inline bool is_fault_signal(int signal)
{
	return signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL ||
	       signal == SIGTRAP || signal == SIGABRT || signal == SIGSYS;
}

/*
 * ppoll() ignores SA_RESTART, and does not say which signal it was. So a call goes on only if
 * every handler that could have run asks for that.
 */
static inline bool signal_handlers_restart(void)
{
	struct sigaction action;

	for (int signal = 1; signal < NSIG; signal++) {
		if (is_fault_signal(signal) || sigaction(signal, NULL, &action))
			continue;
		if (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN &&
		    !(action.sa_flags & SA_RESTART))
			return false;
	}
	return true;
}

#endif
