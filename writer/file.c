#include "writer/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define BLOCK_SIZE (128 * 1024)

static int failure(struct tft_file *file, const char *call)
{
	file->failed_call = call;
	return errno ? -errno : -EIO;
}

static int open_file(struct tft_file *file, int flags)
{
	int fd = open(file->path, flags | O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
	struct stat status;
	int err;

	if (fd < 0)
		return failure(file, "open");
	if (fstat(fd, &status))
		goto fail;
	if (flags & O_CREAT) {
		file->device = status.st_dev;
		file->inode = status.st_ino;
	}
	if (status.st_dev == file->device && status.st_ino == file->inode)
		return fd;
	errno = ESTALE;
fail:
	err = failure(file, "fstat");
	close(fd);
	if (flags & O_CREAT)
		unlink(file->path);
	return err;
}

/* Writing past `ulimit -f` would raise SIGXFSZ in the host. */
static int check_size_limit(struct tft_file *file, uint64_t end)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_FSIZE, &limit) || end <= limit.rlim_cur)
		return 0;
	errno = EFBIG;
	return failure(file, "write");
}

static int write_all(struct tft_file *file, int fd, const char *bytes, size_t size, uint64_t offset)
{
	int err = check_size_limit(file, offset + size);

	while (!err && size) {
		ssize_t written = pwrite(fd, bytes, size, (off_t)offset);

		if (written < 0 && errno == EINTR)
			continue;
		if (written <= 0)
			return failure(file, "write");
		bytes += written;
		offset += written;
		size -= written;
	}
	return err;
}

static int write_zeroes(struct tft_file *file, int fd, uint64_t offset, size_t size)
{
	static char zeroes[BLOCK_SIZE]; /* never written, so it takes no memory */
	int err = 0;

	for (size_t done = 0; !err && done < size; done += BLOCK_SIZE)
		err = write_all(file, fd, zeroes,
		                size - done < BLOCK_SIZE ? size - done : BLOCK_SIZE, offset + done);
	return err;
}

/*
 * A store into a page that the disk has no room for would kill the host with SIGBUS. Writing zeros
 * reserves it where fallocate() cannot, and everywhere makes its first fault much cheaper.
 */
static int reserve(struct tft_file *file, int fd, uint64_t offset, size_t size)
{
	int err = check_size_limit(file, offset + size);
	struct stat status;

	if (err)
		return err;
	if (fstat(fd, &status))
		return failure(file, "fstat");
	if (fallocate(fd, 0, (off_t)offset, (off_t)size) && (errno == ENOSPC || errno == EDQUOT))
		return failure(file, "fallocate");
	if ((uint64_t)status.st_size >= offset + size)
		return 0;
	return write_zeroes(file, fd, status.st_size, offset + size - status.st_size);
}

int tft_file_create(struct tft_file *file)
{
	int fd = open_file(file, O_CREAT | O_EXCL);

	if (fd < 0)
		return fd;
	close(fd);
	return 0;
}

int tft_file_publish(struct tft_file *file)
{
	static char name[PATH_MAX];

	stpcpy(name, file->path);
	*strrchr(name, '.') = '\0';
	if (rename(file->path, name))
		return failure(file, "rename");
	stpcpy(file->path, name);
	return 0;
}

void *tft_file_hold(struct tft_file *file)
{
	int fd = open_file(file, 0);
	void *page = MAP_FAILED;

	if (fd < 0)
		return NULL;
	/* A mapping keeps the open file, and so its lock, alive without a descriptor. */
	if (!flock(fd, LOCK_EX))
		page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
	close(fd);
	if (page == MAP_FAILED)
		return NULL;
	madvise(page, 1, MADV_DONTFORK);
	return page;
}

int tft_file_copy(struct tft_file *file, struct tft_file *source, uint64_t from, uint64_t to)
{
	char *block = tft_pages_map(BLOCK_SIZE);
	int in = -1;
	int out = -1;
	int err = 0;

	if (!block)
		return failure(file, "mmap");
	in = open_file(source, 0);
	out = open_file(file, 0);
	if (in < 0 || out < 0) {
		file->failed_call = "open";
		err = in < 0 ? in : out;
	}
	while (!err && from < to) {
		ssize_t size = pread(in, block, to - from < BLOCK_SIZE ? to - from : BLOCK_SIZE,
		                     (off_t)from);

		err = size > 0 ? write_all(file, out, block, size, from) : failure(file, "read");
		from += size;
	}
	if (in >= 0)
		close(in);
	if (out >= 0)
		close(out);
	munmap(block, BLOCK_SIZE);
	return err;
}

static char *map_shared(struct tft_file *file, int fd, uint64_t offset, size_t size)
{
	void *base = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)offset);

	if (base != MAP_FAILED)
		return base;
	file->unmappable = errno == ENODEV || errno == EINVAL || errno == EOPNOTSUPP ||
	                   errno == ENOSYS || errno == EACCES;
	return NULL;
}

int tft_region_map(struct tft_region *region, struct tft_file *file, uint64_t offset, size_t size,
                   bool erase)
{
	int fd = open_file(file, 0);
	char *base = NULL;
	int err;

	if (fd < 0)
		return fd;
	err = erase ? write_zeroes(file, fd, offset, size) : reserve(file, fd, offset, size);
	if (err)
		goto out;
	if (!file->unmappable)
		base = map_shared(file, fd, offset, size);
	if (file->unmappable)
		base = tft_pages_map(size);
	if (base)
		*region = (struct tft_region){ base, offset, size, file->unmappable };
	else
		err = failure(file, "mmap");
out:
	close(fd);
	return err;
}

int tft_region_flush(const struct tft_region *region, struct tft_file *file, size_t from, size_t to)
{
	int fd;
	int err;

	if (!region->needs_flush || from >= to)
		return 0;
	fd = open_file(file, 0);
	if (fd < 0)
		return fd;
	err = write_all(file, fd, region->base + from, to - from, region->offset + from);
	close(fd);
	return err;
}

void tft_region_unmap(struct tft_region *region)
{
	if (region->base)
		munmap(region->base, region->size);
	*region = (struct tft_region){ 0 };
}

void *tft_pages_map(size_t size)
{
	void *base = mmap(NULL, size, PROT_READ | PROT_WRITE,
	                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	return base == MAP_FAILED ? NULL : base;
}
