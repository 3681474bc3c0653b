# promtool checks /metrics in the tests. Debian 12 has it only inside the package `prometheus`, whose installation
# would start a server, so the one file is taken out of the package instead.

TEST_NEEDS += build/promtool

build/promtool:
	@mkdir -p $@.package
	if command -v promtool >/dev/null; then cp "$$(command -v promtool)" $@; else \
	    cd $@.package && { apt-get -qq download promtool 2>/dev/null || apt-get -qq download prometheus; } && \
	    dpkg-deb --fsys-tarfile ./*.deb | tar -x ./usr/bin/promtool && mv usr/bin/promtool ..; fi
	$(RM) -r $@.package
