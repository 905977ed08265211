/* device.h - the stand-in driver's streams, graphs and kernels. Each function is a driver call. */
#pragma once

#include <stdint.h>

/* `a` holds the arguments. Returns a CUresult. */
typedef int standin_behaviour(const char *name, const uintptr_t *a);

/* What the function of this name does; at the least it succeeds. */
standin_behaviour *standin_behaviour_of(const char *name);
/* Runs it, and tells the attached tool. */
int standin_perform(standin_behaviour *behaviour, const char *symbol, const uintptr_t *a);
