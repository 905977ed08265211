/*
 * autograph.h - finds the user's line behind code that AutoGraph generated.
 *
 * While a tf.function is traced, what runs is a rewritten copy in a temporary file. The copy
 * carries a map back to its source, which is read from the frame that called it.
 */
#pragma once

#include "preload/python/frames.h"

/* Replaces the walk's frame with its source, or marks it as generated if it has none. */
void tft_py_translate(struct tft_py_walk *walk);
