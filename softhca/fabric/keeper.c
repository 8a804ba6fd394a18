/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The launched command, for whose sake a fabric lasts between the programs that use it. */
#include "softhca/fabric/keeper.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "softhca/fabric/folder.h"
#include "softhca/fabric/proc.h"

#define NAME_SIZE 64

/* Gives what follows @word and @end, or NULL. An unset word is empty. */
static const char *skip_word(const char *text, const char *word, char end)
{
	size_t length = word ? strlen(word) : 0;

	if (!text || (length && strncmp(text, word, length) != 0) || text[length] != end)
		return NULL;
	return text + length + 1;
}

pid_t keeper_named(void)
{
	const char *value = secure_getenv("VERBENA_KEEPER"), *rest;
	char *end;
	long pid;

	if (!value)
		return 0;
	pid = strtol(value, &end, 10);
	rest = skip_word(end, "", ':');
	rest = skip_word(rest, secure_getenv("VERBENA_FABRIC"), ':');
	rest = skip_word(rest, secure_getenv("VERBENA_FABRIC_DIR"), '\0');
	return rest && pid > 0 && pid <= INT_MAX ? (pid_t)pid : 0;
}

/* The start time tells a process from a later one with its id, and stays the same across exec. */
static bool name_file(long pid, char name[NAME_SIZE])
{
	struct thread_status status;

	if (pid > INT_MAX || !proc_thread_status((pid_t)pid, (pid_t)pid, &status) ||
	    status.state == 'Z')
		return false;
	snprintf(name, NAME_SIZE, KEEPER_PREFIX "%ld-%llu", pid, status.start_time);
	return true;
}

void keeper_enrol(const char *fabric_path)
{
	pid_t pid = keeper_named();
	char name[NAME_SIZE];
	int folder;

	if (!pid || !name_file(pid, name))
		return;
	folder = folder_open(AT_FDCWD, fabric_path);
	if (folder < 0)
		return;
	mknodat(folder, name, S_IFREG | 0400, 0);
	close(folder);
}

static void examine(int folder, const char *name, void *lives)
{
	char expected[NAME_SIZE];

	if (strncmp(name, KEEPER_PREFIX, strlen(KEEPER_PREFIX)) != 0)
		return;
	if (name_file(strtol(name + strlen(KEEPER_PREFIX), NULL, 10), expected) &&
	    !strcmp(name, expected))
		*(bool *)lives = true;
}

bool keeper_lives(int folder)
{
	bool lives = false;

	folder_visit(folder, examine, &lives);
	return lives;
}

void keeper_resign(int folder)
{
	char name[NAME_SIZE];

	if (name_file(getpid(), name))
		unlinkat(folder, name, 0);
}
