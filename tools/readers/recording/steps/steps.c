/*
 * steps.c - cuts each thread's runs into steps.
 *
 * One run of a batch is its anchor. The runs that usually come between two anchors belong to the
 * batches too: before the anchor if they fetch, or were first seen before any anchor; else after
 * it. So the runs are replayed twice, to learn what is usual and then to cut.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "tools/readers/recording/steps/roles.h"

#define EAGER TFT_PHASE_COUNT /* an eager step's phase is known only from all of its ops */
#define KIND_COUNT (TFT_PHASE_COUNT + 1)
#define NO_TIME INT64_MIN
#define FEWEST_EMPTY_RUNS 10

/* By kind of step. */
struct habit {
	uint64_t intervals[KIND_COUNT]; /* between two anchors, in which the callee ran */
	uint64_t last_interval;
	uint64_t calls; /* so far, recorded or not */
};

struct stepper {
	unsigned kind;
	bool in_step;
	struct tft_step step; /* its end is that of its last run so far */
	unsigned traits;
	bool begins_loop;
	bool trailing;   /* usual runs still extend the step */
	bool loop_ended; /* since the step's anchor */
	bool fetched;    /* and no eager op has used the batch yet */
	bool armed;      /* an eager cycle is complete */
	uint64_t openers_seen;
	/* Of the leading runs that came last, by the kind of step that they would lead. */
	int64_t lead_start[KIND_COUNT];
	uint32_t lead_batch_size;
	uint64_t interval;
	TFT_ARRAY(uint32_t) seen; /* callees, in this interval */
};

struct cutter {
	struct tft_recorded *recorded;
	const struct tft_survey *survey;
	struct tft_roles roles;
	struct habit *habits;
	uint64_t intervals[KIND_COUNT];
	int64_t first_anchor[KIND_COUNT];
	bool learning;
	/* Of one replay. */
	struct stepper *steppers;
	uint64_t last_interval;
	size_t blinds_passed;
	int64_t next_batch[TFT_PHASE_COUNT];
	bool must_recount[TFT_PHASE_COUNT];
	bool lacks_counts; /* those before the first surviving run were overwritten */
	int32_t epoch;
	bool loop_begins;
	bool numbering_is_unsure;
};

static const struct tft_source *source_of(const struct cutter *cutter)
{
	return &cutter->recorded->trace->sources.items[cutter->recorded->source];
}

static bool is_usual(const struct cutter *cutter, uint32_t callee, unsigned kind)
{
	uint64_t intervals = cutter->habits[callee].intervals[kind];

	return intervals && intervals * 2 > cutter->intervals[kind];
}

static bool only_fetches(const struct tft_surveyed_run *run)
{
	return (run->traits & TFT_TRAIT_FETCHES) && !run->computes;
}

static bool leads(const struct cutter *cutter, const struct tft_surveyed_run *run, unsigned kind)
{
	return only_fetches(run) || (kind != EAGER && is_usual(cutter, run->callee, kind) &&
	                             cutter->survey->callees.items[run->callee].first_start <
	                                     cutter->first_anchor[kind]);
}

static void forget_leads(struct stepper *stepper)
{
	for (unsigned kind = 0; kind < KIND_COUNT; kind++)
		stepper->lead_start[kind] = NO_TIME;
	stepper->lead_batch_size = 0;
}

static enum tft_phase eager_phase(const struct cutter *cutter, unsigned traits)
{
	if (traits & (TFT_TRAIT_DIFFERENTIATES | TFT_TRAIT_UPDATES))
		return TFT_PHASE_TRAIN;
	return cutter->survey->eager_updates ? TFT_PHASE_EVAL : TFT_PHASE_RUN;
}

/* `next_start` is where a step of the same kind begins, or NO_TIME. */
static void end_step(struct cutter *cutter, struct stepper *stepper, int64_t next_start)
{
	struct tft_step *step = &stepper->step;

	if (!stepper->in_step)
		return;
	stepper->in_step = false;
	if (cutter->learning)
		return;
	if (next_start != NO_TIME && !stepper->loop_ended) {
		step->end = next_start;
		step->unfinished = false;
	}
	if (stepper->kind == EAGER) {
		/* A cycle that was cut short shows too little to tell its phase by. */
		if (step->unfinished && cutter->survey->eager_updates)
			stepper->traits |= TFT_TRAIT_UPDATES;
		step->phase = eager_phase(cutter, stepper->traits);
		step->batch_id = cutter->next_batch[step->phase]++;
		cutter->numbering_is_unsure |= cutter->must_recount[step->phase];
	}
	/* Validation starts an iterator of its own, which begins no epoch. */
	cutter->epoch += step->phase == TFT_PHASE_TRAIN && stepper->begins_loop;
	step->epoch = step->phase == TFT_PHASE_TRAIN && !cutter->blinds_passed ? cutter->epoch : -1;
	tft_trace_add_step(cutter->recorded->trace, step);
}

