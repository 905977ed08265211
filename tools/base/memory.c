#include "tools/base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *checked(void *allocated)
{
	if (!allocated) {
		fputs("tftrace: out of memory\n", stderr);
		exit(EXIT_FAILURE);
	}
	return allocated;
}

void *tft_alloc(size_t count, size_t size)
{
	return checked(calloc(count ? count : 1, size ? size : 1));
}

void *tft_realloc(void *old, size_t count, size_t size)
{
	size_t bytes;

	if (__builtin_mul_overflow(count, size, &bytes))
		return checked(NULL);
	return checked(realloc(old, bytes ? bytes : 1));
}

char *tft_format_list(const char *format, va_list arguments)
{
	char *text;

	return checked(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *tft_format(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	text = tft_format_list(format, arguments);
	va_end(arguments);
	return text;
}

void *tft_array_grow(void *items, size_t *capacity, size_t old_count, size_t count, size_t size)
{
	if (count > *capacity) {
		*capacity = count + count / 2 + 4;
		items = tft_realloc(items, *capacity, size);
	}
	memset((char *)items + old_count * size, 0, (count - old_count) * size);
	return items;
}
