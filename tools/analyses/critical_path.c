/*
 * critical_path.c - walks back from the end of a step.
 *
 * Each piece of work could start only once the last of its predecessors had ended: the producers
 * of its inputs, its launch, and the work before it on its thread or stream. Where the graph is not
 * known, that is whatever ended last. Compilations, Python samples and runs name the stretches that
 * they cover.
 */
#include "tools/analyses/critical_path.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "tools/analyses/steps.h"
#include "tools/analyses/views/views.h"
#include "tools/base/map.h"

/* Of one step. Past it, the rest of the step shows as one wait. */
#define MAX_NODES 1000000
/* Device work that starts this long after it could have has waited for another stream. */
#define OTHER_STREAM_WAIT 20000

enum role {
	ROLE_WORK,
	ROLE_RELAY,  /* a call or a receive: it ends when other work does */
	ROLE_DRIVER, /* a CUDA call */
	ROLE_COVER,
};

/* Nodes are numbered from 1, so that 0 is none. */
struct node {
	int64_t start, end;
	uint64_t run, correlation;
	uint32_t site, owner, track, stack;
	uint32_t previous;     /* the work before it on its track */
	uint32_t namesake;     /* the op before it that has its name */
	uint32_t host;         /* of a driver call: the op that made it */
	uint32_t sync;         /* its last blocking driver call */
	uint32_t earlier_sync; /* of such a call */
	enum role role;
	enum tft_activity activity;
	bool on_device;
	bool visited;
};

struct graph {
	const struct tft_profile *profile;
	struct tft_trace *trace;
	struct tft_path *path;
	int64_t start, end;
	int64_t complete_until;
	TFT_ARRAY(struct node) nodes;
	TFT_ARRAY(uint32_t) by_end; /* the work */
	TFT_ARRAY(uint32_t) covers; /* in order of start */
	struct tft_map last_on_track, last_of_name, launches;
	bool has_thunks, has_runs;
};

struct edge {
	uint32_t to;
	int64_t time; /* at which it let the next work go on */
	const char *kind;
};

static enum role role_of(const struct tft_site *site, enum tft_activity activity)
{
	if (site->kind == TFT_KIND_CUDA)
		return ROLE_DRIVER;
	if (activity == TFT_ACTIVITY_COMPILE || site->kind == TFT_KIND_PYTHON ||
	    tft_kind_is_run(site->kind))
		return ROLE_COVER;
	return activity == TFT_ACTIVITY_WAIT ? ROLE_RELAY : ROLE_WORK;
}

static void connect(struct graph *graph, uint32_t number, const struct tft_site *site)
{
	struct node *node = tft_at(&graph->nodes, number);
	uint32_t home = graph->trace->tracks.items[node->track].home;
	uint64_t *last = tft_map_at(&graph->last_on_track, node->on_device ? home : node->track);
	struct node *before = tft_at(&graph->nodes, *last);
	bool nested = *last && !node->on_device && before->end > node->start;

	if (node->role == ROLE_COVER) {
		*tft_push(&graph->covers) = number;
		graph->has_runs |= tft_kind_is_run(site->kind);
	} else if (node->role == ROLE_DRIVER) {
		/* A call outside any op stands in for one. */
		if (!nested) {
			node->role = ROLE_WORK;
			node->previous = *last;
			*last = number;
			before = node;
		}
		node->host = *last;
		if (node->correlation)
			*tft_map_at(&graph->launches, node->correlation) = number;
		if (tft_site_synchronises(site)) {
			node->earlier_sync = before->sync;
			before->sync = number;
		}
	} else if (node->role == ROLE_WORK && nested && before->activity != TFT_ACTIVITY_CLUSTER) {
		node->role = ROLE_RELAY;
	} else if (node->role == ROLE_WORK) {
		node->previous = nested ? before->previous : *last;
		*last = number;
		graph->has_thunks |= site->kind == TFT_KIND_XLA && !node->on_device;
	}
	if (site->kind == TFT_KIND_OP && !node->on_device) {
		uint64_t *namesake = tft_map_at(&graph->last_of_name, (uintptr_t)site->node);

		node->namesake = *namesake;
		*namesake = number;
	}
}

