/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Ordering of memory that a device reads or writes, and of its registers.
 *
 * The word that hands a queue entry over is accessed with acquire or release order as well as the
 * architecture's device barrier. That is free on x86-64, and it is what orders the entry when the
 * device is another thread.
 */
#ifndef UTIL_DMA_H
#define UTIL_DMA_H

#include <stdint.h>

#include "util/sanitizer.h"

#if defined(__x86_64__)
#define DMA_WRITE_BARRIER ""
#define DMA_READ_BARRIER ""
#define WRITE_COMBINING_BARRIER "sfence"
#elif defined(__aarch64__)
#define DMA_WRITE_BARRIER "dmb oshst"
#define DMA_READ_BARRIER "dmb oshld"
#define WRITE_COMBINING_BARRIER "dsb st"
#else
#error "util/dma.h has no barriers for this architecture"
#endif

/* The device sees earlier stores to memory before later stores to memory or registers. */
static inline void dma_write_barrier(void)
{
	__asm__ volatile(DMA_WRITE_BARRIER ::: "memory");
}

/* Later accesses follow an earlier load of what the device wrote. */
static inline void dma_read_barrier(void)
{
	__asm__ volatile(DMA_READ_BARRIER ::: "memory");
}

/* Earlier stores, write-combined ones too, leave the processor before later ones. */
static inline void write_combining_barrier(void)
{
	__asm__ volatile(WRITE_COMBINING_BARRIER ::: "memory");
}

/* Hands everything written so far to the device. */
static inline void dma_publish32(uint32_t *word, uint32_t value)
{
	dma_write_barrier();
	tsan_hand_over(word);
	__atomic_store_n(word, value, __ATOMIC_RELEASE);
}

/* Reads an ownership byte. Call dma_read_barrier() before reading the entry that it guards. */
static inline uint8_t dma_observe8(const uint8_t *byte)
{
	uint8_t value = __atomic_load_n(byte, __ATOMIC_ACQUIRE);

	tsan_take_over(byte);
	return value;
}

/* Registers take one access of their whole width. No bytes are swapped. */
static inline void mmio_write32(void *reg, uint32_t value)
{
	__atomic_store_n((volatile uint32_t *)reg, value, __ATOMIC_RELAXED);
}

static inline void mmio_write64(void *reg, uint64_t value)
{
	__atomic_store_n((volatile uint64_t *)reg, value, __ATOMIC_RELAXED);
}

static inline uint32_t mmio_read32(const void *reg)
{
	return __atomic_load_n((const volatile uint32_t *)reg, __ATOMIC_ACQUIRE);
}

#endif
