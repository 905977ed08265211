# The stand-ins for NVIDIA's driver and CUPTI and their clients, which need CUDA 13's headers, and
# the check for a machine that has a GPU.

CUDA_TESTS := $(BUILD)/tests/cuda
CUDA_TEST_COMPILE = $(CC) $(BASE_FLAGS) $(CUDA_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS)
CUDA_TEST_HEADERS := $(wildcard tests/cuda/*.h tests/cuda/standin/*.h) preload/cuda/calls.h
STANDIN_DRIVER := $(CUDA_TESTS)/driver/libcuda.so.1
EVERY_CALL := $(addprefix $(CUDA_TESTS)/every_call_,linked linked_per_thread late late_per_thread)

ifneq ($(if $(CUDA_INCLUDES),$(shell grep -ls 'define CUDA_VERSION 13' $(CUDA_INCLUDES:=/cuda.h))),)
test-programs: $(EVERY_CALL) $(addprefix $(CUDA_TESTS)/,cupti/libcupti.so.13 lookups.so \
	launch_op.o capture.o call_cost)
$(BUILD)/tidy/tests/cuda/%.ok: BASE_FLAGS += $(CUDA_FLAGS)
else
TIDY_EXCEPT += $(call sources,tests/cuda)
endif

# Like the real one, it calls its own functions directly.
$(STANDIN_DRIVER): tests/cuda/standin/driver.c tests/cuda/standin/device.c \
		tests/cuda/standin/driver.map $(CUDA_TEST_HEADERS)
	@mkdir -p $(@D)
	$(CUDA_TEST_COMPILE) -O1 -shared -fPIC -Wl,-soname,$(@F),-Bsymbolic \
		-Wl,--version-script=$(filter %.map,$^) -o $@ $(filter %.c,$^) -lpthread

$(CUDA_TESTS)/cupti/libcupti.so.13: tests/cuda/standin/cupti.c tests/cuda/standin/replay.c \
		$(CUDA_TEST_HEADERS)
	@mkdir -p $(@D)
	$(CUDA_TEST_COMPILE) -shared -fPIC -Wl,-soname,$(@F) -o $@ $(filter %.c,$^) -ldl -lpthread

$(EVERY_CALL): tests/cuda/every_call.c $(STANDIN_DRIVER)
	$(CUDA_TEST_COMPILE) -O1 -no-pie -o $@ $< -ldl \
		$(if $(findstring linked,$(@F)),-DLINKED $(STANDIN_DRIVER)) \
		$(if $(findstring per_thread,$(@F)),-DCUDA_API_PER_THREAD_DEFAULT_STREAM)

$(CUDA_TESTS)/lookups.so: tests/cuda/lookups.c $(STANDIN_DRIVER)
	$(CUDA_TEST_COMPILE) -shared -fPIC -o $@ $^ -ldl

$(CUDA_TESTS)/call_cost: tests/cuda/call_cost.c $(STANDIN_DRIVER)
	$(CUDA_TEST_COMPILE) -o $@ $^

# These are linked where they are used, to the TensorFlow or the CUPTI that is there.
$(CUDA_TESTS)/launch_op.o $(CUDA_TESTS)/capture.o: BASE_FLAGS += $(CUDA_FLAGS) -fPIC

.PHONY: gpu-check gpu-kit
GPU_CHECK_OUT ?= $(BUILD)/gpu-check
GPU_CHECK_NEEDS := all $(CUDA_TESTS)/capture.o
GPU_KIT_LIBRARIES = $(BUILD)/tftrace $(shell $(CC) -print-file-name=libunwind.so.8)

gpu-kit: $(GPU_CHECK_NEEDS) ## prepare the build for a GPU machine that cannot build it
	@mkdir -p $(BUILD)/gpu-kit
	cp -L $(filter %.so.8,$(GPU_KIT_LIBRARIES)) $(BUILD)/gpu-kit
	cp -L $$(ldd $(GPU_KIT_LIBRARIES) | awk '/protobuf-c|cjson|lzma/ && NF > 1 { print $$3 }') \
		$(BUILD)/gpu-kit

# Where the build's tools are missing, a kit is used as it is.
ifneq ($(wildcard $(BUILD)/gpu-kit),)
GPU_CHECK_NEEDS := $(if $(shell command -v $(PROTOC_C)),$(GPU_CHECK_NEEDS))
endif

gpu-check: $(GPU_CHECK_NEEDS) ## check tftrace on a real GPU
	PYTHONPATH=tests $(PYTHON) tests/cuda/gpu_check.py --build $(BUILD) --out $(GPU_CHECK_OUT) \
		$(GPU_CHECK_ARGS)
