/* install.h - where this command and its library are. */
#pragma once

/* Absolute, or "" if unknown. */
const char *tft_command_path(void);
/* Absolute. If there is none, says where it looked and returns NULL. */
const char *tft_library_path(void);
