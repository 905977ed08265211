/*
 * excerpt.h - the end of a long, live recording, as a short recording of its own.
 *
 * It holds the newest segments and each living thread's last two, and calls the rest overwritten.
 * So `status` takes no longer in a job's tenth hour than in its first minute.
 */
#pragma once

#include "tools/control/live.h"

struct tft_excerpt {
	char *folder; /* NULL if the recording is short enough to be read itself */
	char *header_path;
	char *events_path;
	int header_fd; /* holds the lock that marks a recording as live */
	/* Before this, in Unix time, the end of an asynchronous op may be missing. */
	int64_t whole_from_ns;
};

/* Free it even if this fails. */
int tft_excerpt_make(struct tft_excerpt *excerpt, const struct tft_live *live);
void tft_excerpt_free(struct tft_excerpt *excerpt);
