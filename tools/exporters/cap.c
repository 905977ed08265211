#include "tools/exporters/cap.h"

#include <stdlib.h>
#include <string.h>

#include "tools/analyses/units.h"
#include "tools/stream/heap.h"

#define LOOSE_SHARE 4 /* loose events may claim a quarter of the cap, and what steps leave */
#define CLASS_BITS 3  /* durations fall into eight classes for each power of two */
#define CLASS_COUNT (64 << CLASS_BITS)
#define COUNTER_WEIGHT_NS 1000000 /* a counter's sample ranks with slices this long */

enum fate {
	DROPPED,
	WHOLE,
	LOOSE
};

enum order {
	FIRST,
	SLOWEST,
	LAST,
	ORDER_COUNT
};

struct tft_cap {
	struct tft_trace *trace;
	uint64_t room;
	/* By step. Item 0 is the time between steps. */
	uint64_t *sizes;
	uint8_t *fates;
	uint32_t current_step; /* the latest to begin */
	bool fates_known;
	uint64_t step_count, whole_count, loose_step_count;

	uint64_t loose_count;
	uint64_t loose_classes[CLASS_COUNT];
	bool thins;
	unsigned lowest_class; /* that stays; `room` is then how many of that class still may */
};

struct tft_cap *tft_cap_new(struct tft_trace *trace, uint64_t max_events)
{
	struct tft_cap *cap = tft_alloc(1, sizeof(*cap));

	cap->trace = trace;
	cap->room = max_events;
	cap->sizes = tft_alloc(trace->steps.count, sizeof(*cap->sizes));
	cap->fates = tft_alloc(trace->steps.count, sizeof(*cap->fates));
	cap->fates[0] = LOOSE;
	return cap;
}

void tft_cap_free(struct tft_cap *cap)
{
	if (!cap)
		return;
	free(cap->sizes);
	free(cap->fates);
	free(cap);
}

/* The step whose fate the event shares. */
static uint32_t host_of(struct tft_cap *cap, const struct tft_event *event)
{
	const struct tft_trace *trace = cap->trace;
	const struct tft_step *current = &trace->steps.items[cap->current_step];
	uint32_t process = trace->tracks.items[event->track].process;

	if (trace->tracks.items[event->track].of_steps)
		cap->current_step = event->step;
	if (event->step)
		return event->step;
	if (event->start < current->end &&
	    current->source == trace->processes.items[process].source)
		return cap->current_step;
	return 0;
}

static unsigned class_of(const struct tft_cap *cap, const struct tft_event *event)
{
	uint64_t weight = event->type == TFT_EVENT_COUNTER ? COUNTER_WEIGHT_NS : event->duration;
	unsigned shift;

	if (cap->trace->tracks.items[event->track].of_steps)
		return CLASS_COUNT - 1;
	if (weight < 1U << CLASS_BITS)
		return weight;
	shift = 63 - __builtin_clzll(weight) - CLASS_BITS;
	return (shift << CLASS_BITS) + (weight >> shift);
}

static int64_t shortest_in_class(unsigned class)
{
	unsigned shift = class >> CLASS_BITS ? (class >> CLASS_BITS) - 1 : 0;

	return class == CLASS_COUNT - 1 ? INT64_MAX
	                                : (int64_t)(class - (shift << CLASS_BITS)) << shift;
}

void tft_cap_survey(struct tft_cap *cap, const struct tft_event *event)
{
	uint32_t host = host_of(cap, event);

	if (event->type == TFT_EVENT_ARROW)
		return;
	if (!cap->fates_known)
		cap->sizes[host]++;
	if (cap->fates[host] == LOOSE)
		cap->loose_classes[class_of(cap, event)]++;
}

static void rank_steps(struct tft_cap *cap, tft_heap *orders)
{
	for (size_t i = 1; i < cap->trace->steps.count; i++) {
		int64_t start = tft_time_add(cap->trace->steps.items[i].start, 0);
		int64_t end = tft_time_add(cap->trace->steps.items[i].end, 0);

		if (!cap->sizes[i])
			continue;
		cap->step_count++;
		tft_heap_push(&orders[FIRST], (struct tft_rank){ .key = start, .value = i });
		tft_heap_push(&orders[SLOWEST],
		              (struct tft_rank){ .key = start - end, .value = i });
		tft_heap_push(&orders[LAST], (struct tft_rank){ .key = -start, .value = i });
	}
}

static uint64_t room_for_steps(const struct tft_cap *cap)
{
	uint64_t share = cap->room / LOOSE_SHARE;

	return cap->room - (cap->loose_count < share ? cap->loose_count : share);
}

