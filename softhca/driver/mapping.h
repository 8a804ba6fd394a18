/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The check that pinning memory would make. */
#ifndef SOFTHCA_DRIVER_MAPPING_H
#define SOFTHCA_DRIVER_MAPPING_H

#include <stdbool.h>
#include <stdint.h>

/* Gives -EFAULT, naming @what, unless the whole range can be read, and written if @writable. */
int mapping_check(const char *what, uint64_t start, uint64_t length, bool writable);
/* The same for a queue's buffer and its doorbell record. A @record_size of 0 says it has none. */
int mapping_check_queue(uint64_t buffer, uint64_t size, uint64_t record, uint64_t record_size);

#endif
