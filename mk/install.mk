# `make install` and `make uninstall`. The binary holds everything it serves, so it is the only file.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin

.PHONY: install uninstall

install: $(BUILD)/raysphere
	install -d "$(DESTDIR)$(BINDIR)"
	install -m 755 $< "$(DESTDIR)$(BINDIR)/raysphere"

uninstall:
	$(RM) "$(DESTDIR)$(BINDIR)/raysphere"
