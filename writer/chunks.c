#include "writer/chunks.h"

#include <errno.h>
#include <sys/mman.h>

#include "writer/state.h"

#define USEFUL_ROOM 1024

/* Each chunk of the file is with a thread, or spare, or full. Only the full ones are unmapped. */
static struct tft_chunk *chunks;
static size_t count;
static size_t most;
static struct tft_chunk *spare;
static struct tft_chunk *oldest_full;
static struct tft_chunk *newest_full;

static int map_chunk(struct tft_chunk *chunk, bool erase)
{
	struct tft_file *file = &tft_state.events_file;
	uint64_t offset = (uint64_t)(chunk - chunks) * TFT_CHUNK_SIZE;

	return tft_writer_check(
		file, tft_region_map(&chunk->region, file, offset, TFT_CHUNK_SIZE, erase));
}

static struct tft_chunk *take_new(void)
{
	if (map_chunk(&chunks[count], false))
		return NULL;
	tft_state.header->chunk_count = count + 1;
	return &chunks[count++];
}

static struct tft_chunk *take_oldest(void)
{
	struct tft_header *header = tft_state.header;
	struct tft_chunk *chunk = oldest_full;

	if (!chunk)
		return NULL;
	/* Announced first, so that a crash in between loses nothing silently. */
	if (chunk->last_ticks > header->overwritten_ticks)
		header->overwritten_ticks = chunk->last_ticks;
	header->overwritten_bytes += chunk->used;
	chunk->used = 0;
	if (map_chunk(chunk, true))
		return NULL;
	oldest_full = chunk->next;
	return chunk;
}

static bool make_table(void)
{
	const size_t largest_table = 1 << 24;

	most = (tft_state.setup.max_size - tft_definitions_budget()) / TFT_CHUNK_SIZE;
	if (most > largest_table)
		most = largest_table;
	chunks = tft_pages_map(most * sizeof(*chunks));
	if (!chunks) {
		tft_state.events_file.failed_call = "mmap";
		tft_writer_check(&tft_state.events_file, -ENOMEM);
	}
	return chunks;
}

struct tft_chunk *tft_chunk_take(void)
{
	struct tft_chunk *chunk = spare;

	if (chunk) {
		spare = chunk->next;
		return chunk;
	}
	if (!chunks && !make_table())
		return NULL;
	return count < most ? take_new() : take_oldest();
}

static void flush_chunk(const struct tft_chunk *chunk)
{
	struct tft_file *file = &tft_state.events_file;

	tft_writer_check(file, tft_region_flush(&chunk->region, file, 0, chunk->region.size));
}

void tft_chunk_give_back(struct tft_chunk *chunk)
{
	if (TFT_CHUNK_SIZE - chunk->used >= USEFUL_ROOM) {
		chunk->next = spare;
		spare = chunk;
		return;
	}
	flush_chunk(chunk);
	tft_region_unmap(&chunk->region);
	chunk->next = NULL;
	if (oldest_full)
		newest_full->next = chunk;
	else
		oldest_full = chunk;
	newest_full = chunk;
}

void tft_chunks_flush(void)
{
	for (size_t i = 0; tft_state.events_file.unmappable && i < count; i++)
		flush_chunk(&chunks[i]);
}

void tft_chunks_forget(void)
{
	for (size_t i = 0; i < count; i++) {
		if (chunks[i].region.base)
			tft_region_unmap(&chunks[i].region);
	}
	if (chunks)
		munmap(chunks, most * sizeof(*chunks));
	chunks = spare = oldest_full = newest_full = NULL;
	count = 0;
}
