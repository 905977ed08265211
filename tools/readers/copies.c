#include "tools/readers/copies.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/base/map.h"
#include "tools/readers/clocks.h"
#include "tools/readers/find.h"

#define CANDIDATES 512
#define SAMPLES 16 /* the longest candidates: their durations recur least */
#define ROUNDING 2 /* nanoseconds */
#define MAX_VOTES (1 << 20)

uint64_t tft_copy_fingerprint(const struct tft_input *input)
{
	uint64_t hash = input->size;
	char block[64 << 10];
	ssize_t count;

	for (off_t at = 0; (count = pread(input->fd, block, sizeof(block), at)) > 0; at += count)
		hash = tft_hash_combine(hash, tft_hash_bytes(block, count));
	return hash;
}

bool tft_copy_is_named_after(const char *path, const char *original)
{
	static const char suffix[] = "xplane.pb";
	size_t stem = strlen(original) - strlen(suffix);

	return tft_ends_with(original, suffix) && !strncmp(path, original, stem) &&
	       (!strcmp(path + stem, "trace.json.gz") || !strcmp(path + stem, "trace.json"));
}

static int compare_lengths(const void *one, const void *other)
{
	const struct tft_interval *a = one, *b = other;

	return TFT_COMPARE(b->end - b->start, a->end - a->start);
}

/* Each sample of the event's duration votes for the shift that would make it that event. */
static bool vote(struct tft_map *votes, const struct tft_interval *samples, size_t count,
                 const struct tft_event *event)
{
	for (size_t i = 0; i < count; i++) {
		int64_t shift = tft_time_add(event->start, -samples[i].start);
		uint64_t *voters;

		if (llabs(tft_time_add(samples[i].end - samples[i].start, -event->duration)) >
		            ROUNDING ||
		    (tft_time_is_absolute(samples[i].start) && llabs(shift) > ROUNDING))
			continue;
		voters = tft_map_at(votes, (shift + TFT_MICROSECOND / 2) / TFT_MICROSECOND);
		*voters |= 1U << i;
		if (4 * (size_t)__builtin_popcountll(*voters) >= 3 * count)
			return true;
	}
	return false;
}

bool tft_copy_is_made_from(const struct tft_reader *reader, const struct tft_input *input,
                           const struct tft_source *source)
{
	struct tft_interval samples[CANDIDATES];
	size_t count = reader->sample(input, samples, CANDIDATES);
	struct tft_cursor *cursor = source->cursor;
	struct tft_map votes = { 0 };
	struct tft_event event;
	bool found = false;

	if (!count || !cursor || cursor->rewind(cursor))
		return false;
	qsort(samples, count, sizeof(*samples), compare_lengths);
	while (!found && votes.count < MAX_VOTES && cursor->next(cursor, &event) > 0)
		found = event.type == TFT_EVENT_SLICE &&
		        vote(&votes, samples, count < SAMPLES ? count : SAMPLES, &event);
	tft_map_free(&votes);
	return found;
}
