#include "preload/tensorflow/tensors.h"

#include <string.h>

#include "preload/link/probe.h"

enum storage {
	SMALL,
	MEDIUM,
	ELSEWHERE
};

#define MAX_RANK 16
#define TYPE_LIMIT 64
#define REFERENCE_TYPES 100 /* added to a type for a reference to a variable of it */

/* By DataType, as TensorFlow spells them. */
static const char *const type_names[] = {
	"invalid",
	"float",
	"double",
	"int32",
	"uint8",
	"int16",
	"int8",
	"string",
	"complex64",
	"int64",
	"bool",
	"qint8",
	"quint8",
	"qint32",
	"bfloat16",
	"qint16",
	"quint16",
	"uint16",
	"complex128",
	"half",
	"resource",
	"variant",
	"uint32",
	"uint64",
	"float8_e5m2",
	"float8_e4m3fn",
	"float8_e4m3fnuz",
	"float8_e4m3b11fnuz",
	"float8_e5m2fnuz",
	"int4",
	"uint4",
	"int2",
	"uint2",
	"float4_e2m1fn",
	"float8_e8m0fnu",
};

static bool multiply_to(const uint64_t *dimensions, unsigned rank, int64_t elements)
{
	uint64_t product = 1;

	for (unsigned i = 0; i < rank; i++)
		product *= dimensions[i];
	return product == (uint64_t)elements;
}

/*
 * Large shapes lie in an InlinedVector: a word with the size and whether it is on the heap, then
 * the values or a pointer to them. One version of Abseil puts the capacity before the pointer.
 */
static bool read_elsewhere(const struct tft_shape *shape, uint64_t *dimensions)
{
	size_t size = shape->rank * sizeof(*dimensions);
	uintptr_t words[3];

	if (shape->rank > MAX_RANK || !tft_probe(shape->elsewhere, words, sizeof(words)) ||
	    words[0] >> 1 != shape->rank)
		return false;
	if (!(words[0] & 1))
		return tft_probe(shape->elsewhere + sizeof(words[0]), dimensions, size);
	return tft_probe(words[1], dimensions, size) || tft_probe(words[2], dimensions, size);
}

static bool read_dimensions(const struct tft_shape *shape, uint64_t dimensions[MAX_RANK])
{
	if (shape->storage == SMALL && shape->rank <= TFT_COUNT_OF(shape->small)) {
		for (unsigned i = 0; i < shape->rank; i++)
			dimensions[i] = shape->small[i];
	} else if (shape->storage == MEDIUM && shape->rank <= TFT_COUNT_OF(shape->medium)) {
		for (unsigned i = 0; i < shape->rank; i++)
			dimensions[i] = shape->medium[i];
	} else if (shape->storage != ELSEWHERE || !read_elsewhere(shape, dimensions)) {
		return false;
	}
	return multiply_to(dimensions, shape->rank, shape->elements);
}

bool tft_shape_is_sound(const struct tft_shape *shape)
{
	uint64_t dimensions[MAX_RANK];

	return read_dimensions(shape, dimensions);
}

bool tft_probe_tensor(uintptr_t address)
{
	struct tft_tensor tensor;

	return tft_probe(address, &tensor, sizeof(tensor)) && tensor.shape.type &&
	       tensor.shape.type < TYPE_LIMIT && tft_shape_is_sound(&tensor.shape) &&
	       tft_probe_is_a(tensor.buffer, "TensorBuffer");
}

uint64_t tft_shape_leading(const struct tft_shape *shape)
{
	uint64_t dimensions[MAX_RANK];

	return shape->rank && read_dimensions(shape, dimensions) ? dimensions[0] : 0;
}

void tft_signature_append(struct tft_signature *signature, const char *bytes, size_t size)
{
	static const char cut[] = "...";
	size_t room = signature->capacity - 1 - signature->size;
	size_t taken = size < room ? size : room;

	memcpy(signature->text + signature->size, bytes, taken);
	signature->size += taken;
	signature->text[signature->size] = '\0';
	if (taken < size)
		memcpy(signature->text + signature->capacity - sizeof(cut), cut, sizeof(cut));
}

static void append_text(struct tft_signature *signature, const char *text)
{
	tft_signature_append(signature, text, strlen(text));
}

static void append_number(struct tft_signature *signature, uint64_t number)
{
	char digits[20];
	size_t first = sizeof(digits);

	do
		digits[--first] = (char)('0' + number % 10);
	while (number /= 10);
	tft_signature_append(signature, digits + first, sizeof(digits) - first);
}

const char *tft_dtype_name(int dtype)
{
	unsigned index = (unsigned)dtype % REFERENCE_TYPES;

	return index < TFT_COUNT_OF(type_names) ? type_names[index] : "unknown";
}

void tft_signature_add(struct tft_signature *signature, unsigned type,
                       const struct tft_shape *shape)
{
	uint64_t dimensions[MAX_RANK];

	if (signature->count++)
		append_text(signature, ";");
	if (!shape || !read_dimensions(shape, dimensions)) {
		append_text(signature, "?");
		return;
	}
	append_text(signature, tft_dtype_name((int)type));
	append_text(signature, "[");
	for (unsigned i = 0; i < shape->rank; i++) {
		if (i)
			append_text(signature, ",");
		append_number(signature, dimensions[i]);
	}
	append_text(signature, "]");
}
