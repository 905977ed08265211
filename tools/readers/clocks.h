/* clocks.h - puts the sources of a trace on one clock. */
#pragma once

#include "tools/readers/common.h"
#include "tools/readers/open.h"

#define TFT_MICROSECOND 1000
#define TFT_DAY (86400 * 1000000000LL)

#define TFT_NO_ABSOLUTE_TIME " has no absolute time" /* in a warning, after the path */

/* Nanoseconds as a file gives them, which may be centuries off. */
typedef __int128 tft_raw_time;
#define TFT_RAW_TIME_LIMIT ((tft_raw_time)1 << 100)

static inline int64_t tft_time_clamp(tft_raw_time time)
{
	if (time > TFT_TIME_LIMIT || time < -TFT_TIME_LIMIT)
		return time > 0 ? TFT_TIME_LIMIT : -TFT_TIME_LIMIT;
	return (int64_t)time;
}

/* Whether a time can only be meant as one since the Unix epoch: it lies in the years 2001-2116. */
static inline bool tft_time_is_absolute(tft_raw_time time)
{
	return time >= 1000000000000000000LL && time < TFT_TIME_LIMIT;
}

/* Applies --start-time and --offset, and warns of each source that has no absolute time. */
int tft_clocks_align(struct tft_trace *trace, const struct tft_open_options *options);
