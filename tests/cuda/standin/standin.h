/*
 * standin.h - what the stand-ins for NVIDIA's driver and CUPTI tell each other and their clients.
 *
 * They run no code on any device. A kernel "lasts" as many nanoseconds as its first parameter says.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

#define STANDIN_REGISTERS 24
#define STANDIN_STATIC_SHARED_MEMORY 512

enum standin_kind {
	STANDIN_KERNEL,
	STANDIN_COPY,
	STANDIN_MEMSET
};

struct standin_work {
	enum standin_kind kind;
	const char *name; /* of the kernel, or of the function that copies */
	uint32_t grid[3];
	uint32_t block[3];
	uint64_t bytes; /* for a kernel, its dynamic shared memory */
	uint64_t duration;
	uint64_t start; /* CLOCK_MONOTONIC */
	uint32_t device;
	uint32_t stream;
	uint32_t correlation;
	uint32_t graph;
};

/* The driver's one slot for a profiler. `data` lasts from a call's entry to its exit. */
struct standin_tool {
	void (*on_call)(const char *symbol, uint32_t correlation, bool entering, uint64_t *data);
	void (*on_work)(const struct standin_work *work);
};

void standin_attach(const struct standin_tool *attached);

/* The thread's last call, as it arrived. */
struct standin_call {
	const char *symbol;
	uintptr_t words[11];
};

const struct standin_call *standin_last_call(void);

/* Between the two halves of the stand-in CUPTI. A record is incomplete until `end`. */
void standin_emit(const void *record, size_t size, uint64_t end);
void standin_call_back(const char *symbol, uint32_t correlation, bool entering, uint64_t *data);
void standin_replay(const char *path);

static inline uint64_t standin_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static inline long standin_setting(const char *name, long fallback)
{
	const char *text = getenv(name);

	return text ? strtol(text, NULL, 10) : fallback;
}
