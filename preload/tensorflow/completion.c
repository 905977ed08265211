#include "preload/tensorflow/completion.h"

#include <stdbool.h>
#include <stddef.h>

#include "preload/link/probe.h"
#include "writer/events.h"
#include "writer/writer.h"

#define BOX_COUNT 32768
#define BOX_TRIES 64
#define BOXES_IN_ROTATION 256 /* the others are touched only when these are busy */

/* libstdc++'s std::function. It may be moved bytewise. */
struct gnu_function {
	union {
		struct box *box;
		void *storage[2];
	};
	bool (*manage)(struct gnu_function *to, const struct gnu_function *from, int operation);
	void (*invoke)(const struct gnu_function *function, uintptr_t argument);
};

enum {
	GNU_GET_TYPE,
	GNU_GET_POINTER,
	GNU_CLONE,
	GNU_DESTROY
};

/* libc++'s holds a polymorphic callable, in its own storage or on the heap. */
struct llvm_callable {
	const struct llvm_methods {
		void (*destructors[2])(struct llvm_callable *self);
		struct llvm_callable *(*clone)(struct llvm_callable *self);
		void (*clone_into)(struct llvm_callable *self, void *storage);
		void (*destroy)(struct llvm_callable *self);
		void (*destroy_and_free)(struct llvm_callable *self);
		void (*invoke)(struct llvm_callable *self, uintptr_t argument);
	} * methods;
};

struct llvm_function {
	_Alignas(16) void *storage[4];
	struct llvm_callable *callable;
};

/* Holds the original callback, for all the copies that are made of our stand-in. */
struct box {
	struct llvm_callable stand_in; /* first, so that the box is one */
	uint64_t serial;
	union {
		struct gnu_function gnu;
		struct llvm_function llvm;
	};
	uint32_t holders; /* 0 when free; 1 more than the copies, until the original is destroyed */
};

static struct box boxes[BOX_COUNT];

static struct box *take_box(uint64_t serial)
{
	for (unsigned i = 0; i < BOX_TRIES; i++) {
		struct box *box =
			&boxes[i ? (serial + i * 509) % BOX_COUNT : serial % BOXES_IN_ROTATION];
		uint32_t free = 0;

		/* Acquires what free_box() released. */
		if (__atomic_compare_exchange_n(&box->holders, &free, 2, false, __ATOMIC_ACQUIRE,
		                                __ATOMIC_RELAXED)) {
			box->serial = serial;
			return box;
		}
	}
	return NULL;
}

static void hold(struct box *box)
{
	__atomic_add_fetch(&box->holders, 1, __ATOMIC_RELAXED);
}

static bool was_last_copy(struct box *box)
{
	return __atomic_sub_fetch(&box->holders, 1, __ATOMIC_ACQ_REL) == 1;
}

static void free_box(struct box *box)
{
	__atomic_store_n(&box->holders, 0, __ATOMIC_RELEASE);
}

static bool gnu_manage(struct gnu_function *to, const struct gnu_function *from, int operation)
{
	struct box *box = from->box;

	if (operation == GNU_CLONE) {
		hold(box);
		to->box = box;
	} else if (operation != GNU_DESTROY) {
		return box->gnu.manage(to, &box->gnu, operation);
	} else if (was_last_copy(box)) {
		box->gnu.manage(&box->gnu, &box->gnu, GNU_DESTROY);
		free_box(box);
	}
	return false;
}

static void gnu_invoke(const struct gnu_function *function, uintptr_t argument)
{
	struct box *box = function->box;

	tft_async_end(box->serial);
	box->gnu.invoke(&box->gnu, argument);
}

static void gnu_wrap(struct gnu_function *function, struct box *box)
{
	box->gnu = *function;
	*function = (struct gnu_function){ .box = box, .manage = gnu_manage, .invoke = gnu_invoke };
}

static struct llvm_callable *llvm_clone(struct llvm_callable *self)
{
	hold((struct box *)self);
	return self;
}

static void llvm_destroy_and_free(struct llvm_callable *self)
{
	struct box *box = (struct box *)self;
	struct llvm_callable *original = box->llvm.callable;

	if (!was_last_copy(box))
		return;
	if (original == (void *)box->llvm.storage)
		original->methods->destroy(original);
	else
		original->methods->destroy_and_free(original);
	free_box(box);
}

static void llvm_invoke(struct llvm_callable *self, uintptr_t argument)
{
	struct box *box = (struct box *)self;

	tft_async_end(box->serial);
	box->llvm.callable->methods->invoke(box->llvm.callable, argument);
}

static void llvm_wrap(struct llvm_function *function, struct box *box)
{
	/* All that a std::function calls of a callable on the heap. */
	static const struct llvm_methods methods = {
		.clone = llvm_clone,
		.destroy_and_free = llvm_destroy_and_free,
		.invoke = llvm_invoke,
	};
	struct llvm_callable *original = function->callable;

	box->llvm.callable = original;
	if (original == (void *)function->storage) {
		original->methods->clone_into(original, box->llvm.storage);
		original->methods->destroy(original);
		box->llvm.callable = (void *)box->llvm.storage;
	}
	box->stand_in.methods = &methods;
	function->callable = &box->stand_in;
}

/* libc++ can be configured with another layout, which its class names tell from this one. */
static bool llvm_layout_holds(const struct llvm_function *function)
{
	static bool proved;

	if (!__atomic_load_n(&proved, __ATOMIC_RELAXED) &&
	    tft_probe_is_a(tft_probe_word((uintptr_t)&function->callable, 0),
	                   "10__function6__base"))
		__atomic_store_n(&proved, true, __ATOMIC_RELAXED);
	return __atomic_load_n(&proved, __ATOMIC_RELAXED) && function->callable;
}

void tft_completion_wrap(uintptr_t function, uint64_t serial)
{
	bool llvm = tft_host_strings == TFT_STRING_LIBCXX;
	struct box *box = NULL;

	if (!serial)
		return;
	if (llvm ? llvm_layout_holds((void *)function)
	         : !!((struct gnu_function *)function)->manage)
		box = take_box(serial);
	if (!box) {
		tft_async_end(serial);
		tft_writer_count_loss(TFT_LOSS_ASYNC, 1);
	} else if (llvm) {
		llvm_wrap((void *)function, box);
	} else {
		gnu_wrap((void *)function, box);
	}
}
