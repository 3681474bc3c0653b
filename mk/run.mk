# `make run` takes a fresh machine to a daemon that serves the set `demo`. ARGS adds options.

.PHONY: run

run:
	@scripts/install-packages $(BUILD_PACKAGES) $(RUN_PACKAGES)
	@$(MAKE) $(PARALLEL) all
	$(BUILD)/raysphere serve --demo $(ARGS)
