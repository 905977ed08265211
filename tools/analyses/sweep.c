/*
 * sweep.c - the pass over one source.
 *
 * Each lane is busy with its innermost open slice. Time moves from one start or end to the next,
 * and each stretch goes to the first activity that some lane is busy with. To share it among those
 * lanes without visiting them, an activity keeps the running sum of what one lane has earned: a
 * slice gets the growth of that sum while it is innermost.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "tools/analyses/ledger.h"
#include "tools/base/message.h"
#include "tools/stream/heap.h"
#include "tools/stream/stream.h"

#define BACKGROUND (1U << TFT_ACTIVITY_BACKGROUND_OP | 1U << TFT_ACTIVITY_BACKGROUND_PYTHON)
#define RECENT_RUNS 256
/* A save is many short calls and gaps, of which only the longer gaps are sampled. */
#define CHECKPOINT_PAUSE 20000000
/* A shuffle stage that takes this many elements to give one is filling its buffer. */
#define REFILL_ELEMENTS 8
#define PROGRESS_EVERY 65536

struct site_facts {
	bool known;
	bool buffered;
	bool shuffles;
	bool continues;
	uint8_t kind;
	uint8_t activity;
	uint16_t depth;
	uint32_t origin;
	uint32_t wait_step; /* a stage: the step in which it has caused `step_wait` */
	int64_t step_wait;
};

struct slice {
	int64_t end;
	double earned_before; /* its activity's sum, when it last became innermost */
	double wall;
	int64_t input_wait_before;
	uint32_t site;
	uint32_t charged; /* the site that gets its wall time */
	uint32_t stack;
	uint32_t stage; /* the innermost one that it is, or is in */
	uint32_t children;
	uint8_t activity;
	bool selected, steady, starting, loop_over;
	bool background, async;
};

struct lane {
	TFT_ARRAY(struct slice) open;
	uint32_t last_owner, last_step; /* on a device */
	bool known;
	bool on_device;
	bool repeats;
	bool feeds; /* samples of the Python that ops call */
};

struct sweep {
	struct tft_profile *profile;
	struct tft_trace *trace;
	struct tft_evidence *evidence;
	struct tft_ledger ledger;
	int64_t now;
	uint32_t going_on; /* a bit for each activity that is busy */
	uint32_t busy[TFT_ACTIVITY_COUNT];
	double earned[TFT_ACTIVITY_COUNT];
	TFT_ARRAY(struct lane) lanes;
	tft_heap endings; /* the end and the track of each open slice */
	TFT_ARRAY(struct site_facts) facts;
	TFT_ARRAY(uint8_t) stack_saves; /* 0 until it is known; then 1 for no, 2 for yes */
	uint32_t run_stacks[RECENT_RUNS];
	bool distributed;
	bool has_steps;
	const char *cpu_counter;
	int64_t saving_until;
uint32_t saved_before; /* the step that followed the last save */
	int64_t last_end; /* of all that TensorFlow has begun */
};

static void learn_site(struct sweep *sweep, uint32_t index)
{
	const struct tft_site *site = &sweep->trace->sites.items[index];
	struct site_facts *facts = tft_at(&sweep->facts, index);

	tft_extend(&sweep->evidence->sites, index + 1);
	*facts = (struct site_facts){
		.known = true,
		.kind = site->kind,
		.activity = tft_site_activity(site),
		.continues = tft_site_continues(site),
		.origin = site->origin,
	};
	if (sweep->distributed && tft_site_receives(site))
		facts->activity = TFT_ACTIVITY_COMMUNICATION;
	if (site->kind == TFT_KIND_INPUT) {
		facts->buffered = !facts->continues && tft_stage_is_buffered(site->name);
		facts->shuffles = strstr(tft_stage_type(site->name), "Shuffle");
		facts->depth = tft_stage_depth(site->name);
	}
}

static inline struct site_facts *facts_of(struct sweep *sweep, uint32_t site)
{
	if (site >= sweep->facts.count || !sweep->facts.items[site].known)
		learn_site(sweep, site);
	return &sweep->facts.items[site];
}

static struct lane *lane_of(struct sweep *sweep, uint32_t index)
{
	struct lane *lane = tft_at(&sweep->lanes, index);

	if (!lane->known) {
		const struct tft_track *track = &sweep->trace->tracks.items[index];

		lane->known = true;
		lane->on_device = track->on_device;
		lane->repeats = track->repeats;
		lane->feeds = tft_track_feeds(track);
	}
	return lane;
}

