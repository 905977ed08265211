/* Names for native code, read from this test's own file and from damaged copies of it. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tools/readers/recording/elf_symbols.h"
#include "tools/readers/recording/symbols.h"

#define SELF "/proc/self/exe"

static uint64_t address_of(const struct tft_elf *elf, const char *name)
{
	tft_for_each(function, &elf->functions) {
		if (!strcmp(function->name, name))
			return function->address;
	}
	return 0;
}

static void names_a_function_only_in_the_file_that_ran(void **state)
{
	struct tft_trace *trace = tft_trace_new();
	struct tft_symbolizer *symbolizer = tft_symbolizer_new(trace);
	struct tft_frame frame;
	struct tft_elf elf;
	uint64_t address;

	(void)state;
	assert_int_equal(tft_elf_open(&elf, SELF), 0);
	address = address_of(&elf, "main") + 1;
	frame = tft_symbolize(symbolizer, tft_intern_format(trace, SELF "\tid:%s", elf.build_id),
	                      address);
	assert_string_equal(frame.function, "main");
	assert_string_equal(frame.file, SELF);
	assert_int_equal(trace->warnings.count, 0);

	frame = tft_symbolize(symbolizer, SELF "\tid:00", address);
	assert_string_equal(frame.function, tft_intern_format(trace, "exe+0x%lx", address));
	frame = tft_symbolize(symbolizer, "/absent/lib.so\tid:00", 0x1a);
	assert_string_equal(frame.function, "lib.so+0x1a");
	assert_int_equal(trace->warnings.count, 2);
	assert_null(tft_elf_function_at(&elf, UINT64_MAX));

	tft_elf_close(&elf);
	tft_symbolizer_free(symbolizer);
	tft_trace_free(trace);
}

static void demangles_only_what_is_mangled(void **state)
{
	struct tft_trace *trace = tft_trace_new();

	(void)state;
	assert_string_equal(tft_demangle(trace, "_ZN1a1bEi"), "a::b(int)");
	assert_string_equal(tft_demangle(trace, "i"), "i");
	assert_string_equal(tft_demangle(trace, "_Z!"), "_Z!");
	tft_trace_free(trace);
}

/* Each round spoils more of the headers, and every name must still lie inside the file. */
static void damaged_headers_are_survived(void **state)
{
	int file = memfd_create("damaged", 0);
	unsigned seed = 1;
	struct tft_elf whole, elf;
	Elf64_Ehdr header;
	char path[32];

	(void)state;
	assert_int_equal(tft_elf_open(&whole, SELF), 0);
	memcpy(&header, whole.bytes, sizeof(header));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	for (int round = 0; round < 400; round++) {
		size_t sections = header.e_shnum * sizeof(Elf64_Shdr);

		if (round % 40 == 0)
			assert_int_equal(pwrite(file, whole.bytes, whole.size, 0), whole.size);
		for (int i = 0; i < 8; i++) {
			size_t at = i ? header.e_shoff + rand_r(&seed) % sections
			              : (size_t)(EI_NIDENT + rand_r(&seed) % 1024);

			assert_int_equal(pwrite(file, &(char){ (char)rand_r(&seed) }, 1, at), 1);
		}
		assert_int_equal(tft_elf_open(&elf, path), 0);
		tft_for_each(function, &elf.functions)
			assert_in_range(strchr(function->name, '\0'), elf.bytes,
			                elf.bytes + elf.size - 1);
		tft_elf_close(&elf);
	}
	tft_elf_close(&whole);
	close(file);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_a_function_only_in_the_file_that_ran),
		cmocka_unit_test(demangles_only_what_is_mangled),
		cmocka_unit_test(damaged_headers_are_survived),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
