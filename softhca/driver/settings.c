/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the environment asks of the software device. */
#include "softhca/driver/settings.h"

#include <stdio.h>
#include <string.h>

#include "softhca/fabric/port.h"
#include "util/number.h"
#include "util/reason.h"

/* An empty variable counts as unset. */
static const char *variable(const char *name)
{
	const char *value = secure_getenv(name);

	return value && *value ? value : NULL;
}

/* Leaves @value alone if the variable is unset. The choices go from @least to @most by @step. */
static int read_choice(const char *name, unsigned int least, unsigned int most, unsigned int step,
		       unsigned int *value)
{
	const char *text = variable(name);
	unsigned long long number;

	if (!text)
		return 0;
	if (!parse_number(text, 10, least, most, &number) || (number - least) % step)
		return refuse(EINVAL, "%s is \"%.40s\"; it can be %u %s %u", name, text, least,
			      least + step == most ? "or" : "to", most);
	*value = number;
	return 0;
}

/* Leaves @is_second alone if the variable is unset. */
static int read_either(const char *name, const char *first, const char *second, bool *is_second)
{
	const char *text = variable(name);

	if (!text)
		return 0;
	if (strcmp(text, first) != 0 && strcmp(text, second) != 0)
		return refuse(EINVAL, "%s is \"%.40s\"; it can be %s or %s", name, text, first,
			      second);
	*is_second = !strcmp(text, second);
	return 0;
}

static int read_place(struct settings *settings)
{
	const char *name = variable("VERBENA_FABRIC");

	if (!name || !is_fabric_name(name))
		return refuse(EINVAL, "VERBENA_FABRIC is \"%.80s\"; it takes " FABRIC_NAME_RULE,
			      name ? name : "");
	snprintf(settings->fabric, sizeof(settings->fabric), "%s", name);
	return find_fabric_directory(settings->directory);
}

int settings_read(struct settings *settings)
{
	const char *provider = variable("VERBENA_PROVIDER");
	unsigned int direct = 1;
	int err;

	settings->devices = 1;
	settings->cqe_size = 64;
	/* The distribution's provider knows nothing of the SRQ adjustment. */
	settings->extended = !provider || strcmp(provider, "distro") != 0;
	err = read_place(settings);
	if (!err)
		err = read_choice("VERBENA_DEVICES", 1, MAX_DEVICES, 1, &settings->devices);
	if (!err)
		err = read_choice("VERBENA_CQE_SIZE", 32, 64, 32, &settings->cqe_size);
	if (!err)
		err = read_choice("VERBENA_DIRECT", 0, 1, 1, &direct);
	if (!err)
		err = read_either("VERBENA_DIALECT", "mainline", "extended", &settings->extended);
	if (!err)
		err = read_either("VERBENA_LINK", "ib", "roce", &settings->ethernet);
	settings->direct = direct;
	return err;
}
