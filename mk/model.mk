# A model of the kernel avx2's speed on other CPUs: docs/findings.md.

.PHONY: model

model:
	@scripts/need-packages.sh gcc libc6-dev libssl-dev python3 qemu-user llvm-19
	@$(MAKE) --silent all $(BUILD)/model/exponentiate
	@PYTHONPATH=scripts $(PYTHON) -m tools.model $(BUILD)/model/exponentiate $(SHIM) $(ARGS)

$(BUILD)/model/exponentiate: scripts/tools/model/exponentiate.c
	@mkdir -p $(@D)
	$(CC) $(C_DIALECT) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $< -lcrypto
