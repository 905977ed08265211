#include "tools/base/output.h"

#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/base/deflater.h"
#include "tools/base/memory.h"
#include "tools/base/message.h"

#define BUFFER_SIZE (512 * 1024)

struct tft_output {
	char *path;
	char *draft; /* the file that becomes `path`; NULL for stdout, a pipe or a device */
	int fd;
	int error;
	struct tft_deflater *deflater;
	char *buffer;
	size_t filled, capacity;
	uint64_t flushed;
	struct tft_output *next_drafted;
};

/* The outputs whose drafts must go if the command ends now. */
static struct tft_output *volatile drafted;

static void remove_drafts(void)
{
	for (const struct tft_output *output = drafted; output; output = output->next_drafted)
		unlink(output->draft);
}

static void on_fatal_signal(int number)
{
	remove_drafts();
	raise(number);
}

static void arrange_removal(void)
{
	static const int fatal[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGXCPU };
	static bool arranged;
	struct sigaction action = { .sa_handler = on_fatal_signal, .sa_flags = SA_RESETHAND };
	struct sigaction old;

	if (arranged)
		return;
	arranged = true;
	atexit(remove_drafts);
	for (size_t i = 0; i < TFT_COUNT_OF(fatal); i++) {
		if (!sigaction(fatal[i], NULL, &old) && old.sa_handler == SIG_DFL)
			sigaction(fatal[i], &action, NULL);
	}
	/* Past `ulimit -f`, a write then fails like any other. */
	signal(SIGXFSZ, SIG_IGN);
}

static mode_t default_mode(void)
{
	mode_t mask = umask(0);

	umask(mask);
	return 0666 & ~mask;
}

static int open_draft(struct tft_output *output, mode_t mode)
{
	const char *slash = strrchr(output->path, '/');
	int folder_length = slash ? slash + 1 - output->path : 0;
	char *draft = tft_format("%.*s.tftrace-XXXXXX", folder_length, output->path);

	arrange_removal();
	output->fd = mkostemp(draft, O_CLOEXEC);
	if (output->fd < 0) {
		int err = -errno;

		free(draft);
		return err;
	}
	output->draft = draft;
	output->next_drafted = drafted;
	drafted = output;
	fchmod(output->fd, mode);
	return 0;
}

/* A name such as /dev/stdout must not be replaced, even where it leads to a plain file. */
static bool names_descriptor(const char *path)
{
	return !strncmp(path, "/dev/std", strlen("/dev/std")) ||
	       !strncmp(path, "/dev/fd/", strlen("/dev/fd/")) ||
	       !strncmp(path, "/proc/", strlen("/proc/"));
}

static int open_file(struct tft_output *output)
{
	struct stat status;

	if (stat(output->path, &status))
		return errno == ENOENT && *output->path ? open_draft(output, default_mode())
		                                        : -errno;
	if (S_ISREG(status.st_mode) && !names_descriptor(output->path))
		return open_draft(output, status.st_mode & 0777);
	output->fd = open(output->path, O_WRONLY | O_APPEND | O_CLOEXEC);
	return output->fd < 0 ? -errno : 0;
}

static int open_stdout(struct tft_output *output)
{
	fflush(stdout);
	output->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	return output->fd < 0 ? -errno : 0;
}

static void emit(void *context, const void *bytes, size_t size)
{
	struct tft_output *output = context;

	for (size_t done = 0; done < size && !output->error;) {
		ssize_t count = write(output->fd, (const char *)bytes + done, size - done);

		if (count >= 0)
			done += count;
		else if (errno != EINTR)
			output->error = errno;
	}
}

static void flush(struct tft_output *output)
{
	if (output->deflater)
		tft_deflater_add(output->deflater, output->buffer, output->filled);
	else
		emit(output, output->buffer, output->filled);
	output->flushed += output->filled;
	output->filled = 0;
}

static void release(struct tft_output *output)
{
	for (struct tft_output *volatile *link = &drafted; *link; link = &(*link)->next_drafted) {
		if (*link == output) {
			*link = output->next_drafted;
			break;
		}
	}
	free(output->buffer);
	free(output->draft);
	free(output->path);
	free(output);
}

int tft_output_open(struct tft_output **opened, const char *path)
{
	struct tft_output *output = tft_alloc(1, sizeof(*output));
	bool to_stdout = !path || !strcmp(path, "-");
	const char *suffix;
	int err;

	output->path = tft_format("%s", to_stdout ? "standard output" : path);
	err = to_stdout ? open_stdout(output) : open_file(output);
	if (err) {
		tft_say("cannot write %s: %s", output->path, strerror(-err));
		release(output);
		return err;
	}
	output->capacity = BUFFER_SIZE;
	output->buffer = tft_realloc(NULL, BUFFER_SIZE, 1);
	suffix = strrchr(output->path, '.');
	if (suffix && !strcmp(suffix, ".gz"))
		output->deflater = tft_deflater_new(emit, output);
	*opened = output;
	return 0;
}

char *tft_output_reserve(struct tft_output *output, size_t size)
{
	if (size > output->capacity - output->filled)
		flush(output);
	if (size > output->capacity) {
		output->capacity = size;
		output->buffer = tft_realloc(output->buffer, size, 1);
	}
	return output->buffer + output->filled;
}

void tft_output_advance(struct tft_output *output, const char *end)
{
	output->filled = end - output->buffer;
}

void tft_output_write(struct tft_output *output, const void *bytes, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		part = size - done < BUFFER_SIZE ? size - done : BUFFER_SIZE;
		memcpy(tft_output_reserve(output, part), (const char *)bytes + done, part);
		output->filled += part;
	}
}

void tft_output_text(struct tft_output *output, const char *text)
{
	tft_output_write(output, text, strlen(text));
}

void tft_output_format(struct tft_output *output, const char *format, ...)
{
	va_list arguments;
	char *text;
	int length;

	va_start(arguments, format);
	length = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (length < 0) {
		output->error = output->error ?: ENOMEM;
		return;
	}
	tft_output_write(output, text, length);
	free(text);
}

uint64_t tft_output_size(const struct tft_output *output)
{
	return output->flushed + output->filled;
}

bool tft_output_failed(const struct tft_output *output)
{
	return output->error;
}

/* Returns the first failure as a negative errno. */
static int conclude(struct tft_output *output)
{
	int err = output->deflater ? tft_deflater_finish(output->deflater) : 0;

	err = err ?: -output->error;
	if (close(output->fd) && !err)
		err = -errno;
	if (output->draft && !err && rename(output->draft, output->path))
		err = -errno;
	if (output->draft && err)
		unlink(output->draft);
	return err;
}

int tft_output_commit(struct tft_output *output)
{
	int err;

	flush(output);
	err = conclude(output);
	if (err)
		tft_say("cannot write %s: %s", output->path, strerror(-err));
	release(output);
	return err;
}

void tft_output_discard(struct tft_output *output)
{
	if (!output)
		return;
	output->error = ECANCELED;
	conclude(output);
	release(output);
}
