# Fuzzing, with clang's libFuzzer. `make -j N fuzz` runs N targets at a time.

FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?= $(shell sed -n 's/^\t{ "\([a-z_]*\)", read_.*/\1/p' tests/fuzz/targets.c)
FUZZ_CC ?= clang
FUZZ_BUILD = $(BUILD)/fuzz
FUZZ_LIMITS = -timeout=20 -rss_limit_mb=1024 -malloc_limit_mb=256

.PHONY: fuzz fuzzer

$(BUILD)/tests/fuzz/targets.o: | $(PROTO_SOURCES)

$(BUILD)/tests/fuzz/fuzzer: $(call objects,tests/fuzz/fuzzer.c tests/fuzz/targets.c) $(TOOL_OBJECTS)
	$(LINK) -fsanitize=fuzzer -o $@ $^ $(TOOL_LIBS)

$(BUILD)/tests/fuzz/test_findings: $(call objects,tests/fuzz/test_findings.c tests/fuzz/targets.c) \
		$(TOOL_OBJECTS)
	$(LINK) -o $@ $^ $(TOOL_LIBS) -lcmocka

unit: $(BUILD)/tests/fuzz/test_findings

fuzzer:
	$(MAKE) BUILD=$(FUZZ_BUILD) CC=$(FUZZ_CC) SANITIZE=fuzzer-no-link,address,undefined \
		CFLAGS='-O1 -g' $(FUZZ_BUILD)/tests/fuzz/fuzzer

$(FUZZ_BUILD)/seeds: tests/fuzz/seeds.py | all test-tools
	rm -rf $@ $@.new
	TFTRACE_TEST_BUILD=$(BUILD) PYTHONPATH=tests:tests/e2e $(TEST_TOOLS)/python $< $@.new
	mv $@.new $@

fuzz: $(addprefix fuzz-,$(FUZZ_TARGETS)) ## fuzz the parsers; FUZZ_TARGETS and FUZZ_SECONDS select

# The corpus is kept, so each run goes on from the last.
fuzz-%: fuzzer $(FUZZ_BUILD)/seeds
	@mkdir -p $(FUZZ_BUILD)/corpus/$*
	@FUZZ_TARGET=$* UBSAN_OPTIONS=print_stacktrace=1 $(FUZZ_BUILD)/tests/fuzz/fuzzer $(FUZZ_LIMITS) \
		-max_total_time=$(FUZZ_SECONDS) -close_fd_mask=2 -artifact_prefix=$(FUZZ_BUILD)/$*- \
		$(FUZZ_BUILD)/corpus/$* $(FUZZ_BUILD)/seeds/$* 2>$(FUZZ_BUILD)/$*.log || \
		{ grep -v '^#[0-9]' $(FUZZ_BUILD)/$*.log | tail -n 60; exit 1; }
	@echo "$*: $$(tail -n 1 $(FUZZ_BUILD)/$*.log)"
