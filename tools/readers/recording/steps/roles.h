/* roles.h - decides which callees make a step, and of what phase. docs/steps.md has the rules. */
#pragma once

#include "tools/readers/recording/steps/survey.h"

struct tft_role {
	bool takes_step; /* each call is one */
	enum tft_phase phase;
	bool completes_step; /* it applies the gradients of the steps before it */
	/* In eager code a step is a cycle, from an op that opens it to one that closes it. */
	bool opens;
	bool closes;
};

struct tft_roles {
	struct tft_role *of; /* by callee; the caller frees it */
	bool eager;
	bool eager_by_iterator; /* any IteratorGetNext opens a step */
	uint64_t opener_calls;  /* in each cycle, if that is known; else 0 */
};

struct tft_roles tft_roles_assign(const struct tft_survey *survey);
