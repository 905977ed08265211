/*
 * virtuals.h - wrapping a virtual method in classes that have no symbol, or too many to list.
 *
 * The class is reached through one of its objects. One wrapper can serve any number of classes,
 * because it asks which method it displaced.
 */
#pragma once

#include <stdint.h>

#include "preload/link/hooks.h"

/* Which slot of an exported vtable holds `method`, or its wrapper; or -1. */
int tft_virtual_slot(const struct tft_symbol *vtable, const struct tft_symbol *method);

/* Wraps a slot of the object's class, unless that is done. Returns 0 or a negative errno. */
int tft_virtual_wrap(uintptr_t object, int slot, void *wrapper);

/* What the slot held before it was wrapped. Only for the wrapper to call. Takes no lock. */
void *tft_virtual_original(uintptr_t object, int slot);
