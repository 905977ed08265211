/* reader.h - what a profile format's reader is given, and what it provides. */
#pragma once

#include "tools/stream/trace.h"

/* A profile's content: unpacked if it was gzipped, in UTF-8 if it is text, and seekable. */
struct tft_input {
	const char *path; /* as the user named it, for messages; "standard input" */
	int fd;           /* read it with pread() */
	uint64_t size;
	const uint8_t *head; /* its first bytes: 64 KiB, or all */
	size_t head_size;
};

struct tft_reader {
	const char *name;
	/* By content. True for a file of this format even if it is cut off, so that `read` says so.
	 */
	bool (*recognises)(const struct tft_input *input);
	/* Adds one or more sources, each with its cursor. The input is closed afterwards. */
	int (*read)(struct tft_trace *trace, const struct tft_input *input);
};

extern const struct tft_reader tft_xplane_reader __attribute__((weak));
