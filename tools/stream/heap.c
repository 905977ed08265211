#include "tools/stream/heap.h"

void tft_heap_push(tft_heap *heap, struct tft_rank item)
{
	size_t hole = heap->count;

	tft_extend(heap, hole + 1);
	for (; hole && tft_rank_before(&item, &heap->items[(hole - 1) / 2]); hole = (hole - 1) / 2)
		heap->items[hole] = heap->items[(hole - 1) / 2];
	heap->items[hole] = item;
}

void tft_heap_replace_least(tft_heap *heap, struct tft_rank item)
{
	struct tft_rank *items = heap->items;
	size_t hole = 0;

	for (size_t child = 1; child < heap->count; hole = child, child = 2 * child + 1) {
		if (child + 1 < heap->count && tft_rank_before(&items[child + 1], &items[child]))
			child++;
		if (!tft_rank_before(&items[child], &item))
			break;
		items[hole] = items[child];
	}
	items[hole] = item;
}

struct tft_rank tft_heap_pop(tft_heap *heap)
{
	struct tft_rank least = heap->items[0];

	heap->count--;
	tft_heap_replace_least(heap, heap->items[heap->count]);
	return least;
}
