/* common.h - small things that several readers need. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define TFT_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Sorts a TFT_ARRAY, which may be empty. */
#define tft_sort(array, compare)                                                                 \
	({                                                                                       \
		__auto_type sorted_ = (array);                                                   \
		if (sorted_->count)                                                              \
			qsort(sorted_->items, sorted_->count, sizeof(*sorted_->items), compare); \
	})

static inline bool tft_starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

static inline bool tft_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);

	return length >= suffix_length && !strcmp(text + length - suffix_length, suffix);
}
