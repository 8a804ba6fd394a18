/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What becomes of a parent's extended QPs in a forked child. */
#ifndef SOFTHCA_DRIVER_INHERITED_H
#define SOFTHCA_DRIVER_INHERITED_H

#include "softhca/driver/process.h"

/* For a context's file. Afterwards a batch writes nothing, and fails with EACCES. */
void disown_extended_qps(struct file *file);

#endif
