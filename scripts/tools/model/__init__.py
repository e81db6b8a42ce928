"""A model of the kernel avx2 on other CPUs: `make model`."""
