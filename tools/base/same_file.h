/* same_file.h - guards an input against being named as the output. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

static inline bool tft_same_file(const char *one, const char *other)
{
	struct stat a, b;

	return !stat(one, &a) && !stat(other, &b) && S_ISREG(a.st_mode) && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}
