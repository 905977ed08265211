#include "preload/python/interpreter.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "preload/link/hooks.h"
#include "preload/link/probe.h"
#include "preload/python/codes.h"
#include "preload/python/frames.h"
#include "writer/define.h"
#include "writer/hot.h"

#define SUPPORTED "tftrace reads CPython 3.7 to 3.14, in release builds that have the GIL"

struct tft_python tft_python TFT_HOT_DATA;
static const char *why_not = "the program does not run Python";

static void *look_up(const char *name)
{
	void *address = tft_real_dlsym(RTLD_DEFAULT, name);

	if (!address)
		dlerror(); /* the failure is not the host's to find */
	return address;
}

static bool look_up_all(void)
{
	const struct {
		const char *name;
		const char *older_name;
		void *into;
	} symbols[] = {
		{ "PyCode_Type", NULL, &tft_python.code_type },
		{ "PyUnicode_Type", NULL, &tft_python.str_type },
		{ "PyBytes_Type", NULL, &tft_python.bytes_type },
		{ "PyLong_Type", NULL, &tft_python.int_type },
		{ "PyDict_Type", NULL, &tft_python.dict_type },
		{ "PyFunction_Type", NULL, &tft_python.function_type },
		{ "PyGILState_GetThisThreadState", NULL, &tft_python.this_thread },
		{ "Py_IsFinalizing", "_Py_IsFinalizing", &tft_python.is_finalizing },
		{ "PyCode_Addr2Line", NULL, &tft_python.line_of },
		{ "PyDict_Next", NULL, &tft_python.dict_next },
		{ "PyLong_AsLongAndOverflow", NULL, &tft_python.int_value },
	};

	for (size_t i = 0; i < TFT_COUNT_OF(symbols); i++) {
		void *address = look_up(symbols[i].name);

		if (!address && symbols[i].older_name)
			address = look_up(symbols[i].older_name);
		if (!address)
			return false;
		memcpy(symbols[i].into, &address, sizeof(address));
	}
	return true;
}

static void set_state(enum tft_py_state state)
{
	__atomic_store_n(&tft_python.state, state, __ATOMIC_RELEASE);
	tft_py_define_feature("python-stacks");
}

static void give_up(const char *reason)
{
	why_not = reason;
	set_state(TFT_PY_UNUSABLE);
}

/* Reads this thread's stack through probes, and compares its lines with Python's own. */
static bool layout_holds(uintptr_t thread, unsigned *frame_count)
{
	static struct tft_py_view view;
	struct tft_py_walk walk;

	tft_py_view_reset(&view);
	if (tft_py_word(&view, thread + tft_python.layout.thread.id) != pthread_self())
		return false;
	walk = tft_py_walk_thread(&view, thread);
	for (; tft_py_walk_next_untranslated(&walk); ++*frame_count) {
		int line = tft_python.line_of(walk.code, tft_py_walk_offset(&walk));

		if (line > 0 && (uint32_t)line != walk.frame.line)
			return false;
	}
	return !walk.broken;
}

static void prove(void)
{
	static bool busy;
	uintptr_t thread = tft_python.this_thread();
	unsigned frame_count = 0;

	if (!thread || __atomic_test_and_set(&busy, __ATOMIC_ACQUIRE))
		return;
	if (tft_py_state() == TFT_PY_UNPROVEN) {
		if (!layout_holds(thread, &frame_count) || (frame_count && tft_py_watch_codes()))
			give_up("this Python's frames could not be read; " SUPPORTED);
		else if (frame_count)
			set_state(TFT_PY_READY);
	}
	__atomic_clear(&busy, __ATOMIC_RELEASE);
}

TFT_HOT uintptr_t tft_py_this_thread(void)
{
	if (__builtin_expect(tft_py_state() == TFT_PY_UNPROVEN, 0))
		prove();
	if (tft_py_state() != TFT_PY_READY || tft_python.is_finalizing())
		return 0;
	return tft_python.this_thread();
}

/* `version` is sys.version. */
static void adopt(const char *version)
{
	char *end;
	unsigned major = strtoul(version, &end, 10);
	unsigned minor = *end == '.' ? strtoul(end + 1, NULL, 10) : 0;
	const struct tft_py_layout *layout = tft_py_layout_of(major, minor);
	char number[32];

	snprintf(number, sizeof(number), "%.*s", (int)strcspn(version, " "), version);
	tft_define_property(TFT_PROPERTY_PYTHON, number);

	if (strstr(version, "free-threading")) {
		give_up("this Python is free-threaded; " SUPPORTED);
	} else if (!layout || !look_up_all()) {
		give_up("this version of Python is not known; " SUPPORTED);
	} else {
		tft_python.layout = *layout;
		why_not = "no Python code has called TensorFlow";
		set_state(TFT_PY_UNPROVEN);
		prove();
	}
}

void tft_py_find(void)
{
	const char *(*version)(void);

	if (tft_py_state() != TFT_PY_ABSENT)
		return;
	version = look_up("Py_GetVersion");
	if (version)
		adopt(version());
	else
		set_state(TFT_PY_ABSENT);
}

void tft_py_define_feature(const char *name)
{
	enum tft_py_state state = tft_py_state();

	if (state == TFT_PY_READY)
		tft_define_feature(name, TFT_FEATURE_ON, "");
	else if (state == TFT_PY_UNUSABLE)
		tft_define_feature(name, TFT_FEATURE_MISSING, why_not);
	else
		tft_define_feature(name, TFT_FEATURE_OFF, why_not);
}
