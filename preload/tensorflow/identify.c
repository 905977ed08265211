#include "preload/tensorflow/identify.h"

#include <string.h>
#include <sys/auxv.h>

#include "preload/link/hooks.h"
#include "preload/link/probe.h"
#include "writer/define.h"

#define CPU_DEVICE_CLASS "N10tensorflow16ThreadPoolDeviceE"
#define SESSION_VTABLE "_ZTVN10tensorflow13DirectSessionE"
/* Even a build with few kernels has more code than this, and most other programs have less. */
#define SMALLEST_STATIC_CODE (32 << 20)

static bool is_program(const struct tft_module *module)
{
	return !*module->path;
}

static bool has_static_runtime(const struct tft_module *module)
{
	static bool searched, found;

	if (!is_program(module))
		return false;
	/* The class's name, which stripping leaves. */
	if (!searched)
		found = tft_module_code_size(module) >= SMALLEST_STATIC_CODE &&
		        tft_module_mentions(module, CPU_DEVICE_CLASS);
	searched = true;
	return found;
}

bool tft_tensorflow_is_part(const struct tft_module *module, bool found)
{
	return tft_module_exports(module, "_ZTV" CPU_DEVICE_CLASS) ||
	       tft_module_exports(module, "TF_SessionRun") ||
	       tft_module_exports(module, SESSION_VTABLE) ||
	       (found && strstr(tft_module_file_name(module), "tensorflow")) ||
	       has_static_runtime(module);
}

bool tft_tensorflow_hides_runtime(const struct tft_module *module)
{
	return (is_program(module) || tft_module_exports(module, "TF_SessionRun")) &&
	       !tft_module_exports(module, SESSION_VTABLE);
}

void tft_tensorflow_describe(const struct tft_module *module)
{
	static bool described;

	if (!described)
		tft_define_property(TFT_PROPERTY_TENSORFLOW_PATH,
		                    is_program(module) ? (char *)getauxval(AT_EXECFN)
		                                       : module->path);
	described = true;
}

static void see_function_of_strings(const char *name, void *address, size_t size)
{
	(void)address;
	(void)size;
	if (strstr(name, "St3__112basic_string"))
		tft_host_strings = TFT_STRING_LIBCXX;
	else if (strstr(name, "RKSs"))
		tft_host_strings = TFT_STRING_OLD;
}

enum {
	VERSION,
	LOAD_LIBRARY,
	FUNCTIONS_OF_STRINGS,
	SYMBOL_COUNT
};

static struct tft_symbol symbols[SYMBOL_COUNT];

/* A library of custom ops is loaded with no dlsym, and may bring CUDA's driver with it. */
static struct tft_result load_library(TFT_ANY_PARAMETERS)
{
	struct tft_result result = TFT_FORWARD(symbols[LOAD_LIBRARY]);

	tft_hooks_refresh();
	return result;
}

static struct tft_symbol symbols[SYMBOL_COUNT] = {
	[VERSION] = { .pattern = "TF_Version" },
	[LOAD_LIBRARY] = { .pattern = "TF_LoadLibrary", .wrapper = load_library },
	[FUNCTIONS_OF_STRINGS] = { .pattern = "_ZN10tensorflow13DeviceFactory*",
	                           .each = see_function_of_strings },
};

static void attach(void)
{
	const char *(*version)(void) = symbols[VERSION].address;

	if (version)
		tft_define_property(TFT_PROPERTY_TENSORFLOW, version());
}

struct tft_family tft_identity_family = {
	.symbols = symbols,
	.symbol_count = TFT_COUNT_OF(symbols),
	.attach = attach,
};
