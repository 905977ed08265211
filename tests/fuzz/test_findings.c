/* test_findings.c - replays what the fuzzer once found: findings/TARGET-WHAT_WENT_WRONG. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/fuzz/targets.h"

#define FOLDER "tests/fuzz/findings/"
#define MAX_SIZE (1 << 20)

static void replay(void **state)
{
	const char *path = *state, *file_name = path + strlen(FOLDER);
	char *target_name = strndup(file_name, strcspn(file_name, "-"));
	const struct fuzz_target *target = fuzz_find_target(target_name);
	uint8_t *bytes = malloc(MAX_SIZE);
	FILE *file = fopen(path, "re");

	assert_non_null(target);
	assert_non_null(file);
	fuzz_run(target, bytes, fread(bytes, 1, MAX_SIZE, file));
	fclose(file);
	free(bytes);
	free(target_name);
}

int main(void)
{
	struct CMUnitTest *tests;
	glob_t found;
	int failures;

	if (glob(FOLDER "*", 0, NULL, &found)) {
		fputs("there are no findings in " FOLDER "; run this from the project's root\n",
		      stderr);
		return 1;
	}
	tests = calloc(found.gl_pathc, sizeof(*tests));
	for (size_t i = 0; i < found.gl_pathc; i++)
		tests[i] = (struct CMUnitTest){ .name = found.gl_pathv[i] + strlen(FOLDER),
			                        .test_func = replay,
			                        .initial_state = found.gl_pathv[i] };
	failures = _cmocka_run_group_tests("findings", tests, found.gl_pathc, NULL, NULL);
	free(tests);
	globfree(&found);
	return failures;
}
