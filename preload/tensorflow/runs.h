/* runs.h - the top-level calls into TensorFlow: session runs, function calls and eager ops. */
#pragma once

#include <stdint.h>

/* What a thread is doing, for the sampler of the gaps between runs. Only that thread stores. */
struct tft_run_activity {
	uint64_t started; /* ticks, or 0 between runs */
	uint64_t ended;   /* ticks: the end of the last run of any kind */
};

/* Of the process's main thread. Read it with relaxed atomic loads. */
extern struct tft_run_activity tft_main_activity __attribute__((visibility("hidden")));
