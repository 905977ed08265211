#include "tools/readers/recording/elf_symbols.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static bool holds(const struct tft_elf *elf, uint64_t offset, uint64_t size)
{
	return offset <= elf->size && size <= elf->size - offset;
}

/* Item `index` of the table at `offset`. It is copied, as it need not be aligned. */
static bool read_item(const struct tft_elf *elf, uint64_t offset, uint64_t index, void *into,
                      size_t size)
{
	if (!holds(elf, offset, (index + 1) * size))
		return false;
	memcpy(into, elf->bytes + offset + index * size, size);
	return true;
}

static void read_build_id(struct tft_elf *elf, const Elf64_Ehdr *header)
{
	Elf64_Phdr part;

	for (unsigned i = 0; i < header->e_phnum && !elf->build_id[0]; i++) {
		if (read_item(elf, header->e_phoff, i, &part, sizeof(part)) &&
		    part.p_type == PT_NOTE && holds(elf, part.p_offset, part.p_filesz))
			tft_read_build_id(elf->bytes + part.p_offset, part.p_filesz, elf->build_id);
	}
}

static void read_table(struct tft_elf *elf, const Elf64_Shdr *table, const Elf64_Shdr *names)
{
	const char *text = (const char *)elf->bytes + names->sh_offset;
	Elf64_Sym symbol;

	if (!names->sh_size || text[names->sh_size - 1])
		return;
	for (uint64_t i = 0; i < table->sh_size / sizeof(symbol) &&
	                     read_item(elf, table->sh_offset, i, &symbol, sizeof(symbol));
	     i++) {
		if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF &&
		    symbol.st_size && symbol.st_name && symbol.st_name < names->sh_size)
			*tft_push(&elf->functions) =
				(struct tft_elf_function){ symbol.st_value, symbol.st_size,
				                           text + symbol.st_name };
	}
}

/* A file has at most one table of each type. */
static void read_symbols(struct tft_elf *elf, const Elf64_Ehdr *header, uint32_t type)
{
	Elf64_Shdr table, names;

	for (unsigned i = 0; i < header->e_shnum; i++) {
		if (!read_item(elf, header->e_shoff, i, &table, sizeof(table)) ||
		    table.sh_type != type)
			continue;
		if (read_item(elf, header->e_shoff, table.sh_link, &names, sizeof(names)) &&
		    holds(elf, names.sh_offset, names.sh_size))
			read_table(elf, &table, &names);
		return;
	}
}

/* Among aliases, the one with the fewest leading underscores comes last, and so is found. */
static int by_address(const void *left, const void *right)
{
	const struct tft_elf_function *a = left, *b = right;
	int underscores;

	if (a->address != b->address)
		return a->address < b->address ? -1 : 1;
	underscores = (int)strspn(b->name, "_") - (int)strspn(a->name, "_");
	return underscores ? underscores : strcmp(b->name, a->name);
}

static int map_file(struct tft_elf *elf, const char *path)
{
	int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat status;
	void *bytes;
	int err = -ENOEXEC;

	if (file < 0)
		return -errno;
	if (!fstat(file, &status) && S_ISREG(status.st_mode) && status.st_size) {
		bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
		err = bytes == MAP_FAILED ? -errno : 0;
		if (!err)
			*elf = (struct tft_elf){ .bytes = bytes,
				                 .size = status.st_size,
				                 .modified = status.st_mtime };
	}
	close(file);
	return err;
}

int tft_elf_open(struct tft_elf *elf, const char *path)
{
	Elf64_Ehdr header;
	int err;

	*elf = (struct tft_elf){ .bytes = NULL };
	err = map_file(elf, path);
	if (err)
		return err;
	if (!read_item(elf, 0, 0, &header, sizeof(header)) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
		return -ENOEXEC;
	read_build_id(elf, &header);
	read_symbols(elf, &header, SHT_SYMTAB);
	read_symbols(elf, &header, SHT_DYNSYM);
	if (elf->functions.count)
		qsort(elf->functions.items, elf->functions.count, sizeof(*elf->functions.items),
		      by_address);
	return 0;
}

void tft_elf_close(struct tft_elf *elf)
{
	if (elf->bytes)
		munmap((void *)elf->bytes, elf->size);
	free(elf->functions.items);
	*elf = (struct tft_elf){ .bytes = NULL };
}

const char *tft_elf_function_at(const struct tft_elf *elf, uint64_t address)
{
	const struct tft_elf_function *functions = elf->functions.items;
	size_t low = 0, high = elf->functions.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (functions[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	/* In a stripped file, the nearest name before an address is usually another function's. */
	if (!low || address - functions[low - 1].address >= functions[low - 1].size)
		return NULL;
	return functions[low - 1].name;
}
