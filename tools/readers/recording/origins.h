/* origins.h - matches the ops that ran with the lines that created them. */
#pragma once

#include "tools/stream/trace.h"

struct tft_origins;

/* Origins are added, and looked for, in the order in which the process defined them. */
struct tft_origins *tft_origins_new(struct tft_trace *trace) __attribute__((weak));
void tft_origins_add(struct tft_origins *origins, const char *node, const char *type,
                     uint32_t stack) __attribute__((weak));
/* The stack, or 0. Inlining and Grappler may have changed the node's name since. */
uint32_t tft_origins_find(struct tft_origins *origins, const char *node, const char *type)
	__attribute__((weak));
void tft_origins_free(struct tft_origins *origins) __attribute__((weak));
