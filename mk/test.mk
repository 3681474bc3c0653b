# `make test` sets up, builds, and runs everything that pytest finds under tests/. ARGS goes to pytest.
# Other files in mk/ may add to TEST_PACKAGES (apt), TEST_NEEDS (made before pytest) and TEST_TARGETS (made after it).

DEVICE_TEST_SOURCES := $(wildcard tests/device/test_*.c)
DEVICE_TEST_SUPPORT := $(filter-out $(DEVICE_TEST_SOURCES),$(wildcard tests/device/*.c))
DEVICE_TESTS := $(DEVICE_TEST_SOURCES:%.c=$(BUILD)/%)

# These run a second time, against the build with ASan and UBSan.
SANITIZED_TESTS := $(patsubst %,tests/daemon/test_%.py,area binary geometry http json sets tables)
# Many tests wait out a timeout or a poll, so there are more workers than cores. Left alone, xdist keeps the files with
# few tests for last, and those are the slowest.
PYTEST = $(PYTHON) -m pytest --numprocesses=$$(($(JOBS) + 1)) --dist=loadfile --no-loadscope-reorder

TEST_NEEDS += $(DEVICE_TESTS) build-asan build-tsan
TEST_TARGETS += test-asan

.PHONY: test test-oclgrind test-setup test-asan build-asan build-tsan

test: test-setup
	$(PYTEST) $(ARGS)
	$(if $(TEST_TARGETS),@$(MAKE) --no-print-directory $(TEST_TARGETS))

test-setup:
	@scripts/install-packages $(BUILD_PACKAGES) $(RUN_PACKAGES) $(TEST_PACKAGES)
	@$(MAKE) $(PARALLEL) venv all $(TEST_NEEDS)

test-oclgrind: test-setup
	WHOLE_TOUR=1 $(PYTEST) tests/daemon/test_oclgrind.py

test-asan: build-asan venv
	TEST_BINARY=build/asan/raysphere $(PYTEST) $(SANITIZED_TESTS)

build-asan:
	@$(MAKE) BUILD=build/asan SANITIZE=address,undefined CFLAGS='-O1 -g' all

build-tsan:
	@$(MAKE) BUILD=build/tsan SANITIZE=thread CFLAGS='-O1 -g' all

$(DEVICE_TESTS): $(BUILD)/%: $(BUILD)/objects/%.c.o $(DEVICE_TEST_SUPPORT:%=$(BUILD)/objects/%.o) $(BUILD)/internals.a
	@mkdir -p $(@D)
	$(LINK)

-include $(wildcard $(BUILD)/objects/tests/device/*.d)
