# The Python environment and the targets that run shimbench.
# With VENV=DIR, an environment that you manage yourself is used as it is.

VENV ?= .venv
PYTHON ?= python3
SHIMBENCH = PYTHONPATH=scripts $(VENV)/bin/python -m shimbench
BENCH_PACKAGES = gcc libc6-dev libssl-dev openssl hyperfine libgmp10

NEED_VENV = $(PYTHON) -c 'import ensurepip' 2>/dev/null || scripts/need-packages.sh python3 python3-venv
SETUP_LOG = $(BUILD)/setup.log

.PHONY: venv venv-dev bench figures

ifeq ($(VENV),.venv)
venv: .venv/installed
venv-dev: .venv/installed-dev
endif

.venv/installed: requirements.txt pyproject.toml
	@$(NEED_VENV)
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or \
		sys.exit("shimbench needs Python 3.11 or later: name one with PYTHON=")'
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --disable-pip-version-check -r requirements.txt -e .
	@touch $@

.venv/installed-dev: requirements-dev.txt .venv/installed
	.venv/bin/python -m pip install --quiet --disable-pip-version-check -r requirements-dev.txt
	@touch $@

# The build runs in a second make so that the compiler is there first, even under -j.
# Whatever may ask a question comes before it, and stays out of the log.
bench:
	@scripts/need-packages.sh $(BENCH_PACKAGES)
	@$(if $(filter .venv,$(VENV)),$(NEED_VENV))
	@echo "Building the shim, the probes and the Python environment (log: $(SETUP_LOG))" >&2
	@mkdir -p $(BUILD) && \
		$(MAKE) --no-print-directory -j $$(($$(nproc) + 1)) -O venv all probes >$(SETUP_LOG) 2>&1 || \
		{ tail -n 40 $(SETUP_LOG); echo "Set-up failed: all of its log is in $(SETUP_LOG)"; exit 2; } >&2
	@SHIMBENCH_PROBES=$(BUILD)/probes $(SHIMBENCH) run $(ARGS) --brief \
		--also paired --also first-use --also addsub

figures: venv
	PYTHONPATH=scripts $(VENV)/bin/python -m tools.publish $(ARGS)
