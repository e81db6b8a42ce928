# Installs libshim.so. shimbench is installed by pip.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
LDCONFIG ?= PATH="$$PATH:/sbin:/usr/sbin" ldconfig

# The loader finds a bare `LD_PRELOAD=libshim.so` through ldconfig's cache. That belongs to the
# system, so it is rebuilt only if it covers LIBDIR. -N and -X make ldconfig write nothing.
LOADER_SEARCHES_LIBDIR = $(LDCONFIG) -N -X -v 2>/dev/null | sed -n 's|^\(/[^:]*\):.*|\1|p' | \
	(while read -r place; do [ "$$place" -ef "$(LIBDIR)" ] && exit; done; false)

.PHONY: install uninstall

# By a rename: a running service keeps the file it mapped, and a starting one finds a whole file.
install: $(SHIM)
	install -D -m 644 $(SHIM) "$(DESTDIR)$(LIBDIR)/.libshim.new"
	mv -fT "$(DESTDIR)$(LIBDIR)/.libshim.new" "$(DESTDIR)$(LIBDIR)/libshim.so"
ifeq ($(DESTDIR),)
	@$(LOADER_SEARCHES_LIBDIR) && $(LDCONFIG) || echo "The loader's cache does not list" \
		"$(LIBDIR)/libshim.so: use LD_PRELOAD=$(LIBDIR)/libshim.so, or LD_LIBRARY_PATH" >&2
endif

uninstall:
	rm -f "$(DESTDIR)$(LIBDIR)/libshim.so"
ifeq ($(DESTDIR),)
	@$(LOADER_SEARCHES_LIBDIR) && $(LDCONFIG) || true
endif
