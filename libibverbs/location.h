/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Where this library is installed, which is where its plug-ins are. */
#ifndef LIBIBVERBS_LOCATION_H
#define LIBIBVERBS_LOCATION_H

#include <limits.h>

/* Writes the path of @name, taken from the folder that really holds this library. */
int path_beside_library(char path[PATH_MAX], const char *name);

#endif
