# The C programs that the studies time: one for each scripts/probes/*.c.

PROBES = $(patsubst scripts/probes/%.c,$(BUILD)/probes/%,$(wildcard scripts/probes/*.c))

.PHONY: probes
probes: $(PROBES)

# No run path: shimbench chooses the libcrypto through LD_LIBRARY_PATH.
$(BUILD)/probes/%: scripts/probes/%.c $(wildcard scripts/probes/*.h)
	@mkdir -p $(@D)
	$(CC) $(C_DIALECT) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -pthread $(LDFLAGS) -o $@ $< -lcrypto -ldl
