# The C programs that the studies time: one for each scripts/probes/*.c.

PROBES = $(patsubst scripts/probes/%.c,$(BUILD)/probes/%,$(wildcard scripts/probes/*.c))

.PHONY: probes
probes: $(PROBES)

# No run path: shimbench chooses the libcrypto through LD_LIBRARY_PATH.
$(BUILD)/probes/%: scripts/probes/%.c $(wildcard scripts/probes/*.h)
	@mkdir -p $(@D)
	$(CC) $(C_DIALECT) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -pthread $(LDFLAGS) -o $@ $< $(filter %.o,$^) \
		-lcrypto -ldl

# The kernels are hidden inside libshim.so, so this probe links the very same objects.
$(BUILD)/probes/leakage: $(patsubst %.c,$(BUILD)/%.o,$(wildcard shim/kernels/*.c))
