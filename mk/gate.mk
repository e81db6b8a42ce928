# The regression gate's measurement of itself, and the linter of its workflow: docs/gate.md.

GATE_DIR ?= $(BUILD)/gate
GATE_KINDS = identical realigned signature exponentiation addition
ACTIONLINT ?= $(or $(shell command -v actionlint),$(BUILD)/actionlint/bin/actionlint)

# With the cost of the planted code itself, these come to at most 5%, 10% and 25%.
PLANT_signature = -DPLANT_signature -DPLANT_PERMILLE=45
PLANT_exponentiation = -DPLANT_exponentiation -DPLANT_PERMILLE=90
PLANT_addition = -DPLANT_addition -DPLANT_PERMILLE=190
PLANT_LINK_exponentiation = -Wl,--wrap=redirect_install
PLANT_RENAME_addition = --redefine-sym BN_add=real_BN_add
# Every function starts this many bytes later, behind padding that never runs.
REALIGN_BYTES ?= 24

.PHONY: gate-calibration gate-shims lint-workflows

gate-calibration:
	@scripts/need-packages.sh $(BENCH_PACKAGES)
	@$(MAKE) --silent gate-shims $(BUILD)/probes/gate venv
	@SHIMBENCH_PROBES=$(BUILD)/probes PYTHONPATH=scripts $(VENV)/bin/python -m tools.calibration \
		$(GATE_DIR) $(ARGS)

gate-shims: $(GATE_KINDS:%=$(GATE_DIR)/%/libshim.so)

# An inner make links each as it links the real one, and must not meet these rules.
ifndef PLANTING
$(GATE_DIR)/identical/libshim.so: $(SHIM)
	install -D $< $@

$(GATE_DIR)/realigned/libshim.so: $(SHIM)
	@$(MAKE) --silent PLANTING=1 SHIM=$@ BUILD=$(@D) $@ \
		CFLAGS='$(CFLAGS) -fpatchable-function-entry=$(REALIGN_BYTES),$(REALIGN_BYTES)'

$(GATE_DIR)/%/libshim.so: tests/gate/plant.c mk/gate.mk $(SHIM)
	@mkdir -p $(@D)
	$(CC) $(SHIM_FLAGS) $(CFLAGS) $(or $(PLANT_FLAGS),$(PLANT_$*)) -c -o $(@D)/plant.o $<
	@for object in $(SHIM_OBJECTS:$(BUILD)/%=%); do \
		install -D $(BUILD)/$$object $(@D)/$$object && objcopy $(PLANT_RENAME_$*) $(@D)/$$object; \
	done
	@$(MAKE) --silent PLANTING=1 SHIM=$@ LDFLAGS='$(LDFLAGS) $(PLANT_LINK_$*)' $@ \
		SHIM_OBJECTS='$(SHIM_OBJECTS:$(BUILD)/%=$(@D)/%) $(@D)/plant.o'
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
