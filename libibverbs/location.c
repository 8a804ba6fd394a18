/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Finds the library's own file, so that an installed tree can be moved. */
#include "libibverbs/location.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/reason.h"

static char folder[PATH_MAX];

/* The loader's name for the file may be relative, so resolve it before the program can chdir(). */
__attribute__((constructor)) static void find_folder(void)
{
	int saved_errno = errno;
	Dl_info info;

	if (dladdr(folder, &info) && realpath(info.dli_fname, folder))
		*strrchr(folder, '/') = '\0';
	else
		folder[0] = '\0';
	errno = saved_errno;
}

int path_beside_library(char path[PATH_MAX], const char *name)
{
	if (!folder[0])
		return refuse(ENOENT, "cannot find %s: libibverbs' own folder is unknown", name);
	if (snprintf(path, PATH_MAX, "%s/%s", folder, name) >= PATH_MAX)
		return refuse(ENAMETOOLONG, "the path of %s is longer than %d", name, PATH_MAX - 1);
	return 0;
}
