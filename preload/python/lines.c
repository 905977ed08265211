#include "preload/python/lines.h"

#define NO_LINE (-128)

static unsigned next_byte(struct tft_py_line_table *table)
{
	unsigned char byte = 0;

	if (table->next < table->end && !tft_py_read(table->view, table->next++, &byte, 1))
		table->next = table->end;
	return byte;
}

/* Pairs of steps, in the offset and in the line. Each says where a line begins. */
static int64_t line_by_lnotab(struct tft_py_line_table *table, int64_t offset)
{
	int64_t line = table->first_line;

	while (table->next < table->end && (offset -= next_byte(table)) >= 0)
		line += (int8_t)next_byte(table);
	return line;
}

/* The same pairs, but each is a range of instructions and its line. */
static int64_t line_by_ranges(struct tft_py_line_table *table, int64_t offset)
{
	int64_t line = table->first_line;

	while (table->next < table->end && offset >= 0) {
		int step;

		offset -= next_byte(table);
		step = (int)(next_byte(table) ^ 0x80) - 0x80;
		line += step == NO_LINE ? 0 : step;
	}
	return line;
}

/* Six bits a byte, and the sign in the lowest. */
static int64_t next_signed(struct tft_py_line_table *table)
{
	uint64_t value = 0;
	unsigned byte = 64;

	for (unsigned shift = 0; byte & 64 && shift < 36; shift += 6) {
		byte = next_byte(table);
		value |= (uint64_t)(byte & 63) << shift;
	}
	return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* Only an entry's first byte has its top bit set. It holds the entry's form and its length. */
static int64_t line_by_locations(struct tft_py_line_table *table, int64_t offset)
{
	enum {
		SAME_LINE = 10,
		TWO_LINES_ON = 12,
		NO_COLUMNS = 13,
		LONG = 14
	};
	int64_t line = table->first_line;

	while (table->next < table->end && offset >= 0) {
		unsigned head = next_byte(table);
		unsigned form = head >> 3 & 15;

		if (!(head & 0x80))
			continue;
		if (form == NO_COLUMNS || form == LONG)
			line += next_signed(table);
		else if (form >= SAME_LINE && form <= TWO_LINES_ON)
			line += form - SAME_LINE;
		offset -= 2 * ((head & 7) + 1);
	}
	return line;
}

uint32_t tft_py_line_at(struct tft_py_line_table table, int64_t offset)
{
	static int64_t (*const decoders[])(struct tft_py_line_table *, int64_t) = {
		[TFT_PY_LINES_LNOTAB] = line_by_lnotab,
		[TFT_PY_LINES_RANGES] = line_by_ranges,
		[TFT_PY_LINES_LOCATIONS] = line_by_locations,
	};
	int64_t line = decoders[table.format](&table, offset);

	/* Line 0 would mean a native frame. */
	return line > 0 && line <= INT32_MAX ? (uint32_t)line : 1;
}
