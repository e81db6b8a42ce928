# Installs libshim.so. shimbench is installed by pip.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
LDCONFIG ?= PATH="$$PATH:/sbin:/usr/sbin" ldconfig

.PHONY: install uninstall

# The loader finds a bare `LD_PRELOAD=libshim.so` through ldconfig's cache.
install: $(SHIM)
	install -D -m 644 $(SHIM) "$(DESTDIR)$(LIBDIR)/libshim.so"
ifeq ($(DESTDIR),)
	@$(LDCONFIG) 2>/dev/null || true
	@$(LDCONFIG) -p | grep -qF " => $(LIBDIR)/libshim.so" || echo "The loader does not search" \
		"$(LIBDIR): add it to LD_LIBRARY_PATH, or use LD_PRELOAD=$(LIBDIR)/libshim.so" >&2
endif

uninstall:
	rm -f "$(DESTDIR)$(LIBDIR)/libshim.so"
ifeq ($(DESTDIR),)
	@$(LDCONFIG) 2>/dev/null || true
endif
