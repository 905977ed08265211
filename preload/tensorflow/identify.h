/* identify.h - tells which modules are TensorFlow. */
#pragma once

#include "preload/link/module.h"

/* `found` says whether another module has already turned out to be TensorFlow. */
bool tft_tensorflow_is_part(const struct tft_module *module, bool found);
/* Whether it offers a way in but exports no runtime, as the C library and static programs do. */
bool tft_tensorflow_hides_runtime(const struct tft_module *module);
/* Notes TensorFlow's path in the recording. */
void tft_tensorflow_describe(const struct tft_module *module);
