/* module.h - the ELF objects that are loaded, and their symbols. Nothing here allocates. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Valid while the object stays loaded. */
struct tft_module {
	const char *path; /* "" for the program itself */
	uintptr_t bias;
	const ElfW(Phdr) * segments;
	size_t segment_count;
	const ElfW(Sym) * symbols; /* the dynamic ones */
	const char *strings;
	const uint32_t *gnu_hash;
	const uint32_t *sysv_hash;
	const ElfW(Rela) * plt;
	size_t plt_count;
	bool binds_lazily;
};

typedef void tft_symbol_visitor(const char *name, void *address, size_t size, void *context);

void tft_module_describe(struct tft_module *module, const struct dl_phdr_info *info);
const char *tft_module_file_name(const struct tft_module *module);
/* The first segment of a type that holds `address`, or NULL. */
const ElfW(Phdr) *
	tft_module_segment_at(const struct tft_module *module, uint32_t type, uintptr_t address);
size_t tft_module_code_size(const struct tft_module *module);
/* Whether the constant data holds these bytes. It reads all of that data. */
bool tft_module_mentions(const struct tft_module *module, const char *text);

bool tft_module_exports(const struct tft_module *module, const char *name);
void tft_module_visit_exports(const struct tft_module *module, tft_symbol_visitor *visit,
                              void *context);
/* Visits the file's .symtab, whose names last only for the visit. False if it has none. */
bool tft_module_visit_symtab(const struct tft_module *module, tft_symbol_visitor *visit,
                             void *context);
