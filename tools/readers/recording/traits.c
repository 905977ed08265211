#include "tools/readers/recording/traits.h"

#include <fnmatch.h>
#include <string.h>

#include "tools/readers/recording/catalog.h"

/* The first row that matches an op's type holds. */
static const struct {
	const char *pattern; /* as for fnmatch(), with alternatives */
	unsigned traits;
} types[] = {
	{ "@(IteratorGetNext*|MultiDeviceIteratorGetNext*|QueueDequeue*)", TFT_TRAIT_FETCHES },
	{ "@(MakeIterator|MultiDeviceIteratorInit)", TFT_TRAIT_REWINDS },
	{ "@(Save|SaveV2|SaveSlices|MergeV2Checkpoints|Restore|RestoreV2|RestoreSlice)",
	  TFT_TRAIT_SAVES },
	{ "QueueEnqueue*", TFT_TRAIT_ENQUEUES },
	{ "@(Assign|AssignVariableOp)", TFT_TRAIT_ASSIGNS },
	{ "?(_Mkl|Resource)?(Sparse)Apply*",
	  TFT_TRAIT_COMPUTES | TFT_TRAIT_UPDATES | TFT_TRAIT_APPLIES },
	{ "@(AssignSub*|*ScatterSub)", TFT_TRAIT_COMPUTES | TFT_TRAIT_UPDATES },
	{ "@(AssignAdd*|*ScatterAdd)", TFT_TRAIT_COMPUTES | TFT_TRAIT_ADDS },
	{ "?(_)ReadVariable*", TFT_TRAIT_READS },
	{ "ResourceGather*", TFT_TRAIT_COMPUTES | TFT_TRAIT_READS },
	{ "@(StopGradient|PreventGradient)", 0 },
	{ "*@(Grad|Backprop)*", TFT_TRAIT_COMPUTES | TFT_TRAIT_DIFFERENTIATES },
	{ "@(_Arg|_Retval|_Device*|_?(Host)@(Send|Recv)|_EagerConst|?(Host)Const|NoOp|Placeholder*|"
	  "Identity?(N)|?(Ref)@(Switch|Merge|Enter|Exit|NextIteration)|_SwitchN|LoopCond|"
	  "?(Stateless)@(If|While|Case)|Optional*|*Iterator*|*Dataset*|Dummy*|Delete*|Destroy*|"
	  "Var*|IsVariableInitialized|DisableCopyOnRead|Assert|*Summary*)",
	  0 },
	{ "*", TFT_TRAIT_COMPUTES },
};

unsigned tft_traits_of_op(const char *type, const char *node)
{
	size_t row = 0;
	unsigned traits;

	while (row + 1 < TFT_COUNT_OF(types) && fnmatch(types[row].pattern, type, FNM_EXTMATCH))
		row++;
	traits = types[row].traits;
	if ((traits & TFT_TRAIT_COMPUTES) &&
	    (strstr(node, "gradient_tape/") || strstr(node, "gradients/") ||
	     strstr(node, "gradients_")))
		traits |= TFT_TRAIT_DIFFERENTIATES;
	return traits;
}

unsigned tft_traits_of_stage(const char *name)
{
	const char *separator = strstr(name, "::");

	return separator && !strstr(separator + 2, "::") ? TFT_TRAIT_ROOT_STAGE : 0;
}

const char *tft_function_stem(const char *name, size_t *size)
{
	static const char prefix[] = "__inference_";
	const char *end = strrchr(name, '_');

	if (!end || end == name || !end[1] || end[1 + strspn(end + 1, "0123456789")])
		end = name + strlen(name);
	if (!strncmp(name, prefix, strlen(prefix)) && end > name + strlen(prefix))
		name += strlen(prefix);
	*size = end - name;
	return name;
}
