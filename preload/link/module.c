#include "preload/link/module.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct gnu_hash {
	uint32_t bucket_count;
	uint32_t first_symbol;
	const uint32_t *buckets;
	const uint32_t *chains; /* indexed by symbol, from first_symbol on */
};

/* The loader relocates these entries in place, except in the vDSO. */
static const void *dynamic_pointer(const struct tft_module *module, const ElfW(Dyn) * entry)
{
	uintptr_t address = entry->d_un.d_ptr;

	return (const void *)(address < module->bias ? address + module->bias : address);
}

static void read_dynamic(struct tft_module *module, const ElfW(Dyn) * entry)
{
	for (; entry->d_tag != DT_NULL; entry++) {
		if (entry->d_tag == DT_SYMTAB)
			module->symbols = dynamic_pointer(module, entry);
		else if (entry->d_tag == DT_STRTAB)
			module->strings = dynamic_pointer(module, entry);
		else if (entry->d_tag == DT_GNU_HASH)
			module->gnu_hash = dynamic_pointer(module, entry);
		else if (entry->d_tag == DT_HASH)
			module->sysv_hash = dynamic_pointer(module, entry);
		else if (entry->d_tag == DT_JMPREL)
			module->plt = dynamic_pointer(module, entry);
		else if (entry->d_tag == DT_PLTRELSZ)
			module->plt_count = entry->d_un.d_val / sizeof(*module->plt);
		else if (entry->d_tag == DT_FLAGS && (entry->d_un.d_val & DF_BIND_NOW))
			module->binds_lazily = false;
	}
}

void tft_module_describe(struct tft_module *module, const struct dl_phdr_info *info)
{
	*module = (struct tft_module){
		.path = info->dlpi_name ? info->dlpi_name : "",
		.bias = info->dlpi_addr,
		.segments = info->dlpi_phdr,
		.segment_count = info->dlpi_phnum,
		.binds_lazily = true,
	};
	for (size_t i = 0; i < module->segment_count; i++) {
		if (module->segments[i].p_type == PT_DYNAMIC)
			read_dynamic(module, (void *)(module->bias + module->segments[i].p_vaddr));
	}
}

const char *tft_module_file_name(const struct tft_module *module)
{
	const char *slash = strrchr(module->path, '/');

	return slash ? slash + 1 : module->path;
}

const ElfW(Phdr) *
	tft_module_segment_at(const struct tft_module *module, uint32_t type, uintptr_t address)
{
	for (size_t i = 0; i < module->segment_count; i++) {
		const ElfW(Phdr) *segment = &module->segments[i];

		if (segment->p_type == type &&
		    address - (module->bias + segment->p_vaddr) < segment->p_memsz)
			return segment;
	}
	return NULL;
}

size_t tft_module_code_size(const struct tft_module *module)
{
	size_t size = 0;

	for (size_t i = 0; i < module->segment_count; i++) {
		if (module->segments[i].p_type == PT_LOAD && (module->segments[i].p_flags & PF_X))
			size += module->segments[i].p_filesz;
	}
	return size;
}

static bool segments_mention(const struct tft_module *module, uint32_t flags, const char *text,
                             size_t *searched)
{
	for (size_t i = 0; i < module->segment_count; i++) {
		const ElfW(Phdr) *segment = &module->segments[i];

		if (segment->p_type != PT_LOAD || segment->p_flags != flags)
			continue;
		*searched += segment->p_filesz;
		if (memmem((void *)(module->bias + segment->p_vaddr), segment->p_filesz, text,
		           strlen(text)))
			return true;
	}
	return false;
}

bool tft_module_mentions(const struct tft_module *module, const char *text)
{
	size_t searched = 0;

	/* Older linkers keep constants in the code's segment. */
	return segments_mention(module, PF_R, text, &searched) ||
	       (!searched && segments_mention(module, PF_R | PF_X, text, &searched));
}

static struct gnu_hash read_gnu_hash(const uint32_t *table)
{
	const uint32_t *buckets = table + 4 + table[2] * (sizeof(ElfW(Addr)) / sizeof(*table));

	return (struct gnu_hash){ table[0], table[1], buckets, buckets + table[0] - table[1] };
}

static size_t count_exports(const struct tft_module *module)
{
	struct gnu_hash table;
	uint32_t last = 0;

	if (!module->symbols || !module->strings)
		return 0;
	if (!module->gnu_hash)
		return module->sysv_hash ? module->sysv_hash[1] : 0;
	table = read_gnu_hash(module->gnu_hash);
	for (uint32_t i = 0; i < table.bucket_count; i++)
		last = table.buckets[i] > last ? table.buckets[i] : last;
	if (!last)
		return 0;
	while (!(table.chains[last] & 1))
		last++;
	return last + 1;
}

