/*
 * capture.h - a file of what CUPTI told its subscriber, to be played again without a GPU.
 *
 * It is a run of entries, each followed by `size` bytes. A name comes before the buffer that points
 * to it. Buffers are CUPTI's own bytes, so only the same version of it can walk them.
 */
#pragma once

#include <stdint.h>

enum capture_type {
	CAPTURE_CALL = 1, /* the number is its correlation id, and the bytes its function's name */
	CAPTURE_NAME = 2, /* the number is the pointer that kernels' records have to this text */
	CAPTURE_BUFFER = 3, /* the number is 0 */
};

struct capture_entry {
	uint32_t type;
	uint32_t size;
	uint64_t number;
};
