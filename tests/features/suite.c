/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* suite GROUP [PATTERN...]: runs one group of the feature tests. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/features/features.h"

static const struct group *const groups[] = {
	&builder_group,	      &cq_group,	&device_group, &domain_group,  &holder_group,
	&mainline_group,      &multicast_group, &region_group, &relaxed_group, &roce_group,
	&shared_handle_group, &shared_pd_group, &upset_group,  &window_group,  &xrc_group,
};

int main(int argc, char **argv)
{
	for (size_t i = 0; argc > 1 && i < ARRAY_SIZE(groups); i++)
		if (!strcmp(argv[1], groups[i]->name))
			return run_suite(groups[i]->tests, groups[i]->count, argc - 1, argv + 1);
	fprintf(stderr, "Usage: %s GROUP [PATTERN...]\nGroups:", argv[0]);
	for (size_t i = 0; i < ARRAY_SIZE(groups); i++)
		fprintf(stderr, " %s", groups[i]->name);
	fputc('\n', stderr);
	return EXIT_FAILURE;
}
