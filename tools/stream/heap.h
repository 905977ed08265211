/* heap.h - a priority queue that gives its least item first. Empty when zeroed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "tools/base/memory.h"

/* Ordered by each field in turn. */
struct tft_rank {
	int64_t key;
	int64_t tie;
	uint64_t value;
};

/* The least is items[0]. Free `items` when done. */
typedef TFT_ARRAY(struct tft_rank) tft_heap;

static inline bool tft_rank_before(const struct tft_rank *a, const struct tft_rank *b)
{
	if (a->key != b->key)
		return a->key < b->key;
	return a->tie != b->tie ? a->tie < b->tie : a->value < b->value;
}

void tft_heap_push(tft_heap *heap, struct tft_rank item);
/* These need an item to be there. */
void tft_heap_replace_least(tft_heap *heap, struct tft_rank item);
struct tft_rank tft_heap_pop(tft_heap *heap);
