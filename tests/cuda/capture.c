/*
 * capture.c - stands between tftrace and a CUPTI, and saves what passes in $CUPTI_CAPTURE.
 *
 * Link it to that CUPTI and name it in TFTRACE_CUPTI_PATH: what it does not define is found there.
 * With CUPTI_BUFFERS=N, CUPTI is refused every buffer after the Nth.
 */
#include "tests/cuda/capture.h"

#include <cupti_activity.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REAL(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

static FILE *file;
static CUpti_CallbackFunc on_call;
static CUpti_BuffersCallbackRequestFunc on_request;
static CUpti_BuffersCallbackCompleteFunc on_buffer;

static void save(enum capture_type type, uint64_t number, const void *bytes, size_t size)
{
	struct capture_entry entry = { type, size, number };

	flockfile(file);
	if (fwrite(&entry, sizeof(entry), 1, file) != 1 || fwrite(bytes, 1, size, file) != size ||
	    fflush(file))
		abort();
	funlockfile(file);
}

static void save_call(void *userdata, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                      const void *data)
{
	const CUpti_CallbackData *call = data;

	if (domain == CUPTI_CB_DOMAIN_DRIVER_API && call->callbackSite == CUPTI_API_ENTER)
		save(CAPTURE_CALL, call->correlationId, call->functionName,
		     strlen(call->functionName) + 1);
	on_call(userdata, domain, id, data);
}

static void save_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                        size_t used)
{
	CUpti_Activity *record = NULL;

	while (used && cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS) {
		const CUpti_ActivityKernel5 *kernel = (const void *)record;

		if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && kernel->name)
			save(CAPTURE_NAME, (uintptr_t)kernel->name, kernel->name,
			     strlen(kernel->name) + 1);
	}
	if (used)
		save(CAPTURE_BUFFER, 0, buffer, used);
	on_buffer(context, stream, buffer, size, used);
}

static void ration(uint8_t **buffer, size_t *size, size_t *max_records)
{
	const char *limit = getenv("CUPTI_BUFFERS");
	static long lent;

	*buffer = NULL;
	*size = *max_records = 0;
	if (!limit || __atomic_fetch_add(&lent, 1, __ATOMIC_RELAXED) < strtol(limit, NULL, 10))
		on_request(buffer, size, max_records);
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback,
                           void *userdata)
{
	const char *path = getenv("CUPTI_CAPTURE");

	file = path ? fopen(path, "wb") : NULL;
	if (!file)
		abort();
	on_call = callback;
	return REAL(cuptiSubscribe)(subscriber, save_call, userdata);
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                                           CUpti_BuffersCallbackCompleteFunc funcBufferCompleted)
{
	on_request = funcBufferRequested;
	on_buffer = funcBufferCompleted;
	return REAL(cuptiActivityRegisterCallbacks)(ration, save_buffer);
}
