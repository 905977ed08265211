/*
 * lookups.c - a plugin that makes the lookups which tftrace must leave alone, and prints the
 * answers.
 *
 * It is linked to the driver, and has a cuInit of its own, as TensorFlow's stubs do.
 */
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

CUresult cuInit(unsigned Flags)
{
	return (CUresult)Flags;
}

static const char *home_of(void *address)
{
	Dl_info module;

	return address && dladdr(address, &module) ? basename(module.dli_fname) : "nowhere";
}

static void look_up(const char *what, void *handle, const char *name)
{
	void *address = dlsym(handle, name);
	const char *error = dlerror();

	printf("%s %s: %s, %s\n", what, name, home_of(address), error ?: "no error");
}

static void ask(typeof(cuGetProcAddress) *get_address, const char *name, int version)
{
	CUdriverProcAddressQueryResult status;
	void *address;
	CUresult result = get_address(name, &address, version, 0, &status);

	printf("%s at %d: %s, result %d, status %d\n", name, version, home_of(address), result,
	       status);
}

void run(const char *own_path)
{
	void *driver = dlopen("libcuda.so.1", RTLD_LAZY);

	look_up("own", dlopen(own_path, RTLD_LAZY), "cuInit");
	look_up("default", RTLD_DEFAULT, "cuInit");
	look_up("next", RTLD_NEXT, "cuInit");
	look_up("default", RTLD_DEFAULT, "cuptiSubscribe");
	look_up("default", RTLD_DEFAULT, "cuserid");
	look_up("driver", driver, "cuDeviceGet");
	look_up("driver", driver, "cuNoSuchFunction");
	look_up("driver", driver, "cuLaunchKernel_v7");
	look_up("libc", dlopen("libc.so.6", RTLD_LAZY), "cuLaunchKernel");
	ask(cuGetProcAddress, "cuDeviceGet", CUDA_VERSION);
	ask(cuGetProcAddress, "cuNoSuchFunction", CUDA_VERSION);
	ask(cuGetProcAddress, "cuMemAlloc", 2000);
	ask(cuGetProcAddress, "cuMemsetD8", 99000);
	fflush(stdout);
}
