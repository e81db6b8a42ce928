# Machine-checked proofs of the add/sub kernels. docs/constant-time.md says what they cover.

.PHONY: prove

prove:
	@scripts/need-packages.sh clang libc6-dev
	@$(MAKE) --no-print-directory venv-dev
	$(VENV)/bin/python tests/prove/prove.py
