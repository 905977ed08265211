/*
 * thunks.h - the addresses that stand for the driver's functions.
 *
 * Thunk N gathers its caller's arguments into an array and returns tft_cuda_enter(N, array).
 */
#pragma once

#define TFT_CUDA_THUNK_COUNT 1024
#define TFT_CUDA_THUNK_SIZE 16

#ifndef __ASSEMBLER__
#include <stdint.h>

extern char tft_cuda_thunks[TFT_CUDA_THUNK_COUNT][TFT_CUDA_THUNK_SIZE]
	__attribute__((visibility("hidden")));

/* Eleven words, as cuLaunchKernel has. Past the function's own, they hold rubbish. */
int tft_cuda_enter(unsigned thunk, const uintptr_t *arguments);
#endif
