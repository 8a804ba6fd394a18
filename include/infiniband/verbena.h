/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What Verbena offers beyond the verbs interface. */
#ifndef INFINIBAND_VERBENA_H
#define INFINIBAND_VERBENA_H

#ifdef __cplusplus
extern "C" {
#endif

/*
 * The reason for the calling thread's last failure, or "" if it has had none. Like errno, it is
 * not cleared by success. The text belongs to the library, and the thread's next failure replaces
 * it.
 */
const char *verbena_why(void);

#ifdef __cplusplus
}
#endif

#endif
