#include "tools/readers/recording/steps/roles.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#define FEWEST_REPEATS 3
#define FEWEST_EAGER_OPS 4 /* different ones, in a loop that trains nothing */
#define MOST_LATE_TURNS 8  /* the last may be slow */
#define MOST_RIVALS 256

/* A callee with its retraces. */
struct family {
	const struct tft_surveyed *first;
	uint64_t calls;
	uint64_t computes;
	uint64_t applied;
	int64_t total_ns;
	int64_t first_start;
	int64_t last_start;
	unsigned traits;
	bool takes_step;
	bool completes_step;
	enum tft_phase phase;
};

struct casting {
	const struct tft_survey *survey;
	TFT_ARRAY(struct family) families;
	uint32_t *family_of; /* by callee, plus one; 0 for an eager op */
	struct tft_map trained_nodes;
};

static bool is_named(const struct family *family, const char *pattern)
{
	return family->first->site->kind == TFT_KIND_FUNCTION_RUN &&
	       !fnmatch(pattern, family->first->title, FNM_EXTMATCH | FNM_CASEFOLD);
}

static bool is_keras_step(const struct family *family)
{
	return is_named(family, "@(@(train|test|predict)_function|*step_on_@(iterator|data)*|"
	                        "distributed_function)");
}

static bool trains(const struct family *family)
{
	return (family->traits & TFT_TRAIT_APPLIES) ||
	       ((family->traits & TFT_TRAIT_DIFFERENTIATES) &&
	        (family->traits & TFT_TRAIT_ANY_WRITE));
}

static bool works(const struct family *family)
{
	return family->computes &&
	       !(family->traits & (TFT_TRAIT_SAVES | TFT_TRAIT_ENQUEUES | TFT_TRAIT_REWINDS));
}

static enum tft_phase phase_called_for(const struct family *family)
{
	for (enum tft_phase phase = 0; phase < TFT_PHASE_COUNT; phase++) {
		if (!strcmp(family->first->site->called_for, tft_phase_name(phase)))
			return phase;
	}
	return TFT_PHASE_RUN;
}

static enum tft_phase phase_by_name(const struct family *family)
{
	if (is_named(family, "?(*[!a-z])@(test*|eval*|valid*|val?([!a-z]*))"))
		return TFT_PHASE_EVAL;
	if (is_named(family, "?(*[!a-z])predict*"))
		return TFT_PHASE_PREDICT;
	return is_named(family, "?(*[!a-z])train*") ? TFT_PHASE_TRAIN : TFT_PHASE_RUN;
}

static void gather_families(struct casting *casting)
{
	struct tft_map places = { 0 };

	tft_for_each(callee, &casting->survey->callees) {
		const struct tft_catalog_site *site = callee->site;
		const void *name =
			site->kind == TFT_KIND_FUNCTION_RUN ? callee->title : (void *)site;
		struct family *family;
		uint64_t *place;

		if (site->kind == TFT_KIND_EAGER_RUN)
			continue;
		place = tft_map_at(&places,
		                   tft_hash_combine((uintptr_t)name, (uintptr_t)site->called_for));
		if (!*place)
			*place = casting->families.count + 1;
		casting->family_of[callee - casting->survey->callees.items] = *place;
		family = tft_at(&casting->families, *place - 1);
		if (!family->first || !family->calls) {
			family->first = callee;
			family->first_start = callee->first_start;
		}
		family->calls += callee->calls;
		family->computes += callee->computes;
		family->applied += callee->applied;
		family->total_ns += callee->total_ns % (1LL << 50);
		family->traits |= callee->traits;
		if (callee->last_start > family->last_start)
			family->last_start = callee->last_start;
	}
	tft_map_free(&places);
}

static void cast(struct family *family, enum tft_phase phase)
{
	family->takes_step = true;
	family->phase = phase;
}

