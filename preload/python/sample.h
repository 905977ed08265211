/* sample.h - one look at another thread's Python stack. Only the sampler's thread calls this. */
#pragma once

#include "preload/python/frames.h"

struct tft_py_sample {
	struct tft_stack_builder stack;
	uint32_t name;    /* string: the title of its slice */
	uintptr_t root;   /* the outermost code object, which a torn stack gets wrong */
	bool in_callback; /* an op called it */
	bool in_run;      /* it is in a call that enters TensorFlow */
	bool importing;   /* it is in a library's import */
	bool joining;     /* it waits for another thread's work to end */
};

/* False if the thread has no frames, or they changed so that they could not be followed. */
bool tft_py_sample(struct tft_py_view *view, uintptr_t thread, struct tft_py_sample *sample);

uint32_t tft_py_sample_define_stack(const struct tft_py_sample *sample);
