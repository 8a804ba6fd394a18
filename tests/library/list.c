/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Prints each device with its provider's file, or why there is no list. For the loading tests. */
#include <dlfcn.h>
#include <infiniband/verbena.h>
#include <stdio.h>

#include "libibverbs/driver.h"

int main(void)
{
	struct ibv_device **list = ibv_get_device_list(NULL);

	if (!list) {
		printf("%m: %s\n", verbena_why());
		return 1;
	}
	for (struct ibv_device **device = list; *device; device++) {
		Dl_info info;

		if (dladdr(verbs_device_of(*device)->ops, &info))
			printf("%s %s\n", (*device)->name, info.dli_fname);
	}
	for (uint32_t level = VERBS_LOG_ERR; level <= VERBS_LOG_DEBUG; level++)
		__verbs_log(NULL, level, "level %u\n", level);
	ibv_free_device_list(list);
	return 0;
}
