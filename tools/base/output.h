/* output.h - a result on its way to a file, which it replaces only once it is whole. */
#pragma once

#include <stddef.h>

struct tft_output;

/*
 * NULL or "-" is stdout. A name that ends in ".gz" is compressed, as one member. Parent folders are
 * not made. An output that is still open when the command exits or is interrupted leaves no file.
 */
int tft_output_open(struct tft_output **output, const char *path);
/* Buffered. The first failure is kept for tft_output_commit() to report. */
void tft_output_write(struct tft_output *output, const void *bytes, size_t size);
void tft_output_text(struct tft_output *output, const char *text);
void tft_output_format(struct tft_output *output, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
/* Both free it. */
int tft_output_commit(struct tft_output *output);
void tft_output_discard(struct tft_output *output);
