# Machine-checked proofs of the kernels. docs/security.md says what they cover.

.PHONY: prove

prove:
	@scripts/need-packages.sh gcc clang libc6-dev openssl
	@$(MAKE) --no-print-directory venv-dev all
	PYTHONPATH=tests/shim $(VENV)/bin/python tests/prove/prove.py $(ARGS)