static bool saves_checkpoint(struct sweep *sweep, uint32_t stack)
{
	uint8_t *saves = tft_at(&sweep->stack_saves, stack);

	if (!*saves)
		*saves = 1 + tft_stack_saves_checkpoint(&sweep->trace->stacks.items[stack]);
	return *saves == 2;
}

static inline struct slice *innermost(const struct lane *lane)
{
	return lane->open.count ? &lane->open.items[lane->open.count - 1] : NULL;
}

static inline void resume(struct sweep *sweep, struct slice *slice)
{
	slice->earned_before = sweep->earned[slice->activity];
	sweep->busy[slice->activity]++;
	sweep->going_on |= 1U << slice->activity;
}

static inline void suspend(struct sweep *sweep, struct slice *slice)
{
	slice->wall += sweep->earned[slice->activity] - slice->earned_before;
	if (!--sweep->busy[slice->activity])
		sweep->going_on &= ~(1U << slice->activity);
}

static inline void suspect(struct sweep *sweep, struct tft_culprit culprit)
{
	if (culprit.excess > sweep->ledger.culprit.excess)
		sweep->ledger.culprit = culprit;
}

/*
 * A buffered stage waits for the stages that feed it, if they are busy. So the wait is the fault
 * of the first busy stage that does its own work, or else of the last buffered one.
 */
static bool is_more_to_blame(const struct site_facts *stage, const struct site_facts *than)
{
	if (stage->buffered != than->buffered)
		return than->buffered;
	return stage->buffered ? stage->depth > than->depth : stage->depth < than->depth;
}

static void blame_stage(struct sweep *sweep, int64_t wait)
{
	struct site_facts *facts = sweep->facts.items;
	uint32_t blamed = 0;

	tft_for_each(ending, &sweep->endings) {
		uint32_t stage = innermost(&sweep->lanes.items[ending->value])->stage;

		if (stage && (!blamed || is_more_to_blame(&facts[stage], &facts[blamed])))
			blamed = stage;
	}
	if (!blamed)
		return;
	sweep->evidence->sites.items[blamed].waited += (double)wait;
	if (facts[blamed].wait_step != sweep->ledger.step)
		facts[blamed].step_wait = 0;
	facts[blamed].wait_step = sweep->ledger.step;
	facts[blamed].step_wait += wait;
	suspect(sweep, (struct tft_culprit){ (double)facts[blamed].step_wait, blamed,
	                                     TFT_PART_INPUT, false });
}

static inline void spend(struct sweep *sweep, int64_t time)
{
	enum tft_activity activity = __builtin_ctz(sweep->going_on);
	struct tft_ledger *ledger = &sweep->ledger;
	const uint32_t *busy = sweep->busy;
	double length = (double)time;

	sweep->earned[activity] += busy[activity] == 1 ? length : length / busy[activity];
	if (sweep->now < sweep->saving_until && !ledger->starting) {
		if (activity != TFT_ACTIVITY_COMPILE)
			activity = TFT_ACTIVITY_CHECKPOINT;
	}
	ledger->spent[activity] += time;
	if (ledger->steady)
		sweep->evidence->contention.step_time += length;
	if (tft_activity_parts[activity] == TFT_PART_COMPUTE) {
		unsigned ops = MAX(1, busy[TFT_ACTIVITY_OP] + busy[TFT_ACTIVITY_KERNEL]);

		ledger->op_time += length * ops;
		if (sweep->going_on & BACKGROUND && ledger->steady &&
		    activity != TFT_ACTIVITY_KERNEL)
			tft_contention_add(&sweep->evidence->contention, length, ops,
			                   busy[TFT_ACTIVITY_BACKGROUND_OP],
			                   busy[TFT_ACTIVITY_BACKGROUND_PYTHON]);
	} else if (activity == TFT_ACTIVITY_INPUT && ledger->selected) {
		blame_stage(sweep, time);
	}
	sweep->now += time;
}

static void settle_sample(struct sweep *sweep, const struct slice *slice)
{
	struct tft_sampled *sampled = tft_at(&sweep->evidence->samples, slice->stack);

	suspect(sweep, (struct tft_culprit){ slice->wall, slice->stack,
	                                     tft_activity_parts[slice->activity], true });
	if (slice->starting || slice->activity != TFT_ACTIVITY_SAMPLE)
		return;
	if (slice->loop_over)
		sampled->after_loop += slice->wall;
	else
		sampled->in_loop += slice->wall;
}

static void settle_shuffle(struct sweep *sweep, const struct slice *slice)
{
	int64_t wait = sweep->ledger.spent[TFT_ACTIVITY_INPUT] - slice->input_wait_before;

	sweep->evidence->refills.count++;
	sweep->evidence->refills.wait += wait;
	sweep->evidence->refills.site = slice->site;
}

