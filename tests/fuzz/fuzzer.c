/* fuzzer.c - libFuzzer's entry points. FUZZ_TARGET names the parser. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/fuzz/targets.h"

static const struct fuzz_target *target;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	const char *name = getenv("FUZZ_TARGET");

	(void)argc;
	(void)argv;
	target = name ? fuzz_find_target(name) : NULL;
	if (!target) {
		fputs("FUZZ_TARGET must name a row of tests/fuzz/targets.c\n", stderr);
		exit(2);
	}
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	fuzz_run(target, bytes, size);
	return 0;
}
