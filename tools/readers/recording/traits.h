/* traits.h - what TensorFlow's names say about an op or a function. */
#pragma once

#include <stddef.h>

/* Any of enum tft_trait. */
unsigned tft_traits_of_op(const char *type, const char *node);
unsigned tft_traits_of_stage(const char *name);
/* "f" within "__inference_f_12", which its retraces share. */
const char *tft_function_stem(const char *name, size_t *size);
