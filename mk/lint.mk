# `make lint` checks format, style and types; `make format` mends what a tool can.
# Other files in mk/ may add to LINT_PACKAGES (apt) and LINT_TARGETS.

project_files = $(wildcard $(shell git ls-files --cached --others --exclude-standard $(1)))
FORMATTED_FILES = $(call project_files,'*.c' '*.cpp' '*.h' '*.cl')
TIDY_TARGETS = $(addprefix tidy/,$(call project_files,'*.c' '*.cpp'))
TYPED_FOLDERS = $(wildcard client/python/src examples loadtest hatch_build.py)

LINT_TARGETS += lint-format lint-python lint-shell $(TIDY_TARGETS)

.PHONY: lint lint-format lint-python lint-shell format

lint:
	@scripts/install-packages $(BUILD_PACKAGES) $(LINT_PACKAGES)
	@$(MAKE) $(PARALLEL) --keep-going $(LINT_TARGETS)

lint-format:
	@clang-format --dry-run --Werror $(FORMATTED_FILES)

lint-python: $(VENV_READY)
	$(PYTHON) -m ruff check --quiet
	$(PYTHON) -m ruff format --quiet --diff
	$(PYTHON) -m mypy $(TYPED_FOLDERS) tests/support

lint-shell:
	shellcheck $(call project_files,.ci scripts)

# One file, as in `make tidy/server/main.c`.
tidy/%: %
	@clang-tidy --quiet $< -- $(if $(filter %.c,$<),-std=c11,-std=c++17) $(PROJECT_CPPFLAGS) $(WARNINGS) -fno-caret-diagnostics

format: $(VENV_READY)
	@scripts/install-packages clang-format
	clang-format -i $(FORMATTED_FILES)
	$(PYTHON) -m ruff check --quiet --fix-only
	$(PYTHON) -m ruff format --quiet
