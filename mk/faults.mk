# The libraries that inject faults into the daemon, and the long run of the crash test.

FAULT_LIBRARIES := $(patsubst %.c,$(BUILD)/%.so,$(wildcard tests/faults/*.c))
KILLS ?= 200

TEST_NEEDS += $(FAULT_LIBRARIES)

.PHONY: test-crash

test-crash:
	@scripts/install-packages $(BUILD_PACKAGES) $(RUN_PACKAGES) $(TEST_PACKAGES)
	@$(MAKE) $(PARALLEL) all venv $(FAULT_LIBRARIES)
	KILLS=$(KILLS) $(PYTHON) -m pytest --capture=no tests/daemon/test_crash.py $(ARGS)

$(BUILD)/tests/faults/%.so: tests/faults/%.c tests/faults/preload.h
	@mkdir -p $(@D)
	$(CC) -std=c11 $(PROJECT_CPPFLAGS) $(WARNINGS) $(CFLAGS) -shared -fPIC -o $@ $< -ldl
