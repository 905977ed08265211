/*
 * writer.h - a process's recording: opening it, its state, and leaving it.
 *
 * Nothing in writer/ calls malloc or stdio, keeps a descriptor open, or changes errno. Before the
 * writer is opened, and after that has failed, every call does nothing.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "writer/format.h"

/* Thread-local data that costs no call to reach. It is scarce: keep all of it to a few words. */
#define TFT_FAST_TLS __attribute__((tls_model("initial-exec")))

#define TFT_SMALLEST_MAX_SIZE (2 << 20) /* a smaller max_size is raised to this */

struct tft_writer_setup {
	const char *folder; /* absolute; it exists, and the text outlives the writer */
	uint64_t max_size;
	int64_t started_ns; /* CLOCK_MONOTONIC */
	enum tft_clock_source clock;
	bool paused;
	/* Files are in place: at the opening, and when a forked child first records. */
	void (*opened)(void);
	/* A call on `path` failed and events are being lost. Called at most once. */
	void (*failed)(const char *call, const char *path, int error);
};

extern bool tft_writer_on __attribute__((visibility("hidden")));

/* The test that every hook makes first. */
static inline bool tft_recording(void)
{
	return __atomic_load_n(&tft_writer_on, __ATOMIC_RELAXED);
}

/*
 * Returns 0 or a negative errno. A forked child gets files of its own when it first records, in
 * which every id that it inherited stays valid.
 */
int tft_writer_open(const struct tft_writer_setup *setup);
/* Marks a normal exit, stops recording and gives up the flock. Other threads may still run. */
void tft_writer_close(void);
/* NULL while this process has no files. */
struct tft_header *tft_writer_header(void);
/* The header's file, or "". */
const char *tft_writer_path(void);
/* Pauses or resumes, and records that it did. */
void tft_writer_switch(bool on);
/* How often recording has been resumed. */
uint32_t tft_writer_resumptions(void);
/* Call several times a second: notes that the process lives, and anchors the clock. */
void tft_writer_tend(void);
void tft_writer_count_loss(enum tft_loss loss, uint64_t count);
