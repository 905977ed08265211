# Unoptimised, so that each function keeps its frame. One copy has no build id.
STACK_CALLERS := $(BUILD)/tests/stacks/caller $(BUILD)/tests/stacks/caller-anonymous

test-programs: $(STACK_CALLERS)

$(BUILD)/tests/stacks/caller: BUILD_ID := sha1
$(BUILD)/tests/stacks/caller-anonymous: BUILD_ID := none
$(STACK_CALLERS): tests/stacks/caller.c
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) $(WARNINGS) -O0 -Wl,--build-id=$(BUILD_ID) -o $@ $< -ldl
