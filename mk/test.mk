# `make test` sets up, builds, and runs everything that pytest finds under tests/. ARGS goes to pytest.
# Other files in mk/ may add to TEST_PACKAGES (apt), TEST_NEEDS (made before pytest) and TEST_TARGETS (made after it).

DEVICE_TEST_SOURCES := $(wildcard tests/device/test_*.c)
DEVICE_TEST_SUPPORT := $(filter-out $(DEVICE_TEST_SOURCES),$(wildcard tests/device/*.c))
DEVICE_TESTS := $(DEVICE_TEST_SOURCES:%.c=$(BUILD)/%)

TEST_NEEDS += all $(VENV_READY) $(DEVICE_TESTS) build-asan build-tsan

.PHONY: test test-setup build-asan build-tsan

test: test-setup
	$(PYTHON) -m pytest --numprocesses=$(JOBS) --dist=loadfile $(ARGS)
	$(if $(TEST_TARGETS),@$(MAKE) --no-print-directory $(TEST_TARGETS))

test-setup:
	@scripts/install-packages $(BUILD_PACKAGES) $(RUN_PACKAGES) $(TEST_PACKAGES)
	@$(MAKE) $(PARALLEL) $(TEST_NEEDS)

build-asan:
	@$(MAKE) BUILD=build/asan SANITIZE=address,undefined CFLAGS='-O1 -g' all

build-tsan:
	@$(MAKE) BUILD=build/tsan SANITIZE=thread CFLAGS='-O1 -g' all

$(DEVICE_TESTS): $(BUILD)/%: $(BUILD)/objects/%.c.o $(DEVICE_TEST_SUPPORT:%=$(BUILD)/objects/%.o) $(BUILD)/libraysphere.a
	@mkdir -p $(@D)
	$(LINK)

-include $(wildcard $(BUILD)/objects/tests/device/*.d)
