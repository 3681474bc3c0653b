# `make fuzz` runs each libFuzzer target in tests/fuzz for FUZZ_SECONDS; `make fuzz FUZZERS=table` runs one.
# Inputs that reach new code collect in build/fuzz/corpus, and one that fails is saved in build/fuzz.
# `make test` runs each from its seeds alone, for a fixed number of inputs.

FUZZ_SECONDS ?= 600
FUZZERS ?= json safetensors table
FUZZ_PACKAGES := clang libclang-rt-dev
FUZZ_BUILD := build/fuzz
FUZZ_SOURCES := tests/fuzz/harness.c $(addprefix server/base/,block.c cell.c error.c prefault.c query.c spheres.c) \
	$(filter-out $(wildcard server/wire/write_* server/wire/*/write_*),$(filter server/wire/%,$(SOURCES)))
RUN_FUZZER = $(FUZZ_BUILD)/fuzz_$$name -max_len=2048 -timeout=30 -verbosity=0 -print_funcs=0 -print_final_stats=1 \
	-artifact_prefix=$(FUZZ_BUILD)/$$name-

TEST_PACKAGES += $(FUZZ_PACKAGES)
TEST_NEEDS += build-fuzzers
TEST_TARGETS += test-fuzz

.PHONY: fuzz test-fuzz build-fuzzers

fuzz:
	@scripts/install-packages $(BUILD_PACKAGES) $(FUZZ_PACKAGES)
	@$(MAKE) $(PARALLEL) build-fuzzers
	set -e; for name in $(FUZZERS); do \
	    mkdir -p $(FUZZ_BUILD)/corpus/$$name; \
	    $(RUN_FUZZER) -max_total_time=$(FUZZ_SECONDS) $(FUZZ_BUILD)/corpus/$$name tests/fuzz/seeds/$$name; \
	done

# libFuzzer writes to the first folder that it is given, so that one is scratch.
test-fuzz: build-fuzzers
	set -e; for name in $(FUZZERS); do \
	    $(RM) -r $(FUZZ_BUILD)/scratch; mkdir $(FUZZ_BUILD)/scratch; \
	    $(RUN_FUZZER) -seed=1 -runs=30000 $(FUZZ_BUILD)/scratch tests/fuzz/seeds/$$name; \
	done

build-fuzzers:
	@$(MAKE) BUILD=$(FUZZ_BUILD) CC=clang CXX=clang++ SANITIZE=fuzzer,address,undefined CFLAGS='-O1 -g' \
	    $(FUZZERS:%=$(FUZZ_BUILD)/fuzz_%)

$(FUZZERS:%=$(BUILD)/fuzz_%): $(BUILD)/fuzz_%: $(BUILD)/objects/tests/fuzz/fuzz_%.c.o $(FUZZ_SOURCES:%=$(BUILD)/objects/%.o)
	$(LINK)

-include $(wildcard $(BUILD)/objects/tests/fuzz/*.d)
