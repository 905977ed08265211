#include "tools/base/memory.h"

#include <stdio.h>
#include <stdlib.h>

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
