# The C programs that the studies time: one for each scripts/probes/*.c.

PROBES = $(patsubst scripts/probes/%.c,$(BUILD)/probes/%,$(wildcard scripts/probes/*.c))

.PHONY: probes
probes: $(PROBES)

# shimbench chooses the libcrypto through LD_LIBRARY_PATH.
$(BUILD)/probes/%: scripts/probes/%.c $(wildcard scripts/probes/*.h) $(ANY_CRYPTO)
	@mkdir -p $(@D)
	$(CC) $(C_DIALECT) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -pthread $(LDFLAGS) -o $@ $< $(filter %.o,$^) \
		$(ANY_CRYPTO_LIBS) -ldl

ROOT_OBJECT = $(BUILD)/scripts/probes/square_root/square_root.o
$(BUILD)/probes/constant_time: $(ROOT_OBJECT)
$(ROOT_OBJECT): $(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(C_DIALECT) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<
-include $(ROOT_OBJECT:.o=.d)

# The kernels are hidden inside libshim.so, so this probe links the very same objects.
$(BUILD)/probes/leakage: $(patsubst %.c,$(BUILD)/%.o,shim/families.c $(call sources_in,shim/kernels))
$(BUILD)/probes/leakage: C_DIALECT += -Ishim
$(BUILD)/probes/counting: $(BUILD)/shim/report/live.o
$(BUILD)/probes/counting: C_DIALECT += -Ishim
