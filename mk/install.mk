# `make install` and `make uninstall`: the daemon, which holds everything that it serves, and the library.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include

.PHONY: install uninstall

install: all
	install -D -m 755 $(BUILD)/raysphere "$(DESTDIR)$(BINDIR)/raysphere"
	install -D -m 755 $(BUILD)/libraysphere.so "$(DESTDIR)$(LIBDIR)/$(SONAME)"
	ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libraysphere.so"
	install -D -m 644 server/library/raysphere.h "$(DESTDIR)$(INCLUDEDIR)/raysphere.h"
	install -d "$(DESTDIR)$(LIBDIR)/pkgconfig"
	sed 's|@LIBDIR@|$(LIBDIR)|; s|@INCLUDEDIR@|$(INCLUDEDIR)|; s|@VERSION@|$(VERSION)|' server/library/raysphere.pc.in \
	    > "$(DESTDIR)$(LIBDIR)/pkgconfig/raysphere.pc"
	chmod 644 "$(DESTDIR)$(LIBDIR)/pkgconfig/raysphere.pc"

uninstall:
	$(RM) "$(DESTDIR)$(BINDIR)/raysphere" "$(DESTDIR)$(INCLUDEDIR)/raysphere.h"
	$(RM) $(foreach file,$(SONAME) libraysphere.so pkgconfig/raysphere.pc,"$(DESTDIR)$(LIBDIR)/$(file)")

# For the tests of the pkg-config file and of the unit in deploy/.
TEST_PACKAGES += pkgconf systemd

# Programs that use the library find its header as an installed one.
tidy/examples/% tidy/tests/library/%: PROJECT_CPPFLAGS += -Iserver/library
