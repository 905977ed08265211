#include "preload/tensorflow/virtuals.h"

#include <errno.h>

#define CAPACITY 256
/* A vtable's symbol begins with the offset to the top and the RTTI; objects point past them. */
#define VTABLE_HEADER_WORDS 2

/* Open addressing. Entries are never removed, and are whole before the slot is patched. */
static struct displaced {
	void **slot;
	void *method;
} displaced[CAPACITY];

static void **slot_of(uintptr_t object, int slot)
{
	return *(void ***)object + slot;
}

static unsigned home_of(void **slot)
{
	return (uintptr_t)slot / sizeof(void *) % CAPACITY;
}

int tft_virtual_slot(const struct tft_symbol *vtable, const struct tft_symbol *method)
{
	void *const *words = vtable->address;

	if (!words || !method->address)
		return -1;
	for (size_t i = VTABLE_HEADER_WORDS; i < vtable->size / sizeof(void *); i++) {
		if (words[i] == method->address || (method->wrapper && words[i] == method->wrapper))
			return (int)i - VTABLE_HEADER_WORDS;
	}
	return -1;
}

int tft_virtual_wrap(uintptr_t object, int slot, void *wrapper)
{
	void **address = slot_of(object, slot);
	void *method = __atomic_load_n(address, __ATOMIC_RELAXED);

	if (method == wrapper)
		return 0;
	for (unsigned step = 0; step < CAPACITY; step++) {
		struct displaced *entry = &displaced[(home_of(address) + step) % CAPACITY];
		void **holder = NULL;

		if (!__atomic_compare_exchange_n(&entry->slot, &holder, address, false,
		                                 __ATOMIC_RELAXED, __ATOMIC_RELAXED) &&
		    holder != address)
			continue;
		/* Threads that race here store the same method. Pairs with the load below. */
		__atomic_store_n(&entry->method, method, __ATOMIC_RELEASE);
		return tft_patch_pointer(address, wrapper);
	}
	return -ENOSPC;
}

void *tft_virtual_original(uintptr_t object, int slot)
{
	void **address = slot_of(object, slot);
	unsigned index = home_of(address);

	while (__atomic_load_n(&displaced[index].slot, __ATOMIC_RELAXED) != address)
		index = (index + 1) % CAPACITY;
	return __atomic_load_n(&displaced[index].method, __ATOMIC_ACQUIRE);
}
