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

include $(sort $(wildcard mk/*.mk))

define HELP
make                    build libshim.so
make bench              measure this machine in five minutes, and give the answers
make install            install libshim.so under PREFIX; `make uninstall` removes it
make venv               install shimbench in .venv; `make venv-dev` adds the test tools
make probes             build the programs that the studies time
make test               run the tests
make lint               run the linters
make fuzz               fuzz each kernel for FUZZ_SECONDS
make prove              check the machine proofs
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
