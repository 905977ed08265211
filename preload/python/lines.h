/* lines.h - decodes a code object's table of line numbers, in each of CPython's three formats. */
#pragma once

#include "preload/python/layout.h"
#include "preload/python/objects.h"

struct tft_py_line_table {
	enum tft_py_line_format format;
	struct tft_py_view *view;
	uintptr_t next; /* its bytes, which may be anything */
	uintptr_t end;
	int32_t first_line;
};

/* The line of the instruction at a byte offset. One that has none gets the line before it. */
uint32_t tft_py_line_at(struct tft_py_line_table table, int64_t offset);
