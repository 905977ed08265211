/* process.h - one recorded process, as the parts of this reader share it. */
#pragma once

#include "tools/readers/recording/catalog.h"
#include "tools/readers/recording/index.h"

struct tft_recorded {
	struct tft_trace *trace;
	uint32_t source;
	uint32_t process;
	struct tft_header header;
	struct tft_index index;
	struct tft_catalog *catalog;
	/* Its steps in the trace, and the thread that took each. */
	uint32_t first_step;
	TFT_ARRAY(uint32_t) step_threads;
};

/* Finds the steps and adds them to the trace. The source's blind intervals must be known. */
int tft_recorded_find_steps(struct tft_recorded *recorded);

/* The cursor owns `recorded` from then on. */
struct tft_cursor *tft_recorded_cursor(struct tft_recorded *recorded);
void tft_recorded_free(struct tft_recorded *recorded);
