/* units.h - numbers as people read them. Each result lasts until the end of its expression. */
#pragma once

#include "tools/analyses/table.h"

struct tft_words {
	char text[48];
};

struct tft_words tft_time_words(double nanoseconds); /* "1.25 ms", "2h 05m" */
struct tft_words tft_count_words(double count);      /* "12,345" */
/* Of a column that does not hold text. Unknown is "-". */
struct tft_words tft_cell_words(const struct tft_column *column, double number);

#define TFT_TIME(nanoseconds) (tft_time_words((double)(nanoseconds)).text)
#define TFT_COUNT(count) (tft_count_words((double)(count)).text)
#define TFT_PLURAL(count) ((count) == 1 ? "" : "s")
