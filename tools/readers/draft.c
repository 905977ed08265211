#include "tools/readers/draft.h"

#include <stdlib.h>

#include "tools/readers/clocks.h"

/* Steps get their places in the trace last of all, when the events are spooled already. */
struct renumbering {
	struct tft_cursor cursor;
	struct tft_cursor *spooled;
	uint32_t steps[];
};

struct tft_source *tft_draft_source(struct tft_draft *draft)
{
	if (!draft->spool) {
		draft->source = tft_trace_add_source(draft->trace, draft->path, draft->format);
		draft->spool = tft_spool_new();
	}
	return &draft->trace->sources.items[draft->source];
}

uint32_t tft_draft_process(struct tft_draft *draft, int64_t pid, const char *name)
{
	struct tft_process process = { .pid = pid, .name = tft_intern(draft->trace, name) };
	uint64_t *known =
		tft_map_at(&draft->processes, tft_hash_combine((uintptr_t)process.name, pid));

	if (!*known) {
		tft_draft_source(draft);
		process.source = draft->source;
		*known = tft_trace_add_process(draft->trace, &process) + 1ULL;
	}
	return *known - 1;
}

uint32_t tft_draft_track(struct tft_draft *draft, const struct tft_track *track)
{
	uint64_t key = tft_hash_combine(2ULL * track->process + track->repeats + 1, track->tid);
	uint64_t *known = tft_map_at(&draft->tracks, key);

	if (!*known)
		*known = tft_trace_add_track(draft->trace, track) + 1ULL;
	return *known - 1;
}

uint32_t tft_draft_step(struct tft_draft *draft, enum tft_phase phase, int64_t batch_id)
{
	uint64_t *known = tft_map_at(&draft->step_numbers, tft_hash_combine(phase + 1, batch_id));

	if (*known)
		return *known;
	*known = draft->steps.count + 1;
	*tft_push(&draft->steps) = (struct tft_draft_step){
		.step = { .start = INT64_MAX,
		          .end = INT64_MIN,
		          .batch_id = batch_id,
		          .epoch = -1,
		          .phase = phase },
		.number = *known,
	};
	if (batch_id >= draft->next_batch && batch_id < INT64_MAX)
		draft->next_batch = batch_id + 1;
	return *known;
}

struct tft_step *tft_draft_bound_step(struct tft_draft *draft, const struct tft_event *slice)
{
	struct tft_draft_step *item = &draft->steps.items[slice->step - 1];

	item->bounded = true;
	item->step.start = slice->start;
	item->step.end = tft_time_add(slice->start, slice->duration);
	item->step.unfinished = slice->unfinished;
	return &item->step;
}

int64_t tft_draft_place(struct tft_draft *draft, struct tft_interval extent)
{
	struct tft_source *source = tft_draft_source(draft);
	bool absolute = tft_time_is_absolute(extent.start);
	int64_t shift = 0;

	if (!draft->placed) {
		source->absolute = absolute;
		draft->end = extent.end;
	} else if (absolute != source->absolute || (!absolute && extent.start < draft->end)) {
		shift = tft_time_add(draft->end, -extent.start);
		tft_trace_warn(draft->trace,
		               "%s: batches without a common clock were laid end to end",
		               draft->path);
	}
	draft->placed = true;
	if ((tft_raw_time)extent.end + shift > draft->end)
		draft->end = tft_time_clamp((tft_raw_time)extent.end + shift);
	return shift;
}

int tft_draft_add(struct tft_draft *draft, const struct tft_event *event)
{
	struct tft_draft_step *in = event->step ? &draft->steps.items[event->step - 1] : NULL;

	if (in && !in->bounded && event->type == TFT_EVENT_SLICE) {
		if (event->start < in->step.start)
			in->step.start = event->start;
		if (event->start + event->duration > in->step.end)
			in->step.end = event->start + event->duration;
	}
	return tft_spool_add(draft->spool, event);
}

static int renumbering_rewind(struct tft_cursor *cursor)
{
	struct tft_cursor *spooled = ((struct renumbering *)cursor)->spooled;

	return spooled->rewind(spooled);
}

static int renumbering_next(struct tft_cursor *cursor, struct tft_event *event)
{
	struct renumbering *self = (struct renumbering *)cursor;
	int status = self->spooled->next(self->spooled, event);

	if (status > 0)
		event->step = self->steps[event->step];
	return status;
}

static void renumbering_close(struct tft_cursor *cursor)
{
	struct tft_cursor *spooled = ((struct renumbering *)cursor)->spooled;

	spooled->close(spooled);
	free(cursor);
}

static int compare_steps(const void *one, const void *other)
{
	const struct tft_draft_step *a = one, *b = other;

	return a->step.start != b->step.start ? TFT_COMPARE(a->step.start, b->step.start)
	                                      : TFT_COMPARE(a->number, b->number);
}

static void add_steps(struct tft_draft *draft, struct tft_source *source)
{
	struct renumbering *self =
		tft_alloc(1, sizeof(*self) + (draft->steps.count + 1) * sizeof(self->steps[0]));

	self->cursor =
		(struct tft_cursor){ renumbering_rewind, renumbering_next, renumbering_close };
	self->spooled = source->cursor;
	source->cursor = &self->cursor;
	tft_sort(&draft->steps, compare_steps);
	tft_for_each(item, &draft->steps) {
		if (item->step.start > item->step.end)
			continue;
		item->step.source = draft->source;
		self->steps[item->number] = tft_trace_add_step(draft->trace, &item->step);
		if (item->step.start < source->start)
			source->start = item->step.start;
		if (item->step.end > source->end)
			source->end = item->step.end;
	}
}

int tft_draft_finish(struct tft_draft *draft, int err)
{
	if (draft->spool && err)
		tft_spool_free(draft->spool);
	else if (draft->spool)
		err = tft_spool_attach(draft->spool, draft->trace, draft->source);
	if (!err && draft->spool && draft->steps.count)
		add_steps(draft, tft_draft_source(draft));
	free(draft->steps.items);
	tft_map_free(&draft->step_numbers);
	tft_map_free(&draft->processes);
	tft_map_free(&draft->tracks);
	tft_map_free(&draft->fingerprints);
	*draft = (struct tft_draft){ 0 };
	return err;
}
