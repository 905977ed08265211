/*
 * Wraps the constructor of tf.profiler.experimental.Trace.
 *
 * A Trace keeps TensorFlow's timer in `_traceme`, or None while no profiler runs, and calls its
 * Stop() and SetMetadata(). One that the program itself made is given a stand-in, which records the
 * annotation and passes both calls on. Everything here runs with the GIL held.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>

#include "preload/link/hooks.h"
#include "preload/link/probe.h"
#include "preload/tensorflow/annotations.h"
#include "writer/writer.h"

#define TRACE_MODULE "tensorflow.python.profiler.trace"
#define TIMER_ATTRIBUTE "_traceme"
#define TAKES_KEYWORDS 3 /* METH_VARARGS | METH_KEYWORDS */

typedef struct python_object object;

struct method {
	const char *name;
	object *(*function)(object *self, object *arguments, object *keywords);
	int flags;
	const char *documentation;
};

#define PYTHON_FUNCTIONS(X)                                                  \
	X(int, PyGILState_Check, void)                                       \
	X(void, Py_IncRef, object *)                                         \
	X(void, Py_DecRef, object *)                                         \
	X(object *, PyErr_Occurred, void)                                    \
	X(void, PyErr_Clear, void)                                           \
	X(object *, PyImport_GetModuleDict, void)                            \
	X(object *, PyEval_GetGlobals, void)                                 \
	X(object *, PyObject_Call, object *, object *, object *)             \
	X(object *, PyObject_GetAttrString, object *, const char *)          \
	X(int, PyObject_SetAttrString, object *, const char *, object *)     \
	X(object *, PyObject_Type, object *)                                 \
	X(object *, PyDict_GetItemString, object *, const char *)            \
	X(int, PyDict_Next, object *, ssize_t *, object **, object **)       \
	X(ssize_t, PyTuple_Size, object *)                                   \
	X(object *, PyTuple_GetItem, object *, ssize_t)                      \
	X(const char *, PyUnicode_AsUTF8, object *)                          \
	X(long long, PyLong_AsLongLong, object *)                            \
	X(double, PyFloat_AsDouble, object *)                                \
	X(object *, PyModule_New, const char *)                              \
	X(object *, PyCFunction_NewEx, struct method *, object *, object *)  \
	X(object *, PyInstanceMethod_New, object *)                          \
	X(object *, PyCapsule_New, void *, const char *, void (*)(object *)) \
	X(void *, PyCapsule_GetPointer, object *, const char *)

static struct {
#define X(result, name, ...) result (*name)(__VA_ARGS__);
	PYTHON_FUNCTIONS(X)
#undef X
	object *none;
} python;

struct stand_in {
	struct tft_annotation annotation;
	object *timer; /* TensorFlow's, or None */
};

static bool find_python(void)
{
	bool found = (python.none = tft_real_dlsym(RTLD_DEFAULT, "_Py_NoneStruct"));

#define X(result, name, ...) found = found && (python.name = tft_real_dlsym(RTLD_DEFAULT, #name));
	PYTHON_FUNCTIONS(X)
#undef X
	if (!found)
		dlerror();
	return found;
}

/* "" for anything but a str. */
static const char *text_of(object *value)
{
	const char *text = value ? python.PyUnicode_AsUTF8(value) : NULL;

	if (!text)
		python.PyErr_Clear();
	return text ? text : "";
}

static bool called_by_framework(void)
{
	static const char *const packages[] = { "tensorflow.", "keras.", "tf_keras." };
	object *globals = python.PyEval_GetGlobals();
	const char *module =
		text_of(globals ? python.PyDict_GetItemString(globals, "__name__") : NULL);

	for (size_t i = 0; i < TFT_COUNT_OF(packages); i++) {
		if (!strncmp(module, packages[i], strlen(packages[i])))
			return true;
	}
	return false;
}

static bool is_one_of(const char *text, const char *const *choices)
{
	while (*choices && strcmp(text, *choices) != 0)
		choices++;
	return *choices;
}

/* Only plain scalars, Python's and NumPy's: asking a tensor for its value could wait for a GPU. */
static void set_value(struct tft_annotation *annotation, const char *key, object *value)
{
	static const char *const integers[] = { "int", "bool", "int32", "int64", NULL };
	static const char *const reals[] = { "float", "float32", "float64", NULL };
	object *type = python.PyObject_Type(value);
	object *type_name = python.PyObject_GetAttrString(type, "__name__");
	const char *kind = text_of(type_name);
	char text[32];

	if (is_one_of(kind, integers)) {
		long long number = python.PyLong_AsLongLong(value);

		if (!python.PyErr_Occurred())
			tft_annotation_set_number(annotation, key, number);
	} else if (is_one_of(kind, reals)) {
		snprintf(text, sizeof(text), "%g", python.PyFloat_AsDouble(value));
		tft_annotation_set_text(annotation, key, text);
	} else if (!strcmp(kind, "str")) {
		tft_annotation_set_text(annotation, key, text_of(value));
	}
	python.PyErr_Clear();
	python.Py_DecRef(type_name);
	python.Py_DecRef(type);
}

