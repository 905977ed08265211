/*
 * deflater.h - gzip on several threads. Private to output.c.
 *
 * Blocks are compressed apart, each ending on a byte boundary, so that end to end they are one
 * deflate stream in one member: some viewers read only a file's first member.
 */
#pragma once

#include <stddef.h>

struct tft_deflater;

/* `emit` gets the compressed bytes in order, on the caller's thread. */
struct tft_deflater *tft_deflater_new(void (*emit)(void *context, const void *bytes, size_t size),
                                      void *context);
void tft_deflater_add(struct tft_deflater *deflater, const void *bytes, size_t size);
/* Emits the rest, and frees it. Returns 0, or -ENOMEM if some of it could not be compressed. */
int tft_deflater_finish(struct tft_deflater *deflater);
