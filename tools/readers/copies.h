/* copies.h - tells whether a file shows a profile that has been read already. */
#pragma once

#include "tools/readers/reader.h"

/* Equal for inputs of equal content. */
uint64_t tft_copy_fingerprint(const struct tft_input *input);
/* By the names that TensorFlow gives: HOST.trace.json.gz beside HOST.xplane.pb. */
bool tft_copy_is_named_after(const char *path, const char *original);

struct tft_copy_sample {
	struct tft_interval slices[512];
	size_t count;
};

void tft_copy_take_sample(struct tft_copy_sample *sample, const struct tft_reader *reader,
                          const struct tft_input *input);
/*
 * By content: most of the sample's slices are the source's, up to a shift in time. `position` is
 * at first 0, and then says where the source's cursor is: samples in order of time cost one pass.
 */
bool tft_copy_is_made_from(const struct tft_copy_sample *sample, const struct tft_source *source,
                           int64_t *position);
