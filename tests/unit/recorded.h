/* recorded.h - runs the writer in a child, since a process opens it only once. */
#pragma once

#include <glob.h>
#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "writer/define.h"
#include "writer/thread.h"

struct recorded {
	char folder[32];
	char header[PATH_MAX];
	char events[PATH_MAX];
};

static inline void find_file(const struct recorded *recorded, const char *suffix, char *path)
{
	glob_t found;

	snprintf(path, PATH_MAX, "%s/*%s", recorded->folder, suffix);
	assert_int_equal(glob(path, 0, NULL, &found), 0);
	snprintf(path, PATH_MAX, "%s", found.gl_pathv[0]);
	globfree(&found);
}

static inline void record(struct recorded *recorded, uint64_t max_size, enum tft_clock_source clock,
                          void (*body)(void))
{
	int status;
	pid_t child;

	strcpy(recorded->folder, "/tmp/tftrace-test-XXXXXX");
	assert_non_null(mkdtemp(recorded->folder));
	fflush(NULL);
	child = fork();
	if (!child) {
		if (tft_writer_open(&(struct tft_writer_setup){
			    .folder = recorded->folder, .max_size = max_size, .clock = clock }))
			_exit(1);
		body();
		tft_writer_close();
		/* Not _exit(): this is where a sanitizer sets the status. */
		exit(0);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
	find_file(recorded, TFT_HEADER_SUFFIX, recorded->header);
	find_file(recorded, TFT_EVENTS_SUFFIX, recorded->events);
}

static inline void discard(const struct recorded *recorded)
{
	unlink(recorded->header);
	unlink(recorded->events);
	rmdir(recorded->folder);
}

static inline uint32_t site_named(enum tft_kind kind, const char *name)
{
	return tft_define_site(
		&(struct tft_site_spec){ .kind = kind, .name = tft_define_string(name) });
}
