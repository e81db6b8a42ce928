# Each file under mk/ holds the targets of one job.

BUILD ?= build
CFLAGS ?= -O2 -g
WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla $(WERROR)
C_DIALECT = -std=c11 -D_GNU_SOURCE
# The C files in a folder, at any depth.
sources_in = $(sort $(shell find $(1) -name "*.c"))

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.PHONY: all clean help

# make expands a rule's targets and prerequisites as it reads them, so these files, whose variables
# the others' rules name, come first.
FIRST = mk/shim.mk mk/any-libcrypto.mk
include $(FIRST) $(filter-out $(FIRST),$(sort $(wildcard mk/*.mk)))

# Stands for a compiler that finds this header, so that a bare machine is told what to install.
$(BUILD)/found/%.h.ok:
	@$(CC) $(CPPFLAGS) -E -include $*.h -x c /dev/null -o /dev/null || { \
		echo "This needs a C compiler and <$*.h>. On Debian and Ubuntu:"; \
		echo "  sudo apt-get install gcc libc6-dev$(if $(filter openssl/%,$*), libssl-dev)"; \
		exit 2; } >&2
	@mkdir -p $(@D) && touch $@

define HELP
make                    build libshim.so
make bench              measure this machine in five minutes, and give the answers
make install            build libshim.so and install it under PREFIX; `make uninstall` removes it
make venv               install shimbench in .venv; `make venv-dev` adds the test tools
make probes             build the programs that the studies time
make test               run the tests
make lint               run the linters
make fuzz               fuzz each kernel for FUZZ_SECONDS
make prove              prove add/sub and the exponentiation's arithmetic, within 20 minutes
make test-upstream      run OpenSSL's own tests under the shim
make patched            build OpenSSL from source, stock and patched
make gate-calibration   count the gate's false alarms and catches
make model              estimate the kernel avx2's speed on other CPUs, by llvm-mca
make figures            redraw plots/ and refill the docs' numbers from results/
make clean              remove what was built

ARGS='...' passes flags on, as in: make bench ARGS='--openssl /opt/openssl --time-limit 60'
endef

help:
	@: $(info $(HELP))

clean:
	rm -rf $(BUILD) libshim.so
