# Lets one build of a probe run on OpenSSL 3 or 4, whose sonames and symbol versions differ.
#
# A probe is linked against a list of libcrypto's names without versions, called any-crypto.so.
# At run time that name is an empty library that needs the real one: the system's from
# probes/openssl/, or another major version's from probes/openssl-N/ through LD_LIBRARY_PATH.

SYSTEM_MAJOR := $(shell echo OPENSSL_VERSION_MAJOR | \
	$(CC) $(CPPFLAGS) -E -P -include openssl/opensslv.h - 2>/dev/null | tail -n 1)
CRYPTO_NAMES = $(BUILD)/names/any-crypto.so
ANY_CRYPTO = $(CRYPTO_NAMES) $(BUILD)/probes/openssl/any-crypto.so \
	$(patsubst %,$(BUILD)/probes/openssl-%/any-crypto.so,$(filter-out $(SYSTEM_MAJOR),3 4))
ANY_CRYPTO_LIBS = $(CRYPTO_NAMES) -Wl,--enable-new-dtags,-rpath,'$$ORIGIN/openssl'
EMPTY_LIBRARY = $(CC) $(LDFLAGS) -shared -nostdlib -x c /dev/null -x none -Wl,--no-as-needed

.SECONDARY: $(ANY_CRYPTO)
$(ANY_CRYPTO): | $(BUILD)/found/openssl/bn.h.ok

$(BUILD)/probes/openssl/any-crypto.so:
	@mkdir -p $(@D)
	$(EMPTY_LIBRARY) -Wl,-soname,$(@F) -o $@ -lcrypto

$(BUILD)/probes/openssl-%/any-crypto.so:
	@mkdir -p $(@D) $(BUILD)/names
	$(EMPTY_LIBRARY) -Wl,-soname,libcrypto.so.$* -o $(BUILD)/names/libcrypto.so.$*
	$(EMPTY_LIBRARY) -Wl,-soname,$(@F) -o $@ $(BUILD)/names/libcrypto.so.$*

# The linker says which file -lcrypto is.
$(CRYPTO_NAMES):
	@mkdir -p $(@D)
	$(EMPTY_LIBRARY) -o $@ -lcrypto -Wl,--trace >$@.inputs
	nm -D --defined-only "$$(grep -m 1 'libcrypto\.so' $@.inputs)" >$@.symbols
	sed -n 's/.* T \([A-Za-z0-9_]*\).*/.globl \1; .type \1, @function; \1: ret/p' $@.symbols | \
		$(CC) -shared -nostdlib -x assembler - -Wl,-z,noexecstack,-soname,$(@F) -o $@
