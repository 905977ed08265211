#include "tools/base/message.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "tools/base/memory.h"

#define PROGRESS_AFTER_MS 1000
#define PROGRESS_EVERY_MS 200

static int64_t progress_due_ms;
static bool progress_shown;

size_t tft_utf8_length(const char *text, size_t size)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;
	uint32_t point;
	size_t length;

	if (!size || bytes[0] < 0x80)
		return size ? 1 : 0;
	length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
	if (bytes[0] < 0xc0 || bytes[0] >= 0xf8 || length > size)
		return 0;
	point = bytes[0] & (0x7fU >> length);
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		point = point << 6 | (bytes[i] & 0x3f);
	}
	if (point < smallest[length] || point > 0x10ffff || (point >= 0xd800 && point < 0xe000))
		return 0;
	return length;
}

static bool is_control(const unsigned char *character)
{
	return character[0] < 0x20 || character[0] == 0x7f ||
	       (character[0] == 0xc2 && character[1] < 0xa0);
}

void tft_print_inert(FILE *to, const char *text)
{
	const char *end = text + strlen(text);

	while (text < end) {
		size_t length = tft_utf8_length(text, end - text);

		if (!length || is_control((const unsigned char *)text)) {
			fprintf(to, "\\x%02x", (unsigned char)*text++);
		} else {
			fwrite(text, 1, length, to);
			text += length;
		}
	}
}

void tft_say(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	text = tft_format_list(format, arguments);
	va_end(arguments);
	tft_progress_end();
	fputs("tftrace: ", stderr);
	tft_print_inert(stderr, text);
	fputc('\n', stderr);
	free(text);
}

void tft_progress(const char *what, uint64_t done, uint64_t total)
{
	struct timespec now;
	int64_t now_ms;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	now_ms = now.tv_sec * 1000 + now.tv_nsec / 1000000;
	if (!progress_due_ms)
		progress_due_ms = now_ms + PROGRESS_AFTER_MS;
	if (now_ms < progress_due_ms || !total)
		return;
	progress_due_ms = now_ms + PROGRESS_EVERY_MS;
	if (!isatty(STDERR_FILENO))
		return;
	fputs("\r\033[Ktftrace: ", stderr);
	tft_print_inert(stderr, what);
	fprintf(stderr, " %.0f%%", done < total ? 100.0 * (double)done / (double)total : 100.0);
	fflush(stderr);
	progress_shown = true;
}

void tft_progress_end(void)
{
	if (progress_shown)
		fputs("\r\033[K", stderr);
	progress_shown = false;
}
