/*
 * traces.h - a slice for each trace of a tf.function.
 *
 * A trace lasts from the making of its graph to that graph's turning into a function. Python's
 * stack tells it from the graphs of cond, while, gradients and tf.data. One that raises has none.
 */
#pragma once

#include "preload/python/signature.h"

/* Changes with each function or session run. Threads that race may lose counts. */
extern uint64_t tft_function_runs __attribute__((visibility("hidden")));

static inline void tft_trace_see_run(void)
{
	__atomic_store_n(&tft_function_runs,
	                 __atomic_load_n(&tft_function_runs, __ATOMIC_RELAXED) + 1,
	                 __ATOMIC_RELAXED);
}

/* Call it for every new graph. */
void tft_trace_begin(const void *graph);
/* Call it for every graph that became a function, with the function's full name. */
void tft_trace_end(const char *function, const struct tft_graph_inputs *inputs);

/* The length of a name less the "_123" that TensorFlow adds to make it unique. */
size_t tft_length_without_serial(const char *name);
