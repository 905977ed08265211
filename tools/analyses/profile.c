#include "tools/analyses/profile.h"

#include <stdlib.h>
#include <sys/param.h>

#include "tools/analyses/findings/findings.h"
#include "tools/analyses/steps.h"

const struct tft_label tft_part_labels[TFT_PART_COUNT] = {
#define X(id, key, title) { key, title },
	TFT_PARTS(X)
};

const struct tft_label tft_budget_labels[TFT_BUDGET_COUNT] = { TFT_BUDGET(X)
#undef X
};

static const char *own_name(const struct tft_source *source)
{
	const char *task = tft_source_property(source, TFT_PROPERTY_TASK);

	if (*task)
		return task;
	return *source->name && source->name != source->path ? source->name
	                                                     : tft_file_name(source->path);
}

static void name_sources(struct tft_profile *profile)
{
	struct tft_trace *trace = profile->trace;
	struct tft_map uses = { 0 }, taken = { 0 };

	tft_for_each(source, &trace->sources)
		++*tft_map_at(&uses, (uintptr_t)tft_intern(trace, own_name(source)));
	for (size_t i = 0; i < trace->sources.count; i++) {
		const struct tft_source *source = &trace->sources.items[i];
		const char *name = tft_intern(trace, own_name(source));
		uint64_t number;

		if (*tft_map_at(&uses, (uintptr_t)name) > 1 && source->pid)
			name = tft_intern_format(trace, "%s [%lld]", name, (long long)source->pid);
		number = ++*tft_map_at(&taken, (uintptr_t)name);
		profile->sources[i].name =
			number > 1 ? tft_intern_format(trace, "%s #%d", name, (int)number) : name;
	}
	tft_map_free(&uses);
	tft_map_free(&taken);
}

static void find_steps(struct tft_profile *profile)
{
	for (size_t i = profile->trace->steps.count; i-- > 1;) {
		struct tft_source_profile *source =
			&profile->sources[profile->trace->steps.items[i].source];

		source->first_step = i;
		if (!source->step_limit)
			source->step_limit = i + 1;
	}
}

void tft_tally_add(struct tft_tally *sum, const struct tft_tally *tally)
{
	if (tally->count && (!sum->count || tally->min < sum->min))
		sum->min = tally->min;
	if (tally->max > sum->max) {
		sum->max = tally->max;
		sum->stack = tally->stack;
	}
	sum->count += tally->count;
	sum->total += tally->total;
	sum->self += tally->self;
	sum->squares += tally->squares;
	sum->wall += tally->wall;
	sum->steady_wall += tally->steady_wall;
	sum->background += tally->background;
	sum->launches += tally->launches;
	sum->bursts += tally->bursts;
	sum->device += tally->device;
	sum->waited += tally->waited;
	tft_histogram_merge(&sum->durations, &tally->durations);
}

static int measure_source(struct tft_profile *profile, uint32_t index)
{
	const struct tft_source *source = &profile->trace->sources.items[index];
	struct tft_source_profile *measured = &profile->sources[index];
	struct tft_evidence evidence = { .source = index };
	const struct tft_contention *cpu = &evidence.contention;
	double cores = strtod(tft_source_property(source, TFT_PROPERTY_CORES), NULL);
	int status;

	measured->cores = cores > 0 ? cores : NAN;
	tft_steps_select(profile, index);
	status = tft_sweep(profile, &evidence);
	if (!status) {
		measured->cores_used = cpu->sampled_time ? cpu->core_time / cpu->sampled_time : NAN;
		tft_steps_summarise(profile, index);
		tft_find_in_source(profile, &evidence);
		for (size_t site = 0; site < evidence.sites.count; site++)
			tft_tally_add(tft_at(&profile->sites, site), &evidence.sites.items[site]);
	}
	tft_evidence_free(&evidence);
	return status;
}

static bool matters_more(const struct tft_source_profile *a, const struct tft_source_profile *b)
{
	size_t a_steps = a->phases[a->main_phase].count, b_steps = b->phases[b->main_phase].count;

	return a_steps || b_steps ? a_steps > b_steps : a->slice_count > b->slice_count;
}

int tft_profile_build(struct tft_profile *profile, struct tft_trace *trace,
                      const struct tft_profile_options *options)
{
	*profile = (struct tft_profile){
		.trace = trace,
		.options = *options,
		.sources = tft_alloc(trace->sources.count, sizeof(*profile->sources)),
		.steps = tft_alloc(trace->steps.count, sizeof(*profile->steps)),
	};
	profile->steps[0].selected = !options->selection.by_steps;
	name_sources(profile);
	find_steps(profile);
	for (uint32_t i = 0; i < trace->sources.count; i++) {
		int status = measure_source(profile, i);

		if (status)
			return status;
		if (matters_more(&profile->sources[i], &profile->sources[profile->main_source]))
			profile->main_source = i;
	}
	tft_find_across_sources(profile);
	return 0;
}

void tft_profile_free(struct tft_profile *profile)
{
	tft_for_each(tally, &profile->sites)
		tft_histogram_free(&tally->durations);
	free(profile->sources);
	free(profile->steps);
	free(profile->sites.items);
	free(profile->stacks.items);
	free(profile->findings.items);
	*profile = (struct tft_profile){ 0 };
}

/* The last step of the source that has begun by then, or 0. */
static uint32_t step_before(const struct tft_profile *profile, uint32_t source, int64_t time)
{
	uint32_t low = profile->sources[source].first_step, first = low;
	uint32_t limit = profile->sources[source].step_limit;

	while (low < limit) {
		uint32_t middle = low + (limit - low) / 2;

		if (profile->trace->steps.items[middle].start <= time)
			low = middle + 1;
		else
			limit = middle;
	}
	return low > first ? low - 1 : 0;
}

uint32_t tft_profile_step_at(const struct tft_profile *profile, uint32_t source, int64_t time)
{
	uint32_t step = step_before(profile, source, time);

	return step && profile->trace->steps.items[step].end > time ? step : 0;
}

bool tft_profile_selects(const struct tft_profile *profile, uint32_t source,
                         const struct tft_event *event)
{
	uint32_t step = event->step;

	if (!step && profile->options.selection.by_steps)
		step = tft_profile_step_at(profile, source, event->start);
	return profile->steps[step].selected;
}
