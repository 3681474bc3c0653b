# The JavaScript client and the page. The daemon embeds both as they are, so only these targets need Node.js.

# Builds of Node.js from elsewhere bring their own npm, which conflicts with Debian's.
unless_on_path = $(if $(shell command -v $(1)),,$(2))
NODE_PACKAGES = $(call unless_on_path,npm,nodejs npm)

TEST_PACKAGES += $(NODE_PACKAGES) $(call unless_on_path,chromium,chromium)
TEST_NEEDS += js-tools
LINT_PACKAGES += $(NODE_PACKAGES)
LINT_TARGETS += lint-js

PRETTIER_FILES = $(call project_files,'*.js' '*.ts' '*.mts' schema/openapi.json)

.PHONY: js-tools lint-js format-js js-package

js-tools: node_modules/.package-lock.json

node_modules/.package-lock.json: package-lock.json
	npm ci --no-audit --no-fund

lint-js: js-tools
	npx eslint --max-warnings 0
	npx tsc
	@npx prettier --log-level warn --check $(PRETTIER_FILES)

format: format-js

format-js: js-tools
	@npx prettier --log-level warn --write $(PRETTIER_FILES)

# Writes $(BUILD)/raysphere-$(VERSION).tgz, for `npm install`.
js-package:
	$(RM) -r $(BUILD)/js-package
	@mkdir -p $(BUILD)
	cp -r client/js $(BUILD)/js-package
	cd $(BUILD)/js-package && npm pkg set version=$(VERSION) && npm pack --loglevel warn --pack-destination ..
