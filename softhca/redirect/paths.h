/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Which paths stand for the software device's files, and this process's hold on those. */
#ifndef SOFTHCA_REDIRECT_PATHS_H
#define SOFTHCA_REDIRECT_PATHS_H

#include <stdbool.h>

/* More than the longest path in the tree. */
#define REDIRECTED_SIZE 512

bool is_redirected(const char *path);
/* Gives @path itself if it is not ours, or if there is no fabric to be had. Keeps errno. */
const char *redirect(const char *path, char buffer[REDIRECTED_SIZE]);
/* For a process that is ending. Removes the fabric if nobody else needs it. */
void leave_fabric(void);

#endif
