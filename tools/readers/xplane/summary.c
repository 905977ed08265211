#include "tools/readers/xplane/summary.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static const struct {
	const char *name;
	unsigned cuts; /* the lanes whose slices end when a new outermost one starts here */
} lanes[TFT_SUMMARY_LANE_COUNT] = {
	[TFT_SUMMARY_STEPS] = { "Steps", 0 },
	[TFT_SUMMARY_LAUNCHES] = { "Launch Stats", 0 },
	[TFT_SUMMARY_SCOPES] = { "Framework Name Scope", 1 << TFT_SUMMARY_OPS },
	[TFT_SUMMARY_OPS] = { "Framework Ops", 0 },
	[TFT_SUMMARY_MODULES] = { "XLA Modules", 1 << TFT_SUMMARY_SCOPES | 1 << TFT_SUMMARY_OPS |
	                                                 1 << TFT_SUMMARY_HLO_OPS },
	[TFT_SUMMARY_HLO_OPS] = { "XLA Ops", 0 },
	[TFT_SUMMARY_SOURCE] = { "Source code", 0 },
	[TFT_SUMMARY_OFFLOADS] = { "Host Offload Ops", 0 },
};

static uint32_t track_of(struct tft_summary *summary, enum tft_summary_lane lane)
{
	struct tft_trace *trace = summary->import->trace;
	uint32_t *track = &summary->lanes[lane].track;

	if (!*track) {
		struct tft_track made = {
			.process = summary->process,
			.name = tft_intern_format(trace, "%s%s", lanes[lane].name, summary->suffix),
			.on_device = true,
			.repeats = true,
		};

		*track = 1 + tft_trace_add_track(trace, &made);
	}
	return *track - 1;
}

static void close_from(struct tft_summary *summary, enum tft_summary_lane lane, size_t level)
{
	struct tft_summary_stack *stack = &summary->lanes[lane];

	for (size_t i = level; i < stack->open.count; i++) {
		const struct tft_summary_span *span = &stack->open.items[i];
		struct tft_event event = {
			.start = span->start,
			.duration = span->end - span->start,
			.track = track_of(summary, lane),
			.site = span->site,
		};

		tft_xplane_emit(summary->import, &event,
		                &(struct tft_xplane_context){ .group = span->group });
	}
	stack->open.count = MIN(stack->open.count, level);
}

static void cover(struct tft_summary *summary, enum tft_summary_lane lane, const uint32_t *sites,
                  size_t count, struct tft_summary_span span)
{
	struct tft_summary_stack *stack = &summary->lanes[lane];
	size_t level = 0;

	if (!count)
		return;
	for (; level < count && level < stack->open.count; level++) {
		struct tft_summary_span *open = &stack->open.items[level];

		if (open->site != sites[level] || open->period != span.period)
			break;
		open->end = MAX(open->end, span.end);
	}
	close_from(summary, lane, level);
	for (int other = 0; !level && other < TFT_SUMMARY_LANE_COUNT; other++)
		if (lanes[lane].cuts >> other & 1)
			close_from(summary, other, 0);
	for (; level < count; level++) {
		span.site = sites[level];
		*tft_push(&stack->open) = span;
	}
}

static uint32_t titled(struct tft_summary *summary, const char *title)
{
	return tft_trace_add_site(summary->import->trace, &(struct tft_site){ .name = title });
}

/* True if the path is new: push its sites, and then show it. */
static bool begin_path(struct tft_summary *summary, uint64_t key, size_t *at)
{
	uint64_t *start = tft_map_at(&summary->paths, key);
	bool is_new = !*start;

	if (is_new) {
		tft_push(&summary->path_sites);
		*start = summary->path_sites.count;
	}
	*at = *start;
	return is_new;
}

static void extend_path(struct tft_summary *summary, size_t at, const char *title, size_t size)
{
	uint32_t site = titled(summary, tft_intern_bytes(summary->import->trace, title, size));

	*tft_push(&summary->path_sites) = site;
	summary->path_sites.items[at - 1]++;
}

