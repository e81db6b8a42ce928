# OpenSSL built from source, stock and with patches/, and its own test suite: docs/maintainers.md.

UPSTREAM_DIR ?= $(BUILD)/upstream
UPSTREAM_PACKAGES = gcc libc6-dev perl patch python3
UPSTREAM = PYTHONPATH=scripts python3 -m tools.upstream
UPSTREAM_FLAGS = --dir '$(UPSTREAM_DIR)' $(if $(OPENSSL_SRC),--source '$(OPENSSL_SRC)') \
	$(if $(OPENSSL_SERIES),--series '$(OPENSSL_SERIES)')

.PHONY: patched test-upstream

patched:
	@scripts/need-packages.sh $(UPSTREAM_PACKAGES)
	@$(UPSTREAM) build $(UPSTREAM_FLAGS) $(ARGS)

test-upstream:
	@scripts/need-packages.sh $(UPSTREAM_PACKAGES)
	@$(MAKE) --no-print-directory all
	@$(UPSTREAM) test $(UPSTREAM_FLAGS) $(ARGS)
