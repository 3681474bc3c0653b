# `make bench`, `make loadtest` and `make soak` each start their own daemon on loopback, and pass on ARGS, as in
# `make bench ARGS='--device gpu --only uniform small'`. `make performance-page` puts BENCH_RESULTS into the docs.

PEER_PACKAGES := libembree-dev libtbb-dev libboost-dev
PEERS := $(addprefix $(BUILD)/peers/,boost_compute embree)
BENCH_RESULTS ?= $(BUILD)/bench.json
LOADTEST = PYTHONPATH=tests:client/python/src $(PYTHON) -m loadtest

LINT_PACKAGES += $(PEER_PACKAGES)
TEST_PACKAGES += wrk

.PHONY: bench loadtest soak performance-page peers loadtest-setup

bench: loadtest-setup
	@scripts/install-packages $(PEER_PACKAGES) python3-dev
	$(PYTHON) -m uv pip install --quiet --requirement loadtest/requirements.txt --constraint tests/requirements.txt
	@$(MAKE) $(PARALLEL) peers
	$(LOADTEST).bench --daemon $(BUILD)/raysphere --peers $(BUILD)/peers --output $(BENCH_RESULTS) $(ARGS)

loadtest: loadtest-setup
	$(LOADTEST).load --daemon $(BUILD)/raysphere $(ARGS)

soak: loadtest-setup
	$(LOADTEST).soak --daemon $(BUILD)/raysphere $(ARGS)

performance-page: venv
	$(LOADTEST).publish $(BENCH_RESULTS)

loadtest-setup:
	@scripts/install-packages $(BUILD_PACKAGES) $(RUN_PACKAGES) wrk
	@$(MAKE) $(PARALLEL) all venv

peers: $(PEERS)

$(BUILD)/peers/embree: PEER_LIBRARIES := -lembree3 -ltbb
$(BUILD)/peers/boost_compute: PEER_LIBRARIES := -lOpenCL

$(PEERS): $(BUILD)/peers/%: loadtest/peers/%.cpp loadtest/peers/peer.h
	@mkdir -p $(@D)
	$(CXX) -std=c++17 $(PROJECT_CPPFLAGS) $(CPPFLAGS) $(WARNINGS) $(CXXFLAGS) $(LDFLAGS) -o $@ $< $(PEER_LIBRARIES)