/* Under a tape, the optimizer's and the gradient's own functions are parts of an eager step. */
static bool is_eager_part(const struct casting *casting, const struct family *family)
{
	return casting->survey->eager_updates && (is_named(family, "*__@(forward|backward)_*") ||
	                                          !(family->traits & TFT_TRAIT_DIFFERENTIATES));
}

static void cast_the_evident(struct casting *casting, struct family *family)
{
	enum tft_phase called_for = phase_called_for(family);
	enum tft_phase named = phase_by_name(family);

	if (is_keras_step(family) && (called_for || named))
		cast(family, called_for ? called_for : named);
	else if (trains(family) && !is_eager_part(casting, family))
		cast(family, TFT_PHASE_TRAIN);
	else if (named && works(family) && !called_for &&
	         !is_named(family, "*__@(forward|backward)_*"))
		cast(family, named);
}

static bool takes_training_step(const struct family *family)
{
	return family->takes_step && family->phase == TFT_PHASE_TRAIN;
}

/* Whether it is the part of training that runs the model, and not just an update. */
static bool trains_on_batch(const struct family *family)
{
	return takes_training_step(family) &&
	       ((family->traits & TFT_TRAIT_DIFFERENTIATES) || is_keras_step(family));
}

/* One function may return gradients for other runs to apply. */
static void cast_the_differentiating(struct casting *casting)
{
	tft_for_each(family, &casting->families) {
		if (trains_on_batch(family))
			return;
	}
	tft_for_each(family, &casting->families) {
		if (family->applied >= 2 && !casting->survey->eager_updates)
			cast(family, TFT_PHASE_TRAIN);
	}
}

static void gather_trained_nodes(struct casting *casting)
{
	tft_for_each(family, &casting->families) {
		if (!takes_training_step(family))
			continue;
		tft_for_each(node, &family->first->nodes)
			*tft_map_at(&casting->trained_nodes, (uintptr_t)*node) = true;
	}
}

static bool runs_trained_model(const struct casting *casting, const struct family *family)
{
	size_t shared = 0;

	/* Each function names its nodes afresh, so any two may have an `add`. */
	if (family->first->site->kind == TFT_KIND_FUNCTION_RUN &&
	    !(family->traits & TFT_TRAIT_READS))
		return false;
	tft_for_each(node, &family->first->nodes)
		shared += !!tft_map_find(&casting->trained_nodes, (uintptr_t)*node);
	return shared && shared * 3 >= family->first->nodes.count;
}

/* Of what fit, evaluate or predict runs, the step is what does the most work. */
static void cast_heaviest_called_for(struct casting *casting, enum tft_phase phase)
{
	struct family *heaviest = NULL;

	tft_for_each(family, &casting->families) {
		if (phase_called_for(family) != phase || !works(family))
			continue;
		if (family->takes_step)
			return;
		if (!(family->traits & TFT_TRAIT_ASSIGNS) || family->calls > 1)
			heaviest = !heaviest || family->computes > heaviest->computes ? family
			                                                              : heaviest;
	}
	if (heaviest)
		cast(heaviest, phase);
}

static bool overlap(const struct family *a, const struct family *b)
{
	return a->first_start < b->last_start && b->first_start < a->last_start;
}

/* As when every other step also fetches a summary. */
static bool run_one_optimizer(const struct family *a, const struct family *b)
{
	return a->first->site->kind == TFT_KIND_SESSION_RUN && a->first->updates &&
	       a->first->updates == b->first->updates;
}

static bool alternates_with(const struct family *a, const struct family *b)
{
	uint64_t difference = a->calls > b->calls ? a->calls - b->calls : b->calls - a->calls;

	return difference <= 1 && a->calls >= FEWEST_REPEATS && overlap(a, b) &&
	       !run_one_optimizer(a, b);
}

static bool only_updates(const struct family *family)
{
	return (family->traits & TFT_TRAIT_UPDATES) && !trains_on_batch(family) &&
	       (!family->takes_step || takes_training_step(family));
}

