# `make docs` writes the Python client's reference, from its docstrings, to build/docs. `make lint` checks that it builds.

LINT_TARGETS += docs

.PHONY: docs

docs: $(VENV_READY)
	PYTHONPATH=client/python/src $(PYTHON) docs/reference.py $(BUILD)/docs
