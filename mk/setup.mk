# What the project needs from the system and from PyPI. Any file in mk/ may add to the lists with +=.

BUILD_PACKAGES += gcc g++ libc6-dev opencl-c-headers ocl-icd-opencl-dev libmicrohttpd-dev libcjson-dev libsqlite3-dev
RUN_PACKAGES += pocl-opencl-icd
TEST_PACKAGES += curl git oclgrind openssl sqlite3
LINT_PACKAGES += clang-format clang-tidy shellcheck

# One environment serves every BUILD folder. Depend on $(VENV_READY), then run $(PYTHON).
VENV := build/venv
VENV_READY := $(VENV)/.ready
PYTHON := $(VENV)/bin/python
UV_VERSION := 0.13.15
# Container images often set this, and each of the tests' many Python processes would then compile its imports anew.
unexport PYTHONDONTWRITEBYTECODE

# Targets that set up first then build in a second make, which sees the new packages and uses every core.
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
PARALLEL = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))

.PHONY: venv lock

venv: $(VENV_READY)

$(VENV_READY): tests/requirements.txt
	test -x $(VENV)/bin/pip || { scripts/install-packages python3-venv && python3 -m venv $(VENV); }
	$(PYTHON) -m pip install --quiet uv==$(UV_VERSION)
	$(PYTHON) -m uv pip install --quiet --requirement $<
	touch $@

lock: $(VENV_READY)
	$(PYTHON) -m uv pip compile --quiet --universal --python-version 3.10 --no-annotate \
	    --custom-compile-command 'make lock' --output-file tests/requirements.txt tests/requirements.in
