# Programs that use TensorFlow without Python. serve.c is built by its test, which has the library.

STATIC_RUNTIMES := $(addprefix $(BUILD)/tests/native/,static stripped scrambled)
test-programs: $(STATIC_RUNTIMES)

$(BUILD)/tests/native/stripped: RUNTIME_FLAGS := -s
$(BUILD)/tests/native/scrambled: RUNTIME_FLAGS := -DSCRAMBLED
$(STATIC_RUNTIMES): tests/native/static_runtime.cc
	@mkdir -p $(@D)
	$(CXX) -Wall -Wextra -Werror -O1 -fPIE -pie -pthread $(RUNTIME_FLAGS) -o $@ $<
