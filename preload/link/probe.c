#include "preload/link/probe.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#define PAGE_SIZE 4096
#define USER_ADDRESS_LIMIT (1ULL << 56)
#define LONGEST_STRING (1 << 24)
#define SHORT_STRING_LIMIT 16
#define DEEPEST_HIERARCHY 12
#define MOST_BASES 8

enum tft_string_abi tft_host_strings = TFT_STRING_CXX11;

static bool is_plausible(uintptr_t address)
{
	return address >= PAGE_SIZE && address < USER_ADDRESS_LIMIT;
}

/* For sandboxes that forbid process_vm_readv(): write() fails on a bad address too. */
static bool read_through_pipe(const char *from, char *into, size_t size)
{
	bool copied = true;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK))
		return false;
	for (size_t done = 0; copied && done < size; done += PAGE_SIZE) {
		ssize_t piece = size - done < PAGE_SIZE ? size - done : PAGE_SIZE;

		copied = write(ends[1], from + done, piece) == piece &&
		         read(ends[0], into + done, piece) == piece;
	}
	close(ends[0]);
	close(ends[1]);
	return copied;
}

bool tft_probe(uintptr_t address, void *into, size_t size)
{
	struct iovec local = { into, size };
	struct iovec remote = { (void *)address, size };
	int saved_errno = errno;
	ssize_t copied;
	bool whole;

	if (!is_plausible(address))
		return false;
	copied = process_vm_readv(getpid(), &local, 1, &remote, 1, 0);
	whole = copied == (ssize_t)size;
	if (copied < 0 && errno != EFAULT)
		whole = read_through_pipe(remote.iov_base, into, size);
	errno = saved_errno;
	return whole;
}

uintptr_t tft_probe_word(uintptr_t address, size_t index)
{
	uintptr_t word;

	if (address % sizeof(word) ||
	    !tft_probe(address + index * sizeof(word), &word, sizeof(word)))
		return 0;
	return word;
}

/* A type_info is a vtable pointer, the name, and what its own class adds. */
static bool read_type_name(uintptr_t type, char *name, size_t size)
{
	uintptr_t text = tft_probe_word(type, 1);
	size_t in_page = PAGE_SIZE - text % PAGE_SIZE;
	size_t wanted = size - 1;

	if (!tft_probe(text, name, wanted)) {
		wanted = in_page < wanted ? in_page : wanted;
		if (!tft_probe(text, name, wanted))
			return false;
	}
	name[wanted] = '\0';
	return *name;
}

static uintptr_t type_of_vtable(uintptr_t vtable)
{
	return tft_probe_word(vtable - sizeof(uintptr_t), 0);
}

bool tft_probe_class(uintptr_t object, char *name, size_t size)
{
	return read_type_name(type_of_vtable(tft_probe_word(object, 0)), name, size);
}

static bool type_is_a(uintptr_t type, const char *text, int depth)
{
	char name[256];
	size_t bases;

	if (depth > DEEPEST_HIERARCHY || !read_type_name(type, name, sizeof(name)))
		return false;
	if (strstr(name, text))
		return true;
	if (!tft_probe_class(type, name, sizeof(name)))
		return false;
	if (strstr(name, "__si_class_type_info"))
		return type_is_a(tft_probe_word(type, 2), text, depth + 1);
	bases = strstr(name, "__vmi_class_type_info") ? tft_probe_word(type, 2) >> 32 : 0;
	for (size_t i = 0; i < bases && i < MOST_BASES; i++) {
		if (type_is_a(tft_probe_word(type, 3 + 2 * i), text, depth + 1))
			return true;
	}
	return false;
}

bool tft_probe_vtable_is_a(uintptr_t vtable, const char *text)
{
	return type_is_a(type_of_vtable(vtable), text, 0);
}

bool tft_probe_is_a(uintptr_t object, const char *text)
{
	return tft_probe_vtable_is_a(tft_probe_word(object, 0), text);
}

static bool ends_at(uintptr_t bytes, size_t size)
{
	char last;

	return size < LONGEST_STRING && tft_probe(bytes + size, &last, 1) && !last;
}

static bool locate_cxx11(uintptr_t address, struct tft_text *text)
{
	struct {
		uintptr_t bytes;
		size_t size;
		union {
			size_t capacity;
			char local[SHORT_STRING_LIMIT];
		};
	} string;

	if (!tft_probe(address, &string, sizeof(string)))
		return false;
	*text = (struct tft_text){ (const char *)string.bytes, string.size };
	if (string.bytes == address + offsetof(typeof(string), local))
		return string.size < SHORT_STRING_LIMIT && !string.local[string.size];
	return string.size <= string.capacity && string.capacity >= SHORT_STRING_LIMIT &&
	       string.capacity < LONGEST_STRING && ends_at(string.bytes, string.size);
}

/* The string is one pointer, to text that follows a header. */
static bool locate_old(uintptr_t address, struct tft_text *text)
{
	uintptr_t bytes = tft_probe_word(address, 0);
	struct {
		size_t size;
		size_t capacity;
		int sharers;
	} header;

	if (bytes % sizeof(uintptr_t) ||
	    !tft_probe(bytes - sizeof(header), &header, sizeof(header)))
		return false;
	*text = (struct tft_text){ (const char *)bytes, header.size };
	return header.size <= header.capacity && header.capacity < LONGEST_STRING &&
	       header.sharers >= -1 && ends_at(bytes, header.size);
}

static bool locate_libcxx(uintptr_t address, struct tft_text *text)
{
	uintptr_t words[3];

	if (!tft_probe(address, words, sizeof(words)))
		return false;
	*text = tft_read_string((uintptr_t)words, TFT_STRING_LIBCXX);
	if (words[0] & 1)
		return text->size < words[0] && words[0] < LONGEST_STRING &&
		       ends_at((uintptr_t)text->bytes, text->size);
	text->bytes = (const char *)address + 1;
	return text->size + 1 < sizeof(words) && !((const char *)words)[text->size + 1];
}

static enum tft_string_abi locate_string(uintptr_t address, struct tft_text *text)
{
	static bool (*const locate[])(uintptr_t, struct tft_text *) = {
		[TFT_STRING_OLD] = locate_old,
		[TFT_STRING_CXX11] = locate_cxx11,
		[TFT_STRING_LIBCXX] = locate_libcxx,
	};

	if (address % sizeof(uintptr_t) || !locate[tft_host_strings](address, text))
		return TFT_STRING_INVALID;
	return tft_host_strings;
}

enum tft_string_abi tft_probe_string(uintptr_t address)
{
	struct tft_text text;

	return locate_string(address, &text);
}

bool tft_probe_copy_string(uintptr_t address, char *into, size_t size)
{
	struct tft_text text;

	if (locate_string(address, &text) == TFT_STRING_INVALID)
		return false;
	if (text.size >= size)
		text.size = size - 1;
	into[text.size] = '\0';
	return !text.size ||
	       (tft_probe((uintptr_t)text.bytes, into, text.size) && strlen(into) == text.size);
}
