/* elf_symbols.h - the functions that an ELF file names. The file may hold anything. */
#pragma once

#include <stdint.h>

#include "tools/base/memory.h"
#include "writer/build_id.h"

struct tft_elf_function {
	uint64_t address;
	uint64_t size;
	const char *name; /* lives as long as the file is open */
};

struct tft_elf {
	const unsigned char *bytes;
	size_t size;
	int64_t modified;                             /* seconds since the epoch */
	char build_id[TFT_BUILD_ID_TEXT];             /* "" if it has none */
	TFT_ARRAY(struct tft_elf_function) functions; /* of .symtab and .dynsym, by address */
};

/* Returns a negative errno, and says nothing. Close it in either case. */
int tft_elf_open(struct tft_elf *elf, const char *path);
void tft_elf_close(struct tft_elf *elf);

/* The name of the function that holds the address, or NULL. */
const char *tft_elf_function_at(const struct tft_elf *elf, uint64_t address);
