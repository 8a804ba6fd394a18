/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Folders that appear whole, and their removal. */
#ifndef SOFTHCA_FABRIC_FOLDER_H
#define SOFTHCA_FABRIC_FOLDER_H

#include <stdbool.h>

#define DRAFT_PREFIX ".new-"

/* A folder under a temporary name. */
struct draft {
	int parent;
	int fd;
	char name[sizeof(DRAFT_PREFIX) + 16];
};

/* Opens a folder that is not a symbolic link. Gives a negative errno, with no reason. */
int folder_open(int parent, const char *name);
/* Calls @visit for each entry but "." and "..". */
void folder_visit(int folder, void (*visit)(int folder, const char *name, void *data), void *data);
/* Empties the open @folder, then removes @name if that is empty. A successor is safe from both. */
void folder_remove(int parent, const char *name, int folder);
/* Removes a file, or a folder with all that is in it. Fits folder_visit(). */
void folder_remove_entry(int parent, const char *name, void *unused);

int draft_begin(struct draft *draft, int parent);
/* Ends the draft. Gives -EEXIST, and discards it, if another has the name already. */
int draft_publish(struct draft *draft, const char *name);
void draft_discard(struct draft *draft);

/* Not for secrets: it falls back on the clock. */
unsigned long long fabric_random(void);

#endif
