/*
 * buffers.c - the memory into which CUPTI writes its records.
 *
 * CUPTI keeps a buffer while any work in it is unfinished, and a busy GPU always has some in the
 * newest. So what a killed process loses is bounded by how long a buffer takes to fill, and each is
 * sized from the pace of the one before.
 */
#include <pthread.h>
#include <stdlib.h>

#include "cupti/api.h"
#include "writer/clock.h"
#include "writer/writer.h"

#define SMALLEST (4 * 1024)
#define LARGEST (256 * 1024)
#define TOO_QUICK_NS 20000000
#define TOO_SLOW_NS 200000000

/* CUPTI calls from the program's threads, from its own, and from whichever flushes. */
static pthread_mutex_t sizing = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t writing = PTHREAD_MUTEX_INITIALIZER;

static size_t next_size(void)
{
	static size_t size = SMALLEST;
	static int64_t previous_ns;
	int64_t now = tft_clock_ns(CLOCK_MONOTONIC);
	size_t next;

	pthread_mutex_lock(&sizing);
	if (now - previous_ns > TOO_SLOW_NS)
		size = SMALLEST;
	else if (now - previous_ns < TOO_QUICK_NS && size < LARGEST)
		size *= 2;
	previous_ns = now;
	next = size;
	pthread_mutex_unlock(&sizing);
	return next;
}

/* Without a buffer, CUPTI drops records and counts them. */
static void CUPTIAPI lend(uint8_t **buffer, size_t *size, size_t *max_records)
{
	size_t wanted = next_size();

	*buffer = calloc(1, wanted);
	*size = *buffer ? wanted : 0;
	*max_records = 0;
}

static int64_t clock_offset(void)
{
	int64_t before = tft_clock_ns(CLOCK_MONOTONIC);
	uint64_t theirs;

	if (tft_cupti.on_our_clock || tft_cupti.GetTimestamp(&theirs) != CUPTI_SUCCESS)
		return 0;
	return before + (tft_clock_ns(CLOCK_MONOTONIC) - before) / 2 - (int64_t)theirs;
}

void tft_cupti_count_dropped(void)
{
	size_t dropped = 0;

	/* Reading the count resets it. */
	if (tft_cupti.ActivityGetNumDroppedRecords(NULL, 0, &dropped) == CUPTI_SUCCESS && dropped)
		tft_writer_count_loss(TFT_LOSS_DEVICE, dropped);
}

/* Records differ in size from one version to the next, so only CUPTI may step through them. */
static void CUPTIAPI take_back(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                               size_t used)
{
	int64_t offset_ns = clock_offset();
	CUpti_Activity *record = NULL;
	CUptiResult result = CUPTI_ERROR_MAX_LIMIT_REACHED;

	(void)context, (void)stream, (void)size;
	while (used &&
	       (result = tft_cupti.ActivityGetNextRecord(buffer, used, &record)) == CUPTI_SUCCESS) {
		pthread_mutex_lock(&writing);
		tft_cupti_write_record(record, offset_ns);
		pthread_mutex_unlock(&writing);
	}
	/* How many records follow a broken one cannot be told. */
	if (result != CUPTI_ERROR_MAX_LIMIT_REACHED)
		tft_writer_count_loss(TFT_LOSS_DEVICE, 1);
	free(buffer);
}

CUptiResult tft_cupti_register_buffers(void)
{
	return tft_cupti.ActivityRegisterCallbacks(lend, take_back);
}
