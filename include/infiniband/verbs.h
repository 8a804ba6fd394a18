/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The verbs interface. Programs include this file; its parts are under verbs/, one for each job. */
#ifndef INFINIBAND_VERBS_H
#define INFINIBAND_VERBS_H

#include <infiniband/verbs/ah.h>
#include <infiniband/verbs/context.h>
#include <infiniband/verbs/counters.h>
#include <infiniband/verbs/cq.h>
#include <infiniband/verbs/cq_ex.h>
#include <infiniband/verbs/device.h>
#include <infiniband/verbs/dm.h>
#include <infiniband/verbs/event.h>
#include <infiniband/verbs/flow.h>
#include <infiniband/verbs/mr.h>
#include <infiniband/verbs/mw.h>
#include <infiniband/verbs/pd.h>
#include <infiniband/verbs/port.h>
#include <infiniband/verbs/qp.h>
#include <infiniband/verbs/qp_ex.h>
#include <infiniband/verbs/srq.h>
#include <infiniband/verbs/wq.h>
#include <infiniband/verbs/wr.h>

#ifdef VERBENA_LEGACY_XRC
#include <infiniband/verbs/legacy_xrc.h>
#endif

/*
 * A call that returns a pointer fails with NULL and errno. One that returns an int gives 0 or a
 * positive errno, unless its comment says otherwise. After a failure, verbena_why() in
 * <infiniband/verbena.h> has the reason.
 *
 * Layouts, and the steps of the inline functions, are compiled into programs and cannot change.
 * Names here that start with verbena_ are parts of those functions, and not for programs to use.
 */

#endif
