/* programs.h - finds the op and the line of code behind an XLA kernel, in the compiled program. */
#pragma once

#include "tools/readers/xplane/import.h"

struct tft_xplane_origin {
	bool found;
	uint32_t op;    /* its site, or 0 */
	uint32_t stack; /* or 0 */
};

/* Reads a program when it is first asked about. */
int tft_xplane_find_origin(struct tft_xplane_import *import, uint64_t program,
                           const char *instruction, struct tft_xplane_origin *origin);
void tft_xplane_programs_free(struct tft_xplane_programs *programs);
