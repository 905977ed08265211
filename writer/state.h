/* state.h - what the files of writer/ share. One lock guards all of it. */
#pragma once

#include <signal.h>

#include "writer/file.h"
#include "writer/writer.h"

#define TFT_PAGE_SIZE 4096

enum tft_writer_stage {
	TFT_WRITER_UNOPENED,
	TFT_WRITER_OPEN,
	TFT_WRITER_FORKED, /* a child that has not recorded yet */
	TFT_WRITER_CLOSED, /* after exit, or a failed opening */
};

struct tft_state {
	enum tft_writer_stage stage;
	struct tft_writer_setup setup;
	struct tft_anchor first;
	struct tft_header *header; /* set while open, and still after closing */
	struct tft_file header_file;
	struct tft_file events_file;
};

extern struct tft_state tft_state __attribute__((visibility("hidden")));

/* What the lock's holder restores for the host. */
struct tft_guard {
	int saved_errno;
	int cancel_state;
	sigset_t signal_mask;
};

/*
 * Takes the lock, and gives a forked child its files. Returns whether the writer is open; either
 * way the caller must leave, and the setup's callbacks run then.
 */
bool tft_writer_enter(struct tft_guard *guard);
void tft_writer_leave(const struct tft_guard *guard);
/* Under the lock. Passes `err` through, and has the first failure reported. */
int tft_writer_check(const struct tft_file *file, int err);

/* Under the lock: the writer's life as define.c and chunks.c take part in it. */
int tft_definitions_inherit(struct tft_file *parent);
void tft_definitions_flush(void);
void tft_definitions_forget(void);
void tft_chunks_flush(void);
void tft_chunks_forget(void);
void tft_thread_forget(void);

/* The disk is shared out once: up to a quarter for definitions, and the rest for events. */
static inline uint64_t tft_definitions_budget(void)
{
	const uint64_t most = 64 << 20;

	return tft_state.setup.max_size / 4 < most ? tft_state.setup.max_size / 4 : most;
}

/* Records that only writer.c writes. */
void tft_record_switch(bool on);
void tft_record_anchor(void);
