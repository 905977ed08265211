/*
 * api.h - the functions of the CUPTI that was loaded, and the parts of cupti/ that use them.
 *
 * The headers that we are built with and the library that we meet may be of any version from CUDA
 * 11 to 13, so only what is the same in all of those is used.
 */
#pragma once

#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_version.h>
#include <stdbool.h>
#include <stdint.h>

/* What cuptiGetVersion says in CUDA 11.0, 11.1 and 14.0. */
#define TFT_CUPTI_OLDEST 13
#define TFT_CUPTI_WITH_GRAPH_IDS 14
#define TFT_CUPTI_TOO_NEW 140000

#define TFT_CUPTI_FUNCTIONS(X)       \
	X(GetVersion)                \
	X(GetResultString)           \
	X(GetTimestamp)              \
	X(Subscribe)                 \
	X(Unsubscribe)               \
	X(EnableCallback)            \
	X(GetCallbackName)           \
	X(ActivityRegisterCallbacks) \
	X(ActivityEnable)            \
	X(ActivityDisable)           \
	X(ActivityFlushAll)          \
	X(ActivityGetNextRecord)     \
	X(ActivityGetNumDroppedRecords)

struct tft_cupti {
#define X(name) typeof(cupti##name) *name;
	TFT_CUPTI_FUNCTIONS(X)
#undef X
	/* NULL before CUDA 11.6. */
	CUptiResult (*ActivityRegisterTimestampCallback)(uint64_t (*now)(void));
	uint32_t version;
	const char *path;
	/* Whether records are timed by CLOCK_MONOTONIC, and not by CUPTI's own clock. */
	bool on_our_clock;
};

/* Filled in before CUPTI can call back, and constant from then on. */
extern struct tft_cupti tft_cupti __attribute__((visibility("hidden")));

/* api.c: finds the library and its functions. On failure, `why` has the cause and the remedy. */
int tft_cupti_load(int driver_version, char *why, size_t size);
/* The cause and the remedy of an error that CUPTI returned. */
void tft_cupti_explain(CUptiResult error, char *why, size_t size);

/* callbacks.c: ties each call that gives the GPU work to CUPTI's correlation id. */
void CUPTIAPI tft_cupti_on_call(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                const void *data);
CUptiResult tft_cupti_enable_callbacks(CUpti_SubscriberHandle subscriber);

/* buffers.c: lends CUPTI its buffers, and empties them when they come back. */
CUptiResult tft_cupti_register_buffers(void);
void tft_cupti_count_dropped(void);

/* records.c: writes a record's slice. Adding `offset_ns` to its times gives CLOCK_MONOTONIC. */
void tft_cupti_write_record(const CUpti_Activity *record, int64_t offset_ns);
