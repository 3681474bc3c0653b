# `make test-versions` runs the core tests of the daemon against the newest libmicrohttpd, SQLite and PoCL of
# conda-forge, and Mesa's rusticl of Debian 13, one at a time, with the binary that was built against the system's.
# It also runs the wheel on the oldest glibc that it allows. It needs micromamba.
# A download is kept in build/versions; remove that folder to get newer ones.

VERSIONS := $(CURDIR)/build/versions
daemon_tests = $(patsubst %,tests/daemon/test_%.py,$(1))

# $(1) is a package and $(2) its library. A folder holds only that, so that all others stay the system's.
use_library = mkdir -p $(VERSIONS)/$(1)/alone && ln -sf $(VERSIONS)/$(1)/lib/$(2) $(VERSIONS)/$(1)/alone/ && \
	export LD_LIBRARY_PATH=$(VERSIONS)/$(1)/alone && ldd $(BUILD)/raysphere | grep -q $(VERSIONS)/$(1)/alone/$(2)

.PHONY: test-versions test-libmicrohttpd test-sqlite test-pocl test-rusticl test-glibc

test-versions:
	@scripts/install-packages $(BUILD_PACKAGES) $(RUN_PACKAGES) $(TEST_PACKAGES)
	@$(MAKE) $(PARALLEL) all venv $(FAULT_LIBRARIES)
	@$(MAKE) --no-print-directory -j1 test-libmicrohttpd test-sqlite test-pocl test-rusticl test-glibc

$(VERSIONS)/%/.ready:
	@$(CONDA_CREATE) $*
	touch $@

test-libmicrohttpd: $(VERSIONS)/libmicrohttpd/.ready all venv
	@basename $(<D)/conda-meta/libmicrohttpd-*.json .json
	$(call use_library,libmicrohttpd,libmicrohttpd.so.12) && $(PYTEST) $(call daemon_tests,access http limits shutdown)

# The sqlite3 shell works only with its own version of the library.
test-sqlite: $(VERSIONS)/sqlite/.ready all venv $(FAULT_LIBRARIES)
	@basename $(<D)/conda-meta/libsqlite-*.json .json
	$(call use_library,sqlite,libsqlite3.so.0) && PATH="$(<D)/bin:$$PATH" \
	    $(PYTEST) $(call daemon_tests,audit backup disk log sets store)

test-pocl: $(VERSIONS)/pocl-cpu/.ready all venv
	@basename $(<D)/conda-meta/pocl-core-*.json .json
	OCL_ICD_VENDORS=$(<D)/etc/OpenCL/vendors RAYSPHERE_DEVICE=cpu $(PYTEST) \
	    $(call daemon_tests,area batches bundles generate geometry options periodic sets sums)

# Neither conda-forge nor Debian 12 has a rusticl with doubles. This only unpacks, from apt's mirror or DEBIAN_MIRROR.
DEBIAN_MIRROR ?= $(firstword $(shell apt-get indextargets --format '$$(REPO_URI)' 'Label: Debian'))
$(VERSIONS)/rusticl/.ready:
	@scripts/install-packages mmdebstrap debian-archive-keyring
	$(RM) -r $(@D) && mkdir -p $(@D)
	mmdebstrap --quiet --mode=chrootless --variant=extract \
	    --include=mesa-opencl-icd,libmicrohttpd12t64,libcjson1,libsqlite3-0 trixie $(@D) $(DEBIAN_MIRROR)
	touch $@

test-rusticl: $(VERSIONS)/rusticl/.ready all venv
	TEST_BINARY=scripts/on-debian-13 DEBIAN_13=$(<D) DAEMON=$(abspath $(BUILD))/raysphere RAYSPHERE_DEVICE=0 \
	    OCL_ICD_VENDORS=$(<D)/etc/OpenCL/vendors/rusticl.icd MESA_SHADER_CACHE_DIR=$(CURDIR)/build/cache/mesa \
	    RUSTICL_ENABLE=llvmpipe RUSTICL_FEATURES=fp64 \
	    $(PYTHON) -m pytest tests/versions/check_rusticl.py $(call daemon_tests,generate geometry sets sums) $(ARGS)

$(VERSIONS)/oldest-glibc/.ready:
	@export CONDA_OVERRIDE_GLIBC=$(OLDEST_GLIBC); $(CONDA_CREATE) python=3.10 pip numpy tqdm pocl-cpu
	touch $@

test-glibc: $(VERSIONS)/oldest-glibc/.ready all venv
	@scripts/install-packages bubblewrap
	$(PYTHON) -m pytest tests/wheel/check_oldest_glibc.py
