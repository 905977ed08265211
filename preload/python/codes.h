/*
 * codes.h - tells a code object from an earlier one at the same address.
 *
 * Caches are keyed by address, and hold no reference. So the type's destructor is wrapped, and the
 * death of a code object that a cache may know changes the keys.
 */
#pragma once

#include <stdint.h>

/* Changes whenever a marked code object dies. Read it with a relaxed load, before marking any. */
extern uint64_t tft_py_code_epoch __attribute__((visibility("hidden")));

/* Call it once. Returns 0 or a negative errno. */
int tft_py_watch_codes(void);

/* Marks a code object. Returns a number that no later one at its address will have. */
uint32_t tft_py_mark_code(uintptr_t code);
