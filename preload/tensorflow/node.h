/* node.h - reads who an op is out of TensorFlow's objects, through probes alone. */
#pragma once

#include <stdint.h>

/*
 * Defines the kernel's name, type, inputs and device; never its attributes, which can hold the
 * user's data. Failing that it defines a string, the type or the kernel's class. Takes some
 * microseconds.
 */
uint32_t tft_node_define(uintptr_t kernel, uintptr_t device);
