/* The writer under contention. It needs nothing of the command, so it builds alone for TSan. */
#include <pthread.h>
#include <sys/stat.h>

#include "tests/unit/recorded.h"

#define THREADS 6
#define WAVES 20
#define OPS 4000

static bool finished;

static void *work(void *seed)
{
	char name[32];

	for (long i = 0; i < OPS; i++) {
		uint32_t site;

		snprintf(name, sizeof(name), "op %ld", ((long)seed * 31 + i) % 3000);
		site = site_named(TFT_KIND_OP, name);
		tft_op_end(tft_op_begin(site, i / 7));
		if (i % 50 == 0)
			tft_async_end(tft_async_begin(site, NULL, 0));
	}
	return NULL;
}

static void *tend(void *unused)
{
	for (bool on = false; !__atomic_load_n(&finished, __ATOMIC_RELAXED); on = !on) {
		tft_writer_tend();
		tft_writer_switch(on);
		usleep(1000);
	}
	return unused;
}

static void churn(void)
{
	pthread_t threads[THREADS], tender;

	pthread_create(&tender, NULL, tend, NULL);
	for (long wave = 0; wave < WAVES; wave++) {
		for (long i = 0; i < THREADS; i++)
			pthread_create(&threads[i], NULL, work, (void *)(wave * THREADS + i));
		for (int i = 0; i < THREADS; i++)
			pthread_join(threads[i], NULL);
	}
	__atomic_store_n(&finished, true, __ATOMIC_RELAXED);
	pthread_join(tender, NULL);
}

static void thread_churn_wraps_within_the_bound_and_drops_nothing(void **state)
{
	struct recorded recorded;
	struct tft_header header;
	struct stat events, definitions;
	FILE *file;

	(void)state;
	record(&recorded, 2 * TFT_SMALLEST_MAX_SIZE, TFT_CLOCK_MONOTONIC, churn);
	file = fopen(recorded.header, "rb");
	assert_int_equal(fread(&header, sizeof(header), 1, file), 1);
	fclose(file);
	assert_int_equal(stat(recorded.events, &events) | stat(recorded.header, &definitions), 0);
	assert_true(events.st_size + definitions.st_size <= 2 * TFT_SMALLEST_MAX_SIZE);
	assert_true(header.overwritten_bytes > 0);
	assert_int_equal(header.lost[TFT_LOSS_EVENTS] + header.lost[TFT_LOSS_NAMES], 0);
	discard(&recorded);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(thread_churn_wraps_within_the_bound_and_drops_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
