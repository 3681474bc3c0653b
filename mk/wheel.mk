# `make wheel` writes a wheel that holds the engine and its libraries to DIST. hatch_build.py uses the other targets.

DIST ?= dist
PACKAGE ?= $(BUILD)/package

.PHONY: wheel check-build-tools package-files

wheel:
	@scripts/install-packages $(BUILD_PACKAGES)
	@$(MAKE) $(PARALLEL) venv
	$(RM) -r build/wheel
	$(PYTHON) -m build --wheel --no-isolation --outdir build/wheel
	PATH="$(abspath $(VENV))/bin:$$PATH" auditwheel repair --wheel-dir "$(DIST)" build/wheel/*.whl

check-build-tools:
	@scripts/check-build-tools "$(CC) $(CPPFLAGS) $(CFLAGS)" "$(CXX) $(CPPFLAGS) $(CXXFLAGS)"

package-files: $(BUILD)/raysphere $(BUILD)/libraysphere.so
	install -D --strip --strip-program="$(or $(STRIP),strip)" --target-directory="$(PACKAGE)" $^
