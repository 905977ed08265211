/* supervise.h - runs a command under the preload, for `record` and `doctor`. */
#pragma once

#include "tools/base/flags.h"

/* A flag for each row of TFT_OPTIONS, which sets its variable. They need no target. Call once. */
const struct tft_flag *tft_option_flags(void);

/*
 * Begins a launch, runs `argv` in it, and passes signals on until it ends. Its stdout goes to
 * descriptor `output`. Returns its wait status. Exits as a shell would if it cannot be run.
 */
int tft_supervise(char **argv, int output);

/* Says why a command that has ended left no recording. */
void tft_explain_no_recording(const char *program);
