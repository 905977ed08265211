/* rounds.h - what the sampler does each time that it wakes. Callers take turns. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Forgets everything, without writing it. */
void tft_rounds_reset(void);

/*
 * Samples each thread that has been between runs for long enough and, with `callbacks`, each that
 * an op has called into. Takes a PyThreadState. Returns the nanoseconds until the next is due.
 */
int64_t tft_rounds_take(uintptr_t main_thread, bool callbacks);

/* Writes what is open. Nothing that is sampled later will reach back before this. */
void tft_rounds_interrupt(void);
