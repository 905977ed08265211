/* long_recording FOLDER OPS - records that many ops, in steps of a thousand, without TensorFlow. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "writer/define.h"
#include "writer/thread.h"

#define OPS_PER_STEP 1000
#define STEPS_PER_TENDING 1000

/* NodeDef's fields. */
enum {
	NAME = 1,
	TYPE = 2,
	INPUT = 3,
	DEVICE = 4
};

/* The text is shorter than 128 bytes. */
static char *put_field(char *to, int number, const char *text)
{
	*to++ = number << 3 | 2;
	*to++ = strlen(text);
	return stpcpy(to, text);
}

static uint32_t define_op(int index)
{
	char name[64], input[64], node[256];
	char *to = node;

	snprintf(name, sizeof(name), "model/dense_%d/MatMul", index + 1);
	snprintf(input, sizeof(input), "model/dense_%d/MatMul", index);
	to = put_field(put_field(to, NAME, name), TYPE, "MatMul");
	to = put_field(put_field(to, INPUT, input), INPUT, "model/kernel/ReadVariableOp");
	to = put_field(to, DEVICE, "/job:localhost/replica:0/task:0/device:CPU:0");
	return tft_define_site(&(struct tft_site_spec){
		.kind = TFT_KIND_OP,
		.name = tft_define(TFT_DEFINE_NODE, node, to - node),
	});
}

static void record_steps(uint64_t count)
{
	uint32_t function = tft_define_site(&(struct tft_site_spec){
		.kind = TFT_KIND_FUNCTION_RUN,
		.name = tft_define_string("__inference_train_function_1"),
	});
	uint32_t ops[OPS_PER_STEP];

	for (int i = 0; i < OPS_PER_STEP; i++)
		ops[i] = define_op(i);
	for (uint64_t step = 1; step <= count; step++) {
		struct tft_span run = tft_run_begin(step, function, 0);

		tft_link_step(step);
		for (int i = 0; i < OPS_PER_STEP; i++)
			tft_op_end(tft_op_begin(ops[i], step));
		tft_slice_end(run);
		if (step % STEPS_PER_TENDING == 0)
			tft_writer_tend();
	}
}

static void on_opened(void)
{
}

static void on_failure(const char *call, const char *path, int error)
{
	fprintf(stderr, "%s %s: %s\n", call, path, strerror(error));
	exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
	struct tft_writer_setup setup = {
		.max_size = 1ULL << 40,
		.started_ns = tft_clock_ns(CLOCK_MONOTONIC),
		.clock = tft_clock_best_source(),
		.opened = on_opened,
		.failed = on_failure,
	};

	if (argc != 3) {
		fputs("usage: long_recording FOLDER OPS\n", stderr);
		return EXIT_FAILURE;
	}
	setup.folder = argv[1];
	if (tft_writer_open(&setup))
		return EXIT_FAILURE;
	record_steps(strtoull(argv[2], NULL, 10) / OPS_PER_STEP);
	tft_writer_close();
	return EXIT_SUCCESS;
}
