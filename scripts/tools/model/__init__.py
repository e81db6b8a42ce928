"""A model of the kernel avx2 on other CPUs: `make model`.

QEMU logs the instructions of one exponentiation, stock's and ours, and llvm-mca counts their
cycles. It knows no caches, decoders or clock changes.
"""
