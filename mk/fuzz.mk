# Differential fuzzing under ASan and UBSan: each tests/fuzz/NAME.c for FUZZ_SECONDS.
# The corpus grows in $(FUZZ_DIR)/NAME.corpus. `$(FUZZ_DIR)/NAME FILE` replays a failing input.

FUZZ_SECONDS ?= 20
FUZZ_TARGETS ?= $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_DIR = $(BUILD)/fuzz
FUZZ_CC = clang $(C_DIALECT) $(WARNINGS) $(CPPFLAGS) -Ishim -O1 -g -DSHIM_CHECK_BOUNDS \
	-fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
FUZZ_ADDSUB = $(call sources_in,shim/kernels/addsub) $(wildcard shim/hooks/addsub/paths*.c) \
	shim/hooks/addsub/secret.c
FUZZ_OTHERS = $(filter-out $(FUZZ_ADDSUB),$(call sources_in,shim/kernels))
FUZZERS = $(FUZZ_TARGETS:%=$(FUZZ_DIR)/%)
fuzz_objects = $(1:%.c=$(FUZZ_DIR)/%.o)

.PHONY: fuzz fuzzers

fuzz:
	@scripts/need-packages.sh clang libclang-rt-dev libssl-dev libgmp-dev
	@$(MAKE) --no-print-directory fuzzers
	@set -e; for fuzzer in $(FUZZERS); do \
		echo "$$fuzzer: $(FUZZ_SECONDS) s"; \
		mkdir -p $$fuzzer.corpus; \
		$$fuzzer -max_total_time=$(FUZZ_SECONDS) -max_len=1024 -artifact_prefix=$$fuzzer- \
			$(ARGS) $$fuzzer.corpus >$$fuzzer.log 2>&1 || { tail -n 40 $$fuzzer.log; exit 1; }; \
		tail -n 1 $$fuzzer.log; \
	done

fuzzers: $(FUZZERS)

$(FUZZ_DIR)/addsub: $(call fuzz_objects,$(FUZZ_ADDSUB) shim/kernels/cpu.c)
$(filter-out %/addsub,$(FUZZERS)): $(call fuzz_objects,$(FUZZ_OTHERS))

$(FUZZERS): $(FUZZ_DIR)/%: $(FUZZ_DIR)/tests/fuzz/%.o
	$(FUZZ_CC) -o $@ $^ -lcrypto -lgmp -lm

$(FUZZ_DIR)/%.o: %.c
	@mkdir -p $(@D)
	$(FUZZ_CC) -MMD -MP -c -o $@ $<

-include $(patsubst %.c,$(FUZZ_DIR)/%.d,$(FUZZ_ADDSUB) $(FUZZ_OTHERS) $(wildcard tests/fuzz/*.c))
