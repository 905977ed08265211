/* own.c - reads back what `tftrace convert` wrote, with all that the reports need. */
#include <stdlib.h>
#include <string.h>

#include "tools/readers/chrome/import.h"

#define MAX_FRAMES 256

static const char *text_of(struct tft_import *import, const cJSON *object, const char *key)
{
	return tft_intern(import->trace, tft_json_text(tft_json_get(object, key)));
}

static struct tft_interval interval_of(const cJSON *object)
{
	int64_t start = tft_time_clamp(tft_json_integer_or(tft_json_get(object, "start_ns"), 0));
	int64_t end = tft_time_clamp(tft_json_integer_or(tft_json_get(object, "end_ns"), 0));

	return (struct tft_interval){ start, end > start ? end : start };
}

static void restore_feature(struct tft_import *import, struct tft_source *source, const cJSON *json)
{
	const char *state = text_of(import, json, "state");

	*tft_push(&source->features) = (struct tft_feature){
		.name = text_of(import, json, "name"),
		.state = !strcmp(state, "on")    ? TFT_FEATURE_ON
		         : !strcmp(state, "off") ? TFT_FEATURE_OFF
		                                 : TFT_FEATURE_MISSING,
		.text = text_of(import, json, "text"),
	};
}

static void restore_source(struct tft_import *import, struct tft_draft *draft, const cJSON *json)
{
	struct tft_source *source = tft_draft_source(draft);
	const cJSON *lists[] = { tft_json_get(json, "pids"), tft_json_get(json, "properties"),
		                 tft_json_get(json, "features"), tft_json_get(json, "blind") };
	const cJSON *item;

	source->host = text_of(import, json, "host");
	source->name = text_of(import, json, "name");
	source->pid = tft_json_integer_or(tft_json_get(json, "pid"), 0);
	source->absolute = cJSON_IsTrue(tft_json_get(json, "absolute"));
	source->start = interval_of(json).start;
	source->end = interval_of(json).end;
	cJSON_ArrayForEach(item, lists[0]) tft_import_process(import, tft_json_text_or(item, "0"))
		->draft = draft;
	cJSON_ArrayForEach(item, lists[1]) tft_source_set_property(
		import->trace, draft->source, item->string, tft_json_text(item));
	cJSON_ArrayForEach(item, lists[2]) restore_feature(import, source, item);
	cJSON_ArrayForEach(item, lists[3])
	{
		struct tft_interval blind = interval_of(item);

		if (!source->blind.count ||
		    blind.start >= source->blind.items[source->blind.count - 1].end)
			*tft_push(&source->blind) = blind;
	}
}

void tft_import_own_sources(struct tft_import *import, const cJSON *metadata)
{
	const cJSON *sources = tft_json_get(metadata, "sources"), *json;

	cJSON_ArrayForEach(json, sources)
	{
		struct tft_draft *draft = tft_alloc(1, sizeof(*draft));

		*draft = (struct tft_draft){ .trace = import->trace,
			                     .path = import->input->path,
			                     .format = TFT_OWN_FORMAT };
		*tft_push(&import->own_drafts) = draft;
		restore_source(import, draft, json);
	}
}

static enum tft_kind take_kind(struct tft_import_item *item)
{
	static const char *const names[TFT_KIND_COUNT] = {
		[TFT_KIND_SESSION_RUN] = "session", [TFT_KIND_FUNCTION_RUN] = "function",
		[TFT_KIND_EAGER_RUN] = "eager",     [TFT_KIND_TRACING] = "tracing",
		[TFT_KIND_GRAPPLER] = "grappler",   [TFT_KIND_XLA_COMPILE] = "xla",
		[TFT_KIND_PYTHON] = "python",
	};
	const char *name = tft_json_text_or(tft_json_get(item->args, "kind"), "");
	enum tft_kind first = TFT_KIND_COUNT;

	for (enum tft_kind kind = 0; kind < TFT_KIND_COUNT; kind++) {
		if (strcmp(item->category, tft_kind_category(kind)) != 0)
			continue;
		if (names[kind] && !strcmp(name, names[kind]) && tft_import_take(item, "kind"))
			return kind;
		if (first == TFT_KIND_COUNT)
			first = kind;
	}
	return first == TFT_KIND_COUNT ? TFT_KIND_OTHER : first;
}

/* "file:line" or "file". Changes the text. */
static struct tft_frame parse_frame(const char *function, char *place)
{
	char *colon = strrchr(place, ':');
	uint32_t line = 0;

	if (colon && colon[1] && strspn(colon + 1, "0123456789") == strlen(colon + 1)) {
		line = strtoul(colon + 1, NULL, 10);
		*colon = '\0';
	}
	return (struct tft_frame){ function, place, line };
}

/* Lines of "function (file:line)". Changes the text. */
static uint32_t parse_stack(struct tft_trace *trace, char *text)
{
	struct tft_frame frames[MAX_FRAMES];
	size_t count = 0;

	for (char *line; count < MAX_FRAMES && (line = strsep(&text, "\n"));) {
		char *open = strrchr(line, ')');
		int depth = 0;

		/* Both parts may hold brackets, so the last one's partner is looked for. */
		if (!open)
			continue;
		for (*open = '\0'; open > line && (*open != '(' || depth--); open--)
			depth += *open == ')';
		if (open == line)
			continue;
		open[-1] = '\0';
		frames[count++] = parse_frame(line, open + 1);
	}
	return count ? tft_trace_add_stack(trace, frames, count) : 0;
}

