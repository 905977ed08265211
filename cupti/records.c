/*
 * records.c - turns CUPTI's records into slices, one thread at a time.
 *
 * Each version of a record has only added members at its end. So every record is read as the struct
 * of CUDA 11.1, whatever its version; the assertions hold the headers to that.
 */
#include <stddef.h>
#include <stdio.h>

#include "cupti/api.h"
#include "preload/cuda/calls.h"
#include "preload/cuda/kernels.h"
#include "preload/link/probe.h"
#include "writer/clock.h"
#include "writer/define.h"
#include "writer/events.h"
#include "writer/writer.h"

typedef CUpti_ActivityKernel5 kernel_record;
typedef CUpti_ActivityMemcpy4 copy_record;
typedef CUpti_ActivityMemcpyPtoP3 peer_copy_record;
typedef CUpti_ActivityMemset3 memset_record;

#define ASSERT_OFFSET(type, member, offset) \
	_Static_assert(offsetof(type, member) == (offset), #type "." #member " has moved")
ASSERT_OFFSET(kernel_record, start, 16);
ASSERT_OFFSET(kernel_record, correlationId, 92);
ASSERT_OFFSET(kernel_record, name, 104);
ASSERT_OFFSET(kernel_record, graphId, 156);
ASSERT_OFFSET(copy_record, correlationId, 44);
ASSERT_OFFSET(copy_record, graphId, 72);
ASSERT_OFFSET(peer_copy_record, correlationId, 60);
ASSERT_OFFSET(peer_copy_record, graphId, 80);
ASSERT_OFFSET(memset_record, correlationId, 44);
ASSERT_OFFSET(memset_record, graphId, 72);

/* What all kinds of work have. */
struct work {
	uint64_t start;
	uint64_t end;
	uint32_t device;
	uint32_t stream;
	uint32_t correlation;
	uint32_t graph; /* 0 if it is no node of one */
};

#define WORK_OF(record)                                                                         \
	((struct work){ (record)->start, (record)->end, (record)->deviceId, (record)->streamId, \
	                (record)->correlationId,                                                \
	                tft_cupti.version >= TFT_CUPTI_WITH_GRAPH_IDS ? (record)->graphId : 0 })

/* Both lists end in the same three. The last is left out for work outside graphs. */
#define COMMON_FIELD_COUNT 3

static const struct tft_field kernel_fields[] = {
	{ "grid", TFT_VALUE_DIMENSIONS },    { "block", TFT_VALUE_DIMENSIONS },
	{ "registers", TFT_VALUE_UNSIGNED }, { "shared_memory", TFT_VALUE_UNSIGNED },
	{ "stream", TFT_VALUE_UNSIGNED },    { "correlation", TFT_VALUE_CORRELATION },
	{ "graph", TFT_VALUE_UNSIGNED },
};
static const struct tft_field copy_fields[] = {
	{ "bytes", TFT_VALUE_UNSIGNED },
	{ "stream", TFT_VALUE_UNSIGNED },
	{ "correlation", TFT_VALUE_CORRELATION },
	{ "graph", TFT_VALUE_UNSIGNED },
};

/* The latest id for each of a few keys, since defining one again costs several hashes. */
struct remembered {
	uint64_t key;
	uint32_t id;
};

static struct remembered sites[1024];
static struct remembered lanes[256];

static uint32_t lane_of(const struct work *work)
{
	uint64_t key = (uint64_t)work->device << 32 | work->stream;
	struct remembered *lane = &lanes[(work->device * 37 + work->stream) % TFT_COUNT_OF(lanes)];
	char name[48];

	if (!lane->id || lane->key != key) {
		snprintf(name, sizeof(name), "GPU %u stream %u", work->device, work->stream);
		*lane = (struct remembered){ key, tft_define_string(name) };
	}
	return lane->id;
}

static uint32_t site_of(const struct tft_site_spec *spec)
{
	uint64_t key = (uint64_t)spec->name << 32 | spec->field_count;
	struct remembered *site =
		&sites[(2 * spec->name + spec->field_count) % TFT_COUNT_OF(sites)];

	if (!site->id || site->key != key)
		*site = (struct remembered){ key, tft_define_site(spec) };
	return site->id;
}

/* `values` has one for each field, and the common ones are filled in here. */
static void write_work(const struct work *work, int64_t offset_ns, struct tft_site_spec *spec,
                       uint64_t *values)
{
	uint64_t *common = values + spec->field_count - COMMON_FIELD_COUNT;
	struct tft_late_slice slice = { 0 };

	/* It was still running at a forced flush, or the device had no room to time it. */
	if (!work->start || work->end < work->start) {
		tft_writer_count_loss(TFT_LOSS_DEVICE, 1);
		return;
	}
	common[0] = work->stream;
	common[1] = work->correlation;
	common[2] = work->graph;
	spec->field_count -= !work->graph;
	slice.site = site_of(spec);
	slice.lane = lane_of(work);
	slice.start = tft_clock_ticks_at((int64_t)work->start + offset_ns);
	slice.end = tft_clock_ticks_at((int64_t)work->end + offset_ns);
	/* Two conversions may differ by a tick. */
	if (slice.end < slice.start)
		slice.end = slice.start;
	tft_slice_late(&slice, values, spec->field_count);
}

static void write_kernel(const kernel_record *kernel, int64_t offset_ns)
{
	uint64_t values[TFT_COUNT_OF(kernel_fields)] = {
		tft_pack_dimensions(kernel->gridX, kernel->gridY, kernel->gridZ),
		tft_pack_dimensions(kernel->blockX, kernel->blockY, kernel->blockZ),
		kernel->registersPerThread,
		(uint64_t)kernel->staticSharedMemory + kernel->dynamicSharedMemory,
	};
	struct tft_site_spec spec = {
		.kind = TFT_KIND_KERNEL,
		.name = tft_define_string(kernel->name ?: TFT_CUDA_UNKNOWN_KERNEL),
		.fields = kernel_fields,
		.field_count = TFT_COUNT_OF(kernel_fields),
	};

	write_work(&WORK_OF(kernel), offset_ns, &spec, values);
}

struct direction {
	const char *name;
	const char *label;
};

#define DIRECTION(label) ((struct direction){ "Memcpy " label, label })

/* An array is device memory like any other. */
static struct direction direction_of(uint8_t kind)
{
	switch (kind) {
	case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
	case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
		return DIRECTION("HtoD");
	case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
	case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
		return DIRECTION("DtoH");
	case CUPTI_ACTIVITY_MEMCPY_KIND_DTOD:
	case CUPTI_ACTIVITY_MEMCPY_KIND_DTOA:
	case CUPTI_ACTIVITY_MEMCPY_KIND_ATOD:
	case CUPTI_ACTIVITY_MEMCPY_KIND_ATOA:
		return DIRECTION("DtoD");
	case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
		return DIRECTION("HtoH");
	case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
		return DIRECTION("PtoP");
	default:
		return (struct direction){ "Memcpy", "unknown" };
	}
}

static void write_copy(const struct work *work, int64_t offset_ns, struct direction direction,
                       uint64_t bytes)
{
	uint64_t values[TFT_COUNT_OF(copy_fields)] = { bytes };
	struct tft_site_spec spec = {
		.kind = TFT_KIND_MEMCPY,
		.name = tft_define_string(direction.name),
		.fields = copy_fields,
		.field_count = TFT_COUNT_OF(copy_fields),
		.labels = &(struct tft_label){ "direction", direction.label },
		.label_count = 1,
	};

	write_work(work, offset_ns, &spec, values);
}

void tft_cupti_write_record(const CUpti_Activity *record, int64_t offset_ns)
{
	const copy_record *copy = (const void *)record;
	const peer_copy_record *peer_copy = (const void *)record;
	const memset_record *fill = (const void *)record;

	switch (record->kind) {
	case CUPTI_ACTIVITY_KIND_KERNEL:
	case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
		write_kernel((const void *)record, offset_ns);
		break;
	case CUPTI_ACTIVITY_KIND_MEMCPY:
		write_copy(&WORK_OF(copy), offset_ns, direction_of(copy->copyKind), copy->bytes);
		break;
	case CUPTI_ACTIVITY_KIND_MEMCPY2:
		write_copy(&WORK_OF(peer_copy), offset_ns, DIRECTION("PtoP"), peer_copy->bytes);
		break;
	case CUPTI_ACTIVITY_KIND_MEMSET:
		write_copy(&WORK_OF(fill), offset_ns, (struct direction){ "Memset", "memset" },
		           fill->bytes);
		break;
	default:
		break;
	}
}
