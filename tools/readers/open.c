#include "tools/readers/open.h"

#include <string.h>
#include <unistd.h>

#include "tools/base/message.h"
#include "tools/readers/clocks.h"
#include "tools/readers/find.h"
#include "tools/readers/input.h"
#include "tools/readers/recording/recording.h"

#define DEFAULT_INPUT "tftrace-latest"

static const struct tft_reader *const readers[] = { &tft_xplane_reader };

static int read_file(struct tft_trace *trace, const struct tft_file *file)
{
	const struct tft_reader *reader = NULL;
	struct tft_input input;
	int fd = tft_input_open_file(file->path);
	int err = fd < 0 ? fd : tft_input_unpack(&input, file->path, fd);

	if (fd >= 0)
		close(fd);
	if (err)
		return err;
	for (size_t i = 0; !reader && i < TFT_COUNT_OF(readers); i++)
		if (readers[i] && readers[i]->recognises(&input))
			reader = readers[i];
	if (!strncmp((const char *)input.head, TFT_MAGIC, strlen(TFT_MAGIC))) {
		err = tft_recording_read(trace, file->path);
		if (err && !file->named) {
			tft_trace_warn(trace, "%s is damaged, so its process is missing",
			               file->path);
			err = 0;
		}
	} else if (reader) {
		err = reader->read(trace, &input);
	} else if (file->named) {
		err = tft_fail("%s: %s", input.path,
		               input.size ? "it is not a profile" : "it is empty");
	} else {
		tft_say("passed over %s: it is not a profile", input.path);
	}
	tft_input_close(&input);
	return err;
}

int tft_trace_open(struct tft_trace *trace, char *const *paths, size_t count,
                   const struct tft_open_options *options)
{
	struct tft_files files = { 0 };
	int err = count ? 0 : tft_files_add(&files, DEFAULT_INPUT);

	for (size_t i = 0; !err && i < count; i++)
		err = tft_files_add(&files, paths[i]);
	for (size_t i = 0; !err && i < files.list.count; i++)
		err = read_file(trace, &files.list.items[i]);
	if (!err && !trace->sources.count)
		err = tft_fail("%s: it holds no recording or profile",
		               count ? paths[0] : DEFAULT_INPUT);
	tft_files_free(&files);
	return err || !options ? err : tft_clocks_align(trace, options);
}