static void add_node(struct graph *graph, const struct tft_event *event)
{
	const struct tft_site *site = &graph->trace->sites.items[event->site];
	const struct tft_track *track = &graph->trace->tracks.items[event->track];
	enum tft_activity activity =
		tft_slice_activity(tft_site_activity(site), site->kind, event, track->on_device);

	if (event->background || tft_track_feeds(track) ||
	    (activity == TFT_ACTIVITY_INHERITED && site->kind != TFT_KIND_CUDA))
		return;
	if (graph->nodes.count > MAX_NODES) {
		graph->complete_until = MIN(graph->complete_until, MAX(event->start, graph->start));
		return;
	}
	*tft_push(&graph->nodes) = (struct node){
		.start = MAX(event->start, graph->start),
		.end = MIN(event->start + event->duration, graph->end),
		.run = event->run,
		.correlation = event->correlation,
		.site = event->site,
		.owner = event->owner,
		.track = event->track,
		.stack = event->stack,
		.role = role_of(site, activity),
		.activity = activity == TFT_ACTIVITY_INHERITED ? TFT_ACTIVITY_OP : activity,
		.on_device = track->on_device,
	};
	connect(graph, graph->nodes.count - 1, site);
}

static int compare_ends(const void *left, const void *right, void *nodes)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	int64_t a_end = ((struct node *)nodes)[a].end, b_end = ((struct node *)nodes)[b].end;

	return a_end != b_end ? (a_end > b_end) - (a_end < b_end) : (a > b) - (a < b);
}

static void index_work(struct graph *graph)
{
	for (uint32_t i = 1; i < graph->nodes.count; i++) {
		struct node *node = &graph->nodes.items[i];

		if (node->activity == TFT_ACTIVITY_CLUSTER && graph->has_thunks)
			node->role = ROLE_RELAY;
		if (node->role == ROLE_WORK)
			*tft_push(&graph->by_end) = i;
	}
	if (graph->by_end.count)
		qsort_r(graph->by_end.items, graph->by_end.count, sizeof(uint32_t), compare_ends,
		        graph->nodes.items);
}

/* The work that was the last to end by `time`; with `on_device`, only if it ended after `since`. */
static uint32_t last_ended(const struct graph *graph, int64_t time, bool on_device, int64_t since)
{
	size_t low = 0, limit = graph->by_end.count;

	while (low < limit) {
		size_t middle = low + (limit - low) / 2;

		if (graph->nodes.items[graph->by_end.items[middle]].end <= time)
			low = middle + 1;
		else
			limit = middle;
	}
	while (low--) {
		const struct node *node = &graph->nodes.items[graph->by_end.items[low]];

		if (on_device && node->end <= since)
			break;
		if (!node->visited && (node->on_device || !on_device))
			return graph->by_end.items[low];
	}
	return 0;
}

static void consider(const struct graph *graph, struct edge *best, uint32_t to, int64_t by,
                     const char *kind)
{
	const struct node *node = &graph->nodes.items[to];
	int64_t time = MIN(node->end, by);

	if (to && !node->visited && node->role == ROLE_WORK && node->start <= by &&
	    (!best->to || time > best->time))
		*best = (struct edge){ to, time, kind };
}

/* The latest op of this name that had begun. The walk only goes back, so later ones are dropped. */
static uint32_t latest_named(struct graph *graph, const char *name, int64_t by)
{
	uint64_t *latest = tft_map_find(&graph->last_of_name, (uintptr_t)name);

	while (latest && *latest && graph->nodes.items[*latest].start > by)
		*latest = graph->nodes.items[*latest].namesake;
	return latest ? *latest : 0;
}

/* Returns whether any producer ran in this step. */
static bool consider_inputs(struct graph *graph, struct edge *best, const struct node *node)
{
	const struct tft_site site = graph->trace->sites.items[node->site];
	bool found = false;

	for (uint32_t i = 0; i < site.input_count; i++) {
		const char *input = site.inputs[i] + (site.inputs[i][0] == '^');
		const char *name = tft_intern_bytes(graph->trace, input, strcspn(input, ":"));
		uint32_t number = latest_named(graph, name, node->start);
		const struct node *producer = &graph->nodes.items[number];

		if (!number || producer->run != node->run || producer->end > node->start)
			continue;
		found = true;
		if (producer->role != ROLE_WORK)
			number = last_ended(graph, producer->end, false, 0);
		consider(graph, best, number, node->start, "input");
	}
	return found;
}

