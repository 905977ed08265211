/* racer.c - uses all of the writer from many threads at once, for ThreadSanitizer to watch. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "writer/define.h"
#include "writer/thread.h"

#define THREADS 4
#define GENERATIONS 6
#define ROUNDS 4000

static uint64_t handed_over;

static void *record(void *number)
{
	uint64_t values[TFT_MAX_VALUES] = { 0 };
	char name[32];

	for (unsigned i = 0; i < ROUNDS; i++) {
		uint32_t site;
		struct tft_span run;

		snprintf(name, sizeof(name), "name %u", i);
		site = tft_define_site(&(struct tft_site_spec){ .kind = TFT_KIND_USER,
		                                                .name = tft_define_string(name) });
		if (i % 1000 == 999)
			tft_writer_switch((uintptr_t)number % 2);
		run = tft_slice_begin(site, 0, values, TFT_MAX_VALUES);
		tft_op_end(tft_op_begin(site, i));
		tft_async_end(__atomic_exchange_n(&handed_over, tft_async_begin(site, NULL, 0),
		                                  __ATOMIC_RELAXED));
		tft_slice_end(run);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	struct tft_writer_setup setup = { .folder = argv[argc - 1],
		                          .max_size = TFT_SMALLEST_MAX_SIZE };
	pthread_t threads[THREADS];

	if (tft_writer_open(&setup))
		return 1;
	for (int generation = 1; generation <= GENERATIONS; generation++) {
		for (uintptr_t i = 0; i < THREADS; i++)
			pthread_create(&threads[i], NULL, record, (void *)i);
		for (int i = 0; i < 10; i++) {
			tft_writer_tend();
			usleep(1000);
		}
		if (generation == GENERATIONS)
			tft_writer_close();
		for (int i = 0; i < THREADS; i++)
			pthread_join(threads[i], NULL);
	}
	return !tft_writer_header()->overwritten_bytes;
}
