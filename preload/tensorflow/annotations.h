/*
 * annotations.h - a region that the program has named, with its metadata.
 *
 * It is recorded when it ends, since metadata may be added until then. Numbers go into the event,
 * so step_num=N defines nothing new. Names and texts are defined, up to a limit for each.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "writer/define.h"

#define TFT_ANNOTATION_VALUES 8
#define TFT_ANNOTATION_KEY_SIZE 48

struct tft_annotation {
	uint64_t start; /* ticks; 0 once it has ended */
	uintptr_t thread;
	uint32_t name;
	unsigned count;
	char keys[TFT_ANNOTATION_VALUES][TFT_ANNOTATION_KEY_SIZE];
	enum tft_value_format formats[TFT_ANNOTATION_VALUES];
	uint64_t values[TFT_ANNOTATION_VALUES];
};

void tft_annotation_begin(struct tft_annotation *annotation, const char *name);
/* A key that is given again replaces its value. */
void tft_annotation_set_number(struct tft_annotation *annotation, const char *key, int64_t number);
void tft_annotation_set_text(struct tft_annotation *annotation, const char *key, const char *text);
/* Does nothing the second time. Any thread may call it. */
void tft_annotation_end(struct tft_annotation *annotation);

/*
 * Makes tf.profiler.experimental.Trace record annotations. Returns whether it does: not until its
 * module has been imported, nor on a thread without the GIL.
 */
bool tft_annotations_wrap_python(void);
