/*
 * unwinder.h - native stacks, from a libunwind that is loaded when the first one is wanted.
 *
 * It is loaded with RTLD_LOCAL, so its _Unwind_* functions never displace those that throw the
 * host's C++ exceptions.
 */
#pragma once

#include <stdbool.h>

#define TFT_NATIVE_FRAMES 144

struct tft_native_stack {
	unsigned count;
	void *addresses[TFT_NATIVE_FRAMES]; /* return addresses, innermost first */
};

/* Defines the feature "native-stacks", as far as it is known before the first stack. */
void tft_native_attach(bool wanted);

/* Leaves the stack empty if there is no unwinder. May change errno. */
void tft_native_unwind(struct tft_native_stack *stack);