/* Hands out the wall time of a slice that has ended. */
static inline void settle(struct sweep *sweep, const struct slice *slice)
{
	const struct site_facts *facts = &sweep->facts.items[slice->site];
	struct tft_tally *tally = &sweep->evidence->sites.items[slice->charged];
	struct tft_stack_tally *stack = tft_at(&sweep->profile->stacks, slice->stack);
	enum tft_part part = tft_activity_parts[slice->activity];
	double calls = (double)MAX(tally->count, tally->launches);

	if (facts->kind == TFT_KIND_PYTHON) {
		stack->python += slice->wall;
		settle_sample(sweep, slice);
	} else if (part == TFT_PART_COMPUTE) {
		stack->ops += slice->wall;
	} else {
		stack->other += slice->wall;
	}
	if (slice->wall > sweep->ledger.culprit.excess && facts->kind != TFT_KIND_PYTHON &&
	    part != TFT_PART_INPUT) {
		double usual =
			part == TFT_PART_COMPUTE && calls > 1 ? tally->wall / (calls - 1) : 0;

		suspect(sweep,
		        (struct tft_culprit){ slice->wall - usual, slice->charged, part, false });
	}
	if (facts->shuffles && slice->children >= REFILL_ELEMENTS)
		settle_shuffle(sweep, slice);
	tally->wall += slice->wall;
	if (slice->steady)
		tally->steady_wall += slice->wall;
}

static inline void end_slice(struct sweep *sweep)
{
	struct lane *lane = &sweep->lanes.items[tft_heap_pop(&sweep->endings).value];
	struct slice *slice = &lane->open.items[--lane->open.count];

	suspend(sweep, slice);
	if (lane->open.count)
		resume(sweep, slice - 1);
	if (slice->selected)
		settle(sweep, slice);
}

static void advance(struct sweep *sweep, int64_t until)
{
	for (;;) {
		int64_t ending = sweep->endings.count ? sweep->endings.items[0].key : INT64_MAX;
		int64_t next = MIN(until, MIN(ending, sweep->ledger.edge));

		if (sweep->saving_until > sweep->now)
			next = MIN(next, sweep->saving_until);
		if (next > sweep->now)
			spend(sweep, next - sweep->now);
		if (ending <= sweep->now) {
			end_slice(sweep);
		} else if (sweep->ledger.edge <= sweep->now) {
			tft_ledger_cross(&sweep->ledger, sweep->now);
			if (sweep->ledger.step)
				sweep->saving_until = INT64_MIN;
		} else if (sweep->now >= until) {
			return;
		}
	}
}

/* Whatever is called while compiling, saving or waiting for input is part of that. */
static inline enum tft_activity nested_activity(enum tft_activity own, const struct slice *parent,
                                                enum tft_kind kind, const struct lane *lane)
{
	enum tft_activity outer = parent ? parent->activity : TFT_ACTIVITY_NONE;

	if (outer == TFT_ACTIVITY_COMPILE || own == TFT_ACTIVITY_COMPILE)
		return TFT_ACTIVITY_COMPILE;
	if (outer == TFT_ACTIVITY_INPUT || outer == TFT_ACTIVITY_CHECKPOINT)
		return outer;
	if (own != TFT_ACTIVITY_INHERITED)
		return own;
	return parent || kind != TFT_KIND_CUDA || lane->on_device ? outer : TFT_ACTIVITY_WAIT;
}

static void note_checkpoint(struct sweep *sweep, const struct slice *slice)
{
	if (sweep->ledger.starting)
		return;
	if (slice->selected && !slice->loop_over) {
		/* A save can be slow enough to pause, but there is hardly a second in one step. */
sweep->evidence->checkpoints.count += sweep->has_steps ? sweep->saved_before != sweep->ledger.next_step : sweep->now >= sweep->saving_until;
sweep->saved_before = sweep->ledger.next_step;
		if (slice->stack)
			sweep->evidence->checkpoints.stack = slice->stack;
	}
	sweep->saving_until = MAX(sweep->saving_until, slice->end + CHECKPOINT_PAUSE);
}

