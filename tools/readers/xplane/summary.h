/*
 * summary.h - the lanes that sum up a device's kernels: by module, name scope, op and source line.
 *
 * TensorFlow wrote them into the file up to 2.10; since then, whoever reads it derives them. In
 * each, a slice grows for as long as kernel after kernel has the same name there.
 */
#pragma once

#include "tools/readers/xplane/programs.h"

enum tft_summary_lane {
	TFT_SUMMARY_STEPS,
	TFT_SUMMARY_LAUNCHES,
	TFT_SUMMARY_SCOPES,
	TFT_SUMMARY_OPS,
	TFT_SUMMARY_MODULES,
	TFT_SUMMARY_HLO_OPS,
	TFT_SUMMARY_SOURCE,
	TFT_SUMMARY_OFFLOADS,
	TFT_SUMMARY_LANE_COUNT
};

/* A stretch of time, and what must be equal for the next to be joined to it. */
struct tft_summary_span {
	int64_t start, end;
	uint32_t site;
	uint32_t group;
	uint64_t period;
};

struct tft_summary_stack {
	uint32_t track;                          /* plus one, once it is made */
	TFT_ARRAY(struct tft_summary_span) open; /* outermost first */
};

/* Ready once its first three members are set. */
struct tft_summary {
	struct tft_xplane_import *import;
	uint32_t process;
	const char *suffix; /* of its lanes' names */
	struct tft_summary_stack lanes[TFT_SUMMARY_LANE_COUNT];
	/* The sites that each op's scopes and each stack's lines come to: a count, then those. */
	struct tft_map paths;
	TFT_ARRAY(uint32_t) path_sites;
	struct tft_map offloads; /* by site: when its open copy started, or the complement for a
	                            closed one */
};

/* Shows `span` under that title. */
void tft_summary_add(struct tft_summary *summary, enum tft_summary_lane lane, const char *title,
                     struct tft_summary_span span);
/* Under the op and its scopes. Site 0 stands for an XLA instruction that no op gave rise to. */
void tft_summary_add_op(struct tft_summary *summary, uint32_t op, struct tft_summary_span span);
/* Under "outer::inner" instructions, or under a stack's lines. */
void tft_summary_add_hlo(struct tft_summary *summary, const char *names,
                         struct tft_summary_span span);
void tft_summary_add_stack(struct tft_summary *summary, uint32_t stack,
                           struct tft_summary_span span);
/* Spans a TPU's copy to or from the host, from "copy-start.2" to "copy-done.2". */
void tft_summary_add_offload(struct tft_summary *summary, const char *instruction,
                             struct tft_summary_span span);
/* Stores the slices that are still open, and frees it. */
void tft_summary_close(struct tft_summary *summary);
