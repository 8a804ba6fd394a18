/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Takes a snapshot of the chosen fabric, or of each one in the user's directory. */
#include <errno.h>
#include <infiniband/verbena.h>
#include <stdlib.h>

#include "tools/fabric/snapshot.h"
#include "tools/text.h"
#include "tools/verbena.h"

const char *choose_fabric(const char *option)
{
	const char *name = option ? option : get_variable("VERBENA_FABRIC");

	if (name && !is_fabric_name(name))
		die("%s is '%s'; use a name that has " FABRIC_NAME_RULE,
		    option ? "--fabric" : "VERBENA_FABRIC", name);
	return name;
}

static void note_failure(struct census *census, int err)
{
	if (err != -ENOENT)
		census->refusals[census->refusal_count++] =
			make_printable(format("%s", verbena_why()));
}

static void add_fabric(struct census *census, const char *directory, const char *name)
{
	int err = snapshot_take(&census->fabrics[census->count], directory, name);

	if (err)
		note_failure(census, err);
	else
		census->count++;
}

void census_take(struct census *census, const char *chosen)
{
	struct listing names = { 0 };
	char directory[MAX_DIRECTORY_LENGTH + 1];
	int err = find_fabric_directory(directory);

	if (!err)
		err = check_private(AT_FDCWD, directory, directory);
	if (!err && !chosen)
		names = list_folder("%s", directory);
	*census = (struct census){
		.fabrics = allocate(names.count + 1, sizeof(*census->fabrics)),
		.refusals = allocate(names.count + 1, sizeof(*census->refusals)),
	};
	if (err)
		note_failure(census, err);
	else if (chosen)
		add_fabric(census, directory, chosen);
	for (int i = 0; i < names.count; i++)
		if (is_fabric_name(name_at(&names, i)))
			add_fabric(census, directory, name_at(&names, i));
	free_listing(&names);
}

int census_complain(const struct census *census)
{
	for (size_t i = 0; i < census->refusal_count; i++)
		fprintf(stderr, "verbena: %s\n", census->refusals[i]);
	return census->refusal_count ? EXIT_FAILURE : EXIT_SUCCESS;
}

void census_free(struct census *census)
{
	for (size_t i = 0; i < census->count; i++)
		snapshot_free(&census->fabrics[i]);
	for (size_t i = 0; i < census->refusal_count; i++)
		free(census->refusals[i]);
	free(census->fabrics);
	free(census->refusals);
}

void print_no_fabric(FILE *out, const char *chosen)
{
	if (chosen)
		fprintf(out, "The fabric %s is not in use.\n", chosen);
	else
		fputs("No fabric is in use.\n", out);
}