/* An update of gradients that were accumulated over several batches belongs to the last of them. */
static void merge_bare_updates(struct casting *casting)
{
	const struct family *busiest = NULL;

	tft_for_each(family, &casting->families) {
		if (trains_on_batch(family) && (!busiest || family->calls > busiest->calls))
			busiest = family;
	}
	tft_for_each(family, &casting->families) {
		family->completes_step =
			busiest && only_updates(family) && overlap(busiest, family);
		family->takes_step &= !family->completes_step;
	}
}

/* A GAN's two updates, say, are one step, which the first of them begins. */
static void merge_alternating(struct casting *casting)
{
	TFT_ARRAY(struct family *) leaders = { 0 };

	tft_for_each(family, &casting->families) {
		if (!takes_training_step(family) || is_keras_step(family))
			continue;
		tft_for_each(leader, &leaders)
			family->takes_step &= !alternates_with(*leader, family);
		if (family->takes_step && leaders.count < MOST_RIVALS)
			*tft_push(&leaders) = family;
	}
	free(leaders.items);
}

static bool any_takes_step(const struct casting *casting)
{
	tft_for_each(family, &casting->families) {
		if (family->takes_step)
			return true;
	}
	return false;
}

/* With nothing to go by, every repeated Session.run is a step, or else the costliest function. */
static void cast_the_repeated(struct casting *casting)
{
	struct family *costliest = NULL;

	tft_for_each(family, &casting->families) {
		if (family->calls < 2 || !works(family))
			continue;
		if (family->first->site->kind == TFT_KIND_SESSION_RUN)
			cast(family, TFT_PHASE_RUN);
		else if (!costliest || family->total_ns > costliest->total_ns)
			costliest = family;
	}
	if (costliest && !any_takes_step(casting))
		cast(costliest, TFT_PHASE_RUN);
}

static void cast_families(struct casting *casting)
{
	tft_for_each(family, &casting->families)
		cast_the_evident(casting, family);
	cast_the_differentiating(casting);
	gather_trained_nodes(casting);
	cast_heaviest_called_for(casting, TFT_PHASE_EVAL);
	cast_heaviest_called_for(casting, TFT_PHASE_PREDICT);
	tft_for_each(family, &casting->families) {
		if (!family->takes_step && !phase_called_for(family) && works(family) &&
		    !(family->traits & (TFT_TRAIT_DIFFERENTIATES | TFT_TRAIT_UPDATES)) &&
		    (runs_trained_model(casting, family) ||
		     (is_keras_step(family) && casting->trained_nodes.count)))
			cast(family, TFT_PHASE_EVAL);
	}
	merge_bare_updates(casting);
	merge_alternating(casting);
	if (!any_takes_step(casting) && !casting->survey->eager_updates)
		cast_the_repeated(casting);
}

static bool is_eager_op(const struct tft_surveyed *callee)
{
	return callee->site->kind == TFT_KIND_EAGER_RUN;
}

/* From the first to the last call of the longest-lived eager op that has this many. */
static struct tft_interval span_of_repeats(const struct tft_survey *survey, uint64_t repeats)
{
	struct tft_interval span = { 0 };

	tft_for_each(callee, &survey->callees) {
		if (is_eager_op(callee) && callee->calls == repeats &&
		    callee->last_start - callee->first_start >= span.end - span.start)
			span = (struct tft_interval){ callee->first_start, callee->last_start };
	}
	return span;
}

static bool runs_during(const struct tft_surveyed *callee, struct tft_interval span)
{
	return callee->last_start > span.start && callee->first_start < span.end;
}

/*
 * Whether a loop of this many turns accounts for half of `all` eager ops. Its ops end when it does.
 * They may begin earlier and run a little more often, since a layer is built at its first call.
 */
