/* survey.h - the top-level runs of a process, and what each of them did. */
#pragma once

#include "tools/readers/recording/process.h"

/* A function, a session's set of fetches, or an eager op at one line of the program. */
struct tft_surveyed {
	const struct tft_catalog_site *site;
	const char *title; /* the same for a function's retraces */
	uint64_t calls;
	uint64_t computes; /* ops that did real work, over all calls */
	uint64_t fetches;
	uint64_t batches; /* calls that fetched one of a known size */
	uint64_t applied; /* times that its gradients were followed by a run that only updates */
	uint64_t updates; /* a hash of the nodes by which its first call updated variables */
	int64_t total_ns;
	int64_t first_start;
	int64_t last_start;
	unsigned traits;
	TFT_ARRAY(const char *) nodes; /* the names of its first few thousand ops that compute */
};

/* One top-level run, or the library's count of a callee's calls. */
struct tft_surveyed_run {
	int64_t start;
	int64_t end;
	uint32_t callee;
	uint32_t thread;
	uint32_t traits;
	uint32_t computes;
	uint32_t batch_size;
	bool unfinished;
	bool is_count;
	uint64_t calls;
};

struct tft_survey {
	TFT_ARRAY(struct tft_surveyed) callees;
	size_t thread_count;
	uint64_t eager_updates;          /* times that an eager update followed an eager gradient */
	struct tft_interval first_cycle; /* from the first of those to the second */
	uint64_t whole_runs;             /* that were not overwritten */
	uint64_t empty_runs;             /* of those, with no op */
	uint64_t stray_ops;              /* with no run */
	struct tft_cursor *runs;
};

/* Free it even if this fails. */
int tft_survey_take(struct tft_survey *survey, struct tft_recorded *recorded);
/* Calls `see` for each run, in order of start. */
int tft_survey_replay(const struct tft_survey *survey,
                      void (*see)(void *context, const struct tft_surveyed_run *run),
                      void *context);
void tft_survey_free(struct tft_survey *survey);
