/* targets.h - feeds arbitrary bytes to each parser, and aborts if what comes out is unsound. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct fuzz_target;

/* NULL if there is none of that name. */
const struct fuzz_target *fuzz_find_target(const char *name);
void fuzz_run(const struct fuzz_target *target, const uint8_t *bytes, size_t size);