static bool is_main_loop(const struct tft_survey *survey, uint64_t repeats, uint64_t all)
{
	struct tft_interval span = span_of_repeats(survey, repeats);
	int64_t turn = (span.end - span.start) / (int64_t)(repeats - 1);
	uint64_t inside = 0;
	size_t kinds = 0;

	tft_for_each(callee, &survey->callees) {
		if (is_eager_op(callee) && callee->calls >= repeats && runs_during(callee, span) &&
		    (callee->last_start - span.end) / MOST_LATE_TURNS <= turn) {
			inside += callee->calls - callee->calls % repeats;
			kinds += !!(callee->traits & TFT_TRAIT_COMPUTES);
		}
	}
	return inside * 2 >= all && kinds >= FEWEST_EAGER_OPS;
}

/* The turns of the outermost main loop, or 0. Building a model repeats ops too, once a layer. */
static uint64_t count_repeats(const struct tft_survey *survey)
{
	struct tft_map runs_by_calls = { 0 };
	uint64_t repeats = 0;
	uint64_t all = 0;

	tft_for_each(callee, &survey->callees) {
		if (is_eager_op(callee)) {
			*tft_map_at(&runs_by_calls, callee->calls) += callee->calls;
			all += callee->calls;
		}
	}
	tft_map_for_each(entry, &runs_by_calls) {
		if (entry->key >= FEWEST_REPEATS && entry->value * 50 >= all &&
		    (!repeats || entry->key < repeats) && is_main_loop(survey, entry->key, all))
			repeats = entry->key;
	}
	tft_map_free(&runs_by_calls);
	return repeats;
}

/* A loop's first pass meets its ops in their order, so the first and last new ones bound it. */
static void cast_eager_cycle(const struct tft_survey *survey, uint64_t repeats,
                             struct tft_roles *roles)
{
	struct tft_interval loop =
		survey->eager_updates ? survey->first_cycle : span_of_repeats(survey, repeats);
	const struct tft_surveyed *first = NULL;
	const struct tft_surveyed *last = NULL;

	tft_for_each(callee, &survey->callees) {
		if (callee->calls * 10 < repeats * 9 || !runs_during(callee, loop) ||
		    roles->of[callee - survey->callees.items].takes_step)
			continue;
		roles->eager_by_iterator |=
			is_eager_op(callee) && (callee->traits & TFT_TRAIT_FETCHES);
		/* With no update to go by, turns are told by counting an op's calls. */
		if (!survey->eager_updates && callee->calls % repeats)
			continue;
		first = !first || callee->first_start < first->first_start ? callee : first;
		last = !last || callee->first_start > last->first_start ? callee : last;
	}
	if (!first || !last)
		return;
	roles->eager = true;
	roles->opener_calls = survey->eager_updates ? 0 : first->calls / repeats;
	roles->of[first - survey->callees.items].opens = true;
	roles->of[last - survey->callees.items].closes = true;
}

struct tft_roles tft_roles_assign(const struct tft_survey *survey)
{
	size_t count = survey->callees.count;
	struct casting casting = { .survey = survey,
		                   .family_of = tft_alloc(count, sizeof(*casting.family_of)) };
	struct tft_roles roles = { .of = tft_alloc(count, sizeof(*roles.of)) };
	uint64_t repeats = survey->eager_updates;

	gather_families(&casting);
	cast_families(&casting);
	for (size_t i = 0; i < count; i++) {
		if (casting.family_of[i]) {
			const struct family *family =
				tft_at(&casting.families, casting.family_of[i] - 1);

			roles.of[i] = (struct tft_role){ .takes_step = family->takes_step,
				                         .completes_step = family->completes_step,
				                         .phase = family->phase };
		}
	}
	if (!repeats && !any_takes_step(&casting))
		repeats = count_repeats(survey);
	if (repeats >= 2)
		cast_eager_cycle(survey, repeats, &roles);
	tft_map_free(&casting.trained_nodes);
	free(casting.families.items);
	free(casting.family_of);
	return roles;
}
