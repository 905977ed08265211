/*
 * sampler.h - the thread that samples Python in the gaps between runs.
 *
 * It reads the other threads' frames through probes. It sends no signal and never takes the GIL, so
 * it sees a C function that holds the GIL, and cannot upset a shutdown or a fork.
 */
#pragma once

#include <stdbool.h>

/* Starts it if it can, and defines the feature "gaps". */
void tft_sampler_attach(void);

/* Whether it runs. If it is due but does not, as in a forked child, it is started. */
bool tft_sampler_ensure(void);

/* The program has made an op that calls Python, so threads that make no runs matter too. */
void tft_sampler_expect_callbacks(void);
