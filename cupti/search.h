/* search.h - finds the copy of libcupti that belongs to this process, and loads it privately. */
#pragma once

#include <limits.h>

struct tft_cupti_search {
	/* CUDA's major versions, or 0 where unknown. A CUPTI newer than the driver cannot work. */
	int driver_major;
	int runtime_major; /* found by the search, from a loaded libcudart */
	void *handle;
	/* Why the last file that was found would not load, or "". */
	char error[PATH_MAX];
};

#define TFT_CUPTI_OLDEST_MAJOR 11
#define TFT_CUPTI_NEWEST_MAJOR 13

/* Loads `path` if it is not "", and otherwise searches. Returns 0 or a negative errno. */
int tft_cupti_search(struct tft_cupti_search *search, const char *path);
