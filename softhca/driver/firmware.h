/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The time that a card's firmware takes to make a queue. */
#ifndef SOFTHCA_DRIVER_FIRMWARE_H
#define SOFTHCA_DRIVER_FIRMWARE_H

/* The command in hand has made a CQ or a QP. Needs the engine's lock, as does the next. */
void firmware_made_queue(void);
/* The microseconds for which that command's caller is to sleep, once it has let go of the lock. */
unsigned int firmware_take_delay(void);

#endif
