/*
 * device.c - what the stand-in driver's functions do.
 *
 * A stream is a small number, and a context is its device's number plus one. Handles of kernels are
 * used again after an unload, as real ones may be.
 */
#include "tests/cuda/standin/device.h"

#include <cuda.h>
#include <pthread.h>
#include <string.h>

#include "preload/link/probe.h"
#include "tests/cuda/standin/standin.h"

#define STREAM_LIMIT 64
#define DEFAULT_STREAM_ID 7
#define KERNEL_LIMIT 64
#define NODE_LIMIT 16
#define LATENCY_NS 5000
#define COPY_NS 2000
#define TOO_MUCH_MEMORY (1ULL << 50)

struct kernel {
	char *name;
	bool is_function; /* a CUfunction, and not a CUkernel */
};

struct graph {
	uint32_t id;
	unsigned node_count;
	struct standin_work nodes[NODE_LIMIT];
};

struct stream {
	uint32_t device;
	uint64_t busy_until;
	struct graph *capture;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const struct standin_tool *tool;
static struct stream streams[STREAM_LIMIT];
static struct kernel kernels[KERNEL_LIMIT];
static unsigned kernel_count;
static __thread uint32_t correlation;
static __thread uint32_t current_device;

#define BEHAVIOUR(function)                                           \
	static int function(const char *name __attribute__((unused)), \
	                    const uintptr_t *a __attribute__((unused)))

void standin_attach(const struct standin_tool *attached)
{
	__atomic_store_n(&tool, attached, __ATOMIC_RELEASE);
}

int standin_perform(standin_behaviour *behaviour, const char *symbol, const uintptr_t *a)
{
	const struct standin_tool *watcher = __atomic_load_n(&tool, __ATOMIC_ACQUIRE);
	static uint32_t calls;
	uint64_t data = 0xbad;
	int result;

	if (!watcher)
		return behaviour(symbol, a);
	correlation = __atomic_add_fetch(&calls, 1, __ATOMIC_RELAXED);
	watcher->on_call(symbol, correlation, true, &data);
	result = behaviour(symbol, a);
	watcher->on_call(symbol, correlation, false, &data);
	return result;
}

static struct stream *stream_of(uintptr_t handle)
{
	return &streams[handle ? handle % STREAM_LIMIT : DEFAULT_STREAM_ID];
}

static int submit(uintptr_t handle, struct standin_work work)
{
	const struct standin_tool *watcher = __atomic_load_n(&tool, __ATOMIC_ACQUIRE);
	struct stream *stream = stream_of(handle);

	if (stream->capture) {
		stream->capture->nodes[stream->capture->node_count++ % NODE_LIMIT] = work;
		return CUDA_SUCCESS;
	}
	if (!watcher && !work.duration)
		return CUDA_SUCCESS;
	pthread_mutex_lock(&lock);
	work.start = standin_clock(CLOCK_MONOTONIC) + LATENCY_NS;
	if (work.start < stream->busy_until)
		work.start = stream->busy_until;
	stream->busy_until = work.start + work.duration + LATENCY_NS;
	pthread_mutex_unlock(&lock);
	work.device = stream->device;
	work.stream = stream - streams;
	work.correlation = correlation;
	if (watcher)
		watcher->on_work(&work);
	return CUDA_SUCCESS;
}

static int launch_as(const CUlaunchConfig *how, uintptr_t handle, uintptr_t parameters)
{
	const struct kernel *kernel = (const struct kernel *)handle;

	if (!kernel || !how)
		return CUDA_ERROR_INVALID_VALUE;
	return submit((uintptr_t)how->hStream,
	              (struct standin_work){
			      .name = kernel->name,
			      .grid = { how->gridDimX, how->gridDimY, how->gridDimZ },
			      .block = { how->blockDimX, how->blockDimY, how->blockDimZ },
			      .bytes = how->sharedMemBytes,
			      .duration = parameters ? **(const uint64_t **)parameters : 0,
		      });
}

BEHAVIOUR(launch)
{
	CUlaunchConfig how = { a[1], a[2], a[3], a[4], a[5], a[6], a[7], (CUstream)a[8], NULL, 0 };

	return launch_as(&how, a[0], a[9]);
}

BEHAVIOUR(launch_ex)
{
	return launch_as((const CUlaunchConfig *)a[0], a[1], a[2]);
}

BEHAVIOUR(transfer)
{
	bool peer = strstr(name, "Peer");
	bool fills = strstr(name, "Memset");

	return submit(strstr(name, "Async") ? a[peer ? 5 : 3] : 0,
	              (struct standin_work){ .kind = fills ? STANDIN_MEMSET : STANDIN_COPY,
	                                     .name = name,
	                                     .bytes = a[peer ? 4 : 2],
	                                     .duration = COPY_NS });
}

static int wait_until(uint64_t time)
{
	struct timespec end = { time / 1000000000, time % 1000000000 };

	while (time && clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL))
		;
	return CUDA_SUCCESS;
}

