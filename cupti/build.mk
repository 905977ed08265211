# cupti/ needs CUDA's and CUPTI's headers, of any version from 11.1. It links against neither.
# They are sought in CUDA_HOME alone if that is set, and else in the toolkit and in pip's folders.

cuda_toolkit_includes = $(wildcard $(1)/include $(1)/extras/CUPTI/include \
	$(1)/targets/x86_64-linux/include)
cuda_pip_includes = $(shell $(PYTHON) -c 'import glob, sys; \
	print(*[d for p in sys.path for d in sorted(glob.glob(p + "/nvidia/cu*/include"))])' 2>/dev/null)
# Its argument if the headers in those folders are all there and new enough, and else nothing.
cuda_if_usable = $(if $(strip $(1)),$(shell echo 'CUpti_ActivityMemcpy4 copy;' | \
	$(CC) $(addprefix -idirafter ,$(1)) -include cupti_activity.h -fsyntax-only -x c - \
	2>/dev/null && echo $(1)))
cuda_in_toolkit = $(if $(1),$(call cuda_if_usable,$(call cuda_toolkit_includes,$(1))))

ifdef CUDA_HOME
CUDA_INCLUDES := $(call cuda_in_toolkit,$(CUDA_HOME))
else
CUDA_INCLUDES := $(or $(call cuda_in_toolkit,$(CUDA_PATH)), \
	$(call cuda_in_toolkit,$(patsubst %/bin/nvcc,%,$(shell command -v nvcc))), \
	$(call cuda_in_toolkit,/usr/local/cuda),$(call cuda_in_toolkit,$(CONDA_PREFIX)), \
	$(call cuda_if_usable,$(cuda_pip_includes)),$(call cuda_in_toolkit,/usr))
endif
CUDA_FLAGS := $(addprefix -isystem ,$(filter-out /usr/include,$(CUDA_INCLUDES)))

ifneq ($(CUDA_INCLUDES),)
LIBRARY_SOURCES += $(filter-out cupti/absent.c,$(call sources,cupti))
$(BUILD)/cupti/%.o $(BUILD)/tidy/cupti/%.ok: BASE_FLAGS += $(CUDA_FLAGS)
else
LIBRARY_SOURCES += cupti/absent.c cupti/feature.c
TIDY_EXCEPT += $(filter-out $(LIBRARY_SOURCES),$(call sources,cupti))

.PHONY: cupti-left-out
all: cupti-left-out
cupti-left-out: $(BUILD)/libtftrace.so $(BUILD)/tftrace
	@echo "Left out: the timing of GPU kernels, since CUPTI's headers were not found$(if \
		$(CUDA_HOME), in CUDA_HOME=$(CUDA_HOME))." \
		"Driver calls are still traced." >&2
	@echo "To have it, set CUDA_HOME to a CUDA toolkit (11.1 or later), or unset it and run" >&2
	@echo "  $(PYTHON) -m pip install nvidia-cuda-cupti nvidia-cuda-runtime nvidia-cuda-crt" >&2
endif

# Relinks the library when the headers come or go, which no file's date would show.
CUPTI_CHOICE := $(BUILD)/cupti/$(if $(CUDA_INCLUDES),with,without).choice
$(BUILD)/libtftrace.so: $(CUPTI_CHOICE)
$(CUPTI_CHOICE):
	@mkdir -p $(@D) && rm -f $(@D)/*.choice && touch $@
