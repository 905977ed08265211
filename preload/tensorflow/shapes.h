/* shapes.h - the shapes and dtypes of an op's inputs, for TFTRACE_SHAPES=1. */
#pragma once

#include <stdint.h>

/* The id of a string such as "float[32,2];float[2,64]" for an op's params, or 0. */
uint32_t tft_shapes_of_inputs(uintptr_t parameters);
