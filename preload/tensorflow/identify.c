#include "preload/tensorflow/identify.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/auxv.h>

#include "preload/link/hooks.h"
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
	const char *(*version)(void) = NULL;
	static bool has_path;
	void *handle;

	if (!has_path)
		tft_define_property(TFT_PROPERTY_TENSORFLOW_PATH,
		                    is_program(module) ? (char *)getauxval(AT_EXECFN)
		                                       : module->path);
	has_path = true;
	if (!tft_module_exports(module, "TF_Version"))
		return;
	handle = dlopen(is_program(module) ? NULL : module->path, RTLD_LAZY | RTLD_NOLOAD);
	if (handle)
		version = tft_real_dlsym(handle, "TF_Version");
	if (version)
		tft_define_property(TFT_PROPERTY_TENSORFLOW, version());
}
