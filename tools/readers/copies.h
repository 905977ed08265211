/* copies.h - tells whether a file shows a profile that has been read already. */
#pragma once

#include "tools/readers/reader.h"

/* Equal for inputs of equal content. */
uint64_t tft_copy_fingerprint(const struct tft_input *input);
/* By the names that TensorFlow gives: HOST.trace.json.gz beside HOST.xplane.pb. */
bool tft_copy_is_named_after(const char *path, const char *original);
/* By content: most of a sample of the input's slices are the source's, up to a shift in time. */
bool tft_copy_is_made_from(const struct tft_reader *reader, const struct tft_input *input,
                           const struct tft_source *source);
