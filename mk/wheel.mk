# `make wheel` writes a manylinux wheel to DIST. Its compilers and libraries come from conda-forge and are kept in
# build/portable; remove that folder to get newer ones. `make test-wheel` checks it.
# hatch_build.py uses check-build-tools and package-files, to build with the system's own tools.

DIST ?= dist
PACKAGE ?= $(BUILD)/package
OLDEST_GLIBC := 2.28
MACHINE := $(shell uname -m)
CONDA_PLATFORM := linux-$(MACHINE:x86_64=64)

PORTABLE := build/portable
WHEEL_TOOLS := $(CURDIR)/$(PORTABLE)/tools
WHEEL_LIBRARIES := $(CURDIR)/$(PORTABLE)/libraries
TOOL_PREFIX := $(WHEEL_TOOLS)/bin/$(MACHINE)-conda-linux-gnu-

# Installs the packages that follow it into the target's folder.
CONDA_CREATE = command -v micromamba >/dev/null || { echo "This needs micromamba, for conda-forge." >&2; exit 1; }; \
	micromamba create --quiet --yes --prefix "$(@D)" --override-channels --channel conda-forge

.PHONY: wheel test-wheel check-build-tools package-files

wheel:
	@scripts/install-packages gcc libcjson-dev
	@$(MAKE) --no-print-directory venv $(WHEEL_TOOLS)/.ready $(WHEEL_LIBRARIES)/.ready
	@$(MAKE) $(PARALLEL) --silent package-files BUILD=$(PORTABLE) CC=$(TOOL_PREFIX)gcc CXX=$(TOOL_PREFIX)g++ \
	    STRIP=$(TOOL_PREFIX)strip CFLAGS=-O2 CXXFLAGS=-O2 CPPFLAGS='-isystem $(WHEEL_LIBRARIES)/include' \
	    LDFLAGS='-L$(WHEEL_LIBRARIES)/lib -Wl,-rpath,$(WHEEL_LIBRARIES)/lib' LDLIBS=
	$(RM) -r $(PORTABLE)/wheel $(PORTABLE)/licenses
	scripts/collect-licenses $(WHEEL_LIBRARIES) $(PORTABLE)/licenses $(PORTABLE)/package/*
	RAYSPHERE_PREBUILT=$(PORTABLE) $(PYTHON) -m build --wheel --no-isolation --outdir $(PORTABLE)/wheel
	PATH="$(abspath $(VENV))/bin:$$PATH" auditwheel repair --only-plat --plat manylinux_$(subst .,_,$(OLDEST_GLIBC))_$(MACHINE) \
	    --wheel-dir "$(DIST)" $(PORTABLE)/wheel/*.whl

$(WHEEL_TOOLS)/.ready:
	@$(CONDA_CREATE) gxx_impl_$(CONDA_PLATFORM) sysroot_$(CONDA_PLATFORM)=$(OLDEST_GLIBC)
	touch $@

# Relocated to /, the OpenCL loader reads /etc/OpenCL/vendors, and no library looks for settings in this folder.
# The packages are unpacked here too, since only there do they have their licences.
# conda-forge has no cJSON. The system's needs little of glibc, and auditwheel refuses one that needs too much.
$(WHEEL_LIBRARIES)/.ready: export CONDA_PKGS_DIRS := $(CURDIR)/$(PORTABLE)/downloads
$(WHEEL_LIBRARIES)/.ready: export CONDA_OVERRIDE_GLIBC := $(OLDEST_GLIBC)
$(WHEEL_LIBRARIES)/.ready:
	@$(CONDA_CREATE) --relocate-prefix / libmicrohttpd libsqlite ocl-icd opencl-headers
	strip --strip-unneeded $(@D)/lib/lib*.so.*.*
	cp -r /usr/include/cjson $(@D)/include
	cp -L "$$(cc -print-file-name=libcjson.so)" $(@D)/lib/libcjson.so.1
	ln -s libcjson.so.1 $(@D)/lib/libcjson.so
	touch $@

test-wheel:
	@scripts/install-packages $(RUN_PACKAGES) openssl
	@$(MAKE) --no-print-directory venv
	$(PYTHON) -m pytest tests/wheel/check_wheel.py

check-build-tools:
	@scripts/check-build-tools "$(CC) $(CPPFLAGS) $(CFLAGS)" "$(CXX) $(CPPFLAGS) $(CXXFLAGS)"

package-files: $(BUILD)/raysphere $(BUILD)/libraysphere.so
	install -D --strip --strip-program="$(or $(STRIP),strip)" --target-directory="$(PACKAGE)" $^
