# Each file under mk/ holds the targets of one job.

BUILD ?= build
CFLAGS ?= -O2 -g
WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla $(WERROR)
C_DIALECT = -std=c11 -D_GNU_SOURCE

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.PHONY: all clean

include $(sort $(wildcard mk/*.mk))

clean:
	rm -rf $(BUILD) libshim.so