BEHAVIOUR(synchronise)
{
	uint64_t until = 0;

	pthread_mutex_lock(&lock);
	for (int i = 0; i < STREAM_LIMIT; i++)
		if (streams[i].busy_until > until)
			until = streams[i].busy_until;
	pthread_mutex_unlock(&lock);
	return wait_until(until);
}

BEHAVIOUR(wait_for_event)
{
	return wait_until(a[0] ? *(const uint64_t *)a[0] : 0);
}

/* A copy to the host is over when it returns. */
BEHAVIOUR(transfer_and_wait)
{
	return transfer(name, a) ?: synchronise(name, a);
}

static int give(uintptr_t into, uintptr_t value)
{
	*(uintptr_t *)into = value;
	return CUDA_SUCCESS;
}

static int give_int(uintptr_t into, int value)
{
	*(int *)into = value;
	return CUDA_SUCCESS;
}

static int give_kernel(uintptr_t into, const char *text, bool is_function)
{
	struct kernel *kernel =
		&kernels[__atomic_fetch_add(&kernel_count, 1, __ATOMIC_RELAXED) % KERNEL_LIMIT];

	/* Names are never freed: CUPTI's records point to them. */
	*kernel = (struct kernel){ strdup(text), is_function };
	return give(into, (uintptr_t)kernel);
}

BEHAVIOUR(get_kernel)
{
	return give_kernel(a[0], (const char *)a[2], strstr(name, "Function"));
}

BEHAVIOUR(get_alias)
{
	return give_kernel(a[0], ((const struct kernel *)a[1])->name, true);
}

BEHAVIOUR(enumerate)
{
	return give_kernel(a[0], "enumerated", true);
}

BEHAVIOUR(get_name)
{
	const struct kernel *kernel = (const struct kernel *)a[1];

	if (standin_setting("STANDIN_DRIVER_VERSION", CUDA_VERSION) < 12030)
		return CUDA_ERROR_NOT_SUPPORTED;
	if (kernel->is_function != !!strstr(name, "Func"))
		return CUDA_ERROR_INVALID_HANDLE;
	return give(a[0], (uintptr_t)kernel->name);
}

BEHAVIOUR(unload)
{
	kernel_count = 0;
	return CUDA_SUCCESS;
}

BEHAVIOUR(create_stream)
{
	static unsigned created = DEFAULT_STREAM_ID;
	unsigned handle = __atomic_add_fetch(&created, 1, __ATOMIC_RELAXED);

	stream_of(handle)->device = current_device;
	return give(a[0], handle);
}

BEHAVIOUR(begin_capture)
{
	static uint32_t graphs;
	struct graph *graph = calloc(1, sizeof(*graph));

	graph->id = ++graphs;
	stream_of(a[0])->capture = graph;
	return CUDA_SUCCESS;
}

BEHAVIOUR(end_capture)
{
	give(a[1], (uintptr_t)stream_of(a[0])->capture);
	stream_of(a[0])->capture = NULL;
	return CUDA_SUCCESS;
}

BEHAVIOUR(launch_graph)
{
	struct graph *graph = (struct graph *)a[0];

	for (unsigned i = 0; graph && i < graph->node_count; i++) {
		graph->nodes[i].graph = graph->id;
		submit(a[1], graph->nodes[i]);
	}
	return CUDA_SUCCESS;
}

