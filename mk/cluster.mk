# `make test-cluster` tests raysphere.dask on three worker processes, and deploy/haproxy.cfg on a real HAProxy.
# `make bench-cluster` measures what splitting and merging cost. ARGS goes to the benchmark.

TEST_PACKAGES += haproxy
TEST_TARGETS += test-cluster

.PHONY: test-cluster bench-cluster

# A cluster wants the cores to itself, so `make test` runs these after the others.
test: export PYTEST_ADDOPTS += --ignore=tests/cluster

test-cluster:
	@scripts/install-packages $(BUILD_PACKAGES) $(RUN_PACKAGES) haproxy
	@$(MAKE) $(PARALLEL) all venv
	$(PYTHON) -m pytest tests/cluster

bench-cluster: loadtest-setup
	$(LOADTEST).cluster $(ARGS)