/* Adds each part of the text that a separator follows. Returns the rest. */
static const char *split_into_path(struct tft_summary *summary, size_t at, const char *text,
                                   const char *separator)
{
	for (const char *end; (end = strstr(text, separator)); text = end + strlen(separator))
		extend_path(summary, at, text, end - text);
	return text;
}

static void show_path(struct tft_summary *summary, enum tft_summary_lane lane, size_t at,
                      struct tft_summary_span span)
{
	const uint32_t *sites = summary->path_sites.items + at;

	cover(summary, lane, sites, sites[-1], span);
}

void tft_summary_add(struct tft_summary *summary, enum tft_summary_lane lane, const char *title,
                     struct tft_summary_span span)
{
	size_t size = strlen(title), at;

	if (begin_path(summary, tft_hash_combine(tft_hash_bytes(title, size), lane), &at))
		extend_path(summary, at, title, size);
	show_path(summary, lane, at, span);
}

void tft_summary_add_op(struct tft_summary *summary, uint32_t op, struct tft_summary_span span)
{
	size_t at;

	if (!op) {
		tft_summary_add(summary, TFT_SUMMARY_OPS, ":", span);
		return;
	}
	if (begin_path(summary, tft_hash_combine(op, TFT_SUMMARY_SCOPES), &at))
		split_into_path(summary, at, summary->import->trace->sites.items[op].node, "/");
	show_path(summary, TFT_SUMMARY_SCOPES, at, span);
	cover(summary, TFT_SUMMARY_OPS, &op, 1, span);
}

void tft_summary_add_hlo(struct tft_summary *summary, const char *names,
                         struct tft_summary_span span)
{
	uint64_t key = tft_hash_combine(tft_hash_bytes(names, strlen(names)), TFT_SUMMARY_HLO_OPS);
	size_t at;

	if (begin_path(summary, key, &at)) {
		names = split_into_path(summary, at, names, "::");
		extend_path(summary, at, names, strlen(names));
	}
	show_path(summary, TFT_SUMMARY_HLO_OPS, at, span);
}

void tft_summary_add_stack(struct tft_summary *summary, uint32_t stack,
                           struct tft_summary_span span)
{
	struct tft_trace *trace = summary->import->trace;
	const struct tft_stack *code = &trace->stacks.items[stack];
	size_t at;

	if (begin_path(summary, tft_hash_combine(stack, TFT_SUMMARY_SOURCE), &at)) {
		for (uint32_t i = code->frame_count; i--;) {
			const char *title =
				tft_intern_format(trace, "%s:%u", basename(code->frames[i].file),
			                          code->frames[i].line);

			extend_path(summary, at, title, strlen(title));
		}
	}
	show_path(summary, TFT_SUMMARY_SOURCE, at, span);
}

void tft_summary_add_offload(struct tft_summary *summary, const char *instruction,
                             struct tft_summary_span span)
{
	const char *start = strstr(instruction, "-start");
	const char *half = start ?: strstr(instruction, "-done");
	const char *number = strrchr(instruction, '.') ?: ".0";
	uint64_t *latest;

	if (!half)
		return;
	span.site =
		titled(summary, tft_intern_format(summary->import->trace, "offload-%.*s%s",
	                                          (int)(half - instruction), instruction, number));
	/* An empty start sorts after the end that begins at the same instant. */
	latest = tft_map_at(&summary->offloads, span.site);
	if (start) {
		*latest = *latest == ~(uint64_t)span.start ? 0 : span.start;
		return;
	}
	if ((int64_t)*latest > 0)
		span.start = *latest;
	*latest = ~(uint64_t)span.start;
	cover(summary, TFT_SUMMARY_OFFLOADS, &span.site, 1, span);
	close_from(summary, TFT_SUMMARY_OFFLOADS, 0);
}

void tft_summary_close(struct tft_summary *summary)
{
	for (int lane = 0; lane < TFT_SUMMARY_LANE_COUNT; lane++) {
		close_from(summary, lane, 0);
		free(summary->lanes[lane].open.items);
	}
	tft_map_free(&summary->paths);
	tft_map_free(&summary->offloads);
	free(summary->path_sites.items);
}
