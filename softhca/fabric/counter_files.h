/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The ports' counters, as files in the trees that stand for /sys in the fabric's folder. */
#ifndef SOFTHCA_FABRIC_COUNTER_FILES_H
#define SOFTHCA_FABRIC_COUNTER_FILES_H

#include "softhca/fabric/fabric.h"

#define TREE_PREFIX "sys"
/* In a tree, for a device's number. */
#define COUNTERS_FOLDER "class/infiniband/mlx4_%u/ports/1/counters"

/*
 * Brings all of them up to date. Unless @at_once it never waits, and acts at most ten times a
 * second and only after traffic. A file that cannot be written keeps its old number.
 */
void counter_files_update(struct fabric *fabric, bool at_once);

#endif
