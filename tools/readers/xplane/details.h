/* details.h - turns the text that describes a kernel or a copy into the args of event.h. */
#pragma once

#include "tools/readers/xplane/merge.h"

/* Ready when zeroed. */
struct tft_xplane_details {
	struct tft_map starts;          /* of each text's args, plus one */
	TFT_ARRAY(struct tft_arg) args; /* each text's are followed by one without a key */
};

bool tft_xplane_is_copy(const struct tft_xplane_event *event);
void tft_xplane_add_details(struct tft_xplane_details *details, struct tft_trace *trace,
                            struct tft_xplane_event *event, int64_t stream);
void tft_xplane_details_free(struct tft_xplane_details *details);
