/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Pages and locks of the shared file. None of these calls is a cancellation point. */
#ifndef SOFTHCA_FABRIC_STORAGE_H
#define SOFTHCA_FABRIC_STORAGE_H

#include "softhca/fabric/fabric.h"

/* Gives a range its pages now, so that a full file system is ENOMEM here and not SIGBUS later. */
int storage_reserve(int fd, off_t offset, size_t length);
/* The same, for a part of fabric->shared. */
int fabric_reserve(const struct fabric *fabric, const void *start, size_t length);
/* Frees a range's pages. It then reads as zeros. */
void storage_release(int fd, off_t offset, size_t length);
int storage_map(int fd, off_t offset, size_t length, void **mapping);

/* Takes, changes or (with F_UNLCK) drops a lock without waiting. */
bool storage_lock(int fd, off_t byte, short type);
bool storage_locked_by_other(int fd, off_t byte);

/* Raises a count of ready slots or entries to at least @value. */
void fabric_raise(_Atomic uint32_t *count, uint32_t value);

#endif
