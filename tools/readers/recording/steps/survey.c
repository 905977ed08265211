#include "tools/readers/recording/steps/survey.h"

#include <stdlib.h>
#include <string.h>

#include "tools/base/message.h"
#include "tools/readers/recording/walk.h"

#define MOST_NODES 4096
#define PROGRESS_EVERY 65536

struct caller {
	uint64_t number; /* of its latest run; 0 before the first */
	struct tft_surveyed_run run;
	bool saw_gradient;
	bool awaits_op;          /* the run is whole, and has had none */
	uint32_t differentiator; /* plus one: the callee whose gradients await their update */
};

struct surveyor {
	struct tft_survey *survey;
	struct tft_recorded *recorded;
	struct tft_spool *spool;
	struct tft_map places;  /* of the callees, by site and stack */
	struct caller *callers; /* by thread */
};

/* The spool sorts events, so a run travels as one. */
static int spool_run(struct surveyor *surveyor, const struct tft_surveyed_run *run)
{
	return tft_spool_add(surveyor->spool,
	                     &(struct tft_event){
				     .start = run->start,
				     .duration = run->end - run->start,
				     .track = run->thread,
				     .site = run->callee,
				     .step = run->traits,
				     .stack = run->computes,
				     .owner = run->batch_size,
				     .type = run->is_count ? TFT_EVENT_COUNTER : TFT_EVENT_SLICE,
				     .unfinished = run->unfinished,
				     .run = run->calls,
			     });
}

int tft_survey_replay(const struct tft_survey *survey,
                      void (*see)(void *context, const struct tft_surveyed_run *run), void *context)
{
	struct tft_event event;
	int more = survey->runs->rewind(survey->runs);

	while (more >= 0 && (more = survey->runs->next(survey->runs, &event)) > 0)
		see(context, &(struct tft_surveyed_run){
				     .start = event.start,
				     .end = event.start + event.duration,
				     .callee = event.site,
				     .thread = event.track,
				     .traits = event.step,
				     .computes = event.stack,
				     .batch_size = event.owner,
				     .unfinished = event.unfinished,
				     .is_count = event.type == TFT_EVENT_COUNTER,
				     .calls = event.run,
			     });
	return more;
}

/* With TFTRACE_STACKS an eager op has a whole stack, of which only the user's line matters. */
static uint64_t line_of(struct surveyor *surveyor, const struct tft_visit *visit)
{
	const struct tft_trace *trace = surveyor->recorded->trace;
	uint32_t stack;
	const struct tft_frame *frame;

	if (visit->site->kind != TFT_KIND_EAGER_RUN || !visit->item.stack)
		return 0;
	stack = tft_catalog_stack(surveyor->recorded->catalog, visit->item.stack);
	frame = tft_stack_user_frame(&trace->stacks.items[stack]);
	return frame ? tft_hash_combine((uintptr_t)frame->file, frame->line) : 0;
}

static uint32_t callee_of(struct surveyor *surveyor, const struct tft_visit *visit)
{
	const struct tft_catalog_site *site = visit->site;
	uint32_t stack = site->kind == TFT_KIND_EAGER_RUN ? visit->item.stack : 0;
	uint64_t quick_key = (uint64_t)stack << 32 | visit->item.site;
	uint64_t *place = tft_map_find(&surveyor->places, quick_key);
	uint64_t found;

	if (place)
		return *place - 1;
	place = tft_map_at(&surveyor->places,
	                   tft_hash_combine((uintptr_t)site, line_of(surveyor, visit)) |
	                           1ULL << 63);
	if (!*place) {
		*tft_push(&surveyor->survey->callees) = (struct tft_surveyed){
			.site = site,
			.title = surveyor->recorded->trace->sites.items[site->site].name,
		};
		*place = surveyor->survey->callees.count;
	}
	found = *place;
	*tft_map_at(&surveyor->places, quick_key) = found;
	return found - 1;
}

static void see_eager_update(struct tft_survey *survey, int64_t time)
{
	if (survey->eager_updates == 0)
		survey->first_cycle.start = time;
	if (survey->eager_updates == 1)
		survey->first_cycle.end = time;
	survey->eager_updates++;
}

static void follow_gradients(struct tft_survey *survey, struct caller *caller)
{
	const struct tft_surveyed_run *run = &caller->run;
	bool writes = run->traits & TFT_TRAIT_ANY_WRITE;

	if (run->traits & TFT_TRAIT_DIFFERENTIATES) {
		caller->differentiator = writes ? 0 : run->callee + 1;
	} else if (writes && caller->differentiator) {
		survey->callees.items[caller->differentiator - 1].applied++;
		caller->differentiator = 0;
	}
}

static int finish_run(struct surveyor *surveyor, struct caller *caller)
{
	const struct tft_surveyed_run *run = &caller->run;
	struct tft_surveyed *callee;

	if (!caller->number)
		return 0;
	callee = &surveyor->survey->callees.items[run->callee];
	if (!callee->calls++)
		callee->first_start = run->start;
	callee->last_start = run->start;
	callee->total_ns += (run->end - run->start) % (1LL << 40);
	callee->computes += run->computes;
	callee->batches += !!run->batch_size;
	callee->traits |= run->traits;
	/* Under a tape, a tf.function's gradient is a function that the program never named. */
	if (callee->site->kind == TFT_KIND_EAGER_RUN || strstr(callee->title, "__backward_"))
		caller->saw_gradient |= run->traits & TFT_TRAIT_DIFFERENTIATES;
	if (caller->saw_gradient && (run->traits & TFT_TRAIT_ANY_WRITE)) {
		see_eager_update(surveyor->survey, run->start);
		caller->saw_gradient = false;
	}
	follow_gradients(surveyor->survey, caller);
	return spool_run(surveyor, run);
}

