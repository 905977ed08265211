#include "tools/base/map.h"

#include <stdlib.h>
#include <string.h>

#include "tools/base/memory.h"

uint64_t tft_hash_bytes(const void *bytes, size_t size)
{
	const char *next = bytes;
	uint64_t hash = size;
	uint64_t word;

	for (; size >= sizeof(word); size -= sizeof(word), next += sizeof(word)) {
		memcpy(&word, next, sizeof(word));
		hash = tft_hash_combine(hash, word);
	}
	word = 0;
	if (size)
		memcpy(&word, next, size);
	return tft_hash_combine(hash, word);
}

static size_t home_of(const struct tft_map *map, uint64_t key)
{
	return tft_hash_combine(0, key) & (map->capacity - 1);
}

/* Where the key is, or would go. */
static struct tft_map_entry *entry_for(const struct tft_map *map, uint64_t key)
{
	size_t index = home_of(map, key);

	if (!key)
		return &map->entries[map->capacity];
	while (map->entries[index].key && map->entries[index].key != key)
		index = (index + 1) & (map->capacity - 1);
	return &map->entries[index];
}

uint64_t *tft_map_find(const struct tft_map *map, uint64_t key)
{
	struct tft_map_entry *entry;

	if (!map->count)
		return NULL;
	entry = entry_for(map, key);
	return (key ? entry->key != 0 : map->has_zero) ? &entry->value : NULL;
}

static void grow(struct tft_map *map)
{
	struct tft_map old = *map;

	map->capacity = old.capacity ? old.capacity * 2 : 16;
	map->entries = tft_alloc(map->capacity + 1, sizeof(*map->entries));
	tft_map_for_each(entry, &old)
		*entry_for(map, entry->key) = *entry;
	free(old.entries);
}

uint64_t *tft_map_at(struct tft_map *map, uint64_t key)
{
	struct tft_map_entry *entry;

	if (map->count >= map->capacity / 4 * 3)
		grow(map);
	entry = entry_for(map, key);
	if (key ? !entry->key : !map->has_zero) {
		*entry = (struct tft_map_entry){ .key = key };
		map->has_zero |= !key;
		map->count++;
	}
	return &entry->value;
}

void tft_map_remove(struct tft_map *map, uint64_t key)
{
	size_t mask = map->capacity - 1;
	size_t hole;

	if (!tft_map_find(map, key))
		return;
	map->count--;
	if (!key) {
		map->has_zero = false;
		return;
	}
	/* Moves back each later entry that the hole would cut off from its home. */
	hole = entry_for(map, key) - map->entries;
	for (size_t i = (hole + 1) & mask; map->entries[i].key; i = (i + 1) & mask) {
		if (((i - home_of(map, map->entries[i].key)) & mask) >= ((i - hole) & mask)) {
			map->entries[hole] = map->entries[i];
			hole = i;
		}
	}
	map->entries[hole].key = 0;
}

struct tft_map_entry *tft_map_next(const struct tft_map *map, struct tft_map_entry *entry)
{
	if (!map->entries)
		return NULL;
	for (size_t i = entry ? entry - map->entries + 1 : 0; i <= map->capacity; i++) {
		if (i < map->capacity ? map->entries[i].key != 0 : map->has_zero)
			return &map->entries[i];
	}
	return NULL;
}

void tft_map_free(struct tft_map *map)
{
	free(map->entries);
	*map = (struct tft_map){ 0 };
}