static void consider_launch(struct graph *graph, struct edge *best, const struct node *node)
{
	const uint64_t *number = tft_map_find(&graph->launches, node->correlation);
	const struct node *call = &graph->nodes.items[number ? *number : 0];
	const char *owner = graph->trace->sites.items[node->owner ? node->owner : node->site].node;
	int64_t launched = number ? MIN(call->end, node->start) : node->start;
	uint32_t host = call->host;

	if (!host && *owner)
		host = latest_named(graph, owner, node->start);
	if (!host || graph->nodes.items[host].role != ROLE_WORK)
		host = last_ended(graph, launched, false, 0);
	consider(graph, best, host, launched, "launch");
}

static struct edge predecessor(struct graph *graph, const struct node *node)
{
	struct edge best = { .kind = "" };

	if (node->on_device)
		consider_launch(graph, &best, node);
	else if (!consider_inputs(graph, &best, node) || !best.to)
		consider(graph, &best, last_ended(graph, node->start, false, 0), node->start, "");
	consider(graph, &best, node->previous, node->start, node->on_device ? "stream" : "thread");
	if (node->on_device && best.to && best.time + OTHER_STREAM_WAIT < node->start)
		consider(graph, &best, last_ended(graph, node->start, true, best.time), node->start,
		         "device");
	return best;
}

/* An op that blocked until a device had finished hands the path over to that device. */
static struct edge blocking_work(const struct graph *graph, const struct node *node, int64_t until)
{
	struct edge best = { .kind = "" };

	for (uint32_t i = node->sync; i && !best.to && !node->on_device;
	     i = graph->nodes.items[i].earlier_sync) {
		const struct node *call = &graph->nodes.items[i];

		if (call->end <= until)
			consider(graph, &best, last_ended(graph, call->end, true, call->start),
			         call->end, "device");
	}
	return best;
}

/* Links come last first, and a wait has no site yet. */
static void walk(struct graph *graph, struct tft_path *bare)
{
	struct edge edge = { .kind = "" };
	int64_t time = graph->complete_until;
	bool before_device = false;

	consider(graph, &edge, last_ended(graph, time, false, 0), time, "");
	while (edge.to && time > graph->start) {
		struct node *node = &graph->nodes.items[edge.to];
		uint32_t site = node->owner ? node->owner : node->site;
		struct tft_link link = {
			.end = edge.time,
			.site = site,
			.track = node->track,
			.part = tft_activity_parts[node->activity],
			.name = tft_site_name(&graph->trace->sites.items[site]),
		};

		if (edge.time < time)
			*tft_push(&bare->links) = (struct tft_link){
				.start = edge.time,
				.end = time,
				.name = before_device ? "(device, waiting to start)" : NULL
			};
		before_device = node->on_device;
		edge = blocking_work(graph, node, link.end);
		/* The walk may come back to it, for the launch. */
		node->visited = !edge.to;
		link.start = time = edge.to ? edge.time : node->start;
		if (!edge.to)
			edge = predecessor(graph, node);
		link.after = edge.kind;
		if (link.start < link.end)
			*tft_push(&bare->links) = link;
	}
	if (time > graph->start)
		*tft_push(&bare->links) = (struct tft_link){ .start = graph->start, .end = time };
}

static void name_wait(const struct graph *graph, struct tft_link *link, const struct node *cover)
{
	const struct tft_source *source =
		&graph->trace->sources.items[graph->trace->steps.items[graph->path->step].source];
	const struct tft_frame *frame = tft_blamed_frame(graph->trace, cover ? cover->stack : 0);
	bool in_python =
		!cover && graph->has_runs && *tft_source_property(source, TFT_PROPERTY_PYTHON);

	link->after = "";
	link->part = TFT_PART_IDLE;
	if (link->name)
		return;
	link->part = in_python ? TFT_PART_PYTHON : TFT_PART_IDLE;
	link->name = in_python ? "(Python between calls)"
	             : cover   ? "(TensorFlow, between ops)"
	                       : "(waiting)";
	if (cover && cover->activity == TFT_ACTIVITY_SAMPLE && frame) {
		bool saves = tft_stack_saves_checkpoint(&graph->trace->stacks.items[cover->stack]);

		link->part = saves ? TFT_PART_CHECKPOINT : TFT_PART_PYTHON;
		link->name = tft_frame_label(graph->trace, frame);
		link->site = cover->site;
		link->track = cover->track;
	}
}

