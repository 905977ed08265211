/*
 * driver.c - a stand-in for libcuda.so.1: its exports and cuGetProcAddress.
 *
 *   STANDIN_DRIVER_VERSION  what cuDriverGetVersion says
 *   STANDIN_INIT_ERROR      what cuInit returns
 */
#include <pthread.h>
#include <string.h>

#include "preload/cuda/calls.h"
#include "preload/link/probe.h"
#include "tests/cuda/standin/device.h"
#include "tests/cuda/standin/standin.h"

#define NOT_INITIALIZED 3
#define NOT_FOUND 500
#define PER_THREAD_FLAG 2

/* Those that the library does not wrap, and one that has a new form in a CUDA yet to come. */
#define OTHER_CALLS(X)                             \
	X(cuMemsetD8, _v9, 99000, , )              \
	X(cuDriverGetVersion, , 2020, , )          \
	X(cuGetErrorName, , 6000, , )              \
	X(cuGetExportTable, , 3000, , )            \
	X(cuDeviceGet, , 2000, , )                 \
	X(cuDeviceGetCount, , 2000, , )            \
	X(cuCtxSetCurrent, , 4000, , )             \
	X(cuFuncGetName, , 12030, , )              \
	X(cuKernelGetName, , 12030, , )            \
	X(cuModuleEnumerateFunctions, , 12040, , ) \
	X(cuStreamCreate, , 2000, , )              \
	X(cuStreamBeginCapture, _v2, 10010, , )    \
	X(cuStreamEndCapture, , 10000, , )         \
	X(cuEventCreate, , 2000, , )               \
	X(cuEventRecord, , 2000, , )               \
	X(cuEventElapsedTime, , 2000, , )

#define WORDS                                                                               \
	uintptr_t a0, uintptr_t a1, uintptr_t a2, uintptr_t a3, uintptr_t a4, uintptr_t a5, \
		uintptr_t a6, uintptr_t a7, uintptr_t a8, uintptr_t a9, uintptr_t a10

static __thread struct standin_call last_call;
static bool initialised;
static bool forked;

static int get_address(const char *name, const uintptr_t *a);

const struct standin_call *standin_last_call(void)
{
	return &last_call;
}

static void note_fork(void)
{
	forked = true;
}

static int initialise(const char *name, const uintptr_t *a)
{
	int result = forked ? NOT_INITIALIZED : standin_setting("STANDIN_INIT_ERROR", 0);

	(void)name, (void)a;
	if (result == 0 && !initialised) {
		initialised = true;
		pthread_atfork(NULL, NULL, note_fork);
	}
	return result;
}

static standin_behaviour *find_behaviour(const char *name)
{
	if (!strcmp(name, "cuGetProcAddress"))
		return get_address;
	return strcmp(name, "cuInit") ? standin_behaviour_of(name) : initialise;
}

static bool works_uninitialised(const char *symbol)
{
	return !strcmp(symbol, "cuInit") || !strncmp(symbol, "cuGet", 5) ||
	       !strcmp(symbol, "cuDriverGetVersion");
}

static int dispatch(standin_behaviour **behaviour, const char *name, struct standin_call call)
{
	if (!*behaviour)
		*behaviour = find_behaviour(name);
	/* The tracer asks for the version in the middle of the client's cuInit. */
	if (strcmp(name, "cuDriverGetVersion") != 0)
		last_call = call;
	if ((!initialised || forked) && !works_uninitialised(call.symbol))
		return NOT_INITIALIZED;
	return standin_perform(*behaviour, call.symbol, call.words);
}

#define FUNCTION(function, name, symbol)                                                           \
	int function(WORDS)                                                                        \
	{                                                                                          \
		static standin_behaviour *behaviour;                                               \
		return dispatch(                                                                   \
			&behaviour, name,                                                          \
			(struct standin_call){ symbol,                                             \
		                               { a0, a1, a2, a3, a4, a5, a6, a7, a8, a9, a10 } }); \
	}

/* cuGetProcAddress need not answer with the exported addresses, so here it does not. */
#define X(name, suffix, since, role, arguments)                                      \
	FUNCTION(name##suffix, #name, #name #suffix)                                 \
	FUNCTION(name##suffix##_ptsz, #name, #name #suffix "_ptsz")                  \
	FUNCTION(name##suffix##_ptds, #name, #name #suffix "_ptds")                  \
	static FUNCTION(inner_##name##suffix, #name, #name #suffix) static FUNCTION( \
		inner_##name##suffix##_ptsz, #name, #name #suffix "_ptsz")
OTHER_CALLS(X)
TFT_CUDA_CALLS(X)
#undef X

static const struct {
	const char *name;
	int since;
	void *addresses[2];
} functions[] = {
#define X(name, suffix, since, role, arguments) \
	{ #name, since, { inner_##name##suffix, inner_##name##suffix##_ptsz } },
	OTHER_CALLS(X) TFT_CUDA_CALLS(X)
#undef X
};

static int get_address(const char *name, const uintptr_t *a)
{
	bool has_status = strstr(name, "_v2");
	void **answer = (void **)a[1];

	*answer = NULL;
	for (size_t i = 0; i < TFT_COUNT_OF(functions) && !*answer; i++)
		if (!strcmp(functions[i].name, (const char *)a[0]) &&
		    (int)a[2] >= functions[i].since)
			*answer = functions[i].addresses[!!(a[3] & PER_THREAD_FLAG)];
	if (has_status && a[4])
		*(int *)a[4] = !*answer;
	return *answer || has_status ? 0 : NOT_FOUND;
}

/* A way in that no lookup reveals, as the driver's private tables are. */
void *standin_private_launch(void)
{
	return inner_cuLaunchKernel_ptsz;
}
