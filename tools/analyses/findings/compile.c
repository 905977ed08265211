/* compile.c - findings about functions that are traced or compiled again and again. */
#include "tools/analyses/findings/findings.h"

#define COMPILE_SHARE 0.10
/* A last, smaller batch in training and in validation is no fault: it can cause this many. */
#define HARMLESS_REPEATS 4

static void find_repeats(const struct tft_case *facts, const struct tft_compilations *group)
{
	const struct tft_compilations *optimised =
		tft_evidence_compilations(facts->evidence, TFT_KIND_GRAPPLER, group->function);
	bool traced = group->kind == TFT_KIND_TRACING;
	double optimising = traced && optimised ? optimised->repeat_time : 0;
	double time = group->repeat_time + optimising;
	struct tft_finding finding = {
		.kind = traced ? "retracing" : "recompiling",
		.subject = group->function,
		.advice = traced ? "Pass tensors, not Python numbers or new objects; give "
		                   "tf.function an input_signature or reduce_retracing=True; "
		                   "and define it outside the loop."
		                 : "XLA compiles once for each shape. Pad or bucket the inputs "
		                   "to a few shapes, batch with drop_remainder=True, or set "
		                   "jit_compile=False.",
		.view = "steps",
	};

	if (!tft_worth_saving(time, COMPILE_SHARE, facts->work_time))
		return;
	finding.location = tft_user_location(facts->trace, group->stack);
	finding.headline =
		TFT_SAYING(facts, "%s was %s %s times", group->function,
	                   traced ? "traced" : "compiled by XLA", TFT_COUNT(group->count));
	finding.text =
		TFT_SAYING(facts, "Each repeat took %s%s.", TFT_TIME(time / (double)group->repeats),
	                   optimising ? ", with Grappler's pass over the new graph" : "");
	if (*group->changed)
		finding.text = TFT_SAYING(facts, "%s The last change of shape: %s.", finding.text,
		                          group->changed);
	tft_finding_add(facts, time, finding);
}

void tft_find_compilations(const struct tft_case *facts)
{
	tft_for_each(group, &facts->evidence->compilations) {
		bool in_most_steps =
			group->repeats > 2 && 2 * (double)group->repeats > facts->steady_steps;

		if (group->kind != TFT_KIND_GRAPPLER &&
		    (group->repeats > HARMLESS_REPEATS || in_most_steps))
			find_repeats(facts, group);
	}
}
