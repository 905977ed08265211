# Tests and linters. tests/environments.py makes the Python environments that they need.

TEST_TOOLS = $(shell $(PYTHON) tests/environments.py --prefix tools)/bin
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
C_FILES = $(shell find preload cupti writer tools tests -name '*.[ch]' -o -name '*.cc' -o -name '*.cu')
# At its default depth the analyser alone would take a quarter of an hour.
TIDY_DEPTH ?= 20000
TIDY_FILES = $(filter-out $(TIDY_EXCEPT),$(filter %.c,$(C_FILES)))

.PHONY: test test-matrix bench soak unit unit-sanitized unit-threads e2e test-programs test-tools lint format

test: ## the unit and end-to-end tests
	@packaging/install-packages build test
	$(MAKE) unit unit-sanitized unit-threads
	$(MAKE) e2e

# From an archive, a test takes only the objects that it uses.
$(BUILD)/tests/product.a: $(TOOL_OBJECTS) $(filter-out %/dlsym_entry.o,$(LIBRARY_OBJECTS))
	@mkdir -p $(@D)
	rm -f $@ && $(AR) qcs $@ $^

$(UNIT_TESTS:=.o): | $(PROTO_SOURCES)
$(UNIT_TESTS): %: %.o $(BUILD)/tests/product.a
	$(LINK) -o $@ $^ $(TOOL_LIBS) $(LIBRARY_LIBS) -lcmocka

unit: $(UNIT_TESTS) ## the unit tests
	@status=0; for test in $^; do $$test || status=1; done; exit $$status

unit-threads: ## the writer's unit tests under ThreadSanitizer
	$(MAKE) BUILD=$(BUILD)/tsan SANITIZE=thread CFLAGS='-O1 -g' $(BUILD)/tsan/tests/writer-alone
	setarch -R $(BUILD)/tsan/tests/writer-alone

$(BUILD)/tests/writer-alone: $(call objects,tests/unit/test_writer_threads.c $(wildcard writer/*.c))
	$(LINK) -o $@ $^ -lpthread -lcmocka

unit-sanitized: ## the unit tests under ASan and UBSan
	$(MAKE) BUILD=$(BUILD)/asan SANITIZE=address,undefined CFLAGS='-O1 -g' unit

test-tools:
	$(PYTHON) tests/environments.py tools

# A folder of tests adds the programs that it builds to test-programs.
e2e: all test-programs test-tools ## the end-to-end tests; PYTEST_ARGS selects
	TFTRACE_TEST_BUILD=$(BUILD) $(TEST_TOOLS)/pytest -c tests/pytest.ini $(or $(PYTEST_ARGS),tests/e2e)

test-matrix: all test-programs test-tools ## each feature on each TensorFlow; VERSIONS selects
	TFTRACE_TEST_BUILD=$(BUILD) $(PYTHON) tests/matrix.py $(VERSIONS)

BENCHMARKS ?= $(patsubst tests/bench/bench_%.py,%,$(wildcard tests/bench/bench_*.py))

bench: all test-programs test-tools ## the benchmarks; BENCHMARKS selects
	@for name in $(BENCHMARKS); do \
		echo "== $$name"; \
		TFTRACE_TEST_BUILD=$(BUILD) PYTHONPATH=tests:tests/e2e \
			$(TEST_TOOLS)/python tests/bench/bench_$$name.py || exit; \
	done

soak: all test-tools ## train for SOAK_MINUTES (30), and check that nothing grows
	TFTRACE_TEST_BUILD=$(BUILD) PYTHONPATH=tests:tests/e2e $(TEST_TOOLS)/python tests/soak.py $(SOAK_MINUTES)

$(BUILD)/tidy/%.ok: %.c .clang-tidy | $(PROTO_SOURCES)
	clang-tidy --quiet $< -- $(BASE_FLAGS) $(CPPFLAGS) \
		-Xclang -analyzer-config -Xclang max-nodes=$(TIDY_DEPTH)
	@mkdir -p $(@D) && touch $@

lint: test-tools ## clang-format, clang-tidy, ruff and mypy
	clang-format --dry-run --Werror $(C_FILES)
	$(TEST_TOOLS)/ruff check .
	$(TEST_TOOLS)/ruff format --check .
	$(if $(TYPED_PYTHON),$(TEST_TOOLS)/mypy --strict $(TYPED_PYTHON))
	$(MAKE) $(TIDY_FILES:%.c=$(BUILD)/tidy/%.ok)

format: test-tools ## rewrite the sources in the house format
	clang-format -i $(C_FILES)
	$(TEST_TOOLS)/ruff format .
