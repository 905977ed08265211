/*
 * faults.c - makes the library's system calls fail. The linker's --wrap sends them here.
 *
 * TFTRACE_TEST_FAULTS holds rules, which commas separate. "mmap:3:12" fails the third mmap with
 * errno 12, and "mmap:3+:12" each one from the third on; "shared" stands for a file's shared mmap.
 * Each injected fault is noted on stdout. TFTRACE_TEST_CLOCK_STEP moves the wall clock by that
 * many seconds, once the program calls faults_step_clock().
 */
#include "tests/process/faults.h"

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static long clock_step;

static bool fails(const char *call, unsigned *count)
{
	const char *rules = getenv("TFTRACE_TEST_FAULTS");
	const char *rule = rules ? strstr(rules, call) : NULL;
	unsigned nth = __atomic_add_fetch(count, 1, __ATOMIC_RELAXED);
	unsigned long first;
	char *end;

	if (!rule)
		return false;
	first = strtoul(rule + strlen(call) + 1, &end, 10);
	if (*end == '+' ? nth < first : nth != first)
		return false;
	dprintf(STDOUT_FILENO, "injected %s\n", call);
	errno = (int)strtol(strchr(end, ':') + 1, NULL, 10);
	return true;
}

#define FAULTY(type, call, failure, parameters, arguments)                       \
	type __real_##call parameters;                                           \
	type __wrap_##call parameters                                            \
	{                                                                        \
		static unsigned count;                                           \
		return fails(#call, &count) ? failure : __real_##call arguments; \
	}

/* clang-format off */
FAULTY(int, open, -1, (const char *path, int flags, int mode), (path, flags, mode))
FAULTY(int, fstat, -1, (int fd, struct stat *status), (fd, status))
FAULTY(int, fallocate, -1, (int fd, int mode, off_t at, off_t size), (fd, mode, at, size))
FAULTY(ssize_t, pwrite, -1, (int fd, void *from, size_t size, off_t at), (fd, from, size, at))
FAULTY(ssize_t, pread, -1, (int fd, void *into, size_t size, off_t at), (fd, into, size, at))
FAULTY(int, flock, -1, (int fd, int how), (fd, how))
FAULTY(int, madvise, -1, (void *base, size_t size, int how), (base, size, how))
FAULTY(int, getrlimit, -1, (int which, struct rlimit *limit), (which, limit))
FAULTY(int, rename, -1, (const char *from, const char *to), (from, to))
FAULTY(int, mkdir, -1, (const char *path, int mode), (path, mode))
FAULTY(int, pthread_create, errno, (pthread_t *id, void *how, void *body, void *argument),
       (id, how, body, argument))
/* clang-format on */

void *__real_mmap(void *base, size_t size, int access, int flags, int fd, off_t at);
void *__wrap_mmap(void *base, size_t size, int access, int flags, int fd, off_t at)
{
	static unsigned count, shared_count;

	if (fails("mmap", &count) ||
	    (fd >= 0 && (flags & MAP_SHARED) && fails("shared", &shared_count)))
		return MAP_FAILED;
	return __real_mmap(base, size, access, flags, fd, at);
}

int __real_clock_gettime(clockid_t clock, struct timespec *now);
int __wrap_clock_gettime(clockid_t clock, struct timespec *now)
{
	int result = __real_clock_gettime(clock, now);

	if (clock == CLOCK_REALTIME)
		now->tv_sec += __atomic_load_n(&clock_step, __ATOMIC_RELAXED);
	return result;
}

void faults_step_clock(void)
{
	const char *seconds = getenv("TFTRACE_TEST_CLOCK_STEP");

	__atomic_store_n(&clock_step, seconds ? strtol(seconds, NULL, 10) : 0, __ATOMIC_RELAXED);
}
