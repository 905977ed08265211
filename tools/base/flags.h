/* flags.h - a command's flags, declared once for both parsing and --help. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A table of these ends with a row whose name is NULL. */
struct tft_flag {
	const char *name;
	char letter;       /* or 0 */
	const char *value; /* how --help names its value; NULL if it takes none */
	const char *help;
	/* Stores `text`, which is NULL without a value; or says what is wrong with it. */
	int (*set)(void *target, const char *text);
	size_t offset; /* added to the set's target before `set` sees it */
};

struct tft_flag_set {
	const struct tft_flag *flags;
	void *target;
};

struct tft_command {
	const char *name;
	const char *operands; /* for the usage line: "[INPUT...] -o OUT" */
	const char *summary;  /* one line */
	const char *details;  /* or NULL */
	const char *example;
	bool runs_command;                 /* flags end at the first operand */
	int (*run)(int argc, char **argv); /* argv[0] is its name; returns the exit status */
};

/* Setters for a `const char *` and for a `bool`. */
int tft_flag_text(void *target, const char *text);
int tft_flag_true(void *target, const char *text);

/* Returns the index of the first operand. Exits after --help, and on wrong usage. */
int tft_flags_parse(const struct tft_command *command, const struct tft_flag_set *sets,
                    size_t set_count, int argc, char **argv);

/* Says what is wrong and where the help is. Returns TFT_EXIT_USAGE. */
int tft_usage_error(const struct tft_command *command, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
