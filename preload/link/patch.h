/* patch.h - points a module's references to hooked functions at their wrappers. */
#pragma once

#include "preload/link/hooks.h"
#include "preload/link/module.h"

#define TFT_MAX_TARGETS 256

struct tft_patcher {
	struct tft_symbol *targets[TFT_MAX_TARGETS];
	size_t count;
	uint8_t filter[4096]; /* by a hash of the address: whether a target may have it */
};

/* Adds the family's symbols that have both an address and a wrapper. */
void tft_patcher_add(struct tft_patcher *patcher, const struct tft_family *family);
void tft_patcher_apply(const struct tft_patcher *patcher, const struct tft_module *module);
