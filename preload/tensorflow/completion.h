/* completion.h - learns when an asynchronous call ends, by standing in for its `done` callback. */
#pragma once

#include <stdint.h>

/*
 * `function` is a std::function of at most one pointer-sized argument, which the caller is about to
 * pass on by value. Calling it will then end async slice `serial` first. If that cannot be
 * arranged, the slice ends at once and the loss is counted.
 */
void tft_completion_wrap(uintptr_t function, uint64_t serial);
