# `make test-image` builds the Dockerfile with buildah and queries the daemon in it. It needs root, but no Docker.

.PHONY: test-image

test-image: venv
	@scripts/install-packages buildah debootstrap
	$(PYTHON) -m pytest tests/image/check_image.py
