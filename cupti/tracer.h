/*
 * tracer.h - what the GPU did, as told by NVIDIA's CUPTI.
 *
 * CUPTI is loaded only once the process has started CUDA. A build without CUDA's headers has these
 * functions too, from absent.c.
 */
#pragma once

#include <stdbool.h>

/*
 * Call once, when the recording has begun, and from outside any driver call. `driver_version` is
 * cuDriverGetVersion's, or 0. Whatever goes wrong gets one warning, and nothing else changes.
 */
void tft_cupti_start(int driver_version);

/*
 * Call before work is given to the GPU: CUPTI collects only while the recording runs. Returns
 * whether CUPTI is ours, and so whether the call may be given a correlation id.
 */
bool tft_cupti_follow_recording(void);

/*
 * The program is starting a profiler of its own. If we hold CUPTI, which serves one profiler at a
 * time, says once how to leave it free. Any thread may call this at any time.
 */
void tft_cupti_notice_profiler(void);

/* The program is about to take CUPTI's buffers for itself: saves what we have, and lets go. */
void tft_cupti_yield(void);
