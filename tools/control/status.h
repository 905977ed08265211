/* status.h - what a running process is doing, from its recording so far. */
#pragma once

#include "tools/control/live.h"

int tft_status_print(const struct tft_live *live);