BEHAVIOUR(create_event)
{
	return give(a[0], (uintptr_t)calloc(1, sizeof(uint64_t)));
}

BEHAVIOUR(record_event)
{
	uint64_t now = standin_clock(CLOCK_MONOTONIC);

	return give(a[0], now > stream_of(a[1])->busy_until ? now : stream_of(a[1])->busy_until);
}

BEHAVIOUR(time_events)
{
	*(float *)a[0] = (float)(*(uint64_t *)a[2] - *(uint64_t *)a[1]) / 1e6F;
	return CUDA_SUCCESS;
}

BEHAVIOUR(allocate)
{
	return a[1] >= TOO_MUCH_MEMORY ? CUDA_ERROR_OUT_OF_MEMORY : give(a[0], 0x10000);
}

BEHAVIOUR(get_error_name)
{
	if ((int)a[0] != CUDA_ERROR_OUT_OF_MEMORY)
		return CUDA_ERROR_INVALID_VALUE;
	return give(a[1], (uintptr_t) "CUDA_ERROR_OUT_OF_MEMORY");
}

BEHAVIOUR(get_version)
{
	return give_int(a[0], standin_setting("STANDIN_DRIVER_VERSION", CUDA_VERSION));
}

BEHAVIOUR(get_device)
{
	return give_int(a[0], a[1]);
}

/* So that a framework asks no more of this driver. */
BEHAVIOUR(count_no_devices)
{
	return give_int(a[0], 0);
}

BEHAVIOUR(retain_context)
{
	return give(a[0], (uint32_t)a[1] + 1);
}

BEHAVIOUR(set_context)
{
	current_device = a[0] - 1;
	return CUDA_SUCCESS;
}

BEHAVIOUR(instantiate)
{
	return give(a[0], a[1]);
}

BEHAVIOUR(refuse)
{
	return CUDA_ERROR_NOT_SUPPORTED;
}

BEHAVIOUR(succeed)
{
	return CUDA_SUCCESS;
}

static const struct {
	const char *name;
	standin_behaviour *behaviour;
} behaviours[] = {
	{ "cuLaunchKernel", launch },
	{ "cuLaunchCooperativeKernel", launch },
	{ "cuLaunchKernelEx", launch_ex },
	{ "cuMemcpyHtoD", transfer },
	{ "cuMemcpyDtoH", transfer_and_wait },
	{ "cuMemcpyDtoDAsync", transfer },
	{ "cuMemcpyPeerAsync", transfer },
	{ "cuMemsetD8Async", transfer },
	{ "cuCtxSynchronize", synchronise },
	{ "cuStreamSynchronize", synchronise },
	{ "cuEventSynchronize", wait_for_event },
	{ "cuModuleGetFunction", get_kernel },
	{ "cuLibraryGetKernel", get_kernel },
	{ "cuKernelGetFunction", get_alias },
	{ "cuModuleEnumerateFunctions", enumerate },
	{ "cuFuncGetName", get_name },
	{ "cuKernelGetName", get_name },
	{ "cuModuleUnload", unload },
	{ "cuStreamCreate", create_stream },
	{ "cuStreamBeginCapture", begin_capture },
	{ "cuStreamEndCapture", end_capture },
	{ "cuGraphInstantiateWithFlags", instantiate },
	{ "cuGraphLaunch", launch_graph },
	{ "cuEventCreate", create_event },
	{ "cuEventRecord", record_event },
	{ "cuEventElapsedTime", time_events },
	{ "cuMemAlloc", allocate },
	{ "cuGetErrorName", get_error_name },
	{ "cuDriverGetVersion", get_version },
	{ "cuDeviceGet", get_device },
	{ "cuDeviceGetCount", count_no_devices },
	{ "cuDevicePrimaryCtxRetain", retain_context },
	{ "cuCtxSetCurrent", set_context },
	{ "cuGetExportTable", refuse },
};

standin_behaviour *standin_behaviour_of(const char *name)
{
	for (size_t i = 0; i < TFT_COUNT_OF(behaviours); i++)
		if (!strcmp(name, behaviours[i].name))
			return behaviours[i].behaviour;
	return succeed;
}
