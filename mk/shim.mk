# libshim.so. SHIM= names another output, for builds with other flags in another BUILD.

SHIM ?= libshim.so
SHIM_SOURCES := $(call sources_in,shim)
SHIM_OBJECTS = $(SHIM_SOURCES:%.c=$(BUILD)/%.o)
# -fcf-protection: one object without landing pads would turn CET off for the whole process.
# The shim has not been run with CET enforced.
SHIM_FLAGS = $(C_DIALECT) $(WARNINGS) -Ishim -fPIC -fvisibility=hidden -fcf-protection=full
# Debian 12's crti.o has no CET note, and its _init and _fini no landing pads. The shim needs
# neither, so naming a symbol that doesn't exist leaves them uncalled, and the note is then true.
SHIM_CET = -Wl,-z,ibt,-z,shstk,-init=none,-fini=none

all: $(SHIM)

$(SHIM): $(SHIM_OBJECTS) shim/exports.map
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ $(SHIM_OBJECTS) -Wl,--version-script=shim/exports.map \
		-Wl,-soname,libshim.so,-z,now,-z,relro,-z,nodelete,--as-needed $(SHIM_CET) -ldl

$(SHIM_OBJECTS): | $(BUILD)/found/stdio.h.ok

$(BUILD)/shim/%.o: shim/%.c
	@mkdir -p $(@D)
	$(CC) $(SHIM_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

-include $(SHIM_OBJECTS:.o=.d)
