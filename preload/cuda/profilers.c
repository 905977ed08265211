/* profilers.c - notices another user of CUPTI, such as torch.profiler, in the same process. */
#include <string.h>

#include "cupti/tracer.h"
#include "preload/cuda/lookup.h"
#include "preload/link/hooks.h"

#define CUPTI "libcupti.so"

/*	 function, what we do before it */
#define WATCHED(X)                                         \
	X(cuptiSubscribe, tft_cupti_notice_profiler)       \
	X(cuptiSubscribe_v2, tft_cupti_notice_profiler)    \
	X(cuptiActivityRegisterCallbacks, tft_cupti_yield) \
	X(cuptiFinalize, tft_cupti_yield)

enum {
#define X(name, before) INDEX_##name,
	WATCHED(X)
#undef X
	WATCHED_COUNT
};

static struct tft_symbol symbols[WATCHED_COUNT];

#define X(name, before)                                          \
	static struct tft_result wrap_##name(TFT_ANY_PARAMETERS) \
	{                                                        \
		before();                                        \
		return TFT_FORWARD(symbols[INDEX_##name]);       \
	}
WATCHED(X)
#undef X

static struct tft_symbol symbols[WATCHED_COUNT] = {
#define X(name, before) { .pattern = #name, .wrapper = wrap_##name },
	WATCHED(X)
#undef X
};

struct tft_family tft_cupti_family = {
	.library = CUPTI,
	.symbols = symbols,
	.symbol_count = WATCHED_COUNT,
};

void *tft_cuda_lookup_profiler(void *handle, const char *name)
{
	for (struct tft_symbol *symbol = symbols; symbol < symbols + WATCHED_COUNT; symbol++) {
		if (strcmp(name, symbol->pattern) != 0)
			continue;
		/* The wrapper leads to the first copy of CUPTI alone. */
		if (symbol->address && tft_cuda_find_in(handle, name, CUPTI) == symbol->address)
			return symbol->wrapper;
	}
	return NULL;
}
