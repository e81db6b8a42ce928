# The C programs that the studies time: one for each scripts/probes/*.c.
# Beside them, lib/ holds what they include or link, and peers/ the adapters to other libraries.
# Neither is on the include path, where peers/gmp.h would hide GMP's own header.

PROBE_NAMES = $(basename $(notdir $(wildcard scripts/probes/*.c)))
PROBES = $(addprefix $(BUILD)/probes/,$(PROBE_NAMES:kernel_share=kernel_share.so))
PROBE_HEADERS = $(wildcard $(addprefix scripts/probes/,lib/*.h lib/*/*.h peers/*.h))

.PHONY: probes
probes: $(PROBES)

# shimbench chooses the libcrypto through LD_LIBRARY_PATH.
$(BUILD)/probes/%: scripts/probes/%.c $(PROBE_HEADERS) $(ANY_CRYPTO)
	@mkdir -p $(@D)
	$(CC) $(C_DIALECT) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -pthread $(LDFLAGS) -o $@ $< $(filter %.o,$^) \
		$(ANY_CRYPTO_LIBS) -ldl

ROOT_OBJECT = $(BUILD)/scripts/probes/lib/square_root/square_root.o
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

# Preloaded by `shimbench compare`. From the archive it takes only the shim's objects that it needs.
$(BUILD)/probes/kernel_share.so: $(wildcard scripts/probes/lib/kernel_share/*.[ch]) \
		scripts/probes/kernel_share.c $(BUILD)/shim.a
	@mkdir -p $(@D)
	$(CC) $(SHIM_FLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -shared -o $@ $(filter %.c %.a,$^) \
		-Wl,-z,now,-z,nodelete,--exclude-libs,ALL,--as-needed -ldl

$(BUILD)/shim.a: $(patsubst %.c,$(BUILD)/%.o,$(call sources_in,shim))
	@rm -f $@
	@$(AR) qcs $@ $^