static void append(struct graph *graph, struct tft_link link, const struct node *cover)
{
	struct tft_path *path = graph->path;
	struct tft_link *last =
		path->links.count ? &path->links.items[path->links.count - 1] : NULL;

	if (cover && cover->activity == TFT_ACTIVITY_COMPILE) {
		link.site = cover->site;
		link.track = cover->track;
		link.part = TFT_PART_COMPILE;
		link.after = "";
		link.name =
			tft_intern_format(graph->trace, "(compiling %s)",
		                          tft_site_name(&graph->trace->sites.items[cover->site]));
	} else if (!link.site) {
		name_wait(graph, &link, cover);
	}
	if (last && last->name == link.name && last->site == link.site && !*link.after)
		last->end = link.end;
	else
		*tft_push(&path->links) = link;
}

/* Reverses the links, and splits them wherever a cover begins or ends. */
static void cover_links(struct graph *graph, const struct tft_path *bare)
{
	TFT_ARRAY(const struct node *) open = { 0 };
	const struct node *nodes = graph->nodes.items;
	size_t next = 0;

	for (size_t i = bare->links.count; i-- > 0;) {
		struct tft_link link = bare->links.items[i];

		for (int64_t end = link.end; link.start < end;
		     link.start = link.end, link.after = "") {
			const struct node *cover = NULL;
			size_t kept = 0;

			for (; next < graph->covers.count &&
			       nodes[graph->covers.items[next]].start <= link.start;
			     next++)
				*tft_push(&open) = &nodes[graph->covers.items[next]];
			link.end = next < graph->covers.count
			                   ? MIN(end, nodes[graph->covers.items[next]].start)
			                   : end;
			tft_for_each(candidate, &open) {
				if ((*candidate)->end <= link.start)
					continue;
				link.end = MIN(link.end, (*candidate)->end);
				if (!cover || (*candidate)->activity < cover->activity)
					cover = *candidate;
				open.items[kept++] = *candidate;
			}
			open.count = kept;
			append(graph, link, cover);
		}
	}
	free(open.items);
}

static void finish(struct graph *graph)
{
	struct tft_path bare = { 0 };

	index_work(graph);
	walk(graph, &bare);
	cover_links(graph, &bare);
	if (graph->complete_until < graph->end) {
		append(graph,
		       (struct tft_link){ .start = graph->complete_until, .end = graph->end },
		       NULL);
		tft_trace_warn(graph->trace,
		               "a critical path follows only the first %s slices of its step",
		               TFT_COUNT(MAX_NODES));
	}
	free(bare.links.items);
	free(graph->nodes.items);
	free(graph->by_end.items);
	free(graph->covers.items);
	tft_map_free(&graph->last_on_track);
	tft_map_free(&graph->last_of_name);
	tft_map_free(&graph->launches);
}

typedef TFT_ARRAY(struct graph) graph_list;

static bool collect(void *state, const struct tft_event *event)
{
	bool wanted = false;

	tft_for_each(graph, (graph_list *)state) {
		wanted |= event->start < graph->end;
		if (event->type == TFT_EVENT_SLICE && event->start < graph->end &&
		    event->start + event->duration > graph->start)
			add_node(graph, event);
	}
	return wanted;
}

static int find_in_source(const struct tft_profile *profile, uint32_t source,
                          struct tft_path *paths, size_t count)
{
	graph_list graphs = { 0 };
	int status = 0;

	for (size_t i = 0; i < count; i++) {
		const struct tft_step *step = &profile->trace->steps.items[paths[i].step];
		struct graph *graph;

		if (!paths[i].step || step->source != source)
			continue;
		graph = tft_push(&graphs);
		graph->profile = profile;
		graph->trace = profile->trace;
		graph->path = &paths[i];
		graph->start = tft_time_add(step->start, 0);
		graph->end = graph->complete_until = graph->start + tft_step_length(step);
		tft_extend(&graph->nodes, 1);
	}
	if (graphs.count)
		status = tft_visit_events(profile, source, collect, &graphs);
	tft_for_each(graph, &graphs)
		finish(graph);
	free(graphs.items);
	return status;
}

int tft_paths_find(const struct tft_profile *profile, struct tft_path *paths, size_t count)
{
	int status = 0;

	for (uint32_t source = 0; !status && source < profile->trace->sources.count; source++)
		status = find_in_source(profile, source, paths, count);
	return status;
}
