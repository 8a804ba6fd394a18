/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the environment asks of the software device. */
#ifndef SOFTHCA_DRIVER_SETTINGS_H
#define SOFTHCA_DRIVER_SETTINGS_H

#include <stdbool.h>

#include "softhca/fabric/place.h"
#include "util/fabric_name.h"

struct settings {
	char directory[MAX_DIRECTORY_LENGTH + 1];
	char fabric[FABRIC_NAME_MAX + 1];
	unsigned int devices;
	unsigned int cqe_size;
	bool direct;
	bool ethernet;
	bool extended; /* the command dialect */
};

int settings_read(struct settings *settings);

#endif
