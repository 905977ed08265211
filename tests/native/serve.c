/*
 * serve.c - serves a SavedModel through TensorFlow's C API, each of its branches from a thread.
 *
 * Usage: serve MODEL [LIBRARY]. Built with LINKED it calls the library directly; otherwise it loads
 * LIBRARY. It prints its results, and whether a traced run of its own gave RunMetadata.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define THREADS 4
#define REQUESTS 50
#define FLOAT_TYPE 1

struct output {
	void *operation;
	int index;
};

struct buffer {
	const void *data;
	size_t length;
	void *deallocator;
};

#define API(X)                                                                                    \
	X(void *, TF_NewStatus, (void))                                                           \
	X(int, TF_GetCode, (void *))                                                              \
	X(const char *, TF_Message, (void *))                                                     \
	X(void *, TF_NewGraph, (void))                                                            \
	X(void *, TF_NewSessionOptions, (void))                                                   \
	X(void *, TF_LoadSessionFromSavedModel,                                                   \
	  (void *, void *, const char *, const char **, int, void *, void *, void *))             \
	X(void *, TF_GraphOperationByName, (void *, const char *))                                \
	X(void *, TF_AllocateTensor, (int, const int64_t *, int, size_t))                         \
	X(float *, TF_TensorData, (void *))                                                       \
	X(void, TF_SessionRun,                                                                    \
	  (void *, struct buffer *, struct output *, void **, int, struct output *, void **, int, \
	   void **, int, struct buffer *, void *))

#ifdef LINKED
#define X(result, name, parameters) result name parameters;
#else
#define X(result, name, parameters) static result(*name) parameters;
#endif
API(X)
#undef X

static void *graph;
static void *session;
static float answers[THREADS];

static void check(void *status)
{
	if (TF_GetCode(status)) {
		fprintf(stderr, "%s\n", TF_Message(status));
		exit(1);
	}
}

__attribute__((noinline)) static float answer_request(long branch, struct buffer *options,
                                                      struct buffer *metadata)
{
	char name[] = { 'y', (char)('0' + branch), '\0' };
	struct output x = { TF_GraphOperationByName(graph, "x"), 0 };
	struct output y = { TF_GraphOperationByName(graph, name), 0 };
	void *input = TF_AllocateTensor(FLOAT_TYPE, (int64_t[]){ 1 }, 1, sizeof(float));
	void *status = TF_NewStatus();
	void *result;

	*TF_TensorData(input) = 1;
	TF_SessionRun(session, options, &x, &input, 1, &y, &result, 1, NULL, 0, metadata, status);
	check(status);
	return *TF_TensorData(result);
}

static void *serve(void *branch)
{
	for (int i = 0; i < REQUESTS; i++)
		answers[(long)branch] += answer_request((long)branch, NULL, NULL);
	return NULL;
}

int main(int argc, char **argv)
{
	struct buffer full_trace = { "\x08\x03", 2, NULL };
	struct buffer metadata = { 0 };
	pthread_t threads[THREADS];
	void *status;

#ifndef LINKED
	void *library = dlopen(argv[argc - 1], RTLD_LAZY | RTLD_LOCAL);

	if (!library)
		return 1;
#define X(result, name, parameters) name = dlsym(library, #name);
	API(X)
#undef X
#endif
	if (argc < 2)
		return 2;
	status = TF_NewStatus();
	graph = TF_NewGraph();
	session = TF_LoadSessionFromSavedModel(TF_NewSessionOptions(), NULL, argv[1],
	                                       (const char *[]){ "serve" }, 1, graph, NULL, status);
	check(status);
	for (long i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, serve, (void *)i);
	for (int i = 0; i < THREADS; i++) {
		pthread_join(threads[i], NULL);
		printf("%.6f\n", answers[i]);
	}
	answer_request(0, &full_trace, &metadata);
	printf("metadata %s\n", metadata.length > 500 ? "filled" : "empty");
	return 0;
}
