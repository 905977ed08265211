/* match.h - gives the families' symbols their addresses, as a module's names are visited. */
#pragma once

#include "preload/link/hooks.h"

#define TFT_MAX_PATTERNS 512

struct tft_matcher {
	/* One for each alternative of each pattern, sorted. */
	struct tft_alternative {
		const char *text;
		uint16_t size;
		uint16_t literal_size; /* up to the first `*` */
		struct tft_symbol *symbol;
		const struct tft_symbol *first_twin; /* of the rows with this pattern */
	} alternatives[TFT_MAX_PATTERNS];
	size_t count;
	bool names_last; /* whether a visited name may be kept */
};

/* Adds the family's symbols that still lack an address. */
void tft_matcher_add(struct tft_matcher *matcher, const struct tft_family *family);
/* A tft_symbol_visitor whose context is the matcher. */
void tft_matcher_visit(const char *name, void *address, size_t size, void *context);
