#include "preload/python/stretch.h"

#include "writer/define.h"
#include "writer/events.h"

void tft_stretch_close(struct tft_stretch *stretch, uint64_t end)
{
	struct tft_site_spec site = { .kind = TFT_KIND_PYTHON, .name = stretch->name };
	struct tft_late_slice slice = {
		.stack = stretch->stack,
		.lane = stretch->lane,
		.start = stretch->start,
		.end = end > stretch->seen ? end : stretch->seen,
	};

	if (stretch->start && slice.end > slice.start) {
		slice.site = tft_define_site(&site);
		tft_slice_late(&slice, NULL, 0);
	}
	stretch->start = 0;
}

void tft_stretch_extend(struct tft_stretch *stretch, const struct tft_py_sample *sample,
                        uint64_t start_if_first, uint64_t now)
{
	uint32_t stack = tft_py_sample_define_stack(sample);

	if (!stretch->start) {
		stretch->start = start_if_first;
	} else if (stack != stretch->stack || sample->name != stretch->name) {
		uint64_t halfway = stretch->seen + (now - stretch->seen) / 2;

		tft_stretch_close(stretch, halfway);
		stretch->start = halfway;
	}
	stretch->name = sample->name;
	stretch->stack = stack;
	stretch->seen = now;
}

void tft_stretch_flush(struct tft_stretch *stretch, uint64_t if_longer_than)
{
	if (stretch->start && stretch->seen - stretch->start > if_longer_than) {
		tft_stretch_close(stretch, 0);
		stretch->start = stretch->seen;
	}
}