static void loosen_oversized(struct tft_cap *cap, const tft_heap *orders)
{
	uint64_t room = room_for_steps(cap);

	for (enum order order = 0; cap->step_count && order < ORDER_COUNT; order++) {
		size_t step = orders[order].items[0].value;

		if (cap->sizes[step] > room && cap->fates[step] != LOOSE) {
			cap->fates[step] = LOOSE;
			cap->loose_count += cap->sizes[step];
			cap->loose_step_count++;
		}
	}
}

/* The order that has taken the least, of those that can take more; or ORDER_COUNT. */
static enum order next_turn(const tft_heap *orders, const uint64_t *taken)
{
	enum order turn = ORDER_COUNT;

	for (enum order order = 0; order < ORDER_COUNT; order++) {
		if (orders[order].count && (turn == ORDER_COUNT || taken[order] < taken[turn]))
			turn = order;
	}
	return turn;
}

static void keep_whole_steps(struct tft_cap *cap, tft_heap *orders)
{
	uint64_t taken[ORDER_COUNT] = { 0 };
	uint64_t room = room_for_steps(cap);

	for (enum order turn; (turn = next_turn(orders, taken)) != ORDER_COUNT;) {
		size_t step = tft_heap_pop(&orders[turn]).value;

		if (cap->fates[step] != DROPPED)
			continue;
		if (cap->sizes[step] > room) {
			orders[turn].count = 0;
			continue;
		}
		cap->fates[step] = WHOLE;
		cap->whole_count++;
		taken[turn] += cap->sizes[step];
		room -= cap->sizes[step];
		cap->room -= cap->sizes[step];
	}
}

static void choose_steps(struct tft_cap *cap)
{
	tft_heap orders[ORDER_COUNT] = { 0 };

	cap->loose_count = cap->sizes[0];
	rank_steps(cap, orders);
	loosen_oversized(cap, orders);
	keep_whole_steps(cap, orders);
	for (enum order order = 0; order < ORDER_COUNT; order++)
		free(orders[order].items);
}

static void choose_lowest_class(struct tft_cap *cap)
{
	cap->thins = cap->loose_count > cap->room;
	cap->lowest_class = CLASS_COUNT - 1;
	while (cap->lowest_class && cap->loose_classes[cap->lowest_class] < cap->room)
		cap->room -= cap->loose_classes[cap->lowest_class--];
}

static bool everything_fits(const struct tft_cap *cap)
{
	uint64_t total = 0;

	for (size_t i = 0; i < cap->trace->steps.count; i++)
		total += cap->sizes[i];
	return total <= cap->room;
}

bool tft_cap_decide(struct tft_cap *cap)
{
	cap->current_step = 0;
	if (!cap->fates_known) {
		cap->fates_known = true;
		if (everything_fits(cap)) {
			memset(cap->fates, WHOLE, cap->trace->steps.count);
			return true;
		}
		choose_steps(cap);
		if (cap->loose_step_count) {
			memset(cap->loose_classes, 0, sizeof(cap->loose_classes));
			return false;
		}
	}
	choose_lowest_class(cap);
	return true;
}

bool tft_cap_keeps(struct tft_cap *cap, const struct tft_event *event)
{
	enum fate fate = cap->fates[host_of(cap, event)];
	unsigned class;

	if (fate != LOOSE || !cap->thins)
		return fate != DROPPED;
	if (event->type == TFT_EVENT_ARROW)
		return false;
	class = class_of(cap, event);
	if (class != cap->lowest_class || !cap->room)
		return class > cap->lowest_class;
	cap->room--;
	return true;
}

static const char *describe_loose(const struct tft_cap *cap)
{
	const char *which = "all the work";

	if (cap->thins)
		which = tft_intern_format(cap->trace, "the longest slices (from about %s)",
		                          TFT_TIME(shortest_in_class(cap->lowest_class)));
	if (cap->loose_step_count)
		return tft_intern_format(cap->trace, "%s of %s step%s too large to keep whole%s",
		                         which, TFT_COUNT(cap->loose_step_count),
		                         TFT_PLURAL(cap->loose_step_count),
		                         cap->sizes[0] ? " and outside steps" : "");
	return cap->step_count ? tft_intern_format(cap->trace, "%s outside steps", which) : which;
}

const char *tft_cap_describe(const struct tft_cap *cap)
{
	if (!cap->whole_count)
		return describe_loose(cap);
	return tft_intern_format(
		cap->trace, "%s of %s steps%s%s%s", TFT_COUNT(cap->whole_count),
		TFT_COUNT(cap->step_count),
		cap->whole_count < cap->step_count ? " (the first, the slowest and the last)" : "",
		cap->loose_count ? ", and " : "", cap->loose_count ? describe_loose(cap) : "");
}