static void learn_interval(struct cutter *cutter, struct stepper *stepper, unsigned kind)
{
	if (stepper->in_step && stepper->kind == kind && !stepper->loop_ended) {
		cutter->intervals[kind]++;
		tft_for_each(callee, &stepper->seen)
			cutter->habits[*callee].intervals[kind]++;
	}
	stepper->seen.count = 0;
	stepper->interval = ++cutter->last_interval;
}

/* After a gap in the recording, the library's counts say how many steps went unseen. */
static int64_t take_batch_id(struct cutter *cutter, enum tft_phase phase)
{
	if (cutter->must_recount[phase]) {
		uint64_t calls = 0;

		for (size_t i = 0; i < cutter->survey->callees.count; i++) {
			if (cutter->roles.of[i].takes_step && cutter->roles.of[i].phase == phase)
				calls += cutter->habits[i].calls;
		}
		cutter->next_batch[phase] = (int64_t)(calls % (1ULL << 53));
		cutter->must_recount[phase] = false;
	}
	return cutter->next_batch[phase]++;
}

static void begin_step(struct cutter *cutter, struct stepper *stepper,
                       const struct tft_surveyed_run *run, unsigned kind)
{
	int64_t start =
		stepper->lead_start[kind] != NO_TIME ? stepper->lead_start[kind] : run->start;

	if (cutter->learning) {
		learn_interval(cutter, stepper, kind);
		if (cutter->first_anchor[kind] == NO_TIME)
			cutter->first_anchor[kind] = run->start;
	}
	end_step(cutter, stepper, stepper->kind == kind ? start : NO_TIME);
	stepper->step = (struct tft_step){
		.start = start,
		.end = run->end,
		.batch_id = kind == EAGER ? 0 : take_batch_id(cutter, kind),
		.batch_size = run->batch_size ? run->batch_size : stepper->lead_batch_size,
		.source = run->thread, /* until publish(): there may be millions of steps */
		.phase = kind == EAGER ? TFT_PHASE_RUN : kind,
		.unfinished = run->unfinished,
	};
	stepper->kind = kind;
	stepper->begins_loop = cutter->loop_begins;
	cutter->loop_begins = false;
	stepper->traits = run->traits;
	stepper->in_step = stepper->trailing = true;
	stepper->loop_ended = stepper->fetched = stepper->armed = false;
	forget_leads(stepper);
}

/* Keras finds the end of a stream of unknown length by calling its step once too often. */
static bool found_no_batch(const struct tft_surveyed *callee, const struct tft_surveyed_run *run)
{
	return (run->traits & TFT_TRAIT_FETCHES) && !run->unfinished && !run->batch_size &&
	       !(run->traits & TFT_TRAIT_UPDATES) &&
	       (uint64_t)run->computes * 4 * callee->calls < callee->computes;
}

static bool opens_eager_step(const struct cutter *cutter, struct stepper *stepper,
                             const struct tft_surveyed_run *run)
{
	if (cutter->roles.eager_by_iterator)
		return stepper->fetched && run->computes;
	if (!cutter->roles.of[run->callee].opens)
		return false;
	if (cutter->roles.opener_calls)
		return stepper->openers_seen++ % cutter->roles.opener_calls == 0;
	return stepper->armed || !stepper->in_step || stepper->kind != EAGER;
}

static void end_loop(struct cutter *cutter, struct stepper *stepper)
{
	stepper->loop_ended = true;
	stepper->trailing = stepper->fetched = false;
	cutter->loop_begins = true;
	forget_leads(stepper);
}

/* Metrics are reset between epochs, whether or not the iterator starts again. */
static bool resets_metric(const struct cutter *cutter, const struct stepper *stepper,
                          const struct tft_surveyed_run *run)
{
	return !cutter->learning && (run->traits & TFT_TRAIT_ASSIGNS) && !run->computes &&
	       !(run->traits & TFT_TRAIT_SAVES) && stepper->in_step &&
	       (stepper->kind != EAGER || stepper->armed) &&
	       !is_usual(cutter, run->callee, stepper->kind);
}

