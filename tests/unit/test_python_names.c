/* What the library makes of Python's file names and of traced signatures. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "preload/python/roles.h"
#include "preload/python/signature.h"

#define PACKAGES "/env/lib/python3.11/site-packages/"

static void files_have_owners(void **state)
{
	(void)state;
	assert_int_equal(tft_py_owner_of("train.py"), TFT_PY_USER);
	assert_int_equal(tft_py_owner_of("/home/a/keras/train.py"), TFT_PY_USER);
	assert_int_equal(tft_py_owner_of("<string>"), TFT_PY_USER);
	assert_int_equal(tft_py_owner_of(PACKAGES "tf_keras/src/a.py"), TFT_PY_FRAMEWORK);
	assert_int_equal(tft_py_owner_of(PACKAGES "keras_hub/src/a.py"), TFT_PY_PACKAGE);
	assert_int_equal(tft_py_owner_of("/usr/lib/python3/dist-packages/a.py"), TFT_PY_PACKAGE);
	assert_int_equal(tft_py_owner_of("/env/lib/python3.11/os.py"), TFT_PY_STANDARD);
	assert_int_equal(tft_py_owner_of("<frozen runpy>"), TFT_PY_STANDARD);
}

static void only_the_frameworks_fit_trains(void **state)
{
	(void)state;
	assert_int_equal(tft_py_role_of(TFT_PY_FRAMEWORK, PACKAGES "keras/a.py", "fit"),
	                 TFT_PY_TRAINS);
	assert_int_equal(tft_py_role_of(TFT_PY_FRAMEWORK, PACKAGES "keras/a.py", "fi"),
	                 TFT_PY_PLAIN);
	assert_int_equal(tft_py_role_of(TFT_PY_USER, "keras/a.py", "fit"), TFT_PY_PLAIN);
}

static const char *change(const char *before, const char *after)
{
	static char text[TFT_SIGNATURE_SIZE];

	tft_describe_change(before, after, text);
	return text;
}

static void a_change_names_the_first_difference(void **state)
{
	(void)state;
	assert_string_equal(change("", ""), "");
	assert_string_equal(change("float[2];bool[]", "float[2];bool[]"), "");
	assert_string_equal(change("bool[];float[64,2]", "bool[];float[?,2]"), "[64,2] to [?,2]");
	assert_string_equal(change("float[2]", "float8_e5m2[2]"), "float[2] to float8_e5m2[2]");
	assert_string_equal(change("float[2]", "float[2];int32[]"), "1 to 2 tensors");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(files_have_owners),
		cmocka_unit_test(only_the_frameworks_fit_trains),
		cmocka_unit_test(a_change_names_the_first_difference),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
