/* early.c - a library that uses TensorFlow in its constructor, which runs before tftrace's. */
#include <dlfcn.h>
#include <stdio.h>

__attribute__((constructor)) static void run_early(void)
{
	void (*run)(void) = dlsym(RTLD_DEFAULT, "host_run_early");

	printf("malloc %s\n", dlsym(RTLD_NEXT, "malloc") ? "found" : "missing");
	printf("TensorFlow %s\n", dlsym(RTLD_DEFAULT, "TF_SessionRun") ? "found" : "missing");
	printf("CUDA %s\n", dlsym(RTLD_DEFAULT, "cuInit") ? "found" : "missing");
	if (run)
		run();
}