static bool meets_end_of_data(const struct cutter *cutter, const struct tft_surveyed_run *run)
{
	const struct tft_surveyed *callee = &cutter->survey->callees.items[run->callee];

	return cutter->roles.eager_by_iterator && only_fetches(run) && !run->batch_size &&
	       !run->unfinished && callee->batches * 2 >= callee->calls;
}

static void see_other_run(struct cutter *cutter, struct stepper *stepper,
                          const struct tft_surveyed_run *run)
{
	struct habit *habit = &cutter->habits[run->callee];
	bool mid_cycle =
		stepper->kind == EAGER && !stepper->armed && !only_fetches(run) &&
		(!cutter->roles.eager_by_iterator || (stepper->traits & TFT_TRAIT_DIFFERENTIATES));

	if (cutter->learning && habit->last_interval != stepper->interval) {
		habit->last_interval = stepper->interval;
		*tft_push(&stepper->seen) = run->callee;
	}
	if ((run->traits & TFT_TRAIT_REWINDS) || resets_metric(cutter, stepper, run) ||
	    meets_end_of_data(cutter, run)) {
		end_loop(cutter, stepper);
		return;
	}
	for (unsigned kind = 0; kind < KIND_COUNT; kind++) {
		if (!leads(cutter, run, kind))
			stepper->lead_start[kind] = kind == EAGER && stepper->fetched
			                                    ? stepper->lead_start[kind]
			                                    : NO_TIME;
		else if (stepper->lead_start[kind] == NO_TIME)
			stepper->lead_start[kind] = run->start;
	}
	if (only_fetches(run)) {
		stepper->fetched = true;
		stepper->lead_batch_size = run->batch_size;
	}
	if (!stepper->fetched)
		stepper->traits |= run->traits;
	stepper->trailing &= mid_cycle || (is_usual(cutter, run->callee, stepper->kind) &&
	                                   !leads(cutter, run, stepper->kind));
	stepper->trailing |= cutter->roles.of[run->callee].completes_step && !stepper->loop_ended &&
	                     stepper->kind == TFT_PHASE_TRAIN;
	if (stepper->trailing) {
		stepper->step.end = run->end;
		stepper->step.unfinished = run->unfinished;
	}
	stepper->armed |= cutter->roles.of[run->callee].closes;
}

/* Returns whether `time` is in a gap of the recording. No step reaches across one. */
static bool pass_blinds(struct cutter *cutter, int64_t time)
{
	const struct tft_source *source = source_of(cutter);
	const struct tft_interval *blinds = source->blind.items;

	for (; cutter->blinds_passed < source->blind.count &&
	       blinds[cutter->blinds_passed].start <= time;
	     cutter->blinds_passed++) {
		for (size_t i = 0; i < cutter->survey->thread_count; i++) {
			end_step(cutter, &cutter->steppers[i], NO_TIME);
			forget_leads(&cutter->steppers[i]);
		}
		for (size_t phase = 0; phase < TFT_PHASE_COUNT; phase++)
			cutter->must_recount[phase] = true;
	}
	return cutter->blinds_passed && time < blinds[cutter->blinds_passed - 1].end;
}

static void see_run(void *context, const struct tft_surveyed_run *run)
{
	struct cutter *cutter = context;
	struct stepper *stepper = &cutter->steppers[run->thread];
	const struct tft_role *role = &cutter->roles.of[run->callee];
	struct habit *habit = &cutter->habits[run->callee];

	if (run->is_count) {
		habit->calls = run->calls > habit->calls ? run->calls : habit->calls;
		cutter->lacks_counts = false;
		return;
	}
	if (pass_blinds(cutter, run->start) || (role->takes_step && cutter->lacks_counts)) {
		/* Some of its ops are gone, or its number is. */
	} else if (role->takes_step &&
	           found_no_batch(&cutter->survey->callees.items[run->callee], run)) {
		end_loop(cutter, stepper);
		cutter->numbering_is_unsure |= cutter->blinds_passed;
	} else if (role->takes_step) {
		begin_step(cutter, stepper, run, role->phase);
	} else if (cutter->roles.eager && opens_eager_step(cutter, stepper, run)) {
		begin_step(cutter, stepper, run, EAGER);
		stepper->armed = role->closes;
	} else {
		see_other_run(cutter, stepper, run);
	}
	habit->calls++;
}

