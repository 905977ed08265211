/* clock.h - the tick counter that times events, and its ties to the system's clocks. */
#pragma once

#include <stdint.h>
#include <time.h>

#include "writer/format.h"

/* A tick is a few nanoseconds: fine enough for any op, and an op's times fit in 44 bits. */
#define TFT_TSC_SHIFT 3
#define TFT_NANOSECOND_SHIFT 2

extern enum tft_clock_source tft_clock_source __attribute__((visibility("hidden")));

static inline int64_t tft_clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* Meaningful once the writer has been opened. */
static inline uint64_t tft_clock_ticks(void)
{
	if (__builtin_expect(tft_clock_source == TFT_CLOCK_TSC, 1))
		return __builtin_ia32_rdtsc() >> TFT_TSC_SHIFT;
	return (uint64_t)tft_clock_ns(CLOCK_MONOTONIC) >> TFT_NANOSECOND_SHIFT;
}

/* The TSC only where it is invariant and the kernel itself keeps time by it. */
enum tft_clock_source tft_clock_best_source(void);
struct tft_anchor tft_clock_anchor(void);
/* Converts a recent reading of CLOCK_MONOTONIC. */
uint64_t tft_clock_ticks_at(int64_t monotonic_ns);
