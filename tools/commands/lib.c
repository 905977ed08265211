/* lib.c - `tftrace lib`: where the library is. */
#include "tools/base/message.h"
#include "tools/commands/commands.h"
#include "tools/control/install.h"

static int lib(int argc, char **argv)
{
	const char *path;

	if (tft_flags_parse(&tft_lib_command, NULL, 0, argc, argv) != argc)
		return tft_usage_error(&tft_lib_command, "it takes no operand");
	path = tft_library_path();
	if (!path)
		return TFT_EXIT_FAILED;
	puts(path);
	return TFT_EXIT_DONE;
}

const struct tft_command tft_lib_command = {
	.name = "lib",
	.operands = "",
	.summary = "Print the path of libtftrace.so",
	.example = "LD_PRELOAD=$(tftrace lib) python train.py",
	.run = lib,
};