static int replay(struct cutter *cutter, bool learning)
{
	size_t thread_count = cutter->survey->thread_count;
	int err;

	cutter->learning = learning;
	cutter->steppers = tft_alloc(thread_count, sizeof(*cutter->steppers));
	cutter->blinds_passed = 0;
	cutter->lacks_counts = cutter->recorded->header.overwritten_ticks;
	cutter->epoch = -1;
	cutter->loop_begins = cutter->numbering_is_unsure = false;
	for (size_t phase = 0; phase < TFT_PHASE_COUNT; phase++) {
		cutter->next_batch[phase] = 0;
		cutter->must_recount[phase] = false;
	}
	for (size_t i = 0; i < cutter->survey->callees.count; i++)
		cutter->habits[i].calls = 0;
	for (size_t i = 0; i < thread_count; i++)
		forget_leads(&cutter->steppers[i]);
	err = tft_survey_replay(cutter->survey, see_run, cutter);
	for (size_t i = 0; i < thread_count; i++) {
		end_step(cutter, &cutter->steppers[i], NO_TIME);
		free(cutter->steppers[i].seen.items);
	}
	free(cutter->steppers);
	return err;
}

static int by_start(const void *left, const void *right)
{
	const struct tft_step *a = left, *b = right;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	return (a->source > b->source) - (a->source < b->source);
}

static void publish(struct tft_recorded *recorded)
{
	struct tft_step *steps = recorded->trace->steps.items + recorded->first_step;
	size_t count = recorded->trace->steps.count - recorded->first_step;
	size_t in_order = 1;

	while (in_order < count && by_start(&steps[in_order - 1], &steps[in_order]) <= 0)
		in_order++;
	if (in_order < count)
		qsort(steps, count, sizeof(*steps), by_start);
	for (size_t i = 0; i < count; i++) {
		*tft_push(&recorded->step_threads) = steps[i].source;
		steps[i].source = recorded->source;
	}
}

static bool ops_ran_apart(const struct tft_survey *survey)
{
	return survey->empty_runs >= FEWEST_EMPTY_RUNS &&
	       survey->empty_runs * 2 > survey->whole_runs &&
	       survey->stray_ops * 2 >= survey->empty_runs;
}

static void say_what_was_counted(const struct cutter *cutter)
{
	struct tft_trace *trace = cutter->recorded->trace;
	const char *name = source_of(cutter)->name;
	size_t found = cutter->recorded->step_threads.count;
	uint64_t runs = 0;

	for (size_t i = 0; i < cutter->survey->callees.count; i++) {
		const struct tft_surveyed *callee = &cutter->survey->callees.items[i];
		uint64_t batches =
			callee->calls ? (callee->fetches + callee->calls / 2) / callee->calls : 0;

		runs += callee->calls;
		if (cutter->roles.of[i].takes_step && batches > 1)
			tft_trace_warn(trace,
			               "a step is one call of %s, which fetches about %" PRIu64
			               " batches (as with steps_per_execution)",
			               callee->title, batches);
	}
	if (ops_ran_apart(cutter->survey))
		tft_trace_warn(
			trace,
			"%s (pid %u): its ops ran apart from the calls that asked for them, as in "
			"asynchronous eager execution and in partial or remote runs, so they "
			"have no run and no step",
			name, cutter->recorded->header.pid);
	else if (!found && runs && !source_of(cutter)->blind.count)
		tft_trace_warn(trace,
		               "%s: no steps could be told, since nothing repeats like one among "
		               "its %" PRIu64 " runs and eager ops",
		               name, runs);
	if (cutter->numbering_is_unsure && found)
		tft_trace_warn(
			trace,
			"%s: batch_id may be off after a gap in the recording, in which eager "
			"steps were not counted and the end of a stream counted as a step",
			name);
}

int tft_recorded_find_steps(struct tft_recorded *recorded)
{
	struct tft_survey survey;
	struct cutter cutter = { .recorded = recorded, .survey = &survey };
	int err = tft_survey_take(&survey, recorded);

	if (err)
		goto out;
	recorded->first_step = recorded->trace->steps.count;
	cutter.roles = tft_roles_assign(&survey);
	cutter.habits = tft_alloc(survey.callees.count, sizeof(*cutter.habits));
	for (unsigned kind = 0; kind < KIND_COUNT; kind++)
		cutter.first_anchor[kind] = NO_TIME;
	err = replay(&cutter, true);
	if (!err)
		err = replay(&cutter, false);
	publish(recorded);
	if (!err)
		say_what_was_counted(&cutter);
out:
	free(cutter.habits);
	free(cutter.roles.of);
	tft_survey_free(&survey);
	return err;
}