static void set_values(struct tft_annotation *annotation, object *keywords)
{
	ssize_t position = 0;
	object *key, *value;

	while (keywords && python.PyDict_Next(keywords, &position, &key, &value)) {
		/* `name` is the constructor's own, and _r marks a step for TensorBoard. */
		if (!is_one_of(text_of(key), (const char *const[]){ "name", "_r", NULL }))
			set_value(annotation, text_of(key), value);
	}
}

static object *pass_on(const struct stand_in *stand_in, const char *name, object *arguments,
                       object *keywords)
{
	object *method, *result;

	if (stand_in->timer == python.none) {
		python.Py_IncRef(python.none);
		return python.none;
	}
	method = python.PyObject_GetAttrString(stand_in->timer, name);
	result = method ? python.PyObject_Call(method, arguments, keywords) : NULL;
	python.Py_DecRef(method);
	return result;
}

static object *stop(object *capsule, object *arguments, object *keywords)
{
	struct stand_in *stand_in = python.PyCapsule_GetPointer(capsule, NULL);

	tft_annotation_end(&stand_in->annotation);
	return pass_on(stand_in, "Stop", arguments, keywords);
}

static object *set_metadata(object *capsule, object *arguments, object *keywords)
{
	struct stand_in *stand_in = python.PyCapsule_GetPointer(capsule, NULL);

	set_values(&stand_in->annotation, keywords);
	return pass_on(stand_in, "SetMetadata", arguments, keywords);
}

/* Like TensorFlow's timer, one that was never stopped ends when it is dropped. */
static void destroy(object *capsule)
{
	struct stand_in *stand_in = python.PyCapsule_GetPointer(capsule, NULL);

	tft_annotation_end(&stand_in->annotation);
	python.Py_DecRef(stand_in->timer);
	free(stand_in);
}

/* Takes over the reference to `value`, which may be NULL after a failure. */
static bool give_attribute(object *owner, const char *name, object *value)
{
	bool given = value && !python.PyObject_SetAttrString(owner, name, value);

	python.Py_DecRef(value);
	return given;
}

/* A module is the simplest object that takes attributes. */
static object *bind_methods(object *capsule)
{
	static struct method methods[] = {
		{ "Stop", stop, TAKES_KEYWORDS, NULL },
		{ "SetMetadata", set_metadata, TAKES_KEYWORDS, NULL },
	};
	object *holder = python.PyModule_New("tftrace");

	for (size_t i = 0; holder && i < TFT_COUNT_OF(methods); i++) {
		if (!give_attribute(holder, methods[i].name,
		                    python.PyCFunction_NewEx(&methods[i], capsule, NULL))) {
			python.Py_DecRef(holder);
			holder = NULL;
		}
	}
	return holder;
}

/* The arguments are those that the constructor has just accepted. */
static void annotate(object *arguments, object *keywords)
{
	object *trace = python.PyTuple_GetItem(arguments, 0);
	object *name = python.PyTuple_Size(arguments) > 1 ? python.PyTuple_GetItem(arguments, 1)
	               : keywords ? python.PyDict_GetItemString(keywords, "name")
	                          : NULL;
	object *timer = trace ? python.PyObject_GetAttrString(trace, TIMER_ATTRIBUTE) : NULL;
	struct stand_in *stand_in = timer ? malloc(sizeof(*stand_in)) : NULL;
	object *capsule = stand_in ? python.PyCapsule_New(stand_in, NULL, destroy) : NULL;

	if (capsule) {
		stand_in->timer = timer;
		tft_annotation_begin(&stand_in->annotation, text_of(name));
		set_values(&stand_in->annotation, keywords);
		give_attribute(trace, TIMER_ATTRIBUTE, bind_methods(capsule));
		python.Py_DecRef(capsule);
	} else {
		tft_writer_count_loss(TFT_LOSS_EVENTS, 1);
		python.Py_DecRef(timer);
		free(stand_in);
	}
	python.PyErr_Clear();
}

static object *construct(object *original, object *arguments, object *keywords)
{
	object *result = python.PyObject_Call(original, arguments, keywords);

	if (result && tft_recording() && !called_by_framework())
		annotate(arguments, keywords);
	return result;
}

bool tft_annotations_wrap_python(void)
{
	static struct method constructor = { "__init__", construct, TAKES_KEYWORDS, NULL };
	object *module, *class, *original, *wrapper;
	bool wrapped;

	if (!find_python() || !python.PyGILState_Check() || python.PyErr_Occurred())
		return false;
	module = python.PyDict_GetItemString(python.PyImport_GetModuleDict(), TRACE_MODULE);
	class = module ? python.PyObject_GetAttrString(module, "Trace") : NULL;
	original = class ? python.PyObject_GetAttrString(class, constructor.name) : NULL;
	wrapper = original ? python.PyCFunction_NewEx(&constructor, original, NULL) : NULL;
	wrapped = wrapper &&
	          give_attribute(class, constructor.name, python.PyInstanceMethod_New(wrapper));
	python.PyErr_Clear();
	python.Py_DecRef(wrapper);
	python.Py_DecRef(original);
	python.Py_DecRef(class);
	return wrapped;
}
