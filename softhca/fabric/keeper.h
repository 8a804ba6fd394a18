/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The launched command, for whose sake a fabric lasts between the programs that use it.
 *
 * A lock would not do: it is lost for a moment at each exec, and would need a fabric made for every
 * command. So the launcher names the process in VERBENA_KEEPER, as PID:FABRIC:FABRIC_DIR, and
 * whoever attaches to that fabric leaves a file there with the process's id and start time.
 */
#ifndef SOFTHCA_FABRIC_KEEPER_H
#define SOFTHCA_FABRIC_KEEPER_H

#include <stdbool.h>
#include <sys/types.h>

#define KEEPER_PREFIX "keeper-"

/* The keeper of the fabric that the environment names, or 0. */
pid_t keeper_named(void);
/* Leaves that keeper's file, if it lives. Failure only shortens the fabric's life. */
void keeper_enrol(const char *fabric_path);
/* Whether the fabric has a keeper that lives. */
bool keeper_lives(int folder);
/* For a process that is ending, and may be a keeper. */
void keeper_resign(int folder);

#endif
