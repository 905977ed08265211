/* formats.c - the table of formats, and what they share. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/analyses/print/print.h"
#include "tools/base/message.h"
#include "tools/exporters/text.h"
#include "tools/page/page.h"

/* Whole numbers up to this are exact in a double. */
#define EXACT 9e15

const struct tft_report_format tft_report_formats[] = {
	{ "text", ".txt", .shows_warnings = true, .default_top = 20, .print = tft_print_text },
	{ "csv", ".csv", .print = tft_print_csv },
	{ "json", ".json", .shows_warnings = true, .print = tft_print_json },
	{ "html", ".html", .all_views = true, .shows_warnings = true, .print = tft_print_html },
};

const size_t tft_report_format_count = TFT_COUNT_OF(tft_report_formats);

const char *tft_inert(struct tft_trace *trace, const char *text)
{
	const char *rest = text;
	char *copy = NULL;
	size_t size;
	FILE *file;

	while (*rest >= ' ' && *rest <= '~')
		rest++;
	if (!*rest)
		return text;
	file = open_memstream(&copy, &size);
	if (!file)
		return "?";
	tft_print_inert(file, text);
	text = fclose(file) ? "?" : tft_intern(trace, copy);
	free(copy);
	return text;
}

const char *tft_short_path(const char *path)
{
	char folder[PATH_MAX];
	size_t length = *path == '/' && getcwd(folder, sizeof(folder)) ? strlen(folder) : 0;

	return length && !strncmp(path, folder, length) && path[length] == '/' ? path + length + 1
	                                                                       : path;
}

char *tft_put_cell(char *to, enum tft_column_type type, double number)
{
	if (type == TFT_COLUMN_FLAG)
		return stpcpy(to, number ? "true" : "false");
	if (fabs(number) > EXACT)
		return tft_put_real(to, type == TFT_COLUMN_TIME ? number / 1e3 : number);
	if (type == TFT_COLUMN_TIME)
		return tft_put_microseconds(to, llround(number));
	if (type == TFT_COLUMN_INTEGER || type == TFT_COLUMN_BYTES)
		return tft_put_signed(to, llround(number));
	return tft_put_real(to, round(number * 1e4) / 1e4);
}
