# The regression gate's measurement of itself, and the linter of its workflow: docs/gate.md.

GATE_DIR ?= $(BUILD)/gate
GATE_SHIMS = $(foreach name,baseline identical planted,$(GATE_DIR)/$(name)/libshim.so)
ACTIONLINT ?= $(or $(shell command -v actionlint),$(BUILD)/actionlint/bin/actionlint)

.PHONY: gate-calibration lint-workflows

gate-calibration:
	@scripts/need-packages.sh $(BENCH_PACKAGES)
	@$(MAKE) --no-print-directory $(GATE_SHIMS) venv
	PYTHONPATH=scripts $(VENV)/bin/python -m shimbench.gate.calibrate $(GATE_SHIMS) $(ARGS)

$(GATE_DIR)/baseline/libshim.so $(GATE_DIR)/identical/libshim.so: libshim.so
	@mkdir -p $(@D)
	cp $< $@

# The inner make links it as it links the real one, and must not meet this rule.
ifndef PLANTING
$(GATE_DIR)/planted/libshim.so: tests/gate/plant.c libshim.so
	@mkdir -p $(@D)
	$(CC) $(SHIM_FLAGS) $(CFLAGS) $(PLANT_FLAGS) -c -o $(@D)/plant.o $<
	@$(MAKE) --silent PLANTING=1 SHIM=$@ SHIM_OBJECTS='$(SHIM_OBJECTS) $(@D)/plant.o' $@
endif

lint: lint-workflows

ifeq ($(wildcard $(ACTIONLINT))$(shell command -v micromamba),)
lint-workflows:
	@echo "neither actionlint nor micromamba is installed, so the workflows are not linted" >&2
else
lint-workflows: $(ACTIONLINT)
	$(ACTIONLINT) $(wildcard .github/workflows/*.yml)
endif

$(BUILD)/actionlint/bin/actionlint:
	micromamba create --quiet --yes --override-channels --channel conda-forge \
		--prefix $(abspath $(BUILD))/actionlint actionlint
