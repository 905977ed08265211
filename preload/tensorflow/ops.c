#include "preload/tensorflow/ops.h"

#include <errno.h>

#include "preload/link/probe.h"
#include "preload/options.h"
#include "preload/tensorflow/completion.h"
#include "preload/tensorflow/kernels.h"
#include "preload/tensorflow/node.h"
#include "preload/tensorflow/shapes.h"
#include "writer/define.h"
#include "writer/thread.h"

#define CONTEXT_WORDS 8 /* how far into each object to look */
#define PARAMS_WORDS 16
#define NOT_SOUGHT (-1)
#define NOT_FOUND (-2)

/* The word of an OpKernelContext that points at its params, which begin with the step id. */
static int params_word = NOT_SOUGHT;

/* The params also hold the kernel's own address, which proves the guess. */
static int find_params_word(uintptr_t kernel, uintptr_t context)
{
	for (int i = 0; i < CONTEXT_WORDS; i++) {
		uintptr_t params = tft_probe_word(context, i);

		for (int j = 1; params && j < PARAMS_WORDS; j++) {
			if (tft_probe_word(params, j) == kernel)
				return i;
		}
	}
	tft_define_feature(
		"op-runs", TFT_FEATURE_MISSING,
		"this TensorFlow keeps an op's step id in an unknown way, so ops on pool "
		"threads have no run and no step; try a newer tftrace");
	return NOT_FOUND;
}

static inline uint64_t step_id_of(void *context)
{
	int word = __atomic_load_n(&params_word, __ATOMIC_RELAXED);

	return word < 0 ? 0 : *((const uint64_t *const *)context)[word] & TFT_OPERAND_MASK;
}

static __attribute__((noinline)) uint32_t describe(uintptr_t device, uintptr_t kernel,
                                                   void *context)
{
	static const struct tft_field shapes = { "shapes", TFT_VALUE_STRING };
	int saved_errno = errno;
	uint32_t site = tft_define_site(&(struct tft_site_spec){
		.kind = TFT_KIND_OP,
		.name = tft_node_define(kernel, device),
		.fields = &shapes,
		.field_count = tft_options.shapes,
	});

	if (__atomic_load_n(&params_word, __ATOMIC_RELAXED) == NOT_SOUGHT)
		__atomic_store_n(&params_word, find_params_word(kernel, (uintptr_t)context),
		                 __ATOMIC_RELAXED);
	tft_kernel_remember(kernel, site);
	errno = saved_errno;
	return site;
}

static inline uint32_t site_of(uintptr_t device, uintptr_t kernel, void *context)
{
	uint32_t site;

	return tft_kernel_recall(kernel, &site) ? site : describe(device, kernel, context);
}

static __attribute__((noinline)) struct tft_span begin_with_shapes(uint32_t site, void *context)
{
	uint64_t shapes = tft_shapes_of_inputs(context);

	return tft_op_begin_with(site, step_id_of(context), &shapes, 1);
}

void tft_op_compute(uintptr_t device, uintptr_t kernel, void *context, tft_compute *real)
{
	uint32_t site = site_of(device, kernel, context);
	struct tft_span span = __builtin_expect(tft_options.shapes, 0)
	                               ? begin_with_shapes(site, context)
	                               : tft_op_begin(site, step_id_of(context));

	real(device, kernel, context);
	tft_op_end(span);
}

void tft_op_compute_async(uintptr_t device, uintptr_t kernel, void *context, uintptr_t done,
                          tft_compute_async *real)
{
	uint32_t site = site_of(device, kernel, context);
	uint64_t shapes = tft_options.shapes ? tft_shapes_of_inputs(context) : 0;

	tft_completion_wrap(
		done, tft_async_op_begin(site, step_id_of(context), &shapes, tft_options.shapes));
	real(device, kernel, context, done);
}