static uint32_t take_stack(struct tft_import *import, struct tft_import_item *item)
{
	const char *place = tft_json_text(tft_json_get(item->args, "source"));
	const char *function = tft_json_text(tft_json_get(item->args, "function"));
	const char *lines = tft_json_text(tft_import_take(item, "stack"));
	uint64_t *known;

	if (place && function) {
		tft_import_take(item, "source");
		tft_import_take(item, "function");
		if (!lines)
			lines = tft_intern_format(import->trace, "%s (%s)", function, place);
	}
	if (!lines)
		return 0;
	known = tft_map_at(&import->stacks, tft_hash_bytes(lines, strlen(lines)));
	if (!*known) {
		char *copy = tft_format("%s", lines);

		*known = parse_stack(import->trace, copy);
		free(copy);
	}
	return *known;
}

static uint32_t take_step(struct tft_draft *draft, struct tft_import_item *item)
{
	const char *name = tft_json_text_or(tft_json_get(item->args, "phase"), "");
	int64_t batch_id;

	if (!tft_json_integer(tft_json_get(item->args, "batch_id"), &batch_id))
		return 0;
	for (enum tft_phase phase = 0; phase < TFT_PHASE_COUNT; phase++) {
		if (strcmp(name, tft_phase_name(phase)) != 0)
			continue;
		tft_import_take(item, "phase");
		tft_import_take(item, "batch_id");
		return tft_draft_step(draft, phase, batch_id);
	}
	return 0;
}

static bool take_flag(struct tft_import_item *item, const char *key)
{
	return cJSON_IsTrue(tft_json_get(item->args, key)) && tft_import_take(item, key);
}

static uint64_t take_number(struct tft_import_item *item, const char *key)
{
	int64_t number = tft_json_integer_or(tft_json_get(item->args, key), 0);

	return number && tft_import_take(item, key) ? number : 0;
}

static void restore_step(struct tft_import_item *item)
{
	struct tft_step *step = tft_draft_bound_step(item->thread->process->draft, &item->event);

	step->epoch = (int32_t)tft_json_integer_or(tft_json_get(item->args, "epoch"), -1);
	step->batch_size = take_number(item, "batch_size");
}

static uint64_t op_key(const struct tft_import_item *item, const char *type, const char *node)
{
	uint64_t key = tft_hash_combine(item->thread->process->draft->source,
	                                tft_hash_bytes(type, strlen(type)));

	return tft_hash_combine(key, tft_hash_bytes(node, strlen(node)));
}

/* An op begins before whatever it owns, so the latest of that name is the one. */
static uint32_t find_owner(struct tft_import *import, const struct tft_import_item *item,
                           const cJSON *type, const cJSON *node)
{
	struct tft_site site = { .kind = TFT_KIND_OP,
		                 .name = tft_json_text(type),
		                 .node = tft_json_text_or(node, "") };
	const uint64_t *known;

	if (!site.name)
		return 0;
	known = tft_map_find(&import->op_sites,
	                     op_key(item, site.name, *site.node ? site.node : site.name));
	return known ? *known : tft_trace_add_site(import->trace, &site);
}

static void describe_op(struct tft_import *import, struct tft_import_item *item)
{
	struct tft_site *site = &item->site;
	uint64_t key;

	tft_import_take_op(import, item);
	key = op_key(item, site->name, site->node);
	/* An eager op is named after its type, and has the stack of each call instead of one
	 * origin. */
	if (site->input_count || strcmp(site->node, site->name) != 0) {
		site->origin = item->event.stack;
		item->event.stack = 0;
	}
	item->event.site = tft_trace_add_site(import->trace, site);
	*tft_map_at(&import->op_sites, key) = item->event.site;
}

static void describe_counter(struct tft_import *import, struct tft_import_item *item)
{
	const cJSON *change = tft_json_get(item->json, "change");
	const struct tft_draft *draft = item->thread->process->draft;

	if (!change)
		return;
	tft_import_make_memory(item, tft_json_integer_or(tft_json_get(change, "bytes"), 0),
	                       tft_json_integer_or(tft_json_get(item->args, "bytes"), 0));
	item->event.memory.address =
		strtoull(tft_json_text_or(tft_json_get(change, "address"), "0"), NULL, 10);
	item->event.owner = find_owner(import, item, tft_json_get(change, "op"),
	                               tft_json_get(change, "op_name"));
	if (draft->current_step &&
	    item->event.start <= draft->steps.items[draft->current_step - 1].step.end)
		item->event.step = draft->current_step;
}

static bool describe(struct tft_import *import, struct tft_import_item *item)
{
	struct tft_event *event = &item->event;

	if (event->type == TFT_EVENT_COUNTER) {
		describe_counter(import, item);
		return true;
	}
	item->site.kind = take_kind(item);
	item->site.device = tft_json_text(tft_import_take(item, "device"));
	event->step = take_step(item->thread->process->draft, item);
	event->stack = take_stack(import, item);
	event->run = take_number(item, "run");
	event->correlation = take_number(item, "correlation");
	event->unfinished |= take_flag(item, "unfinished");
	event->background = take_flag(item, "background");
	event->async |= take_flag(item, "async");
	if (item->site.kind == TFT_KIND_STEP && event->step) {
		restore_step(item);
		return false;
	}
	if (item->site.kind == TFT_KIND_STEP)
		item->site.kind = TFT_KIND_OTHER;
	if (item->site.kind == TFT_KIND_OP) {
		describe_op(import, item);
		return true;
	}
	item->site.node = tft_json_text(tft_import_take(item, "name"));
	event->owner = find_owner(import, item, tft_import_take(item, "op"),
	                          tft_import_take(item, "op_name"));
	return true;
}

static bool claims(const struct tft_import *import, const struct tft_import_process *process)
{
	(void)process;
	return import->own_drafts.count;
}

const struct tft_dialect tft_own_dialect = { .claims = claims, .describe = describe };