static struct tft_surveyed_run run_of(struct surveyor *surveyor, const struct tft_visit *visit)
{
	struct tft_timebase *timebase = &surveyor->recorded->index.timebase;
	int64_t start = tft_timebase_ns(timebase, visit->item.start);
	int64_t end = tft_timebase_ns(timebase, visit->item.end);

	return (struct tft_surveyed_run){
		.start = start,
		.end = end > start ? end : start,
		.callee = callee_of(surveyor, visit),
		.thread = visit->item.thread,
		.traits = visit->site->traits,
		.unfinished = visit->item.unfinished,
	};
}

static void see_stage(struct tft_surveyed_run *run, const struct tft_visit *visit)
{
	for (unsigned i = 0; i < visit->site->field_count && i < visit->item.value_count; i++) {
		if (!run->batch_size && !strcmp(visit->site->fields[i].key, TFT_FIELD_BATCH_SIZE))
			run->batch_size = (uint32_t)visit->item.values[i];
	}
}

static void see_op(struct surveyor *surveyor, struct tft_surveyed_run *run,
                   const struct tft_catalog_site *op)
{
	struct tft_surveyed *callee = &surveyor->survey->callees.items[run->callee];
	const char *node;

	run->traits |= op->traits;
	callee->fetches += !!(op->traits & TFT_TRAIT_FETCHES);
	if (!(op->traits & TFT_TRAIT_COMPUTES))
		return;
	run->computes++;
	if (callee->calls || callee->site->kind == TFT_KIND_EAGER_RUN)
		return;
	node = surveyor->recorded->trace->sites.items[op->site].node;
	if (op->traits & TFT_TRAIT_UPDATES)
		callee->updates += tft_hash_combine(1, (uintptr_t)node);
	if (callee->nodes.count < MOST_NODES)
		*tft_push(&callee->nodes) = node;
}

static void count_pairing(struct surveyor *surveyor, const struct tft_visit *visit)
{
	struct caller *caller = &surveyor->callers[visit->cause.caller];
	struct tft_survey *survey = surveyor->survey;

	if (visit->item.start < surveyor->recorded->header.overwritten_ticks)
		return;
	if (visit->is_top_level) {
		survey->whole_runs++;
		survey->empty_runs++;
		caller->awaits_op = true;
	} else if (visit->site->kind == TFT_KIND_OP && !visit->cause.run) {
		survey->stray_ops++;
	} else if (visit->site->kind == TFT_KIND_OP) {
		survey->empty_runs -= caller->awaits_op;
		caller->awaits_op = false;
	}
}

static int see_visit(struct surveyor *surveyor, const struct tft_visit *visit)
{
	struct caller *caller = &surveyor->callers[visit->cause.caller];
	struct tft_surveyed_run count;
	int err = 0;

	if (visit->item.type == TFT_RECORD_COUNT) {
		count = run_of(surveyor, visit);
		count.is_count = true;
		count.calls = visit->item.number;
		/* It has the time of the record before it, which may be the start of a run. */
		count.end = count.start;
		err = spool_run(surveyor, &count);
	} else if (visit->is_top_level) {
		err = finish_run(surveyor, caller);
		caller->number = visit->cause.run;
		caller->run = run_of(surveyor, visit);
	} else if (visit->cause.run && visit->cause.run == caller->number) {
		if (visit->site->traits & TFT_TRAIT_ROOT_STAGE)
			see_stage(&caller->run, visit);
		else if (visit->site->kind == TFT_KIND_OP && !visit->cause.in_input)
			see_op(surveyor, &caller->run, visit->site);
	}
	return err;
}

int tft_survey_take(struct tft_survey *survey, struct tft_recorded *recorded)
{
	struct surveyor surveyor = {
		.survey = survey,
		.recorded = recorded,
		.spool = tft_spool_new(),
		.callers = tft_alloc(recorded->index.threads.count, sizeof(*surveyor.callers)),
	};
	struct tft_visit visit;
	struct tft_walk walk;
	int err = tft_walk_begin(&walk, &recorded->index, recorded->catalog);

	*survey = (struct tft_survey){ .thread_count = recorded->index.threads.count };
	for (uint64_t seen = 0; !err && (err = tft_walk_next(&walk, &visit)) > 0; seen++) {
		count_pairing(&surveyor, &visit);
		err = see_visit(&surveyor, &visit);
		if (seen % PROGRESS_EVERY == 0)
			tft_progress("finding steps", seen, recorded->index.event_count);
	}
	for (size_t i = 0; !err && i < survey->thread_count; i++)
		err = finish_run(&surveyor, &surveyor.callers[i]);
	tft_walk_end(&walk);
	tft_map_free(&surveyor.places);
	free(surveyor.callers);
	if (!err)
		return tft_spool_finish(surveyor.spool, &survey->runs);
	tft_spool_free(surveyor.spool);
	return err;
}

void tft_survey_free(struct tft_survey *survey)
{
	tft_for_each(callee, &survey->callees)
		free(callee->nodes.items);
	free(survey->callees.items);
	if (survey->runs)
		survey->runs->close(survey->runs);
}