/* Runs, samples and compilations: rare beside ops, but each tells something more. */
static void note_call(struct sweep *sweep, const struct tft_event *event, struct slice *slice,
                      const struct slice *parent)
{
	enum tft_kind kind = sweep->facts.items[event->site].kind;
	bool is_compiling = slice->activity == TFT_ACTIVITY_COMPILE;

	if (event->stack && !is_compiling && saves_checkpoint(sweep, event->stack))
		slice->activity = TFT_ACTIVITY_CHECKPOINT;
	else if (kind == TFT_KIND_PYTHON || (event->step && kind != TFT_KIND_EAGER_RUN && !parent))
		sweep->saving_until = INT64_MIN;
	if (kind == TFT_KIND_PYTHON)
		return;
	if (tft_kind_is_run(kind) && !parent) {
		sweep->run_stacks[event->run % RECENT_RUNS] = event->run ? event->stack : 0;
		sweep->evidence->eager_runs += kind == TFT_KIND_EAGER_RUN && slice->steady;
	}
	if (!tft_kind_is_run(kind) && slice->selected &&
	    !(parent && parent->activity == TFT_ACTIVITY_COMPILE))
		tft_evidence_add_compilation(sweep->evidence, sweep->trace, event, slice->stack);
}

static void count_launch(struct sweep *sweep, const struct tft_event *event, struct tft_tally *op)
{
	struct lane *stream = &sweep->lanes.items[sweep->trace->tracks.items[event->track].home];
	uint32_t owner = op - sweep->evidence->sites.items;

	op->launches++;
	op->bursts += stream->last_owner != owner || stream->last_step != event->step;
	op->device += (double)event->duration;
	stream->last_owner = owner;
	stream->last_step = event->step;
}

static void count_slice(struct sweep *sweep, const struct tft_event *event,
                        const struct slice *slice, const struct slice *parent, bool on_device)
{
	struct tft_evidence *evidence = sweep->evidence;
	struct tft_tally *tallies = evidence->sites.items, *tally = &tallies[event->site];
	enum tft_kind kind = sweep->facts.items[event->site].kind;
	double duration = (double)event->duration;

	if (parent && parent->selected && !parent->async && !slice->async &&
	    !(on_device && sweep->facts.items[parent->site].kind == TFT_KIND_OP)) {
		tallies[parent->site].self -= duration;
		if (parent->background)
			tallies[parent->site].background -= duration;
	}
	if (!slice->selected)
		return;
	if (slice->activity == TFT_ACTIVITY_KERNEL && slice->steady) {
		evidence->kernels++;
		evidence->kernel_time += duration;
	}
	if (on_device && (slice->charged != event->site || kind == TFT_KIND_OP)) {
		count_launch(sweep, event, &tallies[slice->charged]);
		if (kind == TFT_KIND_OP)
			return;
	}
	if (sweep->facts.items[event->site].continues) {
		tally->total += duration;
		tally->self += duration;
	} else {
		tft_tally_count(tally, event->duration);
		if (sweep->profile->options.distributions)
			tft_histogram_add(&tally->durations, event->duration);
	}
	if (slice->background)
		tally->background += duration;
	if (slice->background && sweep->facts.items[event->site].activity == TFT_ACTIVITY_OP)
		tft_at(&sweep->profile->stacks, sweep->facts.items[event->site].origin)->pipeline +=
			duration;
}

static inline uint32_t stack_of(const struct sweep *sweep, const struct tft_event *event,
                                const struct slice *slice, const struct slice *parent)
{
	uint32_t origin = sweep->facts.items[slice->charged].origin;

	if (origin || event->stack)
		return origin ? origin : event->stack;
	return parent && parent->stack ? parent->stack
	                               : sweep->run_stacks[event->run % RECENT_RUNS];
}

static void begin_slice(struct sweep *sweep, const struct tft_event *event, struct lane *lane)
{
	const struct site_facts *facts = &sweep->facts.items[event->site];
	const struct tft_ledger *ledger = &sweep->ledger;
	enum tft_activity own =
		tft_slice_activity(facts->activity, facts->kind, event, lane->on_device);
	struct slice *slice = tft_push(&lane->open);
	struct slice *parent = lane->open.count > 1 ? slice - 1 : NULL;

	slice->end = event->start + event->duration;
	slice->input_wait_before = ledger->spent[TFT_ACTIVITY_INPUT];
	slice->site = slice->charged = event->site;
	slice->activity = nested_activity(own, parent, facts->kind, lane);
	slice->selected =
		event->step ? sweep->profile->steps[event->step].selected : ledger->selected;
	slice->steady = ledger->steady;
	slice->starting = ledger->starting;
	slice->loop_over = ledger->loop_over;
	slice->background = event->background;
	slice->async = event->async;
	if (lane->on_device && event->owner)
		slice->charged = event->owner;
	else if (parent && own == TFT_ACTIVITY_INHERITED)
		slice->charged = parent->charged;
	slice->stack = stack_of(sweep, event, slice, parent);
	slice->stage = facts->kind == TFT_KIND_INPUT ? event->site : parent ? parent->stage : 0;

	if (facts->activity == TFT_ACTIVITY_COMPILE || facts->kind == TFT_KIND_PYTHON ||
	    tft_kind_is_run(facts->kind))
		note_call(sweep, event, slice, parent);
	if (slice->activity == TFT_ACTIVITY_CHECKPOINT)
		note_checkpoint(sweep, slice);
	count_slice(sweep, event, slice, parent, lane->on_device);
	if (parent) {
		parent->children += facts->kind == TFT_KIND_INPUT;
		suspend(sweep, parent);
	}
	resume(sweep, slice);
	tft_heap_push(&sweep->endings,
	              (struct tft_rank){ .key = slice->end, .value = event->track });
}