static bool is_definition(const ElfW(Sym) * symbol)
{
	unsigned type = ELF64_ST_TYPE(symbol->st_info);

	return symbol->st_shndx != SHN_UNDEF && (type == STT_FUNC || type == STT_OBJECT);
}

static bool defines(const struct tft_module *module, size_t index, const char *name)
{
	const ElfW(Sym) *symbol = &module->symbols[index];

	return is_definition(symbol) && !strcmp(module->strings + symbol->st_name, name);
}

bool tft_module_exports(const struct tft_module *module, const char *name)
{
	struct gnu_hash table;
	uint32_t hash = 5381;

	if (!module->symbols || !module->strings)
		return false;
	if (!module->gnu_hash) {
		for (size_t i = count_exports(module); i--;) {
			if (defines(module, i, name))
				return true;
		}
		return false;
	}
	table = read_gnu_hash(module->gnu_hash);
	for (const char *next = name; *next; next++)
		hash = hash * 33 + (unsigned char)*next;
	for (uint32_t i = table.bucket_count ? table.buckets[hash % table.bucket_count] : 0; i;
	     i++) {
		if ((table.chains[i] | 1) == (hash | 1) && defines(module, i, name))
			return true;
		if (table.chains[i] & 1)
			break;
	}
	return false;
}

static void visit_table(const struct tft_module *module, const ElfW(Sym) * symbols, size_t count,
                        const char *strings, size_t strings_size, tft_symbol_visitor *visit,
                        void *context)
{
	const size_t lookahead = 16;

	for (size_t i = 0; i < count; i++) {
		if (i + lookahead < count)
			__builtin_prefetch(strings + symbols[i + lookahead].st_name);
		if (is_definition(&symbols[i]) && symbols[i].st_name < strings_size)
			visit(strings + symbols[i].st_name,
			      (void *)(module->bias + symbols[i].st_value), symbols[i].st_size,
			      context);
	}
}

void tft_module_visit_exports(const struct tft_module *module, tft_symbol_visitor *visit,
                              void *context)
{
	visit_table(module, module->symbols, count_exports(module), module->strings, SIZE_MAX,
	            visit, context);
}

static bool within(size_t file_size, uint64_t offset, uint64_t size)
{
	return offset <= file_size && size <= file_size - offset;
}

/* The file may have been replaced since it was loaded, and its addresses would then be wrong. */
static bool is_loaded_file(const struct tft_module *module, const char *file, size_t size)
{
	const ElfW(Ehdr) *header = (const void *)file;
	size_t segments_size = module->segment_count * sizeof(*module->segments);

	if (size < sizeof(*header) || !within(size, header->e_phoff, segments_size) ||
	    memcmp(file + header->e_phoff, module->segments, segments_size) != 0)
		return false;
	for (size_t i = 0; i < module->segment_count; i++) {
		const ElfW(Phdr) *note = &module->segments[i];

		if (note->p_type == PT_NOTE &&
		    tft_module_segment_at(module, PT_LOAD, module->bias + note->p_vaddr) &&
		    (!within(size, note->p_offset, note->p_filesz) ||
		     memcmp(file + note->p_offset, (void *)(module->bias + note->p_vaddr),
		            note->p_filesz) != 0))
			return false;
	}
	return within(size, header->e_shoff, header->e_shnum * sizeof(ElfW(Shdr)));
}

static bool visit_file(const struct tft_module *module, const char *file, size_t size,
                       tft_symbol_visitor *visit, void *context)
{
	const ElfW(Ehdr) *header = (const void *)file;
	const ElfW(Shdr) *sections = (const void *)(file + header->e_shoff);

	for (size_t i = 0; i < header->e_shnum; i++) {
		const ElfW(Shdr) *table = &sections[i];
		const ElfW(Shdr) * names;

		if (table->sh_type != SHT_SYMTAB || table->sh_link >= header->e_shnum)
			continue;
		names = &sections[table->sh_link];
		if (!within(size, table->sh_offset, table->sh_size) || !names->sh_size ||
		    !within(size, names->sh_offset, names->sh_size) ||
		    file[names->sh_offset + names->sh_size - 1])
			return false;
		visit_table(module, (const void *)(file + table->sh_offset),
		            table->sh_size / sizeof(ElfW(Sym)), file + names->sh_offset,
		            names->sh_size, visit, context);
		return true;
	}
	return false;
}

bool tft_module_visit_symtab(const struct tft_module *module, tft_symbol_visitor *visit,
                             void *context)
{
	int fd = open(*module->path ? module->path : "/proc/self/exe", O_RDONLY | O_CLOEXEC);
	char *file = MAP_FAILED;
	struct stat status;
	bool visited;

	if (fd < 0)
		return false;
	if (!fstat(fd, &status))
		file = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	close(fd);
	if (file == MAP_FAILED)
		return false;
	visited = is_loaded_file(module, file, status.st_size) &&
	          visit_file(module, file, status.st_size, visit, context);
	munmap(file, status.st_size);
	return visited;
}
