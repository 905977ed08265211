/* absent.c - tracer.h for a build that had no CUDA headers. */
#include "cupti/tracer.h"
#include "preload/options.h"
#include "preload/process.h"
#include "writer/define.h"

#define CAUSE "tftrace was built without CUDA's headers; rebuild it with CUDA_HOME set"

void tft_cupti_start(int driver_version)
{
	(void)driver_version;
	if (!tft_options.cupti) {
		tft_define_feature("cupti", TFT_FEATURE_OFF, "TFTRACE_CUPTI=0");
		return;
	}
	tft_warn("GPU kernels are not timed: " CAUSE);
	tft_define_feature("cupti", TFT_FEATURE_MISSING, "GPU kernels are not timed: " CAUSE);
}

void tft_cupti_follow_recording(void)
{
}

void tft_cupti_notice_profiler(void)
{
}

void tft_cupti_yield(void)
{
}