static void take_slice(struct sweep *sweep, const struct tft_event *event)
{
	enum tft_kind kind = facts_of(sweep, event->site)->kind;
	struct lane *lane = lane_of(sweep, event->track);

	if (kind == TFT_KIND_STEP || lane->repeats)
		return;
	advance(sweep, event->start);
	if (kind == TFT_KIND_PYTHON && (lane->feeds || event->background)) {
		double time = sweep->ledger.selected ? (double)event->duration : 0;

		tft_at(&sweep->evidence->samples, event->stack)->feeding += time;
		tft_at(&sweep->profile->stacks, event->stack)->pipeline += time;
		return;
	}
	if (kind != TFT_KIND_PYTHON) {
		sweep->profile->sources[sweep->evidence->source].slice_count++;
		if (sweep->ledger.starting && !sweep->has_steps) {
			tft_ledger_book(&sweep->ledger);
			sweep->ledger.starting = false;
		}
		sweep->last_end = MAX(sweep->last_end, event->start + event->duration);
	}
	if (event->owner)
		facts_of(sweep, event->owner);
	begin_slice(sweep, event, lane);
}

static void take_counter(struct sweep *sweep, const struct tft_event *event)
{
	if (!event->arg_count || sweep->trace->sites.items[event->site].name != sweep->cpu_counter)
		return;
	advance(sweep, event->start);
	tft_contention_sample(&sweep->evidence->contention, tft_arg_value(event->args));
}

static int take_events(struct sweep *sweep, const struct tft_source *source)
{
	struct tft_stream *stream = tft_stream_open_source(sweep->trace, sweep->evidence->source);
	struct tft_event event;
	uint64_t count = 0;
	int status;

	while ((status = tft_stream_next(stream, &event)) > 0) {
		if (event.type == TFT_EVENT_SLICE)
			take_slice(sweep, &event);
		else if (event.type == TFT_EVENT_COUNTER)
			take_counter(sweep, &event);
		else if (event.type == TFT_EVENT_MEMORY)
			sweep->profile->sources[sweep->evidence->source].has_memory_events = true;
		if (++count % PROGRESS_EVERY == 0)
			tft_progress("measuring", count, source->event_count);
	}
	tft_progress_end();
	tft_stream_close(stream);
	return status;
}

static void finish(struct sweep *sweep, int64_t end)
{
	advance(sweep, MIN(sweep->last_end, end));
	tft_ledger_book(&sweep->ledger);
	sweep->ledger.ended = true;
	advance(sweep, end);
	while (sweep->endings.count)
		end_slice(sweep);
	tft_contention_sample(&sweep->evidence->contention, NAN);
	tft_ledger_close(&sweep->ledger);

	tft_for_each(lane, &sweep->lanes)
		free(lane->open.items);
	free(sweep->lanes.items);
	free(sweep->endings.items);
	free(sweep->facts.items);
	free(sweep->stack_saves.items);
}

int tft_sweep(struct tft_profile *profile, struct tft_evidence *evidence)
{
	const struct tft_source *source = &profile->trace->sources.items[evidence->source];
	const struct tft_source_profile *measured = &profile->sources[evidence->source];
	struct sweep sweep = {
		.profile = profile,
		.trace = profile->trace,
		.evidence = evidence,
		.now = tft_time_add(source->start, 0),
		.going_on = 1U << TFT_ACTIVITY_NONE,
		.busy[TFT_ACTIVITY_NONE] = 1,
		.cpu_counter = tft_intern(profile->trace, TFT_COUNTER_CPU),
		.distributed = *tft_source_property(source, TFT_PROPERTY_TASK),
		.has_steps = measured->first_step < measured->step_limit,
		.saving_until = INT64_MIN,
		.last_end = INT64_MIN,
	};
	int status;

	evidence->contention.cores = measured->cores;
	tft_ledger_open(&sweep.ledger, profile, evidence);
	status = take_events(&sweep, source);
	finish(&sweep, tft_time_add(source->end, 0));
	return status;
}
